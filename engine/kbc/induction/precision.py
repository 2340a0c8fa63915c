"""Rules with a precision β: each is right on at least that share of its cases, and the most confident wins.

Every class in which one outcome reaches β meets a rule. A case that only a rule of its own would save is
outvoted, unless that rule saves more cases than it has conditions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbc import progress
from kbc.induction import hulls
from kbc.induction.effort import first_covers, improved
from kbc.induction.figures import cases_in, ranges
from kbc.induction.growth import Grower
from kbc.induction.refusal import require_few
from kbc.induction.relaxing import Ballot, relaxed
from kbc.induction.rowsets import Draft, RowSets, listed
from kbc.induction.search import scattered
from kbc.model.cases import Counts
from kbc.roughsets.classes import Classes

_MISSES = 30
"""The search for exceptions ends after so many outvoted classes in a row that are worth no rule."""
_SEARCHED = 5_000
"""Up to so many classes, the search for the fewest exact rules gives a second list to choose from."""
_LAP = 100
"""After each so many rules, their final number is estimated."""
_WORK = 20_000_000_000
"""Once growing has taken this much, further rules stay exact, which is quicker."""


class Ranked(NamedTuple):
    draft: Draft
    confidence: float
    support: int
    rows: Counts
    """The classes that meet it."""
    number: int = 0
    """Of the earlier rule that it is, or 0."""


def precise_rules(
    classes: Classes, precision: float, facts: Sequence[int], earlier: dict[int, Draft] | None
) -> list[Ranked]:
    """Rules on `facts`, the most confident first. Of `earlier` ones, those that still hold stay."""
    ballot = Ballot(classes, precision)
    holding = (
        (n, d)
        for n, d in (earlier or {}).items()
        if ballot.holds(*ballot.count(ballot.sets.meeting(d.premise), d.outcome))
    )
    kept = [_ranked(ballot, ballot.narrowed(draft), number) for number, draft in holding]
    if ballot.sets.boxed:
        return _ordered(ballot, kept, _for_boxes(ballot, facts, kept))
    rules = _ordered(ballot, kept, _for_points(ballot, facts, kept, exceptions=earlier is None))
    if earlier is None and len(classes) <= _SEARCHED:
        rules = min(rules, _ordered(ballot, (), _from_exact(ballot, facts)), key=_bulk)
    return rules


def _ordered(ballot: Ballot, kept: Sequence[Ranked], new: Sequence[Ranked]) -> list[Ranked]:
    rules = sorted([*kept, *new], key=lambda r: (-r.confidence, -r.support, r.draft.outcome, r.number))
    return _thinned(ballot, rules) if new else rules


def _bulk(rules: Sequence[Ranked]) -> tuple[int, int]:
    return len(rules), sum(len(rule.draft.premise) for rule in rules)


def _from_exact(ballot: Ballot, facts: Sequence[int]) -> list[Ranked]:
    """The fewest rules that outvote no class, each relaxed."""
    grower = Grower(ballot.sets, facts)
    covers = improved(grower, first_covers(grower, range(len(ballot.classes.cases.outcomes))) or {})
    exact = (Draft(grower.premise(rule, {}), outcome) for outcome, rules in covers.items() for rule in rules)
    return [_ranked(ballot, relaxed(ballot, draft)) for draft in exact]


def _ranked(ballot: Ballot, draft: Draft, number: int = 0) -> Ranked:
    rows = ballot.sets.meeting(draft.premise)
    right, total = ballot.count(rows, draft.outcome)
    return Ranked(draft, right / total, right, listed(rows), number)


def _for_boxes(ballot: Ballot, facts: Sequence[int], kept: Sequence[Ranked]) -> list[Ranked]:
    premises, outcomes = [rule.draft.premise for rule in kept], range(len(ballot.classes.cases.outcomes))
    exact = (
        Draft(premise, o) for o in outcomes for premise in hulls.covering(ballot.sets, o, facts, premises, {})
    )
    return [_ranked(ballot, relaxed(ballot, draft)) for draft in exact]


def _for_points(
    ballot: Ballot, facts: Sequence[int], kept: Sequence[Ranked], exceptions: bool
) -> list[Ranked]:
    """Rules for the classes that meet none, and if asked for, rules for classes that are outvoted."""
    nobody, winners = len(ballot.classes.cases.outcomes), ballot.winners
    verdicts, confidences = np.full(len(winners), nobody), np.zeros(len(winners))

    def won_by(rule: Ranked) -> Counts:
        return rule.rows[confidences[rule.rows] < rule.confidence]

    def admit(rule: Ranked) -> Ranked:
        won = won_by(rule)
        verdicts[won], confidences[won] = rule.draft.outcome, rule.confidence
        return rule

    def around(seed: int) -> Ranked:
        goal = grower.goal(outcome := int(winners[seed]))
        grower.mark(goal.wanted, np.flatnonzero((winners == outcome) & (verdicts != outcome)), True)
        rule = grower.grow(goal, np.array([seed]))
        assert rule, "the facts tell every class from those with another majority"
        draft = Draft(grower.premise(rule, {}), outcome)
        return _ranked(ballot, relaxed(ballot, draft) if grower.work < _WORK else draft)

    for rule in kept:
        admit(rule)
    new: list[Ranked] = []
    if not len(seeds := scattered(np.flatnonzero((verdicts == nobody) & (winners != nobody)))):
        return new
    grower, left = Grower(ballot.sets, facts), len(seeds)
    with progress.task("Finding rules", len(seeds)) as advance:
        for seed in seeds.tolist():
            if verdicts[seed] == nobody:
                new.append(admit(around(seed)))
                if not len(new) % _LAP:  # Later rules gain no more than these did.
                    before, left = left, int(np.count_nonzero(verdicts[seeds] == nobody))
                    require_few(len(new) + _LAP * left / (before - left), len(winners))
            advance(1)
    misses = 0
    for seed in seeds.tolist() if exceptions else ():
        if misses < _MISSES and verdicts[seed] != winners[seed]:
            won = won_by(rule := around(seed))
            if _pays(ballot, rule, won, verdicts[won]):
                new.append(admit(rule))
                misses = -1
            misses += 1
    return new


def _pays(ballot: Ballot, rule: Ranked, rows: Counts, others: Counts) -> bool:
    """Whether a rule is worth deciding `rows`, which would otherwise get the outcomes `others`."""
    saved = int((ballot.votes(rows, rule.draft.outcome) - ballot.votes(rows, others)).sum())
    return saved > (0 if rule.number else max(len(rule.draft.premise), 1))


def _thinned(ballot: Ballot, rules: Sequence[Ranked]) -> list[Ranked]:
    """`rules` without those that no class needs and that do not pay. New and small ones go first."""
    nobody = len(ballot.classes.cases.outcomes)
    outcomes, alive = np.array([rule.draft.outcome for rule in rules]), np.ones(len(rules), dtype=np.bool_)
    met = np.concatenate([rule.rows for rule in rules])
    ranks = np.repeat(np.arange(len(rules)), [len(rule.rows) for rule in rules])[met.argsort(kind="stable")]
    starts = np.append(0, np.bincount(met, minlength=len(ballot.winners)).cumsum())
    for rank in sorted(
        range(len(rules)), key=lambda rank: (rules[rank].number > 0, rules[rank].support, -rank)
    ):
        rule, alive[rank] = rules[rank], False
        rivals = ranks[ranges(starts, rule.rows)]
        sizes = starts[rule.rows + 1] - starts[rule.rows]
        next_best = np.minimum.reduceat(np.where(alive[rivals], rivals, len(rules)), sizes.cumsum() - sizes)
        rows, others = rule.rows[next_best > rank], np.append(outcomes, nobody)[next_best[next_best > rank]]
        needed = ((others == nobody) & (ballot.winners[rows] != nobody)).any() or _pays(
            ballot, rule, rows, others
        )
        alive[rank] = needed or (
            ballot.sets.boxed
            and _leaves_gap(ballot, rule, [r for r, a in zip(rules, alive, strict=True) if a])
        )
    return [rule for rule, stays in zip(rules, alive, strict=True) if stays]


def _leaves_gap(ballot: Ballot, rule: Ranked, others: Sequence[Ranked]) -> bool:
    rows = rule.rows[ballot.winners[rule.rows] < len(ballot.classes.cases.outcomes)].tolist()
    return any(
        hulls.escapes(ballot.sets, row, rule.draft.premise, [o.draft.premise for o in others]) for row in rows
    )


def outvoted(classes: Classes, rules: Sequence[Ranked]) -> Counts:
    """The rows of the table that `rules` decide otherwise than they are written, in any point."""
    sets = RowSets(classes.columns, classes)
    decided, wrong = np.zeros(len(classes), dtype=np.bool_), np.zeros(len(classes.cases), dtype=np.bool_)
    for rank, (draft, _, _, met, _) in enumerate(rules):
        won = met[~decided[met]]
        if sets.boxed:
            earlier = [rule.draft.premise for rule in rules[:rank]]
            won = met[[hulls.escapes(sets, row, draft.premise, earlier) for row in met.tolist()]]
        rows, decided[won] = cases_in(classes, won), True
        wrong[rows] |= classes.cases.decisions[rows] != draft.outcome
    return np.flatnonzero(wrong)
