"""Synthetic notes of a made-up currency, as a grey camera might see them under ultraviolet light."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from kbc import atomic, progress
from kbc_grammar.diagnostics import KbcError, Span
from kbc_recognizer.distortion import distort

DENOMINATIONS = (1, 5, 10, 20, 50, 100)
"""Those of the paper."""
NOISE = 0.15
_WIDTH, _HEIGHT = _SIZE = (256, 128)


def notes(count: int, noise: float, seed: int) -> Iterator[tuple[int, int, Image.Image]]:
    """The denomination, number and image of `count` notes of each, with any wear and noise up to `noise`."""
    with progress.task("Drawing notes", count * len(DENOMINATIONS)) as advance:
        for value in DENOMINATIONS:
            for number in range(1, count + 1):
                rng = np.random.default_rng([seed, value, number])
                yield value, number, draw_note(value, rng.random(), noise * rng.random(), rng)
                advance(1)


def write_notes(folder: Path, count: int, noise: float = NOISE, seed: int = 0) -> None:
    """Fill a new folder with one folder of notes for each denomination."""
    if folder.exists() and any(folder.iterdir()):
        raise KbcError(
            "this folder is not empty",
            Span(str(folder)),
            "name a new one: made-up notes should not mix with others",
        )
    for value, number, image in notes(count, noise, seed):
        write_image(image, folder / str(value) / f"{value}-{number:04}.png")


def write_image(image: Image.Image, path: Path) -> None:
    with atomic.replacing(path) as draft:
        image.save(draft, "PNG", compress_level=1)


def draw_note(value: int, wear: float, noise: float, rng: np.random.Generator) -> Image.Image:
    """One note. `wear` runs from 0 to 1; `noise` is a standard deviation as a share of white."""
    note = _design(value).copy()
    pen = ImageDraw.Draw(note)
    for start in rng.random((25, 2)) * _SIZE:  # The fibres in the paper lie differently in every note.
        pen.line([*start, *(start + rng.normal(0, 4, 2))], fill=int(rng.integers(120, 230)))
    for fold in rng.normal(_WIDTH / 2, _WIDTH / 6, rng.poisson(4 * wear)):
        pen.line([fold, 0, fold + rng.normal(0, 8), _HEIGHT], fill=int(rng.integers(20, 140)), width=2)
    blotches = Image.fromarray(rng.random((4, 8), dtype=np.float32)).resize(_SIZE, Image.Resampling.BICUBIC)
    glow = np.asarray(note.filter(ImageFilter.GaussianBlur(0.4 + wear))) * (
        1 - 0.9 * wear * np.asarray(blotches)
    )
    placed = distort(_image(glow * rng.uniform(0.7, 1.1)).convert("RGB"), rng, ground=0).convert("L")
    return _image(np.asarray(placed) + rng.normal(0, 255 * noise, (_HEIGHT, _WIDTH)))


def _image(greys: np.ndarray) -> Image.Image:
    return Image.fromarray(greys.clip(0, 255).astype(np.uint8))


@cache
def _design(value: int) -> Image.Image:
    """A denomination's ink. All share a layout, and differ in numeral, rosette, thread, stars and band."""
    rng = np.random.default_rng(value)
    note = Image.new("L", _SIZE, 45)
    pen = ImageDraw.Draw(note)
    pen.rounded_rectangle((6, 6, _WIDTH - 7, _HEIGHT - 7), 8, outline=120, width=3)
    pen.text((200, 92), "SPECIMEN", 140, ImageFont.load_default(11), "ms")
    pen.text((200, 56), str(value), 235, ImageFont.load_default(44), "mm", stroke_width=1)
    angles = np.linspace(0, 2 * np.pi, 400)
    petals = np.cos((3 + len(str(value)) + value % 7) * angles + rng.uniform(0, 2 * np.pi))
    centre = complex(rng.uniform(45, 70), 58)
    for radius in np.linspace(8, rng.uniform(18, 32), rng.integers(2, 5)):
        curve = radius * (1 + 0.2 * petals) * np.exp(1j * angles) + centre
        pen.line(np.column_stack([curve.real, curve.imag]).ravel().tolist(), fill=190, width=2)
    thread, dash = rng.uniform(105, 150), int(rng.integers(8, 22))
    for top in range(10, 96, dash + 5):
        pen.line([thread, top, thread, min(top + dash, 98)], fill=210, width=4)
    for x, y in rng.random((4, 2)) * (200, 8) + (28, 16):
        pen.regular_polygon((x, y, 5), int(rng.integers(3, 6)), fill=200)
    for column, row in np.argwhere(rng.random((20, 3)) < 0.4) * (11, 7) + (18, 98):
        pen.rectangle((column, row, column + 10, row + 6), fill=170)
    return note
