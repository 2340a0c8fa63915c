"""An update on the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kbc.cli.terminal import Style, say

if TYPE_CHECKING:
    from kbc.compiler.updates import Update
    from kbc.model.spelling import Language

_STYLES: dict[str, Style] = {"  + ": "green", "  - ": "red", "  ~ ": "yellow", "    ": "dim"}


def show_update(update: Update, lang: Language = "en") -> None:
    """Print what an update did, and why."""
    for line in update.lines(lang):
        say(line, _STYLES.get(line[:4]) if line.startswith(" ") else "bold")
