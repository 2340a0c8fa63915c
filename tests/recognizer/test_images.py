import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from kbc_grammar.diagnostics import KbcError
from kbc_recognizer.images import decode
from kbc_recognizer.synthetic import draw_note

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")

GREY = draw_note(50, 0, 0, np.random.default_rng(0))
COLOUR = ImageOps.colorize(GREY, "navy", "yellow")


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned_by_exif(turn, tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    return saved(COLOUR.rotate(turn, expand=True), "JPEG", exif=exif, quality=95)


def deep(white, kind, dtype=np.uint16):
    return saved(Image.fromarray((np.asarray(GREY) / 255 * white).astype(dtype)), kind)


FORMS = {
    "exif 6": (COLOUR, lambda: turned_by_exif(90, 6)),
    "exif 3": (COLOUR, lambda: turned_by_exif(180, 3)),
    "exif 8": (COLOUR, lambda: turned_by_exif(270, 8)),
    "rgba": (COLOUR, lambda: saved(COLOUR.convert("RGBA"))),
    "palette": (COLOUR, lambda: saved(COLOUR.quantize())),
    "gif": (COLOUR, lambda: saved(COLOUR, "GIF")),
    "cmyk jpeg": (COLOUR, lambda: saved(COLOUR.convert("CMYK"), "JPEG", quality=95)),
    "cmyk tiff": (COLOUR, lambda: saved(COLOUR.convert("CMYK"), "TIFF")),
    "large progressive": (COLOUR, lambda: saved(COLOUR.resize((1024, 512)), "JPEG", progressive=True)),
    "webp": (COLOUR, lambda: saved(COLOUR, "WEBP", lossless=True)),
    "bmp": (COLOUR, lambda: saved(COLOUR, "BMP")),
    "grey and alpha": (GREY, lambda: saved(GREY.convert("LA"))),
    "16-bit png": (GREY, lambda: deep(65535, "PNG")),
    "16-bit big-endian tiff": (GREY, lambda: deep(65535, "TIFF", ">u2")),
    "16-bit pgm": (GREY, lambda: deep(65535, "PPM")),
    "12 of 16 bits": (GREY, lambda: deep(4095, "PNG")),
    "24 of 32 bits": (GREY, lambda: deep(2**24 - 1, "TIFF", np.int32)),
    "floats past 1": (GREY, lambda: deep(3, "TIFF", np.float32)),
    "8 of 16 bits": (GREY, lambda: deep(255, "PNG")),
    "float tiff": (GREY, lambda: deep(1, "TIFF", np.float32)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_ordinary_form_gives_the_same_picture(form):
    original, make = FORMS[form]
    picture = decode(make())
    assert not picture.portrait
    assert abs(np.asarray(picture.image, float) - decode(saved(original)).image).mean() < 4


def test_what_is_transparent_is_white_whatever_lies_under_it():
    hidden = COLOUR.convert("RGBA")
    hidden.putalpha(0)
    assert np.asarray(decode(saved(hidden)).image).min() == 255


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (saved(COLOUR, "JPEG")[:2000], "damaged"),
        (saved(COLOUR)[:2000], "damaged"),
    ],
    ids=["empty", "postscript", "short jpeg", "short png"],
)
def test_a_bad_file_is_refused(data, message):
    with pytest.raises(KbcError, match=message):
        decode(data)


@pytest.mark.parametrize("side", [8_001, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(GREY))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(KbcError, match=r"too many pixels.*64,000,000"):
        decode(bytes(png))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "GIF", "BMP"])
def test_damage_gives_a_picture_or_a_diagnostic(kind):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(25):
        data = np.frombuffer(saved(COLOUR.reduce(8), kind), np.uint8).copy()
        data[rng.integers(120, size=4)] = rng.integers(256, size=4)
        try:
            assert decode(data.tobytes()).image.size == (192, 96)
        except KbcError:
            refused += 1
    assert refused
