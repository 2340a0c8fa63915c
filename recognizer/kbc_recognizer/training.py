"""From samples to a model: learn the features, calibrate on held-out notes, then fit on all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Literal

import numpy as np

from kbc import progress
from kbc_grammar.diagnostics import KbcError, Problems, Span, counted
from kbc_recognizer import ncl
from kbc_recognizer.calibration import calibrate
from kbc_recognizer.distortion import PIECES, STRANGERS, distort
from kbc_recognizer.features import Features, GreyMeans, Patches, Readings
from kbc_recognizer.model import Classifier, Ensemble, Model
from kbc_recognizer.patches import EDGES
from kbc_recognizer.samples import Samples
from kbc_recognizer.threads import parallel, single_threaded
from kbc_recognizer.vectors import Floats, Labels, cluster

_FEWEST = 5
"""Samples of each class."""
_FOLDS = 3
_CODEBOOK_IMAGES = 400
_VIEWS_WANTED = 2500
_MOST_VIEWS = 4
_DECOYS = (60, 1000)
_PROTOTYPES = 12
_PROTOTYPE_SAMPLE = 2000
_FACING_IMAGES = 1000


@dataclass(frozen=True)
class Settings:
    features: Literal["patches", "paper"] = "patches"
    shape: ncl.Shape = field(default_factory=ncl.Shape)
    upright: bool = False
    """The training images all show their notes the right way up, so `orientation` can be learned."""
    seed: int = 0

    def rng(self, *purpose: int) -> np.random.Generator:
        """Each piece of work draws from a stream of its own, so the order of the work does not matter."""
        return np.random.default_rng([self.seed, *purpose])


@dataclass(frozen=True)
class Trained:
    """A model, and how each training note fared with an ensemble that had not seen it."""

    model: Model
    accuracy: float
    rejected: float


_DEFAULTS = Settings()


def train(samples: Samples, settings: Settings = _DEFAULTS) -> Trained:
    """Train a recognizer. The same samples and settings give the same model on any number of cores."""
    require_enough(samples)
    if settings.upright and (settings.features == "paper" or not samples.pictures):
        raise KbcError("orientation is learned only from images, with the default features")
    with single_threaded():
        features = learn_features(samples, settings)
        views = _views(samples, features, settings)
        decoys = _decoys(samples, features, settings)
        shape = _shape(settings.shape, features, len(samples.classes))
        labels, folds = samples.labels, folds_of(samples.labels, _FOLDS, settings.rng(2))

        def fit(fold: int) -> Classifier:
            """Fit on all but one fold. There is no fold -1."""
            kept = folds != fold
            return _classifier(views[kept], labels[kept], decoys, shape, settings.rng(3, fold + 1))

        classifier, *trials = parallel("Training the ensemble", fit, range(-1, _FOLDS))
        outputs, distances = _held_out(trials, views[:, 0], folds)
        calibration = calibrate(outputs, distances, labels)
        facing = _facing(samples, features, settings) if settings.upright else None
    portrait = 2 * sum(picture.portrait for picture in samples.pictures) > len(labels)
    known = list(map(calibration.knows, outputs, distances))
    return Trained(
        Model(samples.classes, features, classifier, calibration, facing, portrait),
        accuracy=float(np.mean(outputs.argmax(axis=1) == labels)),
        rejected=1 - float(np.mean(known)),
    )


def require_enough(samples: Samples, fewest: int = _FEWEST) -> None:
    """Refuse samples that cannot train a recognizer, and name every class that is short."""
    noun = "readable image" if samples.readings is None else "row"
    problems = Problems()
    if len(samples.classes) < 2:
        problems.add("there is only one class, and a recognizer needs two or more", Span(str(samples.source)))
    for name, count in zip(
        samples.classes, np.bincount(samples.labels, minlength=len(samples.classes)), strict=True
    ):
        if count < fewest:
            problems.add(
                f'too few samples of the class "{name}": {counted(int(count), noun)}',
                Span(str(samples.source / name if samples.readings is None else samples.source)),
                f"each class needs at least {fewest}, and does better with 50: add some, or remove the class",
            )
    problems.raise_any()


def learn_features(samples: Samples, settings: Settings) -> Features:
    if samples.readings is not None:
        return Readings.learn(samples.columns, samples.readings)
    if settings.features == "paper":
        return GreyMeans()
    rng = settings.rng(0)
    with progress.task("Learning patterns"):
        chosen = rng.permutation(len(samples.pictures))[:_CODEBOOK_IMAGES]
        return Patches.learn([samples.pictures[place].image for place in chosen], rng)


def folds_of(labels: Labels, count: int, rng: np.random.Generator) -> Labels:
    """A fold for each note, at random, with every class spread evenly."""
    folds = np.empty_like(labels)
    folds[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % count
    return folds


def _shape(shape: ncl.Shape, features: Features, classes: int) -> ncl.Shape:
    """Every third member sees only the colours.

    Edges tell the training notes apart so well that a member that sees them learns little of colour, which
    is what another series of a denomination has in common with those that it was trained on.
    """
    sights = (0, 0, EDGES.size) if isinstance(features, Patches) and features.colour else (0,)
    return replace(shape, hidden=max(shape.hidden, 2 * classes), sights=sights)


def _views(samples: Samples, features: Features, settings: Settings) -> Floats:
    """Features by note and view. The first view is the note as it is; the fewer notes, the more views."""
    if isinstance(features, Readings):
        return features.describe(np.asarray(samples.readings)).shape[:, None]
    count = int(np.clip(round(_VIEWS_WANTED / len(samples.pictures)), 1, _MOST_VIEWS))

    def views_of(place: int) -> Floats:
        image, rng = samples.pictures[place].image, settings.rng(1, place)
        images = [image, *(distort(image, rng) for _ in range(count - 1))]
        return np.stack([features.describe(view).shape for view in images])

    notes = range(len(samples.pictures))
    row = np.dtype((np.float32, views_of(0).shape))
    return np.fromiter(parallel("Describing images", views_of, notes), row)


def _decoys(samples: Samples, features: Features, settings: Settings) -> Floats:
    """The features of pictures that are no note. The ensemble learns to answer 0 for every class to them."""
    if isinstance(features, Readings):
        return np.empty((0, len(features.names)), np.float32)
    rng = settings.rng(5)
    chosen = rng.integers(len(samples.pictures), size=np.clip(len(samples.pictures) // 4, *_DECOYS))
    kinds = list(islice(cycle([*STRANGERS, *PIECES]), len(chosen)))
    made = (kind(samples.pictures[place].image, rng) for place, kind in zip(chosen, kinds, strict=True))
    rows = np.stack([features.describe(image).shape for image in made])
    if isinstance(features, Patches):
        # The pieces of a note have its colours, and those are not what is amiss.
        rows[[kind in PIECES for kind in kinds], EDGES.size :] = 0
    return rows


def _classifier(
    views: Floats, labels: Labels, decoys: Floats, shape: ncl.Shape, rng: np.random.Generator
) -> Classifier:
    rows, labels = views.reshape(-1, views.shape[2]), labels.repeat(views.shape[1])
    classes = range(labels.max() + 1)
    targets = np.pad(np.eye(len(classes), dtype=np.float32)[labels], ((0, len(decoys)), (0, 0)))
    ensemble = ncl.train(np.concatenate([rows, decoys]), targets, shape, rng)
    members = (rng.permutation(np.flatnonzero(labels == label))[:_PROTOTYPE_SAMPLE] for label in classes)
    return Classifier(ensemble, np.stack([cluster(rows[chosen], _PROTOTYPES, rng) for chosen in members]))


def _held_out(trials: Sequence[Classifier], shapes: Floats, folds: Labels) -> tuple[Floats, Floats]:
    """Each note's mean outputs and distance, by the classifier that was fitted without its fold."""
    outputs = np.empty((len(shapes), len(trials[0].prototypes)), np.float32)
    distances = np.empty(len(shapes), np.float32)
    for fold, trial in enumerate(trials):
        held = np.flatnonzero(folds == fold)
        outputs[held] = trial.ensemble.outputs(shapes[held]).mean(axis=0)
        best = outputs[held].argmax(axis=1)
        for label in np.unique(best):
            distances[held[best == label]] = trial.distances(shapes[held[best == label]], label)
    return outputs, distances


def _facing(samples: Samples, features: Features, settings: Settings) -> Ensemble:
    """An ensemble that tells the training pictures from their half-turns."""
    assert isinstance(features, Patches)
    rng = settings.rng(4)
    with progress.task("Learning orientation"):
        chosen = rng.permutation(len(samples.pictures))[:_FACING_IMAGES]
        upright = np.stack([features.describe(samples.pictures[place].image).facing for place in chosen])
        targets = np.repeat(np.array([[1], [-1]], np.float32), len(upright), axis=0)
        return ncl.train(np.concatenate([upright, -upright]), targets, ncl.Shape(hidden=8), rng)
