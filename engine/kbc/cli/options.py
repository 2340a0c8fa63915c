"""Arguments that several commands share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from kbc_grammar.diagnostics import KbcError

if TYPE_CHECKING:
    from kbc.model.knowledge import Reading

Json = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON document.")]

Cluster = Annotated[
    str | None,
    Parameter(help="A Dask scheduler's address, or `local`: its workers share a folder of Parquet files."),
]


@Parameter(name="*", group="Reading a table file")
@dataclass(frozen=True)
class TableFile:
    """How to read a table file.

    Parameters
    ----------
    decision
        The column to decide, if not the last. Repeat it for several.
    ignore
        A column to leave out. Repeat it for several.
    sheet
        The sheet of a workbook.
    encoding
        The encoding of a text file, such as cp1252 or gbk.
    """

    decision: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None

    def reading(self) -> Reading:
        from kbc.model.knowledge import Reading

        return Reading(self.decision, ignore=self.ignore, sheet=self.sheet, encoding=self.encoding)


AS_FOUND = TableFile()


def parse_facts(pairs: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Arguments such as `size=large`. A name among `known` may itself hold `=`."""
    awkward = sorted((name for name in known if "=" in name), key=len, reverse=True)
    facts: dict[str, str] = {}
    for pair in pairs:
        name = next((name for name in awkward if pair.startswith(f"{name}=")), pair.partition("=")[0])
        if name == pair:
            raise KbcError(
                f'"{pair}" gives no value', hint='write fact=value, or "max speed=very high" in quotes'
            )
        if name in facts:
            raise KbcError(f"{name} is given twice", hint="give each fact once")
        facts[name] = pair[len(name) + 1 :]
    return facts
