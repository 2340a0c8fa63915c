"""How a table of cases relates to the rules that it had before."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from kbc.compiler.updates import Cause, Change, Findings, Update, changes_between
from kbc.induction.matching import Matcher
from kbc.model.cases import Cases, Column
from kbc.model.cells import Cell
from kbc.model.evidence import CELLS_KEPT, Case, Contradiction, Evidence
from kbc.model.facts import Entry, Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Rule, Table
from kbc_grammar.diagnostics import listed

_FRAME_DIGITS = 12
_CAUSE_TESTS = 10_000_000
"""Cases times conditions: how far the search for the cause of each change goes."""


def digest_of(table: CaseTable) -> str:
    """A digest of the facts' kinds and levels, followed by one of all else that the rules depend on.

    Lines count from the first case where the cases are kept, so that moving a grid changes nothing.
    """
    cases, digest = table.cases, hashlib.sha256()
    facts = [*(column.fact for column in cases.columns), *cases.outputs]
    domains = [(f.name, f.values, f.open, f.range, f.integer, f.cost) for f in facts]
    digest.update(ascii((table.settings, domains, cases.outcomes, cases.codes.shape)).encode())
    for column in cases.columns:
        digest.update(ascii((column.missing, [hex(atoms) for atoms in column.sets], column.real)).encode())
        digest.update(column.lows.tobytes() + column.highs.tobytes())
    lines = cases.lines - cases.lines[:1] if _kept(cases) else cases.lines
    for array in (cases.codes, cases.decisions, cases.weights, lines):
        digest.update(np.ascontiguousarray(array).reshape(-1).data)
    return _frame(cases) + digest.hexdigest()[:52]


def _frame(cases: Cases) -> str:
    facts = [*(column.fact for column in cases.columns), *cases.outputs]
    frame = sorted((fact.name, list(fact.levels.items())) for fact in facts if fact.levels)
    return hashlib.sha256(ascii(frame).encode()).hexdigest()[:_FRAME_DIGITS]


def _kept(cases: Cases) -> bool:
    return len(cases) * (len(cases.columns) + len(cases.outputs)) <= CELLS_KEPT


def unchanged(previous: Table, table: CaseTable) -> Table | None:
    """The previous table, at the place where its cases stand now, if they are the same cases."""
    evidence, cases = previous.evidence, table.cases
    if not evidence or evidence.digest != digest_of(table) or (_kept(cases) and not evidence.cases):
        return None
    by = int(cases.lines[0]) - evidence.cases[0].line if _kept(cases) else 0

    def moved(lines: Sequence[int]) -> tuple[int, ...]:
        return tuple(line + by for line in lines)

    if by:
        previous = replace(previous, rules=tuple(replace(r, cases=moved(r.cases)) for r in previous.rules))
        evidence = replace(
            evidence,
            contradictions=tuple(
                found._replace(lines=moved(found.lines)) for found in evidence.contradictions
            ),
            outvoted=moved(evidence.outvoted),
            witnesses=tuple((left + by, right + by) for left, right in evidence.witnesses),
        )
    evidence = replace(evidence, file=cases.file, cases=cases)
    return replace(previous, undecided=table.undecided, span=table.span, evidence=evidence)


def obstacle(previous: Table, table: CaseTable) -> str:
    """Why the previous rules cannot be mended, if they cannot."""
    if not previous.evidence:
        return "its rules were written, not induced"
    if reason := _reframed(previous, table.cases):
        return reason
    if previous.evidence.settings != table.settings:
        return "its settings changed"
    if not previous.evidence.digest.startswith(_frame(table.cases)):
        return "the levels of its facts changed"
    return ""


def _reframed(previous: Table, cases: Cases) -> str:
    """What keeps the previous rules from being read in the facts of `cases`, if anything does."""
    if previous.outputs != (outputs := tuple(fact.name for fact in cases.outputs)):
        return f"it now decides {listed(outputs)}"
    if new := [name for name in cases.facts if name not in previous.inputs]:
        return f"it has {'new facts' if new[1:] else 'a new fact'}: {listed(new)}"
    if gone := [name for name in previous.inputs if name not in cases.facts]:
        return f"it no longer has {listed(gone)}"
    columns = dict(zip(cases.facts, cases.columns, strict=True))
    for rule in previous.rules:
        if len(rule.boxes) != 1 or not rule.id.rpartition(".")[2].isdecimal():
            return f"{rule.id} is not an induced rule"
        misfits = [name for name, cell in rule.boxes[0].items() if not _fits(columns[name], cell)]
        pairs = zip(cases.outputs, rule.outcome, strict=True)
        misfits += [fact.name for fact, value in pairs if fact.numeric == isinstance(value, str)]
        if misfits:
            return f"{misfits[0]} has other {'levels' if _levelled(cases, misfits[0]) else 'values'} now"
    return ""


def _levelled(cases: Cases, name: str) -> bool:
    return any(column.fact.levels for column in cases.columns if column.fact.name == name)


def _fits(column: Column, cell: Cell) -> bool:
    """Whether a cell is a condition that could have been induced for a column."""
    fact = column.fact
    if not fact.numeric:
        return not cell.intervals and (fact.open or not cell.other)
    if cell.symbols or cell.other or fact.between(cell.intervals, cell.missing) != cell:
        return False
    if column.scale:
        return len(cell.intervals) <= 1
    return {edge for part in cell.intervals for edge in part} <= {*column.lows, *column.highs}


def outside(previous: Table, facts: Collection[str]) -> str:
    """Why rules that may use only `facts` cannot start from the previous ones, if they cannot."""
    used = {name for rule in previous.rules for name in rule.boxes[0]}
    return "" if used <= set(facts) else f"its reduct is now {{{', '.join(facts)}}}"


def update_between(
    before: Table,
    after: Table,
    cases: Cases,
    misdecided: Sequence[int],
    recompiled: str,
    causes: Sequence[Cause],
) -> Update:
    """What changed from one table to the next.

    Unless the `causes` are known, they are the cases that went, and the `misdecided` rows of `cases`.
    """
    assert after.evidence
    earlier = before.evidence or after.evidence
    comparable = not _reframed(before, cases)
    changes = changes_between(before.rules, after.rules) if comparable else []
    known = _in_order(earlier.cases, before.inputs, after.inputs) if comparable and _kept(cases) else ()
    known = _restated(known, cases) if known and cases.boxed else known
    if changes and not recompiled:
        with_added = before.hit != "agree" or any(column.holds_boxes for column in cases.columns)
        causes = causes or [*(Cause(cases[r]) for r in misdecided), *_differences(known, cases, with_added)]
        changes = attributed(changes, causes, after.inputs)
    kept = len(after.rules) - sum(bool(change.after) for change in changes) if comparable else 0
    return Update(
        replace(after, rules=(), evidence=None),
        facts_of(cases),
        findings(earlier),
        findings(after.evidence),
        tuple(changes),
        kept,
        _new_contradictions(earlier, known, after.evidence),
        recompiled,
    )


def facts_of(cases: Cases) -> dict[str, Fact]:
    return {fact.name: fact for fact in (*(column.fact for column in cases.columns), *cases.outputs)}


def findings(evidence: Evidence) -> Findings:
    return Findings(evidence.core, evidence.reducts, evidence.complete)


def _in_order(cases: Sequence[Case], was: Sequence[str], now: Sequence[str]) -> Sequence[Case]:
    """`cases` with their entries in the order that the columns have now."""
    if was == now:
        return cases
    places = [was.index(name) for name in now]
    return [case._replace(entries=tuple(case.entries[place] for place in places)) for case in cases]


def _restated(known: Sequence[Case], cases: Cases) -> list[Case]:
    """`known` as its rows read now, since `-` and negations gain and lose the values that come and go."""
    rows = {(case.entries, case.outcome): case for case in cases}
    gists: list[dict[Entry, Entry]] = []
    for place, column in enumerate(cases.columns):
        sides = ({case.entries[place] for case in side} for side in (known, rows.values()))
        then, now = (
            {e: column.fact.cell(e) for e in side if not isinstance(e, int | float)} for side in sides
        )
        shared = Cell.union(then.values()) & Cell.union(now.values())
        gists.append({entry: cell & shared or cell for entry, cell in (then | now).items()})

    def gist(case: Case) -> object:
        return case.outcome, *(cells.get(e, e) for cells, e in zip(gists, case.entries, strict=True))

    alike = {gist(case): case for case in rows.values()}
    found = (rows.get((case.entries, case.outcome)) or alike.get(gist(case), case) for case in known)
    return [case._replace(entries=row.entries) for case, row in zip(known, found, strict=True)]


def _differences(known: Sequence[Case], cases: Cases, with_added: bool) -> list[Cause]:
    """The cases that have gone since `known`, and if asked for, first those that have come."""
    if not known:
        return []
    then, now = list(known), list(cases)
    added = [Cause(case) for case in _surplus(now, then)] if with_added else []
    return added + [Cause(case, removed=True) for case in _surplus(then, now)]


def _surplus(cases: Sequence[Case], others: Sequence[Case]) -> list[Case]:
    room = Counter((case.entries, case.outcome, case.weight) for case in others)
    extra = []
    for case in cases:
        room[key := (case.entries, case.outcome, case.weight)] -= 1
        if room[key] < 0:
            extra.append(case)
    return extra


def attributed(changes: Sequence[Change], causes: Sequence[Cause], inputs: Sequence[str]) -> list[Change]:
    """Give each change the cause nearest to its rule: best of all, one inside just one of its versions."""
    if len(causes) < 2 or not changes:
        return [change._replace(cause=causes[0] if causes else None) for change in changes]
    versions: list[Rule] = [
        rule for c in changes for rule in (c.before or c.after, c.after or c.before) if rule
    ]
    places = {name: place for place, name in enumerate(inputs)}
    premises = [{places[name]: cell for name, cell in rule.boxes[0].items()} for rule in versions]
    matcher = Matcher(dict(enumerate(premises)))
    outcomes = {outcome: code for code, outcome in enumerate({rule.outcome: 0 for rule in versions})}
    concluded = np.array([outcomes[rule.outcome] for rule in versions[::2]])
    new = np.array([not change.before for change in changes])
    best, least = np.zeros(len(changes), dtype=np.int64), np.full(len(changes), np.inf)
    for place, (case, removed) in enumerate(causes[: _CAUSE_TESTS // (sum(map(len, premises)) + 5000) + 1]):
        before, after = matcher.misses(case.entries)[1].reshape(-1, 2).T
        agrees = concluded == outcomes.get(case.outcome, -1)
        # A case that came is one that a rule was wrong about or was made for; one that went had borne it out.
        plausible = np.where(agrees, new != removed, ~new & (not removed)) | ((before == 0) != (after == 0))
        distance = 2 * np.minimum(before, after) + ~plausible
        best[distance < least] = place
        least = np.minimum(least, distance)
    return [
        change._replace(cause=causes[place]) for change, place in zip(changes, best.tolist(), strict=True)
    ]


def _new_contradictions(
    before: Evidence, known: Sequence[Case], after: Evidence
) -> tuple[Contradiction, ...]:
    """The contradictions with an outcome that their facts did not have before. Lines may have moved."""

    def claims(cases: Sequence[Case], found: Contradiction) -> set[object]:
        if not known:
            return {(found.lines[0], outcome) for outcome in found.outcomes}
        places = (bisect_left(cases, line, key=lambda case: case.line) for line in found.lines)
        entries = (cases[min(place, len(cases) - 1)].entries for place in places)
        return set(zip(entries, found.outcomes, strict=True))

    if len(before.contradictions) < before.contradicted >= after.contradicted:
        return ()
    old = {claim for found in before.contradictions for claim in claims(known, found)}
    return tuple(found for found in after.contradictions if not claims(after.cases, found) <= old)
