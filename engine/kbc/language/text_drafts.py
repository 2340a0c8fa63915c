"""If-Then text, parsed into a draft."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from kbc import limits
from kbc.language.drafts import Draft, Mention, Row, Setting
from kbc.language.entries import TableEntry
from kbc.language.names import Names
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems, Span, did_you_mean, listed
from kbc_grammar.parser import one_line, parse_statement, statements
from kbc_grammar.syntax import Heading, IfThen, Term
from kbc_grammar.text import Text

_FOREIGN_COMMENT = re.compile(r"(\s(//|/\*|--)|;\s|(?<!:)//\s).*")


def draft_text(entry: TableEntry, text: Text, names: Names, problems: Problems) -> Draft:
    draft = Draft(entry, entry.hit, outputs={names.resolve(name.value): name.span for name in entry.decides})
    known = len(problems.found)
    parsed = list(_section(entry, text, problems))
    written = {term.text for _, part in parsed if isinstance(part, IfThen) for term in _facts_named(part)}
    resolved = {name: names.resolve(name, written) for name in written}
    for source, statement in parsed:
        with problems.at(source.span):
            if isinstance(statement, Heading):
                draft.state_hit(statement.term, source)
            else:
                draft.rows.append(_text_row(draft, source, statement, resolved))
    if not draft.rows:
        reported = len(problems.found) > known
        raise KbcError(() if reported else f"the table {entry.name} has no rules", entry.span)
    return draft


def _facts_named(rule: IfThen) -> Iterator[Term]:
    yield from (condition.fact for condition in syntax.conditions(rule.premise or syntax.ALWAYS))
    yield from (name for name, _ in rule.settings)


def _section(entry: TableEntry, text: Text, problems: Problems) -> Iterator[tuple[Text, IfThen | Heading]]:
    """The statements for this table: all of them, unless `TABLE` lines part the text into several."""
    sections: dict[str | None, list[tuple[Text, IfThen | Heading]]] = {}
    current: str | None = None
    sources = list(statements(text))
    limits.require(sum("=" in source.value for source in sources), limits.RULES, "rules", entry.span)
    for source in sources:
        with problems.at():
            for statement in parse_statement(source):
                if isinstance(statement, Heading) and statement.keyword == "table":
                    current = statement.term.text
                else:
                    sections.setdefault(current, []).append((source, statement))
    yield from sections.pop(None, [])
    if len(sections) > 1 and entry.name not in sections:
        hint = f"it has {listed(sections)}; give this table one of those names"
        raise KbcError(f"this text has no rules for a table {entry.name}", entry.body.span, hint)
    yield from sections.get(entry.name) or next(iter(sections.values()), [])


def _text_row(draft: Draft, source: Text, rule: IfThen, resolved: Mapping[str, str]) -> Row:
    def place(term: Term) -> Span:
        return source.part(term.start, term.end).span

    if not draft.outputs:
        draft.outputs = {resolved[name.text]: place(name) for name, _ in rule.settings}
    settings: dict[str, Setting] = {}
    for term, value in rule.settings:
        name = resolved[term.text]
        if name not in draft.outputs:
            hint = did_you_mean(name, draft.outputs, "it decides")
            raise KbcError(f'"{term.text}" is not an output of {draft.entry.name}', place(term), hint)
        if name in settings:
            raise KbcError(f"this rule sets {name} twice", place(term))
        if not value.quoted and value.text.endswith((";", "；", "。")):
            hint = "a rule ends with its line; delete the sign, or put the value in quotes"
            raise KbcError(f'"{value.text[-1]}" would be part of this value', place(value), hint)
        if not value.quoted and (comment := _FOREIGN_COMMENT.search(value.text)):
            hint = 'start a comment with "# ", or put the value in quotes'
            raise KbcError(f'"{comment[0].strip()}" would be part of this value', place(value), hint)
        settings[name] = Setting(value, source)
    if unset := [name for name in draft.outputs if name not in settings]:
        raise KbcError(
            f"this rule does not set {listed(unset)}", hint="every rule sets all the table's outputs"
        )
    if rule.premise is None:
        return Row(source.part(rule.settings[0][0].start, len(source.value)), [], settings, otherwise=True)
    mentions = []
    for condition in syntax.conditions(rule.premise):
        mentions.append(Mention(resolved[condition.fact.text], condition.test, source))
        if mentions[-1].fact not in draft.inputs:
            draft.inputs[mentions[-1].fact] = place(condition.fact)
    written = one_line(source.value[: rule.settings[-1][1].end])
    return Row(source, mentions, settings, rule.premise, written)
