import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import kbc

RULES = [
    "IF stacker = large THEN series = JL302",
    "IF size = large AND stacker = medium THEN series = JL303",
    "IF size in {small, medium} THEN series = JL305",
]
RELEASED = Path(__file__).parent / "format-1"


@pytest.fixture
def folder(cli, example):
    folder = example("configurator")
    assert cli("compile", folder).code == 0
    return folder


def edit(folder, old, new):
    file = folder / "configurator.yaml"
    file.write_text(file.read_text().replace(old, new))


def test_the_configurator_compiles_to_the_papers_result(cli, example):
    folder = example("configurator")
    table = cli("compile", folder, "--json").json["tables"]["series"]
    assert (table["core"], table["complete"]) == (["stacker"], True)
    assert table["reducts"] == [["size", "stacker"], ["stacker", "speed"]]
    assert [(rule["text"], rule["support"]) for rule in table["rules"]] == list(
        zip(RULES, [2, 2, 3], strict=True)
    )
    assert (table["rules"][2]["if"], table["rules"][2]["then"]) == (
        {"size": "small, medium"},
        {"series": "JL305"},
    )
    printed = cli("compile", folder).out
    assert all(text in printed for text in [*RULES, "{stacker}", "{size, stacker}", "{stacker, speed}"])
    assert "\x1b" not in printed


def test_a_stored_file_of_format_1_opens_whole():
    """The files under format-1/ stand for what users have stored. They are never regenerated."""
    stored = kbc.load(RELEASED / "compiled" / "rules.json")
    assert stored.text() == (RELEASED / "compiled" / "rules.txt").read_text()
    assert stored.text() == kbc.compile(RELEASED).text()
    assert [result.passed for result in stored.test().results] == [True, True]


def test_loaded_rules_equal_those_that_were_saved(tmp_path):
    def plain(base):
        def bare(thing):
            return replace(thing, span=thing.span and (Path(thing.span.file).resolve(), thing.span.line))

        def table(table):
            evidence = table.evidence and replace(table.evidence, file="", cases=list(table.evidence.cases))
            return replace(bare(table), rules=[*map(bare, table.rules)], evidence=evidence)

        return base.facts, [*map(table, base.tables)], [*map(bare, base.assertions + base.examples)]

    rules = kbc.compile(RELEASED)
    rules.save(tmp_path)
    loaded = kbc.load(tmp_path / "rules.json")
    assert plain(loaded.base) == plain(rules.base)
    assert loaded.digest == rules.digest


def test_the_same_input_gives_the_same_bytes_anywhere(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "deep" / "copy", ignore=shutil.ignore_patterns("compiled"))
    for seed in "12":
        subprocess.run(
            [sys.executable, "-m", "kbc", "compile", "."], cwd=copy, env={"PYTHONHASHSEED": seed}, check=True
        )
        for name in ("rules.json", "rules.txt"):
            assert (copy / "compiled" / name).read_bytes() == (folder / "compiled" / name).read_bytes()


def test_deciding_on_compiled_rules_imports_nothing_heavy(folder):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "kbc",
        "decide",
        folder,
        "size=small",
        "stacker=small",
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rsplit("|", 1)[-1].strip() for line in imported.splitlines()}
    assert not modules & {"numpy", "lark", "pyarrow", "networkx", "sympy", "numba", "torch"}


@pytest.mark.parametrize("path", [".", "configurator.yaml", "compiled/rules.json"])
def test_stale_rules_are_updated_in_memory_and_never_written(cli, folder, path):
    saved = (folder / "compiled" / "rules.json").read_bytes()
    assert "stale" not in cli("decide", folder / path, "size=large", "stacker=large").err
    edit(folder, "JL302", "JL402")
    run = cli("decide", folder / path, "size=large", "stacker=large", "--json")
    assert (run.json["values"], "stale" in run.err) == ({"series": "JL402"}, True)
    assert (folder / "compiled" / "rules.json").read_bytes() == saved


def test_a_new_file_makes_the_rules_stale(cli, folder):
    assert cli("compile", folder, "--check").code == 0
    (folder / "more.yaml").write_text("tables:\n  t:\n    rules: IF series = JL302 THEN y = 1 ELSE y = 2")
    assert cli("decide", folder, "size=large", "stacker=large", "--json").json["values"]["y"] == 1
    assert cli("compile", folder, "--check").code == 1
    with pytest.warns(UserWarning, match="older than its sources"):
        kbc.load(folder / "compiled" / "rules.json")


def test_renaming_the_only_source_does_not_hide_an_edit(cli, folder):
    edit(folder, "JL302", "JL402")
    (folder / "configurator.yaml").rename(folder / "sorters.yaml")
    run = cli("decide", folder / "compiled" / "rules.json", "size=large", "stacker=large", "--json")
    assert run.json["values"] == {"series": "JL402"}


def test_rules_that_were_copied_alone_run_as_they_are(cli, folder, tmp_path):
    copy = shutil.copy(folder / "compiled" / "rules.json", folder / "old.json")
    edit(folder, "JL302", "JL402")
    assert cli("decide", copy, "size=large", "stacker=large", "--json").json["values"] == {"series": "JL302"}


def test_rules_that_were_copied_into_another_knowledge_base_stay_their_own(cli, folder, example):
    other = example("loans")
    cli("compile", other)
    copy = shutil.copytree(folder / "compiled", other / "vendor") / "rules.json"
    assert cli("decide", copy, "size=large", "stacker=large", "--json").json["values"] == {"series": "JL302"}


def test_a_failed_compile_leaves_the_old_rules(cli, folder):
    saved = {file: file.read_bytes() for file in (folder / "compiled").iterdir()}
    edit(folder, "| slow ", "| slwo ")
    assert cli("compile", folder).code == cli("decide", folder, "size=large").code == 2
    assert {file: file.read_bytes() for file in (folder / "compiled").iterdir()} == saved


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not a whole file"),
        (lambda text: "[]", "not a whole file"),
        (lambda text: "[" * 100_000, "not a whole file"),
        (lambda text: text.replace("JL302", "JL999"), "changed after kbc wrote them"),
        (lambda text: '{"format": 2}', "install a later kbc"),
    ],
)
def test_damaged_rules_are_refused_until_a_fresh_start(cli, folder, damage, message):
    file = folder / "compiled" / "rules.json"
    file.write_text(damage(file.read_text()))
    run = cli("decide", file, "size=large")
    assert (run.code, message in run.err, cli("compile", folder).code) == (2, True, 2)
    assert cli("compile", folder, "--fresh").code == cli("compile", folder, "--check").code == 0


def test_a_formatter_does_not_damage_the_rules(folder):
    file = folder / "compiled" / "rules.json"
    file.write_text(json.dumps(json.loads(file.read_text()), indent=4))
    assert kbc.load(file).decide({"size": "small", "stacker": "small"}).status == "decided"


def test_knowledge_bases_that_share_a_folder_keep_their_own_rules(cli, write, tmp_path):
    for name in "ab":
        cli("compile", write(f"tables:\n  t:\n    rules: IF x > 0 THEN y = {name}", f"{name}.yaml"))
    for name, saved in {"a": "compiled", "b": "compiled/b"}.items():
        assert kbc.load(tmp_path / saved / "rules.json").decide({"x": 1}).values == {"y": name}
        assert cli("compile", tmp_path / f"{name}.yaml", "--check").code == 0


def test_a_lone_table_is_saved_only_where_asked(cli, write, tmp_path):
    table = write("y,a\nno,1\nyes,2\n", "orders.csv")
    assert list(cli("compile", table, "--decision", "y", "--json").json["tables"]) == ["orders"]
    assert list(tmp_path.iterdir()) == [table]
    cli("compile", table, "--decision", "y", "--out", tmp_path / "out")
    table.write_text("y,a\nno,1\nmaybe,2\n")
    assert cli("decide", tmp_path / "out" / "rules.json", "a=2", "--json").json["values"] == {"y": "maybe"}


@pytest.mark.parametrize("path", [".", "compiled/rules.json"])
@pytest.mark.parametrize("command", [["compile"], ["check"], ["reducts"], ["export", "--to", "sql"]])
def test_an_option_for_a_lone_table_is_never_silently_ignored(cli, folder, path, command):
    run = cli(command[0], folder / path, *command[1:], "--ignore", "size")
    assert (run.code, "goes with a lone table file" in run.err) == (2, True)
