"""The ways in which a note becomes a row of numbers."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from kbc_grammar.diagnostics import KbcError, listed
from kbc_recognizer import patches
from kbc_recognizer.vectors import Floats, unit

_NO_FACING = np.zeros(0, np.float32)
_PAPER_GRID = (30, 10)
_GREY_SPREAD = 2
"""In a grey picture the channels of a pixel differ by no more than this on average, out of 255."""
_FARTHEST = 1e6
"""Standard deviations beyond which a reading is just very far, so that its square stays finite."""


class Description(NamedTuple):
    shape: Floats
    """What tells the classes apart."""
    facing: Floats = _NO_FACING
    """What tells a note from its half-turn."""


@dataclass(frozen=True)
class Patches:
    """Learned patterns of edges and colours, the same for a note and its half-turn."""

    codebooks: tuple[patches.Codebook, ...]
    colour: bool
    """False if the training images were grey. A colour image is then read as grey."""

    @staticmethod
    def learn(images: Sequence[Image.Image], rng: np.random.Generator) -> Patches:
        colour = any(np.ptp(np.asarray(image.reduce(6)), axis=2).mean() > _GREY_SPREAD for image in images)
        seen = images if colour else [_grey(image) for image in images]
        return Patches(tuple(patches.learn_codebook(layer, seen, rng) for layer in patches.LAYERS), colour)

    def describe(self, image: Image.Image) -> Description:
        seen = image if self.colour else _grey(image)
        layers = zip(patches.LAYERS, self.codebooks, strict=True)
        shapes, facings = zip(*(patches.describe(layer, book, seen) for layer, book in layers), strict=True)
        return Description(np.concatenate(shapes), np.concatenate(facings))


@dataclass(frozen=True)
class GreyMeans:
    """The paper's 300 features: the mean grey of each cell of a grid, without exposure and contrast."""

    def describe(self, image: Image.Image) -> Description:
        cells = image.convert("L").convert("F").resize(_PAPER_GRID, Image.Resampling.BOX)
        means = np.asarray(cells).ravel()
        return Description(unit(means - means.mean(), floor=1))


@dataclass(frozen=True)
class Readings:
    """Numbers from sensors, each in standard deviations from its mean."""

    names: tuple[str, ...]
    mean: Floats
    scale: Floats

    @staticmethod
    def learn(names: Sequence[str], rows: np.ndarray) -> Readings:
        spread = rows.std(axis=0).astype(np.float32)
        scale = np.where(spread > 0, spread, 1) * np.float32(math.sqrt(len(names)))
        return Readings(tuple(names), rows.mean(axis=0).astype(np.float32), scale)

    def describe(self, numbers: np.ndarray) -> Description:
        return Description(
            ((numbers - self.mean) / self.scale).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        )

    def parse(self, data: bytes) -> np.ndarray:
        """The readings of one note, from a JSON object that names them."""
        try:
            given = json.loads(data)
            numbers = np.array([float(given[name]) for name in self.names])
            if np.isfinite(numbers).all():
                return numbers
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            pass
        raise KbcError(
            "these are not the readings that the model was trained on",
            hint=f"it reads a JSON object with a number for each of: {listed(self.names)}",
        )


Features: TypeAlias = Patches | GreyMeans | Readings


def _grey(image: Image.Image) -> Image.Image:
    return image.convert("L").convert("RGB")
