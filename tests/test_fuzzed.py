"""What fuzzing once found gives a result or a diagnostic, and the fuzzer's seeds stay valid."""

import pytest

from fuzz import targets
from tests.conftest import ROOT

FOUND = sorted((ROOT / "tests" / "fuzzed").iterdir())


@pytest.mark.parametrize("file", FOUND, ids=lambda file: file.name)
def test_a_past_crash_is_now_accepted_or_refused_as_its_name_says(file):
    target, verdict, *_ = file.name.split("-")
    assert targets.run(target, file.read_bytes()) == (verdict == "accepted")


@pytest.mark.parametrize("name", targets.TARGETS)
def test_the_fuzzer_starts_from_input_that_is_accepted(name):
    assert any(targets.run(name, seed) for seed in targets.seeds(name))
