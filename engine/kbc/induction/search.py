"""The search for few rules that cover the rows of one outcome, where rows are points.

A first cover takes one rule after another. `improve` then looks for one with a rule less, by the row
weighting local search of Gao, Yao, Weise and Li for set cover, with sets grown on demand: swap the rule that
is least missed for one grown around an uncovered row, and make each row that stays uncovered weigh more.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

import numpy as np

from kbc.induction.growth import Grower, Grown
from kbc.induction.rowsets import listed
from kbc.induction.set_cover import least_cover
from kbc.model.cases import Counts, Numbers

_JITTER, _STRAY = 0.3, 1.5
"""How much the facts' favour varies from one rule to the next, so that the search does not repeat itself."""
_IDLE = 4
"""The search has run dry after so many swaps for each rule, or more for many, that grew nothing new."""
_LONGER = 3
"""The conditions that a merge may add. Among hundreds of facts, any two rules merge if it may add dozens."""


class Search:
    """Rules for one outcome that are to cover `rows`."""

    def __init__(
        self, grower: Grower, outcome: int, rules: Sequence[Grown] = (), rows: Counts | None = None
    ) -> None:
        """Start from `rules`. By default `rows` are all that have the outcome."""
        self.grower, self.goal = grower, grower.goal(outcome)
        self.rows = listed(grower.sets.holding(outcome)) if rows is None else rows
        self.rules: dict[int, Grown] = {}
        self.pool: dict[bytes, Grown] = {}
        """Of all rules that were grown, the shortest for each set of rows."""
        self._depths = np.zeros(grower.size, dtype=np.int32)
        self._owners = np.zeros(grower.size, dtype=np.int32)
        """For each row, the keys of its rules XORed: where there is one rule, its key."""
        self._counted = np.zeros(grower.size, dtype=np.bool_)
        self._counted[self.rows] = True
        self._keys = 0
        self._random = random.Random(0)
        self.restart(rules)

    def extend(self) -> Iterator[int]:
        """Add rules until all rows are covered, and yield for each how many rows it is the first to cover."""
        left = self.rows[self._depths[self.rows] == 0]
        self.want(left)
        seeds = scattered(left)
        for start in range(0, len(seeds), 256):
            batch = seeds[start : start + 256]
            for seed in batch[self._depths[batch] == 0].tolist():
                if not self._depths[seed]:
                    rule = self._grow_around(seed)
                    self.grower.mark(self.goal.wanted, rule.rows, False)
                    gained = len(rule.rows) - np.count_nonzero(self._depths[rule.rows])
                    self.add(rule)
                    yield int(gained)

    def add(self, rule: Grown) -> int:
        self._keys += 1
        self.rules[self._keys] = rule
        self._depths[rule.rows] += 1
        self._owners[rule.rows] ^= self._keys
        return self._keys

    def remove(self, key: int) -> Grown:
        rule = self.rules.pop(key)
        self._depths[rule.rows] -= 1
        self._owners[rule.rows] ^= key
        return rule

    def restart(self, rules: Sequence[Grown]) -> None:
        for key in list(self.rules):
            self.remove(key)
        for rule in rules:
            self.add(rule)

    def own(self, key: int) -> Counts:
        """The rows that only one rule covers."""
        rows = self.rules[key].rows
        return rows.compress((self._depths[rows] == 1) & self._counted[rows])

    def thin(self) -> None:
        """Drop the rules that the others make needless, the smallest first."""
        for key in sorted(
            self.rules, key=lambda key: (len(self.rules[key].rows), -len(self.rules[key].facts))
        ):
            if not len(self.own(key)):
                self.remove(key)

    def improve(self, steps: int, patience: int) -> None:
        """Look for a smaller cover for `steps` swaps, or until `patience` swaps have brought none."""
        best, weights, newest = list(self.rules.values()), self.goal.weights, 0
        deadline, idle = patience, 0
        for step in range(steps):
            depths = self._depths[self.rows]
            if depths.all():
                self.thin()
                if len(self.rules) < len(best):
                    deadline = step + patience
                best = min(best, list(self.rules.values()), key=size)
                self.remove(self._least_missed(0))
            if (
                step >= deadline
                or idle > len(best) * (_IDLE + len(best) // 4)
                or (not self.rules and len(best) == 1)
            ):
                break
            while self.rules and len(self.rules) >= len(best) - 1:
                self.remove(self._least_missed(newest))
            left = self.rows[self._depths[self.rows] == 0]
            if not len(left):
                continue
            self.want(left)
            self.goal.favour[:] = self._jittered(idle)
            rule = self._grow_around(int(left[self._random.randrange(len(left))]))
            idle = idle + 1 if rule.rows.tobytes() in self.pool else 0
            newest = self.add(self._pooled(rule))
            weights[left[self._depths[left] == 0]] += 1
        self.restart(best)
        self.goal.favour[:] = weights[:] = 1

    def choose_exactly(self) -> None:
        """Take the best cover among all rules that were grown, if they are few."""
        pool = list((self.pool | {rule.rows.tobytes(): rule for rule in self.rules.values()}).values())
        if len(pool) > len(self.rules) > 1:
            chosen = least_cover([rule.rows for rule in pool], [len(rule.facts) for rule in pool], self.rows)
            if chosen and size(rules := [pool[place] for place in chosen]) < size(list(self.rules.values())):
                self.restart(rules)
                self.thin()

    def shorten(self, tries: int) -> None:
        """Replace each rule by one with fewer conditions for its own rows, where there is one."""
        for attempt in range(tries):
            for key in list(self.rules):
                if len(self.rules[key].facts) > 1:
                    self.replace(key, self._jittered() if attempt else 1, len(self.rules[key].facts) - 1)
        self.thin()

    def replace(self, key: int, favour: Numbers | float, conditions: int) -> bool:
        """Swap a rule for one with at most so many conditions, or drop it if needless. Else False."""
        if len(own := self.own(key)):
            self.want(own)
            self.goal.favour[:] = favour
            rule = self.grower.grow(self.goal, own)
            if not rule or len(rule.facts) > conditions:
                return False
            self.add(rule)
        self.remove(key)
        return True

    def merge(self, key: int, other: int) -> int:
        """Put one rule in the place of two, if one will do. Returns its key, or else `key`."""
        pair = self.rules[key].rows, self.rules[other].rows
        rows, times = np.unique(np.concatenate(pair), return_counts=True)
        own = rows[(self._depths[rows] == times) & self._counted[rows]]
        longest = max(len(self.rules[key].facts), len(self.rules[other].facts))
        if len(own) and (rule := self.grower.grow(self.goal, own)) and len(rule.facts) <= longest + _LONGER:
            self.remove(key)
            self.remove(other)
            return self.add(rule)
        return key

    def _jittered(self, idle: int = 0) -> Numbers:
        """The longer the search has grown nothing new, the further it strays."""
        reach = _JITTER + _STRAY * min(idle, 10)
        return np.array([1 + reach * self._random.random() for _ in self.goal.favour])

    def _pooled(self, rule: Grown) -> Grown:
        known = self.pool.setdefault(key := rule.rows.tobytes(), rule)
        if len(rule.facts) < len(known.facts):
            self.pool[key] = rule
        return self.pool[key]

    def _least_missed(self, spared: int) -> int:
        """The rule whose own rows weigh least; of equals the oldest."""
        sole = self.rows[self._depths[self.rows] == 1]
        keys = np.fromiter(self.rules, np.int64)
        losses = np.bincount(self._owners[sole], self.goal.weights[sole], self._keys + 1).astype(np.float64)
        losses[spared] = np.inf
        return int(keys[losses[keys].argmin()])

    def want(self, rows: Counts) -> None:
        self.goal.wanted[:] = 0
        self.grower.mark(self.goal.wanted, rows, True)

    def _grow_around(self, seed: int) -> Grown:
        rule = self.grower.grow(self.goal, np.array([seed]))
        assert rule, "the facts tell every class from those that are barred"
        return rule


def scattered(rows: Counts) -> Counts:
    """`rows` in an order that looks random, and is the same on every machine."""
    return rows[np.argsort(rows * 0x9E3779B1 % (1 << 32))]


def size(rules: Sequence[Grown]) -> tuple[int, int]:
    return len(rules), sum(len(rule.facts) for rule in rules)
