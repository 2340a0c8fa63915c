"""Grids: rows of cells between pipes."""

import re

from kbc_grammar.diagnostics import KbcError
from kbc_grammar.text import Text

_CELL = re.compile(r'(?:(?<![^\s,(|=<>])"(?:[^"\\]|\\.)*+"|[^|])*+')
_BEFORE_COMMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^"])*?(?=\s#\s)')
_STROKE = r"\s*:?[-=]++:?\s*"
_RULER = re.compile(rf"[|+]?{_STROKE}(?:[|+]{_STROKE})*[|+]?")


def split_row(line: Text) -> tuple[list[Text], str]:
    """The cells of a stripped line, and the comment after them. Outer pipes are optional."""
    source, cells = line.value, list[Text]()
    position = int(source.startswith("|"))
    while position < len(source):
        found = _CELL.match(source, position)
        end = found.end() if found else position
        rest = source[position:].lstrip() if cells and source[position:end].lstrip().startswith("#") else ""
        if rest and not rest.endswith("|"):
            return cells, rest
        if cells and end == len(source) and (open_end := _BEFORE_COMMENT.match(source, position)):
            return [*cells, line.part(position, open_end.end()).strip()], source[open_end.end() :].lstrip()
        cells.append(line.part(position, end).strip())
        position = end + 1
    return cells, ""


def is_ruler(line: str) -> bool:
    """Whether a line only draws a rule, as `|---|---|` does. `| -- | -- |` and `| ++ | -- |` hold marks."""
    drawn = "---" in line or "===" in line or ":" in line or ("--" in line and " " not in line)
    return drawn and bool(_RULER.fullmatch(line))


def rows(grid: Text) -> list[list[Text]]:
    """The rows of a grid, the heading first. Comments, rulers and empty rows are left out."""
    found = ((line, split_row(line)[0]) for line in grid.lines() if not is_ruler(line.value))
    filled = [(line, cells) for line, cells in found if any(cell.value for cell in cells)]
    for line, cells in filled[:1]:
        if not line.value.startswith("|"):
            _refuse_hidden_rows(grid, line, len(cells))
    return [cells for _, cells in filled]


def _refuse_hidden_rows(grid: Text, first: Text, columns: int) -> None:
    """With no pipe before it, a heading `# | age` or a row `#4 | red` would pass for a comment."""
    for line in grid.lines(comments=True):
        doubtful = line.value.startswith("#") and (line.offset < first.offset or line.value[1:2].strip("# "))
        if doubtful and len(split_row(line)[0]) == columns > 1:
            hint = "put a pipe before each row of this grid; a line that starts with # is then a comment"
            raise KbcError("this may be a row or a comment", line.span, hint)
