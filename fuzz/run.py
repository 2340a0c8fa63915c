"""Fuzz one parser with atheris: `python -m fuzz.run TARGET [libFuzzer options]`.

A crash is saved into tests/fuzzed/, where the tests replay it. Once it is mended, put `accepted` or
`refused` in its name in place of `crash`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kbc", "kbc_grammar"]):
    import kbc.analysis.check
    import kbc.jit
    import kbc.language.inline_cases
    import kbc.language.linking
    from fuzz import targets

FOUND = Path(__file__).parent.parent / "tests" / "fuzzed"


def main() -> None:
    program, name, *options = sys.argv
    with tempfile.TemporaryDirectory() as corpus, kbc.jit.forced(False):
        for number, seed in enumerate(targets.seeds(name)):
            Path(corpus, str(number)).write_bytes(seed)
        FOUND.mkdir(exist_ok=True)
        defaults = ["-max_total_time=60", "-timeout=20", f"-artifact_prefix={FOUND / name}-"]
        atheris.Setup([program, corpus, *defaults, *options], partial(targets.run, name))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
