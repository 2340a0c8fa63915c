"""The key `undecided:`, the values that a table hands out when it cannot decide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kbc.model.facts import Fact, loose_key
from kbc.model.values import Value
from kbc_grammar.diagnostics import KbcError, did_you_mean
from kbc_grammar.document import Map, Node, as_entries, as_text


def read_undecided(node: Node, outputs: Sequence[Fact]) -> tuple[dict[str, Value], dict[str, Fact]]:
    """The value for each output, and the facts that gain a symbol by it: no rule needs to give `reject`."""
    facts = {fact.name: fact for fact in outputs}
    nodes = dict.fromkeys(facts, node)
    if isinstance(node, Map):
        nodes = {key.value: value for key, value in as_entries(node, "undecided")}
    values: dict[str, Value] = {}
    widened = {}
    for name, written in nodes.items():
        if name not in facts:
            hint = did_you_mean(name, facts, "its outputs are")
            raise KbcError(f'"{name}" is not an output of this table', written.span, hint)
        fact, text = facts[name], as_text(written, "undecided").value
        if not fact.numeric and loose_key(text) not in map(loose_key, fact.values):
            fact = widened[name] = replace(fact, values=(*fact.values, text))
        value = fact.outcome(fact.read(text))
        if value is None:
            raise KbcError(f"this gives {name} no single value", written.span)
        values[name] = value
    return values, widened
