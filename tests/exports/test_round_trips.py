"""What kbc reads back from its own DMN and workbooks decides as the original does."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lxml import etree

import kbc
from kbc.exports.formats import Options, export, write
from kbc.language.loading import read_knowledge
from kbc.model.rules import Hit, RuleBase
from kbc.runtime.decider import Decider
from tests.exports.engines import is_complete
from tests.exports.samples import BLANK_CASES, BLANK_INPUTS, KINDS, edge_inputs, renamed, sample, samples


def writable(base):
    """A random base as the language would hold it: counts are whole, and no condition admits every value."""
    counts = {table.outputs[0] for table in base.tables if table.hit is Hit.COUNT}
    facts = {name: replace(fact, integer=fact.integer or name in counts) for name, fact in base.facts.items()}

    def box(conditions):
        cells = {
            name: facts[name].between(c.intervals) if name in counts else c for name, c in conditions.items()
        }
        return {
            name: cell for name, cell in cells.items() if name in base.inputs or facts[name].domain - cell
        }

    def table(table):
        rules = [replace(rule, boxes=tuple(map(box, rule.boxes))) for rule in table.rules]
        assume(any(all(box.values()) for rule in rules for box in rule.boxes))
        if table.hit is not Hit.COUNT:
            return replace(table, rules=tuple(rules))
        whole = (replace(rule, outcome=(int(2 * rule.outcome[0]),)) for rule in rules)
        return replace(table, rules=tuple(whole), undecided={})

    return replace(base, facts=facts, tables=tuple(map(table, base.tables)))


def read_back(base, to):
    """Without compiling, which would refuse the conflicts of a random `unique` table."""
    with tempfile.TemporaryDirectory() as folder:
        files = export(base, to, Options(yaml=to == "xlsx"))
        knowledge = read_knowledge(write(files, Path(folder, f"rules.{to}"))[-1])
    return RuleBase(knowledge.name, knowledge.facts, knowledge.tables)


def assert_decides_alike(base, other, inputs):
    original, copy = Decider(base), Decider(other)
    for each in inputs:
        theirs = {name: value for name, value in each.items() if name in other.facts}
        expected, found = original.decide(each), copy.decide(theirs)
        if expected.status == "invalid":
            assert found.status == "invalid" or theirs != each, each
        elif is_complete(base, each):
            assert (found.status, found.values) == (expected.status, expected.values), each


@pytest.mark.parametrize("to", ["dmn", "xlsx"])
@settings(max_examples=60)
@given(samples)
def test_random_chains(to, drawn):
    base, inputs = writable(drawn[0]), drawn[1]
    assert_decides_alike(base, read_back(base, to), inputs)


@pytest.mark.parametrize("to", ["dmn", "xlsx"])
@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_hostile_text(to, seed):
    base = renamed(writable(sample(seed)[0]), random.Random(seed))
    assert_decides_alike(base, read_back(base, to), edge_inputs(base, 10))


@pytest.mark.parametrize("to", ["dmn", "xlsx"])
def test_facts_come_back_whole(to, write, example):
    for source in (write(KINDS), example("configurator"), example("loans")):
        base = kbc.compile(source).base
        copy = read_back(base, to)
        for name, fact in base.facts.items():
            found = copy.facts[name]
            assert (found.domain, found.ordered, found.label, found.unit) == (
                fact.domain,
                fact.ordered,
                fact.label,
                fact.unit,
            )
            assert (found.levels, found.words, found.integer) == (fact.levels, fact.words, fact.integer)
        assert {(table.name, table.hit) for table in copy.tables} == {
            (table.name, table.hit) for table in base.tables
        }
        assert_decides_alike(base, copy, edge_inputs(base, 100))


@pytest.mark.parametrize("to", ["dmn", "xlsx"])
def test_cases_with_blanks_and_an_empty_column(to, write):
    base = kbc.compile(write(BLANK_CASES, "cases.csv")).base
    assert_decides_alike(base, read_back(base, to), BLANK_INPUTS)


@pytest.mark.parametrize("to", ["dmn", "xlsx"])
def test_counted_symbols_words_of_an_open_fact_and_an_idle_column(to, write):
    text = """
        facts:
          city: {values: "x, y, z", open: true, words: {near: "x, y"}}
          age: {range: ">= 0", optional: true}
        tables:
          flags:
            hit: collect count
            rules: |
              | city | age | flags |
              | x    | -   | local |
              | -    | -   | known |
          fee: {hit: collect sum, rules: "IF age > 5 THEN fee = 1\\nELSE fee = 2"}
    """
    rules = kbc.compile(write(text))
    assert rules.diff(kbc.Rules(read_back(rules.base, to))).equivalent


def test_dmn_is_valid_against_the_schema(data):
    schema = etree.XMLSchema(file=str(data / "dmn" / "xsd" / "DMN15.xsd"))
    for seed in range(60):
        base = renamed(sample(seed)[0], random.Random(seed)) if seed % 2 else sample(seed)[0]
        schema.assertValid(etree.fromstring(export(base, "dmn")[".dmn"].encode()))


def test_a_workbook_is_edited_and_read_back_with_its_hit_policy(cli, example, tmp_path):
    book = tmp_path / "policy.xlsx"
    assert cli("export", example("configurator"), "--out", book, "--yaml").code == 0
    question = ("decide", tmp_path / "policy.yaml", "size=small", "stacker=large", "--json")
    assert cli(*question).json["status"] == "conflict"
    edited = openpyxl.load_workbook(book)
    assert edited["series"]["A1"].value == "HIT agree"
    edited["series"]["A1"] = "HIT first"
    edited["series"]["E3"] = "JL303"
    edited.save(book)
    assert cli(*question).json["values"] == {"series": "JL303"}


def test_a_workbook_holds_text_only_and_the_same_bytes_each_time(tmp_path):
    for seed in range(6):
        base = renamed(
            sample(seed)[0], random.Random(seed), ["=1+1", "+A1", "-A1", "@SUM(1)", "010", *"abcdefgh"]
        )
        write(files := export(base, "xlsx"), tmp_path / "book.xlsx")
        cells = [
            cell for sheet in openpyxl.load_workbook(tmp_path / "book.xlsx") for row in sheet for cell in row
        ]
        assert {(cell.data_type, cell.number_format) for cell in cells if cell.value is not None} == {
            ("s", "@")
        }
        assert export(base, "xlsx") == files
