"""A rule base as people and other programs read it: If-Then text, and the JSON of `kbc compile`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kbc.model.facts import Fact
from kbc.model.rules import Conditions, Rule, RuleBase, Table
from kbc.model.spelling import Language, spell_cell, spell_rule
from kbc_grammar.diagnostics import counted, printable
from kbc_grammar.quoting import quote

TEXT_FORMAT = 1


def rule_remark(table: Table, rule: Rule, lang: Language = "en") -> str:
    """A rule's id, and its support if it was induced."""
    parts = [printable(rule.id)]
    if table.evidence:
        parts.append(f"{rule.support:,} 个案例" if lang == "zh" else counted(rule.support, "case"))
    if rule.confidence is not None:
        parts.append(f"{rule.confidence:.0%}" + (" 正确" if lang == "zh" else " right"))
    return "; ".join(parts)


def rules_text(base: RuleBase, lang: Language = "en") -> str:
    """Every table as If-Then text, which `rules:` takes as it is."""
    lines = [f"# kbc rules, format {TEXT_FORMAT}"]
    for table in base.tables:
        lines += ["", f"TABLE {quote(table.name)}", f"HIT {table.hit}"]
        if names := _unsaid_missing(base.facts, table):
            lines.append(
                f"# To use these as a policy, declare `optional: true` for: {', '.join(map(quote, names))}"
            )
        for rule in table.rules:
            lines.append(f"{spell_rule(base.facts, table, rule, lang)}  # {rule_remark(table, rule, lang)}")
    return "\n".join(lines) + "\n"


def _unsaid_missing(facts: Mapping[str, Fact], table: Table) -> list[str]:
    """The tested facts for which a blank is `missing` here, though no rule's text would make it so."""
    doubted = [name for name in table.inputs if name in table.missing and not facts[name].optional]
    boxes = [box for rule in table.rules for box in rule.boxes] if doubted else []
    named = ((name, {box[name].missing for box in boxes if name in box}) for name in doubted)
    return [name for name, admitted in named if admitted == {False} and table.evidence]


def table_summary(facts: Mapping[str, Fact], table: Table, lang: Language = "en") -> dict[str, Any]:
    """A policy has no cases to analyse, so its core and reducts are empty."""
    evidence = table.evidence
    summary: dict[str, Any] = {
        "inputs": table.inputs,
        "outputs": table.outputs,
        "hit": table.hit,
        "core": evidence.core if evidence else (),
        "reducts": evidence.reducts if evidence else (),
        "complete": evidence.complete if evidence else True,
    }
    if evidence:
        summary |= {
            "count": evidence.count,
            "contradicted": evidence.contradicted,
            "contradictions": [found._asdict() for found in evidence.contradictions],
            "beta_reducts": evidence.beta_reducts,
            "beta_complete": evidence.beta_complete,
            "outvoted": evidence.outvoted,
        }
    return summary | {"rules": [_rule_summary(facts, table, rule, lang) for rule in table.rules]}


def _rule_summary(facts: Mapping[str, Fact], table: Table, rule: Rule, lang: Language) -> dict[str, Any]:
    """Of a rule with alternatives, `if` holds what they share, and `any` what each adds."""

    def spelled(box: Conditions) -> dict[str, str]:
        return {name: spell_cell(facts[name], cell) for name, cell in box.items()}

    first, *others = rule.boxes
    shared = {name: cell for name, cell in first.items() if all(box.get(name) == cell for box in others)}
    rests = [{name: cell for name, cell in box.items() if name not in shared} for box in rule.boxes]
    outcome = zip(table.outputs, rule.outcome, strict=True)
    summary = {
        "id": rule.id,
        "text": spell_rule(facts, table, rule, lang),
        "if": spelled(shared),
        **({"any": [spelled(rest) for rest in rests]} if others else {}),
        **({"else": True} if rule.otherwise else {}),
        "then": {name: facts[name].external(value) for name, value in outcome},
        "support": rule.support,
    }
    if rule.confidence is not None:
        summary["confidence"] = rule.confidence
    return summary | ({"cases": rule.cases} if table.evidence else {})
