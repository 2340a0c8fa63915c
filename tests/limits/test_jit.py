"""The cache of compiled kernels, as later processes find it."""

import os
import subprocess
import sys

OUTER = """
from inner import step
from kbc import jit, progress

@jit.kernel
def twice(number):
    return step(step(number))

class Ear(progress.Listener):
    def note(self, note):
        print(note.message)

with progress.listening(Ear()):
    print(jit.compiled(twice)(0))
"""
INNER = "from kbc import jit\n\n@jit.kernel\ndef step(number):\n    return number + {}\n"


def run(folder, **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache"), **environment}
    command = [sys.executable, "-B", "-c", "import outer"]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).splitlines()


def test_kernels_are_kept_until_one_that_they_call_changes(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "inner.py").write_text(INNER.format(1))
    assert run(tmp_path) == ["compiling kbc's kernels for this machine; later runs reuse them", "2"]
    assert run(tmp_path) == ["2"]
    (tmp_path / "inner.py").write_text(INNER.format(5))
    assert run(tmp_path)[-1] == "10"


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "inner.py").write_text(INNER.format(1))
    for blocked in ("cache", "__pycache__", "home"):  # A file in a folder's place stops even root.
        (tmp_path / blocked).touch()
    note, result = run(tmp_path, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"))
    assert "set NUMBA_CACHE_DIR" in note
    assert result == "2"
