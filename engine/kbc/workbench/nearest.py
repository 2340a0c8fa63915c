"""When nothing fits: the products that are nearest, and what would have to give for each."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from kbc.analysis.why_not import why_not
from kbc.model.atoms import Axis, Box, bits
from kbc.model.cells import Cell
from kbc.model.rules import Status
from kbc.model.spelling import spell_cell
from kbc.model.values import Value
from kbc.runtime.decider import Decider
from kbc.runtime.matching import Matcher, lowest
from kbc_grammar.diagnostics import KbcError

OFFERED = 3
_TRIED = 8


@dataclass(frozen=True)
class Alternative:
    output: str
    value: Value | None
    changes: Mapping[str, str]
    """The fewest facts that must be otherwise, each with the cell that it must lie in."""
    replies: Mapping[str, Value | None]
    """For each of those, the value in its cell that is nearest to what was given."""


def nearest_products(decider: Decider, given: Mapping[str, object], box: Box) -> tuple[Alternative, ...]:
    """The alternatives with the fewest changes. `given` names no path, and `box` holds its atoms."""
    base, axes, found = decider.base, decider.space.axes, []
    verdicts = decider.decide_box(box).verdicts
    for output in base.finals:
        table = base.producers[output]
        if verdicts[table.name].status_of(output) is Status.DECIDED:
            continue
        for value in _closest(decider.chain.matchers[table.name], output, box):
            shown = base.facts[output].external(value)
            with suppress(KbcError):  # A product that cannot be reached within the budget is not offered.
                if (detour := why_not(decider, given, output, shown, assume=True)) and detour.changes:
                    cells = detour.changes.items()
                    changes = {name: spell_cell(base.facts[name], cell) for name, cell in cells}
                    replies = {name: _reply(axes[name], cell, box[name]) for name, cell in cells}
                    found.append(Alternative(output, shown, changes, replies))
    return tuple(sorted(found, key=lambda alternative: len(alternative.changes))[:OFFERED])


def _closest(matcher: Matcher, output: str, box: Box) -> list[Value]:
    """The values of the rules with the fewest failing conditions."""
    failing = [sum(not mask & box.get(name, mask) for name, mask in rule.items()) for rule in matcher.boxes]
    ranked = sorted(zip([*failing, 0], matcher.outcomes, strict=False), key=lambda pair: pair[0])
    place = matcher.table.outputs.index(output)
    return list(dict.fromkeys(outcome[place] for _, outcome in ranked))[:_TRIED]


def _reply(axis: Axis, cell: Cell, given: int) -> Value | None:
    mask = 1 << min(bits(axis.given(cell)), key=lambda atom: abs(atom - lowest(given)))
    levels = (level for level in axis.fact.levels if axis.given(axis.fact.read(level)) == mask)
    return next(levels, axis.fact.external(axis.example(mask)))
