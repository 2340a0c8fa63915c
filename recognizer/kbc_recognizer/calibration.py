"""From the outputs on held-out notes to `confidence` and `known`."""

import numpy as np

from kbc_recognizer.model import Calibration, support
from kbc_recognizer.vectors import Floats, Labels

_WEAK = 0.03
_DISCOUNT = 0.7
_FLOOR = 0.4
"""The discount ends here: below it, other denominations begin to pass."""
_FAR = 0.999
_SLACK = 1.15
_SHARPNESS = np.geomspace(0.1, 40, 80)


def calibrate(outputs: Floats, distances: Floats, labels: Labels) -> Calibration:
    """Calibrate on each note's mean outputs, its distance from the class of the best, and its true class.

    Most held-out notes have a near twin among the training notes, and so look more familiar than new ones
    will. The bounds of `known` therefore lie well beyond the weak and the far among them.
    """
    weak = float(np.quantile(support(outputs), _WEAK, method="lower"))
    far = float(np.quantile(distances, _FAR, method="higher"))
    least = max(_DISCOUNT * weak, min(weak, _FLOOR))
    return Calibration(_sharpness(outputs, labels), least, _SLACK * far + 0.01)


def _sharpness(outputs: Floats, labels: Labels) -> float:
    """The scale of the outputs whose softmax fits best. As in Platt's method, no label counts as certain."""
    below = outputs.astype(np.float64) - outputs.max(axis=1, keepdims=True)
    doubt = 1 / (len(labels) + 2)
    wanted = (1 - doubt) * below[np.arange(len(labels)), labels].mean() + doubt * below.mean()
    losses = [np.log(np.exp(below * scale).sum(axis=1)).mean() - scale * wanted for scale in _SHARPNESS]
    return float(_SHARPNESS[np.argmin(losses)])
