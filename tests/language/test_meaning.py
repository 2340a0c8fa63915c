from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbc
from kbc.language.loading import link, read_knowledge
from kbc.model.values import MISSING


def test_text_stays_text(write):
    rules = kbc.compile(
        write("""
        facts:
          code: {values: [no, NO, 010, 10, "1:30", null]}
        tables:
          t:
            cases: |
              | code | y   |
              | no   | on  |
              | NO   | off |
              | 010  | 007 |
              | 10   | 7   |
              | 1:30 | 1e3 |
              | null | ~   |
        """)
    )
    answers = [rules.decide({"code": code}).values["y"] for code in ("no", "NO", "010", 10.0, "1:30", "null")]
    assert answers == ["on", "off", "007", "7", "1e3", "~"]


def test_facts_are_inferred_from_cases_outputs_and_comparisons(write):
    facts = read_knowledge(
        write("""
        tables:
          first:
            rules: IF grade = B AND load > 5 AND due < 2030-01-01 THEN price = 10 ELSE price = 12.5
          second:
            cases: |
              | colour | mass | grade |
              | red    | 1    | B     |
              | blue   | 2.0  | A     |
        """)
    ).facts
    assert {name: (fact.kind, fact.values) for name, fact in facts.items()} == {
        "grade": ("symbol", ("A", "B")),
        "colour": ("symbol", ("blue", "red")),
        "due": ("date", ()),
        **dict.fromkeys(["load", "price", "mass"], ("number", ())),
    }


CLEAN = "| size | n | y |\n| small | 1 | a |\n| large | 2 | b |"


@pytest.mark.parametrize(
    "grid",
    [
        "size | n | y\nsmall | 1 | a\nlarge | 2 | b",
        "| size | n | y |\n|---|:-:|--|\n\n| small | 1 | a |  # first\n# gone\n| | | |\n| large | 2.0 | b |",
        '| Size | n | y |\n| SMALL | 1 | "a" |\n|\u00a0large\t| 2 | b |',
        "| 尺寸 | n | y |\n| small | 1 | a |\n| large | 2 | b |",
    ],
)
def test_a_grid_as_people_type_it_gives_the_clean_cases(tmp_path, grid):
    def cases(rows):
        body = rows.replace("\n", "\n      ")
        facts = "facts:\n  size: {label: 尺寸, values: small < large}"
        source = f"{facts}\ntables:\n  t:\n    cases: |\n      {body}"
        table = link("kb", [(tmp_path / "kb.yaml", source)], {}).case_table()
        return table.inputs, [(case.entries, case.outcome) for case in table.cases]

    assert cases(grid) == cases(CLEAN)


def test_a_grid_has_blanks_sets_an_identifier_and_weights(write):
    (table,) = read_knowledge(
        write("""
        facts:
          age: {values: ["<30", "30-60"]}
          price: {levels: {low: "< 10", high: ">= 10"}}
        tables:
          t:
            decides: price, sold
            id: order
            weight: count
            ignore: remark
            cases: |
              | order | age   | colour    | price | sold | count | remark |
              | first | <30   | red, blue | 3     | yes  | 4     | (new)  |
              | next  | 30-60 |           | high  | no   | 1     |        |
        """)
    ).tables
    first, second = table.cases
    assert (first.name, first.weight, first.entries[0], first.outcome) == ("first", 4, "<30", ("low", "yes"))
    assert first.entries[1].symbols == {"red", "blue"}
    assert (second.line, second.entries[1], second.outcome) == (13, MISSING, ("high", "no"))


def test_tables_chain_across_files_and_follow_one_spelling(write, tmp_path):
    write("tables:\n  last:\n    cases: grades.csv", "a.yaml")
    write("grade,pay\nGood,2\nPoor,1\n", "grades.csv")
    write("tables:\n  first:\n    rules: IF score > 5 THEN grade = good ELSE grade = poor", "more/b.yml")
    rules = kbc.compile(tmp_path)
    assert [table.name for table in rules.base.tables] == ["first", "last"]
    assert rules.decide({"score": 7}).values == {"grade": "good", "pay": 2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(example, encoding):
    file = example("configurator") / "configurator.yaml"
    clean = kbc.compile(file).text("zh")
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert kbc.compile(file).text("zh") == clean


def test_yaml_in_a_legacy_encoding_is_refused_rather_than_misread(example):
    file = example("configurator") / "configurator.yaml"
    file.write_bytes(file.read_text().encode("gbk"))
    with pytest.raises(kbc.KbcError, match=r"(?s)configurator.yaml:13.*save it as UTF-8"):
        kbc.compile(file)


def formulas():
    def leaf(fact, sign, number):
        compare = {"<": int.__lt__, "=": int.__eq__, "!=": int.__ne__, ">=": int.__ge__}[sign]
        return f"{fact} {sign} {number}", lambda x: None if x[fact] is None else compare(x[fact], number)

    def negated(part):
        return f"NOT ({part[0]})", lambda x: None if part[1](x) is None else not part[1](x)

    def joined(word, left, right):
        def holds(x):
            sides, decisive = [left[1](x), right[1](x)], word == "or"
            return decisive if decisive in sides else None if None in sides else not decisive

        return f"({left[0]}) {word}\n        ({right[0]})", holds

    leaves = st.builds(
        leaf, st.sampled_from("ab"), st.sampled_from(["<", "=", "!=", ">="]), st.integers(1, 2)
    )
    words = st.sampled_from(["AND", "or"])
    return st.recursive(
        leaves, lambda s: st.builds(negated, s) | st.builds(joined, words, s, s), max_leaves=6
    )


@given(formulas())
def test_and_or_not_follow_three_valued_logic_where_a_fact_is_missing(tmp_path, formula):
    text, holds = formula
    facts = "facts:\n" + "".join(
        f"  {name}: {{range: '[0..3]', integer: yes, optional: yes}}\n" for name in "ab"
    )
    source = f"{facts}tables:\n  t:\n    rules: |\n      IF {text} THEN y = 1\n"
    inputs = [dict(zip("ab", pair, strict=True)) for pair in product([0, 1, 2, 3, None], repeat=2)]
    if not any(map(holds, inputs)):
        with pytest.raises(kbc.KbcError, match="never apply"):
            link("kb", [(tmp_path / "kb.yaml", source)], {})
        return
    (rule,) = link("kb", [(tmp_path / "kb.yaml", source)], {}).tables[0].rules
    for x in inputs:
        given = {name: MISSING if value is None else value for name, value in x.items()}
        assert any(all(given[name] in cell for name, cell in box.items()) for box in rule.boxes) == bool(
            holds(x)
        )
