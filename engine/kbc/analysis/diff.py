"""Where two versions of a rule base decide differently."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TypeAlias

from kbc.analysis.findings import WORK, Input
from kbc.analysis.pairing import NEW, OLD, given_facts, paired, respelled, shared_fact
from kbc.analysis.reach import describe, example_of, upstream
from kbc.model.atoms import Axis, Box
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Conditions, Hit, Rule, RuleBase, Status, Table
from kbc.model.spelling import spell_condition, spell_value
from kbc.runtime.completions import Chain, walk
from kbc.runtime.matching import Matcher, Result
from kbc.runtime.splitting import Budget, Exhausted, uncovered

PARTS = 2_000
"""The most differing parts that are gathered, before neighbours are joined."""

Ending: TypeAlias = tuple[Status, tuple[tuple[str, object], ...]]
"""A status, and the values that are handed out."""


@dataclass(frozen=True)
class Change:
    """A box of inputs whose decision changed."""

    where: str
    """The box as conditions; empty if it is every input."""
    before: Ending
    after: Ending
    example: Input


@dataclass(frozen=True)
class Difference:
    changes: tuple[Change, ...]
    interface: tuple[str, ...]
    """Changes in what callers may give, or in what they get."""
    complete: bool
    """Whether `changes` holds every input whose decision changed."""

    @property
    def equivalent(self) -> bool:
        return self.complete and not self.changes and not self.interface

    def to_json(self) -> dict[str, object]:
        def ending(of: Ending) -> dict[str, object]:
            return {"status": str(of[0]), "values": dict(of[1])}

        changes = [
            {
                "where": c.where,
                "before": ending(c.before),
                "after": ending(c.after),
                "example": dict(c.example),
            }
            for c in self.changes
        ]
        found = {"changes": changes, "interface": list(self.interface), "complete": self.complete}
        return {"equivalent": self.equivalent, **found}


def diff(old: RuleBase, new: RuleBase) -> Difference:
    """Compare the final outputs over every complete input that both versions accept."""
    old = respelled(old, new)
    before, after = given_facts(old), given_facts(new)
    inputs = before | after
    both = {name: shared_fact(before[name], after[name]) for name in before if name in after}
    interface = [line for name in both for line in _domain_changes(before[name], after[name])]
    interface += [*_input_changes(old, new), *_fallback_changes(old, new)]
    finals = dict.fromkeys(old.finals + new.finals)
    interface += [f"the output {name} is gone" for name in finals if name not in new.producers]
    interface += [f"the output {name} is new" for name in finals if name not in old.producers]
    if None in both.values():
        return Difference((), tuple(interface), False)
    chain = Chain(paired(old, new, inputs | {name: fact for name, fact in both.items() if fact}))
    pairs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in (name for name in finals if name in old.producers and name in new.producers):
        pairs[old.producers[name].name, new.producers[name].name].append(name)
    changes, complete = [], True
    for outputs in pairs.values():
        found, whole = _compare(chain, old, new, outputs)
        changes += found
        complete &= whole
    return Difference(tuple(changes), tuple(interface), complete)


def _input_changes(old: RuleBase, new: RuleBase) -> Iterator[str]:
    """A caller who still gives an input that is gone gets `invalid`, even if no rule tested it."""
    before, after = ([*base.inputs, *(source.input for source in base.sources)] for base in (old, new))
    yield from (f"the input {name} is gone" for name in dict.fromkeys(before) if name not in after)
    yield from (f"the input {name} is new" for name in dict.fromkeys(after) if name not in before)
    settings = {source.name: (source.plugin, source.options) for source in old.sources}
    for source in new.sources:
        if source.name in settings and settings[source.name] != (source.plugin, source.options):
            yield f"the source {source.name} has another plugin or other options"


def _fallback_changes(old: RuleBase, new: RuleBase) -> Iterator[str]:
    """An `undecided:` value is handed out for incomplete and invalid input, which no walk here takes."""
    for name in (name for name in old.producers if name in new.producers):
        before, after = (
            spell_value(base.facts[name], values[name]) if name in values else "no value"
            for base in (old, new)
            for values in [base.producers[name].undecided]
        )
        if before != after:
            yield f"while it is undecided, {name} had {before} and now has {after}"


def _domain_changes(old: Fact, new: Fact) -> Iterator[str]:
    if old.kind != new.kind:
        yield f"{new.name} was a {old.kind} and is now a {new.kind}"
        return
    if old.unit and old.unit != new.unit:
        yield f"{new.name} was in {old.unit} and is now in {new.unit or 'no unit'}"
    for fact, other, change in ((new, old, "was invalid"), (old, new, "is now invalid")):
        only = fact.domain - other.domain
        only = Cell(other=only.other) | Cell(intervals=only.intervals) if other.open else only
        if only:
            yield f"{spell_condition(fact, only)} {change}"
        if other.integer and not fact.integer:
            yield f"a fraction for {fact.name} {change}"
    for word in dict.fromkeys([*old.words, *old.levels] if not old.auto_levels else old.words):
        if word not in new.words and word not in new.levels:
            yield f'"{word}" for {new.name} is now invalid'
        elif old.read(word) != new.read(word):
            yield f'"{word}" now means {spell_condition(new, new.cell(new.read(word)))}'
    for word in new.words if old.open else ():  # Elsewhere a new word was invalid, and harms no caller.
        if word not in old.words:
            yield f'"{word}" now means {spell_condition(new, new.words[word])}'


def _compare(chain: Chain, old: RuleBase, new: RuleBase, outputs: Sequence[str]) -> tuple[list[Change], bool]:
    tables = [side + base.producers[outputs[0]].name for side, base in ((OLD, old), (NEW, new))]
    groups: dict[tuple[Ending, Ending], list[Box]] = defaultdict(list)
    budget, count = Budget(4 * WORK), 0
    try:
        for start in _suspects(chain, old, new, outputs, budget):
            for box, results in walk(chain, start, tables, budget):
                before, after = (
                    _ending(old, outputs, results[tables[0]]),
                    _ending(new, outputs, results[tables[1]]),
                )
                if before != after:
                    groups[before, after].append(box)
                    if (count := count + _weight(box, chain.space.axes)) >= PARTS:
                        raise Exhausted
        complete = True
    except Exhausted:
        complete = False
    blank = {name for table in chain.base.tables for name in table.missing}
    read = [side + name for side in (OLD, NEW) for name in outputs]
    changes = [
        Change(describe(chain, box, blank), *endings, example_of(chain, box, read))
        for endings, boxes in groups.items()
        for box in _joined(boxes, chain.space.axes)
    ]
    return changes, complete


def _weight(box: Box, axes: Mapping[str, Axis]) -> int:
    """A part that takes long to spell counts as several."""
    symbols = sum(mask.bit_count() for name, mask in box.items() if not axes[name].fact.numeric)
    return 1 + len(box) // 25 + symbols // 200


def _ending(base: RuleBase, outputs: Sequence[str], result: Result) -> Ending:
    table = base.producers[outputs[0]]
    found = dict(zip(table.outputs, result.outcome, strict=True)) if result.outcome else table.undecided

    def external(name: str) -> object:
        fact, value = base.facts[name], found[name]
        return tuple(map(fact.external, value)) if isinstance(value, tuple) else fact.external(value)

    return result.status, tuple((name, external(name)) for name in outputs if name in found)


def _suspects(
    chain: Chain, old: RuleBase, new: RuleBase, outputs: Sequence[str], budget: Budget
) -> Iterator[Box]:
    """Disjoint boxes outside which no changed rule applies, so that a small edit is a small search."""
    olds, news = ({table.name: table for table in upstream(base, outputs)} for base in (old, new))
    if olds.keys() != news.keys() or any(_frame(old, olds[name]) != _frame(new, news[name]) for name in olds):
        yield {}
        return
    inputs, boxes = tuple(given_facts(chain.base)), []
    for name, table in olds.items():
        places = _unmatched(table, news[name], old.facts, new.facts)
        for side, changed in zip((OLD, NEW), places, strict=True):
            matcher = chain.matchers[side + name]
            boxes += [matcher.boxes[bit] for bit, place in enumerate(matcher.rule_of) if place in changed]
    suspects = Matcher(
        Table("", inputs, (), Hit.FIRST, tuple(Rule("", ({},), ()) for _ in boxes)), chain.space
    )
    suspects.boxes = [{name: mask for name, mask in box.items() if name in inputs} for box in boxes]
    for bit, box in enumerate(suspects.boxes):
        if all(box.values()):
            yield from uncovered(suspects, box, (1 << bit) - 1, budget)


def _frame(base: RuleBase, table: Table) -> object:
    """All that a table's answers depend on, apart from its rules with conditions."""
    otherwise = [rule.outcome for rule in table.rules if rule.otherwise]
    outputs = [
        (name, base.facts[name].kind, base.facts[name].values, base.facts[name].range)
        for name in table.outputs
    ]
    return table.hit, otherwise, outputs, table.missing, table.undecided


def _unmatched(old: Table, new: Table, *facts: Mapping[str, Fact]) -> tuple[set[int], set[int]]:
    """The places of the rules that the other version lacks, or has elsewhere where their order counts."""

    def key(rule: Rule, known: Mapping[str, Fact]) -> object:
        def box(conditions: Conditions) -> object:
            return frozenset(
                (name, cell, cell.other and known[name].values) for name, cell in conditions.items()
            )

        return tuple(map(box, rule.boxes)), rule.outcome

    before, after = (
        [key(rule, known) for rule in table.rules] for table, known in zip((old, new), facts, strict=True)
    )
    if old.hit in (Hit.UNIQUE, Hit.AGREE):
        common = set(before) & set(after)
        gone, added = (
            {at for at, rule in enumerate(rules) if rule not in common} for rules in (before, after)
        )
        return gone, added
    edits = [
        edit
        for edit in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if edit[0] != "equal"
    ]
    return {at for e in edits for at in range(e[1], e[2])}, {at for e in edits for at in range(e[3], e[4])}


def _joined(boxes: Sequence[Box], axes: Mapping[str, Axis]) -> list[Box]:
    """Join boxes that differ in one fact only, until none do."""
    names = [name for name in axes if any(name in box for box in boxes)]
    rows = [tuple(box.get(name, axes[name].whole) for name in names) for box in boxes]
    size = None
    while size != len(rows):
        size = len(rows)
        for at in range(len(names)):
            masks: dict[tuple[int, ...], int] = defaultdict(int)
            for row in rows:
                masks[row[:at] + row[at + 1 :]] |= row[at]
            rows = [(*rest[:at], mask, *rest[at:]) for rest, mask in masks.items()]
    return [dict(zip(names, row, strict=True)) for row in rows]
