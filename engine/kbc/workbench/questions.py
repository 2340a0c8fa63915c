"""A question, the answers on offer, and where each of them leads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from kbc.model.atoms import Box, bits
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.spelling import spell_cell
from kbc.model.values import MISSING
from kbc.runtime.completions import Chain
from kbc.workbench.prospects import WORK, Products, products

ChoiceKind = Literal["value", "level", "word", "other", "missing"]


@dataclass(frozen=True)
class Choice:
    value: str
    """What to reply. It is empty for `missing`."""
    kind: ChoiceKind
    products: Products
    """What is still possible after it."""

    @property
    def fits(self) -> bool:
        return bool(self.products)


@dataclass(frozen=True)
class Question:
    name: str
    """Of a fact, or of a source's input."""
    fact: Fact | None = None
    """None if a file is asked for."""
    choices: tuple[Choice, ...] = ()
    dead: str = ""
    """The numbers or dates that lead to no product, as a cell."""

    def to_json(self) -> dict[str, object]:
        fact = self.fact
        choices = [vars(choice) | {"fits": choice.fits} for choice in self.choices]
        about = {"kind": fact.kind, "label": fact.label, "unit": fact.unit} if fact else {"kind": "file"}
        return {"fact": self.name, **about, "choices": choices, "dead": self.dead}


def question_for(chain: Chain, box: Box, name: str) -> Question:
    """The question for a fact, with the choices that say more than `box` does."""
    axis = chain.space.axes[name]
    fact, allowed = axis.fact, box.get(name, axis.whole)
    offered: list[tuple[str, ChoiceKind]] = [(value, "value") for value in fact.values]
    offered += [(level, "level") for level in fact.levels]
    offered += [(str(axis.example(axis.touched(Cell(other=True)))), "other")] if fact.open else []
    offered += [("", "missing")] if axis.blank else []
    offered += [(word, "word") for word in fact.words]
    masks = {value: axis.given(fact.read(value) if value else MISSING) for value, _ in offered}
    narrower = [(value, kind) for value, kind in offered if masks[value] | allowed == allowed != masks[value]]
    numbers = [1 << atom for atom in bits(allowed & axis.real)] if fact.numeric else []
    wanted = {*numbers, *(masks[value] for value, _ in narrower)}
    after = {mask: products(chain, box | {name: mask}, 2 * WORK // len(wanted)) for mask in wanted}
    dead = sum(mask for mask in numbers if not after[mask])
    choices = tuple(Choice(value, kind, after[masks[value]]) for value, kind in narrower)
    return Question(name, fact, choices, spell_cell(fact, axis.cell(dead)) if dead else "")
