"""The paper's three learners. After every epoch each yields its outputs on the rows `asked`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from kbc_recognizer import ncl

_BATCH = 32
_RATE = 0.01
_MOMENTUM = 0.9
_PROTOTYPES = 30
_LVQ_RATE = 0.05


def backpropagation(
    rows: Tensor, labels: Tensor, asked: Tensor, epochs: int, rng: np.random.Generator, shape: ncl.Shape
) -> Iterator[Tensor]:
    """Gradient descent with momentum: BP for one member, and NCL for several."""
    targets = one_hot(labels).float()
    weights = ncl.initial_weights(shape, rows.shape[1], targets.shape[1], rng)
    optimizer = torch.optim.SGD(weights, _RATE, _MOMENTUM, fused=True)
    for _ in range(epochs):
        examples = ((rows[batch], targets[batch]) for batch in ncl.batches(len(rows), _BATCH, rng))
        ncl.descend(weights, optimizer, examples, shape.strength)
        yield ncl.forward(weights, asked).detach().mean(dim=0)


def lvq(
    rows: Tensor, labels: Tensor, asked: Tensor, epochs: int, rng: np.random.Generator
) -> Iterator[Tensor]:
    """Kohonen's LVQ1: the nearest prototype moves towards a row of its class, and away from any other."""
    classes = int(labels.max()) + 1
    owners = np.arange(max(_PROTOTYPES, classes)) % classes
    starts = [rng.choice(np.flatnonzero(labels.cpu().numpy() == owner)) for owner in owners]
    prototypes, marks = rows[ncl.tensor(np.array(starts))], ncl.tensor(owners)
    for epoch in range(epochs):
        rate = _LVQ_RATE * (1 - epoch / epochs)
        for batch in ncl.batches(len(rows), _BATCH, rng):
            winners = torch.cdist(rows[batch], prototypes).argmin(dim=1)
            signs = torch.where(marks[winners] == labels[batch], rate, -rate)
            prototypes.index_add_(0, winners, signs[:, None] * (rows[batch] - prototypes[winners]))
        yield one_hot(marks[torch.cdist(asked, prototypes).argmin(dim=1)], classes).float()
