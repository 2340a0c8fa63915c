"""The limit on rules, and an estimate that tells within seconds whether a table would pass it."""

from __future__ import annotations

import numpy as np

from kbc import limits
from kbc.induction.growth import Grower
from kbc.induction.search import scattered
from kbc_grammar.diagnostics import KbcError

PRUNE_HINT = "`prune: true`, or --prune, gives a short list that is made for noisy cases"
_PROBES = 300


def refuse_hopeless(grower: Grower) -> None:
    """Refuse a table whose rules would be too many, judging by the best rules for a few of its rows.

    A row whose best rule has k rows needs at least a k-th of a rule. Real covers need half as much again.
    """
    if grower.size <= (most := most_rules(grower.size)):
        return
    rows, best = grower.sets.rows, np.ones(grower.size)
    probes = scattered(np.linspace(0, grower.size - 1, _PROBES).astype(np.int64))
    for done, row in enumerate(probes.tolist(), 1):
        goal = grower.goal(rows.decision_sets[rows.decisions[row]][0])
        # Growing may miss a row's large rule, which is then likely to be found from another of its rows.
        if rule := grower.grow(goal._replace(wanted=goal.holding), np.array([row])):
            best[rule.rows] = np.maximum(best[rule.rows], len(rule.rows))
        estimates = 1.5 * grower.size / best[probes[:done]]
        if done >= _PROBES // 15 and estimates.mean() < most / 20:
            return
    require_few(float(np.sort(estimates)[:-1].mean()), grower.size)  # One odd row must not decide.


def most_rules(rows: int) -> int:
    return min(limits.RULES, limits.RULE_ROWS // max(rows, 1))


def require_few(rules: float, rows: int) -> None:
    """Refuse a table of so many distinct `rows` that is known or expected to need too many `rules`."""
    if rules > (most := most_rules(rows)):
        count = f"about {rules:,.0f}" if rules > 1.1 * most else f"more than {most:,}"
        message = f"too many rules: {rows:,} distinct cases would take {count}, and their limit is {most:,}"
        raise KbcError(message, hint=PRUNE_HINT)
