"""Emitted text is valid input, and means the same rules, whatever the names."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc.language.loading import link
from kbc.model.cells import Cell, Interval, after
from kbc.model.facts import Fact
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.store.summary import rules_text

AWKWARD = [
    "in",
    "IF",
    "not",
    "missing",
    "-",
    "?",
    "max speed",
    "Größe",
    "面额",
    "则",
    'a"b',
    "a,b",
    "a|b",
    "#1",
]
AWKWARD += [
    "<30",
    "1..2",
    "20",
    "20.0",
    "010",
    "a\\",
    "a\nb",
    " a",
    "'a'",
    "如果a",
    "if-",
    "A",
    "a",
    "—",
    "hit",
]
names = (st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=4)).filter(str.strip)
numbers = st.floats(-1e300, 1e300) | st.integers(-5, 5).map(float)
edges = numbers | numbers.map(after)


@st.composite
def rule_bases(draw):
    *inputs, output, label = draw(st.lists(names, min_size=3, max_size=5, unique=True))
    symbols = st.lists(names, min_size=2, max_size=4, unique=True).map(tuple)
    facts = {
        name: Fact(name, values=draw(symbols), open=draw(st.booleans()), optional=True) for name in inputs
    }
    facts[inputs[0]] = Fact(inputs[0], "number", optional=True, label=label)
    facts[output] = Fact(output, values=draw(symbols))

    def cell(fact):
        if fact.numeric:
            ends = sorted(draw(st.lists(edges | st.sampled_from([-1e999, 1e999]), max_size=4, unique=True)))
            chosen = Cell.of_intervals(map(Interval, ends[::2], ends[1::2]))
        else:
            listed = draw(st.frozensets(st.sampled_from(fact.values)))
            chosen = Cell(listed, other=fact.open and draw(st.booleans()))
        return chosen | Cell(missing=not chosen or (draw(st.booleans()) and bool(fact.domain - chosen)))

    def rule(number):
        box = {name: cell(facts[name]) for name in inputs if draw(st.booleans())}
        return Rule(f"{output}.{number}", (box,), (draw(st.sampled_from(facts[output].values)),))

    rules = tuple(rule(number) for number in range(1, draw(st.integers(2, 4))))
    hit = draw(st.sampled_from([Hit.AGREE, Hit.FIRST, Hit.RULE_ORDER]))
    return RuleBase("kb", facts, (Table(output, tuple(inputs), (output,), hit, rules),))


def quoted(text):
    return (
        '"'
        + "".join(char if char.isascii() and char.isalnum() else f"\\U{ord(char):08x}" for char in text)
        + '"'
    )


def declared(fact):
    domain = "type: number" if fact.numeric else f"values: [{', '.join(map(quoted, fact.values))}]"
    label = f", label: {quoted(fact.label)}" if fact.label else ""
    flags = f"optional: {json.dumps(fact.optional)}" + ", open: true" * fact.open
    return f"  {quoted(fact.name)}: {{{domain}, {flags}{label}}}\n"


@settings(max_examples=250)
@given(rule_bases(), st.sampled_from(["en", "zh"]))
def test_text_parses_back_to_the_same_rules(tmp_path, base, lang):
    (table,) = base.tables
    text = rules_text(base, lang).replace("\n", "\n      ")
    facts = "".join(map(declared, base.facts.values()))
    source = f"facts:\n{facts}tables:\n  {quoted(table.name)}:\n    rules: |\n      {text}"
    (read,) = link("kb", [(tmp_path / "kb.yaml", source)], {}).tables
    assert read.hit == table.hit
    assert [(r.id, r.boxes, r.outcome) for r in read.rules] == [
        (r.id, r.boxes, r.outcome) for r in table.rules
    ]


def test_the_saved_text_of_induced_rules_works_as_a_policy(cli, example):
    folder = example("configurator")
    cli("compile", folder, "--lang", "zh")
    assert "如果 出钞容量 = large 则 系列 = JL302" in (folder / "compiled" / "rules.txt").read_text()
    induced = kbc.compile(folder).base.tables[0]
    file = folder / "configurator.yaml"
    head = file.read_text().split("    cases: |")[0]
    file.write_text(head + "    rules: compiled/rules.txt\n")
    policy = kbc.compile(folder).base.tables[0]
    assert [(r.boxes, r.outcome) for r in policy.rules] == [(r.boxes, r.outcome) for r in induced.rules]
    assert policy.hit == "agree"
    assert "overwrite a file that it reads" in cli("compile", folder).err


def test_emitted_text_names_the_blanks_that_its_rules_do_not_show(write):
    cases = "a | b | d\\nx | p | u\\nx | ? | u\\ny | p | v\\ny | q | w"
    text = kbc.compile(write(f'tables: {{t: {{cases: "{cases}"}}}}')).text()
    assert "declare `optional: true` for: b\n" in text
