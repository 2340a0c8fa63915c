"""A document to read and review: the facts, and each table as a grid."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kbc.exports.formats import MARK, Options
from kbc.model.facts import Fact
from kbc.model.policies import grid, piped, spell_level
from kbc.model.rules import Hit, RuleBase, Table
from kbc.model.spelling import spell_cell, spell_domain, spell_value
from kbc_grammar.quoting import quote

_MEANINGS = {
    Hit.UNIQUE: "Rows overlap only where they agree.",
    Hit.AGREE: "All rows that apply must agree; where they do not, the answer is a conflict.",
    Hit.FIRST: "The first row that applies decides.",
    Hit.PRIORITY: "Of the rows that apply, the one whose value is listed first decides.",
    Hit.COLLECT: "Each row that applies adds to a list.",
    Hit.RULE_ORDER: "Each row that applies adds to a list, in the order of the rows.",
    Hit.OUTPUT_ORDER: "Each row that applies adds to a list, in the order of the values.",
    Hit.SUM: "The rows that apply are added up.",
    Hit.MIN: "Of the rows that apply, the least decides.",
    Hit.MAX: "Of the rows that apply, the greatest decides.",
    Hit.COUNT: "The answer is the number of different values in the rows that apply.",
}
_MARKUP = re.compile(
    r"[\\`*\[\]|~$&#@]|<(?![\s=]|$)|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE
)


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    facts = [[_named(fact), _domain(fact), _origin(base, fact.name)] for fact in base.facts.values()]
    blocks = [
        f"<!-- {MARK}. -->",
        f"# {_plain(base.name)}",
        "## Facts",
        _grid([["fact", "values", "comes from"], *facts]),
    ]
    for table in base.tables:
        blocks += _table(base, table)
    if base.assertions:
        blocks += [
            "## Assertions",
            "\n".join(f"- Asserted: {_plain(claim.text)}" for claim in base.assertions),
        ]
    return {".md": "\n\n".join(blocks) + "\n"}


def _plain(text: str) -> str:
    """Text that no renderer takes for markup, a link or HTML."""
    line = "".join(char if char.isprintable() else " " for char in text)
    return _MARKUP.sub(lambda found: "&lt;" if found[0] == "<" else "\\" + found[0], line)


def _grid(rows: Sequence[Sequence[str]]) -> str:
    heading, *lines = piped(
        [[_plain(cell) for cell in row] for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]]
    )
    return "\n".join([heading, *lines])


def _named(fact: Fact) -> str:
    return quote(fact.name) + f" ({fact.label})" * bool(fact.label)


def _domain(fact: Fact) -> str:
    symbols = (" < " if fact.ordered else ", ").join(map(quote, fact.values))
    parts = [f"{spell_domain(fact)} {fact.unit}".strip() if fact.numeric else symbols]
    parts += ["any other value"] * fact.open + ["may be missing"] * fact.optional
    parts += [f"{quote(name)} is {spell_level(fact, name)}" for name in fact.levels]
    parts += [f"{quote(word)} means {spell_cell(fact, cell)}" for word, cell in fact.words.items()]
    return "; ".join(filter(None, parts))


def _origin(base: RuleBase, name: str) -> str:
    if name in base.producers:
        return f"the table {quote(base.producers[name].name)}"
    return next(
        (f"the source {quote(source.name)}" for source in base.sources if name in source.facts), "the caller"
    )


def _table(base: RuleBase, table: Table) -> Iterator[str]:
    yield f"## Table {_plain(table.name)}"
    said = [f"Hit policy: {table.hit}.", _MEANINGS[table.hit]]
    for name, value in table.undecided.items():
        said.append(f"If it does not decide, {quote(name)} is {spell_value(base.facts[name], value)}.")
    if table.evidence:
        said.append(f"The rules are induced from {table.evidence.count:,} cases.")
    yield _plain(" ".join(said))
    rules, (heading, *rows) = grid(base, table)
    lines = [
        [
            "rule",
            *heading[: len(table.inputs)],
            *(f"→ {name}" for name in heading[len(table.inputs) :]),
            "support",
        ]
    ]
    lines += [[rule.id, *row, f"{rule.support:,}"] for rule, row in zip(rules, rows, strict=True)]
    yield _grid(lines if table.evidence else [line[:-1] for line in lines])
