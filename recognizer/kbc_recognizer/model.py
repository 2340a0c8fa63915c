"""A trained recognizer, and what it says of one note. This needs NumPy, and no torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbc_recognizer.blas import one_thread
from kbc_recognizer.features import Description, Features, Readings
from kbc_recognizer.images import Picture, decode
from kbc_recognizer.vectors import Floats, squared_distances

ORIENTATIONS = ("upright", "right", "inverted", "left")
"""Where the top of the note points, in quarter turns clockwise."""
_DIGITS = 4


@dataclass(frozen=True)
class Ensemble:
    """Networks with one tanh layer each. The first axis of each array is the member."""

    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    def outputs(self, rows: Floats) -> Floats:
        """By member, row and class. Each member aims at 1 for the right class and 0 for the others."""
        hidden = np.tanh(rows @ self.hidden_weights + self.hidden_bias)
        outputs: Floats = hidden @ self.output_weights + self.output_bias
        return outputs


@dataclass(frozen=True)
class Classifier:
    """The ensemble, and what the notes of each class look like."""

    ensemble: Ensemble
    prototypes: Floats
    """By class, prototype and feature."""

    def distances(self, shapes: Floats, label: int) -> Floats:
        """How far each note lies from the nearest prototype of one class."""
        distances: Floats = np.sqrt(squared_distances(shapes, self.prototypes[label]).min(axis=1))
        return distances


@dataclass(frozen=True)
class Calibration:
    """What notes that were held out from training say of the ensemble's outputs."""

    sharpness: float
    """The softmax of the outputs times this gives the probability of each class."""
    least_support: float
    greatest_distance: float

    def knows(self, outputs: np.ndarray, distance: float) -> bool:
        return bool(support(outputs) >= self.least_support and distance <= self.greatest_distance)


def support(outputs: np.ndarray) -> np.ndarray:
    """How firmly mean outputs point to one class: the best of each row, less half of the second best."""
    ranked = np.sort(outputs, axis=-1)
    return np.asarray(ranked[..., -1] - ranked[..., -2].clip(min=0) / 2)


class Recognition(NamedTuple):
    """The facts of one note."""

    label: str
    confidence: float
    margin: float
    disagreement: float
    known: bool
    orientation: str | None = None


@dataclass(frozen=True)
class Model:
    """Everything that a model file holds."""

    classes: tuple[str, ...]
    features: Features
    classifier: Classifier
    calibration: Calibration
    facing: Ensemble | None = None
    """Its one output is positive for a picture that lies as the training pictures did."""
    portrait: bool = False
    """An upright note is taller than wide."""

    def read(self, data: bytes) -> Recognition:
        """Recognize the note in an image file, or in a JSON object of readings."""
        return self.recognize(
            self.features.parse(data) if isinstance(self.features, Readings) else decode(data)
        )

    @one_thread()
    def recognize(self, note: Picture | np.ndarray) -> Recognition:
        """Recognize a picture, or a row of readings."""
        description = describe(self.features, note)
        members = self.classifier.ensemble.outputs(description.shape[None])[:, 0].astype(np.float64)
        outputs = members.mean(axis=0)
        second, best = np.argsort(outputs, kind="stable")[-2:]
        distance = float(self.classifier.distances(description.shape[None], best)[0])
        return Recognition(
            self.classes[best],
            confidence=_share(1 / np.exp((outputs - outputs[best]) * self.calibration.sharpness).sum()),
            margin=_share(outputs[best] - outputs[second]),
            disagreement=_share(np.sqrt(members.var(axis=0).sum())),
            known=self.calibration.knows(outputs, distance),
            orientation=self._orientation(description.facing, isinstance(note, Picture) and note.portrait),
        )

    def _orientation(self, facing: Floats, portrait: bool) -> str | None:
        if self.facing is None:
            return None
        forward, backward = self.facing.outputs(np.stack([facing, -facing])).mean(axis=0).ravel()
        return ORIENTATIONS[(portrait - self.portrait + 2 * int(backward > forward)) % 4]


def describe(features: Features, note: Picture | np.ndarray) -> Description:
    """The features of a note of the kind that they were made for."""
    if isinstance(features, Readings):
        return features.describe(np.asarray(note))
    assert isinstance(note, Picture)
    return features.describe(note.image)


def _share(number: float) -> float:
    """Rounded, so that a rule sees the same number as the person who reads it."""
    return round(min(float(number), 1.0), _DIGITS)
