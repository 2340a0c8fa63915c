"""What experts type out of habit either means what they think, or is refused with the way to say it."""

import pytest
import xlsxwriter

import kbc
from kbc_grammar.grids import is_ruler


@pytest.fixture
def table(write):
    def call(rows, facts="", key="rules"):
        body = "".join(f"      {row}\n" for row in rows.split("\n"))
        return kbc.compile(write(f"facts:\n  {facts}\ntables:\n  t:\n    {key}: |\n{body}"))

    return call


@pytest.mark.parametrize(
    ("rows", "facts", "message"),
    [
        ("| x | d |\n| >= 1,000 | a |", "", '"1,000" may be one number or a list'),
        ("| x | d |\n| < 0,5 | a |", "", '"0,5" may be one number'),
        ("| x | d |\n| 2,500 | a |", "x: {integer: true}", '"2,500" may be one number'),
        ("| x | d |\n| 1,000 | a |", "", '"1,000" may be one number'),
        ("IF x in {1.200,50} THEN d = a", "", '"1.200,50" may be one number'),
        ("IF x > 0 THEN d = a", 'x: {range: "<= 1,000"}', '"1,000" may be one number'),
        ("IF x > 10,000 THEN d = a", "", "nothing between its thousands"),
        ("| x | d |\n| >= 5, < 10 | a |", "", 'a comma means "or"'),
        ("| x | d |\n| >= b, <= c | a |", "x: {values: a < b < c < d}", 'a comma means "or"'),
        ("| x | d |\n| 1 | 1,200 |\n| 2 | 900 |", "", '"1,200" would be text'),
        ("IF x > 1 THEN d = x * 2\nELSE d = 0", "", "would not be worked out"),
        ("| x | d |\n| 1 | #REF! |", "", "spreadsheet's error"),
        ("IF income > debt THEN d = a", "debt: {type: number}", "cannot compare two facts"),
        ("| x | d |\n| > 80% | a |", "", '"80%", which is no number'),
        ("| x | d |\n| 18-65 | a |\n| > 65 | b |", "", "[18..65]"),
        ("| x | d |\n| 18..65 | a |", "", "write an interval"),
        ("| x | d |\n| >= 5 and < 10 | a |", "", "write an interval"),
        ("IF 18 <= age < 65 THEN d = a", "", "write an interval"),
        ("| x | d |\n| => 5 | a |", "", "write >= or <="),
        ("IF x => 5 THEN d = a", "", "write >= or <="),
        ("IF x =< 5 THEN d = a", "", "write >= or <="),
        ("| x | d |\n| [0...5] | a |", "", "write an interval"),
        ("IF x > 1 THEN d = x\nELSE d = 0", "", "would not be worked out"),
        ("# | x | d\n1 | < 5 | a\n2 | >= 5 | b", "", "a row or a comment"),
        ("x | d\n#4 | a\nM6 | b", "x: {values: [M6, '#4']}", "a row or a comment"),
        ("IF x < 1 THEN d = a\nELSE IF x < 2 THEN d = b", "", "hit: first"),
        ("IF x in (1, 2) THEN d = a", "", "a set in braces"),
        ("IF x = red or green THEN d = a", "", "write colour in {red, green}"),
        ("IF x = 1 THEN d = Gate #2", "", '"Gate #2" in quotes'),
        ("| x | d |\n| not due | a |", "x: {values: 'due, not due, paid'}", "a value or a negation"),
        ("IF x = not due THEN d = a", "x: {values: 'due, not due, paid'}", "a value or a negation"),
        ("IF x = 1 THEN d = a;", "", "would be part of this value"),
        ("IF x = 1 THEN d = a // why", "", '"// why" would be part of this value'),
        ("IF x = 1 THEN d = a\nELSE d = b -- why", "", 'start a comment with "# "'),
        ("IF x = 1 THEN d = a; why", "", 'start a comment with "# "'),
        ("HIT collect count\nIF x = 1 THEN d = 1\nELSE d = 0.5", "", "is the count itself"),
        ("如果面额>=50且真伪=真则去向=存款", "", "put spaces around"),
        ("IF x = 1 THEN d = a", "x: {levels: {a: '[0..5]', b: '[6..9]'}}", "`integer: true`"),
        ("IF x = 1 THEN d = a", "x: {type: int}", "`integer: true`"),
        ("| remark | d |\n| for kids | a |", "", "under `ignore:`"),
        ("IF x = yes THEN d = a", "x: [yes, no]", 'x: {values: "yes, no"}'),
        ("IF x = true THEN d = a", "x: {type: boolean}", '"true, false"'),
        ("IF x = 1 THEN d = a", "x: {range: [0, 100]}", '"[0..100]"'),
    ],
)
def test_a_habit_that_would_be_misread_is_refused(table, rows, facts, message):
    with pytest.raises(kbc.KbcError) as caught:
        table(rows, facts)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("rows", "facts", "given", "value"),
    [
        ("| x | d |\n| 1,2,3 | a |", "", 2, "a"),
        ("| x | d |\n| 1,5 | a |", "x: {integer: true}", 5, "a"),
        ("| x | d |\n| 1,5 | a |", 'x: {values: "1, 5"}', 5, "a"),
        ("| x | d |\n| Gate #2 | a |\n| #3 | b |", "x: {values: 'Gate #2, #3'}", "Gate #2", "a"),
        ("HIT first  # why\nIF x = 1 THEN d = a #why\nIF - THEN d = b  # 2", "", 1, "a"),
        ("x | d\n1 | a  # why", "", 1, "a"),
        ('x | d\n1 | "a # b"', "", 1, "a # b"),
        ("x | d\n1 | Gate #2", "", 1, "Gate #2"),
        ("| x | d |\n| not due | a |", "x: {values: 'due, not due'}", "not due", "a"),
        ("| x | d |\n| != due | a |", "x: {values: 'due, not due, paid'}", "paid", "a"),
        ("| x | d |\n| <5,>10 | a |", "", 11, "a"),
        ('| x | d |\n| 1 | "1,200" |', "", 1, "1,200"),
        ("| x | d |\n| 1 | 1,200 |", "d: {type: symbol}", 1, "1,200"),
        ("| x | d |\n| > 5 kg | a |", "x: {unit: kg, type: number}", "5.5 kg", "a"),
        ("| x | d |\n| > 5 kg | a |", "x: {unit: kg}", 5.5, "a"),
        ("IF x > 1 THEN d = x\nELSE d = none", "", 2, "x"),
        ("# why | when | who\nx | d\n# 1 | b\n1 | a", "", 1, "a"),
        ("# | y | d |\n| x | d |\n#| 1 | b |\n| 1 | a |", "", 1, "a"),
        ("| x | d |\n| >= medium | a |", "x: {values: [small < medium < large]}", "large", "a"),
        ("| # | x | d |\n| 1 | < 18 | a |\n| 2 | >= 18 | b |", "", 3, "a"),
        ("| Rule | x | d |\n| R1 | < 18 | a |\n| R2 | >= 18 | b |", "", 30, "b"),
    ],
)
def test_what_has_one_meaning_is_taken(table, rows, facts, given, value):
    assert table(rows, facts).decide({"x": given}).values == {"d": value}


def test_the_output_may_be_named_in_another_letter_case(write):
    grid = "    rules: |\n      | rate | x |\n      | 5 | 1 |"
    knowledge = write(f"facts: {{rate: {{unit: '%'}}}}\ntables:\n  t:\n    decides: Rate\n{grid}")
    assert kbc.compile(knowledge).decide({"x": 1}).values == {"rate": 5}


def test_a_name_may_have_decomposed_accents(table):
    rules = table("IF é > 1 THEN d = a\nIF e\u0301 <= 1 THEN d = b", "é: {type: number}")
    assert rules.base.inputs == ("é",)


@pytest.mark.parametrize("cell", ["3O", "NA", "1,200"])
def test_a_word_among_inline_numbers_is_refused(table, cell):
    with pytest.raises(kbc.KbcError, match=cell):
        table(f"| n | d |\n| 1 | a |\n| 2 | a |\n| {cell} | b |\n| 40 | b |", key="cases")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("| 2024-02-30 | b |", "column of dates"),
        ("| x | d |", "repeats the heading"),
        ("| ELSE | b |", "no ELSE"),
    ],
)
def test_a_row_that_is_no_case_is_refused(table, row, message):
    with pytest.raises(kbc.KbcError, match=message):
        table(f"| x | d |\n| 2024-01-05 | a |\n| 2024-02-01 | a |\n{row}\n| 2024-03-09 | b |", key="cases")


def test_inline_cases_with_their_unit_are_numbers(table):
    rules = table("| x | d |\n| 1.5 kg | a |\n| 7 kg | b |", "x: {unit: kg}", key="cases")
    assert rules.decide({"x": 9}).values == {"d": "b"}


@pytest.mark.parametrize(("name", "noted"), [("Score", True), ("scroe", True), ("score2", False)])
def test_a_fact_that_nearly_spells_another_is_noted(cli, write, name, noted):
    tables = f"t: {{rules: IF x > 1 THEN score = 5}}, u: {{rules: IF {name} > 1 THEN d = a}}"
    assert ("another fact" in cli("compile", write(f"tables: {{{tables}}}")).err) == noted


def test_a_heading_that_misses_its_declaration_or_its_chain_is_noted(cli, write):
    write("Speed (km/h),Risk\n1,low\n9,high\n", "t.csv")
    write("risk,fee\nlow,1\nhigh,2\n", "u.csv")
    said = cli(
        "compile", write("facts: {speed: {cost: 2}}\ntables: {t: {cases: t.csv}, u: {cases: u.csv}}")
    ).err
    assert 'did you mean "Speed (km/h)"' in said and '"risk" is taken for another fact than "Risk"' in said


def test_the_unit_in_a_file_of_cases_is_the_facts_and_no_other_may_be_declared(write):
    write("w,d\n500.5 g,a\n1500 g,b\n", "t.csv")
    assert kbc.compile(write("tables: {t: {cases: t.csv}}")).decide({"w": "2000 g"}).values == {"d": "b"}
    with pytest.raises(kbc.KbcError, match="both kg and g"):
        kbc.compile(write("facts: {w: {unit: kg}}\ntables: {t: {cases: t.csv}}"))


def test_a_case_negates_only_a_value_that_other_cases_show(table):
    with pytest.raises(kbc.KbcError, match="a value or a negation"):
        table("| x | d |\n| not applicable | a |\n| yes | b |", key="cases")
    rules = table("| x | d |\n| not red | a |\n| red | b |\n| blue | a |", key="cases")
    assert rules.decide({"x": "blue"}).values == {"d": "a"}


def test_a_test_that_expects_nothing_is_refused(write):
    with pytest.raises(kbc.KbcError, match="expects nothing"):
        kbc.compile(write("tables: {t: {rules: IF x = 1 THEN d = a}}\ntests: [{given: {x: 1}, expect: {}}]"))


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
def test_pasted_rows_without_pipes_are_not_taken_for_one_column(table, separator):
    with pytest.raises(kbc.KbcError, match="parted by pipes"):
        table("a d\nx A\ny B".replace(" ", separator), key="cases")


def test_a_comment_at_the_margin_that_ends_a_grid_is_named(write):
    with pytest.raises(kbc.KbcError, match="each comment under it"):
        kbc.compile(write("tables:\n  t:\n    cases: |\n      | x | d |\n#     | 1 | a |\n      | 2 | b |"))


def test_a_malformed_assertion_hides_no_other(write):
    with pytest.raises(kbc.KbcError) as caught:
        kbc.compile(write("tables: {t: {rules: IF x = 1 THEN d = a}}\nassert: [{name: one}, d = b]"))
    assert len(caught.value.diagnostics) == 2


def test_a_measurement_that_counts_up_beside_the_first_column_is_a_fact(table):
    rows = "".join(f"\n| flat | {rooms} | {'ab'[rooms > 3]} |" for rooms in range(1, 8))
    assert table("| kind | rooms | d |" + rows, key="cases").decide({"rooms": 5}).values == {"d": "b"}


def test_marks_are_cases_and_rulers_are_not(table):
    rules = table("| x | d |\n|---|---|\n| ++ | -- |\n| -- | ++ |\n| --- | + |", key="cases")
    assert [rules.decide({"x": x}).values["d"] for x in ("++", "--", "---")] == ["--", "++", "+"]
    assert all(map(is_ruler, ["|--|--|", "| --- | :-: |", "+====+===+", "-----", "--- | ---", "|---|-|"]))
    assert not any(map(is_ruler, ["| -- | -- |", "| - | - |", "|-|-|", "| --- | +++ |"]))


def test_a_policy_is_found_below_the_titles_of_its_sheet(write, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "policy.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Discounts")
        sheet.write_row("A2", ["Version:", 3])
        sheet.write_row("A3", ["HIT", "first"])
        sheet.merge_range("A5:B5", "Conditions")
        sheet.write_row("A6", ["amount", "years", "rate"])
        sheet.write_row("A7", [">= １０００", "-", "０.１５"])
        sheet.write_row("A8", ["-", "> 0", 0.1])
    rules = kbc.compile(write("tables: {t: {rules: policy.xlsx}}"))
    assert rules.decide({"amount": 1000, "years": 1}).values == {"rate": 0.15}


def test_a_point_between_semicolons_may_part_thousands(write):
    knowledge = write("tables: {t: {rules: policy.csv}}")
    write("amount;rate\n>= 1.000;5\n", "policy.csv")
    with pytest.raises(kbc.KbcError, match="may be 1000"):
        kbc.compile(knowledge)
    write("amount;rate\n>= 1.000;0.5\n", "policy.csv")
    assert kbc.compile(knowledge).decide({"amount": 1}).values == {"rate": 0.5}


def test_an_option_for_a_lone_table_is_never_dropped_in_silence(cli, example):
    done = cli("evaluate", example("configurator"), "--ignore", "stacker")
    assert done.code == 2
    assert "give its table the key `ignore:`" in done.err


def test_a_text_file_is_a_table_unless_it_holds_rules(write, tmp_path):
    rules = kbc.compile(write("a\td\nx\tA\ny\tB\n", "saved by excel.txt"))
    assert rules.decide({"a": "y"}).values == {"d": "B"}
    rules.save(tmp_path)
    with pytest.raises(kbc.KbcError, match="under `rules:`"):
        kbc.compile(tmp_path / "rules.txt")
