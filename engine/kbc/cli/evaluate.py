"""`kbc evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table
from kbc_grammar.diagnostics import counted

if TYPE_CHECKING:
    from kbc.evaluation import Evaluation

_WIDEST_MATRIX = 12
_CONFUSIONS_LISTED = 10


def evaluate(
    path: Path,
    /,
    *,
    prune: bool = False,
    precision: float | None = None,
    folds: int = 5,
    table: str | None = None,
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Estimate how often the rules are right on new cases, by stratified cross-validation.

    Each fold's cases are decided by rules that were learned from the other folds alone.

    Parameters
    ----------
    path
        A knowledge base, a table file whose last column is the decision, or a rules.json.
    prune
        Evaluate the short ordered list, whatever the table asks for.
    precision
        Evaluate rules with this precision, above 0.5 and at most 1, whatever the table asks for.
    folds
        The number of folds, instead of 5.
    table
        The table of cases, if there are several.
    """
    from kbc.api import evaluation_of

    found = evaluation_of(path, table_file.reading(), table, prune, precision, folds)
    if json:
        say_json(found.to_json())
        return 0
    say(
        f"{found.table}: {counted(sum(map(sum, found.confusion)), 'case')} in {len(found.folds)} folds",
        "bold",
    )
    say_table(found.summary())
    for rows in (
        found.rates(),
        found.matrix() if len(found.outcomes) <= _WIDEST_MATRIX else _confusions(found),
    ):
        say()
        say_table(rows)
    return 0


def _confusions(found: Evaluation) -> list[tuple[object, ...]]:
    """The commonest errors, for a matrix too wide to read."""
    errors = [
        (written, decided, count)
        for written, row in zip(found.outcomes, found.confusion, strict=True)
        for decided, count in zip((*found.outcomes, "(undecided)"), row, strict=True)
        if count and written != decided
    ]
    errors.sort(key=lambda error: -error[2])
    more = [("--json has the whole matrix", "", "")] * (len(errors) > _CONFUSIONS_LISTED)
    return [("written", "decided", "cases"), *errors[:_CONFUSIONS_LISTED], *more]
