"""The paper's figures for a comparison: error curves, and a bar chart of the rates per class."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from kbc import atomic
from kbc_recognizer.comparison import Comparison

_STYLE: dict[Any, object] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "kbc",
    "text.parse_math": False,
}


def draw(comparison: Comparison, path: Path) -> None:
    """Write the figures, each the mean over the seeds, as one SVG or PNG file."""
    kind = path.suffix.lower().removeprefix(".")
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), atomic.replacing(path) as draft:
        warnings.filterwarnings("ignore", "Glyph")  # An SVG keeps its text, and the viewer has more fonts.
        _figure(comparison).savefig(draft, format=kind, dpi=120, metadata={"Date": None})


def _figure(comparison: Comparison) -> Figure:
    figure = Figure((11, 7.5), layout="constrained")
    panels = figure.subplot_mosaic([["training", "test"], ["rates", "rates"]])
    trials, places = comparison.trials, np.arange(len(comparison.classes))
    blues = matplotlib.colormaps["Blues"](np.linspace(0.95, 0.4, len(comparison.ncl))[::-1])
    width = 0.8 / len(trials)
    for place, (trial, colour) in enumerate(zip(trials, ["tab:gray", "tab:orange", *blues], strict=True)):
        epochs = np.arange(trial.accuracies.shape[1]) + 1
        panels["training"].plot(epochs, trial.squared_errors.mean(axis=0), color=colour)
        panels["test"].plot(epochs, 100 - 100 * trial.accuracies.mean(axis=0), color=colour)
        label = f"{trial.name}: {trial.accuracy:.1%}"
        lefts = places - 0.4 + place * width
        panels["rates"].bar(
            lefts, 100 * trial.rates.mean(axis=0), width, align="edge", color=colour, label=label
        )
    training, test = comparison.sizes
    panels["training"].set(
        title=f"{training:,} training notes", xlabel="epoch", ylabel="mean squared error", yscale="log"
    )
    for name in ("training", "test"):
        panels[name].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panels["training"].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panels["training"].yaxis.set_major_formatter("{x:g}")
    panels["training"].yaxis.set_minor_formatter("")
    panels["test"].set(title=f"{test:,} test notes", xlabel="epoch", ylabel="read wrong, %", ylim=(0, None))
    panels["rates"].set(xlabel="class", ylabel="test notes read right, %", ylim=(0, 100))
    panels["rates"].set_xticks(places, comparison.classes)
    panels["rates"].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
