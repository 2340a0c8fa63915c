"""Cross-validation: how often rules learned from some cases are right on the others."""

from __future__ import annotations

import random
import statistics
from collections.abc import Collection
from dataclasses import dataclass, replace
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kbc import progress
from kbc.compiler.learning import learn, with_levels
from kbc.compiler.lineage import facts_of
from kbc.model.atoms import Axis
from kbc.model.cases import Cases, Codes, Column, Counts
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Hit, RuleBase, Table
from kbc.pruning.lists import pruned_rules
from kbc.pruning.recoding import recoded
from kbc.pruning.unfolding import points_of
from kbc.runtime.batch import decide_many
from kbc.runtime.decider import Decider
from kbc_grammar.diagnostics import KbcError, counted

FOLDS = 5


class Fold(NamedTuple):
    """The figures of one fold's rules, on the cases that they were not learned from."""

    accuracy: float
    coverage: float
    rules: int
    conditions: int


class Rates(NamedTuple):
    """How one outcome fares. It has no `precision` if it is never the answer."""

    cases: int
    recall: float
    precision: float | None


@dataclass(frozen=True)
class Evaluation:
    """The result of a cross-validation. Accuracy, coverage and sizes are means over the folds."""

    table: str
    outcomes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true outcome, with a column for each answer and a last one for undecided cases."""
    folds: tuple[Fold, ...]

    @property
    def accuracy(self) -> float:
        """The share of cases that are decided as written. An undecided case counts as wrong."""
        return statistics.fmean(fold.accuracy for fold in self.folds)

    @property
    def coverage(self) -> float:
        """The share of cases that are decided."""
        return statistics.fmean(fold.coverage for fold in self.folds)

    @property
    def rules(self) -> float:
        """An ELSE counts as a rule with no condition."""
        return statistics.fmean(fold.rules for fold in self.folds)

    @property
    def conditions(self) -> float:
        """A condition is one fact in one rule."""
        return statistics.fmean(fold.conditions for fold in self.folds)

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest outcome."""
        return max(map(sum, self.confusion)) / sum(map(sum, self.confusion))

    @property
    def classes(self) -> dict[str, Rates]:
        rates = {}
        for index, (outcome, row) in enumerate(zip(self.outcomes, self.confusion, strict=True)):
            answered = sum(other[index] for other in self.confusion)
            precision = row[index] / answered if answered else None
            rates[outcome] = Rates(sum(row), row[index] / sum(row), precision)
        return rates

    def to_json(self) -> dict[str, Any]:
        means = {name: getattr(self, name) for name in (*Fold._fields, "baseline")}
        return {
            "table": self.table,
            **means,
            "folds": [fold._asdict() for fold in self.folds],
            "classes": {outcome: rates._asdict() for outcome, rates in self.classes.items()},
            "confusion": {
                "outcomes": list(self.outcomes),
                "counts": [list(row[:-1]) for row in self.confusion],
                "undecided": [row[-1] for row in self.confusion],
            },
        }

    def summary(self) -> list[list[str]]:
        """The means as rows of text."""
        accuracies = [fold.accuracy for fold in self.folds]
        return [
            ["accuracy", f"{self.accuracy:.1%}", f"{min(accuracies):.1%} to {max(accuracies):.1%} by fold"],
            ["baseline", f"{self.baseline:.1%}", "always the commonest outcome"],
            ["coverage", f"{self.coverage:.1%}", "an undecided case counts as wrong"],
            ["rules", f"{self.rules:,.1f}", ""],
            ["conditions", f"{self.conditions:,.1f}", ""],
        ]

    def rates(self) -> list[list[str]]:
        """The rates of each outcome as rows of text, under a header."""
        rows = [
            [outcome, f"{cases:,}", f"{recall:.1%}", "-" if precision is None else f"{precision:.1%}"]
            for outcome, (cases, recall, precision) in self.classes.items()
        ]
        return [["outcome", *Rates._fields], *rows]

    def matrix(self) -> list[list[str]]:
        """The confusion matrix as rows of text, under a header."""
        rows = zip(self.outcomes, self.confusion, strict=True)
        header = ["written \\ decided", *self.outcomes, "(undecided)"]
        return [header, *([outcome, *(f"{count:,}" for count in row)] for outcome, row in rows)]

    def __repr__(self) -> str:
        return f"<Evaluation {self.table!r}: {self.accuracy:.1%} right, with {self.rules:.1f} rules>"

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        title = [self.table, f"mean of {len(self.folds)} folds", ""]
        return "".join(
            f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"
            for header, *rows in ([title, *self.summary()], self.rates(), self.matrix())
        )


def cross_validate(table: CaseTable, declared: Collection[str] = (), folds: int = FOLDS) -> Evaluation:
    """Learn a table's rules once for each fold, from the other folds, and decide the fold's cases by them.

    A fold knows nothing of the cases that it leaves out: no cut, no level and, unless the fact is `declared`,
    no symbol. A table with fewer cases than `folds` leaves out one at a time.
    """
    cases, total = table.cases, int(table.cases.weights.sum())
    if folds < 2:
        raise KbcError(f"cross-validation needs at least 2 folds, not {folds}")
    if total < 2:
        raise KbcError(f"{table.name} has only {counted(total, 'case')}, so none can be left out", table.span)
    folds, size, results = min(folds, total), len(cases.outcomes), []
    confusion, firsts = np.zeros((size, size + 1), np.int64), dealing_order(cases)
    with progress.task("Cross-validating", folds) as advance:
        for fold in range(folds):
            held = (firsts + cases.weights - 1 - fold) // folds - (firsts - 1 - fold) // folds
            test, training = _weighted(cases, held), _weighted(cases, cases.weights - held)
            with progress.hushed():
                base = _learned(replace(table, cases=_as_read_alone(training, declared)))
                answers = _answers(base, test)
            np.add.at(confusion, (test.decisions, answers), test.weights)
            accuracy = float(np.average(answers == test.decisions, weights=test.weights))
            coverage = float(np.average(answers < size, weights=test.weights))
            rules = base.tables[0].rules
            results.append(Fold(accuracy, coverage, len(rules), sum(len(rule.boxes[0]) for rule in rules)))
            advance(1)
    return Evaluation(table.name, _labels(cases), tuple(map(tuple, confusion.tolist())), tuple(results))


def dealing_order(cases: Cases) -> Counts:
    """The place of each row's first case once all are shuffled and sorted by outcome, ready to be dealt."""
    shuffled = list(range(len(cases)))
    random.Random(0).shuffle(shuffled)
    ranks = np.unique(np.array(_labels(cases), dtype=object), return_inverse=True)[1]
    order = np.array(shuffled)[np.argsort(ranks[cases.decisions[shuffled]], kind="stable")]
    firsts = np.empty(len(cases), np.int64)
    firsts[order] = cases.weights[order].cumsum() - cases.weights[order]
    return firsts


def _labels(cases: Cases) -> tuple[str, ...]:
    shown = (map(Fact.external, cases.outputs, outcome) for outcome in cases.outcomes)
    return tuple(", ".join(map(str, values)) for values in shown)


def _weighted(cases: Cases, weights: Counts) -> Cases:
    return replace(cases.take(weights.nonzero()[0]), weights=weights[weights > 0])


def _as_read_alone(cases: Cases, declared: Collection[str]) -> Cases:
    """Some rows of a table, without the atoms that only its other rows gave it."""
    facts = {}
    for f, column in enumerate(cases.columns):
        fact = column.fact
        if not (fact.numeric or fact.name in declared or column.sets):
            occurring = np.bincount(cases.codes[f], minlength=column.size).tolist()
            fact = replace(
                fact, values=tuple(v for v, count in zip(fact.values, occurring, strict=False) if count)
            )
        facts[f] = fact
    return recoded(cases, facts)


def _learned(table: CaseTable) -> RuleBase:
    table, _ = with_levels(table)
    cases = table.cases
    if table.settings.prune and table.settings.reduct is None:  # No reduct is needed, and they take long.
        missing = frozenset(column.fact.name for column in cases.columns if column.missing)
        learned = Table(
            table.name, table.inputs, table.outputs, Hit.FIRST, pruned_rules(table.name, cases), missing
        )
    else:
        learned = replace(learn(table).table, undecided={})
    return RuleBase(table.name, facts_of(cases), (learned,))


def _answers(base: RuleBase, cases: Cases) -> Codes:
    """The outcome that the rules give each row at all its points, or else the number of outcomes."""
    points, origins = points_of(cases)
    frame = pa.table([*map(_values, points.columns, points.codes)], names=list(points.facts))
    decided = decide_many(Decider(base), frame)
    index = {
        tuple(map(Fact.external, cases.outputs, outcome)): code for code, outcome in enumerate(cases.outcomes)
    }
    columns = [
        column.cast(pa.string()) if pa.types.is_date(column.type) else column for column in decided.columns
    ]
    outcomes = zip(*(column.to_pylist() for column in columns[:-1]), strict=True)
    answers = np.array([index.get(outcome, len(index)) for outcome in outcomes], np.int32)
    firsts = origins.searchsorted(np.arange(len(cases)))
    least, most = np.minimum.reduceat(answers, firsts), np.maximum.reduceat(answers, firsts)
    return np.where(least == most, least, len(index)).astype(np.int32)


def _values(column: Column, codes: Codes) -> pa.Array:
    """A value for each code, as a caller would give it."""
    fact, blank = column.fact, codes == column.real
    if not fact.numeric:
        other = [str(Axis(fact).example(1 << len(fact.values)))] if fact.open else []
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=blank), pa.array([*fact.values, *other], pa.string())
        )
    numbers = np.where(np.isfinite(column.lows), column.lows, np.minimum(column.highs - 1, 1e300))
    values = np.append(numbers, 0)[codes]
    return pa.array(values.astype("datetime64[D]") if fact.kind == "date" else values, mask=blank)
