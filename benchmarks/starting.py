"""Start-up beside `import sympy`, and what the first large table pays for compiling the kernels."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow.csv
from measuring import print_table, python
from synthetic import Shape, cases

ROUNDS = 9
LARGE = Shape(100_000, symbols=15, numbers=5)


def start_ups(folder: Path) -> Iterator[list[object]]:
    """The commands take turns, so that a busy spell of the machine hits them all."""
    example, cache = folder / "configurator", folder / "unused cache"
    python("-m", "kbc", "init", "configurator", example)
    commands = {
        'python -c "import sympy"': ["-c", "import sympy"],
        "kbc --help": ["-m", "kbc", "--help"],
        "kbc compile configurator --fresh": ["-m", "kbc", "compile", example, "--fresh"],
        "kbc compile configurator, unchanged": ["-m", "kbc", "compile", example],
        "kbc decide configurator": ["-m", "kbc", "decide", example, "size=large", "stacker=medium"],
    }
    rounds = [
        [python(*command, NUMBA_CACHE_DIR=str(cache)) for command in commands.values()] for _ in range(ROUNDS)
    ]
    assert not cache.exists(), "a hand-sized table waited for the JIT"
    cpu, wall = (
        [statistics.median(getattr(used, clock) for used in runs) for runs in zip(*rounds, strict=True)]
        for clock in ("cpu", "wall")
    )
    for place, name in enumerate(commands):
        yield [f"`{name}`", 1e3 * cpu[place], 1e3 * wall[place], cpu[place] / cpu[0], wall[place] / wall[0]]


def first_runs(folder: Path) -> Iterator[list[object]]:
    """The cache starts empty, and each command finds there what those before it have left."""
    table, saved = folder / "cases.csv", folder / "saved"
    pyarrow.csv.write_csv(cases(LARGE, seed=0), table)
    commands = {
        "compile": [table, "--fresh", "--out", saved],
        "decide --cases": [table, "--out", folder / "decided.csv", saved / "rules.json"],
        "compile --prune": [table, "--fresh"],
    }
    for name, arguments in commands.items():
        command, cache = ["-m", "kbc", *name.split(), *arguments], str(folder / "cache")
        first, second = (python(*command, NUMBA_CACHE_DIR=cache) for _ in range(2))
        assert "compiling kbc's kernels" in first.said, "the first run did not say why it is slow"
        assert "compiling kbc's kernels" not in second.said, "the kernels were not kept"
        yield [f"`kbc {name}`", first.wall, second.wall, first.wall - second.wall, first.cpu - second.cpu]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["command", "CPU ms", "wall ms", "CPU ratio", "wall ratio"], start_ups(Path(folder)))
        header = [f"{LARGE.rows:,} x 20", "first run, s", "second run, s", "JIT, s", "JIT, CPU s"]
        print_table(header, first_runs(Path(folder)))


if __name__ == "__main__":
    main()
