"""`kbc sort` with a plugin that reads text files, which shows that the engine knows nothing of images."""

import csv
import os
from decimal import Decimal
from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kbc.model.facts import Fact
from kbc_grammar.diagnostics import KbcError

KB = """
sources:
  coin: {plugin: coins, input: slip}
facts:
  weight: {range: "[0..20]"}
tables:
  bin:
    decides: bin
    rules: |
      IF coin.known = yes AND weight >= 2.5 THEN bin = keep
      ELSE bin = melt
"""


class Coins:
    facts = (Fact("class", values=("0.1", "2", "token")), Fact("known", values=("yes", "no")))
    files = ()

    def read(self, data):
        if not data:
            raise KbcError("this slip is empty")
        return {"class": data.decode().rstrip("?"), "known": "no" if data.endswith(b"?") else "yes"}


@pytest.fixture
def sort(cli, write, tmp_path, monkeypatch):
    point = EntryPoint("coins", "kbc:open_coins", "kbc.fact_sources")
    monkeypatch.setattr("kbc.open_coins", lambda options, folder: Coins(), raising=False)
    monkeypatch.setattr("importlib.metadata.entry_points", lambda **_: EntryPoints([point]))

    def call(files, readings, *options, kb=KB):
        for name, text in files.items():
            write(text, f"in/{name}")
        table = write(readings, "in/readings.csv")
        return cli("sort", write(kb), tmp_path / "in", "--readings", table, *options)

    return call


def pockets(run):
    return {note["file"]: note["pocket"] for note in run.json["notes"]}


def test_facts_are_counted_as_the_rules_read_them(sort, monkeypatch):
    given = {b"a": (np.int64(2), True), b"b": ("2.0", "YES"), b"c": (2, np.False_)}
    monkeypatch.setattr(
        Coins, "read", lambda _, data: dict(zip(("class", "known"), given[data], strict=True))
    )
    piles = sort({name: name for name in "abc"}, "file,weight\na,3\nb,3\nc,3", "--json").json["piles"]
    assert [tuple(pile.values()) for pile in piles] == [("keep", "2", 2, 4), ("melt", None, 1, None)]


def test_a_full_path_is_found_however_the_folder_is_reached(sort, cli, write, tmp_path):
    sort({"a": "2"}, f"file,weight\n{tmp_path / 'in' / 'a'},3")
    folder = tmp_path / "in" / ".." / "in"
    run = cli("sort", write(KB), folder, "--readings", folder / "readings.csv", "--json")
    assert pockets(run) == {"a": "keep"}


def test_every_file_is_accounted_for(sort, tmp_path):
    files = {
        "a10": "0.1",
        "a9": "0.1",
        "b/c": "0.1",
        "d": "2",
        "e": "2?",
        "f": "",
        "g": "2",
        "Thumbs.db": "x",
    }
    readings = "file,weight\na10,3\na9,3\nc,3\nd,1\ne,3\nf,3\nlost,3\n,\n"
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    (tmp_path / "in" / "nowhere").symlink_to("gone")
    os.mkfifo(tmp_path / "in" / "pipe")
    run = sort(files, readings, "--json")
    assert run.code == 1
    assert [(note["file"], note["pocket"], note["problem"]) for note in run.json["notes"]] == [
        ("a9", "keep", ""),
        ("a10", "keep", ""),
        ("b/c", "keep", ""),
        ("d", "melt", ""),
        ("e", "melt", ""),
        ("f", "reject", "this slip is empty"),
        ("g", "reject", "needs weight"),
        ("nowhere", "reject", "this is not a plain file"),
        ("pipe", "reject", "this is not a plain file"),
    ]
    assert [tuple(pile.values()) for pile in run.json["piles"]] == [
        ("keep", "0.1", 3, 0.3),
        ("melt", "2", 1, 2),
        ("melt", None, 1, None),
        ("reject", "2", 1, 2),
        ("reject", None, 3, None),
    ]
    assert (run.json["skipped"], run.json["unmatched"]) == (["loop", "Thumbs.db", "readings.csv"], ["lost"])
    assert '"lost"' in run.err


@pytest.mark.parametrize(
    "name", ["Bü.x", "bü.X", "Bu\u0308.x", "Bü", "day\\Bü.x", "./day/Bü.x", "in/day/Bü.x"]
)
def test_a_file_is_found_as_people_name_it(sort, name):
    run = sort({"day/Bü.x": "2"}, f"Weight;File\n2,5;{name}\n", "--json")
    assert (run.code, pockets(run)) == (0, {"day/Bü.x": "keep"})


@pytest.mark.parametrize(
    ("readings", "problem"),
    [
        ("x.a,3", "fits 2 files"),
        ("one/x.a,3\none/x.a,1\none/x.a,3", "and differ"),
        ("one/x.a,heavy", '"heavy" is not a value of weight'),
        ("one/x.a,3,9", "3 cells"),
        ("three/x.a,3", "needs weight"),
        ("one/x.a,", "needs weight"),
    ],
)
def test_readings_are_never_guessed(sort, readings, problem):
    files = {"one/x.a": "2", "two/x.a": "2", "y": "2"}
    first, _, sound = sort(files, f"file,weight\ny,3\ny,3\n{readings}\n", "--json").json["notes"]
    assert (first["pocket"], first["coin.class"], sound["pocket"]) == ("reject", "2", "keep")
    assert problem in first["problem"]


def test_a_misspelt_column_is_named_and_its_notes_are_rejected(sort):
    run = sort({"a": "2"}, "file,wieght\na,3\n", "--json")
    assert pockets(run) == {"a": "reject"}
    assert 'if "wieght" is meant' in run.err


@pytest.mark.parametrize(
    ("weights", "pocket"),
    [
        (pa.array([Decimal("2.5")]), "keep"),
        (pa.array([2.5], pa.float32()), "keep"),
        (pa.array([float("inf")]), "reject"),
    ],
)
def test_typed_readings_are_read_and_shown(sort, cli, tmp_path, weights, pocket):
    sort({"a": "2"}, "file,weight\n")
    pq.write_table(pa.table({"file": ["a"], "weight": weights}), tmp_path / "r.parquet")
    run = cli(
        "sort", tmp_path / "kb.yaml", tmp_path / "in" / "a", "--readings", tmp_path / "r.parquet", "--json"
    )
    assert pockets(run) == {"a": pocket}


def test_readings_cannot_overrule_the_source_or_the_rules(sort):
    assert pockets(sort({"a": "2?"}, "file,weight,coin.known,bin\na,3,yes,keep\n", "--json")) == {"a": "melt"}


def test_the_rules_may_name_the_pocket_of_the_undecided(sort):
    kb = KB.replace("decides: bin", "decides: bin\n    undecided: manual")
    assert pockets(sort({"a": "", "b": "2"}, "file,weight\na,3\n", "--json", kb=kb)) == dict.fromkeys(
        "ab", "manual"
    )


def test_the_rows_are_written_as_text_and_never_over_an_input(sort, tmp_path):
    files, readings, out = {"=1+1": "token", "b": "2"}, "file,weight\n=1+1,3\n", tmp_path / "in" / "out.csv"
    for _ in range(2):
        assert "2 files sorted" in sort(files, readings, "--out", out).out
    assert list(csv.reader(out.read_text().splitlines())) == [
        ["file", "coin.class", "coin.known", "weight", "pocket", "status", "rules", "problem"],
        ["'=1+1", "token", "yes", "3", "keep", "decided", "bin.1", ""],
        ["b", "2", "yes", "", "reject", "needs", "", "needs weight"],
    ]
    assert "would replace an input" in sort(files, readings, "--out", out.with_name("readings.csv")).err


@pytest.mark.parametrize(
    ("files", "readings", "kb", "message"),
    [
        ({}, "file,weight\n", KB, "no file to sort"),
        ({"a": "2"}, "weight\n3\n", KB, "names the files"),
        ({"a": "2"}, "file\n", "tables: {t: {decides: a, rules: IF n > 1 THEN a = b}}", "no source"),
        ({"a": "2"}, "file\n", KB + "  t: {decides: a, rules: IF n > 1 THEN a = b}", "one pocket"),
    ],
)
def test_what_cannot_be_sorted_is_refused(sort, files, readings, kb, message):
    run = sort(files, readings, kb=kb)
    assert run.code == 2 and message in run.err
