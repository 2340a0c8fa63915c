"""A table file or a frame becomes coded cases."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from kbc import progress, spread
from kbc.model.cases import Cases, Codes, Counts, code_outcomes
from kbc.model.facts import Fact
from kbc.model.knowledge import AS_FOUND, Reading
from kbc.model.rules import Outcome
from kbc.model.values import Value, fold, tidy_number
from kbc.tables import plausibility
from kbc.tables.coding import Coded, code_column
from kbc.tables.formats import parquet_files, require_readable
from kbc.tables.identifiers import is_identifier, note_identifier
from kbc.tables.inference import infer_kind
from kbc.tables.layout import Block, Header
from kbc.tables.notation import tidy
from kbc.tables.opening import open_table
from kbc.tables.sheets import RawColumn, gather, take_rows
from kbc_grammar.diagnostics import KbcError, Problems, counted, did_you_mean, listed

_NONE: Mapping[str, Fact] = MappingProxyType({})
_HEAVIEST = 1 << 40


def read_cases(
    source: object,
    reading: Reading = AS_FOUND,
    declared: Mapping[str, Fact] = _NONE,
    described: Mapping[str, Fact] = _NONE,
) -> Cases:
    """The cases in a table file or a frame.

    A `declared` fact keeps its domain; a declared symbol that lists no values takes them from its cells. Any
    other fact is inferred, and takes its label, unit, cost and the like from `described`.
    """
    if isinstance(source, str | Path):
        path = Path(source)
        if path.is_dir() or (spread.is_spread() and parquet_files(path)):
            from kbc.tables.partitions import open_distinct

            reading = replace(reading, id=None, ignore=(*reading.ignore, *filter(None, [reading.id])))
            header, block, counts = open_distinct(path, reading)
            cases = cases_of(header, [block], reading, declared, described)
            return replace(cases, weights=cases.weights * counts[np.searchsorted(block.lines, cases.lines)])
        require_readable(path)
        with progress.task(f"Reading {path.name}"):
            return cases_of(*open_table(path, reading), reading, declared, described)
    from kbc.tables.frames import open_frame

    return cases_of(*open_frame(source), reading, declared, described)


def cases_of(
    header: Header,
    blocks: Iterable[Block],
    reading: Reading,
    declared: Mapping[str, Fact],
    described: Mapping[str, Fact],
) -> Cases:
    """The cases in an opened table."""
    facts = {**described, **declared}
    reading = _with_fact_names(reading, facts)
    asked = [*reading.decides, *reading.ignore, *filter(None, [reading.id, reading.weight])]
    known = {position: name for name, position in header.find([*asked, *facts], facts.values()).items()}
    _require_columns(header, known.values(), asked)
    symbolic = {place for place, name in known.items() if name in declared and not declared[name].numeric}
    symbolic |= {place for place, name in known.items() if name == reading.id} | header.categories.keys()
    wanted = [place for place in range(len(header.names)) if known.get(place) not in reading.ignore]
    columns = _named(gather(header, blocks, wanted, symbolic), header, known)
    if all(name in asked for name in columns):
        _refuse_lack_of_facts(header, columns)
    plausibility.refuse_second_header(list(columns.values()))
    plausibility.refuse_units([raw for raw in columns.values() if raw.position not in symbolic])
    plausibility.refuse_totals(list(columns.values()))
    plausibility.refuse_subtotals(list(columns.values()), symbolic)
    plausibility.refuse_appendix(list(columns.values()))
    columns, weights = _weighed(columns, reading.weight)
    identifier = columns.pop(reading.id) if reading.id in columns else None
    outputs = reading.decides or tuple(columns)[-1:]
    inputs = [name for name in columns if name not in outputs]
    if not inputs:
        _refuse_lack_of_facts(header, outputs)
    found = _identifiers({name: columns[name] for name in inputs}, columns, [*facts])
    inputs = [name for name in inputs if name not in found]
    identifier = identifier or next((columns[name] for name in found), None)

    problems, coded = Problems(), {}
    for name in [*inputs, *outputs]:
        with problems.at():
            coded[name] = _coded(name, columns[name], declared, described, name in outputs)
    problems.raise_any()
    cases = _assembled(
        [coded[name] for name in inputs], [coded[name] for name in outputs], weights, identifier
    )
    plausibility.refuse_harmful_merges(cases, [coded[name] for name in inputs])
    _say_tidied(header, coded)
    return cases


def _with_fact_names(reading: Reading, facts: Mapping[str, Fact]) -> Reading:
    """A table may name the fact that it decides by its label, or in another letter case."""
    names = {fold(name): fact.name for fact in facts.values() for name in (fact.label, fact.name) if name}
    decides = (name if name in facts else names.get(fold(name), name) for name in reading.decides)
    return replace(reading, decides=tuple(dict.fromkeys(decides)))


def _named(columns: Sequence[RawColumn], header: Header, known: Mapping[int, str]) -> dict[str, RawColumn]:
    """The columns by name, without the nameless ones that are empty or only number the rows."""
    if not columns or not len(columns[0].codes):
        raise KbcError("this table has no cases", header.span(header.line), "put them below the column names")
    named: dict[str, RawColumn] = {}
    for raw in columns:
        name = known.get(raw.position) or tidy(header.names[raw.position])
        if not name and raw.blank().all():
            continue
        if not name and not named and _is_index(raw):
            progress.note("the first column has no name and labels the rows, so it is left out")
            continue
        if not name:
            row = int(np.argmin(raw.blank()[raw.codes]))
            message = f'"{raw.text(row)[:80]}" stands in a column that has no name'
            hint = f"name the column in row {header.line}, or clear it" if header.line else "name the column"
            raise KbcError([header.problem(raw.lines[row], raw.position, message, hint)])
        if name in named:
            raise header.repeated(name, named[name].position, raw.position)
        named[name] = raw
    return named


def _is_index(raw: RawColumn) -> bool:
    """pandas and R write the labels of the rows first, under no name."""
    return bool((raw.counts[~raw.blank()] == 1).all()) and is_identifier("id", list(filter(None, raw.texts)))


def _require_columns(header: Header, found: Collection[str], asked: Sequence[str]) -> None:
    problems = Problems()
    for name in dict.fromkeys(asked):
        if name not in found:
            hint = did_you_mean(name, filter(None, map(tidy, header.names)), "its columns are")
            problems.add(f'this table has no column "{name}"', header.span(header.line), hint)
        elif asked.count(name) > 1:
            hint = "a column is one of these: a decision, the id, the weight, or ignored"
            problems.add(f"the column {name} is named twice", header.span(header.line), hint)
    problems.raise_any()


def _refuse_lack_of_facts(header: Header, columns: Iterable[str]) -> None:
    hint = "a table of cases has a column for each fact, and one for the decision"
    hint += "\nits cells are parted by commas, semicolons or tabs" * bool(header.delimiter)
    raise KbcError(
        f"this table has no column of facts, only {listed(columns)}", header.span(header.line), hint
    )


def _weighed(columns: dict[str, RawColumn], weight: str | None) -> tuple[dict[str, RawColumn], Counts]:
    """The other columns and the weights, without the rows that count for nothing."""
    if weight is None:
        return columns, np.ones(len(next(iter(columns.values())).codes), np.int64)
    raw = columns.pop(weight)
    coded = code_column(raw, Fact(weight, "number"))
    counts = np.append(coded.column.lows, np.nan)[coded.atoms]
    if (bad := np.flatnonzero(~((counts >= 0) & (counts < _HEAVIEST) & (counts == np.floor(counts))))).size:
        hint = "a weight is the whole number of cases that its row stands for"
        raise raw.refusal(bad, lambda code: KbcError(f'"{raw.texts[code]}" is not a count', hint=hint))
    weights = counts.astype(np.int64)[raw.codes]
    if not weights.any():
        raise KbcError("this table has no cases: every weight is 0", raw.header.span())
    kept = take_rows(list(columns.values()), weights > 0)
    return dict(zip(columns, kept, strict=True)), weights[weights > 0]


def _identifiers(
    inputs: Mapping[str, RawColumn], columns: Mapping[str, RawColumn], facts: Sequence[str]
) -> list[str]:
    """The undeclared columns that plainly name the cases, unless no fact would be left."""
    first = next(iter(columns))
    found = [
        name
        for name, raw in inputs.items()
        if name not in facts
        and len(raw.values) == len(raw.codes)
        and (isinstance(raw.values, list) or (raw.values == np.floor(raw.values)).all())
        and is_identifier(name, [raw.texts[code] for code in raw.codes.tolist()], name == first)
    ]
    if len(found) == len(inputs):
        found.pop()
    for name in found:
        note_identifier(name)
    return found


def _coded(
    name: str, raw: RawColumn, declared: Mapping[str, Fact], described: Mapping[str, Fact], output: bool
) -> Coded:
    plausibility.refuse_failures(raw)
    fact = declared.get(name) or infer_kind(raw, replace(described.get(name, Fact(name)), values=()), output)
    coded = code_column(raw, fact)
    if output:
        plausibility.refuse_undecided(coded)
        plausibility.refuse_continuous(coded)
    return coded


def _assembled(
    inputs: Sequence[Coded], outputs: Sequence[Coded], weights: Counts, identifier: RawColumn | None
) -> Cases:
    raw = outputs[0].raw
    codes = np.empty((len(inputs), len(weights)), np.int32)
    for coded, row in zip(inputs, codes, strict=True):
        coded.codes(out=row)
    names = [identifier.texts[code] for code in identifier.codes.tolist()] if identifier else ()
    columns = tuple(coded.column for coded in inputs)
    return Cases(columns, codes, *_outcomes(outputs), weights, raw.lines, raw.header.file, names)


def _outcomes(outputs: Sequence[Coded]) -> tuple[tuple[Fact, ...], tuple[Outcome, ...], Codes]:
    """The outputs, the distinct outcomes, and each row's. Values are looked up for one row of each kind."""
    facts = tuple(coded.column.fact.as_output() for coded in outputs)
    kinds = plausibility.row_classes([it.raw.codes if it.column.fact.open else it.codes() for it in outputs])
    examples = np.zeros(kinds.max() + 1, np.int64)
    examples[kinds] = np.arange(len(kinds))
    values = [
        [_value(fact, coded, code) for code in coded.raw.codes[examples].tolist()]
        for fact, coded in zip(facts, outputs, strict=True)
    ]
    outcomes, decisions = code_outcomes(facts, list(zip(*values, strict=True)))
    return facts, outcomes, decisions[kinds]


def _value(output: Fact, coded: Coded, code: int) -> Value:
    atom = int(coded.atoms[code])
    if coded.column.scale:
        return tidy_number(float(coded.column.lows[atom]))
    return output.values[atom] if atom < len(output.values) else coded.raw.texts[code]


def _say_tidied(header: Header, coded: Mapping[str, Coded]) -> None:
    done = [f"skipped {counted(header.titles, 'row')} above the header"] if header.titles else []
    if spaced := [name for name, it in coded.items() if it.raw.tidied]:
        done.append(f"evened out spaces and the forms of letters in {listed(spaced, 5)}")
    if read := [f"{example} in {name}" for name, it in coded.items() for example in it.tidied]:
        done.append(f"read {listed(read, 8)}")
    if done:
        progress.note(f"tidied {Path(header.file).name or 'the table'}: {'; '.join(done)}")
