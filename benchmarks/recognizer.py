"""The recognizer on photographs of Bangladeshi notes: accuracy, rejection, speed, and the paper's experiment.

One seed takes about a minute. With `--full` there are three seeds, and each denomination is left out of
training in turn: thirty trainings.
"""

import csv
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import data_folder, print_table
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

import kbc_examples
from kbc_recognizer.comparison import compare
from kbc_recognizer.evaluation import evaluate
from kbc_recognizer.images import picture_of
from kbc_recognizer.samples import read_samples
from kbc_recognizer.storage import write_model
from kbc_recognizer.training import Settings, train

SIZE = (250, 120)
SOUND = {"uv": "pass", "magnetic": "pass", "infrared": "pass", "thread": "present"}
SOUND |= {"soil": 10, "length_loss": 0, "width_loss": 0, "tape": 0}


def non_notes():
    """100 images of each of four kinds. Training makes up blanks and noise, but no text or photographs."""
    rng = np.random.default_rng(99)
    photographs = load_sample_images().images
    for number in range(100):
        yield "blank", Image.new("RGB", SIZE, tuple(rng.integers(256, size=3).tolist()))
        grain = 2 ** (number % 5)
        noise = rng.integers(256, size=(SIZE[1] // grain, SIZE[0] // grain, 3), dtype=np.uint8)
        yield "noise", Image.fromarray(noise).resize(SIZE)
        page = Image.new("RGB", SIZE, tuple(rng.integers(170, 256, 3).tolist()))
        lines = ["".join(rng.choice(list("etaoinshrdlu 0125"), 60)) for _ in range(12)]
        ImageDraw.Draw(page).text((6, 4), "\n".join(lines), "black", font_size=int(rng.integers(8, 30)))
        yield "text", page
        height = int(rng.integers(60, 300))
        top, left = rng.integers(427 - height), rng.integers(640 - 2 * height)
        yield (
            "photograph",
            Image.fromarray(photographs[number % 2][top : top + height, left : left + 2 * height]),
        )


def changed(samples, change):
    return replace(samples, pictures=[picture_of(change(picture.image)) for picture in samples.pictures])


def percent(share):
    return f"{100 * share:.2f}"


def measure_seed(training, test, seed):
    """A model with default settings, and its figures as shares, after its training time."""
    start = time.process_time()
    model = train(training, Settings(seed=seed)).model
    seconds = time.process_time() - start
    result = evaluate(model, test)
    turned = evaluate(model, changed(test, lambda image: image.rotate(180)))
    grey = evaluate(model, changed(test, lambda image: image.convert("L")))
    accepted = [model.recognize(picture_of(image)).known for _, image in non_notes()]
    shares = [result.accuracy, turned.accuracy, grey.accuracy, result.rejected, result.error_among_accepted]
    return model, [seconds, *shares, statistics.fmean(accepted)]


def left_out(training, test, name, seed):
    """The share of one denomination's test notes that a model trained without it accepts."""
    others = np.flatnonzero(training.labels != training.classes.index(name))
    model = train(training.take(others), Settings(seed=seed)).model
    return 1 - evaluate(model, test.take(np.flatnonzero(test.labels == test.classes.index(name)))).rejected


def kbc_seconds(*arguments):
    """The CPU time of one command, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "kbc", *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sorting_rows(model, images):
    """`kbc sort` with the sorting example's rules, on one note and on all."""
    files = sorted(images.glob("*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        base = shutil.copytree(Path(kbc_examples.__file__).parent / "sorting", Path(scratch) / "sorting")
        write_model(model, base / "notes.safetensors")
        with (base / "readings.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["file", *SOUND], *([path.name, *SOUND.values()] for path in files)])
        kbc_seconds("compile", base)
        options = ("--readings", base / "readings.csv", "--out", base / "sorted.csv")
        one, every = (
            statistics.median(kbc_seconds("sort", base, notes, *options) for _ in range(3))
            for notes in (files[0], images)
        )
    return [[len(files), every, 1000 * every / len(files), 1000 * (every - one) / (len(files) - 1)]]


def main():
    full = "--full" in sys.argv
    taka = data_folder() / "banknotes" / "taka"
    training, test = read_samples(taka / "train"), read_samples(taka / "test")
    seeds = range(3 if full else 1)

    models, figures = zip(*(measure_seed(training, test, seed) for seed in seeds), strict=True)
    header = ["seed", "training, CPU s", "accuracy %", "upside down %", "in grey %", "rejected %"]
    named = zip([*seeds, "mean"], [*figures, np.mean(figures, axis=0).tolist()], strict=True)
    print_table(
        [*header, "wrong among accepted %", "non-notes accepted %"],
        ([name, seconds, *map(percent, shares)] for name, (seconds, *shares) in named),
    )
    print_table(
        ["notes sorted", "CPU s", "ms a note, with start-up", "ms for each further note"],
        sorting_rows(models[0], taka / "test"),
    )
    trials = compare(training, test, (0, 0.5, 1), seeds=5 if full else 2, epochs=60).trials
    print_table(
        ["the paper's features", "accuracy %", "standard deviation"],
        ([trial.name, percent(trial.accuracy), percent(trial.deviation)] for trial in trials),
    )
    if full:
        shares = ([left_out(training, test, name, seed) for name in test.classes] for seed in seeds)
        print_table(
            ["accepted % when left out, seed", *test.classes, "mean"],
            (
                [seed, *(f"{100 * share:.1f}" for share in [*row, np.mean(row)])]
                for seed, row in enumerate(shares)
            ),
        )


if __name__ == "__main__":
    main()
