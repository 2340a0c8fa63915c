"""The passes that turn one table of cases into rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kbc import progress
from kbc.compiler import lineage
from kbc.compiler.inducing import Induced, choose_facts, drifted, induce
from kbc.compiler.updates import Cause, Findings, Update
from kbc.induction.refusal import PRUNE_HINT
from kbc.model.cases import Cases
from kbc.model.evidence import Evidence
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Hit, Table
from kbc.roughsets.classes import Classes, classes_of, contradictions
from kbc.roughsets.reducts import beta_reducts, find_reducts

_THIN = (30, 2)
"""From this many rules on, it is worth saying that most of them rest on no more than so many cases."""


@dataclass(frozen=True)
class Learned:
    table: Table
    facts: Mapping[str, Fact]
    """The facts whose `levels: auto` these cases settled."""
    update: Update | None = None
    """What became of the previous table, if there was one and its cases have changed."""


def learn(table: CaseTable, previous: Table | None = None, causes: Sequence[Cause] = ()) -> Learned:
    """Analyse a table's cases and induce its rules. What still holds of `previous` stays as it is.

    `causes` are the cases that came or went since then, if the caller knows them.
    """
    table, levelled = with_levels(table)
    earlier = previous.evidence if previous else None
    if previous and (same := lineage.unchanged(previous, table)):
        return Learned(same, levelled)

    classes = classes_of(table.cases)
    found = find_reducts(classes, witnesses=earlier.witnesses if earlier else (), brief=table.settings.prune)
    obstacle = lineage.obstacle(previous, table) if previous else ""
    facts = choose_facts(table, classes, None if obstacle else previous)
    if previous and not obstacle:
        obstacle = lineage.outside(previous, [table.inputs[fact] for fact in facts])
    induced = induce(table, classes, facts, found.indices[0], previous, afresh=bool(obstacle))

    precision = table.settings.precision
    beta = beta_reducts(classes, precision) if precision < 1 else None
    learned = table_of(
        table,
        classes,
        induced,
        Findings(found.core, found.reducts, found.complete),
        Findings(beta.core, beta.reducts, beta.complete) if beta else None,
        found.witnesses,
    )
    _advise(table, learned, induced)
    if not previous:
        return Learned(learned, levelled)
    update = lineage.update_between(previous, learned, table.cases, induced.misdecided, obstacle, causes)
    return Learned(learned, levelled, update)


def with_levels(table: CaseTable) -> tuple[CaseTable, dict[str, Fact]]:
    """The table with every `levels: auto` settled, and the facts that this concerns."""
    waiting = [c.fact.name for c in table.cases.columns if c.fact.auto_levels and not c.fact.levels]
    if not waiting:
        return table, {}
    from kbc.pruning.levels import with_auto_levels

    cases: Cases = with_auto_levels(table.cases)
    return replace(table, cases=cases), {c.fact.name: c.fact for c in cases.columns if c.fact.name in waiting}


def table_of(
    table: CaseTable,
    classes: Classes,
    induced: Induced,
    found: Findings,
    beta: Findings | None,
    witnesses: tuple[tuple[int, int], ...],
) -> Table:
    """The rules with their evidence."""
    cases, settings = table.cases, table.settings
    listed, contradicted = contradictions(classes)
    evidence = Evidence(
        digest=lineage.digest_of(table),
        settings=settings,
        file=cases.file,
        count=int(cases.weights.sum()),
        core=found.core,
        reducts=tuple(found.reducts),
        complete=found.complete,
        beta_reducts=tuple(beta.reducts) if beta else (),
        beta_complete=beta.complete if beta else True,
        contradictions=listed,
        contradicted=contradicted,
        outvoted=induced.outvoted,
        witnesses=witnesses,
        next_id=induced.next_id,
        fresh_rules=induced.fresh_rules,
        cases=cases,
    )
    hit = Hit.FIRST if settings.prune or settings.precision < 1 else Hit.AGREE
    missing = frozenset(column.fact.name for column in cases.columns if column.missing)
    parts = table.inputs, table.outputs, hit, induced.rules, missing, table.undecided, table.span
    return Table(table.name, *parts, evidence)


def _advise(table: CaseTable, learned: Table, induced: Induced) -> None:
    count, fresh = len(learned.rules), induced.fresh_rules
    if drifted(count, fresh):
        message = f"{table.name} has drifted to {count:,} rules, where a fresh start gives {fresh:,}"
        progress.note(message, hint="`kbc compile --fresh` starts over, with new ids")
    if not count and table.settings.precision < 1:
        message = f"no rule for {table.name} is right on {table.settings.precision:g} of its cases"
        progress.note(message, hint="lower `precision`, or add a fact that tells the cases apart")
    thin = sum(rule.support <= _THIN[1] for rule in learned.rules)
    if learned.hit is Hit.AGREE and count >= _THIN[0] and 2 * thin > count:
        message = (
            f"{thin:,} of the {count:,} rules of {table.name} rest on one or two cases, which may be noise"
        )
        progress.note(message, hint=PRUNE_HINT)
