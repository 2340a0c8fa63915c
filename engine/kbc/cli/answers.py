"""A decision and its reasons, as a person reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kbc.cli.terminal import Style, say
from kbc.model.facts import Fact
from kbc.model.rules import Rule, RuleBase, Status, Table
from kbc.model.spelling import Language, spell_condition, spell_domain, spell_name, spell_rule
from kbc.runtime.answers import Answer
from kbc.runtime.explain import Reason
from kbc_grammar.diagnostics import counted, listed
from kbc_grammar.quoting import quote

if TYPE_CHECKING:
    from kbc.analysis.why_not import Detour

_STYLES: dict[Status, Style] = {Status.DECIDED: "green", Status.NEEDS: "yellow"}
_RULES_SHOWN = 12


def show_answer(base: RuleBase, answer: Answer, reasons: Sequence[Reason], lang: Language = "en") -> None:
    """The status first, then the values, what is still open, and each table's reasons."""
    facts, values = base.facts, answer.values
    settled = {name for verdict in answer.verdicts.values() for name, _ in verdict.settled}

    def setting(name: str) -> str:
        return f"{spell_name(facts[name], lang)} = {_spelled(facts[name], values[name])}"

    headline = {
        Status.DECIDED: ", ".join(setting(name) for name in base.finals if name in values)
        or "every final output is assumed, so no rule has a say",
        Status.NEEDS: ", ".join(
            spell_name(facts[name], lang) if name in facts else name for name in answer.needs
        ),
        Status.NO_RULE: "no rule applies",
        Status.CONFLICT: "rules that disagree apply",
        Status.INVALID: listed(problem.message for problem in answer.problems[:1]),
    }[answer.status]
    say(f"{answer.status}: {headline}", _STYLES.get(answer.status, "red"))
    for place, problem in enumerate(answer.problems):
        for line in [problem.message] * bool(place) + problem.hint.splitlines():
            say(f"  {line}")
    for name in values:
        if name not in settled:
            say(f"  {setting(name)}, its value when undecided")
        elif answer.status is not Status.DECIDED or name not in base.finals:
            say(f"  {setting(name)}")
    for name, candidates in answer.candidates.items():
        values_of = listed(_spelled(facts[name], value) for value in candidates)
        say(f"  {spell_name(facts[name], lang)} may be: {values_of}")
    for name in answer.needs:
        say(f"  give {_wanted(facts[name], lang)}" if name in facts else f"  give {name}: a file")
    if not answer.exact:
        say("  there are too many completions to settle this exactly; some of these may not matter")
    for reason in reasons:
        if lines := _reason(facts, reason, lang):
            say(f"\n{reason.verdict.table.name}: {reason.verdict.status}", "bold")
            say("\n".join(f"  {line}" for line in lines))


def _spelled(fact: Fact, value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_spelled(fact, item) for item in value)}]"
    return str(value) if fact.numeric else quote(str(value))


def _wanted(fact: Fact, lang: Language) -> str:
    domain = spell_domain(fact) if fact.numeric else listed(fact.values) + ", or any other" * fact.open
    return f"{spell_name(fact, lang)}: {domain}" + (f", or {listed(fact.levels)}" if fact.levels else "")


def _reason(facts: Mapping[str, Fact], reason: Reason, lang: Language) -> list[str]:
    verdict, table, lines = reason.verdict, reason.verdict.table, []
    for rule in verdict.rules[:_RULES_SHOWN]:
        lines += [spell_rule(facts, table, rule, lang), f"  {_origin(table, rule)}"]
    if len(verdict.rules) > _RULES_SHOWN:
        lines.append(f"and {len(verdict.rules) - _RULES_SHOWN:,} more")
    if verdict.inherited:
        lines.append(f"it depends on {listed(reason.causes) or 'an earlier table'}, which gave no value")
    elif verdict.status is Status.NO_RULE and verdict.rules:
        lines.append(f"the result is not {spell_domain(facts[table.outputs[0]])}")
    elif verdict.status is Status.DECIDED and not verdict.rules:
        lines.append("no rule applies, so nothing is collected")
    lines += ["the nearest rules:"] * bool(reason.nearest)
    for rule, failing in reason.nearest:
        fails = " and ".join(spell_condition(facts[name], cell, lang) for name, cell in failing.items())
        lines += [spell_rule(facts, table, rule, lang), f"  fails {fails}; {_origin(table, rule)}"]
    if reason.cases == ():
        lines.append("no case matches this input" + ": the rules generalize to it" * bool(verdict.rules))
    elif reason.cases and verdict.status is not Status.NEEDS:
        names = listed((case.name or case.line for case in reason.cases), 6)
        kind = "" if reason.cases[0].name else f"on line{'s' * (len(reason.cases) > 1)} "
        lines.append(f"this input matches the case{'s' * (len(reason.cases) > 1)} {kind}{names}")
    return lines


def _origin(table: Table, rule: Rule) -> str:
    """A rule's id, and the line on which it was written or the cases from which it was induced."""
    if not table.evidence:
        return f"{rule.id}, at {rule.span.file}:{rule.span.line}" if rule.span else rule.id
    lines = ", ".join(map(str, rule.cases[:8])) + ", ..." * (len(rule.cases) > 8)
    where = (
        f": {table.evidence.file or 'the table'}, line{'s' * (len(rule.cases) > 1)} {lines}" if lines else ""
    )
    right = "" if rule.confidence is None else f" ({rule.confidence:.0%} right)"
    return f"{rule.id}, from {counted(rule.support, 'case')}{right}{where}"


def show_detour(base: RuleBase, wish: str, detour: Detour | None, lang: Language) -> None:
    """Say what it would take for `wish`, such as `pocket = atm`, to come true."""
    if detour is None:
        say(f"\nthe rules decide {wish} for no input", "bold")
        return
    changes, supply = (
        [f"  {spell_condition(base.facts[name], cell, lang)}" for name, cell in part.items()]
        for part in (detour.changes, detour.supply)
    )
    cost = f"{counted(len(changes), 'change')}:" if changes else "no change"
    say(f"\n{wish} would take {cost}", "bold")
    for line in changes + ["provided that it turns out that:"] * bool(supply) + supply:
        say(line)
