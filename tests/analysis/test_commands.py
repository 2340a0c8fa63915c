import pytest

import kbc

POLICY = """
facts:
  uv: {values: "pass, fail"}
  soil: {range: "[0..100]"}
  tape: {values: "yes, no"}
tables:
  pocket:
    rules: |
      | uv   | soil  | pocket  |
      | fail | -     | suspect |
      | -    | > 60  | unfit   |
      | pass | < 60  | atm     |
      | pass | < 10  | atm     |
assert:
  - IF uv = fail THEN pocket != atm
  - IF soil > 50 THEN pocket != atm
"""


def test_each_finding_names_its_rows_and_an_input_that_shows_it(cli, write):
    path = write(POLICY)
    run = cli("check", path, "--json")
    found = {finding["kind"]: finding for finding in run.json["findings"]}
    assert (run.code, set(found)) == (1, {"conflict", "assertion", "gap", "redundant", "unused"})
    assert (found["conflict"]["lines"], found["redundant"]["rules"]) == ([9, 10], ["pocket.4", "pocket.3"])
    assert found["gap"]["example"] == {"uv": "pass", "soil": 60}
    assert run.json["proven"] == ["IF uv = fail THEN pocket != atm"]

    def decide(kind):
        return cli("decide", path, *(f"{k}={v}" for k, v in found[kind]["example"].items()), "--json").json

    assert (decide("gap")["status"], decide("conflict")["status"]) == ("no_rule", "conflict")
    assert decide("assertion")["values"] == {"pocket": "atm"}
    assert "| fail | -     | suspect |" in cli("check", path).out


def test_compiling_refuses_a_unique_policy_whose_rows_conflict(cli, write, tmp_path):
    run = cli("compile", write(POLICY))
    assert (run.code, "pocket.1" in run.err, (tmp_path / "compiled").exists()) == (2, True, False)
    with pytest.raises(kbc.KbcError, match="conflict where uv = fail AND soil > 60"):
        kbc.compile(write(POLICY))
    assert cli("compile", write(POLICY.replace("rules: |", "hit: first\n    rules: |"))).code == 0


def test_gaps_and_overlaps_of_induced_rules_are_notes(cli, example):
    run = cli("check", example("configurator"), "--json")
    assert run.code == 0
    assert {f["kind"]: f["example"] for f in run.json["findings"]} == {
        "conflict": {"size": "small", "stacker": "large"},
        "gap": {"size": "large", "stacker": "small"},
    }


def test_a_row_on_an_undecided_value_is_unreachable(write):
    source = """
    tables:
      a: {undecided: unsure, rules: "IF x > 0 THEN sign = plus ELSE sign = minus"}
      b: {rules: "IF sign = unsure THEN y = 1 ELSE y = 0"}
    """
    (finding,) = kbc.compile(write(source)).check().findings
    assert (finding.kind, finding.message) == (
        "unreachable",
        "b.1 never applies: a never decides sign = unsure",
    )


def test_the_loan_example_is_proven_and_tested(cli, example):
    folder = example("loans")
    assert len(cli("check", folder, "--json").json["proven"]) == 2
    run = cli("test", folder, "--json")
    assert (run.code, len(run.json["tests"])) == (0, 6)
    assert run.json["unreached"]
    assert all(rule.startswith("risk.") for rule in run.json["unreached"])


def test_a_failed_test_says_what_happened_instead(cli, example):
    file = example("configurator") / "configurator.yaml"
    file.write_text(
        file.read_text().replace("{series: JL303}", "{series: JL305}").replace("[stacker]", "[speed]")
    )
    run = cli("test", file)
    assert run.code == 1
    assert "expected series = JL305, but it is JL303" in run.out
    assert "expected to need speed, but needs stacker" in run.out
    assert run.out.endswith("2 passed, 2 failed\n")


def test_why_not_names_the_one_fact_to_change(example):
    rules = kbc.compile(example("loans"))
    given = {"age": 40, "amount": 20000, "history": "late", "income": 30000, "employment": "none"}
    assert rules.why_not(given, "decision", "refer").to_json(rules.base.facts) == {
        "changes": {"employment": "salaried, self-employed"},
        "supply": {},
    }
    assert len(rules.why_not(given, "decision", "approve").changes) == 2


def test_why_not_on_the_command_line_also_names_what_must_still_be_found_out(cli, example):
    asked = [
        "decide",
        example("loans"),
        "age=17",
        "amount=5000",
        "employment=salaried",
        "--why-not",
        "decision=approve",
    ]
    found = cli(*asked, "--json").json["why_not"]
    assert (found["changes"], set(found["supply"]) <= {"history", "income"}) == ({"age": ">= 18"}, True)
    assert "decision = approve would take 1 change:\n  age >= 18\nprovided" in cli(*asked).out
    assert cli(*asked[:-1], "decison=approve").code == 2


def test_advice_fits_the_hit_policy_and_the_test(cli, write):
    path = write("""
        tables: {t: {hit: collect max, rules: "IF x > 1 THEN y = 5\\nIF x > 2 THEN y = 3"}}
        tests: [{given: {y: 5}, expect: {y: 5}}]
    """)
    assert "prefers by value" in cli("check", path).out
    assert "y is both given and expected" in cli("test", path).out
