"""The textbook derivation of a table's reducts and rules, step by step. Of a large table, its beginning."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from string import ascii_lowercase

import numpy as np

from kbc.model.cases import Counts
from kbc.model.spelling import spell_condition, spell_entry, spell_name, spell_value
from kbc.roughsets import bitsets, symbolic
from kbc.roughsets.bitsets import Sets
from kbc.roughsets.classes import Classes, classes_of
from kbc.roughsets.discernibility import Clauses, Matrix
from kbc.roughsets.reducts import Reducts
from kbc.roughsets.searches import transversals
from kbc.roughsets.typesetting import Form, Formula, Grid, Step
from kbc_grammar.diagnostics import braced, counted, listed

CLASSES_SHOWN = 20
GROUPS_SHOWN = 60
"""The most clauses or terms in one formula."""
_REDUCTS_WORKED = 3
_CLAUSES_EXPANDED = 12
_CHOICES_SHOWN = 4


def steps(found: Reducts) -> list[Step]:
    classes, facts = found.classes, len(found.classes.columns)
    symbols = list(ascii_lowercase[:facts]) if facts <= 26 else [f"a{fact + 1}" for fact in range(facts)]
    shown = classes.as_written[:CLASSES_SHOWN]
    pairs = shown[np.column_stack(np.tril_indices(len(shown), -1))]
    entries = Matrix(classes.codes, classes.decisions, classes.columns).clauses(pairs)
    absorbed = found.listing.clauses and found.listing.clauses.absorbed().sets
    return [
        _coded_table(classes, shown, symbols),
        _matrix(classes, shown, entries, symbols),
        _function(entries.sets, len(shown) < len(classes), symbols),
        _absorbed(absorbed, symbols),
        _expanded(found, absorbed, symbols),
        *(_core_values(found, reduct) for reduct in found.indices[:_REDUCTS_WORKED]),
    ]


def _coded_table(classes: Classes, shown: Counts, symbols: Sequence[str]) -> Step:
    legend, rows = [["", "fact", "codes"]], [["class", *symbols, _outputs(classes), "lines"]]
    for symbol, column, codes in zip(symbols, classes.columns, classes.codes[:, shown], strict=True):
        used = np.unique(codes).tolist()
        values = (f"{code + 1} = {spell_entry(column.fact, column.entry(code))}" for code in used)
        legend.append([symbol, spell_name(column.fact), "; ".join(values)])
    for number, index in enumerate(shown, 1):
        codes = [str(code + 1) for code in classes.codes[:, index].tolist()]
        rows.append([f"x{number}", *codes, _outcomes(classes, index), listed(classes.lines(index), 6)])
    remark = "Cases with the same facts form one indiscernibility class." + _part(classes, shown)
    return Step("Coded table", [Grid(legend), remark, Grid(rows)])


def _matrix(classes: Classes, shown: Counts, entries: Clauses, symbols: Sequence[str]) -> Step:
    glue = "" if len(symbols) <= 26 else " "
    texts = map(glue.join, bitsets.members(entries.sets, symbols))
    cells = dict(zip(map(tuple, entries.witnesses.tolist()), texts, strict=True))
    names = {index: f"x{number}" for number, index in enumerate(shown.tolist(), 1)}
    columns = list(names)[:-1]
    rows = [["", *(names[index] for index in columns)]]
    for place, index in islice(enumerate(names), 1, None):
        row = [cells.get((index, other), "-") for other in columns[:place]]
        rows.append([names[index], *row, *[""] * (len(columns) - place)])
    remark = "For each pair of classes that differ in decision, the facts that tell them apart."
    return Step("Discernibility matrix", [remark + _part(classes, shown), *[Grid(rows)] * bool(columns)])


def _function(entries: Sets, partial: bool, symbols: Sequence[str]) -> Step:
    distinct = entries[np.sort(bitsets.ranking(entries))]
    remark = "Each different entry is a clause: one of its facts must be kept."
    return Step("Discernibility function (CNF)", [remark, _formula("cnf", distinct, symbols, partial)])


def _absorbed(clauses: Sets | None, symbols: Sequence[str]) -> Step:
    if clauses is None:
        return Step("Absorbed CNF", ["The search stopped at its budget, before it knew all clauses."])
    remark = f"A clause that holds another says nothing more. That leaves {counted(len(clauses), 'clause')}."
    return Step("Absorbed CNF", [remark, _formula("cnf", clauses, symbols)])


def _expanded(found: Reducts, absorbed: Sets | None, symbols: Sequence[str]) -> Step:
    parts: list[str | Grid | Formula] = []
    if absorbed is not None and 2 < len(absorbed) <= _CLAUSES_EXPANDED:
        clauses, spelled = bitsets.members(absorbed, range(len(symbols))), bitsets.members(absorbed, symbols)
        if symbolic.most_terms(clauses) <= GROUPS_SHOWN:
            parts.append("Multiply out one clause after the other, and absorb in between.")
            for done, terms in islice(enumerate(symbolic.expansion(clauses[:-1]), 1), 1, None):
                groups = [[symbols[fact] for fact in term] for term in terms]
                parts.append(Formula("dnf", groups, times=spelled[done:]))
    rows = [["reduct", "facts"]]
    rows += [[str(number), braced(reduct)] for number, reduct in enumerate(found.reducts[:GROUPS_SHOWN], 1)]
    parts += [
        _formula("dnf", found.listing.reducts, symbols, not found.complete),
        f"Each term is a reduct. What all have in common is the core: {braced(found.core)}.",
        Grid(rows),
    ]
    return Step("Reducts (DNF)", parts)


def _core_values(found: Reducts, reduct: Sequence[int]) -> Step:
    """Each class by one reduct is a rule. Its own row of the matrix says which values it needs."""
    whole, names = found.classes, [found.classes.cases.facts[fact] for fact in reduct]
    classes = classes_of(whole.cases, reduct)
    matrix = Matrix(classes.codes, classes.decisions, classes.columns)
    shown = classes.as_written[:CLASSES_SHOWN]
    rows = [["lines", *(spell_name(column.fact) for column in classes.columns), _outputs(classes)]]
    merged: dict[tuple[str, str], list[int]] = {}
    for index in shown:
        clauses = matrix.rows([index])
        core = {clause[0] for clause in bitsets.members(clauses.sets, range(len(names))) if len(clause) == 1}
        codes = zip(classes.columns, classes.codes[:, index].tolist(), strict=True)
        entries = [(column.fact, column.entry(code)) for column, code in codes]
        cells = [spell_entry(*entry) if fact in core else "*" for fact, entry in enumerate(entries)]
        rows.append([listed(classes.lines(index), 6), *cells, _outcomes(classes, index)])
        for premise in _premises(
            clauses, [spell_condition(fact, fact.cell(entry)) for fact, entry in entries]
        ):
            merged.setdefault((premise, rows[-1][-1]), []).extend(classes.lines(index))
    rules = [["IF", f"THEN {_outputs(classes)}", "lines"]]
    rules += [[*rule, listed(sorted(set(lines)), 6)] for rule, lines in merged.items()]
    return Step(
        f"Core values of the rules over {braced(names)}",
        [
            "A rule cannot do without a core value. Any one value marked * may go." + _part(classes, shown),
            Grid(rows),
            "The shortest ways to keep each rule right, with duplicates merged:",
            Grid(rules),
        ],
    )


def _premises(clauses: Clauses, conditions: Sequence[str]) -> Iterator[str]:
    """The shortest value reducts of one rule."""
    kept = transversals(clauses, len(conditions), _CHOICES_SHOWN)[0]
    kept = kept[bitsets.ranking(kept)[:_CHOICES_SHOWN]]
    return (" AND ".join(premise) or "-" for premise in bitsets.members(kept, conditions))


def _formula(form: Form, sets: Sets, symbols: Sequence[str], partial: bool = False) -> Formula:
    return Formula(form, bitsets.members(sets[:GROUPS_SHOWN], symbols), partial or len(sets) > GROUPS_SHOWN)


def _outputs(classes: Classes) -> str:
    return ", ".join(spell_name(fact) for fact in classes.cases.outputs)


def _outcomes(classes: Classes, index: int) -> str:
    cases = classes.cases
    outcomes = (cases.outcomes[outcome] for outcome in classes.decision_sets[classes.decisions[index]])
    return " or ".join(", ".join(map(spell_value, cases.outputs, outcome)) for outcome in outcomes)


def _part(classes: Classes, shown: Counts) -> str:
    return f" These are the first {len(shown)} of {len(classes):,} classes." * (len(shown) < len(classes))
