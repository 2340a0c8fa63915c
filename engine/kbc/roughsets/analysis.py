"""The rough-set analysis of one table, as callers get it. Only the reducts are worked out at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

from kbc.model.cases import Cases
from kbc.model.evidence import FINDINGS_KEPT, Contradiction
from kbc.model.rules import Outcome
from kbc.roughsets import approximations
from kbc.roughsets.approximations import Approximation
from kbc.roughsets.classes import Classes, classes_of, contradictions
from kbc.roughsets.reducts import (
    Method,
    Names,
    Optimal,
    Reducts,
    beta_reducts,
    cheapest_reducts,
    find_reducts,
    shortest_reducts,
)
from kbc.roughsets.ziarko import ZiarkoReducts, ziarko_reducts
from kbc_grammar.diagnostics import KbcError, did_you_mean

Lines = tuple[int, ...]


@dataclass(frozen=True)
class Analysis:
    """Which facts matter in a table. Cases are named by their lines, or a frame's by their row numbers."""

    core: Names
    """The facts that every reduct has. It is exact even where the list is not complete."""
    reducts: tuple[Names, ...]
    """Minimal sets of facts that decide as all facts do: shortest first, then in the order of the columns."""
    complete: bool
    """Whether `reducts` lists them all."""
    found: Reducts = field(repr=False, compare=False)
    precision: float = field(default=1, repr=False)
    """Below 1, the approximations, regions and dependency are those of that β, and reducts are β-reducts."""

    @property
    def facts(self) -> Names:
        return self._classes.cases.facts

    @property
    def count(self) -> int | None:
        """How many reducts there are, listed or not. None if the search stopped at its budget."""
        return self.found.count

    @property
    def priced(self) -> bool:
        """Whether the facts differ in `cost`, so that the cheapest reducts need not be the shortest."""
        return len({column.fact.cost for column in self._classes.columns}) > 1

    @cached_property
    def shortest(self) -> Optimal:
        """The reducts with the fewest facts, whether or not they are listed."""
        return self.found.shortest or shortest_reducts(self._classes, precision=self.precision)

    @cached_property
    def cheapest(self) -> Optimal:
        """The reducts whose facts' `cost` adds up to the least, whether or not they are listed."""
        return cheapest_reducts(self._classes, precision=self.precision) if self.priced else self.shortest

    @cached_property
    def ziarko(self) -> ZiarkoReducts:
        """The minimal sets of facts whose dependency is no lower than that of all."""
        return ziarko_reducts(self._classes, self.precision)

    def classes(self, facts: Iterable[str] | None = None) -> tuple[Lines, ...]:
        """The indiscernibility classes of all facts, or of some."""
        classes = self._by(facts)
        return tuple(classes.lines(index) for index in classes.as_written)

    def approximations(self, facts: Iterable[str] | None = None) -> tuple[Approximation, ...]:
        """The lower and upper approximation of each outcome, by all facts or by some."""
        return approximations.approximations(self._by(facts), self.precision)

    @cached_property
    def approximation_sizes(self) -> Mapping[Outcome, tuple[int, int]]:
        """For each outcome, the number of cases in its lower and in its upper approximation."""
        return approximations.approximation_sizes(self._classes, self.precision)

    def positive_region(self, facts: Iterable[str] | None = None) -> Lines:
        """The cases whose facts settle their outcome."""
        positive = approximations.positive_rows(self._by(facts), self.precision)
        return tuple(self._classes.cases.lines[positive].tolist())

    def boundary_region(self, facts: Iterable[str] | None = None) -> Lines:
        """The cases whose facts leave their outcome open."""
        positive = approximations.positive_rows(self._by(facts), self.precision)
        return tuple(self._classes.cases.lines[~positive].tolist())

    def dependency(self, facts: Iterable[str] | None = None) -> float:
        """The share of the cases that lie in the positive region."""
        return approximations.dependency(self._classes, self._indices(facts), self.precision)

    @cached_property
    def significance(self) -> Mapping[str, float]:
        """For each fact, the dependency that is lost without it."""
        return approximations.significance(self._classes, self.precision)

    @cached_property
    def contradictions(self) -> tuple[Contradiction, ...]:
        """Each group of cases with the same facts and different outcomes."""
        return contradictions(self._classes, len(self._classes))[0]

    def with_precision(self, precision: float, limit: int | None = FINDINGS_KEPT) -> Analysis:
        """The analysis in Ziarko's variable precision model, for a β above 0.5 and at most 1."""
        found = beta_reducts(self._classes, precision, limit)
        return Analysis(found.core, found.reducts, found.complete, found, precision)

    def steps(self, latex: bool = False) -> str:
        """The exact derivation, from the coded table to each rule's core values, as text or as LaTeX."""
        from kbc.roughsets import derivation, typesetting

        steps = derivation.steps(self.found if self.precision == 1 else find_reducts(self._classes))
        return typesetting.as_latex(steps) if latex else typesetting.as_text(steps)

    def to_json(self) -> dict[str, object]:
        """The reducts and the figures. Approximations are given by their sizes."""
        cases = self._classes.cases
        found, contradicted = contradictions(self._classes)

        def named(outcome: Outcome) -> dict[str, object]:
            return {
                fact.name: fact.external(value) for fact, value in zip(cases.outputs, outcome, strict=True)
            }

        def best(optimal: Optimal) -> dict[str, object]:
            return {"reducts": list(map(list, optimal.reducts)), "proven": optimal.proven}

        return {
            "core": list(self.core),
            "reducts": self.reducts,
            "complete": self.complete,
            "count": self.count,
            "shortest": best(self.shortest),
            "cheapest": best(self.cheapest),
            "method": self.found.method,
            "precision": self.precision,
            "cases": int(cases.weights.sum()),
            "classes": len(self._classes),
            "dependency": self.dependency(),
            "significance": dict(self.significance),
            "approximations": [
                {"outcome": named(outcome), "lower": lower, "upper": upper}
                for outcome, (lower, upper) in self.approximation_sizes.items()
            ],
            "contradictions": [
                {"lines": list(group.lines), "outcomes": list(map(named, group.outcomes))} for group in found
            ],
            "contradicted": contradicted,
            **({"ziarko": asdict(self.ziarko)} if self.precision < 1 else {}),
        }

    def _repr_html_(self) -> str:
        from kbc.workbench.notebook import analysis_html

        return analysis_html(self)

    @property
    def _classes(self) -> Classes:
        return self.found.classes

    def _by(self, facts: Iterable[str] | None) -> Classes:
        return self._classes if facts is None else classes_of(self._classes.cases, self._indices(facts))

    def _indices(self, facts: Iterable[str] | None) -> list[int] | None:
        if facts is None:
            return None
        index = {name: place for place, name in enumerate(self.facts)}
        names = [facts] if isinstance(facts, str) else list(facts)
        for name in names:
            if name not in index:
                hint = did_you_mean(str(name), index, "its facts are")
                raise KbcError(f'the table has no fact "{name}"', hint=hint)
        return sorted({index[name] for name in names})


def analyse(cases: Cases, limit: int | None = None, method: Method = "auto") -> Analysis:
    """The analysis of a table, with its `limit` shortest reducts, or all with None."""
    found = find_reducts(classes_of(cases), limit, method)
    return Analysis(found.core, found.reducts, found.complete, found)
