"""Lossless rules: from nothing, or from the rules that the table had before."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from kbc.induction.cover import Cover
from kbc.induction.figures import cases_in
from kbc.induction.rowsets import Draft, RowSets, listed
from kbc.model.cases import Counts
from kbc.model.evidence import FINDINGS_KEPT
from kbc.roughsets.classes import Classes

Found: TypeAlias = tuple[Draft, Counts]
"""A rule, and the rows of the table that meet it."""


class Mended(NamedTuple):
    rules: dict[int, Found]
    next_number: int
    misdecided: list[int]
    """The first rows of the table that the earlier rules did not decide as they are written."""


def fresh_rules(classes: Classes, facts: Sequence[int], reduct: Sequence[int]) -> list[Found]:
    """Few rules on `facts`."""
    return list(mended_rules(classes, facts, {}, 1).rules.values())


def size(classes: Classes) -> tuple[int, int]:
    facts = range(len(classes.columns))
    found = fresh_rules(classes, facts, facts)
    return len(found), sum(len(draft.premise) for draft, _ in found)


def may_have_drifted(now: int, before: int, fresh: int) -> bool:
    return False


def mended_rules(
    classes: Classes, facts: Sequence[int], rules: Mapping[int, Draft], next_number: int
) -> Mended:
    """`rules`, with only those changed that are no longer right, needed and minimal."""
    sets, outcomes = RowSets(classes.columns, classes), range(len(classes.cases.outcomes))
    cover = Cover(sets, rules, next_number, facts)
    wrong = cases_in(classes, listed(cover.misdecided(outcomes)))
    cover.mend(rules, outcomes)
    found = {n: (d, cases_in(classes, listed(sets.meeting(d.premise)))) for n, d in cover.rules.items()}
    return Mended(found, cover.next_number, np.sort(wrong)[::-1][:FINDINGS_KEPT].tolist())
