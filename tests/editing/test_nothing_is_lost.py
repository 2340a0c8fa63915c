"""Real processes that are killed, run out of room, or add at the same time."""

import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

import kbc
from kbc.cli.main import run

resource = pytest.importorskip("resource")
OLD = "n,y\n1,p\n2,q\n"


@pytest.fixture
def folder(write):
    write(OLD, "kb/data/cases.csv")
    folder = write("tables: {t: {cases: data/cases.csv}}", "kb/kb.yaml").parent
    assert run(["compile", str(folder)]) == 0
    return folder


def in_a_process(prepare, *arguments):
    """Start kbc in a fork of this process, which has the imports behind it."""

    def work():
        prepare()
        os._exit(run([str(argument) for argument in arguments]))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def ended(process):
    process.join(120)
    return process.exitcode


def state(folder):
    return {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_kill_at_each_step_leaves_everything_whole(folder, cli):
    def die_at(step):
        """Every opening, renaming, locking and removing of a file is a step, from the first draft on."""
        steps = []

        def hook(event, arguments):
            if event in ("open", "os.rename", "os.remove", "os.chmod", "fcntl.flock"):
                if steps or str(arguments[0]).endswith(".tmp"):
                    steps.append(event)
                if len(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

        return lambda: sys.addaudithook(hook)

    cases, outcomes = folder / "data/cases.csv", set()
    assert cli("add", folder, "n=3", "y=p", "--dry-run").code == 0
    for step in range(1, 100):
        before, row = cases.read_text(), f"{step + 2},{'pq'[step % 2]}\n"
        code = ended(in_a_process(die_at(step), "add", folder, f"n={step + 2}", f"y={row[-2]}"))
        assert cases.read_text() in (before, before + row)
        kept = cases.read_text() != before
        stale = cli("compile", folder, "--check").code
        assert stale in (0, kept)
        if kept:
            assert cli("decide", folder, f"n={step + 2}", "--json").json["values"] == {"y": row[-2]}
        assert cli("compile", folder).code == 0
        outcomes.add((code, kept, stale))
        if code == 0:
            break
    assert outcomes == {(-9, False, 0), (-9, True, 1), (-9, True, 0), (0, True, 0)}
    assert sorted(state(folder)) == ["cases.csv", "kb.yaml", "rules.json", "rules.txt"]


@pytest.mark.parametrize("room", [0, len(OLD) + 2, 400])
@pytest.mark.parametrize("command", [("add", "n=3", "y=p"), ("compile", "--lang", "zh")])
def test_a_full_disk_changes_nothing(folder, cli, room, command):
    def fill():
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = state(folder)
    assert ended(in_a_process(fill, command[0], folder, *command[1:])) == 2
    assert state(folder) == before
    assert cli(command[0], folder, *command[1:]).code == 0


def test_adds_at_once_lose_no_case(folder, cli):
    start = multiprocessing.get_context("fork").Barrier(12)
    ways = [folder, folder / "kb.yaml", folder / "compiled/rules.json", folder / "data/cases.csv"]
    adds = [in_a_process(start.wait, "add", ways[n % 4], f"n={n}", f"y={'pq'[n % 2]}") for n in range(3, 15)]
    assert list(map(ended, adds)) == [0] * 12
    rows = (folder / "data/cases.csv").read_text().removeprefix(OLD).splitlines()
    assert sorted(rows) == sorted(f"{n},{'pq'[n % 2]}" for n in range(3, 15))
    assert sorted(state(folder)) == ["cases.csv", "kb.yaml", "rules.json", "rules.txt"]


def test_two_commands_at_once_leave_current_rules(example):
    folder = example("configurator")
    case = [
        sys.executable,
        "-m",
        "kbc",
        "add",
        folder,
        "size=small",
        "stacker=large",
        "speed=fast",
        "series=JL302",
    ]
    adds = [
        subprocess.Popen([*case, f"hopper={size}"], stdout=subprocess.DEVNULL) for size in ("small", "large")
    ]
    assert [add.wait(120) for add in adds] == [0, 0]
    assert run(["compile", str(folder), "--check"]) == 0
    assert kbc.load(folder / "compiled/rules.json").base.tables[0].evidence.count == 9
