"""The default features: where on a note each of some hundred learned patterns of edges and colours occurs.

The patterns are whitened patches clustered by k-means (Coates, Lee and Ng, 2011). A codebook holds each
pattern and its half-turn, in an order that makes the pooled responses of an inverted note exactly those of
the upright one, read backwards. One pass over a picture therefore describes it both ways up.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from kbc_recognizer.images import HEIGHT, WIDTH
from kbc_recognizer.vectors import Floats, cluster, unit

_EDGE_CELLS = (19, 38)
_DIRECTIONS = 8
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
# Each row weighs the two diagonal differences, and takes off enough of their length to leave a 90° lobe.
_LOBES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(_DIRECTIONS, -0.7)], axis=1).astype(np.float32)
_OPPONENTS = np.array([[0.15, 0.15, 0.15], [1, -1, 0], [0.6, 0.6, -1.2]], dtype=np.float32)
_PATCHES_SAMPLED = 24_000


def _edge_maps(image: Image.Image) -> Floats:
    """How much edge each small cell has in each direction."""
    grey = np.asarray(image.convert("L"), dtype=np.float32)
    falling, rising = grey[1:, 1:] - grey[:-1, :-1], grey[1:, :-1] - grey[:-1, 1:]
    slopes = np.stack([falling, rising, np.sqrt(falling * falling + rising * rising)]).reshape(3, -1)
    edges = (_LOBES @ slopes).clip(0, np.inf).reshape(_DIRECTIONS, HEIGHT - 1, WIDTH - 1)
    rows, columns = _EDGE_CELLS
    maps: Floats = np.sqrt(_windows(HEIGHT - 1, rows) @ edges @ _windows(WIDTH - 1, columns).T)
    return maps


def _colour_maps(image: Image.Image) -> Floats:
    """Brightness and two opponent colours, coarsely, without the exposure and the lamp's cast."""
    light = np.log(np.asarray(image.reduce(4), dtype=np.float32) / 255 + np.float32(0.05))
    colours = light @ _OPPONENTS.T
    maps: Floats = (colours - colours.mean(axis=(0, 1))).transpose(2, 0, 1)
    return maps


@cache
def _windows(length: int, count: int) -> Floats:
    """The matrix that averages `length` places into `count` overlapping Gaussian windows."""
    offsets = (np.arange(length) + 0.5) * count / length - (np.arange(count)[:, None] + 0.5)
    weights = np.exp(-2 * offsets**2) * (abs(offsets) < 3)  # Far tails would be slow subnormal numbers.
    windows: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return windows


@cache
def _pooling(rows: int, columns: int, grid: tuple[int, int]) -> Floats:
    return np.kron(_windows(rows, grid[0]), _windows(columns, grid[1])).astype(np.float32)


@dataclass(frozen=True)
class Layer:
    """One kind of patch. Changing any of this changes the model format."""

    maps: Callable[[Image.Image], Floats]
    turned_maps: tuple[int, ...]
    """The map that each one becomes under a half-turn."""
    span: int
    normalized: bool
    patterns: int
    axes: int
    damping: float
    """Added to each variance before whitening, in means of the variances."""
    threshold: float
    grid: tuple[int, int]
    """The cells over which responses are pooled."""
    share: float
    """Its part of the squared length of a feature vector."""

    @property
    def size(self) -> int:
        """How many features it gives."""
        return self.patterns * self.grid[0] * self.grid[1] // 2

    def patches(self, image: Image.Image) -> Floats:
        """Every patch, by row and column."""
        windows = sliding_window_view(self.maps(image).transpose(1, 2, 0), (self.span, self.span), (0, 1))
        patches = windows.reshape(*windows.shape[:2], -1)
        return unit(patches, floor=0.1) if self.normalized else patches

    def half_turn(self) -> list[int]:
        """The order in which a patch's numbers stand after a half-turn."""
        area = self.span**2
        return [first * area + place for first in self.turned_maps for place in reversed(range(area))]


EDGES = Layer(
    _edge_maps,
    turned_maps=(4, 5, 6, 7, 0, 1, 2, 3),
    span=4,
    normalized=True,
    patterns=512,
    axes=64,
    damping=2,
    threshold=0.2,
    grid=(4, 8),
    share=0.75,
)
COLOURS = Layer(
    _colour_maps,
    turned_maps=(0, 1, 2),
    span=3,
    normalized=False,
    patterns=256,
    axes=27,
    damping=0.3,
    threshold=0.3,
    grid=(2, 4),
    share=0.25,
)
LAYERS = (EDGES, COLOURS)


@dataclass(frozen=True)
class Codebook:
    """What was learned for one layer."""

    mean: Floats
    whitening: Floats
    patterns: Floats
    """One a column. The last is the half-turn of the first, and so on inwards."""
    centre: Floats
    """The mean `shape` of the training notes."""


def describe(layer: Layer, book: Codebook, image: Image.Image) -> tuple[Floats, Floats]:
    """A note's shape, which a half-turn leaves as it is, and its facing, which a half-turn negates."""
    forward, backward = _responses(layer, book, image)
    weight = np.float32(layer.share**0.5)
    return weight * unit(np.maximum(forward, backward) - book.centre), weight * unit(forward - backward, 0.01)


def _responses(layer: Layer, book: Codebook, image: Image.Image) -> tuple[Floats, Floats]:
    """Each pattern's strength in each cell of the note's upper half, as it lies and after a half-turn."""
    patches = layer.patches(image)
    rows, columns, size = patches.shape
    likeness = unit((patches.reshape(-1, size) - book.mean) @ book.whitening) @ book.patterns
    likeness -= layer.threshold
    pooled = np.sqrt(_pooling(rows, columns, layer.grid) @ likeness.clip(0, 2, out=likeness)).ravel()
    half = len(pooled) // 2
    return pooled[:half], pooled[::-1][:half]


def learn_codebook(layer: Layer, images: Sequence[Image.Image], rng: np.random.Generator) -> Codebook:
    """Learn patterns from patches of `images`, without their classes."""
    each = -(-_PATCHES_SAMPLED // len(images))
    picked = []
    for image in images:
        patches = layer.patches(image)
        picked.append(rng.permutation(patches.reshape(-1, patches.shape[-1]))[:each])
    turn = layer.half_turn()
    sample = np.concatenate(picked)
    sample = np.concatenate([sample, sample[:, turn]])  # So the mean and the axes are the same both ways up.
    mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, axes = (
        part[..., -layer.axes :].astype(np.float32) for part in np.linalg.eigh(np.cov(sample, rowvar=False))
    )
    whitening = axes / np.sqrt(variances + layer.damping * variances.mean() + np.float32(1e-12))
    whitened = unit((sample[: len(sample) // 2] - mean) @ whitening)
    patterns = unit(cluster(whitened, layer.patterns // 2, rng)).T
    turned = axes[turn].T @ axes @ patterns
    book = Codebook(mean, whitening, np.hstack([patterns, turned[:, ::-1]]), np.zeros(0, np.float32))
    shapes = [np.maximum(*_responses(layer, book, image)) for image in images]
    return replace(book, centre=np.mean(shapes, axis=0))
