"""Rows of floats: their type, their length, and their clusters."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Labels: TypeAlias = NDArray[np.intp]

_ROUNDS = 6


def unit(rows: Floats, floor: float = 1e-6) -> Floats:
    """Each row scaled to length 1. One that is about as short as `floor`, or shorter, stays short."""
    squares: Floats = np.einsum("...i,...i->...", rows, rows)
    scaled: Floats = rows * (1 / np.sqrt(squares + np.float32(floor**2)))[..., None]
    return scaled


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """From each of `rows` to each of `others`."""
    squares: Floats = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.maximum(squares - 2 * (rows @ others.T), 0)


def cluster(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` centres by k-means. A centre that no row is nearest to stays where it is."""
    centres = rows[rng.choice(len(rows), count, replace=count > len(rows))]
    for _ in range(_ROUNDS):
        nearest = squared_distances(rows, centres).argmin(axis=1)
        for place in np.unique(nearest):
            centres[place] = rows[nearest == place].mean(axis=0)
    return centres
