"""Rules that apply together and disagree."""

from __future__ import annotations

from collections.abc import Iterator

from kbc.analysis.findings import WORK, Finding, Severity, gathered
from kbc.analysis.reach import describe, showing
from kbc.model.atoms import bits
from kbc.model.rules import Hit, RuleBase
from kbc.model.spelling import spell_outcome
from kbc.runtime.completions import Chain
from kbc.runtime.matching import Matcher
from kbc.runtime.splitting import Budget
from kbc_grammar.diagnostics import KbcError

_REFUSED = 20


def conflicts(chain: Chain, matcher: Matcher, budget: Budget) -> Iterator[Finding]:
    """Each pair of rules that conflict for some input. There may be quadratically many."""
    table, facts = matcher.table, chain.base.facts
    severity: Severity = "note" if table.evidence else "error" if table.hit is Hit.UNIQUE else "warning"
    hint = "" if table.evidence else "narrow one of them, or let the first win with `hit: first`"
    reported = set()
    for bit, box in enumerate(matcher.boxes if matcher.agrees else ()):
        rivals = matcher.reach(box)[0] & ~matcher.alike[matcher.outcomes[bit]]
        for other in bits(rivals >> bit << bit):
            budget.spend()
            pair = matcher.rule_of[bit], matcher.rule_of[other]
            both = box | {name: mask & box.get(name, mask) for name, mask in matcher.boxes[other].items()}
            if pair not in reported and (example := showing(matcher, chain, both, budget)) is not None:
                reported.add(pair)
                rules = [table.rules[place] for place in pair]
                sides = " and ".join(f"{r.id} ({spell_outcome(facts, table, r.outcome)})" for r in rules)
                where = describe(chain, both, table.missing)
                message = f"{sides} conflict" + (f" where {where}" if where else "")
                yield Finding("conflict", severity, table.name, message, example, rules, hint=hint)


def refuse_conflicts(base: RuleBase) -> None:
    """Raise if the rows of a `unique` policy conflict, or cannot be shown not to."""
    tables = [table for table in base.tables if table.hit is Hit.UNIQUE]
    if not tables:
        return
    chain, found = Chain(base), []
    for table in tables:
        search = conflicts(chain, chain.matchers[table.name], Budget(WORK))
        found += gathered(search, table, "conflicts", "error", _REFUSED)
    if found:
        raise KbcError(finding.diagnostic() for finding in found)
