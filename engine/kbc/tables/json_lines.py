"""JSON Lines: one object to a line, whose keys are the columns."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from kbc import limits
from kbc.tables.layout import Block, Header, omissions
from kbc.tables.text import encoding_of, open_text
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span

STRETCH = 1 << 21
_HINT = 'each line holds one JSON object, such as {"size": "large", "speed": 900}'
_decode = json.JSONDecoder().decode


@dataclass(frozen=True)
class _Stretch:
    """Some lines' objects, key by key."""

    columns: dict[str, list[object]]
    lines: list[int]
    problems: dict[int, Diagnostic]
    last_key: str | None
    omitted: dict[int, list[int]]

    def block(self, names: tuple[str, ...]) -> Block:
        blank = [None] * len(self.lines)
        lacking = {key: self.omitted.get(position, ()) for position, key in enumerate(self.columns)}
        omitted = {position: lacking.get(name, range(len(blank))) for position, name in enumerate(names)}
        return Block([self.columns.get(name, blank) for name in names], self.lines, self.problems, omitted)


def open_json_lines(path: Path, encoding: str | None, streamed: bool) -> tuple[Header, Iterator[Block]]:
    """Any line may bring a new key, so a long file that is `streamed` is read twice."""
    codec = encoding_of(path, encoding)
    twice = streamed and path.stat().st_size > 4 * STRETCH
    kept = [] if twice else list(_stretches(path, codec))
    kinds: dict[str, set[type]] = {}
    last = problem = None
    for stretch in _stretches(path, codec) if twice else kept:
        last, problem = last or stretch.last_key, problem or next(iter(stretch.problems.values()), None)
        for name, cells in stretch.columns.items():
            kinds.setdefault(name, set()).update(map(type, cells))
    if last is None:
        raise KbcError([problem or Diagnostic("this table is empty", Span(str(path)), _HINT)])
    # The key that most objects end with stays last, since that is the decision unless another is named.
    names = tuple(sorted(kinds, key=lambda name: name == last))
    header = Header(str(path), names, kinds=[kinds[name] for name in names])
    return header, (stretch.block(names) for stretch in (_stretches(path, codec) if twice else kept))


def _stretches(path: Path, codec: str) -> Iterator[_Stretch]:
    done, seen = 0, set[str]()
    with open_text(path, codec) as file:
        while texts := file.readlines(STRETCH):
            lines: list[int] = []
            records, problems = [], {}
            for line, text in enumerate(texts, done + 1):
                if not text.isspace():
                    try:
                        records.append(_record(text))
                    except (ValueError, RecursionError) as error:
                        place = Span(str(path), line, getattr(error, "colno", 1), 1, text.rstrip())
                        why = (
                            "it is nested too deeply"
                            if isinstance(error, RecursionError)
                            else getattr(error, "msg", error)
                        )
                        problems[len(lines)] = Diagnostic(
                            f"line {line} is not a JSON object: {why}", place, _HINT
                        )
                        records.append({})
                    lines.append(line)
            done += len(texts)
            shapes = Counter(map(tuple, records))
            keys = dict.fromkeys(chain.from_iterable(shapes))
            seen.update(keys)
            limits.require(len(seen), limits.FACTS, "keys", Span(str(path)))
            hint = "give all objects the same keys"
            limits.require(
                len(keys) * len(records), limits.SHEET_CELLS, "cells to fill up", Span(str(path)), hint
            )
            columns = {key: [record.get(key) for record in records] for key in keys}
            ends = Counter(shape[-1] for shape in shapes.elements() if shape)
            last_key = max(ends, key=ends.__getitem__, default=None)
            yield _Stretch(columns, lines, problems, last_key, omissions(records, keys))


def _record(text: str) -> dict[str, object]:
    record = _decode(text.rstrip())
    if not isinstance(record, dict):
        raise ValueError("it is a list" if isinstance(record, list) else "it is a lone value")
    if text.count('":') > len(record):
        keys = [key for key, _ in json.loads(text, object_pairs_hook=list)]
        if len(keys) > len(record):
            raise ValueError(f'it has the key "{max(record, key=keys.count)}" twice')
    if "\\ud" in text or "\\uD" in text:  # Half of a surrogate pair is no text.
        return dict(_decode(json.dumps(record, ensure_ascii=False).encode(errors="replace").decode()))
    return record
