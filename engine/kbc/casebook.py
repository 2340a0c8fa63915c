"""Cases that come and go while a program runs, with rules that follow them."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace

from kbc.api import Names, reading_of
from kbc.compiler.amending import is_box, with_symbol
from kbc.compiler.live import LiveTable
from kbc.compiler.pipeline import compile_path
from kbc.compiler.updates import Update
from kbc.model.atoms import Axis
from kbc.model.cells import Cell
from kbc.model.evidence import Case
from kbc.model.facts import Entry, Fact
from kbc.model.knowledge import CaseTable
from kbc.model.values import MISSING, Value
from kbc.rules import Rules
from kbc_grammar.diagnostics import KbcError, did_you_mean, listed

Given = Mapping[str, object]

_WEIGHT = Fact("a weight", "number", integer=True)


class Casebook:
    """A knowledge base or a table in memory, to which cases are added and from which they are removed.

    A case is a dict with every fact and output of its table. A change mends only the rules that it touches,
    and returns an `Update` that says what it did. No file is written. Threads may share a casebook.

    >>> book = Casebook([{"size": "small", "series": "A"}, {"size": "large", "series": "B"}])
    >>> [change.id for change in book.add({"size": "medium", "series": "A"}).changed]
    ['series.1']
    """

    def __init__(
        self,
        source: object,
        decision: Names = None,
        prune: bool | None = None,
        *,
        fresh: bool = False,
        ignore: Names = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        """Start from whatever `kbc.compile` takes, with the rules that it gives."""
        compilation = compile_path(
            source, reading_of(decision, ignore, sheet, encoding), prune=prune, fresh=fresh
        )
        compilation.refuse_conflicts()
        self._knowledge, self._base = compilation.knowledge, compilation.base
        self._facts: Mapping[str, Fact] = self._base.facts
        self._rules: Rules | None = Rules(self._base)
        self._lock = threading.Lock()
        induced = [table for table in self._base.tables if table.evidence]
        self._tables = {t.name: LiveTable(self._knowledge.case_table(t.name), t) for t in induced}

    @property
    def rules(self) -> Rules:
        """The rules as they are now. Later changes leave them alone."""
        with self._lock:
            if self._rules is None:
                live = self._tables
                tables = (live[t.name].table(self._facts) if t.name in live else t for t in self._base.tables)
                self._rules = Rules(replace(self._base, facts=self._facts, tables=tuple(tables)))
            return self._rules

    def add(self, case: Given, table: str | None = None) -> Update:
        """Take in a case. A fact whose values are not declared may get a new one."""
        return self._change(None, case, table)

    def remove(self, case: Given, table: str | None = None) -> Update:
        """Take out a case; of several that are alike, the last."""
        return self._change(case, None, table)

    def replace(self, old: Given, new: Given, table: str | None = None) -> Update:
        """Correct a case in one step, so that no rule changes only to change back."""
        return self._change(old, new, table)

    def _change(self, old: Given | None, new: Given | None, name: str | None) -> Update:
        with self._lock:
            live = self._tables[self._knowledge.case_table(name).name]
            if old is None and new is None:
                raise KbcError("a case is a dict of facts and outputs, not None")
            facts = dict(self._facts)
            gone = None if old is None else self._case(old, live.source, facts)
            facts = dict(self._facts)
            update = live.change(gone, None if new is None else self._case(new, live.source, facts), facts)
            self._facts, self._rules = facts, None
            return update

    def _case(self, given: Given, table: CaseTable, facts: dict[str, Fact]) -> Case:
        """A dict as a case of `table`. Its new values are entered in `facts`."""
        if not hasattr(given, "keys"):
            raise KbcError(f"a case is a dict of facts and outputs, not {type(given).__name__}")
        rest, names, reading = (
            {str(k): v for k, v in dict(given).items()},
            (*table.inputs, *table.outputs),
            table.reading,
        )
        weight = _WEIGHT.read(rest.pop(reading.weight or "", 1))
        if not isinstance(weight, int) or not 0 < weight < 2**32:
            raise KbcError("a weight is a whole number from 1 up")
        unknown = [key for key in rest if key not in names and key not in reading.ignore]
        lacking = [name for name in names if name not in rest]
        named = reading.id or (unknown[0] if table.cases.names and unknown and not lacking else None)
        for key in (key for key in unknown if key != named):
            raise KbcError(f'{table.name} has no fact "{key}"', hint=did_you_mean(key, names, "it has"))
        if lacking:
            hint = "a case gives every fact and output of its table; None is the value `missing`"
            raise KbcError(f"this case has no {listed(lacking)}", hint=hint)
        entries = tuple(self._entry(rest[name], name, table, facts) for name in table.inputs)
        outcome = tuple(self._value(rest[name], name, facts) for name in table.outputs)
        return Case(0, entries, outcome, weight, str(rest.get(named or "", "")))

    def _entry(self, given: object, name: str, table: CaseTable, facts: dict[str, Fact]) -> Entry:
        entry, fact = self._read(given, name, facts), facts[name]
        if fact.levels and entry is not MISSING:
            axis, cell = Axis(replace(fact, words={})), fact.cell(entry)
            entry = replace(axis.cell(axis.touched(cell)), missing=cell.missing)
        if is_box(fact, entry):
            if not table.inline:
                hint = "only a grid in a knowledge base holds cases that stand for several"
                raise KbcError(f'"{given}" is more than one value of {name}', hint=hint)
        elif isinstance(entry, Cell) and not fact.numeric:
            return next(iter(entry.symbols), entry if entry.other else MISSING)
        return Cell(other=True) if isinstance(entry, str) and entry not in fact.domain.symbols else entry

    def _value(self, given: object, name: str, facts: dict[str, Fact]) -> Value:
        declared = self._knowledge.declared.get(name)
        value = (
            declared.outcome(declared.read(given))
            if declared
            else facts[name].outcome(self._read(given, name, facts))
        )
        if value is None:
            raise KbcError(f"a case must give one value of {name}, not {given!r}")
        return value

    def _read(self, given: object, name: str, facts: dict[str, Fact]) -> Entry:
        """What `given` means. A symbol that is new to an inferred fact becomes one of its values."""
        fact = facts[name]
        try:
            return fact.read(given)
        except KbcError:
            if (
                fact.numeric
                or name in self._knowledge.declared
                or not isinstance(symbol := replace(fact, open=True).read(given), str)
            ):
                raise
        boxes = [box for t in self._base.tables if not t.evidence for rule in t.rules for box in rule.boxes]
        if any(
            name in box
            for box in boxes + [b for a in self._base.assertions for b in a.premise + a.conclusion]
        ):
            hint = f"declare the values of {name} with this one among them, so that those rules know it too"
            raise KbcError(
                f'"{symbol}" is a new value of {name}, which written rules or assertions test', hint=hint
            )
        facts[name] = with_symbol(fact, symbol := " ".join(symbol.split()))
        return symbol

    def __repr__(self) -> str:
        return f"<Casebook {self._base.name!r}: {listed(self._tables)}>"
