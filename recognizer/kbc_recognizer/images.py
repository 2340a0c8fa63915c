"""From the bytes of an image file to a picture of one size, the same way in training and in use."""

from __future__ import annotations

import io
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from kbc import limits
from kbc_grammar.diagnostics import KbcError

WIDTH, HEIGHT = 192, 96

# Only raster formats that Pillow decodes itself: for EPS it would start another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_DEEP_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")

# Pillow warns of large images, which `decode` refuses itself, and of damaged EXIF, which it can do without.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)$")


@dataclass(frozen=True)
class Picture:
    """A note with its long side level."""

    image: Image.Image
    """RGB, of `WIDTH` x `HEIGHT`."""
    portrait: bool = False
    """The file was taller than wide, and has been turned a quarter to the left."""


def decode(data: bytes) -> Picture:
    """The picture in an image file, whatever the file's name. A `KbcError` says why there is none."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            limits.require(image.width * image.height, limits.IMAGE_PIXELS, "pixels", hint="scale it down")
            # A large JPEG decodes many times faster at a half, a quarter or an eighth of its size.
            image.draft(None, (WIDTH, HEIGHT) if image.width >= image.height else (HEIGHT, WIDTH))
            ImageOps.exif_transpose(image, in_place=True)
            return picture_of(image)
    except KbcError:
        raise
    except UnidentifiedImageError:
        raise KbcError("this is not an image", hint=f"kbc reads {', '.join(_FORMATS)}") from None
    except Image.DecompressionBombError:
        raise KbcError(
            f"too many pixels: the limit is {limits.IMAGE_PIXELS:,}", hint="scale it down"
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged bytes.
        raise KbcError(f"this image is damaged: {error}") from error


def picture_of(image: Image.Image) -> Picture:
    """An image of any mode and size as a picture."""
    portrait = image.height > image.width
    size = (HEIGHT, WIDTH) if portrait else (WIDTH, HEIGHT)
    small = _eight_bits(image).resize(size, Image.Resampling.BILINEAR, reducing_gap=3)
    if small.mode == "RGBA":
        small = Image.alpha_composite(Image.new("RGBA", size, "white"), small)
    small = small.convert("RGB")
    return Picture(small.transpose(Image.Transpose.ROTATE_90) if portrait else small, portrait)


def _eight_bits(image: Image.Image) -> Image.Image:
    """`image` in mode L, RGB or RGBA. Pillow's own conversion would clip 16-bit values at 255."""
    if image.mode in _DEEP_MODES:
        top = float(np.nanmax(np.asarray(image), initial=0, where=np.isfinite(np.asarray(image))))
        # A 12-bit camera fills only the low bits of a 16-bit file, and floats mostly run from 0 to 1.
        whites = (max(2**bits - 1, 1) for bits in range(0 if image.mode == "F" else 8, 33, 2))
        white = next((white for white in whites if white >= top), top)
        return image.convert("F").point(lambda value: value * (255 / white) + 0.5).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)
