"""Inputs to which no rule applies."""

from __future__ import annotations

from collections.abc import Iterator

from kbc.analysis.findings import Finding, Severity
from kbc.analysis.reach import describe, showing
from kbc.model.atoms import Box
from kbc.model.rules import Status
from kbc.runtime.completions import Chain
from kbc.runtime.matching import Matcher, bitset_of
from kbc.runtime.splitting import Budget, uncovered


def gaps(chain: Chain, matcher: Matcher, budget: Budget) -> Iterator[Finding]:
    """Boxes that together hold every gap, each as wide as it can be. There may be exponentially many."""
    table = matcher.table
    if matcher.result(0).status is not Status.NO_RULE:
        return
    hint = "" if table.evidence else "add a row for it, or an ELSE"
    reported: list[Box] = []
    for part in uncovered(matcher, {}, matcher.everything, budget):
        if any(all(not part[name] & ~mask for name, mask in gap.items()) for gap in reported):
            continue
        if (example := showing(matcher, chain, part, budget)) is not None:
            reported.append(_widened(matcher, part))
            where = describe(chain, reported[-1], table.missing)
            message = f"no rule of {table.name} applies" + (f" where {where}" if where else "")
            severity: Severity = "note" if table.evidence else "warning"
            yield Finding("gap", severity, table.name, message, example, span=table.span, hint=hint)


def _widened(matcher: Matcher, gap: Box) -> Box:
    """First drop the facts that play no part, then take in the atoms that still meet no rule."""
    gap, axes = dict(gap), matcher.space.axes
    for name in matcher.lookups:
        if not matcher.reach(gap | {name: axes[name].whole})[0]:
            gap[name] = axes[name].whole
    for name, lookup in matcher.lookups.items():
        axis = axes[name]
        if gap[name] != axis.whole:
            near = matcher.reach(gap | {name: axis.whole})[0]
            atoms = range(axis.whole.bit_length())
            free = bitset_of((atom for atom in atoms if not lookup.rows[atom] & near), len(atoms))
            gap[name] = _runs_meeting(free, gap[name]) if axis.fact.numeric else free
    return gap


def _runs_meeting(free: int, mask: int) -> int:
    """The runs of neighbouring atoms in `free` that have an atom of `mask`, so that an interval stays one."""
    while (grown := (mask | mask << 1 | mask >> 1) & free) != mask:
        mask = grown
    return mask
