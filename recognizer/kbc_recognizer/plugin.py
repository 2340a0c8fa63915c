"""The recognizer as a fact source: `sources: {note: {plugin: recognizer, model: FILE, input: image}}`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import extras
from kbc.model.cells import Interval, after
from kbc.model.facts import Fact
from kbc.model.sources import FactSource
from kbc_grammar.diagnostics import KbcError, did_you_mean

if TYPE_CHECKING:
    from kbc_recognizer.model import Model

_SHARE = Interval(0, after(1))


def open_source(options: Mapping[str, str], folder: Path) -> FactSource:
    """The entry point. The one option is `model`."""
    for name in options:
        if name != "model":
            raise KbcError(
                f'the recognizer has no option "{name}"', hint=did_you_mean(name, ["model"], "it takes")
            )
    if not options.get("model"):
        raise KbcError("the recognizer needs a model", hint="add `model: notes.safetensors`")
    extras.require("sorter", "the recognizer")
    from kbc_recognizer.storage import read_model

    path = folder / options["model"].replace("\\", "/")
    return Recognizer(read_model(path), (path,))


@dataclass(frozen=True)
class Recognizer:
    model: Model
    files: Sequence[Path]

    @property
    def facts(self) -> Sequence[Fact]:
        from kbc_recognizer.model import ORIENTATIONS

        return [
            Fact("class", values=self.model.classes),
            *(Fact(name, "number", range=_SHARE) for name in ("confidence", "margin", "disagreement")),
            Fact("known", values=("yes", "no")),
            *([Fact("orientation", values=ORIENTATIONS)] if self.model.facing else []),
        ]

    def read(self, data: bytes) -> Mapping[str, object]:
        note = self.model.read(data)
        return {
            "class": note.label,
            "confidence": note.confidence,
            "margin": note.margin,
            "disagreement": note.disagreement,
            "known": "yes" if note.known else "no",
            **({"orientation": note.orientation} if note.orientation else {}),
        }
