"""Results go to standard output; notes and progress go to standard error. A pipe gets plain text."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TextIO

from kbc.progress import Advance, Listener
from kbc_grammar.diagnostics import Diagnostic, aligned, printable

if TYPE_CHECKING:
    from rich.progress import Progress

Style = Literal["bold", "dim", "red", "green", "yellow"]
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_SEVERITIES: dict[str, Style] = {"error": "red", "warning": "yellow", "note": "bold"}
_QUIET_SECONDS = 0.5
_SLICE = 10_000
_as_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _write(stream: TextIO, text: str, style: Style | None) -> None:
    plain = "\n".join(map(printable, text.split("\n")))
    coloured = style and stream.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[{_CODES[style]}m{plain}\x1b[0m" if style and coloured else plain, file=stream)


def say(text: str = "", style: Style | None = None) -> None:
    """Print part of the result."""
    _write(sys.stdout, text, style)


def say_json(document: object) -> None:
    """Print the result as the one JSON document of standard output."""
    print(*_json_parts(document), sep="")


def _json_parts(value: object) -> Iterator[str]:
    """The encoder takes ten times the memory of its text, so a long list goes through it in slices."""
    if isinstance(value, dict) and value:
        for place, (key, item) in enumerate(value.items()):
            yield f"{', ' if place else '{'}{_as_json(str(key))}: "
            yield from _json_parts(item)
        yield "}"
    elif isinstance(value, list | tuple) and value:
        for start in range(0, len(value), _SLICE):
            yield (", " if start else "[") + _as_json(value[start : start + _SLICE])[1:-1]
        yield "]"
    else:
        yield _as_json(value)


def say_table(rows: Iterable[Sequence[object]], indent: str = "  ") -> None:
    """Print rows in aligned columns."""
    for line in aligned(rows):
        say(indent + line)


def tell(remark: str | Diagnostic) -> None:
    """Print something that is no part of the result."""
    sys.stdout.flush()
    _write_remark(sys.stderr, str(remark))


def say_diagnostic(diagnostic: Diagnostic) -> None:
    """Print a finding that is part of the result."""
    _write_remark(sys.stdout, f"{diagnostic}\n")


def _write_remark(stream: TextIO, text: str) -> None:
    for line in text.split("\n"):
        _write(stream, line, _SEVERITIES.get(line.partition(":")[0]))


class Terminal(Listener):
    """Prints each note once, and shows a bar for work that lasts long enough to need one."""

    def __init__(self) -> None:
        self._said: set[Diagnostic] = set()
        self._tasks: list[_Task] = []
        self._bars: Progress | None = None

    def note(self, note: Diagnostic) -> None:
        if note not in self._said:
            self._said.add(note)
            tell(note)

    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            yield lambda steps: None
            return
        task, done = _Task(title, total), threading.Event()
        self._tasks.append(task)
        painter = threading.Thread(target=self._paint, args=(done,), daemon=True)
        outermost = len(self._tasks) == 1
        if outermost:
            painter.start()
        try:
            yield task.advance
        finally:
            self._tasks.remove(task)
            done.set()
            if outermost:
                painter.join()

    def _paint(self, done: threading.Event) -> None:
        """Show the innermost task until the outermost is done."""
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        title = TextColumn("{task.description}", markup=False)
        columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            self._bars = bars
            bar = bars.add_task("", total=None)
            while not done.is_set():
                for task in self._tasks[-1:]:
                    bars.tasks[0].total = task.total
                    bars.update(bar, description=printable(task.title), completed=task.done)
                done.wait(0.1)

    def close(self) -> None:
        """Take the bar away and give the cursor back."""
        if self._bars:
            self._bars.stop()


class _Task:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total, self.done = title, total, 0

    def advance(self, steps: int) -> None:
        self.done += steps
