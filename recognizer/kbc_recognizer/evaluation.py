"""How a model does on notes whose classes are given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kbc import progress
from kbc_grammar.diagnostics import KbcError, Span, listed
from kbc_recognizer.features import Readings
from kbc_recognizer.images import Picture
from kbc_recognizer.model import Model, Recognition
from kbc_recognizer.samples import Samples


@dataclass(frozen=True)
class Evaluation:
    """Each note's true class and what was read. A share is None where there is no note to take it of."""

    classes: tuple[str, ...]
    """The model's."""
    notes: Sequence[tuple[str, Recognition]]

    def of(self, classes: Iterable[str]) -> Evaluation:
        """Only the notes of some true classes."""
        wanted = set(classes)
        return Evaluation(self.classes, [note for note in self.notes if note[0] in wanted])

    @property
    def accuracy(self) -> float | None:
        """The share whose class was read right, whether or not they were then rejected."""
        return _share([read.label == truth for truth, read in self.notes])

    @property
    def rejected(self) -> float | None:
        return _share([not read.known for _, read in self.notes])

    @property
    def error_among_accepted(self) -> float | None:
        return _share([read.label != truth for truth, read in self.notes if read.known])

    @property
    def read_as(self) -> dict[str, int]:
        """How many notes were read as each class: for one true class, its row of the confusion matrix."""
        counts = Counter(read.label for _, read in self.notes)
        return {name: counts[name] for name in self.classes}

    def rates(self) -> dict[str, int | float | None]:
        return {
            "notes": len(self.notes),
            "accuracy": self.accuracy,
            "rejected": self.rejected,
            "error_among_accepted": self.error_among_accepted,
        }


def evaluate(model: Model, samples: Samples) -> Evaluation:
    """Recognize every sample. Its class need not be one that the model has."""
    notes = []
    with progress.task("Recognizing", len(samples.labels)) as advance:
        for label, note in zip(samples.labels, notes_for(model.features, samples), strict=True):
            notes.append((samples.classes[label], model.recognize(note)))
            advance(1)
    return Evaluation(model.classes, notes)


def notes_for(features: object, samples: Samples) -> Sequence[Picture] | np.ndarray:
    """The samples as some features take them: pictures, or rows with the columns in their order."""
    span = Span(str(samples.source))
    if not len(samples.labels):
        raise KbcError("there is no readable note here", span)
    if not isinstance(features, Readings):
        if not samples.pictures:
            raise KbcError("the model reads images, and this is a table", span, "give a folder of classes")
        return samples.pictures
    lacking = [name for name in features.names if name not in samples.columns]
    if lacking or samples.readings is None:
        raise KbcError(f"the model reads a table, and needs the columns {listed(lacking)}", span)
    return samples.readings[:, [samples.columns.index(name) for name in features.names]]


def _share(marks: Sequence[bool]) -> float | None:
    return sum(marks) / len(marks) if marks else None
