"""Users' text as the names and comments of another language."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import count

_REMARK = 200


class Namespace:
    """Hands out names that differ from each other and from those reserved, as `key` compares them."""

    def __init__(
        self,
        reserved: Iterable[str] = (),
        key: Callable[[str], str] = str,
        most: int = 1 << 30,
        encoding: str = "utf-8",
    ) -> None:
        """A name has at most `most` bytes in `encoding`."""
        self._key, self._most, self._encoding = key, most, encoding
        self._taken = set(map(key, reserved))
        self._numbers: dict[str, count[int]] = {}

    def claim(self, wanted: str) -> str:
        name = self._cut(wanted, "")
        numbers = self._numbers.setdefault(self._key(name), count(2))
        while self._key(name) in self._taken:
            name = self._cut(wanted, f"_{next(numbers)}")
        self._taken.add(self._key(name))
        return name

    def assign(self, names: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
        """A name for each of `names`. Those that `spell` leaves as they are come first, and so stay so."""
        wanted = {name: spell(name) for name in names}
        given = {
            name: self.claim(wanted[name]) for name in sorted(wanted, key=lambda name: wanted[name] != name)
        }
        return {name: given[name] for name in wanted}

    def _cut(self, stem: str, ending: str) -> str:
        room = self._most - len(ending.encode(self._encoding))
        return stem.encode(self._encoding)[:room].decode(self._encoding, errors="ignore") + ending


def ascii_word(text: str, otherwise: str) -> str:
    """Letters, digits and single underscores. Other scripts are spelled by code point."""
    plain = "".join(
        char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char)
    )
    spelled = "".join(
        f" u{ord(char):x} " if char.isalnum() and not char.isascii() else char for char in plain
    )
    return "_".join(re.findall("[a-z0-9]+", spelled))[:60].rstrip("_") or otherwise


def remark(text: str) -> str:
    """Text that cannot end or extend a comment in C, SQL or Python."""
    line = "".join(char if char.isprintable() else " " for char in text[:_REMARK]) + "..." * (
        len(text) > _REMARK
    )
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line).strip()
