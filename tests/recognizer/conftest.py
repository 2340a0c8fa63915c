import shutil

import pytest

from kbc_recognizer.storage import read_model
from kbc_recognizer.synthetic import write_notes


@pytest.fixture(scope="session")
def model(demo):
    return read_model(demo / "notes.safetensors")


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    """Five notes of each denomination that the demo's model has not seen. Tests must not change them."""
    folder = tmp_path_factory.mktemp("notes")
    write_notes(folder, 5, noise=0.05, seed=7)
    return folder


@pytest.fixture
def two_classes(notes, tmp_path):
    for name in ("5", "100"):
        shutil.copytree(notes / name, tmp_path / "notes" / name)
    return tmp_path / "notes"


@pytest.fixture
def hurried(monkeypatch):
    """Training that takes a moment, for tests of what is around it."""
    monkeypatch.setattr("kbc_recognizer.ncl._STEPS", (40, 40))
    monkeypatch.setattr("kbc_recognizer.patches._PATCHES_SAMPLED", 1500)
    monkeypatch.setattr("kbc_recognizer.training._DECOYS", (8, 8))
