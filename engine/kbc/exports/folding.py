"""What an export must know of `fold` to tell another spelling of a listed symbol from an unlisted symbol.

SQL and C can lower ASCII letters and pass over spaces. They cannot normalize Unicode.
"""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from kbc.model.values import NUMBER, fold

_CHARACTERS = 0x30000
"""No character from here on is folded."""


class _Folding(NamedTuple):
    capitals: Mapping[str, str]
    """For a letter, those beyond ASCII that differ from it only in case."""
    others: Mapping[int, frozenset[str]]
    """Each other character that folding changes, with the letters and accents that it turns into."""


@cache
def _folding() -> _Folding:
    capitals, others = defaultdict[str, str](str), {}
    for char in map(chr, range(_CHARACTERS)):
        plain = unicodedata.is_normalized("NFKC", char)
        if (plain and char.casefold() == char and not char.isspace()) or " " <= char <= "~" or char == "ß":
            continue
        if plain and len(folded := fold(char)) == 1:
            capitals[folded] += char
        else:
            others[ord(char)] = frozenset(unicodedata.normalize("NFD", fold(char)))
    return _Folding(dict(capitals), others)


def capitals_of(letter: str) -> str:
    return "" if letter.isascii() else _folding().capitals.get(letter, "")


def doubtful(keys: Iterable[str], also: Iterable[str] = ()) -> list[tuple[int, int]]:
    """Ranges of the characters with which a text may fold to one of `keys` by more than a change of case.

    They are full-width and other compatibility forms, spaces but the plain one, separate accents, and `also`.
    """
    letters, codes = {" "}, set(map(ord, also))
    for key in keys:
        parts = unicodedata.normalize("NFD", key)
        letters.update(parts, "0123456789+-.e" if NUMBER.fullmatch(key) else "")
        codes.update(ord(accent) for char in key for accent in unicodedata.normalize("NFD", char)[1:])
        stacked = (pair for pair in pairwise(parts) if all(map(unicodedata.combining, pair)))
        codes.update(ord(accent) for pair in stacked for accent in pair)
    codes.update(code for code, parts in _folding().others.items() if parts <= letters)
    ranges: list[tuple[int, int]] = []
    for code in sorted(codes):
        joins = ranges and not any(map(_is_everyday, range(ranges[-1][1] + 1, code)))
        ranges.append((ranges.pop()[0] if joins else code, code))
    return ranges


def _is_everyday(code: int) -> bool:
    return chr(code).isprintable() and unicodedata.is_normalized("NFKC", chr(code))
