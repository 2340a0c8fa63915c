"""The domains of facts that no declaration fixes: from cases, outputs and comparisons with numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from kbc import progress
from kbc.language.cells import refuse_commas_in_numbers
from kbc.language.declarations import Declaration
from kbc.language.drafts import Draft, Mention, Setting
from kbc.language.slips import refuse_ends, refuse_outputs, refuse_phrases, refuse_strays
from kbc.model.facts import Fact, Kind, loose_key
from kbc.model.values import fold, natural_order, parse_date, plain_number
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Span, nearest
from kbc_grammar.quoting import quote


@dataclass
class Usage:
    """All that the tables say of one fact."""

    span: Span | None = None
    column: bool = False
    """It heads a column of a grid."""
    shown: dict[str, None] = field(default_factory=dict)
    """The values in inline cases and in outputs."""
    tested: dict[str, None] = field(default_factory=dict)
    """The values that policies compare it with."""
    ends: dict[str, None] = field(default_factory=dict)
    """The ends of intervals."""
    outputs: list[Setting] = field(default_factory=list)
    cases: list[Setting] = field(default_factory=list)
    """The cells of inline cases that hold one value."""
    tests: list[Mention] = field(default_factory=list)
    """The cells and conditions that hold more."""
    found: list[Fact] = field(default_factory=list)
    """The fact as each file of cases has it."""


def usages(drafts: Iterable[Draft], from_files: Iterable[Fact]) -> dict[str, Usage]:
    uses: dict[str, Usage] = defaultdict(Usage)
    for draft in drafts:
        for name, span in {**draft.inputs, **draft.outputs}.items():
            uses[name].span = uses[name].span or span
        for row in draft.rows:
            for name, setting in row.settings.items():
                if not setting.term.is_any and not setting.term.is_missing:
                    uses[name].shown[setting.term.text] = None
                    uses[name].outputs.append(setting)
            for mention in row.mentions:
                use = uses[mention.fact]
                use.column |= row.premise is None
                if not isinstance(mention.test, syntax.Term):
                    use.tests.append(mention)
                elif draft.entry.induced and not mention.test.is_any and not mention.test.is_missing:
                    use.cases.append(Setting(mention.test, mention.text))
                for term, is_end in syntax.terms(mention.test):
                    if not term.is_any and not term.is_missing:
                        (use.shown if draft.entry.induced else use.tested)[term.text] = None
                        use.ends.update({term.text: None} if is_end else {})
    for fact in from_files:
        uses[fact.name].found.append(fact)
    return uses


def infer(name: str, use: Usage, declaration: Declaration | None, known: Collection[str]) -> Fact:
    """The fact that fits its usage. `known` holds the other facts' names, for a hint."""
    fact = declaration.fact if declaration else Fact(name)
    words: Mapping[str, object] = declaration.words if declaration else {}
    shown, tested = ([text for text in texts if text not in words] for texts in (use.shown, use.tested))
    found = [each for each in use.found if each.numeric or each.values]
    fact = _with_unit(fact, found, declaration.key.span if declaration else use.span)
    if not (declaration and declaration.typed):
        kinds = {each.kind for each in found} | {_kind(text, fact) for text in use.ends or shown}
        kinds = kinds or {_kind(text, fact) for text in tested}
        if len(kinds) == 1 and kinds != {"symbol"}:
            return replace(fact, kind=kinds.pop())
        for _, test, text in use.tests:
            refuse_commas_in_numbers(test, text)
        refuse_outputs(name, use.outputs, known)
        refuse_strays(name, [cell for cell in use.cases if cell.term.text not in words])
        if use.cases and not found:
            refuse_phrases(use.tests, [*use.cases, *use.outputs])
        if not shown and not found:
            refuse_ends(name, use.tests, known)
    if tested and not shown and not found and not fact.open:
        close = nearest(name, (other for other in known if other != name), 0.75)
        offer = f"{quote(name)}: {{values: '{', '.join(map(quote, tested)).replace(chr(39), chr(39) * 2)}'}}"
        hint = f'did you mean "{close}"?\n' if close else ""
        hint += f"to keep a typo from passing for a value, list them all under `facts:`\n  {offer}"
        hint += "\nif it is a column of remarks, name it under `ignore:` in its table" * use.column
        raise KbcError(f"{name} is not declared", use.span, hint)
    for each in (each for each in found if each.numeric):
        hint = "declare its `values`, or its `type` as number or date"
        raise KbcError(f"{name} is a {each.kind} in one table, and something else in another", use.span, hint)
    values = _symbols(name, shown + tested * fact.open, found, use.span)
    return replace(fact, values=values, open=fact.open or not (values or use.found))


def _with_unit(fact: Fact, found: Iterable[Fact], span: Span | None) -> Fact:
    """`fact` with the unit that stands beside its numbers in files of cases."""
    units = [*dict.fromkeys(each.unit for each in (fact, *found) if each.unit)]
    if units[1:]:
        hint = "kbc converts no units: write all its numbers, and its `unit`, in one"
        raise KbcError(f"{fact.name} is measured in both {units[0]} and {units[1]}", span, hint)
    return replace(fact, unit="".join(units))


def _kind(text: str, fact: Fact) -> Kind:
    number = fact.number_in(text) if fact.unit else plain_number(text)
    return "number" if number is not None else "symbol" if parse_date(text) is None else "date"


def note_namesakes(
    uses: Mapping[str, Usage],
    declarations: Mapping[str, Declaration],
    fixed: Collection[str],
    outputs: Set[str],
) -> None:
    """A heading or a comparison is enough to make a fact, so a slip in a name makes a second one."""
    undeclared = [name for name in uses if name not in declarations and name not in fixed]
    for name, declaration in declarations.items():
        if name not in uses and (close := nearest(name, undeclared, 0.5)):
            progress.note(f"no table has the fact {name}", declaration.key.span, f'did you mean "{close}"?')
    decided = {fold(name): name for name in sorted(outputs)}
    for name in (name for name in undeclared if name not in outputs):
        close = decided.get(fold(name))
        if not (close or uses[name].shown or uses[name].found or any(map(str.isdigit, name))):
            close = nearest(name, (other for other in uses if other != name), 0.8)
        if close:
            hint = f"if they are one, spell them alike; to keep them apart without this note, declare {name}"
            progress.note(f'"{name}" is taken for another fact than "{close}"', uses[name].span, hint)


def _symbols(name: str, typed: Sequence[str], found: Sequence[Fact], span: Span | None) -> tuple[str, ...]:
    """Typed text stays as it is, but a number is one symbol, and a file follows the spelling seen before."""
    values: dict[str, None] = {}
    spelled: dict[str, str] = {}
    for text in typed:
        first = spelled.setdefault(loose_key(text), text)
        if first != text and plain_number(text) is not None:
            continue
        if first != text and text not in values:
            hint = (
                "if they are one, spell them alike; to keep them apart without this note, declare the values"
            )
            progress.note(f'{name} has both "{first}" and "{text}"', span, hint)
        values[text] = None
    for fact in found:
        values |= {text: None for text in fact.values if loose_key(text) not in spelled}
        spelled |= {loose_key(text): text for text in fact.values}
    return tuple(sorted(values, key=natural_order))
