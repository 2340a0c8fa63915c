"""A model as one safetensors file: arrays, and a JSON header with the rest. Nothing in it is code."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kbc import atomic
from kbc_grammar.diagnostics import KbcError, Span
from kbc_recognizer.features import Features, GreyMeans, Patches, Readings
from kbc_recognizer.images import HEIGHT, WIDTH, picture_of
from kbc_recognizer.model import Calibration, Classifier, Ensemble, Model
from kbc_recognizer.patches import LAYERS, Codebook
from kbc_recognizer.vectors import Floats

FORMAT = 1
_KEY = "kbc_recognizer"
_TRAIN = "`kbc recognizer train DIR --out MODEL` makes one"

_Record = TypeVar("_Record", Codebook, Ensemble)


def write_model(model: Model, path: Path) -> None:
    """Write a model. The same model gives the same bytes."""
    records: dict[str, Codebook | Ensemble | None] = {
        "ensemble": model.classifier.ensemble,
        "facing": model.facing,
    }
    arrays = {"prototypes": model.classifier.prototypes}
    match model.features:
        case Patches(codebooks, colour):
            preprocessing: dict[str, object] = {"kind": "patches", "size": [WIDTH, HEIGHT], "colour": colour}
            records |= {f"codebook{place}": book for place, book in enumerate(codebooks)}
        case GreyMeans():
            preprocessing = {"kind": "paper", "size": [WIDTH, HEIGHT]}
        case Readings(names, mean, scale):
            preprocessing = {"kind": "readings", "names": names}
            arrays |= {"mean": mean, "scale": scale}
    for prefix, record in records.items():
        arrays |= {f"{prefix}.{name}": array for name, array in (vars(record) if record else {}).items()}
    header = {
        "format": FORMAT,
        "classes": model.classes,
        "preprocessing": preprocessing,
        "calibration": asdict(model.calibration),
        "orientation": model.facing is not None,
        "portrait": model.portrait,
    }
    tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    atomic.write(path, save(tensors, {_KEY: json.dumps(header)}))


def is_model(path: Path) -> bool:
    """Whether a file is a recognizer's model, of any format version."""
    try:
        return bool(_header(path))
    except KbcError:
        return False


def read_model(path: Path) -> Model:
    """Read a model, and try it once, so that a damaged file fails here and not on some later note."""
    text = _header(path)
    try:
        header = json.loads(text)
        if header["format"] != FORMAT:
            message = (
                f"this model has format {header['format']}, and this version of kbc reads format {FORMAT}"
            )
            raise KbcError(message, Span(str(path)), "train it again")
        with safe_open(path, "numpy") as file:
            model = _model(header, lambda name: _sound(file.get_tensor(name)))
        _try_out(model)
    except KbcError:
        raise
    except (SafetensorError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise KbcError(f"this model is damaged: {error}", Span(str(path)), _TRAIN) from error
    return model


def _header(path: Path) -> str:
    if not path.is_file():
        hint = f"{_TRAIN}; `kbc recognizer demo FOLDER` makes the sorting example's"
        raise KbcError(f'there is no model "{path}"', hint=hint)
    try:
        with safe_open(path, "numpy") as file:
            return str((file.metadata() or {})[_KEY])
    except (SafetensorError, KeyError, OSError) as error:
        raise KbcError(
            "this is not a recognizer's model, or not all of one", Span(str(path)), _TRAIN
        ) from error


def _sound(array: Floats) -> Floats:
    if array.dtype != np.float32 or not np.isfinite(array).all():
        raise ValueError("an array does not hold finite 32-bit floats")
    return array


def _model(header: Any, array: Callable[[str], Floats]) -> Model:
    def record(kind: type[_Record], prefix: str) -> _Record:
        return kind(*(array(f"{prefix}.{field.name}") for field in fields(kind)))

    preprocessing = header["preprocessing"]
    features: Features
    match preprocessing["kind"]:
        case "patches":
            books = tuple(record(Codebook, f"codebook{place}") for place in range(len(LAYERS)))
            features = Patches(books, bool(preprocessing["colour"]))
        case "paper":
            features = GreyMeans()
        case "readings":
            features = Readings(tuple(map(str, preprocessing["names"])), array("mean"), array("scale"))
        case kind:
            raise ValueError(f"there are no features {kind!r}")
    return Model(
        tuple(map(str, header["classes"])),
        features,
        Classifier(record(Ensemble, "ensemble"), array("prototypes")),
        Calibration(**{name: float(number) for name, number in dict(header["calibration"]).items()}),
        record(Ensemble, "facing") if header["orientation"] else None,
        bool(header["portrait"]),
    )


def _try_out(model: Model) -> None:
    ensemble, prototypes = model.classifier.ensemble, model.classifier.prototypes
    counts = {len(model.classes), len(set(model.classes)), len(prototypes), ensemble.output_weights.shape[-1]}
    if len(counts) > 1 or not all(map(math.isfinite, asdict(model.calibration).values())):
        raise ValueError("its header does not fit its arrays")
    features = model.features
    model.recognize(
        np.zeros(len(features.names))
        if isinstance(features, Readings)
        else picture_of(Image.new("L", (2, 1)))
    )
