"""The fast path for one record whose facts are all known: a lookup and an AND for each fact.

Whatever it is not sure of, it hands to the general path, so it has no statuses or messages of its own.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from kbc.model.atoms import Axis
from kbc.model.rules import Status
from kbc.runtime.answers import SEVERITY, Answer, Verdict
from kbc.runtime.completions import Chain
from kbc.runtime.matching import Lookup, Matcher
from kbc.runtime.memo import Memo
from kbc_grammar.diagnostics import KbcError

_EXACT = float(2**53)
"""Up to here, comparing an integer is the same as comparing its float."""


class Decide(Protocol):
    def __call__(self, given: Mapping[str, object], *, assume: bool = False) -> Answer: ...


class _Ending(NamedTuple):
    verdict: Verdict
    passed_on: dict[str, int] | None
    """The atom of each output; None if the table failed and another reads it."""
    alone: Answer
    """The answer, if this table is the only one."""


def record_decider(chain: Chain, masks: Mapping[str, Callable[[object], int]], general: Decide) -> Decide:
    """The function that decides a record. `masks` reads each input fact, and `general` does the rest."""
    base, tables, single = chain.base, [], len(chain.matchers) == 1
    read: set[str] = set()
    listed = {name: chain.space.axes[name].index for name in masks}
    count, built = -1, False

    def build() -> None:
        nonlocal tables, read, count, built
        tables = [_table(chain, matcher, masks) for matcher in chain.matchers.values()]
        read = {name for matcher in chain.matchers.values() for name in matcher.lookups if name in masks}
        count, built = len(read), True

    def decide(given: Mapping[str, object], *, assume: bool = False) -> Answer:
        """Decide one input, given as a mapping from the names of facts to their values.

        With `assume`, it may also hold facts that a table decides or a source reads.
        """
        if type(given) is not dict:
            if not hasattr(given, "items"):
                hint = 'give a dict such as {"size": "large"}, or give rows to decide_many'
                raise KbcError(f"this {type(given).__name__} is not a mapping of facts", hint=hint)
            return decide(dict(given.items()), assume=assume)
        try:
            if len(given) != count:
                if not built:
                    build()
                for name, value in given.items():
                    if name not in read and value not in listed[name]:
                        masks[name](value)
            facts: dict[str, Any] = given
            if not single:
                facts, verdicts = given.copy(), []
                status = Status.DECIDED
            for matched, symbols, numbers, first, endings in tables:
                for name, rows, other in symbols:
                    try:
                        matched &= rows[facts[name]]
                    except KeyError:
                        matched &= other(facts[name])
                for name, edges, row_at, other in numbers:
                    number = facts[name]
                    try:
                        matched &= row_at[bisect_right(edges[type(number)], number)]
                    except KeyError:
                        matched &= other(number)
                ending = endings[
                    (matched & -matched).bit_length() if first else (matched.bit_length(), matched)
                ]
                if single:
                    return ending[2]  # type: ignore[no-any-return]
                verdicts.append(ending[0])
                if ending[1]:
                    facts.update(ending[1])
                elif ending[1] is None:
                    break
                else:
                    status = max(status, ending[0].status, key=SEVERITY.__getitem__)
            else:
                return Answer(base, status, verdicts)
        except (KeyError, TypeError, KbcError):
            pass
        return general(given, assume=assume)

    return decide


def _table(chain: Chain, matcher: Matcher, masks: Mapping[str, Callable[[object], int]]) -> tuple[Any, ...]:
    """What `decide` loops over for one table."""
    base, numbers = chain.base, []
    symbols: list[tuple[str, list[int] | dict[str, int], Callable[[object], int]]] = []
    for name, lookup in matcher.lookups.items():
        axis = chain.space.axes[name]
        if name in base.producers:  # Tables pass on the atom.
            symbols.append((name, lookup.rows, _other(lookup, None)))
        elif name not in masks:
            symbols.append((name, {}, _other(lookup, None)))
        elif axis.fact.numeric:
            numbers.append(
                (name, _edges(axis), [None, *lookup.rows[: axis.size], None], _other(lookup, masks[name]))
            )
        else:
            symbols.append(
                (name, dict(zip(axis.index, lookup.rows, strict=False)), _other(lookup, masks[name]))
            )

    last = set(matcher.table.outputs) <= set(base.finals)

    def ending(key: Any) -> _Ending:
        result = matcher.result((1 << key) >> 1 if matcher.first else key[1])
        verdict = Verdict.of(matcher.table, base.facts, result)
        atoms = {name: mask.bit_length() - 1 for name, mask in matcher.passed_on(result).items()}
        passed_on = atoms if result.status is Status.DECIDED else {} if last else None
        return _Ending(verdict, passed_on, Answer(base, result.status, (verdict,)))

    return matcher.everything, symbols, numbers, matcher.first, Memo(ending, 1 << 14)


def _edges(axis: Axis) -> dict[type, list[float] | list[int]]:
    """The edges to bisect for each type of number that needs no reading. NaN and infinities fall outside."""
    edges = [min(max(edge, -_EXACT), _EXACT) for edge in axis.edges]
    whole: dict[type, list[float] | list[int]] = {int: [math.ceil(edge) for edge in edges]}
    return {} if axis.fact.kind == "date" else whole if axis.fact.integer else whole | {float: edges}


def _other(lookup: Lookup, mask_of: Callable[[object], int] | None) -> Callable[[object], int]:
    """The boxes that admit a value which has to be read first, such as a level or a number as text."""

    def row(value: object) -> int:
        if mask_of:
            some, every = lookup.reach(mask_of(value))
            if some == every:
                return some
        raise KeyError(value)

    return row
