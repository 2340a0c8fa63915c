"""Inputs past a limit are refused, and by a check that comes before the memory is spent."""

import json
import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import kbc
from kbc import limits, origins
from kbc.model.knowledge import Reading
from kbc.tables.opening import open_table
from kbc_grammar import document, parser
from tests.conftest import ROOT

CAP = 2 << 30
SHEET = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{}</worksheet>'
POLICY = "facts:\n  a: {values: 'x, y'}\ntables:\n  t:\n    decides: d\n    hit: first\n    rules: |\n"


def text(content):
    return lambda path: path.write_text(content() if callable(content) else content)


def sparse(size):
    def make(path):
        with path.open("wb") as file:
            file.truncate(size)

    return make


def policy(*lines, times=1):
    return text(lambda: POLICY + "".join(f"      {line}\n" for line in lines) * times)


def workbook(sheet, word="a"):
    def make(path):
        with xlsxwriter.Workbook(plain := path.with_name("plain.xlsx")) as book:
            book.add_worksheet().write(0, 0, word)
        with zipfile.ZipFile(plain) as parts, zipfile.ZipFile(path, "w") as archive:
            for name in parts.namelist():
                archive.writestr(
                    name, SHEET.format(sheet) if name.endswith("sheet1.xml") else parts.read(name)
                )

    return make


def swollen(path):
    """A workbook whose directory states more than the limit, as that of a zip bomb does."""
    workbook("")(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding", "")
        archive.getinfo("padding").file_size = limits.TABLE_BYTES


def repeated(rows, columns, word="a"):
    def make(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(
                "content.xml",
                f'<table:table table:name="S"><table:table-row table:number-rows-repeated="{rows}">'
                f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
                f"<text:p>{word}</text:p></table:table-cell></table:table-row></table:table>",
            )

    return make


def zeros(rows, columns):
    return lambda path: pq.write_table(pa.table({f"c{at}": pa.nulls(rows) for at in range(columns)}), path)


FAR = '<dimension ref="A1:B2"/><sheetData><row r="1000000"><c r="CA1000000"><v>1</v></c></row>'
SHARING = "<sheetData>" + ("<row>" + '<c t="s"><v>0</v></c>' * 10 + "</row>") * 5_000
PAST = {
    "large.yaml": (sparse(limits.TEXT_BYTES + 1), "too many bytes"),
    "large.dmn": (sparse(limits.TEXT_BYTES + 1), "too many bytes"),
    "large.json": (sparse(limits.COMPILED_BYTES + 1), "too many bytes"),
    "deep.json": (text("[" * 100_000), "not a whole file of compiled rules"),
    "deep.yaml": (text("facts: " + "[" * 100 + "]" * 100), "nested more than 20 deep"),
    "nots.yaml": (policy("IF " + "NOT " * 5_000 + "a = x THEN d = p"), "nested more than 50 deep"),
    "ors.yaml": (
        policy("IF " + " AND ".join(f"(f{at} > 1 OR g{at} > 1)" for at in range(40)) + " THEN d = p"),
        "too many alternatives",
    ),
    "rules.yaml": (policy("IF a = x THEN d = p", times=limits.RULES + 1), "too many rules: 200,001"),
    "columns.csv": (text("c," * 10**6 + "d\n"), "too many columns: 1,000,001"),
    "blank columns.csv": (text("a,d" + "," * 10**6 + "\n" + "x,p\n" * 3_000), "too many columns"),
    "short rows.csv": (text("a,d" + "," * 16_000 + "\n" + "x,p\n" * 50_000), "too many cells to fill up"),
    "one line.csv": (text(lambda: "a,d\nx,p\n" + "1," * limits.LINE_CHARACTERS), "characters in one line"),
    "one line.jsonl": (text(lambda: '{"a": "' + "1" * limits.LINE_CHARACTERS), "characters in one line"),
    "deep.jsonl": (text('{"a":' * 100_000), "nested too deeply"),
    "keys.jsonl": (
        text(lambda: "".join(json.dumps({f"k{line // 20}": 1}) + "\n" for line in range(80_000))),
        "too many cells to fill up",
    ),
    "rows.parquet": (zeros(limits.ROWS + 1, 1), "too many rows"),
    "swollen.xlsx": (swollen, "once it is unpacked"),
    "far.xlsx": (workbook(FAR + "</sheetData>"), "too many cells in this sheet"),
    "shared.xlsx": (workbook(SHARING + "</sheetData>", "x" * 30_000), "once it is unpacked"),
    "repeated.ods": (repeated(1_000_000, 90), "too many cells in this sheet"),
    "wordy.ods": (repeated(10_000, 10, "x" * 30_000), "once it is unpacked"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_kbc_refuses_under_a_memory_cap(name, tmp_path):
    make, message = PAST[name]
    make(path := tmp_path / name)
    command = [sys.executable, "-m", "kbc", "compile", path]
    ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped, check=False)
    assert (ended.returncode, message in ended.stderr) == (2, True), ended.stderr[:500]
    assert len(ended.stderr) < 2_000


@pytest.mark.parametrize(
    ("limit", "name", "content", "message"),
    [
        ("kbc.limits.CELLS", "t.csv", "a,b,d\nx,x,p\ny,y,q\n", "too many cells: 6"),
        ("kbc.limits.COMPILED_BYTES", "t.yaml", POLICY + "      IF a = x THEN d = p", "for a rules.json"),
        ("kbc.limits.RULES", "t.yaml", POLICY + "      | a | d |\n" + "      | x | p |\n" * 6, "rules: 6"),
        ("kbc_grammar.document.NODES", "t.yaml", "tests: [1, 2, 3]", "too many keys and values"),
    ],
)
def test_lowered_limits(limit, name, content, message, cli, write, monkeypatch):
    monkeypatch.setattr(limit, 5)
    ended = cli("compile", write(content, name))
    assert ended.code == 2
    assert message in ended.err


def test_heavy_parquet_rows_are_streamed_in_small_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("kbc.tables.parquet._BLOCK_BYTES", 100_000)
    images = [np.random.default_rng(seed).bytes(10_000) for seed in range(100)]
    pq.write_table(pa.table({"image": images}), tmp_path / "notes.parquet")
    sizes = [
        len(block.lines) for block in open_table(tmp_path / "notes.parquet", Reading(), streamed=True)[1]
    ]
    assert sum(sizes) == 100
    assert max(sizes) <= 11


def test_the_manual_states_every_limit():
    rows = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8").splitlines()
    stated = {name: value for name, value in vars(limits).items() if name.isupper()}
    stated |= {"document.NESTING": document.NESTING, "document.NODES": document.NODES}
    for name, value in (stated | {"parser.NESTING": parser.NESTING}).items():
        figure = f"{value >> 20:,} MiB" if name.endswith("_BYTES") else f"{value:,}"
        assert any(f"`{name}`" in row and f"| {figure} |" in row for row in rows), name


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rules: docs", "is a folder"),
        ("cases: ..", "is a folder"),
        ("cases: docs", "no Parquet file here"),
        ("cases: big.iso", "not a kind of table"),
        ("cases: big.csv", "too many bytes"),
        ("rules: big.iso", "too many bytes"),
        ("rules: pipe", "not a file"),
    ],
)
def test_what_a_table_names_is_refused_before_it_is_digested(tmp_path, monkeypatch, body, message):
    (tmp_path / "docs").mkdir()
    os.mkfifo(tmp_path / "pipe")
    for name in ("big.csv", "big.iso"):
        sparse(limits.TABLE_BYTES + 1)(tmp_path / name)
    (tmp_path / "kb.yaml").write_text(f"tables:\n  t:\n    decides: d\n    {body}\n")
    monkeypatch.setattr(
        origins, "digest", lambda path: "" if path.name == "kb.yaml" else pytest.fail(str(path))
    )
    with pytest.raises(kbc.KbcError, match=message):
        kbc.compile(tmp_path / "kb.yaml")
    for name in ("big.csv", "big.iso", "pipe"):
        with pytest.raises(kbc.KbcError):
            kbc.compile(tmp_path / name)
