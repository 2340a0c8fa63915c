"""What a change of the cases did to one table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kbc.induction.ids import meaning
from kbc.model.evidence import Case, Contradiction
from kbc.model.facts import Fact
from kbc.model.rules import Rule, Table
from kbc.model.spelling import Language, spell_entry, spell_name, spell_outcome, spell_rule
from kbc_grammar.diagnostics import counted

Names = tuple[str, ...]


class Cause(NamedTuple):
    """A case that made a rule change: by coming, or by going."""

    case: Case
    removed: bool = False


class Change(NamedTuple):
    """One rule before and after. A new rule has no `before`, and a dropped one no `after`."""

    id: str
    before: Rule | None
    after: Rule | None
    cause: Cause | None = None
    """None if the case is gone and no record of it is left."""


class Findings(NamedTuple):
    """A table's core and reducts."""

    core: Names
    reducts: Sequence[Names]
    complete: bool


@dataclass(frozen=True)
class Update:
    """The effect of new, changed or removed cases. It is false if there is none beyond the rules' figures."""

    table: Table = field(repr=False)
    """The table's name, inputs and outputs; not its rules."""
    facts: Mapping[str, Fact] = field(repr=False)
    before: Findings = field(repr=False)
    after: Findings = field(repr=False)
    changes: tuple[Change, ...] = ()
    kept: int = 0
    """How many rules stay as they were."""
    contradictions: tuple[Contradiction, ...] = ()
    """Those that are new, or have a new outcome."""
    recompiled: str = ""
    """Why the rules were made anew, if they were. `changes` is then empty where the facts differ."""

    @property
    def added(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if not change.before)

    @property
    def dropped(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if not change.after)

    @property
    def changed(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.before and change.after)

    @property
    def core_gained(self) -> Names:
        return tuple(name for name in self.after.core if name not in self.before.core)

    @property
    def core_lost(self) -> Names:
        return tuple(name for name in self.before.core if name not in self.after.core)

    @property
    def reducts_gained(self) -> tuple[Names, ...]:
        """The new reducts. Unless the earlier list was complete, none is known to be new."""
        return _only_in(self.after, self.before)

    @property
    def reducts_lost(self) -> tuple[Names, ...]:
        return _only_in(self.before, self.after)

    def __bool__(self) -> bool:
        findings = (self.core_gained, self.core_lost, self.reducts_gained, self.reducts_lost)
        return bool(self.changes or self.contradictions or self.recompiled or any(findings))

    def spell(self, rule: Rule, lang: Language = "en") -> str:
        """A rule of this update as text. An old one may name a symbol that no case has any more."""
        facts = dict(self.facts)
        for name, cell in rule.boxes[0].items():
            gone = sorted(cell.symbols.difference(facts[name].values))
            facts[name] = replace(facts[name], values=(*facts[name].values, *gone))
        return spell_rule(facts, self.table, rule, lang)

    def describe(self, cause: Cause, lang: Language = "en") -> str:
        """A cause in words: which case, and all that it says."""
        case, inputs = cause.case, (self.facts[name] for name in self.table.inputs)
        pairs = zip(inputs, case.entries, strict=True)
        given = ", ".join(f"{spell_name(fact, lang)} = {spell_entry(fact, entry)}" for fact, entry in pairs)
        which = f"case {case.name}" if case.name else f"the case on line {case.line}"
        outcome = spell_outcome(self.facts, self.table, case.outcome, lang)
        return (
            f"{which} was removed ({given} -> {outcome})"
            if cause.removed
            else f"of {which} ({given} -> {outcome})"
        )

    def lines(self, lang: Language = "en") -> Iterable[str]:
        """The update as text. Lines for rules begin with `+` if new, `-` if dropped and `~` if changed."""
        if self.recompiled:
            yield f"{self.table.name}: recompiled because {self.recompiled}"
        if self.changes or not self.recompiled:
            yield f"{self.table.name}: {self._summary()}"
        for change in self.changes:
            if change.before and change.after:
                yield f"  ~ {change.id}  {self.spell(change.after, lang)}"
                yield f"    {'was':>{len(change.id)}}  {self.spell(change.before, lang)}"
            elif rule := change.before or change.after:
                yield f"  {'+' if change.after else '-'} {change.id}  {self.spell(rule, lang)}"
            if change.cause:
                yield f"      because {self.describe(change.cause, lang)}"
        if self.core_gained or self.core_lost:
            yield f"  core: {_braced(self.after.core)}, was {_braced(self.before.core)}"
        for words, reducts in (
            ("new reducts", self.reducts_gained),
            ("no longer reducts", self.reducts_lost),
        ):
            if reducts:
                more = f" and {len(reducts) - _SHOWN:,} more" * (len(reducts) > _SHOWN)
                yield f"  {words}: {', '.join(map(_braced, reducts[:_SHOWN]))}{more}"
        for contradiction in self.contradictions:
            outcomes = (spell_outcome(self.facts, self.table, o, lang) for o in contradiction.outcomes)
            claims = (
                f"line {line} says {text}" for line, text in zip(contradiction.lines, outcomes, strict=True)
            )
            yield f"  new contradiction: {', '.join(claims)}"

    def _summary(self) -> str:
        changes = {"added": self.added, "dropped": self.dropped, "changed": self.changed}
        if not (counts := [(len(found), word) for word, found in changes.items() if found]):
            return "no rule changed"
        (count, word), *rest = [*counts, (self.kept, "kept")]
        return f"{counted(count, 'rule')} {word}" + "".join(f", {count:,} {word}" for count, word in rest)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def to_json(self, lang: Language = "en") -> dict[str, Any]:
        def change(found: Change) -> dict[str, Any]:
            before, after = (rule and self.spell(rule, lang) for rule in (found.before, found.after))
            cause = found.cause and self._cause_json(found.cause)
            return {"id": found.id, "before": before, "after": after, "cause": cause}

        return {
            "table": self.table.name,
            "recompiled": self.recompiled or None,
            "added": [change(found) for found in self.added],
            "dropped": [change(found) for found in self.dropped],
            "changed": [change(found) for found in self.changed],
            "kept": self.kept,
            "core": {"gained": list(self.core_gained), "lost": list(self.core_lost)},
            "reducts": {
                "gained": list(map(list, self.reducts_gained)),
                "lost": list(map(list, self.reducts_lost)),
            },
            "contradictions": [
                {"lines": list(found.lines), "outcomes": list(map(self._outcome_json, found.outcomes))}
                for found in self.contradictions
            ],
        }

    def _cause_json(self, cause: Cause) -> dict[str, Any]:
        pairs = zip(self.table.inputs, cause.case.entries, strict=True)
        return {
            "line": cause.case.line,
            "name": cause.case.name,
            "removed": cause.removed,
            "if": {name: spell_entry(self.facts[name], entry) for name, entry in pairs},
            "then": self._outcome_json(cause.case.outcome),
        }

    def _outcome_json(self, outcome: Sequence[Any]) -> dict[str, Any]:
        pairs = zip(self.table.outputs, outcome, strict=True)
        return {name: self.facts[name].external(value) for name, value in pairs}


_SHOWN = 5


def _braced(names: Names) -> str:
    return "{" + ", ".join(names) + "}"


def _only_in(findings: Findings, others: Findings) -> tuple[Names, ...]:
    if findings.reducts is others.reducts or not others.complete:
        return ()
    known = set(map(frozenset, others.reducts))
    return tuple(reduct for reduct in findings.reducts if frozenset(reduct) not in known)


def changes_between(before: Iterable[Rule], after: Iterable[Rule]) -> list[Change]:
    """The rules whose text differs, matched by id."""
    old, new = ({rule.id: rule for rule in rules} for rules in (before, after))
    pairs = (Change(id, old.get(id), new.get(id)) for id in old | new)
    return [c for c in pairs if not (c.before and c.after and meaning(c.before) == meaning(c.after))]
