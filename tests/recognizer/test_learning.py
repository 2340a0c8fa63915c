import numpy as np
import pytest
import torch

from kbc_recognizer import baselines, ncl
from kbc_recognizer.calibration import calibrate
from kbc_recognizer.model import Ensemble


@pytest.mark.parametrize("strength", [0, 0.3, 1])
def test_the_gradient_is_the_papers(strength):
    rng = np.random.default_rng(0)
    outputs, targets = rng.normal(size=(3, 7, 4)), rng.normal(size=(7, 4))
    leaf = torch.tensor(outputs, requires_grad=True)
    ncl.loss(leaf, torch.tensor(targets), strength).backward()
    expected = (outputs - targets) - strength * (outputs - outputs.mean(axis=0))
    np.testing.assert_allclose(leaf.grad.numpy() * len(targets), expected)


@pytest.mark.parametrize(("strength", "alike"), [(0, True), (0.5, False)])
def test_members_learn_as_they_would_alone_only_at_zero(strength, alike):
    rng = np.random.default_rng(1)
    examples = [[ncl.tensor(rng.normal(size=(8, n)).astype("f")) for n in (5, 2)] for _ in range(20)]
    start = ncl.initial_weights(ncl.Shape(3, 4), 5, 2, rng)

    def trained(members):
        weights = [weight.detach()[members].clone().requires_grad_() for weight in start]
        ncl.descend(weights, torch.optim.SGD(weights, 0.05, 0.9), examples, strength)
        return ncl.forward(weights, examples[0][0])

    alone = torch.cat([trained([member]) for member in range(3)])
    assert torch.allclose(trained([0, 1, 2]), alone, atol=1e-5) == alike


def test_numpy_computes_what_torch_trained():
    rng = np.random.default_rng(2)
    weights = [weight.detach() + 0.1 for weight in ncl.initial_weights(ncl.Shape(), 6, 3, rng)]
    rows = rng.normal(size=(5, 6)).astype("f")
    ensemble = Ensemble(*(weight.cpu().numpy() for weight in weights))
    np.testing.assert_allclose(
        ensemble.outputs(rows), ncl.forward(weights, ncl.tensor(rows)).cpu(), atol=1e-5
    )


@pytest.mark.parametrize("padding", [0, 300])
def test_the_ensemble_learns_what_no_line_separates(padding):
    rng = np.random.default_rng(3)
    rows = rng.choice([-1, 1], (200, 2)) + rng.normal(0, 0.1, (200, 2))
    labels = (rows[:, 0] * rows[:, 1] > 0).astype(int)
    rows = np.pad(rows + 5, ((0, 0), (0, padding))).astype("f")
    ensemble = ncl.train(rows[:150], np.eye(2, dtype="f")[labels[:150]], ncl.Shape(), rng)
    assert (ensemble.outputs(rows[150:]).mean(axis=0).argmax(axis=1) == labels[150:]).all()


def test_lvq_moves_its_prototypes_to_the_right_place(monkeypatch):
    monkeypatch.setattr(baselines, "_PROTOTYPES", 2)
    rng = np.random.default_rng(4)
    labels = np.arange(400) % 2
    rows = ncl.tensor((rng.normal(size=(400, 40)) + 0.8 * labels[:, None]).astype("f"))
    *_, last = baselines.lvq(rows, ncl.tensor(labels), rows, 5, rng)
    assert (last.argmax(dim=1).cpu().numpy() == labels).mean() > 0.97


@pytest.mark.parametrize(("weakest", "bound"), [(0.9, 0.63), (0.5, 0.4), (0.3, 0.3)])
def test_known_leaves_room_below_the_held_out_notes_only_down_to_a_floor(weakest, bound):
    outputs = np.array([[weakest, 0], [0, 1]], "f")
    assert calibrate(outputs, np.ones(2, "f"), np.arange(2)).least_support == pytest.approx(bound)


def test_confidence_is_calibrated():
    rng = np.random.default_rng(5)
    outputs = rng.random((4000, 3)).astype("f")
    labels = (6 * outputs + rng.gumbel(size=outputs.shape)).argmax(axis=1)  # Drawn by a softmax of 6.
    distances = rng.random(4000).astype("f")
    calibration = calibrate(outputs, distances, labels)
    assert calibration.sharpness == pytest.approx(6, rel=0.1)
    assert np.mean(list(map(calibration.knows, outputs, distances))) > 0.95
    assert not calibration.knows(np.array([0.1, 0.1, 0]), 0.5)
    assert not calibration.knows(np.array([0.9, 0, 0]), 2)
