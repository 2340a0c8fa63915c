"""One table of cases in memory, whose rules and reducts follow each case that comes or goes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kbc.compiler import lineage
from kbc.compiler.amending import edited, is_box, rows_like
from kbc.compiler.learning import learn
from kbc.compiler.running import Running, last_heavy
from kbc.compiler.updates import Cause, Update
from kbc.model.cases import Cases
from kbc.model.evidence import Case, Settings
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Table
from kbc_grammar.diagnostics import KbcError


class LiveTable:
    """A table and its rules. A change either happens whole, or raises and leaves both as they were.

    Plain lossless rules over points are mended in place. Any other table is learned again from its previous
    rules, which takes time in proportion to its cases.
    """

    def __init__(self, source: CaseTable, table: Table) -> None:
        self._start(source, table)
        self._next_line = int(self.source.cases.lines[-1]) + 1

    def _start(self, source: CaseTable, table: Table) -> None:
        assert table.evidence and isinstance(table.evidence.cases, Cases)
        self.source = replace(source, cases=table.evidence.cases, settings=table.evidence.settings)
        self._table: Table | None = table
        plain = self.source.settings == Settings() and not any(
            column.holds_boxes for column in self.source.cases.columns
        )
        self._running = Running(self.source, table) if plain else None

    def table(self, facts: Mapping[str, Fact]) -> Table:
        """The rules as they are now, with their figures and evidence."""
        if self._table is None:
            assert self._running
            self._table = self._running.table(facts)
        return self._table

    def change(self, gone: Case | None, new: Case | None, facts: Mapping[str, Fact]) -> Update:
        """Take one case out, put one in, or both. `facts` must have every value of the new one."""
        new = new and new._replace(line=self._next_line)
        entries = (
            pair
            for case in (gone, new)
            if case
            for pair in zip(self.source.inputs, case.entries, strict=True)
        )
        if self._running and not any(is_box(facts[name], entry) for name, entry in entries):
            update = self._mended(self._running, gone, new, facts)
        else:
            update = self._relearned(gone, new, facts)
        self._next_line += bool(new)
        return update

    def _mended(
        self, running: Running, gone: Case | None, new: Case | None, facts: Mapping[str, Fact]
    ) -> Update:
        causes = [Cause(new)] if new else []
        if gone:
            causes.append(
                Cause(_removable(self.source.name, running.like(gone), gone, not new and running.count), True)
            )
        try:
            update = running.change(causes, facts)
        except (
            BaseException
        ):  # Past a limit, or interrupted: its indexes may be half changed, but not its record.
            self._start(self.source, running.table(facts))
            raise
        self._table = None
        return update

    def _relearned(self, gone: Case | None, new: Case | None, facts: Mapping[str, Fact]) -> Update:
        previous = self.table(facts)
        assert previous.evidence and isinstance(previous.evidence.cases, Cases)
        cases = previous.evidence.cases
        weights, causes = cases.weights.copy(), [Cause(new)] if new else []
        if gone:
            alike = [cases[row] for row in last_heavy(rows_like(cases, gone), weights, gone)]
            gone = _removable(self.source.name, alike, gone, not new and previous.evidence.count)
            weights[cases.lines.searchsorted(gone.line)] -= gone.weight
            causes.append(Cause(gone, removed=True))
        learned = learn(
            replace(self.source, cases=edited(cases, weights, [new] if new else [], facts)), previous, causes
        )
        self._start(self.source, learned.table)
        found = lineage.findings(previous.evidence)
        return learned.update or Update(previous, facts, found, found, kept=len(previous.rules))


def _removable(table: str, alike: Sequence[Case], case: Case, count: int) -> Case:
    """The last of the cases `alike`, with the weight of `case`. It must not be all of `count`."""
    if not (heavy := [other for other in alike if other.weight >= case.weight]):
        hint = "give every fact and the outcome just as the case has them"
        raise KbcError(
            f"{table} has no such case" + f" with a weight of {case.weight:,}" * (case.weight > 1), hint=hint
        )
    if count == case.weight:
        raise KbcError(f"this is the last case of {table}", hint="add another one first, or use `replace`")
    return heavy[-1]._replace(weight=case.weight)
