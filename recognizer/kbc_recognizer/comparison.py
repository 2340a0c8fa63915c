"""The paper's experiment: LVQ, BP and NCL on its 300 grey means, over several λ and seeds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from torch import Tensor
from torch.nn.functional import one_hot

from kbc_grammar.diagnostics import KbcError, Span, listed
from kbc_recognizer import ncl
from kbc_recognizer.baselines import backpropagation, lvq
from kbc_recognizer.evaluation import notes_for
from kbc_recognizer.model import describe
from kbc_recognizer.samples import Samples
from kbc_recognizer.threads import parallel, single_threaded
from kbc_recognizer.training import Settings, folds_of, learn_features, require_enough

_MEMBERS, _HIDDEN = 3, 20


@dataclass(frozen=True)
class Trial:
    """How one learner did. The first axis of each array is the seed."""

    name: str
    squared_errors: np.ndarray
    """By epoch: the mean squared error of the outputs on the training notes."""
    accuracies: np.ndarray
    """By epoch, on the test notes."""
    rates: np.ndarray
    """By class: the share of its test notes that were read right in the end."""

    @property
    def accuracy(self) -> float:
        return float(self.accuracies[:, -1].mean())

    @property
    def deviation(self) -> float:
        """The standard deviation of the accuracy over the seeds."""
        return float(self.accuracies[:, -1].std())

    def to_json(self, classes: Sequence[str]) -> dict[str, object]:
        rates = dict(zip(classes, self.rates.mean(axis=0).tolist(), strict=True))
        return {"accuracy": self.accuracy, "deviation": self.deviation, "classes": rates}


@dataclass(frozen=True)
class Comparison:
    classes: tuple[str, ...]
    """Those of the test notes."""
    sizes: tuple[int, int]
    """The numbers of training and test notes."""
    lvq: Trial
    bp: Trial
    ncl: tuple[Trial, ...]

    @property
    def trials(self) -> tuple[Trial, ...]:
        return self.lvq, self.bp, *self.ncl


def split(samples: Samples) -> tuple[Samples, Samples]:
    """Training and test notes in the paper's proportion, 300 to 120."""
    require_enough(samples)
    tested = np.isin(folds_of(samples.labels, 7, np.random.default_rng(0)), (0, 3))
    return samples.take(np.flatnonzero(~tested)), samples.take(np.flatnonzero(tested))


@single_threaded()
def compare(
    training: Samples, test: Samples, strengths: Sequence[float], seeds: int, epochs: int
) -> Comparison:
    """Train every learner with every seed."""
    require_enough(training, fewest=2)
    if foreign := [name for name in test.classes if name not in training.classes]:
        raise KbcError(f"there are no training notes of {listed(foreign)}", Span(str(test.source)))
    test = test.take(np.arange(len(test.labels)))
    features = learn_features(training, Settings("paper"))
    notes = [*notes_for(features, training), *notes_for(features, test)]
    shapes = np.stack([describe(features, note).shape for note in notes])
    count = len(training.labels)
    rows = ncl.tensor(
        (shapes - shapes[:count].mean(axis=0)) / (shapes[:count].std(axis=0) + np.float32(1e-6))
    )
    labels = ncl.tensor(training.labels)
    truth = np.array([training.classes.index(name) for name in test.classes])[test.labels]

    learners: dict[str, Callable[..., Iterator[Tensor]]] = {
        "LVQ": lvq,
        "BP": partial(backpropagation, shape=ncl.Shape(1, _HIDDEN, 0)),
    }
    for strength in strengths:
        learners[f"NCL λ={strength:g}"] = partial(
            backpropagation, shape=ncl.Shape(_MEMBERS, _HIDDEN, strength)
        )

    def run(job: tuple[str, int]) -> tuple[list[float], list[float], np.ndarray]:
        name, seed = job
        errors, accuracies = [], []
        for outputs in learners[name](rows[:count], labels, rows, epochs, np.random.default_rng(seed)):
            right = outputs[count:].argmax(dim=1).cpu().numpy() == truth
            errors.append(float((outputs[:count] - one_hot(labels)).square().mean()))
            accuracies.append(float(right.mean()))
        return errors, accuracies, np.bincount(test.labels, right) / np.bincount(test.labels)

    runs = list(parallel("Comparing learners", run, list(product(learners, range(seeds)))))
    first, second, *rest = (
        Trial(name, *map(np.array, zip(*runs[place * seeds : (place + 1) * seeds], strict=True)))
        for place, name in enumerate(learners)
    )
    return Comparison(test.classes, (count, len(truth)), first, second, tuple(rest))
