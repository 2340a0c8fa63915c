import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import kbc
from tests.pruning.tables import orders


@pytest.fixture(scope="module")
def frame():
    table = pd.DataFrame(orders(400, 0.05))
    table.loc[::17, "speed"] = np.nan
    table.loc[::19, "colour"] = None
    return table.astype({"colour": "category"})


def parts(frame):
    return frame.drop(columns="grade"), frame["grade"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_checks_of_scikit_learn():
    results = check_estimator(kbc.RuleClassifier())
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("prune", [True, False])
def test_it_always_answers(frame, prune):
    model = kbc.RuleClassifier(prune=prune).fit(*parts(frame))
    new = pd.DataFrame(
        {"speed": [1e9, None, 700, np.inf], "colour": ["gold", None, "red", "red"], "idle": None}
    )
    answers = model.predict(new)
    assert set(answers) <= set("ABC")
    assert (answers == model.classes_[model.predict_proba(new).argmax(axis=1)]).all()
    assert not prune or list(answers[[0, 2]]) == ["B", "A"]


def test_predictions_are_those_of_the_rules(frame):
    X, y = parts(frame)
    model = pickle.loads(pickle.dumps(kbc.RuleClassifier().fit(X, y)))
    assert list(model.predict(X)) == model.rules_.decide_many(X)["grade"].to_pylist()
    assert model.score(X, y) == sum(rule.support for rule in model.rules_.base.tables[0].rules) / len(y)
    assert "colour in {" in model.rules_.text()
    assert "colour" in model._repr_html_()


def test_lossless_rules_repeat_the_cases(frame):
    assert kbc.RuleClassifier(prune=False).fit(*parts(frame)).score(*parts(frame)) == 1


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        pl.from_pandas,
        np.asarray,
        lambda X: X.values.tolist(),
        lambda X: X.astype(object),
    ],
)
def test_any_kind_of_table(frame, convert):
    X, y = parts(frame)
    expected = kbc.RuleClassifier().fit(X, y).score(X, y)
    assert kbc.RuleClassifier().fit(convert(X), y).score(convert(X), y) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("labels", [["a", "A"], ["", "?"], [True, False], ["1", "1.0"], [2.0, -1.0]])
def test_labels_come_back_as_they_were(labels):
    X, y = pd.DataFrame({"class": [1, 2] * 10}), labels * 10
    assert kbc.RuleClassifier().fit(X, y).predict(X).tolist() == y


STEPS = np.arange(40)
LATE = STEPS >= 20
HOURS = pd.Timestamp("2020-01-01 09:30", tz="Asia/Tokyo") + pd.to_timedelta(STEPS, "D")


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (STEPS, STEPS),
        (STEPS, np.where(LATE, np.inf, -np.inf)),
        (np.append(STEPS[:-1], np.inf), STEPS + 0.1),
        (HOURS, HOURS + pd.Timedelta(hours=1)),
        (pd.to_timedelta(STEPS, "s"), pd.to_timedelta(STEPS + 0.1, "s")),
        (LATE, LATE.astype(int)),
        (LATE, [True if late else 0 for late in LATE]),
    ],
    ids=["row numbers", "infinite", "infinite case", "timestamps", "durations", "flags", "mixed flags"],
)
def test_a_column_keeps_its_meaning(fitted, given, prune):
    model = kbc.RuleClassifier(prune).fit(pd.DataFrame({"t": fitted, "idle": STEPS % 2}), LATE)
    assert model.score(pd.DataFrame({"t": given, "idle": 0}), LATE) == 1


def test_an_unreadable_cell_spoils_no_other():
    model = kbc.RuleClassifier().fit(pd.DataFrame({" age ": STEPS, "idle": STEPS % 2}), LATE)
    assert model.score(pd.DataFrame({" age ": STEPS, "idle": "lost"}), LATE) == 1


def test_symbols_that_tell_classes_apart_are_not_merged():
    with pytest.raises(kbc.KbcError, match="contradicts"):
        kbc.RuleClassifier().fit(pd.DataFrame({"gene": np.where(LATE, "a", "A")}), LATE)


def test_a_row_of_blanks_is_a_case():
    X, y = np.array([[np.nan], [1]] * 10), [0, 1] * 10
    assert kbc.RuleClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("unit", [0.001, 1e18])
def test_weights_that_are_no_counts_shift_the_answer(unit):
    X, y = np.zeros((30, 1)), np.arange(30) < 10
    assert kbc.RuleClassifier().fit(X, y, np.where(y, 3, 1) * unit).predict(X).all()


def test_in_a_grid_search(frame):
    search = GridSearchCV(kbc.RuleClassifier(), {"prune": [False, True]}, cv=2).fit(*parts(frame))
    assert search.best_params_ == {"prune": True}


def test_scikit_learn_stays_optional():
    program = "import sys; sys.modules['sklearn'] = None; from kbc import *; import kbc; kbc.RuleClassifier"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'needs the "sklearn" extra' in run.stderr
