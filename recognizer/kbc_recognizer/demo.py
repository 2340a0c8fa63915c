"""What the sorting example lacks: notes to train on, and a batch with its readings. All is synthetic."""

from __future__ import annotations

import csv
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from kbc import atomic
from kbc_recognizer.images import picture_of
from kbc_recognizer.samples import Samples
from kbc_recognizer.synthetic import DENOMINATIONS, NOISE, draw_note, notes, write_image

_BATCH = 60
_FOREIGN = 200
"""The note of another currency, which has dark ink on light paper."""
_SOUND = {
    "uv": "pass",
    "magnetic": "pass",
    "infrared": "pass",
    "thread": "present",
    "length_loss": 0,
    "width_loss": 0,
    "tape": 0,
}
_FAULTS: tuple[dict[str, object], ...] = (
    {"uv": "fail", "magnetic": "fail", "infrared": "fail", "thread": "absent"},
    {"magnetic": "fail", "infrared": "fail"},
    {"uv": "weak", "magnetic": "fail"},
    {"thread": "absent"},
    {"uv": "weak"},
    {"length_loss": 9},
    {"tape": 650},
)


def synthetic_samples(count: int, seed: int = 0, noise: float = NOISE) -> Samples:
    """`count` notes of each denomination, in memory."""
    drawn = [(DENOMINATIONS.index(value), picture_of(image)) for value, _, image in notes(count, noise, seed)]
    labels, pictures = zip(*drawn, strict=True)
    return Samples(Path("synthetic notes"), tuple(map(str, DENOMINATIONS)), np.array(labels), pictures)


def write_batch(folder: Path, readings: Path) -> None:
    """A day's notes, lying either way up, and among them one of each kind that a sorter must not pass."""
    rng = np.random.default_rng(1)
    rows: list[dict[str, object]] = []

    def scan(name: str, image: Image.Image, wear: float = 0) -> None:
        write_image(image.rotate(180 * int(rng.integers(2))), folder / name)
        rows.append({"file": name, **_SOUND, "soil": round(75 * wear)})

    for number in range(1, _BATCH + 1):
        wear = rng.random()
        scan(f"note-{number:02}.png", draw_note(int(rng.choice(DENOMINATIONS)), wear, NOISE / 3, rng), wear)
    for place, fault in zip(rng.permutation(_BATCH), _FAULTS, strict=False):
        rows[place] |= fault
    scan("foreign.png", ImageOps.invert(draw_note(_FOREIGN, 0, NOISE / 3, rng)))
    scan("blank.png", Image.new("L", (256, 128), 200))
    scan("cut-short.png", draw_note(20, 0, NOISE / 3, rng))
    atomic.write(folder / "cut-short.png", (folder / "cut-short.png").read_bytes()[:2000])
    write_image(draw_note(100, 0, NOISE / 3, rng), folder / "no-readings.png")
    text = io.StringIO()
    table = csv.DictWriter(text, rows[0], lineterminator="\n")
    table.writeheader()
    table.writerows(rows)
    atomic.write(readings, text.getvalue())
