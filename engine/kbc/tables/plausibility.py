"""Signs that a table does not mean what it would be read as. Each is refused rather than guessed at."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Cases, Codes, Column, Numbers
from kbc.model.values import fold, parse_number
from kbc.tables.coding import Coded
from kbc.tables.layout import DECLARE_IT
from kbc.tables.notation import NO_NUMBER, cell_text, failure, is_number, tidy
from kbc.tables.sheets import RawColumn
from kbc_grammar.diagnostics import KbcError

_SUMS = "totals?|totale|totaal|sum|summe|suma|gesamt|ergebnis|合计|总计|小计|汇总|合計|集計|итого?"
_TOTAL = re.compile(rf"((grand|sub) ?)?({_SUMS}|average|mean)\b.{{0,20}}")
_SUBTOTAL = re.compile(rf"(?<![a-z])(?:sub|zwischen|teil|gesamt)?(?:{_SUMS})\b", re.IGNORECASE)
_FEWEST_ABOVE = 5
"""Below fewer rows, a case may well share no value with them."""


def _rows_with(raw: RawColumn, text: str) -> NDArray[np.bool_] | None:
    return (
        raw.codes == raw.values.index(text) if isinstance(raw.values, list) and text in raw.values else None
    )


def refuse_second_header(columns: Sequence[RawColumn]) -> None:
    """A row that repeats the header, as where files were joined; or a header that is a case."""
    header = columns[0].header
    if not header.line:
        return
    names = [tidy(header.names[raw.position]) for raw in columns]
    found = [
        rows for raw, name in zip(columns, names, strict=True) if (rows := _rows_with(raw, name)) is not None
    ]
    if len(found) == len(columns) > 1 and (again := np.flatnonzero(np.logical_and.reduce(found))).size:
        line = columns[0].lines[again[0]]
        raise KbcError(
            f"row {line} repeats the header", header.span(line, columns[0].position), "delete that row"
        )
    measured = sum(
        is_number(name) and not isinstance(raw.values, list) for raw, name in zip(columns, names, strict=True)
    )
    decided = _rows_with(columns[-1], names[-1]) is not None or (
        measured == len(columns) and "." in "".join(names)
    )
    if decided and 2 * (len(found) + measured) > len(columns) + 1:
        hint = "begin the table with a row that names each column"
        raise KbcError(
            f"row {header.line} looks like a case, not like a header", header.span(header.line), hint
        )


def refuse_units(columns: Sequence[RawColumn]) -> None:
    """A first row without a number, which has the only word of several columns of numbers."""
    if any(is_number(raw.text(0)) or not raw.header.line for raw in columns):
        return
    words = [raw for raw in columns if fold(raw.text(0)) not in NO_NUMBER and raw.counts[raw.codes[0]] == 1]
    heads = [raw for raw in words if 1 < len(raw.values) == 1 + sum(map(is_number, raw.texts))]
    if len(heads) > 1 and len(heads[0].codes) > 2:
        raw, hint = heads[0], "delete that row; a fact's `unit:` says what it is measured in"
        message = f'"{raw.text(0)}" marks a row of units, which is not a case'
        raise KbcError([raw.header.problem(raw.lines[0], raw.position, message, hint)])


def refuse_totals(columns: Sequence[RawColumn]) -> None:
    """A last row that is labelled as a total and has a blank or a sum; or one that sums every column."""
    unique = [raw for raw in columns if len(raw.codes) > 2 and raw.codes[-1] not in raw.codes[:-1]]
    label = next((raw for raw in unique if _TOTAL.fullmatch(fold(raw.text(-1)))), None)
    numeric = [raw for raw in columns if is_number(raw.text(-1))]
    if label and (any(not raw.text(-1) for raw in unique) or any(_is_sum(raw, 1) for raw in numeric)):
        raw, message = label, f'"{label.text(-1)}" marks a row of totals, which is not a case'
    elif len(numeric) > 1 and all(raw in unique and _is_sum(raw, 3) for raw in numeric):
        raw, message = numeric[0], "this row holds the totals of its columns, and is not a case"
    else:
        return
    raise KbcError([raw.header.problem(raw.lines[-1], raw.position, message, "delete that row")])


def refuse_subtotals(columns: Sequence[RawColumn], declared: Container[int]) -> None:
    """Rows such as `North Total`, if each holds its group's sum or the whole sum. One may be chance."""
    for raw in (raw for raw in columns if raw.position not in declared):
        if not (raw.header.line and isinstance(raw.values, list) and _SUBTOTAL.search("\n".join(raw.values))):
            continue
        labels = [code for code, text in enumerate(raw.values) if _SUBTOTAL.search(text)]
        marked = np.isin(raw.codes, labels)
        if marked.sum() * sum(_are_subtotals(_amounts(other), marked) for other in columns) > 1:
            row = int(marked.argmax())
            message = f'"{raw.text(row)[:80]}" marks a row of totals, which is not a case'
            hint = f"delete every such row; if they are cases, give this fact `type: symbol` {DECLARE_IT}"
            raise KbcError([raw.header.problem(raw.lines[row], raw.position, message, hint)])


def _are_subtotals(amounts: Numbers, marked: NDArray[np.bool_]) -> bool:
    terms = np.where(marked, 0, amounts)
    totals, running = amounts[marked], terms.cumsum()[marked]
    adds_up = _near(totals, np.diff(running, prepend=0)) | _near(totals, running)
    counts = np.diff((terms != 0).cumsum()[marked], prepend=0)
    return bool(adds_up.all() and totals.any() and counts.max() > 1)


def _is_sum(raw: RawColumn, fewest_terms: int) -> bool:
    numbers = _amounts(raw)
    terms, total = numbers[:-1], numbers[-1]
    return bool(total and _near(total, terms.sum()) and np.count_nonzero(terms) >= fewest_terms)


def _amounts(raw: RawColumn) -> Numbers:
    """Each row's number, or 0."""
    values = raw.values
    if isinstance(values, list):
        values = np.array([parse_number(text.replace(",", ".")) or 0 for text in values], np.float64)
    return np.asarray(np.nan_to_num(values)[raw.codes])


def _near(totals: Numbers, sums: Numbers) -> NDArray[np.bool_]:
    return np.isclose(totals, sums, rtol=1e-4)


def refuse_appendix(columns: Sequence[RawColumn]) -> None:
    """Words below the first empty row that stand nowhere else, in columns whose values otherwise recur."""
    lines = columns[0].lines
    if len(columns) < 3 or lines[-1] - lines[0] < len(lines):
        return
    row = int((np.diff(lines) > 1).argmax()) + 1
    if row < _FEWEST_ABOVE or any(
        raw.counts[raw.codes[row]] > 1 or is_number(raw.text(row)) for raw in columns
    ):
        return
    if sum(2 * len(np.unique(raw.codes[:row])) <= row for raw in columns) > 1:
        message = f"row {lines[row]} looks like a footer, or like the header of another table"
        hint = "keep one table in the file; if this row is a case, delete the empty row above it"
        raise KbcError(message, columns[0].header.span(lines[row], columns[0].position), hint)


def refuse_failures(raw: RawColumn) -> None:
    """Cells such as `#DIV/0!`."""
    texts = raw.values if isinstance(raw.values, list) else []
    if errors := {
        code: error for code, text in enumerate(texts) if text[:1] == "#" and (error := failure(text))
    }:
        raise raw.refusal(errors, errors.__getitem__)


def refuse_undecided(coded: Coded) -> None:
    raw, name = coded.raw, coded.column.fact.name
    blank = np.flatnonzero(coded.atoms == coded.column.real)
    if len(blank) == len(coded.atoms):
        hint = "name the column to decide with --decision, or with `decides:` in its table"
        raise KbcError(
            f"the column {name} holds no decisions", raw.header.span(raw.header.line, raw.position), hint
        )
    if blank.size:
        hint = "fill it in, or delete the row if it is no case, such as a row of units, totals or remarks"
        if 3 * raw.counts[blank].sum() > len(raw.codes):
            hint += f"\nif {name} is not the column to decide, name that with --decision or `decides:`"
        raise raw.refusal(blank, lambda _: KbcError("this case has no decision", hint=hint))


def refuse_continuous(coded: Coded) -> None:
    """A decision of many numbers that are seldom repeated. Whole numbers without gaps are classes."""
    column, raw = coded.column, coded.raw
    if not column.scale or not _continuous(column, len(raw.codes)):
        return
    name = column.fact.name
    cut = column.fact.external(column.cut(column.real // 2 - 1, column.real // 2))
    levels = f'{{low: "< {cell_text(cut)}", high: ">= {cell_text(cut)}"}}'
    raise KbcError(
        f"the decision {name} is a continuous number: {column.real:,} values in {len(raw.codes):,} cases",
        raw.header.span(raw.header.line, raw.position),
        f"give it `levels: {levels}` {DECLARE_IT},\n"
        "or `type: symbol` if each number is a class; or name another column with --decision",
    )


def _continuous(column: Column, rows: int) -> bool:
    numbers, count = column.lows, column.real
    if (numbers != np.floor(numbers)).any():
        return count > 50 or (count > 7 and 2 * count > rows) or count == rows > 5
    classes = numbers[-1] - numbers[0] == count - 1 and (count < rows or count <= 20)
    return count > 1000 or (
        not classes and (count > 200 or (count > 15 and 2 * count > rows) or count == rows > 11)
    )


def refuse_harmful_merges(cases: Cases, columns: Sequence[Coded]) -> None:
    """Cases that contradict each other only if `Large` is `large`."""
    merged = [coded for coded in columns if coded.merged]
    if not merged:
        return
    alike = row_classes(list(cases.codes))
    spelled = row_classes([alike, *(coded.raw.codes for coded in merged)])
    excused = np.unique(alike[_mixed(spelled, cases.decisions)])
    rows = np.flatnonzero(_mixed(alike, cases.decisions) & ~np.isin(alike, excused))
    if not rows.size:
        return
    one = rows[0]
    other = rows[(alike[rows] == alike[one]) & (cases.decisions[rows] != cases.decisions[one])][0]
    coded = next(coded for coded in merged if coded.raw.codes[one] != coded.raw.codes[other])
    raw, first, second = coded.raw, coded.raw.text(one), coded.raw.text(other)
    message = f'if "{second}" is "{first}", this case contradicts the one in row {raw.lines[one]}'
    hint = (
        "if they are one value, spell it one way; if they are two, list both under `values:` of "
        f"{coded.column.fact.name} {DECLARE_IT}"
    )
    raise KbcError([raw.header.problem(raw.lines[other], raw.position, message, hint)])


def row_classes(columns: Sequence[NDArray[np.integer]]) -> NDArray[np.int64]:
    """A number for each row, equal where the rows are."""
    keys = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        size = int(codes.max()) + 1
        if int(keys.max()) * size >= 1 << 62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + codes
    if keys.max() <= 4 * len(keys):
        return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
    return np.unique(keys, return_inverse=True)[1]


def _mixed(classes: NDArray[np.int64], decisions: Codes) -> NDArray[np.bool_]:
    """For each row, whether its class has several decisions."""
    some = np.empty(classes.max() + 1, decisions.dtype)
    some[classes] = decisions
    return np.isin(classes, classes[some[classes] != decisions])
