"""Negative correlation learning (Liu and Yao, 1999): small networks that are trained to err differently."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from kbc_recognizer.model import Ensemble
from kbc_recognizer.vectors import Floats

_STEPS = (300, 6000)
_BATCH = 128
_RATE = 0.01
_AXES = 1536
_AXES_SAMPLE = 3000


class _Regime(NamedTuple):
    epochs: int
    gain: float
    """The scale of the whitened inputs."""
    decay: float


_FEW_FEATURES = _Regime(epochs=250, gain=3, decay=0.1)
"""The boundary is crooked and takes long to find, but a step is cheap."""
_MANY_FEATURES = _Regime(epochs=50, gain=16, decay=5)
"""Any rows can be fitted. Large inputs bend the tanh, and strong decay takes out the random start."""
_MANY = 1000


@dataclass(frozen=True)
class Shape:
    """The size of an ensemble, and how strongly its members are pushed apart."""

    members: int = 3
    hidden: int = 32
    strength: float = 0.8
    """λ: at 0 the members learn independently, and at 1 only their mean is held to the target."""
    sights: tuple[int, ...] = (0,)
    """For the members in turn, the first feature that each sees; it sees all from there on."""


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, device=device())


def initial_weights(shape: Shape, inputs: int, outputs: int, rng: np.random.Generator) -> list[Tensor]:
    """The four arrays of an `Ensemble`, drawn at random."""
    weights = []
    for rows, columns in ((inputs, shape.hidden), (shape.hidden, outputs)):
        drawn = rng.uniform(-1, 1, (shape.members, rows, columns)) / np.sqrt(rows)
        weights += [drawn, np.zeros((shape.members, 1, columns))]
    return [tensor(array.astype(np.float32)).requires_grad_() for array in weights]


def forward(weights: Sequence[Tensor], rows: Tensor) -> Tensor:
    """Every member's outputs, by member, row and class, in two batched products."""
    hidden_weights, hidden_bias, output_weights, output_bias = weights
    hidden = torch.baddbmm(hidden_bias, rows.expand(len(hidden_weights), -1, -1), hidden_weights).tanh()
    return torch.baddbmm(output_bias, hidden, output_weights)


def loss(outputs: Tensor, targets: Tensor, strength: float) -> Tensor:
    """The mean over rows of `Σ_i ½(F_i - d)² - ½λ(F_i - F̄)²`.

    Its gradient in member i's output is `(F_i - d) - λ(F_i - F̄)`. The textbook's penalty, summed over the
    members and left to autograd, would double λ.
    """
    spread = outputs - outputs.mean(dim=0)
    return ((outputs - targets).square() - strength * spread.square()).sum() / (2 * len(targets))


def batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Tensor]:
    """The row numbers of each batch of one epoch."""
    return iter(tensor(rng.permutation(count)).tensor_split(-(-count // size)))


def descend(
    weights: Sequence[Tensor],
    optimizer: torch.optim.Optimizer,
    examples: Iterable[tuple[Tensor, Tensor]],
    strength: float,
) -> None:
    """Take one step on each batch of rows and their targets."""
    for rows, targets in examples:
        optimizer.zero_grad()
        loss(forward(weights, rows), targets, strength).backward()
        optimizer.step()


def train(rows: Floats, targets: Floats, shape: Shape, rng: np.random.Generator) -> Ensemble:
    """An ensemble fitted by AdamW.

    The members learn on the rows' principal axes, partly whitened, where steps are cheap and even. That
    projection is linear, so it ends up multiplied into their first layer.
    """
    regime = _MANY_FEATURES if rows.shape[1] >= _MANY else _FEW_FEATURES
    mean = rows.mean(axis=0)
    centred, wanted = tensor(rows).sub_(tensor(mean)), tensor(targets)
    sample = centred[tensor(rng.permutation(len(rows))[:_AXES_SAMPLE])]
    sights = list(islice(cycle(shape.sights), shape.members))
    whitenings = {first: regime.gain * _whitening(sample[:, first:]) for first in set(sights)}
    width = max(whitening.shape[1] for whitening in whitenings.values())
    projections = {
        first: pad(each, (0, width - each.shape[1], first, 0)) for first, each in whitenings.items()
    }
    projected = {first: centred @ projection for first, projection in projections.items()}
    inputs = torch.stack([projected[first] for first in sights])
    weights = initial_weights(shape, width, wanted.shape[1], rng)
    optimizer = torch.optim.AdamW(weights, weight_decay=regime.decay, fused=True)
    steps = int(np.clip(regime.epochs * len(rows) // _BATCH, *_STEPS))

    def examples() -> Iterator[tuple[Tensor, Tensor]]:
        endless = (batch for _ in repeat(None) for batch in batches(len(rows), _BATCH, rng))
        for step, batch in enumerate(islice(endless, steps)):
            optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            yield inputs.index_select(1, batch), wanted[batch]

    descend(weights, optimizer, examples(), shape.strength)
    weights[0] = torch.stack(
        [projections[first] @ own for first, own in zip(sights, weights[0], strict=True)]
    )
    hidden_weights, bias, *rest = (weight.detach().cpu().numpy() for weight in weights)
    return Ensemble(hidden_weights, bias - mean[None] @ hidden_weights, *rest)


def _whitening(rows: Tensor) -> Tensor:
    """The matrix that takes centred rows to their first principal axes and evens out the variances."""
    wide = rows.shape[1] > len(rows)
    squares, axes = torch.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = min(max(int((squares > squares[-1] * 1e-6).sum()), 1), _AXES)
    squares, axes = squares[-kept:].clamp(min=1e-12), axes[:, -kept:]
    if wide:  # These were axes among the rows, which is the smaller problem.
        axes = rows.T @ (axes / squares.sqrt())
    projection: Tensor = axes / ((squares + squares.mean()) / len(rows)).sqrt()
    return projection
