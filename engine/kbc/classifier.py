"""kbc's rule learner as a scikit-learn classifier. Only this module needs scikit-learn."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kbc import extras
from kbc.compiler.learning import learn
from kbc.compiler.lineage import facts_of
from kbc.model.cases import Cases, Counts, Numbers
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.model.values import fold
from kbc.pruning.clauses import atoms_of, first_match
from kbc.pruning.lists import pruned_rules
from kbc.rules import Rules
from kbc.tables.arrays import from_numpy, strings
from kbc.tables.cases import read_cases
from kbc.tables.frames import to_arrow
from kbc.tables.notation import tidy

extras.require("sklearn", "kbc.RuleClassifier")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    _check_sample_weight,
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

_NAME = "rules"
_FLAGS = {"0": "false", "1": "true"}
_MOST_CASES = 1 << 40


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An ordered list of If-Then rules that always answers.

    It takes arrays and pandas, Polars and Arrow tables with numbers, text, categories, dates and NaN. A
    symbol that no training case had meets no condition on its fact, and an unreadable cell is a blank.

    Parameters
    ----------
    prune : bool, default=True
        Learn a short list that is made for new cases. If False, learn lossless rules, put those with the most
        cases first, and end with an ELSE for the commonest class.

    Attributes
    ----------
    rules_ : kbc.Rules
        The rules, to print, explain and export.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the features have names.
    """

    def __init__(self, prune: bool = True) -> None:
        self.prune = prune

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules. Whole weights count cases; others are scaled to a mean of 1 and then rounded."""
        if not isinstance(self.prune, bool | np.bool_):
            raise ValueError(f"prune must be True or False, not {self.prune!r}")
        frame = self._frame(X, y=y, reset=True)
        target = str(getattr(y, "name", None) or "class")
        self.classes_, labels = _classes(column_or_1d(y, warn=True))
        if len(labels) != len(frame):
            raise ValueError(f"X has {len(frame)} rows, and y has {len(labels)}")
        weights = _counts(_check_sample_weight(sample_weight, labels))
        cases = _cases(frame, target, [str(value) for value in self.classes_], labels, weights)
        rules = pruned_rules(_NAME, cases) if self.prune else _lossless_list(cases)
        facts = {name: _tolerant(fact) for name, fact in facts_of(cases).items() if name in cases.facts}
        (output,) = cases.outputs
        table = Table(_NAME, cases.facts, (output.name,), Hit.FIRST, rules, frozenset(facts))
        self.rules_ = Rules(RuleBase(_NAME, {**facts, output.name: output}, (table,)))
        self._columns, self._numbered = list(map(tidy, frame.column_names)), _numbered(self.rules_.base)
        self._shares = _shares(cases, rules)
        return self

    def apply(self, X: Any) -> NDArray[np.int64]:
        """For each row, the place in the list of the rule that decides it."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False).rename_columns(self._columns)
        places = self._numbered.decide_many(frame).column(0).fill_null(-1).to_numpy().astype(np.int64)
        base, unread = self._numbered.base, np.flatnonzero(places < 0)
        for row, cells in zip(unread, frame.select(base.inputs).take(unread).to_pylist(), strict=True):
            given = {name: None if base.facts[name].meaning(c) is None else c for name, c in cells.items()}
            places[row] = next(iter(self._numbered.decide(given).values.values()), len(self._shares) - 1)
        return np.asarray(places)

    def predict_proba(self, X: Any) -> Numbers:
        """The classes' shares among the training cases of each row's rule, smoothed by one case."""
        places = self.apply(X)
        return self._shares[places]

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of the first rule that each row meets."""
        places = self.apply(X)
        return np.asarray(self.classes_[self._shares.argmax(axis=1)[places]])

    def _frame(self, X: Any, **options: Any) -> pa.Table:
        if not hasattr(X, "columns"):
            mixed = isinstance(X, list | tuple)
            X = check_array(X, dtype=object if mixed else None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, **options)
        frame = to_arrow(X)
        if not frame.num_rows or not frame.num_columns:
            raise ValueError(f"X has the shape {frame.shape}, and needs at least one row and one column")
        return pa.table(list(map(_ordered, frame.columns)), frame.column_names)

    def _repr_html_inner(self) -> str:
        rules = self.rules_._repr_html_() if hasattr(self, "rules_") else ""
        return str(super()._repr_html_inner()) + rules


def _ordered(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Timestamps as days, durations as seconds and infinities as finite. Each would be read as symbols."""
    if pa.types.is_timestamp(column.type):
        return pc.local_timestamp(column).cast(pa.date32())
    if pa.types.is_duration(column.type):
        return pa.chunked_array([pa.array(column.to_numpy() / np.timedelta64(1, "s"), from_pandas=True)])
    if pa.types.is_floating(column.type) and np.isinf(numbers := column.to_numpy()).any():
        most = min(float(np.finfo(numbers.dtype).max), 1e300)
        return pa.chunked_array([pa.array(numbers.clip(-most, most), from_pandas=True)])
    return column


def _classes(y: NDArray[Any]) -> tuple[NDArray[Any], Counts]:
    """The distinct labels in order, and the index of each row's. Hashing text is faster than sorting it."""
    if y.dtype == object and set(map(type, texts := y.tolist())) == {str}:
        index = {text: place for place, text in enumerate(sorted(set(texts)))}
        return np.array(list(index), object), np.array([index[text] for text in texts], np.int64)
    if y.dtype.kind not in "biuU":
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    return np.unique(y, return_inverse=True)


def _counts(weights: Numbers) -> Counts:
    """Weights as numbers of cases. Rounding their running sum keeps the total of any class or region."""
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample weights must not be negative, and not all zero")
    if (weights != np.floor(weights)).any() or weights.sum() > _MOST_CASES:
        weights = np.diff(np.rint((weights / weights.mean()).cumsum()), prepend=0)
    return weights.astype(np.int64)


def _cases(frame: pa.Table, target: str, classes: list[str], labels: Counts, weights: Counts) -> Cases:
    """The rows as cases. The reader gets codes for the labels, since it takes `a` and `A` for one class."""
    while fold(target) in map(fold, frame.column_names):
        target += "_"
    # A described fact is never taken for an identifier, as numbers that happen to count the rows would be.
    numbers = [
        tidy(f.name) for f in frame.schema if pa.types.is_integer(f.type) or pa.types.is_floating(f.type)
    ]
    codes = pa.DictionaryArray.from_arrays(
        from_numpy(labels), strings([f"#{n}" for n in range(len(classes))])
    )
    frame = frame.append_column(target, codes)
    frame = frame if weights.all() else frame.filter(pa.array(weights > 0))
    cases = read_cases(frame, described={name: Fact(name) for name in numbers})
    rows = weights.nonzero()[0][cases.lines - 1]
    return replace(
        cases,
        outputs=(Fact(target, values=tuple(classes)),),
        outcomes=tuple((name,) for name in classes),
        decisions=labels[rows].astype(np.int32),
        weights=weights[rows],
        lines=rows + 1,
    )


def _lossless_list(cases: Cases) -> tuple[Rule, ...]:
    learned = learn(CaseTable(_NAME, cases)).table.rules
    commonest = cases.outcomes[np.bincount(cases.decisions, cases.weights).argmax()]
    otherwise = Rule(f"{_NAME}.{len(learned) + 1}", ({},), commonest, otherwise=True)
    return (*sorted(learned, key=lambda rule: -rule.support), otherwise)


def _tolerant(fact: Fact) -> Fact:
    """A fact that takes blanks and new symbols, and 0 and 1 for its false and true."""
    flag = set(fact.values) <= set(_FLAGS.values())
    words = {digit: Cell(frozenset([word])) for digit, word in _FLAGS.items() if flag and word in fact.values}
    return replace(fact, optional=True, open=not fact.numeric, words=words)


def _numbered(base: RuleBase) -> Rules:
    """The same rules, each of which answers with its place in the list."""
    (table,) = base.tables
    rules = tuple(replace(rule, outcome=(place,)) for place, rule in enumerate(table.rules))
    facts = {**base.facts, **{name: Fact(name, "number", integer=True) for name in table.outputs}}
    return Rules(RuleBase(base.name, facts, (replace(table, rules=rules),)))


def _shares(cases: Cases, rules: tuple[Rule, ...]) -> Numbers:
    """For each rule, the share of each class. Its own class leads, also where the cases tie."""
    takers = first_match(cases.codes, atoms_of(cases.columns, [rule.boxes[0] for rule in rules]))
    size = len(cases.outcomes)
    cells = takers.astype(np.int64) * size + cases.decisions
    votes = np.bincount(cells, cases.weights, len(rules) * size).astype(np.float64).reshape(-1, size)
    labels = {outcome: label for label, outcome in enumerate(cases.outcomes)}
    votes[np.arange(len(rules)), [labels[rule.outcome] for rule in rules]] = votes.max(axis=1) + 0.5
    votes += 0.5 * votes.sum(axis=0) / votes.sum()
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))
