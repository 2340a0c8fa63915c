"""A grid of cases or rules, parsed into a draft."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kbc import limits
from kbc.language.drafts import Draft, Mention, Row, Setting
from kbc.language.entries import TableEntry
from kbc.language.names import Names
from kbc.model.facts import Fact
from kbc.model.values import fold
from kbc.tables.identifiers import is_identifier, note_identifier
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems, Span, counted, did_you_mean
from kbc_grammar.parser import parse_cell, parse_name, parse_statement
from kbc_grammar.syntax import Heading, Term, Test
from kbc_grammar.text import Text

_ELSE = ("else", "否则")
_RULE_NUMBERS = ("#", "no", "no.", "nr", "nr.", "rule", "rule no", "rule no.", "rule #", "rule id", "序号")


def draft_grid(
    entry: TableEntry, grid: list[list[Text]], names: Names, declared: Mapping[str, Fact], problems: Problems
) -> Draft:
    """`grid` holds the heading and the rows, after any `HIT` line."""
    draft = Draft(entry, entry.hit)
    while grid and states_hit(grid[0][0].value) and not any(cell.value for cell in grid[0][1:]):
        title = grid.pop(0)[0]
        (heading,) = parse_statement(title)
        if isinstance(heading, Heading):
            draft.state_hit(heading.term, title)
    if len(grid) < 2:
        hint = "write a heading and a first row; `kbc add` writes further cases in the manner of that one"
        hint = hint if entry.induced else "write a heading, then rows under it"
        raise KbcError(f"the table {entry.name} has no rows", entry.span, hint)
    limits.require(len(grid[0]), limits.FACTS, "columns", grid[0][0].span)
    limits.require(0 if entry.induced else len(grid) - 1, limits.RULES, "rules", entry.span)
    columns = _columns(grid[0], names)
    roles = _Roles(entry, columns, grid, names)
    draft.inputs = {name: grid[0][columns[name]].span for name in roles.inputs}
    draft.outputs = {name: grid[0][columns[name]].span for name in roles.outputs}
    headings = [cell.value for cell in grid[0]]
    for cells in grid[1:]:
        if len(cells) != len(columns):
            message = f"this row has {counted(len(cells), 'cell')}, and the heading has {len(columns)}"
            problems.add(
                message, cells[-1].span, 'give each column one cell; a cell that holds | needs "quotes"'
            )
        elif entry.induced and cells[0].value in ("ELSE", "否则"):
            hint = (
                'write a row for each case, or put this table under `rules:`; the value is "ELSE", in quotes'
            )
            problems.add("a table of cases has no ELSE", cells[0].span, hint)
        elif [cell.value for cell in cells] == headings:
            problems.add("this row repeats the heading", cells[0].span, "delete it")
        else:
            row = {name: cells[place] for name, place in columns.items()}
            draft.rows.append(_grid_row(cells[0], row, roles, entry.induced, declared, problems))
    return draft


def states_hit(line: str) -> bool:
    return line.lower().startswith(("hit ", "hit:"))


def _literal(text: Text) -> Term:
    """A heading or an output: all of the cell's text, unless it is in quotes."""
    if text.value[:1] in ('"', "“") or (text.value[:1] == "'" and text.value.endswith("'")):
        return parse_name(text)
    return Term(text.value, False, 0, len(text.value))


def _columns(heading: Sequence[Text], names: Names) -> dict[str, int]:
    written = [_literal(cell).text for cell in heading]
    columns: dict[str, int] = {}
    for place, cell in enumerate(heading):
        if not cell.value:
            raise KbcError("this column has no heading", cell.span, "name the fact that it holds")
        name = names.resolve(written[place], written)
        if columns.setdefault(name, place) != place:
            raise KbcError(f"there are two columns for {name}", cell.span, "rename or delete one of them")
    return columns


class _Roles:
    """Which columns of a grid are inputs, outputs, the identifier and the weight."""

    def __init__(
        self,
        entry: TableEntry,
        columns: Mapping[str, int],
        grid: Sequence[Sequence[Text]],
        names: Names,
    ) -> None:
        def column(written: str, span: Span) -> str:
            name = written if written in columns else Names(columns, ()).resolve(names.resolve(written))
            if name not in columns:
                hint = did_you_mean(name, columns, "its columns are")
                raise KbcError(f'the table {entry.name} has no column "{written}"', span, hint)
            return name

        reading, fields = entry.reading, entry.fields
        self.id = reading.id and column(reading.id, fields["id"].span)
        self.weight = reading.weight and column(reading.weight, fields["weight"].span)
        aside = {self.id, self.weight, *(column(name, fields["ignore"].span) for name in reading.ignore)}
        rest = [name for name in columns if name not in aside]
        self.outputs = [*dict.fromkeys(column(name.value, name.span) for name in entry.decides)] or rest[-1:]
        self.inputs = [name for name in rest if name not in self.outputs]
        if not self.outputs:
            raise KbcError(f"the table {entry.name} has no column left to decide", entry.span)
        for name in [name for name in self.inputs if name not in names and not self.id]:
            values = [row[columns[name]].value for row in grid[1:] if len(row) == len(columns)]
            first = not columns[name]
            numbering = first and fold(name) in _RULE_NUMBERS and len(set(values)) == len(values)
            if len(self.inputs) > 1 and (is_identifier(name, values, first) if entry.induced else numbering):
                note_identifier(name, "cases" if entry.induced else "rules")
                self.inputs.remove(name)
                self.id = self.id or name


def _grid_row(
    first: Text,
    cells: Mapping[str, Text],
    roles: _Roles,
    induced: bool,
    declared: Mapping[str, Fact],
    problems: Problems,
) -> Row:
    tested = [cells[name] for name in roles.inputs]
    otherwise = not induced and bool(tested) and tested[0].value.lower() in _ELSE
    mentions, settings = [], {}
    for name, cell in zip(roles.inputs, tested, strict=True):
        if otherwise:
            if cell is not tested[0] and cell.value not in ("", "-"):
                problems.add("an ELSE row has no conditions", cell.span, "write - here")
        elif not cell.value and not induced:
            problems.add(f"the cell for {name} is blank", cell.span, "write - for any value, or `missing`")
        else:
            with problems.at():
                mentions.append(Mention(name, _test(cell, declared.get(name)), cell))
    for name in roles.outputs:
        with problems.at():
            if not cells[name].value:
                raise KbcError(f"this row gives no {name}", cells[name].span, "fill it in, or delete the row")
            settings[name] = Setting(_literal(cells[name]), cells[name])
    label = _literal(cells[roles.id]).text if roles.id else ""
    weight = cells[roles.weight] if roles.weight else None
    return Row(first, mentions, settings, otherwise=otherwise, name=label, weight=weight)


def _test(cell: Text, fact: Fact | None) -> Test:
    """A cell. One that spells a declared value, such as `<30`, and makes no sense as a test is that value."""
    if not cell.value:
        return Term("missing", False, 0, 0)
    names = [*fact.values, *fact.levels, *fact.words] if fact else []
    if cell.value not in names:
        return parse_cell(cell)
    try:
        test = parse_cell(cell)
        if isinstance(test, Term) or all(term.text in names for term, _ in syntax.terms(test)):
            return test
    except KbcError:
        pass
    return Term(cell.value, True, 0, len(cell.value))
