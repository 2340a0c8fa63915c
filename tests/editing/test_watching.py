import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from kbc import KbcError
from kbc.compiler.pipeline import compile_path
from kbc.editing.watching import rebuilds

KB = "tables: {t: {cases: data/t.csv}}"


@pytest.fixture
def watch():
    """Watch a path, for each result's number of cases or its error. It ends rather than hang."""
    stop = threading.Event()
    (timer := threading.Timer(60, stop.set)).start()

    def call(path, build=compile_path):
        for result in rebuilds(path, lambda: build(path), lambda result: result.knowledge.files, stop):
            yield (
                str(result)
                if isinstance(result, KbcError)
                else sum(len(t.cases) for t in result.knowledge.tables)
            )

    yield call
    timer.cancel()


def test_it_follows_edits_renames_errors_and_new_files(write, watch, tmp_path):
    results = watch(write(KB, "kb/kb.yaml").parent)
    assert "there is no file" in next(results)
    cases = write("a,y\n1,p\n", "kb/data/t.csv")
    assert next(results) == 1
    write("a,y\n1,p\n2,q\n", "kb/data/.t.swp").replace(cases)
    assert next(results) == 2
    cases.write_text("a,y\n1,p\n2\n")
    assert "row 3 has 1 cell" in next(results)
    cases.write_text("a,y\n1,p\n2,q\n3,p\n")
    assert next(results) == 3
    more = write("tables: {u: {cases: ../../u.csv}}", "kb/more/u.yaml")
    outside = write("b,z\n1,p\n", "u.csv")
    assert next(results) == 4
    outside.write_text("b,z\n1,p\n2,q\n")
    assert next(results) == 5
    more.unlink()
    assert next(results) == 3
    shutil.move(tmp_path / "kb", tmp_path / "away")
    assert "there is no file or folder" in next(results)
    shutil.move(tmp_path / "away", tmp_path / "kb")
    assert next(results) == 3


def test_an_edit_during_the_first_build_is_seen(write, watch):
    cases = write("a,y\n1,p\n", "data/t.csv")

    def build(path):
        compilation = compile_path(path)
        if "2" not in cases.read_text():
            cases.write_text("a,y\n1,p\n2,q\n")
        return compilation

    results = watch(write(KB), build)
    assert [next(results), next(results)] == [1, 2]


def test_its_own_output_and_other_files_start_no_build(write):
    write("a,y\n1,p\n", "data/t.csv")
    folder, stop = write(KB).parent, threading.Event()

    def build():
        (compilation := compile_path(folder)).write()
        return compilation

    results = rebuilds(folder, build, lambda result: result.knowledge.files, stop)
    next(results)
    write("", "notes.txt")
    threading.Timer(0.8, stop.set).start()
    assert list(results) == []


def test_the_command_saves_each_result_until_it_is_stopped(write, cli):
    cases, path = write("a,y\n1,p\n", "data/t.csv"), write(KB)
    command = [sys.executable, "-m", "kbc", "compile", path, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        (timer := threading.Timer(120, process.kill)).start()
        results = map(json.loads, process.stdout)
        first = next(results)
        cases.write_text("a,y\n1\n")
        broken = next(results)
        cases.write_text("a,y\n1,p\n2,q\n")
        mended = next(results)
        process.send_signal(signal.SIGINT)
    timer.cancel()
    assert process.returncode == 130 and broken["errors"]
    assert [len(result["tables"]["t"]["rules"]) for result in (first, mended)] == [1, 2]
    assert cli("compile", path, "--check").code == 0
