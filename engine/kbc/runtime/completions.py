"""Every completion of an input, run through the chain of tables without being listed.

A box of inputs is split only where a table that matters ends differently. An output that the box restricts
is assumed: it counts as an input, whatever its table says.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from kbc.model.atoms import Box, Space, bits
from kbc.model.rules import RuleBase, Status
from kbc.runtime.matching import Matcher, Result, failed
from kbc.runtime.splitting import Budget, Skip, split

Slot: TypeAlias = str | tuple[str]
"""Where a walk keeps a fact's mask: under its name, or its name in a tuple for a second copy of the fact."""
Masks: TypeAlias = dict[Slot, int]


class Chain:
    """A rule base as atoms and bitsets. Each part is built when it is first needed."""

    def __init__(self, base: RuleBase) -> None:
        self.base, self.space = base, Space(base)
        self.matchers = {table.name: Matcher(table, self.space) for table in base.tables}


class Part(NamedTuple):
    """A box of inputs on all of which some tables end alike."""

    box: Box
    results: dict[str, Result]
    """By table: for those asked for, and for the upstream tables that had to be settled for them."""


@dataclass(frozen=True, slots=True)
class Step:
    """What is left to do of one table, once the input has ruled most of it out."""

    matcher: Matcher
    doubt: int
    certain: int
    reads: Mapping[str, Slot]
    """The facts on which a doubtful box may fail."""
    writes: Mapping[str, Slot]
    avoiding: bool = False
    """Take first the ways on which the fewest boxes match."""


class Plan:
    """The tables of a chain over one box, taken in order, each with bounds on what it may pass on."""

    def __init__(self, chain: Chain, box: Box) -> None:
        self.chain, self.box = chain, box
        self.bounds = dict(box)
        """Each fact's mask. An output's holds at least the atoms that it can have."""
        self.open: dict[str, Step] = {}
        """The tables that are not known to end alike everywhere."""

    def take(self, matcher: Matcher) -> Result | Step:
        """The next table's result if the bounds settle it, and otherwise the step that is left."""
        possible, certain = matcher.reach(self.bounds)
        doubt = matcher.doubt(possible, certain)
        if not doubt:
            result = matcher.result(certain)
            self.narrow(matcher, matcher.passed_on(result))
            return result
        axes, reads = self.chain.space.axes, {}
        for name, lookup in matcher.lookups.items():
            if doubt & ~lookup.reach(self.bounds.setdefault(name, axes[name].whole))[1]:
                reads[name] = name
        writes = {name: name for name in matcher.table.outputs if name not in self.box}
        step = self.open[matcher.table.name] = Step(matcher, doubt, certain, reads, writes)
        self.narrow(matcher, self._widest(step))
        return step

    def narrow(self, matcher: Matcher, bounds: Box) -> None:
        """Set the bounds of a table's outputs."""
        self.bounds.update(item for item in bounds.items() if item[0] not in self.box)

    def _widest(self, step: Step) -> Box:
        matcher, axes = step.matcher, self.chain.space.axes
        outputs, prospects = matcher.table.outputs, matcher.prospects(step.doubt, step.certain)
        inherits = any(self.bounds[name] > axes[name].whole for name in step.reads)
        if inherits or prospects >> len(matcher.outcomes) or not (matcher.first or matcher.agrees):
            return {name: failed(axes[name], Status.NO_RULE) for name in outputs}
        values = zip(*{matcher.outcomes[bit] for bit in bits(prospects)}, strict=True)
        pairs = zip(outputs, values, strict=True)
        return {name: sum({1 << axes[name].atom(value) for value in column}) for name, column in pairs}

    def steps(self, tables: Iterable[str]) -> list[Step]:
        """The open steps among `tables`, and those that they read from, in the order of the chain."""
        wanted, read, steps = set(tables), set[str](), []
        for name, step in reversed(self.open.items()):
            if name in wanted or not read.isdisjoint(step.writes):
                steps.append(step)
                read.update(step.reads)
        return steps[::-1]

    def inputs(self, steps: Iterable[Step]) -> list[str]:
        """The facts that the steps read and that no table gives them."""
        read = dict.fromkeys(name for step in steps for name in step.reads)
        return [name for name in read if name in self.box or name not in self.chain.base.producers]


def walk(
    chain: Chain, box: Box, tables: Iterable[str] | None = None, budget: Budget | None = None
) -> Iterator[Part]:
    """Disjoint parts that make up `box`, on each of which the named tables end alike; by default, all.

    There may be exponentially many, so they come lazily, and `Exhausted` is raised when the budget is spent.
    """
    plan, wanted = Plan(chain, box), set(chain.matchers if tables is None else tables)
    settled, left = {}, set(wanted)
    for name, matcher in chain.matchers.items():
        if left and isinstance(taken := plan.take(matcher), Result):
            settled[name] = taken
        left.discard(name)
    steps = plan.steps(wanted)
    names = [step.matcher.table.name for step in steps]
    axes, inputs = chain.space.axes, plan.inputs(steps)
    for masks, results in run(steps, plan.bounds, budget or Budget()):
        cuts = {name: masks[name] for name in inputs if masks[name] != axes[name].whole}
        yield Part(box | cuts, settled | dict(zip(names, results, strict=True)))


def run(
    steps: Sequence[Step],
    start: Box | Masks,
    budget: Budget,
    distinct: bool = False,
    skip: Skip | None = None,
    hopeless: Callable[[int, Masks], bool] | None = None,
) -> Iterator[tuple[Masks, list[Result]]]:
    """Take the steps depth first, and yield the masks and each step's result at the end of each way.

    If `distinct`, a way that meets an earlier one is dropped: both have the same future if they agree on
    the facts that are still to be read. That keeps a long chain linear, and still shows every pair of
    endings of the last two steps. `skip` prunes the last step, and `hopeless` a way before any step.
    """
    budget.spend(len(steps) // 4)
    live = _live(steps) if distinct else []
    met: set[tuple[object, ...]] = set()
    results: list[Result] = []
    masks: Masks = dict(start.items())
    stack: list[Iterator[tuple[Masks, Result]]] = []
    while True:
        depth = len(stack)
        if depth == len(steps):
            yield masks, results
        elif not (hopeless and hopeless(depth, masks)):
            last = depth == len(steps) - 1
            before = results[-1].ending if last and results else None
            if not distinct or (state := (depth, before, *map(masks.get, live[depth]))) not in met:
                met.update([state] if distinct else [])
                alone = distinct and set(steps[depth].reads.values()).isdisjoint(live[depth + 1])
                stack.append(_ways(steps[depth], masks, budget, alone, skip if last else None))
        while stack and (way := next(stack[-1], None)) is None:
            stack.pop()
        if not stack or way is None:
            return
        masks, results[len(stack) - 1 :] = way[0], [way[1]]


def _live(steps: Sequence[Step]) -> list[list[Slot]]:
    """Before each step and at the end: the slots that earlier steps have set, and later ones will read."""
    first: dict[Slot, int] = {}
    for depth, step in enumerate(steps):
        for slot in (*step.reads.values(), *step.writes.values()):
            first.setdefault(slot, depth)
    live: list[list[Slot]] = [[]]
    for depth, step in reversed(list(enumerate(steps))):
        kept = (slot for slot in live[-1] if slot not in step.writes.values())
        live.append([slot for slot in dict.fromkeys([*kept, *step.reads.values()]) if first[slot] < depth])
    return live[::-1]


def _ways(
    step: Step, masks: Masks, budget: Budget, alone: bool, skip: Skip | None
) -> Iterator[tuple[Masks, Result]]:
    """The ways through one step. If it is `alone` in reading its facts, one way to each ending will do."""
    matcher, axes = step.matcher, step.matcher.space.axes
    box = {name: masks[slot] for name, slot in step.reads.items()}
    inherits = any(mask > axes[name].whole for name, mask in box.items())
    counts = alone and not inherits and (matcher.first or matcher.agrees)
    unseen = -1

    def known(prospects: int) -> bool:
        return not prospects & unseen or bool(skip and skip(prospects))

    among = step.doubt | step.certain
    for part, result in split(matcher, box, budget, among, known if counts else skip, step.avoiding):
        if counts:
            failure = matcher.clash if result.status is Status.CONFLICT else matcher.fallback
            unseen &= ~(matcher.alike[result.outcome] if result.outcome else failure)
        budget.spend(len(masks) // 400)
        after = masks.copy()
        for name, slot in step.reads.items():
            after[slot] = part[name]
        for name, mask in matcher.passed_on(result).items():
            if name in step.writes:
                after[step.writes[name]] = mask
        yield after, result
