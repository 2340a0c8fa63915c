"""What the expert expects of the rules: the entries of `assert:` and `tests:`."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from kbc.language.cells import boxes_of, cell_of
from kbc.language.entries import names_in
from kbc.language.names import Names
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Assertion, Example, Status
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems, Span, did_you_mean
from kbc_grammar.document import List, Node, Scalar, as_choice, as_entries, as_fields, as_text
from kbc_grammar.parser import one_line, parse_assertion
from kbc_grammar.text import Text

TEST_KEYS = ("name", "given", "expect", "status", "needs")
_NULLS = ("null", "~")


class Vocabulary:
    """The facts of a whole knowledge base, as assertions and tests may name them."""

    def __init__(
        self,
        facts: Mapping[str, Fact],
        outputs: Collection[str],
        lists: Collection[str],
        files: Collection[str],
    ) -> None:
        """`lists` are the outputs that are collected, and `files` the inputs of sources."""
        self.facts, self.outputs, self.lists, self.files = facts, outputs, lists, files
        self._names = Names(facts, ((fact.label, name) for name, fact in facts.items() if fact.label))

    def fact(self, written: str, span: Span) -> Fact:
        name = self._names.resolve(written)
        if name not in self.facts:
            raise KbcError(
                f'there is no fact "{written}"', span, did_you_mean(name, self.facts, "the facts are")
            )
        return self.facts[name]


def read_assertion(text: Text, vocabulary: Vocabulary) -> Assertion:
    def meaning(condition: syntax.Condition, negated: bool) -> tuple[str, Cell]:
        span = text.part(condition.fact.start, condition.fact.end).span
        fact = vocabulary.fact(condition.fact.text, span)
        if fact.name in vocabulary.lists:
            raise KbcError(f"{fact.name} is a collected list, which cannot be a condition", span)
        # An output that is left without a value is, for an assertion, not any of its values.
        universe = fact.domain | Cell(missing=fact.name in vocabulary.outputs)
        cell = cell_of(fact, condition.test, text, universe)
        return fact.name, universe - cell if negated else cell

    claim = parse_assertion(text)
    premise, conclusion = (tuple(boxes_of(part, meaning)) for part in (claim.premise, claim.conclusion))
    if not premise:
        raise KbcError(
            "no input meets the IF of this assertion", text.span, "it would hold whatever the rules say"
        )
    return Assertion(one_line(text.value), premise, conclusion, text.span)


def read_example(node: Node, vocabulary: Vocabulary) -> Example:
    problems = Problems()
    fields = as_fields(node, "a test", TEST_KEYS, problems)
    if not (_entries(fields, "expect") or fields.keys() & {"status", "needs"} or problems.found):
        problems.add("this test expects nothing", node.span, "give it `expect:`, `status:` or `needs:`")
    expected = {key.value: (key, value) for key, value in _entries(fields, "expect")}
    if "status" in expected and "status" not in vocabulary.facts:
        fields["status"] = expected.pop("status")[1]
    status = Status(as_choice(fields["status"], "status", list(Status))) if "status" in fields else None
    given, expect, needs = {}, {}, None
    for key, value in _entries(fields, "given"):
        with problems.at(value.span):
            if key.value in vocabulary.files or status == Status.INVALID:
                given[key.value] = _typed(value, None)
            else:
                fact = vocabulary.fact(key.value, key.span)
                given[fact.name] = _typed(value, fact)
    for key, value in expected.values():
        with problems.at(value.span):
            fact = vocabulary.fact(key.value, key.span)
            if fact.name not in vocabulary.outputs:
                hint = did_you_mean(fact.name, vocabulary.outputs, "the outputs are")
                raise KbcError(f"no table decides {fact.name}", key.span, hint)
            expect[fact.name] = _typed(value, fact)
    if "needs" in fields:
        with problems.at():
            needs = tuple(
                name.value if name.value in vocabulary.files else vocabulary.fact(name.value, name.span).name
                for name in names_in(fields["needs"], "a fact")
            )
    problems.raise_any()
    name = as_text(fields["name"], "a test's name").value if "name" in fields else ""
    return Example(name, given, expect, status, needs, node.span)


def _entries(fields: Mapping[str, Node], key: str) -> list[tuple[Text, Node]]:
    return as_entries(fields[key], key) if key in fields else []


def _typed(node: Node, fact: Fact | None) -> str | tuple[str, ...]:
    """A value or a list of values as typed, once `fact` has accepted it."""

    def text(item: Node) -> str:
        value = item.text.value if isinstance(item, Scalar) else as_text(item, "a value").value
        value = "" if value in _NULLS and not (fact and value in fact.values) else value
        if fact:
            fact.read(value)
        return value

    return tuple(map(text, node.items)) if isinstance(node, List) else text(node)
