"""Two versions of a rule base as one chain over shared inputs, so that one walk runs both."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from kbc.model.cells import Cell, Interval
from kbc.model.facts import Fact
from kbc.model.rules import Conditions, Rule, RuleBase, Table

OLD, NEW = "\0old ", "\0new "
"""What stands before the names of each version's own tables and outputs."""


def given_facts(base: RuleBase) -> dict[str, Fact]:
    return {name: fact for name, fact in base.facts.items() if name not in base.producers}


def respelled(old: RuleBase, new: RuleBase) -> RuleBase:
    """`old` with its inputs' values spelled as in `new`, where each version takes the other's spelling."""
    after = given_facts(new)
    names = {
        name: found
        for name, fact in given_facts(old).items()
        if name in after and (found := _spellings(fact, after[name]))
    }

    def cell(name: str, cell: Cell) -> Cell:
        if name not in names:
            return cell
        return replace(cell, symbols=frozenset(names[name].get(symbol, symbol) for symbol in cell.symbols))

    def fact(fact: Fact) -> Fact:
        values = tuple(names[fact.name].get(value, value) for value in fact.values)
        return replace(fact, values=values, words={w: cell(fact.name, c) for w, c in fact.words.items()})

    def rule(rule: Rule) -> Rule:
        return replace(rule, boxes=tuple({name: cell(name, box[name]) for name in box} for box in rule.boxes))

    if not names:
        return old
    tables = tuple(replace(table, rules=tuple(map(rule, table.rules))) for table in old.tables)
    return replace(old, facts={**old.facts, **{name: fact(old.facts[name]) for name in names}}, tables=tables)


def _spellings(old: Fact, new: Fact) -> dict[str, str]:
    gone, added = old.domain.symbols - new.domain.symbols, new.domain.symbols - old.domain.symbols
    pairs = ((value, str(old.meaning(value))) for value in added)
    return {before: after for after, before in pairs if before in gone and new.meaning(before) == after}


def shared_fact(old: Fact, new: Fact) -> Fact | None:
    """The fact with the values that both versions accept, or None if they accept none alike."""
    if old.kind != new.kind:
        return None
    if not old.numeric:
        listed = dict.fromkeys([*new.values, *old.values])
        values = tuple(v for v in listed if all(f.admits(f.domain, v) for f in (old, new)))
        return replace(new, values=values, open=old.open and new.open, words={})
    common = Interval(max(old.range.low, new.range.low), min(old.range.high, new.range.high))
    levels = new.levels if common == new.range and old.integer == new.integer else {}
    fact = replace(new, range=common, integer=old.integer or new.integer, levels=levels, words={})
    return fact if fact.domain else None


def paired(old: RuleBase, new: RuleBase, inputs: Mapping[str, Fact]) -> RuleBase:
    facts, tables = dict(inputs), []
    for side, base in ((OLD, old), (NEW, new)):
        facts |= {side + name: replace(base.facts[name], name=side + name) for name in base.producers}
        tables += [_renamed(side, base, table, inputs) for table in base.tables]
    return RuleBase(new.name, facts, tuple(tables))


def _renamed(side: str, base: RuleBase, table: Table, inputs: Mapping[str, Fact]) -> Table:
    def name(fact: str) -> str:
        return side + fact if fact in base.producers else fact

    def cell(fact: str, cell: Cell) -> Cell:
        own, shared = base.facts[fact], inputs.get(name(fact))
        if shared is None or (shared.domain == own.domain and shared.integer == own.integer):
            return cell
        if shared.numeric:
            return shared.between(cell.intervals, cell.missing)
        symbols = frozenset(value for value in shared.values if own.admits(cell, value))
        return Cell(symbols, other=cell.other and shared.open, missing=cell.missing)

    def box(conditions: Conditions) -> Conditions:
        return {name(fact): cell(fact, values) for fact, values in conditions.items()}

    return Table(
        side + table.name,
        tuple(map(name, table.inputs)),
        tuple(map(name, table.outputs)),
        table.hit,
        tuple(replace(rule, boxes=tuple(map(box, rule.boxes))) for rule in table.rules),
        frozenset(map(name, table.missing)),
        evidence=table.evidence,
    )
