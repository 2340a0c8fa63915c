"""The other names that a fact answers to: its label, and its name in another letter case."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable

from kbc.model.values import fold


class Names:
    def __init__(self, names: Iterable[str], labels: Iterable[tuple[str, str]]) -> None:
        """`labels` holds pairs of a label and the name of its fact."""
        self._names = set(names)
        self._labels = dict(labels)
        self._folded: dict[str, set[str]] = defaultdict(set)
        for written, name in [*((name, name) for name in self._names), *self._labels.items()]:
            self._folded[fold(written)].add(name)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def resolve(self, written: str, beside: Container[str] = ()) -> str:
        """The fact that `written` names. A name that stands `beside` it in the same table is another fact."""
        if written in self._names:
            return written
        if (composed := unicodedata.normalize("NFC", written)) in self._names:
            return composed
        if written in self._labels:
            return self._labels[written]
        alike = [name for name in self._folded.get(fold(written), ()) if name not in beside]
        return alike[0] if len(alike) == 1 else written
