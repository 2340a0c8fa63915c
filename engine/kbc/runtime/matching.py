"""One table as bitsets: which of its rules' boxes admit each atom, and what a set of matches answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, TypeAlias

from kbc import limits
from kbc.model.atoms import Axis, Box, Space, bits
from kbc.model.rules import Hit, Outcome, Status, Table
from kbc.model.values import Value, tidy_number
from kbc.runtime.memo import Memo

Output: TypeAlias = Value | tuple[Value, ...]
"""What a table gives for one output: a value, or a collected list."""


class Result(NamedTuple):
    """How one table ends. Two results end alike if their `ending` is the same."""

    status: Status
    outcome: tuple[Output, ...] = ()
    """One for each output, if the status is `decided`."""
    rules: tuple[int, ...] = ()
    """The places in `table.rules` of the rules that give the outcome, or that conflict."""
    inherited: bool = False
    """The status is that of an upstream table, on which the outcome depends."""

    @property
    def ending(self) -> tuple[Status, tuple[Output, ...]]:
        return self.status, self.outcome


def lowest(bitset: int) -> int:
    """The index of the lowest set bit."""
    return (bitset & -bitset).bit_length() - 1


def bitset_of(indices: Iterable[int], size: int) -> int:
    """The integer with these bits set, all below `size`, in linear time."""
    buffer = bytearray(size // 8 + 1)
    for index in indices:
        buffer[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(buffer, "little")


def failed(axis: Axis, status: Status) -> int:
    """The mask of an output whose table ended in `no_rule` or `conflict`: any value, or none at all.

    "None" is an atom past the axis, one for each status. No condition admits it.
    """
    return axis.real | (axis.whole + 1) << (status is Status.CONFLICT)


class Lookup:
    """The boxes of one table that admit each atom of one fact."""

    def __init__(self, axis: Axis, conditions: dict[int, int], count: int) -> None:
        """`conditions` has a mask for each of the `count` boxes that restricts the fact."""
        changes: dict[int, list[int]] = defaultdict(list)
        for box, mask in conditions.items():
            for atom in bits(mask ^ mask << 1):
                changes[atom].append(box)
        self.free = row = ((1 << count) - 1) ^ bitset_of(conditions, count)
        """The boxes with no condition on the fact."""
        self.rows: list[int] = []
        """A bitset of boxes for each atom, those of `failed` included."""
        for atom in range(axis.whole.bit_length() + 2):
            for box in changes.get(atom, ()):
                row ^= 1 << box
            self.rows.append(row)
        self._reached = Memo(self._over)

    def reach(self, mask: int) -> tuple[int, int]:
        """The boxes that admit some atom of `mask`, and those that admit all."""
        if mask & (mask - 1):
            return self._reached[mask]
        row = self.rows[mask.bit_length() - 1] if mask else 0
        return row, row

    @cached_property
    def _tree(self) -> list[tuple[int, int]]:
        """A segment tree: node `i` is the OR and the AND of nodes `2i` and `2i + 1`; rows are the leaves."""
        tree = [(row, row) for row in self.rows] * 2
        for node in range(len(self.rows) - 1, 0, -1):
            left, right = tree[2 * node], tree[2 * node + 1]
            tree[node] = left if left == right else (left[0] | right[0], left[1] & right[1])
        return tree

    def _over(self, mask: int) -> tuple[int, int]:
        tree, some, every = self._tree, 0, -1
        ends = (end + len(self.rows) for end in bits(mask ^ mask << 1))
        for low, high in zip(ends, ends, strict=True):
            while low < high:
                if low & 1:
                    some, every = some | tree[low][0], every & tree[low][1]
                if high & 1:
                    some, every = some | tree[high - 1][0], every & tree[high - 1][1]
                low, high = (low + 1) >> 1, high >> 1
        return some, every


class Matcher:
    """A table's boxes, one bit each, in the order in which its hit policy prefers them.

    The ELSE has no box. In a set of prospects, the bit `fallback` stands for what happens when no box
    matches, and the bit `clash` for a conflict.
    """

    def __init__(self, table: Table, space: Space) -> None:
        self.table, self.space = table, space
        self.first = table.hit in (Hit.FIRST, Hit.PRIORITY, Hit.MIN, Hit.MAX)
        """Whether the lowest matching bit alone gives the result."""
        self.agrees = table.hit in (Hit.UNIQUE, Hit.AGREE)
        places = [place for place, rule in enumerate(table.rules) if not rule.otherwise]
        self._otherwise = len(places) < len(table.rules)
        self._order = self._preferred(places)
        self.rule_of = [place for place in self._order for _ in table.rules[place].boxes]
        """For each bit, the place of its rule in `table.rules`."""
        self.fallback = 1 << len(self.rule_of)
        self.clash = self.fallback << 1
        self.everything = self.fallback - 1
        self.alike: Memo[tuple[Output, ...], int] = Memo(
            lambda outcome: bitset_of(self._bits_of.get(outcome, ()), len(self.rule_of) + 1)
        )
        """For an outcome, the boxes that give it; `fallback` too if the ELSE does."""
        self._results = Memo(self._result)

    def _preferred(self, places: list[int]) -> list[int]:
        table = self.table
        if table.hit in (Hit.MIN, Hit.MAX):
            return sorted(places, key=lambda place: table.rules[place].outcome, reverse=table.hit is Hit.MAX)
        if table.hit not in (Hit.PRIORITY, Hit.OUTPUT_ORDER):
            return places
        ranks = [self.space.axes[name].index for name in table.outputs]

        def priority(place: int) -> list[int]:
            pairs = zip(ranks, table.rules[place].outcome, strict=True)
            return [rank.get(str(value), len(rank)) for rank, value in pairs]

        return sorted(places, key=priority)

    @cached_property
    def boxes(self) -> list[Box]:
        """For each bit, its conditions as atoms."""
        table = self.table
        tested = {name for rule in table.rules for box in rule.boxes for name in box}
        size = len(self.rule_of) * sum(self.space.axes[name].size for name in tested)
        what = f"pairs of a rule and a value or interval in the table {table.name}"
        limits.require(size, limits.MATCHES, what, table.span, "split the table, or give its numbers levels")
        return [self.space.box(box, table) for place in self._order for box in table.rules[place].boxes]

    @cached_property
    def lookups(self) -> dict[str, Lookup]:
        """One for each fact on which some box has a condition, in the order of the table's inputs."""
        conditions: dict[str, dict[int, int]] = {name: {} for name in self.table.inputs}
        for bit, box in enumerate(self.boxes):
            for name, mask in box.items():
                conditions[name][bit] = mask
        axes, count = self.space.axes, len(self.rule_of)
        return {name: Lookup(axes[name], masks, count) for name, masks in conditions.items() if masks}

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """For each bit, the outcome of its rule; then that of the ELSE, if there is one."""
        return [self.table.rules[place].outcome for place in self.rule_of + [-1] * self._otherwise]

    @cached_property
    def _bits_of(self) -> dict[tuple[Output, ...], list[int]]:
        found: dict[tuple[Output, ...], list[int]] = defaultdict(list)
        for bit, outcome in enumerate(self.outcomes):
            found[outcome].append(bit)
        return found

    def reach(self, box: Box) -> tuple[int, int]:
        """The boxes that match some point of `box`, and those that match all."""
        possible = certain = self.everything
        for name, lookup in self.lookups.items():
            some, every = lookup.reach(box[name] if name in box else self.space.axes[name].whole)
            possible &= some
            certain &= every
        return possible, certain

    def doubt(self, possible: int, certain: int) -> int:
        """The possible boxes on which the ending may turn. If there is none, it is `result(certain)`."""
        if possible == certain:
            return 0
        if self.first or self.agrees:
            leader = lowest(certain or self.fallback)
            alike = self.alike[self.outcomes[leader]] if leader < len(self.outcomes) else 0
            if self.first:
                return possible & ((1 << (possible & ~alike & ((1 << leader) - 1)).bit_length()) - 1)
            if certain:
                return 0 if certain & ~alike else possible & ~alike
            return possible if possible & ~alike else 0
        doubt = possible & ~certain
        if self.table.hit is Hit.COUNT:
            while certain:
                alike = self.alike[self.outcomes[lowest(certain)]]
                doubt, certain = doubt & ~alike, certain & ~alike
        elif len(self.rule_of) > len(self._order):
            for place in {self.rule_of[bit] for bit in bits(certain)}:
                doubt &= ~self._boxes_of[place]
        return doubt

    @cached_property
    def _boxes_of(self) -> Memo[int, int]:
        """For the place of a rule, its boxes."""
        last = {place: bit for bit, place in enumerate(self.rule_of)}
        return Memo(
            lambda place: (2 << last[place]) - (2 << last[place] >> len(self.table.rules[place].boxes))
        )

    def prospects(self, doubt: int, certain: int) -> int:
        """The boxes that may have a say in the ending, with `fallback` and `clash` if those may occur."""
        prospects = doubt | ((certain & -certain if self.first else certain) or self.fallback)
        matching = prospects & self.everything
        if self.agrees and matching and matching & ~self.alike[self.outcomes[lowest(matching)]]:
            return prospects | self.clash
        return prospects

    def result(self, matched: int) -> Result:
        """What the table answers where exactly the boxes of `matched` match."""
        if self.first:
            matched &= -matched
        return self._results[matched.bit_length(), matched]  # Powers of two alone have only 61 hashes.

    def _result(self, key: tuple[int, int]) -> Result:
        table, hit = self.table, self.table.hit
        fired = tuple(dict.fromkeys(self.rule_of[bit] for bit in bits(key[1])))
        if otherwise := not fired and self._otherwise:
            fired = (len(table.rules) - 1,)
        outcomes = [table.rules[place].outcome for place in fired]
        if hit.lists:
            lists = tuple(tuple(outcome[at] for outcome in outcomes) for at in range(len(table.outputs)))
            return Result(Status.DECIDED, lists, fired)
        if hit is Hit.COUNT and not (otherwise and not isinstance(outcomes[0][0], str)):
            return self._computed(len(set(outcomes)), fired)
        if not fired:
            return Result(Status.NO_RULE)
        if hit is Hit.SUM:  # In decimals, so that 0.1 and 0.2 make 0.3.
            return self._computed(float(sum(Decimal(str(outcome[0])) for outcome in outcomes)), fired)
        if len(set(outcomes)) > 1:
            return Result(Status.CONFLICT, (), fired)
        return Result(Status.DECIDED, outcomes[0], fired)

    def _computed(self, number: float, fired: tuple[int, ...]) -> Result:
        """A sum or a count, unless it lies outside the output's range."""
        if number not in self.space.axes[self.table.outputs[0]].fact.domain:
            return Result(Status.NO_RULE, (), fired)
        return Result(Status.DECIDED, (tidy_number(number),), fired)

    def passed_on(self, result: Result) -> Box:
        """The atoms of the outputs, as later tables read them. Lists are not read."""
        if self.table.hit.lists:
            return {}
        axes = self.space.axes
        if result.status is not Status.DECIDED:
            return {name: failed(axes[name], result.status) for name in self.table.outputs}
        pairs = zip(self.table.outputs, result.outcome, strict=True)
        return {name: 1 << axes[name].atom(value) for name, value in pairs if not isinstance(value, tuple)}
