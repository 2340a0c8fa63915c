import json
import os
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import kbc_examples

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that docs/benchmarks.md describes."""
    folder = Path(os.environ.get("KBC_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here: set KBC_DATA (see docs/benchmarks.md)")
    return folder.resolve()


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a kbc command in this process."""
    from kbc.cli.main import run

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    """Write indented text to a file of the test's own folder, and return its path."""

    def call(text, name="kb.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return call


@pytest.fixture
def example(tmp_path):
    """Copy an example knowledge base, and return its folder."""

    def call(name):
        source = Path(kbc_examples.__file__).parent / name
        return shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("compiled"))

    return call


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The sorting example after its demo, which here trains on fewer notes. Tests must not change it."""
    from kbc.cli.main import run

    folder = tmp_path_factory.mktemp("demo") / "sorting"
    shutil.copytree(Path(kbc_examples.__file__).parent / "sorting", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kbc_recognizer.cli._PAPER_TRAINING", 16)
        assert run(["recognizer", "demo", str(folder)]) == 0
    return folder
