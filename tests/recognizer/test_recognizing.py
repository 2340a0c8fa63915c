import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.numpy import save_file
from threadpoolctl import threadpool_info, threadpool_limits

from kbc_grammar.diagnostics import KbcError
from kbc_recognizer.features import Patches
from kbc_recognizer.images import picture_of
from kbc_recognizer.plugin import open_source
from kbc_recognizer.storage import read_model, write_model


def test_a_half_turn_keeps_the_shape_and_negates_the_facing(hurried):
    rng = np.random.default_rng(0)
    images = [
        picture_of(Image.fromarray(rng.integers(256, size=(20, 40, 3), dtype="u1"))).image for _ in "ab"
    ]
    features = Patches.learn(images, rng)
    upright, inverted = features.describe(images[0]), features.describe(images[0].rotate(180))
    np.testing.assert_allclose(upright.shape, inverted.shape, atol=1e-3)
    np.testing.assert_allclose(upright.facing, -inverted.facing, atol=1e-3)
    assert np.linalg.norm(upright.shape - features.describe(ImageOps.mirror(images[0])).shape) > 0.5


@pytest.mark.parametrize(("turn", "word"), [(0, "upright"), (90, "left"), (180, "inverted"), (270, "right")])
def test_a_note_is_read_any_way_up(model, notes, turn, word):
    for path in notes.glob("*/*1.png"):
        with Image.open(path) as image:
            note = model.recognize(picture_of(image.rotate(turn, expand=True)))
        assert (note.label, note.orientation) == (path.parent.name, word)


def test_a_grey_model_reads_a_tinted_image_as_grey(model, notes):
    with Image.open(notes / "20" / "20-0001.png") as image:
        note = model.recognize(picture_of(ImageOps.colorize(image, "black", "cyan")))
    assert (note.label, note.known) == ("20", True)


def test_what_is_no_note_is_not_known(model):
    noise = np.random.default_rng(0).integers(256, size=(100, 200, 3), dtype="u1")
    others = [Image.new("L", (1, 1), grey) for grey in (0, 90, 255)] + [Image.fromarray(noise)]
    others += [Image.linear_gradient("L"), Image.effect_mandelbrot((200, 100), (-2, -1, 1, 1), 30)]
    assert not any(model.recognize(picture_of(image)).known for image in others)


def test_a_note_is_read_on_one_thread_and_the_setting_is_put_back(model, notes, monkeypatch):
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    seen, tanh = set(), np.tanh
    monkeypatch.setattr(np, "tanh", lambda numbers: seen.add(threads()) or tanh(numbers))
    with threadpool_limits(2, "blas"):
        before = threads()
        model.read((notes / "5" / "5-0001.png").read_bytes())
        assert (seen, threads()) == ({1}, before)


def test_the_source_gives_what_it_declares(demo, notes):
    source = open_source({"model": "notes.safetensors"}, demo)
    read = source.read((notes / "5" / "5-0001.png").read_bytes())
    assert list(read) == ["class", "confidence", "margin", "disagreement", "known", "orientation"]
    assert {fact.name: fact.read(read[fact.name]) for fact in source.facts} == read


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a model"),
        ({"modle": "x"}, 'did you mean "model"'),
        ({"model": "x"}, "there is no model"),
        ({"model": "sorting.yaml"}, "not a recognizer's model"),
    ],
)
def test_a_source_without_a_model_says_so(demo, options, message):
    with pytest.raises(KbcError, match=message):
        open_source(options, demo)


def test_a_model_survives_its_file(demo, model, tmp_path):
    write_model(model, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (demo / "notes.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header, arrays: header.update(format=2), "has format 2"),
        (lambda header, arrays: header["classes"].pop(), "damaged"),
        (lambda header, arrays: header.update(calibration=[1]), "damaged"),
        (lambda header, arrays: arrays.pop("facing.hidden_bias"), "damaged"),
        (lambda header, arrays: arrays.update({"codebook0.mean": np.zeros(3, "f")}), "damaged"),
        (lambda header, arrays: arrays["ensemble.output_bias"].fill(np.nan), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(demo, tmp_path, damage, message):
    with safe_open(demo / "notes.safetensors", "numpy") as file:
        header = json.loads(file.metadata()["kbc_recognizer"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    damage(header, arrays)
    save_file(arrays, tmp_path / "model", {"kbc_recognizer": json.dumps(header)})
    with pytest.raises(KbcError, match=message):
        read_model(tmp_path / "model")


def test_sorting_and_evaluating_need_no_torch_and_training_names_its_extra(demo, notes):
    script = """
import sys
sys.modules["torch"] = sys.modules["matplotlib"] = None
from kbc.cli.main import run
demo, notes = sys.argv[1:]
assert run(["sort", demo, notes]) == 1
assert run(["recognizer", "evaluate", demo + "/notes.safetensors", notes]) == 0
assert run(["recognizer", "train", notes, "--out", demo + "/other"]) == 2
"""
    done = subprocess.run([sys.executable, "-c", script, demo, notes], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "30 files sorted" in done.stdout
    assert 'the "recognizer" extra' in done.stderr
