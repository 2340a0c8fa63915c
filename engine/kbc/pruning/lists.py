"""The pruned list: a few ordered rules and an ELSE, made to be right on new cases."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kbc import progress
from kbc.induction.figures import backing
from kbc.induction.ids import next_number, numbered
from kbc.model.cases import Cases, Codes, Counts, Flags
from kbc.model.rules import Rule, Table
from kbc.pruning.bins import Binned, bin_cases
from kbc.pruning.clauses import Clause, atoms_of, cover, first_match
from kbc.pruning.cuts import written
from kbc.pruning.search import Found, polished_list, repaired_list, rough_list
from kbc.pruning.unfolding import points_of

_TIE_BREAK = 1 / 16
"""In placing a cut, what a case counts that the rest of the list gets right, or wrong, anyway."""
_PLAY, _NOISY = 1.5, 0.1
"""The cases that a rule may give up for a rounder cut, where a list gets this share of its cases wrong."""
_DRIFT = (1.1, 20)
"""A repaired list gives way to a fresh one once its description is this many times and bits longer."""
_NOTICEABLE = 1.01
"""Errors that grow by less than this, and call for no repair, are no reason to search afresh."""


def pruned_rules(
    name: str, cases: Cases, facts: Sequence[int] | None = None, previous: Table | None = None
) -> tuple[Rule, ...]:
    """An ordered list with its ELSE last, whose conditions are on the columns `facts`, or on any.

    The rules of `previous` keep their text and their ids for as long as they hold, and get new figures.
    """
    points, origins = points_of(cases)
    facts = range(len(cases.columns)) if facts is None else facts
    if previous:
        clauses = _updated(cases, points, origins, facts, previous.rules)
    else:
        clauses = _fresh(points, facts).clauses
    rules = _with_figures(cases, origins, clauses, _takers(points, clauses))
    if len(rules) == 1 and rules[0].confidence != 1:
        message = f"the cases of {name} bear out no rule, so its list is only an ELSE"
        progress.note(message, hint="it takes more cases, or facts that tell more about the decision")
    return tuple(numbered(name, rules, previous.rules if previous else (), next_number(previous))[0])


def _fresh(points: Cases, facts: Sequence[int]) -> Found:
    """Halfway through the search, the exact cuts of the list become edges of bins."""
    with progress.task("Searching for a short list", 3) as advance:
        binned = bin_cases(points, facts)
        clauses = rough_list(binned).clauses
        advance(2)
        if any(binned.coarse & clause.atoms.keys() for clause in clauses):
            clauses = _settled(points, clauses, binned)
            binned = bin_cases(points, facts, [clause.atoms for clause in clauses])
        found = polished_list(binned, points.codes, clauses)
        return found._replace(clauses=_settled(points, found.clauses, binned))


def _takers(points: Cases, clauses: Sequence[Clause]) -> Codes:
    return first_match(points.codes, [clause.atoms for clause in clauses])


def _updated(
    cases: Cases, points: Cases, origins: Counts, facts: Sequence[int], earlier: Sequence[Rule]
) -> list[Clause]:
    """The earlier list, repaired where one of its rules gets more cases wrong than it did."""
    labels = {outcome: label for label, outcome in enumerate(cases.outcomes)}
    earlier = [rule for rule in earlier if rule.outcome in labels or rule.otherwise]
    boxes = atoms_of(points.columns, [rule.boxes[0] for rule in earlier])
    clauses = [
        Clause(atoms, labels.get(rule.outcome, 0), rule.boxes[0])
        for atoms, rule in zip(boxes, earlier, strict=True)
    ]
    takers = _takers(points, clauses)
    before = np.array([_errors(rule) for rule in earlier])
    now = np.array([_errors(rule) for rule in _with_figures(cases, origins, clauses, takers)])
    kept = _settled(points, clauses, None)
    if len(kept) == len(clauses) and (now <= before).all():
        return kept
    binned = bin_cases(points, facts, boxes)
    worse = now > before if len(kept) == len(clauses) else np.ones(len(clauses), np.bool_)
    found = repaired_list(binned, points.codes, kept, worse[takers])
    changed = any(clause.conditions is None for clause in found.clauses) or len(found.clauses) < len(clauses)
    if changed or now.sum() > _NOTICEABLE * before.sum():
        fresh = _fresh(points, facts)
        if found.length > _DRIFT[0] * fresh.length + _DRIFT[1]:
            return fresh.clauses
    return _settled(points, found.clauses, binned)


def _errors(rule: Rule) -> float:
    """The cases that a rule takes and gets wrong, as far as its figures tell."""
    return round(rule.support / rule.confidence) - rule.support if rule.confidence else 0


def _settled(points: Cases, clauses: Sequence[Clause], binned: Binned | None) -> list[Clause]:
    """The clauses that hold, with their conditions written, from the last to the first.

    A rule holds if no outcome is commoner among its cases than its own, and the list is worse without it.
    """
    while True:
        takers, last = _takers(points, clauses), len(clauses) - 1
        favoured = clauses[takers.max()].label  # If no case reaches the ELSE, the last rule is one.
        settled = [clauses[last]._replace(label=_commonest(points, takers == last, favoured))]
        right = points.decisions == settled[0].label
        answers = np.array([clause.label for clause in clauses])[takers]
        play = _PLAY * min(points.weights @ (answers != points.decisions) / points.weights.sum() / _NOISY, 1)
        for place in reversed(range(last)):
            clause, reaching = clauses[place], takers >= place
            own = points.decisions == clause.label
            if binned and clause.conditions is None:
                worth = (own * (1 + 2 * _TIE_BREAK) - _TIE_BREAK - right) * (points.weights * reaching)
                clause = written(points, clause, binned.lookups, worth, play)
            inside = cover(points.codes, clause.atoms)
            taken = inside & reaching
            gains = points.weights @ (taken & own) > points.weights @ (taken & right)
            if gains and _commonest(points, taken, clause.label) == clause.label:
                settled.append(clause)
                right = np.where(inside, own, right)
        settled.reverse()
        if len(settled) > 1 and not settled[-2].conditions:  # Its bounds turned out to hold every case.
            settled.pop()
        if len(settled) == len(clauses) and np.array_equal(_takers(points, settled), takers):
            return settled
        clauses = settled


def _commonest(points: Cases, rows: Flags, favoured: int) -> int:
    votes = np.bincount(points.decisions[rows], points.weights[rows], len(points.outcomes))
    return favoured if votes[favoured] == votes.max() else int(votes.argmax())


def _with_figures(cases: Cases, origins: Counts, clauses: Sequence[Clause], takers: Codes) -> list[Rule]:
    """Rules with no id yet. A row that stands for many cases counts once for each rule that takes any."""
    rules = []
    for place, (_, label, conditions) in enumerate(clauses):
        rows = np.unique(origins[takers == place]) if cases.boxed else origins[takers == place]
        support, lines = backing(cases, rows, label)
        confidence = support / int(cases.weights[rows].sum()) if len(rows) else 0.0
        text = (conditions or {},), cases.outcomes[label], place == len(clauses) - 1
        rules.append(Rule("", *text, support=support, confidence=confidence, cases=lines))
    return rules
