"""`kbc recognizer`: train, evaluate, compare, synth and demo."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter
from cyclopts.validators import Number

from kbc import extras
from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table
from kbc_grammar.diagnostics import KbcError, Span, counted, listed

if TYPE_CHECKING:
    from kbc_recognizer.comparison import Comparison
    from kbc_recognizer.evaluation import Evaluation
    from kbc_recognizer.samples import Samples
    from kbc_recognizer.training import Settings

app = App(name="recognizer", help="Train and evaluate the banknote recognizer.")

Seed = Annotated[int, Parameter(validator=Number(gte=0))]
Share = Annotated[float, Parameter(validator=Number(gte=0, lte=1))]
Count = Annotated[int, Parameter(validator=Number(gte=1, lte=3000))]
_PAPER_TRAINING, _PAPER_TEST = 50, 20
"""Notes of each of six denominations."""
_PAPER_NOISE = 0.5


@app.command(sort_key=1)
def train(
    notes: Path,
    /,
    *,
    out: Path,
    upright: bool = False,
    features: Literal["patches", "paper"] = "patches",
    members: Annotated[int, Parameter(validator=Number(gte=1, lte=32))] = 3,
    strength: Annotated[Share, Parameter(name="--lambda")] = 0.8,
    seed: Seed = 0,
    table: TableFile = AS_FOUND,
    json: Json = False,
) -> None:
    """Train a model.

    Parameters
    ----------
    notes
        A folder with one folder of images for each class, or a table of readings with the class last.
    out
        The model file to write, such as notes.safetensors.
    upright
        All the images show their notes the right way up. The model then gives `orientation` too.
    features
        `patches` (the default) reads a note any way up. `paper` is the paper's 300 grey means.
    members
        The number of networks in the ensemble; 3 by default.
    strength
        How strongly the members are pushed apart, from 0 to 1; 0.8 by default.
    seed
        The same notes and seed give the same model.
    """
    extras.require("recognizer", "training")
    from kbc_recognizer.samples import read_samples
    from kbc_recognizer.storage import is_model

    if out.is_dir() or (out.is_file() and out.stat().st_size and not is_model(out)):
        raise KbcError("this is not a model, so it will not be replaced", Span(str(out)), "name another file")
    samples = read_samples(notes, table.reading())
    from kbc_recognizer.ncl import Shape
    from kbc_recognizer.training import Settings

    _train(samples, Settings(features, Shape(members, strength=strength), upright, seed), out, json)


def _train(samples: Samples, settings: Settings, out: Path, json: bool = False) -> None:
    from kbc_recognizer import training
    from kbc_recognizer.storage import write_model

    trained = training.train(samples, settings)
    write_model(trained.model, out)
    if json:
        held_out = {"accuracy": trained.accuracy, "rejected": trained.rejected}
        made = {"model": str(out), "classes": samples.classes, "notes": len(samples.labels)}
        say_json(made | {"held_out": held_out, "unreadable": list(map(str, samples.unreadable))})
        return
    say(f"trained on {counted(len(samples.labels), 'note')} of the classes {listed(samples.classes)}")
    say(f"held out in turn, {trained.accuracy:.1%} were read right and {trained.rejected:.1%} rejected")
    say(f"wrote {out}")


@app.command(sort_key=2)
def evaluate(model: Path, notes: Path, /, *, table: TableFile = AS_FOUND, json: Json = False) -> None:
    """Show a model's rates per class and its confusion matrix.

    Parameters
    ----------
    model
        A file that `train` wrote.
    notes
        Notes that it was not trained on, laid out as for `train`. A class that it lacks should be rejected.
    """
    extras.require("sorter", "recognizing")
    from kbc_recognizer import evaluation
    from kbc_recognizer.features import Readings
    from kbc_recognizer.samples import read_samples
    from kbc_recognizer.storage import read_model

    recognizer = read_model(model)
    start = time.perf_counter()
    columns = recognizer.features.names if isinstance(recognizer.features, Readings) else ()
    samples = read_samples(notes, table.reading(), columns)
    result = evaluation.evaluate(recognizer, samples)
    milliseconds = 1000 * (time.perf_counter() - start) / len(result.notes)
    by_class = {name: result.of([name]) for name in samples.classes}
    if json:
        say_json(
            result.of(result.classes).rates()
            | {
                "ms_per_image": milliseconds,
                "classes": {name: part.rates() for name, part in by_class.items()},
                "confusion": {name: part.read_as for name, part in by_class.items()},
                "unreadable": list(map(str, samples.unreadable)),
            }
        )
        return
    _show_evaluation(result, by_class)
    say(f"\n{milliseconds:.2g} ms a note")


def _show_evaluation(result: Evaluation, by_class: dict[str, Evaluation]) -> None:
    def row(name: str, part: Evaluation) -> list[str]:
        shares = (part.accuracy, part.rejected, part.error_among_accepted)
        return [name, f"{len(part.notes):,}", *("-" if share is None else f"{share:.1%}" for share in shares)]

    header = ["class", "notes", "read right", "rejected", "wrong among accepted"]
    trained = [row(name, part) for name, part in by_class.items() if name in result.classes]
    say_table([header, *trained, row("all", result.of(result.classes))], indent="")
    if foreign := [row(name, part) for name, part in by_class.items() if name not in result.classes]:
        say("\nclasses that the model lacks", "bold")
        say_table([(name, count, rejected) for name, count, _, rejected, _ in [header, *foreign]], indent="")
    say("\neach true class (row) was read as (column)", "bold")
    counts = ([name, *(count or "." for count in part.read_as.values())] for name, part in by_class.items())
    say_table([["", *result.classes], *counts], indent="")


@app.command(sort_key=3)
def compare(
    notes: Path | None = None,
    test: Path | None = None,
    *,
    out: Path = Path("comparison.svg"),
    strengths: Annotated[tuple[Share, ...], Parameter(name="--lambda")] = (0, 0.25, 0.5, 0.75, 1),
    seeds: Annotated[int, Parameter(validator=Number(gte=1, lte=100))] = 5,
    epochs: Count = 60,
    table: TableFile = AS_FOUND,
    json: Json = False,
) -> None:
    """Rerun the paper's experiment: LVQ, BP and NCL on its 300 grey means.

    Parameters
    ----------
    notes
        Notes laid out as for `train`. Without them, 300 synthetic notes train and 120 test.
    test
        The notes to test on. Without them, two in seven of the notes are kept for that.
    out
        The .svg or .png file for the error curves and the bar chart; comparison.svg by default.
    strengths
        A λ to try. Repeat it for several; by default 0, 0.25, 0.5, 0.75 and 1.
    seeds
        How often each learner is trained; 5 by default.
    epochs
        How often it sees each note; 60 by default.
    """
    extras.require("recognizer", "comparing learners")
    if out.suffix.lower() not in (".svg", ".png"):
        raise KbcError("the charts go to an .svg or a .png file", Span(str(out)))
    if any(folder.resolve() in out.resolve().parents[1:] for folder in (notes, test) if folder):
        raise KbcError("the charts would land among the notes", Span(str(out)), "name a file elsewhere")
    from kbc_recognizer import charts, comparison
    from kbc_recognizer.demo import synthetic_samples
    from kbc_recognizer.samples import read_samples

    samples = (
        read_samples(notes, table.reading())
        if notes
        else synthetic_samples(_PAPER_TRAINING + _PAPER_TEST, noise=_PAPER_NOISE)
    )
    training, testing = (
        (samples, read_samples(test, table.reading(), samples.columns)) if test else comparison.split(samples)
    )
    result = comparison.compare(training, testing, strengths, seeds, epochs)
    charts.draw(result, out)
    if json:
        say_json(
            {
                "learners": {trial.name: trial.to_json(result.classes) for trial in result.trials},
                "charts": str(out),
            }
        )
        return
    sizes = "{:,} to train and {:,} to test".format(*result.sizes)
    say(f"{samples.source}: {sizes}; means of {counted(seeds, 'seed')}\n")
    _show_comparison(result)
    say(f"wrote {out}")


def _show_comparison(result: Comparison) -> None:
    rows = (
        [
            trial.name,
            f"{trial.accuracy:.1%}",
            f"{100 * trial.deviation:.1f}",
            *(f"{rate:.0%}" for rate in trial.rates.mean(axis=0)),
        ]
        for trial in result.trials
    )
    say_table([["learner", "read right", "±", *result.classes], *rows], indent="")
    gains = [100 * (trial.accuracy - result.bp.accuracy) for trial in result.ncl]
    say(f"\nNCL against BP: from {min(gains):+.1f} to {max(gains):+.1f} points, depending on λ")


@app.command(sort_key=4)
def synth(out: Path, *, count: Count = 50, noise: Share = 0.15, seed: Seed = 0, json: Json = False) -> None:
    """Draw synthetic UV notes of a made-up currency: 1, 5, 10, 20, 50 and 100.

    Parameters
    ----------
    out
        A new folder. It gets one folder for each denomination.
    count
        The notes of each denomination; 50 by default.
    noise
        The camera's noise at its worst, as a share of white; 0.15 by default.
    seed
        Another seed gives other notes of the same currency, to test on.
    """
    extras.require("sorter", "drawing notes")
    from kbc_recognizer.synthetic import DENOMINATIONS, write_notes

    write_notes(out, count, noise, seed)
    if json:
        say_json({"folder": str(out), "notes": count * len(DENOMINATIONS)})
    else:
        say(f"wrote {counted(count * len(DENOMINATIONS), 'synthetic note')} to {out}")


@app.command(sort_key=5)
def demo(folder: Path = Path("sorting"), /) -> None:
    """Run the sorting example: draw synthetic notes, train on them, and sort a batch.

    Parameters
    ----------
    folder
        A copy of the sorting example, which is made if there is none; `sorting` by default. A model or a
        batch that is already there is kept.
    """
    extras.require("recognizer", "the sorting demo")

    from kbc.cli.sort import sort
    from kbc.editing.starting import copy_example
    from kbc_recognizer.demo import synthetic_samples, write_batch

    if not (folder / "sorting.yaml").is_file():
        copy_example("sorting", folder)
    model, batch, readings = folder / "notes.safetensors", folder / "batch", folder / "readings.csv"
    if not model.exists():
        from kbc_recognizer.training import Settings

        say("training on synthetic notes of a made-up currency", "bold")
        _train(synthetic_samples(_PAPER_TRAINING), Settings(upright=True), model)
    if not (batch.exists() or readings.exists()):
        write_batch(batch, readings)
    out = folder / "sorted.csv"
    say(f"\n$ kbc sort {folder} {batch} --readings {readings} --out {out}", "bold")
    sort(folder, batch, readings=readings, out=out)
