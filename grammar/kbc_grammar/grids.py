"""Grids: rows of cells between pipes."""

import re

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
    found = (split_row(line)[0] for line in grid.lines() if not is_ruler(line.value))
    return [cells for cells in found if any(cell.value for cell in cells)]
