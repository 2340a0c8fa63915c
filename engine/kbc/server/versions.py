"""The rules that are being served. A request takes one `State`, and keeps it whatever is reloaded."""

from __future__ import annotations

import contextvars
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kbc.analysis.conflicts import refuse_conflicts
from kbc.api import open_rules
from kbc.editing.watching import rebuilds
from kbc.model.knowledge import Reading
from kbc.workbench.dialogue import Interviewer
from kbc_grammar.diagnostics import KbcError

if TYPE_CHECKING:
    from kbc.workbench.report import Dossier


class Version:
    """One reading of the knowledge base, ready to answer."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path, self._reading = path, reading
        self.rules = open_rules(path, reading)
        self.base, self.digest = self.rules.base, self.rules.digest
        refuse_conflicts(self.base)
        self.decide = self.rules.decider.decide_data
        self.files = tuple(source.input for source in self.base.sources)
        """The inputs that are files."""
        self.tested = {
            name for matcher in self.rules.decider.chain.matchers.values() for name in matcher.lookups
        }
        """The facts that some rule has a condition on."""
        self.size = sum(len(table.rules) for table in self.base.tables)
        for source in self.base.sources:
            _ = source.reader  # A model that was opened later could be another one.

    @cached_property
    def interviewer(self) -> Interviewer:
        return Interviewer(self.rules.decider)

    @cached_property
    def dossier(self) -> Dossier:
        from kbc.workbench.report import dossier, with_cases

        return dossier(with_cases(self.rules, self._path, self._reading))


@dataclass(frozen=True)
class State:
    version: Version
    """The last good one."""
    error: KbcError | None = None
    """Why the files as they are now cannot be used."""
    reloads: int = 0
    pages: dict[object, str] = field(default_factory=dict)
    """Those rendered so far."""

    @cached_property
    def revision(self) -> str:
        """Changes whenever a page should be drawn again, also over a restart."""
        return hashlib.sha256(f"{self.version.digest} {self.reloads}".encode()).hexdigest()[:16]


def _build(path: Path, reading: Reading) -> Version:
    """Whatever goes wrong with one edit, the next must still be read."""
    try:
        return Version(path, reading)
    except (KbcError, OSError):
        raise
    except Exception as error:
        raise KbcError(f"the knowledge base could not be read: {error!r}") from error


class Live:
    """The current state of a knowledge base whose files may change."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._stop = threading.Event()
        self._builds = rebuilds(
            path, lambda: _build(path, reading), lambda built: built.rules.files, self._stop
        )
        first = next(self._builds)
        if isinstance(first, KbcError):
            raise first
        self.state = State(first)

    @contextmanager
    def following(self, on_change: Callable[[State], None] = lambda state: None) -> Iterator[None]:
        """Reload during the block."""

        def follow() -> None:
            for built in self._builds:
                version, error = (self.state.version, built) if isinstance(built, KbcError) else (built, None)
                self.state = State(version, error, self.state.reloads + 1)
                on_change(self.state)

        thread = threading.Thread(target=contextvars.copy_context().run, args=(follow,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join(2)
