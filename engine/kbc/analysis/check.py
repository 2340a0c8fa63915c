"""The passes of `kbc check`."""

from __future__ import annotations

from kbc import progress
from kbc.analysis.assertions import prove
from kbc.analysis.conflicts import conflicts
from kbc.analysis.findings import WORK, Finding, Report, Severity, gathered
from kbc.analysis.gaps import gaps
from kbc.analysis.reach import trials
from kbc.analysis.rows import idle_rows, mergeable_rows
from kbc.analysis.usage import unreachable, unused_facts
from kbc.model.atoms import Box
from kbc.model.rules import Table
from kbc.runtime.completions import Chain
from kbc.runtime.decider import Decider
from kbc.runtime.splitting import Budget
from kbc_grammar.diagnostics import Span, counted, listed

LISTED = 100
"""The most findings of one kind in one policy."""
NOTED = 5
"""The same for induced rules, whose gaps and overlaps are countless and expected."""
_ORDER = {"error": 0, "warning": 1, "note": 2}


def check(decider: Decider) -> Report:
    """Everything that can be found without running an input, the worst first."""
    base, findings, proven = decider.base, [], []
    with progress.task("Checking", len(base.tables) + len(base.assertions)) as advance:
        tried = trials(decider.chain)
        for table in base.tables:
            findings += _check_table(decider.chain, table, tried)
            advance(1)
        for assertion in base.assertions:
            finding = prove(decider, assertion, Budget(4 * WORK))
            findings += [finding] if finding else []
            proven += [assertion.text] if not finding or finding.severity == "note" else []
            advance(1)
    findings += unused_facts(base)
    return Report(tuple(sorted(findings, key=lambda finding: _ORDER[finding.severity])), tuple(proven))


def _check_table(chain: Chain, table: Table, tried: list[Box]) -> list[Finding]:
    matcher = chain.matchers[table.name]
    doubt: Severity = "note" if table.evidence else "warning"
    most, work = (NOTED, WORK // 10) if table.evidence else (LISTED, WORK)
    found = _contradictions(table)
    found += gathered(conflicts(chain, matcher, Budget(work)), table, "conflicts", doubt, most)
    found += gathered(gaps(chain, matcher, Budget(work)), table, "gaps", doubt, most)
    found += gathered(
        unreachable(chain, matcher, tried, Budget(work)), table, "unreachable rows", "note", most
    )
    if not table.evidence:
        budget = Budget(work + 200 * len(table.rules))
        idle = gathered(idle_rows(chain, matcher, budget), table, "needless rows", "note", len(table.rules))
        named = {finding.rules[0].id for finding in idle if finding.rules}
        found += reversed(idle)
        found += gathered(mergeable_rows(chain, matcher, named), table, "rows that could merge", "note", most)
    return found


def _contradictions(table: Table) -> list[Finding]:
    evidence = table.evidence
    if not evidence or not evidence.contradictions:
        return []
    groups = [f"lines {listed(found.lines, 6)}" for found in evidence.contradictions[:NOTED]]
    message = f"{table.name} has {counted(evidence.contradicted, 'contradiction')}: {'; '.join(groups)}"
    span = Span(evidence.file, evidence.contradictions[0].lines[0]) if evidence.file else None
    hint = "these cases have the same facts and different decisions"
    return [Finding("contradiction", "note", table.name, message, span=span, hint=hint)]
