import pytest

from kbc import KbcError
from kbc.language.loading import read_knowledge

POLICY = """
facts:
  uv: {values: "pass, fail"}
tables:
  t:
    rules: |
      IF uv = pass THEN ok = yes
"""


def errors(path):
    with pytest.raises(KbcError) as caught:
        read_knowledge(path)
    return caught.value.diagnostics


def test_an_error_shows_its_place_its_line_and_the_mend(example, monkeypatch):
    folder = example("configurator")
    file = folder / "configurator.yaml"
    file.write_text(file.read_text().replace("| large  | large  | large ", "| hugh   | large  | large "))
    monkeypatch.chdir(folder)
    (error,) = errors("configurator.yaml")
    line = next(n for n, text in enumerate(file.read_text().splitlines(), 1) if "hugh" in text)
    assert str(error).splitlines() == [
        'error: "hugh" is not a value of size',
        f"  configurator.yaml:{line}:9",
        "    | hugh   | large  | large   | fast   | JL302  |",
        "      ^^^^",
        "  size is one of: small, medium, large, smallish",
    ]


def test_one_run_reports_every_error_and_none_that_follows_from_another(write):
    found = errors(
        write("""
        facts:
          uv: {values: "pass, fail"}
          soil: {range: "[9..1]"}
          tape: {lable: Tape}
        tables:
          a:
            rules: |
              IF uv = pas AND soil > 3 THEN x = 1
              IF uv = fail x = 2
              IF uv in {fial} THEN x = 3
          b:
            cases: |
              | uv   | y |
              | pass | 1 | 2 |
              | nope | 1 |
              | fail |   |
        """)
    )
    assert [error.span.line for error in found] == [3, 4, 8, 9, 10, 14, 15, 16]


def test_carets_stand_under_wide_characters(write):
    (error,) = errors(
        write("facts:\n  面额: {values: 一 < 二}\ntables:\n  t:\n    rules: IF 面额 = 三 THEN y = 1")
    )
    assert error.span.excerpt() == ["rules: IF 面额 = 三 THEN y = 1", " " * 17 + "^^"]


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (POLICY + "facts: {}", 7, "given twice"),
        (POLICY + "tets: []", 7, 'did you mean "tests"'),
        (POLICY + "format: 2", 7, "format 1 only"),
        (POLICY + "---\nfacts: {}", 8, "second document"),
        (POLICY + "\thit: first", 7, "tabs"),
        (POLICY + "    hit: frist", 7, 'did you mean "first"'),
        (POLICY + "    hit: priority", 4, "order of priority"),
        (POLICY + "    hit: collect sum", 4, "needs numbers"),
        (POLICY + "    prune: true", 7, "table of cases only"),
        (POLICY + "      HIT first\n    hit: agree", 7, "agree already"),
        (POLICY + "      ELSE ok = no\n      IF uv = fail THEN ok = no", 7, "rules follow this ELSE"),
        (POLICY + "      IF uv = pass AND uv = fail THEN ok = no", 7, "never apply"),
        (POLICY + "      IF uv = fail THEN okay = no", 7, "not an output"),
        (POLICY + "      IF tape = torn THEN ok = no", 7, "tape: {values: 'torn'}"),
        (POLICY + "      IF ok = no THEN ok = no", 4, "cycle: t -> t"),
        (POLICY + "  u:\n    rules: IF uv = fail THEN ok = no", 7, "decided by both"),
        (POLICY + "  u:\n    rules: IF ok = yse THEN z = 1", 8, 'did you mean "yes"'),
        (POLICY + "    hit: collect\n  u:\n    rules: IF ok = yes THEN z = 1", 8, "collected list"),
        (POLICY + "  u:\n    rules: |\n      | uv | z |\n      |    | 1 |", 10, "is blank"),
        (POLICY + "  u:\n    rules: >\n      IF uv = pass THEN z = 1\n      ELSE z = 2", 8, "rules: |"),
        (POLICY + "  u:\n    rules: |\n      HIT first\n      # none yet", 7, "has no rules"),
        (POLICY + "  u:\n    cases: orders.csv", 8, 'no file "orders.csv"'),
        (POLICY + "  u:\n    precision: 0.5\n    cases: orders.csv", 8, "above 0.5"),
        (
            POLICY + "  u:\n    reduct: [vu]\n    cases: |\n      | uv | z |\n      | pass | 1 |",
            8,
            "not a fact",
        ),
        (POLICY + "assert:\n  - IF uv = fail THEN okk != yes", 8, 'did you mean "ok"'),
        (POLICY + "tests:\n  - given: {uv: pass}", 8, "expects nothing"),
        (POLICY + "tests:\n  - {given: {uv: pas}, expect: {ok: yes}}", 8, "not a value of uv"),
        (POLICY + "sources:\n  s: {plugin: nothing, input: image}", 8, "no plugin"),
        ("facts:\n  x:\n    range: != 5" + POLICY[POLICY.index("\ntables") :], 3, "tag"),
        ("facts:\n  x:\n    range: >5\n", 3, "empty text"),
        ("facts:\n  x:\n    range: [0..5)\n", 4, "in quotes"),
        ("facts:\n  x: &a {values: a}\n  y: *a\n", 3, "alias"),
        ("facts:\n  x: {values: a, b}\n", 2, "put a list in quotes"),
        ("facts:\n  x: {values: 'a, a'}\n", 2, "twice"),
        ("facts:\n  x: {values: a, range: '> 1'}\n", 2, "has no range"),
        ("facts:\n  x: {levels: {low: '< 5', high: '> 5'}}\n", 2, "no level of x holds 5"),
        ("facts:\n  x: {levels: {low: '<= 5', high: '>= 5'}}\n", 2, "overlap at 5"),
        ("facts:\n  x: {label: y}\n  y: {}\n", 2, "names both"),
        ("facts: " + "[" * 100_000, 1, "nest"),
        ("facts: " + "[" * 30 + "]" * 30, 1, "nested more than 20"),
        ("facts: {}\n\x01", 2, "control character"),
    ],
    ids=lambda part: str(part)[-30:],
)
def test_a_mistake_is_named_at_its_line(write, source, line, message):
    found = errors(write(source))
    assert any(message in str(error) and error.span.line == line for error in found), found


def test_a_rule_that_would_expand_without_bound_is_refused(write):
    premise = " AND ".join(f"(a{i} > 0 OR b{i} > 0)" for i in range(40))
    (error,) = errors(write(f"tables:\n  t:\n    rules: IF {premise} THEN y = 1"))
    assert "alternatives" in error.message


def test_unusable_input_exits_with_2_and_still_gives_one_json_document(cli, write):
    run = cli("compile", write("tables: 5"), "--json")
    assert (run.code, run.json["errors"][0]["line"]) == (2, 1)
    assert cli("compile", "nowhere").code == cli("compile").code == cli("compiel", ".").code == 2
