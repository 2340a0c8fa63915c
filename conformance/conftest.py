import shutil
from pathlib import Path

import pytest

import kbc
import kbc_examples
from conformance import servers
from kbc.cli.main import run

EXAMPLES = Path(kbc_examples.__file__).parent


@pytest.fixture(scope="session")
def drools():
    with servers.drools() as engine:
        yield engine


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as connection:
        yield connection


@pytest.fixture(scope="session", params=sorted({path.parent.name for path in EXAMPLES.glob("*/*.yaml")}))
def example(request, tmp_path_factory):
    """The rule base of each example. The one that sorts notes needs its recognizer trained first."""
    folder = tmp_path_factory.mktemp("example") / request.param
    shutil.copytree(EXAMPLES / request.param, folder, ignore=shutil.ignore_patterns("compiled"))
    if request.param == "sorting":
        assert run(["recognizer", "demo", str(folder)]) == 0
    return kbc.compile(folder).base
