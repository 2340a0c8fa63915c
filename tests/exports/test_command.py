"""`kbc export`: where its files go, and what they hold."""

import random
import subprocess
import sys
import zipfile

import pytest
from markdown_it import MarkdownIt

import kbc
from kbc.exports.formats import FORMATS, export
from tests.exports.engines import GCC
from tests.exports.samples import renamed, sample

PRIVATE = """
    tables:
      risk:
        decides: risk
        id: customer
        cases: |
          | customer | income | risk |
          | SECRET-1 | 31337  | high |
          | SECRET-2 | 73313  | low  |
    tests:
      - {name: SECRET-3, given: {income: 31337}, expect: {risk: high}}
"""


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_holds_no_case_and_no_path(to, cli, write, tmp_path):
    (first, *others) = cli("export", write(PRIVATE), "--to", to, "--out", tmp_path / "out", "--json").json[
        "files"
    ]
    if to == "xlsx":
        with zipfile.ZipFile(first) as book:
            text = b"".join(map(book.read, book.namelist())).decode()
    else:
        text = "".join((tmp_path / file).read_text() for file in (first, *others))
    assert "high" in text
    assert not [secret for secret in ("SECRET", "31337", "73313", str(tmp_path)) if secret in text]


def test_text_is_printed_unless_a_file_is_named(cli, example, tmp_path):
    folder = example("configurator")
    printed = cli(
        "export", folder, "--to", "sql", "--dialect", "postgres", "--from", "shop.orders", "--keep", "id"
    ).out
    assert 'FROM "shop"."orders"' in printed and 't."id"' in printed
    assert cli("export", folder, "--to", "sql", "--out", "-").out.startswith("-- Generated")
    assert cli("export", folder, "--out", tmp_path / "series.py").code == 0
    assert (tmp_path / "series.py").read_text() == cli("export", folder, "--to", "python", "--json").json[
        "text"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "pyton"], 'did you mean "python"'),
        ([], "name the format"),
        (["--to", "sql", "--dialect", "oracle"], "sqlite, duckdb, postgresql"),
        (["--to", "c", "--dialect", "duckdb"], "does not apply to c"),
        (["--to", "c", "--out", "rules.h"], "writes a .h file of its own"),
        (["--out", 'a"b.c'], "cannot include"),
    ],
)
def test_bad_arguments(cli, example, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("export", example("configurator"), *arguments)
    assert (run.code, message in run.err) == (2, True)


def test_no_file_is_lost(cli, example, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, header = example("configurator"), write("my own", "series.h")
    assert cli("export", folder, "--out", "series.c").code == 2
    assert header.read_text() == "my own" and not (tmp_path / "series.c").exists()
    assert [cli("export", folder, "--to", "c").code for _ in range(2)] == [0, 0]
    assert [cli("export", folder, "--to", "xlsx", "--yaml").code for _ in range(2)] == [0, 2]
    assert cli("export", folder, "--out", folder / "copy.xlsx", "--yaml").code == 2
    again = cli("export", "configurator.yaml", "--out", "configurator.xlsx")
    assert (again.code, "read from this file" in again.err) == (2, True)


def test_a_file_of_another_kind_is_not_replaced(cli, example, write, tmp_path):
    folder, orders = example("configurator"), write("size\nlarge\n", "orders.csv")
    cli("compile", folder)
    for file in (orders, folder / "compiled" / "rules.json"):
        before = file.read_bytes()
        assert cli("export", folder, "--to", "sql", "--out", file).code == 2
        assert file.read_bytes() == before
    assert [cli("export", folder, "--to", "sql", "--out", tmp_path / "q.txt").code for _ in range(2)] == [
        0,
        0,
    ]


def test_one_column_to_keep_may_be_a_string(example):
    assert 't."id"' in kbc.compile(example("configurator")).export("sql", keep="id")[".sql"]


def test_import_takes_no_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "this is a folder" in cli("import", ".").err


def test_c_is_one_object_with_no_state_and_no_allocation(example, tmp_path):
    kbc.compile(example("loans")).export("c", tmp_path / "loans.c")
    subprocess.run([*GCC, "-O2", "-fno-stack-protector", "-c", "loans.c"], cwd=tmp_path, check=True)
    symbols = [
        line.split()[-2:]
        for line in subprocess.check_output(["nm", tmp_path / "loans.o"], text=True).splitlines()
    ]
    assert {name for kind, name in symbols if kind == "U"} <= {
        "memset",
        "memcmp",
        "strcmp",
        "_GLOBAL_OFFSET_TABLE_",
    }
    assert not [name for kind, name in symbols if kind in "bBC"]
    fast = subprocess.run(
        [*GCC, "-ffast-math", "-fsyntax-only", "loans.c"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "without -ffast-math" in fast.stderr


def test_markdown_shows_the_rules(example):
    text = kbc.compile(example("loans")).export("markdown")[".md"]
    html = MarkdownIt().enable("table").render(text).replace("\n", "")
    assert "<td>decision.3</td><td>-</td><td>low</td><td>&lt;= 50000</td><td>approve</td>" in html
    assert "If it does not decide, decision is refer." in html


def test_markdown_makes_no_markup_of_users_text():
    texts = [
        "<script>x</script>",
        "![a](b)",
        "[a](b)",
        "*a*",
        "_a_",
        "`a`",
        "a|b",
        "# a\n- b",
        "<!--",
        "~~a~~",
        "&lt;",
        "\\",
    ]
    for seed in range(20):
        text = export(renamed(sample(seed)[0], random.Random(seed), texts), "markdown")[".md"]
        blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(text)[1:]
        assert {child.type for block in blocks for child in block.children or ()} == {"text"}
        assert {block.tag for block in blocks} <= {
            "",
            "h1",
            "h2",
            "p",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
        }


def test_a_back_end_loads_only_its_own_library(example):
    code = "import sys, kbc; kbc.compile(sys.argv[1]).export('python'); "
    code += "print({'sqlglot', 'xlsxwriter', 'jinja2'} & {*sys.modules})"
    assert (
        subprocess.check_output([sys.executable, "-c", code, example("configurator")], text=True) == "set()\n"
    )
