"""Proofs of assertions, or counterexamples, over every complete input."""

from __future__ import annotations

from collections.abc import Sequence

from kbc.analysis.findings import Finding, Input
from kbc.analysis.reach import example_of, situations
from kbc.model.atoms import Box, parts_outside
from kbc.model.rules import Assertion, Conditions
from kbc.runtime.completions import Chain
from kbc.runtime.decider import Decider
from kbc.runtime.splitting import Budget, Exhausted
from kbc_grammar.diagnostics import listed


def prove(decider: Decider, assertion: Assertion, budget: Budget) -> Finding | None:
    """None if the assertion holds, and says something. A note if it holds only because its IF never does."""
    chain = decider.chain
    facts = dict.fromkeys(name for box in assertion.premise + assertion.conclusion for name in box)
    met = False
    try:
        for premise in assertion.premise:
            for way in situations(chain, _of_inputs(chain, premise), facts, budget):
                if _outputs_fit(chain, premise, way):
                    met = True
                    fitting = [
                        _of_inputs(chain, box)
                        for box in assertion.conclusion
                        if _outputs_fit(chain, box, way)
                    ]
                    if (rest := _outside(way, fitting, budget)) is not None:
                        return _counterexample(
                            decider, assertion, example_of(chain, rest, facts), list(facts)
                        )
    except Exhausted:
        message = f"neither a proof nor a counterexample was found within the budget: {assertion.text}"
        return Finding("incomplete", "error", None, message, span=assertion.span)
    message = f"this holds only because no input meets its IF: {assertion.text}"
    return None if met else Finding("unreachable", "note", None, message, span=assertion.span)


def _of_inputs(chain: Chain, conditions: Conditions) -> Box:
    inputs = (name for name in conditions if name not in chain.base.producers)
    return {name: chain.space.axes[name].admitted(conditions[name], knows_missing=True) for name in inputs}


def _outputs_fit(chain: Chain, conditions: Conditions, way: Box) -> bool:
    """An output whose table fails is seen as its `undecided:` value, and without one as `missing`."""

    def fits(name: str) -> bool:
        axis, cell, undecided = chain.space.axes[name], conditions[name], chain.base.producers[name].undecided
        if way[name] <= axis.whole:
            return bool(way[name] & axis.touched(cell))
        return axis.fact.admits(cell, undecided[name]) if name in undecided else cell.missing

    return all(fits(name) for name in conditions if name in chain.base.producers)


def _outside(start: Box, others: Sequence[Box], budget: Budget) -> Box | None:
    """A part of `start` that lies in none of the `others`."""
    stack = [(start, 0)] if all(start.values()) else []
    while stack:
        budget.spend()
        box, done = stack.pop()
        if done == len(others):
            return box
        meets = all(box[name] & mask for name, mask in others[done].items())
        stack += ((part, done + 1) for part in (parts_outside(box, others[done]) if meets else [box]))
    return None


def _counterexample(decider: Decider, assertion: Assertion, example: Input, facts: Sequence[str]) -> Finding:
    answer, producers = decider.decide(example, assume=True), decider.base.producers
    outputs = [name for name in facts if name in producers]
    verdicts = [answer.verdicts[name] for name in dict.fromkeys(producers[name].name for name in outputs)]
    ends = (
        f"{name} = {answer.values[name]}" if name in answer.values else f"no value for {name}"
        for name in outputs
    )
    return Finding(
        "assertion",
        "error",
        verdicts[-1].table.name if verdicts else None,
        f"this assertion does not hold: {assertion.text}",
        example,
        [rule for verdict in verdicts for rule in verdict.rules],
        assertion.span,
        f"that gives {listed(ends)}" if outputs else "",
    )
