"""A dialogue that asks only what matters, and stops as soon as the outcome is settled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from kbc.model.atoms import Box
from kbc.model.cells import Cell
from kbc.model.rules import Status
from kbc.model.values import Value
from kbc.runtime.answers import Answer
from kbc.runtime.decider import Decider
from kbc.runtime.memo import Memo
from kbc.workbench.nearest import Alternative, nearest_products
from kbc.workbench.planning import best_question
from kbc.workbench.population import Population
from kbc.workbench.prospects import Products, products
from kbc.workbench.questions import Question, question_for
from kbc_grammar.diagnostics import KbcError, did_you_mean

_Masks = frozenset[tuple[str, int]]


class Interviewer:
    """Leads dialogues on one rule base, and remembers the questions that it chose. Threads may share it."""

    def __init__(self, decider: Decider, open_paths: bool = False) -> None:
        self.decider, self.open_paths = decider, open_paths
        self._population = Population(decider.chain)
        self.files = [source.input for source in decider.base.sources]
        self._chosen = Memo(self._choose)
        self.products: Memo[_Masks, Products] = Memo(
            lambda masks: products(decider.chain, dict(sorted(masks)))
        )

    def start(self, given: Mapping[str, object] | None = None, unknown: Iterable[str] = ()) -> Step:
        """The step at which `given` is known, and `unknown` is not to be asked."""
        told = Step({}, (), {}, self, {}).told(
            given or {}, [unknown] if isinstance(unknown, str) else unknown
        )
        return replace(told, previous=None)

    def question(self, step: Step) -> Question | None:
        if step.status is not Status.NEEDS or not step.products:
            return None
        base = self.decider.base
        said = [name for name in step.given if name in self.files or not self._loose(name, step.given[name])]
        closed = frozenset([*step.unknown, *said])
        for name in step.answer.needs:
            if name in self.files and name not in closed:
                return Question(name)
        if any(name in base.inputs and name not in closed for name in step.answer.needs):
            return self._chosen[frozenset(step.box.items()), closed, tuple(step.answer.needs)]
        return None

    def _loose(self, name: str, value: object) -> bool:
        return isinstance(self.decider.base.facts[name].read(value), Cell)

    def _choose(self, state: tuple[_Masks, frozenset[str], tuple[str, ...]]) -> Question:
        box, closed, needs = dict(sorted(state[0])), state[1], state[2]
        chain, inputs = self.decider.chain, set(self.decider.base.inputs)
        names = [name for name in needs if name in inputs and name not in closed]
        if len(names) > 1:
            names = [best_question(chain, box, self._population.sample(box, names))]
        return question_for(chain, box, names[0])


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """Where a dialogue stands. It never changes: `reply`, `skip` and `back` give another step."""

    given: Mapping[str, object]
    unknown: tuple[str, ...]
    """The facts to which the reply was "don't know"."""
    readings: Mapping[str, object]
    """The facts that sources read."""
    interviewer: Interviewer
    box: Box
    previous: Step | None = None

    @cached_property
    def answer(self) -> Answer:
        """What `decide` says of the facts given so far."""
        return self.interviewer.decider.decide_box(self.box)

    @property
    def status(self) -> Status:
        return self.answer.status

    @cached_property
    def products(self) -> Products:
        """The values of the final outputs that some further replies would decide. Empty if nothing fits."""
        failed = self.status in (Status.NO_RULE, Status.CONFLICT)
        found = {} if failed else self.interviewer.products[frozenset(self.box.items())]
        return {name: list(values) for name, values in found.items()}

    @property
    def favourite(self) -> dict[str, Value]:
        """The one product that is left, while further replies could still rule it out."""
        finals = self.interviewer.decider.base.finals
        single = {name: values[0] for name, values in self.products.items() if len(values) == 1}
        collects = any(self.interviewer.decider.base.producers[name].hit.lists for name in finals)
        return single if self.status is Status.NEEDS and len(single) == len(finals) and not collects else {}

    @cached_property
    def question(self) -> Question | None:
        """What to ask next. None if the outcome is settled, nothing fits, or all that matters is unknown."""
        return self.interviewer.question(self)

    @cached_property
    def nearest(self) -> tuple[Alternative, ...]:
        """If nothing fits: the products that the fewest changed replies lead to."""
        if self.products:
            return ()
        return nearest_products(self.interviewer.decider, self.known, self.box)

    @property
    def known(self) -> dict[str, object]:
        """The facts that were given, with what sources read in place of their files."""
        return {name: value for name, value in {**self.readings, **self.given}.items() if name in self.box}

    @property
    def fallback(self) -> dict[str, object]:
        """The `undecided:` values that the final outputs have for now."""
        base, answer = self.interviewer.decider.base, self.answer
        verdicts, values = answer.verdicts, answer.values
        unsettled = (
            name for name in base.finals if verdicts[base.producers[name].name].status_of(name) != "decided"
        )
        return {name: values[name] for name in unsettled if name in values}

    @property
    def asked(self) -> list[str]:
        """The questions that led here."""
        questions: list[Question | None] = []
        step = self.previous
        while step:
            questions, step = [step.question, *questions], step.previous
        return [question.name for question in questions if question]

    def reply(self, value: object) -> Step:
        """Answer the question with a value, a number, a loose word or a list. A bad one is a `KbcError`."""
        return self.told({self._asked(): value})

    def skip(self) -> Step:
        """Answer "don't know". The fact stays absent, or as loose as it was, and is not asked again."""
        return self.told({}, [self._asked()])

    def told(self, given: Mapping[str, object], unknown: Iterable[str] = ()) -> Step:
        """Say or change any facts, whatever the question is."""
        decider, files = self.interviewer.decider, self.interviewer.files
        box, readings = decider.read(given, open_paths=self.interviewer.open_paths)
        repeated = [name for name in given if name in self.box and box[name] == self.box[name]]
        skipped = tuple(dict.fromkeys([*self.unknown, *unknown, *repeated]))
        for name in set(skipped).difference(decider.base.inputs, files):
            hint = did_you_mean(name, [*decider.base.inputs, *files], "the facts are")
            raise KbcError(f'there is no fact "{name[:80]}"', hint=hint)
        given, readings = {**self.given, **given}, {**self.readings, **readings}
        return Step(given, skipped, readings, self.interviewer, self.box | box, self)

    def back(self) -> Step:
        """The step before the last reply; at the start, this one."""
        return self.previous or self

    def to_json(self) -> dict[str, object]:
        return self.answer.to_json() | {
            "products": self.products,
            "question": self.question and self.question.to_json(),
            "nearest": [dict(vars(alternative)) for alternative in self.nearest],
        }

    def __repr__(self) -> str:
        if self.question:
            return f"<Step: {self.question.name}? Still possible: {self.products}>"
        return f"<Step: {self.status} {self.answer.values or self.products}>"

    def _asked(self) -> str:
        if self.question is None:
            raise KbcError("this dialogue has no question left", hint="see .answer, or go .back()")
        return self.question.name
