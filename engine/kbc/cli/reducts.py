"""`kbc reducts`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table
from kbc.model.evidence import FINDINGS_KEPT
from kbc.model.spelling import spell_value
from kbc_grammar.diagnostics import KbcError, braced, counted, printable

if TYPE_CHECKING:
    from kbc.model.knowledge import CaseTable
    from kbc.model.rules import Outcome
    from kbc.roughsets.analysis import Analysis
    from kbc.roughsets.reducts import Optimal
    from kbc.roughsets.ziarko import ZiarkoReducts

_LISTED = 20
_TIES_LISTED = 3


def reducts(
    path: Path,
    /,
    *,
    every: Annotated[bool, Parameter(name="--all")] = False,
    limit: int | None = None,
    steps: bool = False,
    latex: bool = False,
    method: Literal["auto", "sympy", "kernel"] = "auto",
    precision: float | None = None,
    table: str | None = None,
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Show which facts matter: the rough-set analysis of a table of cases.

    A reduct is a minimal set of facts that decides as all facts do. The core is what all reducts share.

    Parameters
    ----------
    path
        A knowledge base, a table file whose last column is the decision, or a rules.json.
    every
        List all reducts. There can be exponentially many.
    limit
        List this many of the shortest reducts, instead of 20 (1,000 with --json).
    steps
        Show the derivation, from the coded table to each rule's core values.
    latex
        Print the derivation as a LaTeX document.
    method
        Expand the discernibility function with SymPy, or search with the kernel. The reducts are the same.
    precision
        Add the analysis for this β, above 0.5 and at most 1. A table's own precision is the default.
    table
        The table of cases, if there are several.
    """
    from kbc.api import open_knowledge, reducts_of

    if every and limit is not None:
        raise KbcError("--all and --limit contradict each other", hint="give one of them")
    if limit is None and not every:
        limit = FINDINGS_KEPT if json or steps or latex else _LISTED
    chosen = open_knowledge(path, table_file.reading()).case_table(table)
    exact = reducts_of(chosen, limit, method)
    precision = chosen.settings.precision if precision is None else precision
    beta = None if precision == 1 else exact.with_precision(precision, limit)
    if json:
        document = {"table": chosen.name, **exact.to_json()}
        document |= {"beta": beta.to_json()} if beta else {}
        say_json(document | ({"steps": exact.steps(latex)} if steps or latex else {}))
    elif steps or latex:
        say(exact.steps(latex))
    else:
        _show(chosen, exact, beta)
    return 0


def _show(table: CaseTable, exact: Analysis, beta: Analysis | None) -> None:
    cases, classes = counted(int(table.cases.weights.sum()), "case"), len(exact.found.classes)
    say(f"{table.name}: {cases}, {counted(len(exact.facts), 'fact')}, {classes:,} distinct", "bold")
    _show_reducts(exact, "")
    _show_contradictions(table, exact)
    _show_approximations(table, exact)
    say()
    ranked = sorted(exact.significance.items(), key=lambda item: -item[1])
    idle = [name for name, lost in ranked if lost == 0 and name not in exact.core]
    idle = idle if len(ranked) > _LISTED else []
    rows = [(name, f"{lost:.3g}") for name, lost in ranked if name not in idle]
    say_table([("fact", "significance"), *rows, *[(f"({len(idle):,} others)", "0")] * bool(idle)])
    if beta:
        say(f"\nat precision β = {beta.precision}", "bold")
        _show_reducts(beta, "β-")
        _show_ziarko(beta.ziarko)
        _show_approximations(table, beta)


def _show_reducts(analysis: Analysis, prefix: str) -> None:
    _headed(f"{prefix}core", [braced(analysis.core)])
    _headed(f"{prefix}reducts", map(braced, analysis.reducts))
    if analysis.count is None:
        _headed("", ["the list is incomplete: there are too many to find them all"])
        _headed("shortest", _best(analysis.shortest))
    elif not analysis.complete:
        _headed("", [f"and {analysis.count - len(analysis.reducts):,} more: --all lists them"])
    if analysis.priced:
        _headed("cheapest", _best(analysis.cheapest))
    _headed(f"{prefix}dependency", [f"{analysis.dependency():.6g}"])


def _show_ziarko(found: ZiarkoReducts) -> None:
    lines = [braced(reduct) for reduct in found.reducts[:_LISTED]]
    if len(found.reducts) > _LISTED:
        lines.append(f"and {len(found.reducts) - _LISTED:,} more: --json lists them")
    if not found.complete:
        lines.append(
            f"the search stopped at its budget, after all sets of up to {counted(found.searched, 'fact')}"
        )
    _headed("Ziarko reducts", lines)


def _best(optimal: Optimal) -> list[str]:
    doubt = ["the best found within the budget: there may be a better one"] * (not optimal.proven)
    return [braced(reduct) for reduct in optimal.reducts[:_TIES_LISTED]] + doubt


def _show_contradictions(table: CaseTable, analysis: Analysis) -> None:
    from kbc.roughsets.classes import contradictions

    found, count = contradictions(analysis.found.classes, _LISTED)
    lines = [group.spelled(lambda outcome: _spelled(table, outcome)) for group in found]
    _headed("contradictions", lines + [f"and {count - len(found):,} more"] * (count > len(found)))


def _show_approximations(table: CaseTable, analysis: Analysis) -> None:
    sizes = analysis.approximation_sizes
    rows = [
        (_spelled(table, outcome), f"{lower:,}", f"{upper:,}", f"{upper - lower:,}")
        for outcome, (lower, upper) in sizes.items()
    ]
    say()
    say_table([(", ".join(table.outputs), "lower", "upper", "boundary"), *rows])


def _spelled(table: CaseTable, outcome: Outcome) -> str:
    return ", ".join(map(spell_value, table.cases.outputs, outcome))


def _headed(title: str, lines: Iterable[str]) -> None:
    """Print lines one by one, since there may be millions."""
    for place, line in enumerate(lines):
        say(f"  {title * (not place):{len('contradictions')}}  {printable(line)}")
