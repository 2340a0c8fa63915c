"""What stands behind a table of induced rules: its cases, and what rough sets say of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kbc.model.facts import Entry
from kbc.model.values import Value
from kbc_grammar.diagnostics import listed

CASES_NAMED = 20
"""The most cases that a rule or a contradiction names."""
FINDINGS_KEPT = 1_000
"""The most reducts, contradictions and outvoted cases that a compiled table lists."""
CELLS_KEPT = 500_000
"""A table with more cells than this leaves its cases out of `rules.json`."""


class Case(NamedTuple):
    """One row of a table of cases."""

    line: int
    entries: tuple[Entry, ...]
    """One for each of the table's inputs."""
    outcome: tuple[Value, ...]
    weight: int = 1
    name: str = ""
    """From the identifier column, if there is one."""


class Contradiction(NamedTuple):
    """Cases with the same facts and different outcomes: `lines[i]` has `outcomes[i]`."""

    lines: tuple[int, ...]
    outcomes: tuple[tuple[Value, ...], ...]

    def spelled(self, spell: Callable[[tuple[Value, ...]], str]) -> str:
        """Each outcome once: `lines 2, 3: yes; line 9: no`."""
        groups: dict[tuple[Value, ...], list[int]] = {}
        for line, outcome in zip(self.lines, self.outcomes, strict=True):
            groups.setdefault(outcome, []).append(line)
        return "; ".join(
            f"line{'s' * (len(lines) > 1)} {listed(lines, CASES_NAMED)}: {spell(outcome)}"
            for outcome, lines in groups.items()
        )


@dataclass(frozen=True)
class Settings:
    """How the expert asked for a table's rules to be induced."""

    reduct: Literal["shortest", "cheapest"] | tuple[str, ...] | None = None
    precision: float = 1
    prune: bool = False


@dataclass(frozen=True)
class Evidence:
    """The analysis of a table's cases, and the state from which the next update starts."""

    digest: str
    """Of the cases, their facts and the settings. While it stays the same, so do the rules."""
    settings: Settings
    file: str
    """Where the cases stand; the lines of cases refer to it."""
    count: int
    """The number of cases, each as often as its weight says."""
    core: tuple[str, ...]
    reducts: tuple[tuple[str, ...], ...]
    complete: bool
    """Whether `reducts` lists them all."""
    beta_reducts: tuple[tuple[str, ...], ...] = ()
    beta_complete: bool = True
    contradictions: tuple[Contradiction, ...] = ()
    contradicted: int = 0
    """The number of contradictions, listed or not."""
    outvoted: tuple[int, ...] = ()
    """The lines of cases that rules with a `precision` decide otherwise."""
    witnesses: tuple[tuple[int, int], ...] = ()
    """For each clause of the discernibility function, the lines of two cases that give it."""
    next_id: int = 1
    """The number of the next new rule. A dropped rule's id is never used again."""
    fresh_rules: int = 0
    """How many rules the last fresh start gave."""
    cases: Sequence[Case] = ()
    """Empty if the rules were loaded from a `rules.json` that left them out."""
