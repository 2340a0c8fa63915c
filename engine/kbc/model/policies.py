"""Any table as a policy grid, and any rule base as the YAML of a knowledge base of policies."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kbc import limits
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Conditions, Hit, Rule, RuleBase, Table
from kbc.model.spelling import spell_cell, spell_value
from kbc_grammar.diagnostics import printable, width
from kbc_grammar.quoting import quote

_PLAIN = re.compile(r"\w[\w./<,-]*( [\w./<,-]+)*")
_WIDEST_PADDING = 60


def row_rules(base: RuleBase, table: Table) -> list[Rule]:
    """The table's rules with one box each, as the rows of a grid. A rule keeps its id in all its rows.

    Where every row that applies adds to the result, the rows of one rule do not overlap.
    """
    rows = []
    for rule in table.rules:
        boxes = [box for box in rule.boxes if all(box.values())]
        if table.hit.lists or table.hit in (Hit.SUM, Hit.COUNT):
            boxes = _apart(base, table, boxes)
        rows += [replace(rule, boxes=(box,)) for box in boxes]
    if rows and rows[0].otherwise:
        return [replace(rows[0], otherwise=False)]
    return [row for row in rows if table.inputs or not row.otherwise]


def _apart(base: RuleBase, table: Table, boxes: Sequence[Conditions]) -> list[Conditions]:
    """Inputs are cut first: a row with a condition on an output does not apply where that is undecided."""
    facts, decided = base.facts, base.producers.keys()
    boxes = sorted(boxes, key=lambda box: len(decided & box.keys()))

    def outside(box: Conditions, other: Conditions) -> Iterator[Conditions]:
        whole = {name: facts[name].domain | Cell(missing=name in table.missing) for name in other}
        if not all(box.get(name, whole[name]) & cell for name, cell in other.items()):
            yield box
            return
        for name, cell in sorted(other.items(), key=lambda pair: pair[0] in decided):
            if rest := box.get(name, whole[name]) - cell:
                yield {**box, name: rest}
                box = {**box, name: box.get(name, whole[name]) & cell}

    apart: list[Conditions] = []
    for place, box in enumerate(boxes):
        parts = [box]
        for earlier in boxes[:place]:
            parts = [piece for part in parts for piece in outside(part, earlier)]
            hint = "write its alternatives as rules of their own"
            limits.require(
                len(apart) + len(parts), limits.ALTERNATIVES, f"rows for one rule of {table.name}", hint=hint
            )
        apart += parts
    return apart


def grid(base: RuleBase, table: Table) -> tuple[list[Rule], list[list[str]]]:
    """A policy grid that decides as `table` does: the rule of each row, and the cells under their heading."""
    facts, rules = base.facts, row_rules(base, table)
    rows = [_row(facts, table, rule) for rule in rules]
    for place, name in enumerate(table.inputs):
        cells = [rule.boxes[0].get(name) for rule in rules if not rule.otherwise]
        tested = [cell for cell in cells if cell]
        if name not in table.missing or facts[name].optional or not tested:
            continue
        if any(cell.missing and facts[name].domain - cell for cell in tested):
            continue
        # A grid takes a blank for `missing` only if one of its cells says so.
        if free := [row for row, cell in zip(rows, cells, strict=False) if not cell or cell.missing]:
            free[0][place] = "not(missing), missing"
        elif rules[-1].otherwise and not (table.hit.lists or table.hit.aggregates):
            rules.insert(-1, replace(rules[-1], boxes=({name: Cell(missing=True)},), otherwise=False))
            rows.insert(-1, _row(facts, table, rules[-2]))
    return rules, [[quote(name) for name in table.inputs + table.outputs], *rows]


def _row(facts: Mapping[str, Fact], table: Table, rule: Rule) -> list[str]:
    (box,) = rule.boxes
    tests = [spell_cell(facts[name], box[name]) if name in box else "-" for name in table.inputs]
    values = [
        spell_value(facts[name], value) for name, value in zip(table.outputs, rule.outcome, strict=True)
    ]
    return ["ELSE", *tests[1:], *values] if rule.otherwise else tests + values


def piped(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as lines of aligned cells between pipes."""
    columns = zip(*rows, strict=True)
    widths = [min(max(map(width, column)), _WIDEST_PADDING) for column in columns]
    padded = (
        (cell + " " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)) for row in rows
    )
    return ["| " + " | ".join(cells) + " |" for cells in padded]


def knowledge_text(
    base: RuleBase, remarks: Mapping[str, str], rules_at: Mapping[str, Mapping[str, str]] | None = None
) -> str:
    """The facts and tables of `base` as YAML.

    `remarks` holds a comment for a table's name or a rule's id, and for the whole under "". `rules_at` holds
    the keys that say where a table's rules are; a table that it leaves out gets its grid.
    """
    lines = [*yaml_comment(remarks.get("", "")), "format: 1", "", "facts:"]
    for fact in base.facts.values():
        entries = _declaration(base, fact)
        lines += [
            f"  {yaml_scalar(fact.name)}:" + " {}" * (not entries),
            *(f"    {entry}" for entry in entries),
        ]
    lines += ["", "tables:"]
    for table in base.tables:
        lines += [f"  {line}" for line in yaml_comment(remarks.get(table.name, ""))]
        lines.append(f"  {yaml_scalar(table.name)}:")
        lines += [f"    {line}" for line in _table(base, table, remarks, (rules_at or {}).get(table.name))]
        lines.append("")
    return "\n".join(lines)


def _table(
    base: RuleBase, table: Table, remarks: Mapping[str, str], place: Mapping[str, str] | None
) -> list[str]:
    names = [yaml_scalar(name, listed=True) for name in table.outputs]
    lines = [f"decides: [{', '.join(names)}]" if names[1:] or "," in names[0] else f"decides: {names[0]}"]
    if table.undecided:
        values = {name: str(base.facts[name].external(value)) for name, value in table.undecided.items()}
        lines += _mapping("undecided", values)
    if place:
        return lines + [f"{key}: {yaml_scalar(text)}" for key, text in place.items()]
    rules, cells = grid(base, table)
    heading, *rows = piped(cells)
    notes = (" ".join(printable(remarks.get(rule.id, "")).replace("|", "/").split()) for rule in rules)
    rows = [f"{row}  # {note}" if note else row for row, note in zip(rows, notes, strict=True)]
    return [*lines, f"hit: {table.hit}", "rules: |", *(f"  {row}" for row in (heading, *rows))]


def _declaration(base: RuleBase, fact: Fact) -> list[str]:
    entries = [
        f"{key}: {yaml_scalar(text)}" for key, text in (("label", fact.label), ("unit", fact.unit)) if text
    ]
    producer = base.producers.get(fact.name)
    if producer and producer.hit == Hit.COUNT:
        return entries
    if fact.values:
        entries.append(
            f"values: {yaml_scalar((' < ' if fact.ordered else ', ').join(map(quote, fact.values)))}"
        )
    unbounded = Fact(fact.name, fact.kind, integer=fact.integer)
    if fact.numeric:
        entries.append(f"type: {fact.kind}")
        if fact.domain != unbounded.domain:
            entries.append(f"range: {yaml_scalar(spell_cell(unbounded, fact.domain))}")
    readers = [table for table in base.tables if fact.name in table.inputs]
    optional = fact.optional or (readers and all(fact.name in table.missing for table in readers))
    flags = {"open": fact.open, "integer": fact.integer, "optional": optional and not producer}
    entries += [f"{key}: true" for key, on in flags.items() if on]
    entries += _mapping("levels", {name: spell_level(fact, name) for name in fact.levels})
    return entries + _mapping("words", {word: spell_cell(fact, cell) for word, cell in fact.words.items()})


def spell_level(fact: Fact, name: str) -> str:
    """A level by its numbers."""
    return spell_cell(replace(fact, levels={}), fact.between([fact.levels[name]]))


def _mapping(key: str, entries: Mapping[str, str]) -> list[str]:
    lines = [f"  {yaml_scalar(name)}: {yaml_scalar(text)}" for name, text in entries.items()]
    return [f"{key}:", *lines] if lines else []


def yaml_scalar(text: str, listed: bool = False) -> str:
    """Text as a YAML scalar on one line."""
    import yaml

    if _PLAIN.fullmatch(text) and not (listed and "," in text):
        return text
    style = "'" if '"' in text and text.isprintable() else '"'
    return str(yaml.dump(text, default_style=style, allow_unicode=True, width=math.inf)).rstrip("\n")


def yaml_comment(text: str) -> list[str]:
    return [f"# {' '.join(printable(line).split())}".rstrip() for line in text.strip().splitlines()]
