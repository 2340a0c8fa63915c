"""A model of format 1 must keep its meaning: the names of its arrays, and the features that they act on."""

import json

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from kbc_recognizer.images import picture_of
from kbc_recognizer.storage import read_model

ARRAYS = {
    "codebook0.mean": (128,),
    "codebook0.whitening": (128, 64),
    "codebook0.patterns": (64, 512),
    "codebook0.centre": (8192,),
    "codebook1.mean": (27,),
    "codebook1.whitening": (27, 27),
    "codebook1.patterns": (27, 256),
    "codebook1.centre": (1024,),
    "ensemble.hidden_weights": (3, 9216, 4),
    "ensemble.hidden_bias": (3, 1, 4),
    "ensemble.output_weights": (3, 4, 2),
    "ensemble.output_bias": (3, 1, 2),
    "prototypes": (2, 1, 9216),
}
HEADER = {
    "format": 1,
    "classes": ["5", "10"],
    "preprocessing": {"kind": "patches", "size": [192, 96], "colour": True},
    "calibration": {"sharpness": 4, "least_support": 0.3, "greatest_distance": 1},
    "orientation": False,
    "portrait": False,
}


def test_a_model_of_format_1_gives_the_facts_that_it_gave(tmp_path):
    rng = np.random.RandomState(0)  # NumPy keeps this generator's stream the same for good.
    arrays = {name: rng.normal(0, 0.3, shape).astype("f") for name, shape in ARRAYS.items()}
    save_file(arrays, tmp_path / "model", {"kbc_recognizer": json.dumps(HEADER)})
    image = Image.fromarray(rng.randint(256, size=(12, 24, 3)).astype("u1"))
    note = read_model(tmp_path / "model").recognize(picture_of(image))
    assert note[:5] == pytest.approx(("10", 0.6019, 0.1034, 0.554, False), abs=2e-3)
