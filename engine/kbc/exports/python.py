"""One Python module with no dependency: the text of `standalone.py`, and the rules as data."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from importlib.resources import files

from kbc.exports.formats import MARK, Options
from kbc.exports.lowering import Input, Program, Stage, lower, range_of
from kbc.exports.names import remark
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import RuleBase
from kbc.model.spelling import spell_rule
from kbc.model.values import Value, tidy_number

_ENTRY = '''
def decide(given: Mapping[str, Any]) -> Answer:
    """Decide one input: a mapping from the names in INPUTS to values."""
    return run(INPUTS, TABLES, given)
'''


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    program = lower(base)
    lines = [
        f"# {MARK}. Do not edit: export again.",
        files(__package__).joinpath("standalone.py").read_text(encoding="utf-8"),
        "",
        f"# The rules of {remark(base.name)}.",
        "INPUTS = {",
        *(f"    {each.fact.name!r}: {_input(each)}," for each in program.inputs),
        "}",
        "TABLES = [",
        *(f"    {line}" for stage in program.stages for line in _table(program, stage)),
        "]",
        "",
        _ENTRY,
    ]
    return {".py": "\n".join(lines)}


def _value(fact: Fact, value: Value | None) -> str:
    if value is None:
        return "LOOSE"
    return "OTHER" if isinstance(value, str) and value not in fact.domain.symbols else repr(value)


def _mapping(pairs: Iterable[tuple[object, str]]) -> str:
    return "{" + ", ".join(f"{key!r}: {text}" for key, text in pairs) + "}"


def _input(each: Input) -> str:
    fact = each.fact
    tables = (each.spellings, each.folded, each.truths)
    arguments = [_mapping((key, _value(fact, value)) for key, value in table.items()) for table in tables]
    if fact.numeric:
        arguments += [repr("integer" if fact.integer else fact.kind), *map(_edge, range_of(fact))]
        arguments += [repr(fact.unit)] * bool(fact.unit)
    return f"Fact({', '.join(arguments + [repr('open')] * fact.open)})"


def _edge(number: float) -> str:
    return repr(tidy_number(number)) if math.isfinite(number) else "-" * (number < 0) + "INF"


def _cell(fact: Fact, cell: Cell) -> str:
    items = [repr(value) for value in fact.listed(cell.symbols)]
    items += [f"({_edge(low)}, {_edge(high)})" for low, high in cell.intervals]
    return "[" + ", ".join(items + ["OTHER"] * cell.other + ["BLANK"] * cell.missing) + "]"


def _table(program: Program, stage: Stage) -> Iterator[str]:
    facts, table = program.base.facts, stage.table
    outputs = {
        name: [facts[name].external(outcome[place]) for outcome in stage.outcomes]
        for place, name in enumerate(table.outputs)
    }
    yield from (f"Table(  # {remark(table.name)}", f"    {stage.mode!r},", f"    {outputs!r},", "    [")
    for row in stage.rows:
        yield from (
            f"        # {remark(f'{rule.id}: {spell_rule(facts, table, rule)}')}" for rule in row.rules
        )
        boxes = (
            _mapping((name, _cell(facts[name], cell)) for name, cell in box.items()) for box in row.boxes
        )
        yield f"        ({row.gives}, {', '.join(boxes)}),"
    yield "    ],"
    settings = {
        "scale": stage.scale > 1 and stage.scale,
        "missing": [name for name in stage.tested if name in table.missing],
        "days": [name for name in table.outputs if facts[name].kind == "date"],
        "undecided": {name: facts[name].external(value) for name, value in table.undecided.items()},
        "final": stage.final,
    }
    yield from [f"    otherwise={stage.otherwise},"] * (stage.otherwise is not None)
    yield from (f"    {key}={value!r}," for key, value in settings.items() if value)
    if stage.stand_ins:
        lists = (
            (name, ", ".join(_value(facts[name], v) for v in values))
            for name, values in stage.stand_ins.items()
        )
        yield f"    stand_ins={_mapping((name, f'[{values}]') for name, values in lists)},"
    yield "),"
