"""Text that a spreadsheet would run as a formula."""

import re

FORMULA = r"^\s*(?:[=@]|[+-])|^[\t\r]"
HARMLESS = r"^\s*[+-](?:[+\-/\s]*|[0-9.,' ]*[0-9]\.?(?:[eE][+-]?[0-9]+)?\s?%?\s*)$|^\s*$"
"""Signs alone, such as the class `-`, and signed numbers."""


def guarded(text: str) -> str:
    """`text` as a cell of a CSV file: after a `'` if it would be a formula. Reading takes the `'` off again.

    >>> guarded("=1+1"), guarded("-1.5"), guarded("-")
    ("'=1+1", '-1.5', '-')
    """
    return f"'{text}" if re.search(FORMULA, text) and not re.search(HARMLESS, text) else text
