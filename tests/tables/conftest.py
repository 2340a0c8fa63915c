import pytest

from kbc import progress
from kbc.model.knowledge import Reading
from kbc.tables import delimited, json_lines
from kbc.tables.cases import read_cases


class Notes(progress.Listener, list):
    def note(self, note):
        self.append(note.message)


@pytest.fixture
def notes():
    with progress.listening(heard := Notes()):
        yield heard


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Run a test as it stands, and again as if its files were long: in many stretches, by Arrow's reader."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "SMALL_BYTES", 0)
        monkeypatch.setattr(delimited, "STRETCH", 40)
        monkeypatch.setattr(json_lines, "STRETCH", 10)
        monkeypatch.setattr("kbc.tables.arrays.is_varied", lambda array: True)


@pytest.fixture
def saved(tmp_path):
    def call(content, name="cases.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return call


@pytest.fixture
def read(saved):
    """The cases of some text or bytes. Facts are declared; keywords say how to read."""

    def call(content, *facts, name="cases.csv", **reading):
        return read_cases(saved(content, name), Reading(**reading), {fact.name: fact for fact in facts})

    return call
