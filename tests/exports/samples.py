"""Random rule bases with awkward names, and inputs for them: complete, incomplete and invalid."""

import random
from dataclasses import replace

from hypothesis import strategies as st

from kbc.model.atoms import Space
from kbc.model.cells import Cell, Interval, before
from kbc.model.facts import Fact
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.model.values import tidy_number
from tests.oracles.bases import random_base, random_input


def spoiled(rng, base):
    """An input with one value that is at or past the edge of its domain, or spelled another way."""
    given = random_input(rng, base, complete=True)
    fact = base.facts[rng.choice(base.inputs)]
    if fact.kind == "number":
        given[fact.name] = rng.choice(
            [-0.5, 1.5, 3.0000000000000004, 1.9999999999999998, 1e300, float("inf")]
        )
    elif fact.kind == "symbol":
        given[fact.name] = rng.choice(["typo", "", "?"])
    return given


def sample(seed, count=24):
    rng = random.Random(seed)
    base = random_base(rng, awkward=seed % 4 > 0, most_tables=4)
    complete = [random_input(rng, base, complete=True) for _ in range(count * 2 // 3)]
    others = [make(rng, base) for make in (random_input, spoiled) for _ in range(count // 6)]
    return base, complete + others


samples = st.integers(0, 2**32).map(sample)


def edge_inputs(base, count, seed=0):
    """Complete inputs for any rule base. A number is at or near a cut that the rules make."""
    rng, axes = random.Random(seed), Space(base).axes

    def pick(axis):
        if not axis.size:
            return None
        atom = rng.randrange(axis.size)
        choices = [axis.example(1 << atom)]
        if axis.fact.numeric:
            low, high = axis.edges[atom : atom + 2]
            ends = [low, high - 1 if axis.fact.discrete else before(high)]
            choices += [tidy_number(end) for end in ends if end == 0 or 1e-300 < abs(end) < 1e15]
        return axis.fact.external(rng.choice(choices))

    return [
        {name: pick(axis) for name, axis in axes.items() if name not in base.producers} for _ in range(count)
    ]


def wide_base(hit, count, seed=0):
    """One table of many rules over symbols and numbers. Each rule matches about 2 in `count` inputs."""
    rng = random.Random(seed)
    facts = {f"s{n}": Fact(f"s{n}", values=tuple("abcdefgh")) for n in range(2)}
    facts |= {"n": Fact("n", "number"), "out": Fact("out", "number")}

    def rule(number):
        low = rng.randrange(1000)
        box = {name: Cell(frozenset(rng.sample("abcdefgh", 2))) for name in ("s0", "s1")}
        box["n"] = Cell.of_intervals([Interval(float(low), low + 32_000 / count)])
        return Rule(f"t.{number}", (box,), (rng.randrange(count),))

    table = Table("t", ("s0", "s1", "n"), ("out",), Hit(hit), tuple(map(rule, range(1, count + 1))))
    return RuleBase("wide", facts, (table,))


HOSTILE = (
    "a\0b", "two\nlines", "back\\", "??/", "*/", "/*", "--", "'; DROP TABLE cases; --", '"""', "{{ 1 }}",
    "$1", "%s", "=1+1", "<r>x</r>", "_x000D_", "]]>", "\u202eright", "a\tb", " lead", "\U000e0001", "Size",
    "size", "ELSE", "-", "?", "missing", "null", "HIT first", "# no", "|", "010", "1e3", "true", "errno",
    "a.b", "x" * 70, "x" * 71, "[link](a)",
)  # fmt: skip


def renamed(base, rng, texts=HOSTILE, any_name=True):
    """The same rules with other names and values. Unless `any_name`, SQL can keep each name as it is."""
    fit = [
        text
        for text in texts
        if any_name or (text.isprintable() and text not in ("Size", "true") and len(text) < 40)
    ]
    names = dict(zip(base.facts, rng.sample(fit, len(base.facts)), strict=True))
    values = {
        name: dict(zip(fact.values, rng.sample(texts, 3), strict=False)) for name, fact in base.facts.items()
    }

    def cell(name, cell):
        return replace(cell, symbols=frozenset(map(values[name].get, cell.symbols)))

    def rule(table, rule):
        boxes = tuple({names[name]: cell(name, each) for name, each in box.items()} for box in rule.boxes)
        outcome = tuple(
            values[name].get(value, value) for name, value in zip(table.outputs, rule.outcome, strict=True)
        )
        return replace(rule, boxes=boxes, outcome=outcome)

    def table(table, title):
        inputs, outputs, missing = (
            tuple(map(names.get, some)) for some in (table.inputs, table.outputs, table.missing)
        )
        undecided = {names[name]: values[name].get(value, value) for name, value in table.undecided.items()}
        rules = tuple(replace(rule(table, each), id=f"{title}.{n}") for n, each in enumerate(table.rules, 1))
        return Table(title, inputs, outputs, table.hit, rules, frozenset(missing), undecided)

    facts = {
        names[name]: replace(fact, name=names[name], values=tuple(values[name].values()), words={})
        for name, fact in base.facts.items()
    }
    return RuleBase(
        rng.choice(texts), facts, tuple(map(table, base.tables, rng.sample(texts, len(base.tables))))
    )


KINDS = """
    facts:
      share: {range: "(0..1]", levels: {low: "< 0.4", high: ">= 0.4"}, optional: true}
      items: {integer: true}
      day: {type: date}
      colour: {values: "red, 100", open: true, words: {warm: red}}
      paid: {values: "true, false"}
    tables:
      due:
        decides: [due, fee]
        undecided: {due: 2030-01-01}
        rules: |
          | day           | paid  | due        | fee                 |
          | < 2026-03-01  | -     | 2026-03-31 | 0.30000000000000004 |
          | >= 2026-03-01 | false | 2026-12-31 | 1e300               |
      total:
        hit: collect sum
        rules: |
          | share   | items | colour | total |
          | high    | -     | -      | 0.1   |
          | missing | -     | -      | -7    |
          | -       | > 2   | -      | 0.2   |
          | -       | -     | red    | 1000  |
          | -       | -     | 100    | 3e9   |
      dates:
        hit: rule order
        rules: |
          | due          | fee   | total | dates      |
          | > 2026-06-01 | -     | -     | 2027-01-01 |
          | -            | > 0.3 | -     | 2027-01-02 |
          | -            | -     | 0.3   | 2027-01-03 |
"""
"""Each kind of fact as an input, and as an output that another table reads."""

SPELLINGS = {
    "share": [
        "0.4",
        " .4 ",
        "4e-1",
        "0",
        "1.01",
        "LOW",
        "high",
        "",
        "?",
        "abc",
        "0x1",
        "1_0",
        "inf",
        "1e999",
        None,
    ],
    "items": ["3", "3.0", "2.5", "+3", "3 apples", "1e18"],
    "day": [
        "2026-03-01",
        "2024-02-29",
        "2026-02-29",
        "2026-13-01",
        "0000-01-01",
        "2026-3-1",
        "20260301",
        "now",
    ],
    "colour": ["red", " RED ", "100", "100.0", "0100", "blue", "warm", "Warm", "", "Missing"],
    "paid": ["true", "FALSE", "yes", "t", "2"],
}
"""Text for the facts of KINDS: right, right but for its spelling, blank and wrong."""

PLACES = """
    facts:
      place:
        values: 'Österreich, "New York", 20, 0.5, Gießen, Москва, istanbul, "é*[?]^\\\\", 한글, "东京(1)"'
        open: true
    tables:
      risk:
        hit: first
        rules: |
          IF place in {Österreich, 20, Москва, 한글} THEN risk = high
          IF place in {"New York", 0.5, Gießen, istanbul, "é*[?]^\\\\", "东京(1)"} THEN risk = some
          ELSE risk = low
"""
AGREED_PLACES = [
    "ÖSTERREICH", " österreich ", "new york", "20.00", "2e1", "+20", ".50", "020", "21", "GIESSEN", "gießen",
    "МОСКВА", "É*[?]^\\", "É.[?]^\\", "İSTANBUL", "Zürich", "Özil", "Straße", "Мама",
    "北京", "서울", "हिन्दी", "sing",
]  # fmt: skip
"""Other spellings of the values of PLACES, and values that it does not list."""
DOUBTFUL_PLACES = [
    "O\u0308sterreich", "New  York", "New\xa0York", "New York\t", "New York\n", "２０", "？", "\u3000",
    "Gieſſen", "GIEẞEN", "东京（1）", "\u1112\u1161\u11ab글", "miſſing", "𝐢stanbul",
]  # fmt: skip
"""Spellings that only Unicode normalization tells from a value that is not listed."""

BLANK_CASES = "n,s,empty,y\n1,a,?,p\n?,a,?,q\n3,?,?,r\n3,b,?,p\n"
BLANK_INPUTS = [{"n": n, "s": s, "empty": None} for n in (None, 1, 3) for s in (None, "a", "b")]
