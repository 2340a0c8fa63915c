"""A rule base as a plain program, which each back end only has to spell.

Eleven hit policies become four ways to combine rows, and all analysis is done here. A back end:

1. reads each input, and answers `invalid` if one is outside its domain;
2. runs the stages in order. One ends in `needs` if a fact that it tests is absent, or its stage did;
3. gives the outputs of a stage that did not decide no value, which no condition admits;
4. where a stage reads such an output, also tries each of its `stand_ins`. Unless all trials end alike, the
   stage inherits `conflict` if varying only the outputs of conflicts changes the ending, or else `no_rule`;
5. answers the worst status of the final stages, and only then fills in the `undecided:` values.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from kbc import limits
from kbc.model.atoms import Box
from kbc.model.cells import Cell
from kbc.model.facts import Fact, loose_key
from kbc.model.rules import Conditions, Hit, Outcome, Rule, RuleBase, Status, Table
from kbc.model.spelling import bounds, spell_outcome
from kbc.model.values import MISSING, Value
from kbc.runtime.completions import Chain, walk
from kbc.runtime.matching import Matcher
from kbc.runtime.splitting import Budget, Exhausted
from kbc_grammar.diagnostics import KbcError

Mode: TypeAlias = Literal["first", "agree", "list", "sum"]
"""The first row that applies; all that do, which must agree; all of them as a list; or their sum."""

_PROOF_WORK = 20_000
"""For proving that a table always decides. Without the proof, its readers allow for failure."""


class Row(NamedTuple):
    """IF any of `boxes` THEN `gives`: a place in the stage's outcomes, or for a sum a whole number to add."""

    boxes: tuple[Conditions, ...]
    gives: int
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class Stage:
    """One table."""

    table: Table
    mode: Mode
    rows: tuple[Row, ...]
    otherwise: int | None
    """What it gives if no row applies. None is `no_rule`, or the empty list."""
    outcomes: tuple[Outcome, ...]
    scale: int
    """What to divide a sum by. Whole numbers add up exactly, so that 0.1 and 0.2 make 0.3."""
    overlaps: bool
    """Whether the hit policy asks rules to agree, and two of them can apply at once."""
    tested: tuple[str, ...]
    """The inputs that it tests. A blank counts as absent, except for those in `table.missing`."""
    upstream: Mapping[str, int]
    """The outputs that it tests, each with the place of the stage that gives it."""
    stand_ins: Mapping[str, tuple[Value, ...]]
    """For those whose stage is fallible: one of each kind of value that the rows tell apart."""
    final: bool
    fallible: bool
    """Whether a later table reads it, and it may fail on complete input."""

    def require_exact_sum(self, target: str) -> None:
        """Refuse a sum that a target with 64-bit numbers would round."""
        reach = sum(abs(row.gives) for row in self.rows) + abs(self.otherwise or 0)
        if self.mode == "sum" and (reach > 2**53 or self.scale > 10**22):
            message = f"{target} cannot add up the numbers of {self.table.name} exactly"
            raise KbcError(message, self.table.span, "round them, so that their sum has at most 15 digits")


class Input(NamedTuple):
    """A fact that the caller supplies. A source's facts are such too: an export runs no plugin."""

    fact: Fact
    spellings: Mapping[str, Value | None]
    """Each symbol, level and loose word, with a value that the rules treat as they do all of it, if any."""
    folded: Mapping[str, Value | None]
    """The same by `loose_key`, where that fits only one."""
    truths: Mapping[bool, Value | None]
    """The same for true and false, where the fact takes them."""


@dataclass(frozen=True)
class Program:
    base: RuleBase
    inputs: tuple[Input, ...]
    stages: tuple[Stage, ...]

    def describe(self, stage: Stage, row: Row) -> str:
        """A row's rules and what they set, for a comment."""
        outcome = spell_outcome(self.base.facts, stage.table, row.rules[0].outcome)
        return f"{', '.join(rule.id for rule in row.rules)}: {outcome}"


def lower(base: RuleBase) -> Program:
    chain = Chain(base)
    stages: list[Stage] = []
    for table in base.tables:
        stages.append(_stage(chain, chain.matchers[table.name], stages))
    inputs = (_input(chain, fact) for name, fact in base.facts.items() if name not in base.producers)
    return Program(base, tuple(inputs), tuple(stages))


def comparisons(fact: Fact, cell: Cell) -> list[list[tuple[str, Value]]]:
    """A cell's intervals as an OR of ANDs of `=`, `<`, `<=`, `>` and `>=`, for a value that is in range."""
    alternatives: list[list[tuple[str, Value]]] = []
    for interval in cell.intervals:
        lower, upper = bounds(fact, interval)
        ends = [(sign + "=" * end.closed, end.number) for sign, end in ((">", lower), ("<", upper)) if end]
        alternatives.append([("=", lower.number)] if lower and lower == upper else [*ends])
    return alternatives


def range_of(fact: Fact) -> tuple[float, float]:
    """The least and the greatest value of a numeric fact. Both are finite."""
    ((low, high),) = fact.domain.intervals
    whole = fact.discrete and abs(high) < 2**53
    return max(low, math.nextafter(-math.inf, 0)), high - 1 if whole else math.nextafter(high, -math.inf)


def _input(chain: Chain, fact: Fact) -> Input:
    axis = chain.space.axes[fact.name]
    lookups = [each.lookups[fact.name] for each in chain.matchers.values() if fact.name in each.lookups]

    def stand_in(cell: Cell) -> Value | None:
        mask = axis.touched(cell)
        if cell.missing or any(len(set(lookup.reach(mask))) > 1 for lookup in lookups):
            return None
        return _example(chain, fact.name, mask)

    cells = {name: fact.between([level]) for name, level in fact.levels.items()}
    spellings = {name: stand_in(cell) for name, cell in {**fact.words, **cells}.items()}
    spellings = {value: value for value in fact.values} | spellings
    keys = Counter(map(loose_key, spellings))
    folded = {loose_key(name): value for name, value in spellings.items() if keys[loose_key(name)] == 1}
    truths = {}
    for truth in (True, False):
        with suppress(KbcError):
            truths[truth] = stand_in(fact.cell(fact.read(truth)))
    return Input(fact, spellings, folded, truths)


def _example(chain: Chain, name: str, mask: int) -> Value:
    value = chain.space.axes[name].example(mask)
    assert value is not MISSING
    return value


def _stage(chain: Chain, matcher: Matcher, earlier: list[Stage]) -> Stage:
    base, table = chain.base, matcher.table
    rules = [table.rules[place] for place in dict.fromkeys(matcher.rule_of)]
    rows = [Row(boxes, 0, (rule,)) for rule in rules if (boxes := tuple(_boxes(base, table, rule)))]
    last = table.rules[-1].outcome if table.rules and table.rules[-1].otherwise else None
    overlaps, conflicts = _overlaps(matcher)
    mode: Mode = "list" if table.hit.lists else "agree" if conflicts else "first"
    outcomes: dict[Outcome, int] = {}
    if table.hit in (Hit.SUM, Hit.COUNT):
        mode = "sum"
        rows, otherwise, scale = (_weighed if table.hit is Hit.SUM else _counted)(rows, last)
    else:
        rows = [row._replace(gives=outcomes.setdefault(row.rules[0].outcome, len(outcomes))) for row in rows]
        otherwise, scale = None if last is None else outcomes.setdefault(last, len(outcomes)), 1
    named = {name for row in rows for box in row.boxes for name in box}
    places = {name: place for place, stage in enumerate(earlier) for name in stage.table.outputs}
    upstream = {name: places[name] for name in table.inputs if name in named and name in places}
    stand_ins = {
        name: _stand_ins(chain, matcher, name) for name, place in upstream.items() if earlier[place].fallible
    }
    limits.require(
        math.prod(len(values) + 1 for values in stand_ins.values()),
        limits.EXPORT_TRIALS,
        f"combinations of undecided outputs for {table.name} to allow for",
        table.span,
        "close the gaps and conflicts that `kbc check` finds in the tables before it, as an ELSE does",
    )
    finals = [name in base.finals for name in table.outputs]
    return Stage(
        table,
        mode,
        tuple(rows),
        otherwise,
        tuple(outcomes),
        scale,
        overlaps,
        tested=tuple(name for name in table.inputs if name in named and name not in places),
        upstream=upstream,
        stand_ins=stand_ins,
        final=any(finals),
        fallible=not all(finals) and _may_fail(chain, matcher, conflicts, earlier),
    )


def _boxes(base: RuleBase, table: Table, rule: Rule) -> Iterable[Conditions]:
    """A rule's boxes that can apply. Only an input can be `missing`."""
    for box in rule.boxes:
        blank = [
            name
            for name in box
            if box[name].missing and (name in base.producers or name not in table.missing)
        ]
        if all((box := {**box, **{name: replace(box[name], missing=False) for name in blank}}).values()):
            yield box


def _weighed(rows: list[Row], last: Outcome | None) -> tuple[list[Row], int | None, int]:
    outcomes = [row.rules[0].outcome for row in rows] + [last] * (last is not None)
    numbers = [Decimal(str(outcome[0])) for outcome in outcomes if outcome]
    scale = 10 ** max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
    weights = [int(Fraction(number) * scale) for number in numbers]
    weighed = [row._replace(gives=weight) for row, weight in zip(rows, weights, strict=False)]
    return weighed, weights[-1] if last else None, scale


def _counted(rows: list[Row], last: Outcome | None) -> tuple[list[Row], int | None, int]:
    """A count is the sum of a 1 for each distinct outcome."""
    _, otherwise, scale = _weighed([], (1,) if last and isinstance(last[0], str) else last or (0,))
    groups = defaultdict(list)
    for row in rows:
        groups[row.rules[0].outcome].append(row)
    return [merged(group)._replace(gives=scale) for group in groups.values()], otherwise, scale


def merged(rows: list[Row]) -> Row:
    """Rows that give the same, as one."""
    boxes = tuple(box for row in rows for box in row.boxes)
    return Row(boxes, rows[0].gives, tuple(rule for row in rows for rule in row.rules))


def _overlaps(matcher: Matcher) -> tuple[bool, bool]:
    """Whether two boxes that must agree can apply at once, and whether two such do not agree."""
    overlaps = False
    for bit, box in enumerate(matcher.boxes if matcher.agrees else ()):
        others = matcher.reach(box)[0] & ~(1 << bit)
        if others & ~matcher.alike[matcher.outcomes[bit]]:
            return True, True
        overlaps |= bool(others)
    return overlaps, False


def _stand_ins(chain: Chain, matcher: Matcher, name: str) -> tuple[Value, ...]:
    lookup = matcher.lookups[name]
    kinds: dict[int, int] = {}
    for atom in range(chain.space.axes[name].size):
        kinds.setdefault(lookup.rows[atom], atom)
    return tuple(_example(chain, name, 1 << atom) for rows, atom in kinds.items() if rows != lookup.free)


def _may_fail(chain: Chain, matcher: Matcher, conflicts: bool, earlier: list[Stage]) -> bool:
    table = matcher.table
    inherits = any(
        stage.fallible and not set(stage.table.outputs).isdisjoint(table.inputs) for stage in earlier
    )
    if not inherits and not conflicts and any(rule.otherwise for rule in table.rules):
        return False

    def fails(assumed: Box) -> bool:
        try:
            parts = walk(chain, assumed, [table.name], Budget(_PROOF_WORK))
            return any(part.results[table.name].status is not Status.DECIDED for part in parts)
        except Exhausted:
            return True

    # A table that decides whatever its upstream gives needs no walk through the whole chain.
    free = {name: chain.space.axes[name].real for name in table.inputs if name in chain.base.producers}
    return (inherits or not free or fails(free)) and fails({})
