import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import kbc
import kbc_examples
from kbc.formatting import align
from kbc.language import declarations, entries, expectations, outline
from kbc.model.rules import Hit, Status
from kbc_grammar import grids
from kbc_grammar.diagnostics import KbcError
from kbc_grammar.text import Text

EXAMPLES = sorted(Path(kbc_examples.__file__).parent.glob("*/*.yaml"))

UNTIDY = """\
# | this | comment | stays |
tables:
  t:   # and this
    decides: 系列
    cases: |
      |尺寸|note|系列|
      |--|:-:|--|
      # a | comment
        大 | "a | b" |JL302|   # sold twice

      |small|é|JL305|
  u:
    decides: price
    rules: |
      IF 系列 = JL302 THEN price = "1 | 2"
      ELSE    price = low
"""
TIDY = UNTIDY.replace(
    UNTIDY[UNTIDY.index("      |尺寸") : UNTIDY.index("  u:")],
    """\
      | 尺寸  | note    | 系列  |
      |-------|:-------:|-------|
      # a | comment
      | 大    | "a | b" | JL302 |  # sold twice

      | small | é       | JL305 |
""",
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_grids_change(cli, tmp_path, encoding, ending):
    path = tmp_path / "kb.yaml"
    path.write_text(UNTIDY, encoding=encoding, newline=ending)
    before = kbc.compile(path).text()
    assert cli("fmt", tmp_path).code == 0
    assert path.read_bytes() == TIDY.replace("\n", ending).encode(encoding)
    assert kbc.compile(path).text() == before
    assert cli("fmt", path, "--check").code == 0


def test_check_writes_nothing(cli, write):
    path = write(UNTIDY)
    run = cli("fmt", path, "--check", "--json")
    assert (run.code, run.json["files"][0]["lines"]) == (1, [6, 7, 9, 11])
    assert path.read_text(encoding="utf-8") == UNTIDY


def test_a_grid_in_a_file_of_rules_is_aligned_and_a_table_file_is_not(cli, write):
    rules, cases = write("HIT first\nn|big\n> 5|yes\n-|no\n", "rules.txt"), write("a|b,c\nx,y\n", "cases.csv")
    cli("fmt", write("tables: {t: {decides: big, rules: rules.txt}, u: {cases: cases.csv}}"))
    assert rules.read_text() == "HIT first\n| n   | big |\n| > 5 | yes |\n| -   | no  |\n"
    assert cases.read_text() == "a|b,c\nx,y\n"


def test_broken_yaml_leaves_every_file_alone(cli, write, tmp_path):
    good = write(UNTIDY, "a.yaml")
    write("tables: [", "b.yaml")
    run = cli("fmt", tmp_path)
    assert run.code == 2 and "b.yaml" in run.err
    assert good.read_text(encoding="utf-8") == UNTIDY


@given(st.lists(st.text('||| "#-=:+,a大\\', min_size=1, max_size=14), min_size=1, max_size=5))
def test_any_grid_keeps_its_cells_and_comments(tmp_path_factory, lines):
    def meaning():
        grid = Text.of_file(yaml.safe_load(path.read_bytes())["tables"]["t"]["cases"], "")
        comments = [grids.split_row(line)[1] for line in grid.lines()]
        return [[cell.value for cell in row] for row in grids.rows(grid)], comments

    path = tmp_path_factory.getbasetemp() / "grid.yaml"
    text = "tables:\n  t:\n    cases: |\n" + "".join(f"      {line}\n" for line in ["a | b", *lines])
    path.write_text(text, encoding="utf-8")
    try:
        before = meaning()
    except KbcError:
        with pytest.raises(KbcError, match="a row or a comment"):
            align(path)
        return
    (alignment,) = align(path)
    path.write_bytes(alignment.content)
    assert meaning() == before
    assert align(path) == []


@pytest.fixture
def schema(cli):
    return json.loads(cli("fmt", "--schema").out)


def test_the_schema_has_the_loaders_keys_and_choices(schema):
    jsonschema.Draft7Validator.check_schema(schema)
    parts = {name: part.get("properties") for name, part in schema["definitions"].items()}
    assert set(schema["properties"]) == set(outline.KEYS)
    assert set(parts["fact"]) == set(declarations.KEYS)
    assert set(parts["table"]) == set(entries.KEYS)
    assert set(parts["test"]) == set(expectations.TEST_KEYS)
    assert parts["table"]["hit"]["enum"] == list(Hit)
    assert parts["test"]["status"]["enum"] == list(Status)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_are_aligned_and_meet_the_schema(schema, path):
    assert align(path) == []
    jsonschema.validate(yaml.safe_load(path.read_bytes()), schema)


@pytest.mark.parametrize("text", ["fact: {}", "tables: {t: {decides: x}}", "facts: {a: {level: auto}}"])
def test_the_schema_refuses_what_the_loader_does(schema, text, cli, write):
    assert not jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(text))
    assert cli("compile", write(text)).code == 2
