import random
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc import Rules
from kbc.model.sources import Source
from tests.oracles.bases import random_cell, rule_bases
from tests.oracles.statuses import completions, run_chain


def edited(base, rng):
    table = rng.choice(base.tables)
    rules, otherwise = [r for r in table.rules if not r.otherwise], [r for r in table.rules if r.otherwise]
    at, edit = rng.randrange(len(rules)), rng.choice(["drop", "move", "cell", "outcome", "else", "rename"])
    if edit == "drop" and len(rules) > 1:
        del rules[at]
    elif edit == "move":
        rules.append(rules.pop(at))
    elif edit == "cell":
        fact = base.facts[rng.choice(table.inputs)]
        rules[at] = replace(rules[at], boxes=({**rules[at].boxes[0], fact.name: random_cell(rng, fact)},))
    elif edit == "outcome":
        rules[at] = replace(rules[at], outcome=rng.choice(table.rules).outcome)
    changed = replace(
        table, rules=tuple(rules + otherwise * (edit != "else")), name=table.name + "'" * (edit == "rename")
    )
    return replace(base, tables=tuple(changed if each is table else each for each in base.tables))


def finals(base, point):
    endings = run_chain(base, point)
    return [endings[base.producers[name].name][:2] for name in base.finals]


@settings(max_examples=200)
@given(rule_bases(most_inputs=3), st.integers(0, 2**32))
def test_versions_are_equivalent_exactly_if_no_input_tells_them_apart(old, seed):
    new = edited(old, random.Random(seed))

    def differ(given=None):
        def seen(base, point):
            pairs = zip(base.finals, finals(base, point), strict=True)
            return [
                (status, outcome[base.producers[name].outputs.index(name) :][:1])
                for name, (status, outcome) in pairs
            ]

        return any(seen(old, point) != seen(new, point) for point in completions(old, given))

    found = Rules(old).diff(Rules(new))
    assert found.complete
    assert found.equivalent != differ()
    assert all(differ(change.example) for change in found.changes)


def policy(write, name, facts, rules):
    body = rules.replace("; ", "\n      ")
    return write(f"facts: {facts}\ntables:\n  t:\n    hit: first\n    rules: |\n      {body}\n", name)


def test_a_moved_cut_is_one_box_with_an_example(cli, write):
    facts = "{uv: {values: [pass, fail]}}"
    old = policy(
        write, "old.yaml", facts, "IF uv = pass AND soil <= 60 THEN pocket = atm; ELSE pocket = shred"
    )
    new = policy(write, "new.yaml", facts, "IF uv = fail OR soil > 50 THEN pocket = shred; ELSE pocket = atm")
    run = cli("diff", old, new, "--json")
    (change,) = run.json["changes"]
    assert (run.code, change["where"]) == (1, "uv = pass AND soil in (50..60]")
    assert (
        kbc.compile(old).decide(change["example"]).values == change["before"]["values"] == {"pocket": "atm"}
    )
    assert (
        kbc.compile(new).decide(change["example"]).values == change["after"]["values"] == {"pocket": "shred"}
    )
    assert "pocket = shred" in cli("diff", old, new).out
    new.write_text(new.read_text().replace("> 50", "> 60"))
    assert cli("diff", old, new).code == 0


def test_what_callers_may_say_is_part_of_the_behaviour(write):
    def rules(name, colour, size):
        facts = f"{{colour: {colour}, size: {size}}}"
        return kbc.compile(policy(write, name, facts, "IF colour != red AND size > 5 THEN y = 1; ELSE y = 0"))

    old = rules("a.yaml", "{values: [red, blue]}", "{range: '>= 0', words: {big: '> 7'}}")
    new = rules("b.yaml", "{values: [red, blue, tan]}", "{range: '[0..9]', words: {big: '> 8'}}")
    found = old.diff(new)
    assert found.interface == (
        "colour = tan was invalid",
        "size > 9 is now invalid",
        '"big" now means size > 8',
    )
    assert (found.changes, found.equivalent) == ((), False)
    unlisted = [rules(f"{n}.yaml", f"{{values: [red, {n}], open: true}}", "{range: '> 0'}") for n in "xy"]
    assert unlisted[0].diff(unlisted[1]).equivalent


def test_saved_rules_compare_with_their_edited_sources(cli, example):
    folder = example("configurator")
    cli("compile", folder)
    assert cli("diff", folder / "compiled" / "rules.json", folder).code == 0
    file = folder / "configurator.yaml"
    file.write_text(
        file.read_text().replace(
            "| JL305  |\n\n", "| JL305  |\n      | large | small | small | slow | JL303 |\n\n"
        )
    )
    (change,) = cli("diff", folder / "compiled" / "rules.json", folder, "--json").json["changes"]
    assert (change["where"], change["before"]["status"]) == ("size = large AND stacker = small", "no_rule")


def test_edits_that_no_complete_input_shows_are_differences(write):
    text = """
        facts: {tag: {values: "a, b"}, soil: {unit: g, range: ">= 0"}, city: {values: "x, y", open: true}}
        tables:
          t: {undecided: reject, rules: "IF soil > 60 OR city = x THEN pocket = unfit\\nELSE pocket = atm"}
    """
    old = kbc.compile(write(text))
    for before, after, line in [
        ("reject", "atm", "while it is undecided, pocket had reject and now has atm"),
        ("undecided: reject,", "", "while it is undecided, pocket had reject and now has no value"),
        ('tag: {values: "a, b"},', "", "the input tag is gone"),
        ("unit: g", "unit: kg", "soil was in g and is now in kg"),
        ("open: true", "open: true, words: {home: x}", '"home" now means city = x'),
    ]:
        assert old.diff(kbc.compile(write(text.replace(before, after)))).interface == (line,)


@pytest.mark.parametrize("rest", ["", ", open: true"])
def test_a_value_in_another_letter_case_is_the_same_value(write, rest):
    text = f"""
        facts: {{uv: {{values: "pass, fail", words: {{good: pass}}{rest}}}}}
        tables: {{t: {{rules: "IF uv = pass THEN pocket = atm\\nELSE pocket = suspect"}}}}
    """
    old, renamed = kbc.compile(write(text)), text.replace("pass", "Pass")
    assert old.diff(kbc.compile(write(renamed))).equivalent
    found = old.diff(kbc.compile(write(renamed.replace("atm", "unfit"))))
    assert (found.interface, [change.where for change in found.changes]) == ((), ["uv = Pass"])


def test_a_source_with_another_plugin_or_option_is_a_difference(write):
    base = kbc.compile(write("tables: {t: {rules: IF x > 1 THEN d = a}}")).base

    def with_source(plugin, model):
        source = Source("note", plugin, "image", {"model": model}, Path(), ())
        return Rules(replace(base, sources=(source,)))

    old = with_source("recognizer", "a")
    assert old.diff(with_source("recognizer", "a")).equivalent
    for new in with_source("recognizer", "b"), with_source("words", "a"):
        assert old.diff(new).interface == ("the source note has another plugin or other options",)
