"""Notes whose classes are given: a folder with one folder for each class, or a table of readings."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kbc import limits, progress
from kbc.model.facts import Fact
from kbc.model.knowledge import AS_FOUND, Reading
from kbc.sorting.folders import children, is_litter, list_files, read_input
from kbc_grammar.diagnostics import KbcError, Span, counted
from kbc_recognizer.images import Picture, decode
from kbc_recognizer.vectors import Labels

_LAYOUT = "give a folder that holds one folder of images for each class, such as notes/5/ and notes/10/"
_HELD_OUT = {"test", "val", "valid", "validation", "eval", "dev"}


@dataclass(frozen=True)
class Samples:
    """Notes, and the index in `classes` of each."""

    source: Path
    classes: tuple[str, ...]
    labels: Labels
    pictures: Sequence[Picture] = ()
    columns: tuple[str, ...] = ()
    readings: np.ndarray | None = None
    """For a table: by row and column."""
    unreadable: tuple[Path, ...] = ()

    def take(self, chosen: Labels) -> Samples:
        """Some of the notes, with only the classes that they have."""
        present, labels = np.unique(self.labels[chosen], return_inverse=True)
        return replace(
            self,
            classes=tuple(self.classes[label] for label in present),
            labels=labels,
            pictures=[self.pictures[place] for place in chosen] if self.pictures else (),
            readings=None if self.readings is None else self.readings[chosen],
        )


def read_samples(source: Path, reading: Reading = AS_FOUND, columns: Sequence[str] = ()) -> Samples:
    """Read a folder of classes, or a table file with the class last, in which `columns` are looked for."""
    if not source.exists():
        raise KbcError("there is no such file or folder", Span(str(source)))
    return _read_folder(source) if source.is_dir() else _read_table(source, reading, columns)


def _read_folder(source: Path) -> Samples:
    entries = [path for path in children(source) if not is_litter(path)]
    folders = [path for path in entries if path.is_dir()]
    if not folders:
        raise KbcError("this folder has no folders in it", Span(str(source)), _LAYOUT)
    parts = {folder.name.casefold().removesuffix("ing") for folder in folders}
    if "train" in parts and parts & _HELD_OUT:
        raise KbcError("this folder holds a data set's parts, not its classes", Span(str(source)), _LAYOUT)
    if loose := [path for path in entries if not path.is_dir()]:
        progress.note(
            f"left out {counted(len(loose), 'file')} outside the classes' folders", Span(str(loose[0]))
        )
    limits.require(len(folders), limits.CLASSES, "classes", Span(str(source)))
    names = [_class_name(folder) for folder in folders]
    classes = tuple(dict.fromkeys(names))
    files = [
        (path, classes.index(name))
        for folder, name in zip(folders, names, strict=True)
        for path in list_files(folder).files
    ]
    limits.require(len(files), limits.TRAINING_IMAGES, "images", Span(str(source)), "use a part of them")
    pictures = list(_decoded([path for path, _ in files]))
    return Samples(
        source,
        classes,
        np.array([label for (_, label), read in zip(files, pictures, strict=True) if read], dtype=np.intp),
        [picture for picture in pictures if picture],
        unreadable=tuple(path for (path, _), read in zip(files, pictures, strict=True) if not read),
    )


def _class_name(folder: Path) -> str:
    """macOS spells an accented letter in a file's name as two characters, and a person types one."""
    name = unicodedata.normalize("NFC", folder.name).strip()
    if not name or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise KbcError("this folder's name cannot name a class", Span(str(folder)), "rename it")
    return name


def _decoded(paths: Sequence[Path]) -> Iterator[Picture | None]:
    with progress.task("Reading images", len(paths)) as advance:
        for path in paths:
            try:
                yield decode(read_input(path))
            except KbcError as error:
                progress.note(f"left out: {error.diagnostics[0].message}", Span(str(path)))
                yield None
            advance(1)


def _read_table(source: Path, reading: Reading, columns: Sequence[str]) -> Samples:
    from kbc.tables.cases import read_cases
    from kbc.tables.formats import is_table_file

    if not is_table_file(source):
        raise KbcError("this is neither a folder nor a table file", Span(str(source)), _LAYOUT)
    cases = read_cases(source, reading, described={name: Fact(name) for name in columns})
    if len(cases.outputs) != 1 or not cases.columns:
        raise KbcError("a table of readings needs columns of numbers and one of classes", Span(str(source)))
    limits.require(
        len(cases.outcomes),
        limits.CLASSES,
        "classes",
        Span(str(source)),
        "name the classes' column with --decision",
    )
    for column, codes in zip(cases.columns, cases.codes, strict=True):
        name = column.fact.name
        if not column.scale:
            hint = f"leave it out with --ignore {name}; if it holds the classes, give --decision {name}"
            raise KbcError(f'the column "{name}" does not hold numbers', Span(str(source)), hint)
        unusable = np.append(abs(column.lows) > 1e18, True)[codes]
        if unusable.any():
            span = Span(str(source), int(cases.lines[unusable.argmax()]))
            raise KbcError(f'this row has no usable reading of "{name}"', span, "mend the row, or remove it")
    return Samples(
        source,
        tuple(str(cases.outputs[0].external(value)) for (value,) in cases.outcomes),
        cases.decisions.astype(np.intp),
        columns=cases.facts,
        readings=np.stack(
            [column.lows[codes] for column, codes in zip(cases.columns, cases.codes, strict=True)], 1
        ),
    )
