"""A first knowledge base: a copy of an example, or one written for a spreadsheet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import kbc_examples
from kbc import atomic, origins
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span, did_you_mean, listed

if TYPE_CHECKING:
    from kbc.model.knowledge import Reading


@dataclass(frozen=True)
class Start:
    """A knowledge base that was just written."""

    path: Path
    files: tuple[Path, ...]
    commands: tuple[str, ...]
    """What its own heading suggests to run, in its folder."""
    problems: tuple[Diagnostic, ...] = ()
    """What must be declared in it before it compiles."""


def examples() -> dict[str, str]:
    """The name of each example, and the first sentence of its heading."""
    return {name: _summary(folder) for name, folder in _example_folders().items()}


def _example_folders() -> dict[str, Path]:
    folders = sorted(Path(kbc_examples.__file__).parent.iterdir())
    return {folder.name: folder for folder in folders if folder.is_dir() and origins.documents(folder)}


def _heading(folder: Path) -> Iterator[str]:
    documents = sorted(origins.documents(folder), key=lambda file: file.stem != folder.name)
    for line in origins.read_source(documents[0]).splitlines():
        if not line.startswith("#"):
            return
        yield line.removeprefix("#").strip()


def _summary(folder: Path) -> str:
    paragraph = "\n".join(_heading(folder)).partition("\n\n")[0]
    return " ".join(paragraph.split()).partition(". ")[0].rstrip(".")


def copy_example(name: str, folder: Path | None = None) -> Start:
    """Copy an example to `folder`, by default one with its name."""
    known = _example_folders()
    if name not in known:
        hint = did_you_mean(name, known, "the examples are") + "\nfor a spreadsheet: kbc init --from FILE"
        raise KbcError(f'there is no example "{name}"', hint=hint)
    source, folder = known[name], folder or Path(name)
    parts = (file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file())
    wanted = [part for part in parts if not {origins.COMPILED, "__pycache__"}.intersection(part.parts)]
    files = _create({folder / part: (source / part).read_bytes() for part in wanted})
    commands = (line.partition("  ")[0] for line in _heading(source) if line.startswith("kbc "))
    return Start(folder, files, tuple(commands) or ("kbc compile .",))


def start_from(table: Path, reading: Reading, target: Path | None = None) -> Start:
    """Write a knowledge base for a table file, which stays where it is.

    `target` is the YAML file or its folder; by default a folder named as the table is.
    """
    from kbc.editing.drafting import COMMANDS, draft_knowledge

    origins.require_path(table)
    target = target or Path(table.stem)
    file = target if target.suffix.lower() in origins.YAML else target / f"{table.stem.lstrip('.')}.yaml"
    try:
        link = Path(os.path.relpath(table.parent.resolve(), file.parent.resolve())) / table.name
    except ValueError:  # On Windows, no path leads from one drive to another.
        link = table.resolve()
    text, problems = draft_knowledge(table, link.as_posix(), reading)
    return Start(target, _create({file: text}), COMMANDS, problems)


def _create(contents: Mapping[Path, str | bytes]) -> tuple[Path, ...]:
    if taken := [file for file in contents if file.exists() or file.is_symlink()]:
        hint = "nothing was written; name another folder"
        raise KbcError(f"this would overwrite {listed(taken, 3)}", Span(str(taken[0].parent)), hint)
    atomic.write_all(contents)
    return tuple(contents)
