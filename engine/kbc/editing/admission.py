"""Checking new cases against the table that is to take them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from kbc import limits, progress
from kbc.editing.appending import Row
from kbc.language.cells import cell_of
from kbc.model.facts import Entry, Fact
from kbc.model.knowledge import CaseTable, KnowledgeBase, Reading
from kbc.model.values import MISSING
from kbc.tables.layout import Header
from kbc.tables.notation import BLANKS, cell_text, tidy
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems, Span, did_you_mean, listed, nearest
from kbc_grammar.parser import parse_cell
from kbc_grammar.text import Text

_COUNTER = re.compile(r"(.*?)([0-9]{1,18})")
_SLIP = 0.75
"""How alike a new word must be to an old value to be taken for a misspelling of it."""


class Admission:
    """Turns what callers say of new cases into rows for one table's file."""

    def __init__(self, knowledge: KnowledgeBase, table: CaseTable, header: Header, new_values: bool) -> None:
        self.new_values = new_values
        self.table, self.declared, reading = table, knowledge.declared, table.reading
        self.required = (*table.inputs, *table.outputs)
        facts = {name: self.declared.get(name, knowledge.facts[name]) for name in self.required}
        aside = [*filter(None, [reading.id, reading.weight]), *reading.ignore]
        found = {position: name for name, position in header.find([*facts, *aside], facts.values()).items()}
        self.columns = [found.get(position, tidy(name)) for position, name in enumerate(header.names)]
        if lost := [name for name in facts if name not in self.columns]:
            raise KbcError(f"kbc cannot find the column of {listed(lost)}", header.span(header.line))
        unread = [name for place, name in enumerate(self.columns) if name and place not in found]
        self.id = reading.id or next(iter(unread), None)
        self.required += tuple(name for name in unread if name != self.id)
        self.facts = {name: facts.get(name) or Fact(name, open=True) for name in self.columns if name}
        if reading.weight:
            self.facts[reading.weight] = Fact(reading.weight, "number", integer=True)
        self.names = dict.fromkeys(table.cases.names)
        self._read = cache(self._entry)

    def rows(self, cases: object, reading: Reading) -> list[Row]:
        """Rows for a dict, a list of dicts, a frame or a table file. An error lists all that is wrong."""
        span = Span(str(cases)) if isinstance(cases, Path) else None
        if isinstance(cases, Path) and cases.exists() and cases.samefile(self.table.path or ""):
            raise KbcError(f"this file holds the cases of {self.table.name} already", span)
        typed = [cases] if isinstance(cases, Mapping) else cases
        if isinstance(typed, list | tuple) and all(isinstance(case, Mapping) for case in typed):
            rows = self._typed(typed)
        else:
            rows = self._listed(cases, reading)
        if not rows:
            raise KbcError("there is no case to add", span)
        return rows

    def _typed(self, cases: Iterable[Mapping[str, object]]) -> list[Row]:
        """Rows for cases that a person typed, in which an inline grid's sets and `-` may stand."""
        problems, rows = Problems(), []
        for case in cases:
            names = Header("", tuple(map(str, case))).find(self.facts, self.facts.values())
            for name in (name for place, name in enumerate(case) if place not in names.values()):
                hint = did_you_mean(str(name), self.facts, "its columns are")
                problems.add(f'the table {self.table.name} has no column "{name}"', hint=hint)
            values = list(case.values())
            with problems.at():
                self._require(names, None, 'give each a value, or "?" if it is missing')
                rows.append(
                    self._row({name: values[place] for name, place in names.items()}, self.table.inline)
                )
        problems.raise_any()
        return rows

    def _listed(self, source: object, reading: Reading) -> list[Row]:
        """Rows for the cases of a table file or a frame. Its other columns are left behind."""
        problems, rows = Problems(), []
        for span, case in self._cases_in(source, reading, problems):
            with problems.at(span):
                rows.append(self._row(case, False))
            limits.require(len(self.table.cases) + len(rows), limits.ROWS, "cases")
        problems.raise_any()
        return rows

    def _cases_in(
        self, source: object, reading: Reading, problems: Problems
    ) -> Iterator[tuple[Span, dict[str, object]]]:
        from kbc.tables.frames import to_arrow
        from kbc.tables.streams import frame_batch, read_batches

        if isinstance(source, Path):
            batches = read_batches(source, reading, self.facts)
        else:
            batches = iter([frame_batch(to_arrow(source), self.facts)])
        for batch in batches:
            header = batch.header
            self._require(batch.positions, header.span(header.line), "give the table a column for each")
            if rest := [
                name for at, name in enumerate(header.names) if name and at not in batch.positions.values()
            ]:
                progress.note(f"left out {listed(rest)}: the table {self.table.name} has no such column")
            problems.found += batch.problems.values()
            for index, case in enumerate(batch.facts.to_pylist()):
                if index not in batch.problems and any(map(cell_text, case.values())):
                    yield header.span(batch.lines[index]), case

    def _require(self, given: Mapping[str, int], span: Span | None, hint: str) -> None:
        if absent := [name for name in self.required if name not in given]:
            raise KbcError(f"a case of {self.table.name} also needs {listed(absent)}", span, hint)

    def _row(self, case: Mapping[str, object], sets: bool) -> Row:
        problems = Problems()
        entries: dict[str, Entry] = {self.table.reading.weight: 1} if self.table.reading.weight else {}
        for name, given in case.items():
            with problems.at():
                read = self._read if isinstance(given, str) else self._entry
                if (entry := read(name, given, sets)) is not MISSING or name in self.required:
                    entries[name] = entry
        if self.id is not None:
            with problems.at():
                entries[self.id] = self._name(entries.get(self.id))
        problems.raise_any()
        return [(self.facts[name], entries[name]) if name in entries else None for name in self.columns]

    def _entry(self, name: str, given: object, sets: bool) -> Entry:
        fact = self.facts[name]
        given = tidy(given) if isinstance(given, str) and given not in fact.values else given
        try:
            entry = fact.read(given)
        except KbcError as refusal:
            entry = self._unlisted(fact, given, sets and name in self.table.inputs, refusal)
        if entry is MISSING and name in self.table.outputs:
            hint = "a case has a decision; delete a row that is no case, such as one of totals"
            raise KbcError(f"this case gives no {name}", hint=hint)
        one = entry is MISSING or fact.outcome(entry) is not None
        if not one and (name not in self.table.inputs or not self.table.inline):
            hint = "only the facts of an inline grid may be sets or loose words"
            raise KbcError(f'"{cell_text(given)}" is not one value of {name}', hint=hint)
        if name == self.table.reading.weight and isinstance(entry, int | float) and entry < 1:
            raise KbcError(f"{name} counts cases, and is a whole number from 1 up")
        return entry

    def _unlisted(self, fact: Fact, given: object, sets: bool, refusal: KbcError) -> Entry:
        """A grid's cell, such as `-`; or a new value, if the fact's values come from its cases."""
        text = Text.at(cell_text(given), Span(""))
        terms = []
        with suppress(KbcError):
            if sets:
                test = parse_cell(text)
                terms = [term.text for term, _ in syntax.terms(test)]
                if cell := cell_of(fact, test, text):
                    return cell
        if fact.numeric or fact.name in self.declared or isinstance(given, list | tuple | set | dict):
            raise refusal
        if text.value in BLANKS:
            return MISSING
        if not self.new_values and not set(terms).isdisjoint(fact.values):
            hint = "a set holds only values that cases show; if all this is one value, give --new-values"
            raise KbcError(f'no case has "{text.value}" for {fact.name}', hint=hint)
        close = nearest(text.value, fact.values, _SLIP)
        if close and not self.new_values and _is_slip(text.value, close):
            hint = f'did you mean "{close}"?\nif it is a value of its own, give --new-values'
            raise KbcError(f'no case has "{text.value}" for {fact.name}', hint=hint)
        progress.note(f'"{text.value}" is a new value of {fact.name}')
        self.facts[fact.name] = replace(fact, values=(*fact.values, text.value))
        return text.value

    def _name(self, given: Entry | None) -> str:
        """A new case's identifier. One that is left out counts on from the last."""
        if given is None and (last := _COUNTER.fullmatch(next(reversed(self.names), ""))):
            following = (f"{last[1]}{number:0{len(last[2])}}" for number in count(int(last[2])))
            given = next(name for name in following if name not in self.names)
        if given is None:
            raise KbcError(f"a case of {self.table.name} also needs {self.id}", hint="it names the case")
        if (name := str(given)) in self.names:
            hint = "give it another name; to correct a case, edit its row and run `kbc compile`"
            raise KbcError(f"there is a case {name} already", hint=hint)
        self.names[name] = None
        return name


def _is_slip(new: str, old: str) -> bool:
    """`JL304` beside `JL303`, and `vhigh` beside `high`, are values of their own."""
    return (
        len(new) > 3 and not re.search(r"\d", new + old) and not new.endswith(old) and not old.endswith(new)
    )
