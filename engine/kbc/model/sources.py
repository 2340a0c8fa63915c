"""Fact sources: plugins that turn one input, such as an image, into facts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from kbc.model.facts import Fact
from kbc_grammar.diagnostics import KbcError, did_you_mean

GROUP = "kbc.fact_sources"


class FactSource(Protocol):
    """What a plugin's entry point returns when it is called as `open(options, folder)`."""

    @property
    def facts(self) -> Sequence[Fact]:
        """The facts that `read` gives, with their domains, and without the source's name in front."""

    @property
    def files(self) -> Sequence[Path]:
        """The files that it depends on. When one changes, compiled rules are stale."""

    def read(self, data: bytes) -> Mapping[str, object]:
        """The facts of one input, or a `KbcError` if it cannot be read. Threads may call it at once."""


@dataclass(frozen=True)
class Source:
    """An entry of `sources:`."""

    name: str
    plugin: str
    input: str
    """The name under which a caller supplies the file."""
    options: Mapping[str, str]
    folder: Path
    """Where paths among the options start."""
    facts: tuple[str, ...] = ()
    """The facts that it gives, each as `name.fact`."""

    @cached_property
    def reader(self) -> FactSource:
        """The plugin, opened on first use."""
        from importlib.metadata import entry_points

        installed = entry_points(group=GROUP)
        if self.plugin not in installed.names:
            hint = did_you_mean(self.plugin, sorted(installed.names), "the installed plugins are")
            raise KbcError(f'there is no plugin "{self.plugin}"', hint=hint)
        reader: FactSource = installed[self.plugin].load()(self.options, self.folder)
        return reader

    def read(self, data: bytes) -> dict[str, object]:
        """The facts of one input, under their full names."""
        return {f"{self.name}.{name}": value for name, value in self.reader.read(data).items()}
