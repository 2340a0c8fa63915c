"""Made-up training pictures: other views of a note, and things that are no note."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_TURN = math.radians(4)
_ZOOM = 0.08
_SHIFT = 0.03
_TINT = 0.12


def distort(image: Image.Image, rng: np.random.Generator, ground: int | None = None) -> Image.Image:
    """`image` a little turned, zoomed, shifted and tinted on a plain ground, and now and then blurred."""
    angle = rng.uniform(-_TURN, _TURN)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    matrix = turn * (1 + rng.uniform(-_ZOOM, _ZOOM) + rng.uniform(-_ZOOM, _ZOOM, 2) / 2)
    middle = np.array(image.size) / 2
    offset = middle * (1 + rng.uniform(-2 * _SHIFT, 2 * _SHIFT, 2)) - matrix @ middle
    affine = np.column_stack([matrix, offset]).ravel().tolist()
    fill = (int(rng.integers(256)) if ground is None else ground,) * 3
    moved = image.transform(
        image.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, fillcolor=fill
    )
    if rng.random() < 0.25:
        moved = moved.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 1.5)))
    red, green, blue = 1 + rng.uniform(-_TINT, _TINT, 3)
    return moved.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0))


def _haze(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Noise of any grain and strength, down to a blank."""
    columns, rows = (round(side ** rng.random()) for side in image.size)
    noise = rng.normal(0, 100 * rng.random() ** 3, (rows, columns, rng.choice([1, 3])))
    pixels = (noise + rng.uniform(0, 255) + rng.normal(0, 40, 3)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels).resize(image.size, Image.Resampling.BICUBIC)


def _scribble(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    ground = _haze(image, rng)
    pen = ImageDraw.Draw(ground)
    for _ in range(rng.integers(1, 30)):
        corners = np.sort(rng.random((2, 2)) * image.size, axis=0).ravel().tolist()
        colour = tuple(rng.integers(256, size=3).tolist())
        (pen.rectangle, pen.ellipse)[rng.integers(2)](corners, outline=colour, width=int(rng.integers(1, 12)))
    return ground


def _shuffled(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    side = int(rng.choice([8, 12, 16, 24]))
    rows, columns = image.height // side, image.width // side
    tiles = np.asarray(image).reshape(rows, side, columns, side, 3).swapaxes(1, 2)
    mixed = rng.permutation(tiles.reshape(-1, side, side, 3)).reshape(tiles.shape)
    return Image.fromarray(mixed.swapaxes(1, 2).reshape(image.height, image.width, 3))


def _scrap(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    size = np.array(image.size) * rng.uniform(0.15, 0.4)
    left, top = (image.size - size) * rng.random(2)
    return image.resize(image.size, Image.Resampling.BICUBIC, (left, top, left + size[0], top + size[1]))


STRANGERS = (_haze, _scribble)
"""Each draws a picture that has nothing of a note."""
PIECES = (_shuffled, _scrap)
"""Each makes a picture that is no note out of one."""
