"""The folder `compiled/`: reading and writing its two files, and knowing whether they are current."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kbc import atomic, limits, origins
from kbc.model.knowledge import Reading
from kbc.model.rules import RuleBase
from kbc.model.spelling import Language
from kbc.origins import RULES_JSON
from kbc.store.decoding import decode
from kbc.store.encoding import encode
from kbc.store.summary import rules_text
from kbc_grammar.diagnostics import KbcError, Span

FORMAT = 1
RULES_TEXT = "rules.txt"
_ONE_TO_A_LINE = {1: ("facts", "assertions", "tests"), 3: ("rules", "cases", "reducts", "contradictions")}


@dataclass(frozen=True)
class Origin:
    """What rules were compiled from, and how."""

    path: Path
    folder: Path
    """The folder of `path`, or `path` itself if it is one."""
    files: Mapping[Path, str]
    """The digest of each file that was read."""
    reading: Reading = field(default_factory=Reading)
    prune: bool = False
    lang: Language = "en"
    at_home: bool = field(default=False, compare=False)
    """The rules were read from `compiled/` in the folder `path`."""

    def exists(self) -> bool:
        """Whether the sources are here. Rules that were copied somewhere alone have none."""
        if any(file.exists() for file in self.files):
            return self.path.exists()
        return self.at_home and bool(origins.documents(self.path))  # Its files have been renamed.

    def documents(self) -> set[Path]:
        return {file.resolve() for file in self.files if file.suffix.lower() in origins.YAML}

    def changed(self) -> bool:
        if self.path.is_dir() and self.documents() != {
            file.resolve() for file in origins.documents(self.path)
        }:
            return True
        return any(not file.exists() or origins.digest(file) != digest for file, digest in self.files.items())


@dataclass(frozen=True)
class Compiled:
    """A rule base, and where it came from. Rules compiled from a data frame have no origin."""

    base: RuleBase
    origin: Origin | None = None

    @cached_property
    def _body(self) -> dict[str, Any]:
        root = self.origin.folder if self.origin else Path()
        return encode(self.base, cache(lambda file: _relative(Path(file), root)))

    @cached_property
    def digest(self) -> str:
        """Of all that `rules.json` holds but its origin."""
        return _digest(self._body)

    def contents(self, folder: Path) -> dict[Path, bytes]:
        """What the files in `folder` are to hold."""
        head = {
            "format": FORMAT,
            "digest": self.digest,
            "origin": self.origin and _stored(self.origin, folder),
        }
        text = rules_text(self.base, self.origin.lang if self.origin else "en")
        return {
            folder / RULES_TEXT: text.encode(),
            folder / RULES_JSON: f"{_laid_out(head | self._body)}\n".encode(),
        }

    def outdated(self, folder: Path) -> dict[Path, bytes]:
        """Those of `contents` that differ from what is on disk, line ends aside."""
        return {
            file: content
            for file, content in self.contents(folder).items()
            if not file.is_file() or file.read_bytes().replace(b"\r\n", b"\n") != content
        }

    def write(self, folder: Path) -> None:
        """Replace both files, or if either cannot be written, neither."""
        outdated = self.outdated(folder)
        size, hint = (
            len(outdated.get(folder / RULES_JSON, b"")),
            "split the knowledge base, or prune its rules",
        )
        limits.require(size, limits.COMPILED_BYTES, f"bytes for a {RULES_JSON}", hint=hint)
        sources = {file.resolve() for file in self.origin.files} if self.origin else set()
        for file in (file for file in outdated if file.resolve() in sources):
            hint = "copy it out of this folder and name the copy, or give another --out"
            raise KbcError("compiling would overwrite a file that it reads", Span(str(file)), hint)
        atomic.write_all(outdated)


def read_compiled(file: Path) -> Compiled:
    span = Span(str(file))
    hint = "restore it from version control, or start over with `kbc compile --fresh`"
    if file.suffix.lower() != ".json":
        hint = f"name a {RULES_JSON}, or read a knowledge base with kbc.compile"
    if file.is_dir() or file.suffix.lower() in origins.YAML:
        raise KbcError("this is not a file of compiled rules", span, hint)
    limits.require(file.stat().st_size, limits.COMPILED_BYTES, "bytes in this file", span)
    try:
        body = json.loads(file.read_bytes())
        if isinstance(body, list):
            hint += "\na table in JSON is a .jsonl file, with one object to a line"
        if (version := body.pop("format")) != FORMAT:
            raise KbcError(
                f"this kbc reads format {FORMAT}, not {version!r:.20}", span, "install a later kbc"
            )
        digest, stored = body.pop("digest"), body.pop("origin")
        if digest != _digest(body):
            raise KbcError("these compiled rules were changed after kbc wrote them", span, hint)
        origin = stored and _origin(stored, file.parent)
        root = origin.folder if origin else file.parent
        named = origin.path.resolve() if origin and origin.exists() else None
        name = (named.name if named.is_dir() else named.stem) if named else [*body["tables"]][-1]
        compiled = Compiled(decode(name, body, cache(lambda path: os.path.normpath(root / path))), origin)
    except KbcError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        OSError,
    ) as error:
        place = (
            Span(str(file), error.lineno, error.colno) if isinstance(error, json.JSONDecodeError) else span
        )
        raise KbcError("this is not a whole file of compiled rules", place, hint) from error
    vars(compiled).update(_body=body, digest=digest)
    return compiled


def _digest(body: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, separators=(",", ":"), check_circular=False).encode()).hexdigest()


def _relative(path: Path, start: Path) -> str:
    """Links among the folders are followed, since `..` does; a file keeps the name by which it was read."""
    real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(real, start.resolve())).as_posix()
    except ValueError:  # On Windows, no path leads from one drive to another.
        return real.as_posix()


def _stored(origin: Origin, folder: Path) -> dict[str, object]:
    return {
        "folder": _relative(origin.folder, folder),
        "path": _relative(origin.path, origin.folder),
        "reading": {name: value for name, value in asdict(origin.reading).items() if value},
        "prune": origin.prune,
        "lang": origin.lang,
        "files": {_relative(file, origin.folder): digest for file, digest in origin.files.items()},
    }


def _origin(stored: dict[str, Any], folder: Path) -> Origin:
    real, plain = (folder / stored["folder"]).resolve(), Path(os.path.normpath(folder / stored["folder"]))
    root = plain if plain.resolve() == real else real
    reading: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored["reading"].items()
    }
    files = {root / file: digest for file, digest in stored["files"].items()}
    lang: Language = "zh" if stored["lang"] == "zh" else "en"
    path = root / stored["path"]
    at_home = (path / origins.COMPILED).resolve() == folder.resolve()
    return Origin(path, root, files, Reading(**reading), bool(stored["prune"]), lang, at_home)


_inline = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def _laid_out(value: Any, key: str = "", depth: int = 0) -> str:
    """JSON with a rule or a case to a line, so that version control shows what changed."""
    listed = key in _ONE_TO_A_LINE.get(depth, ())
    if not value or not (listed or (isinstance(value, dict) and depth < 3)):
        return _inline(value)
    if isinstance(value, dict):
        lines = [
            f"{_inline(k)}: {_inline(v) if listed else _laid_out(v, k, depth + 1)}" for k, v in value.items()
        ]
    else:
        lines = [_inline(item) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    indent = "\n" + " " * (depth + 1)
    return opening + indent + f",{indent}".join(lines) + indent[:-1] + closing
