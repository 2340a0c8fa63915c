"""Reducts: the minimal sets of facts that keep each class's generalized decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from kbc import limits
from kbc.model.cases import Codes, Counts, Numbers
from kbc.model.evidence import FINDINGS_KEPT
from kbc.roughsets import bitsets, symbolic
from kbc.roughsets.approximations import beta_decisions
from kbc.roughsets.bitsets import Sets
from kbc.roughsets.classes import Classes
from kbc.roughsets.discernibility import Matrix
from kbc.roughsets.searches import Finder, Listing, budget, list_reducts, listing_of
from kbc_grammar.diagnostics import KbcError, did_you_mean

Method: TypeAlias = Literal["auto", "sympy", "kernel"]
Names: TypeAlias = tuple[str, ...]

_HAND_CLASSES, _HAND_FACTS, _HAND_TERMS = 50, 12, 100
"""The largest table that `auto` gives to SymPy."""
_WITNESSES_KEPT = 20_000
TIES = 100


@dataclass(frozen=True, eq=False)
class Reducts:
    """The core, which is always exact, and true reducts: shortest first, then in the order of the columns."""

    core: Names
    reducts: tuple[Names, ...]
    complete: bool
    """Whether `reducts` lists them all."""
    method: Literal["sympy", "kernel"]
    classes: Classes = field(repr=False)
    listing: Listing = field(repr=False)

    @property
    def count(self) -> int | None:
        """How many reducts there are, listed or not. None if the budget ran out first."""
        return self.listing.total

    @cached_property
    def indices(self) -> tuple[tuple[int, ...], ...]:
        """The reducts as indices of columns."""
        return bitsets.members(self.listing.reducts, range(len(self.classes.columns)))

    @property
    def shortest(self) -> Optimal | None:
        """The shortest reducts, if the search got through and the list holds them."""
        lengths = bitsets.sizes(self.listing.reducts)
        ties = self.listing.reducts[lengths == lengths[0]]
        known = self.complete or (self.count is not None and not len(lengths) == len(ties) < TIES)
        return Optimal.of(ties[:TIES], self.classes.cases.facts, True) if known else None

    @cached_property
    def witnesses(self) -> tuple[tuple[int, int], ...]:
        """For each absorbed clause, the lines of two cases that give it; none if they are not all known."""
        clauses, classes = self.listing.clauses, self.classes
        if clauses is None or not 0 < len(clauses.sets) <= _WITNESSES_KEPT:
            return ()
        lines = classes.cases.lines[classes.first_rows[clauses.absorbed().witnesses]]
        return tuple((left, right) for left, right in np.sort(lines).tolist())


@dataclass(frozen=True)
class Optimal:
    """Reducts that tie for the least length or cost."""

    reducts: tuple[Names, ...]
    indices: tuple[tuple[int, ...], ...]
    proven: bool
    """False if the budget ran out first: they are true reducts, but a better one may exist."""

    @staticmethod
    def of(sets: Sets, names: Names, proven: bool) -> Optimal:
        return Optimal(bitsets.members(sets, names), bitsets.members(sets, range(len(names))), proven)


def find_reducts(
    classes: Classes,
    limit: int | None = FINDINGS_KEPT,
    method: Method = "auto",
    witnesses: Sequence[tuple[int, int]] = (),
    brief: bool = False,
) -> Reducts:
    """The core and the `limit` shortest reducts, or all with None. There may be exponentially many.

    `witnesses` of an earlier run save work. Whatever lines they name, the reducts are the same.
    A `brief` search gives up sooner.
    """
    return _reducts(classes, classes.decisions, limit, method, witnesses, brief)


def beta_reducts(classes: Classes, precision: float, limit: int | None = FINDINGS_KEPT) -> Reducts:
    """The minimal sets of facts under which every outcome keeps its β-lower approximation.

    These are the β lower distribution reducts of Mi, Wu and Zhang (2004). Merging classes that have one
    β-decision, or that have none, keeps that so; therefore they are the reducts of the β-decision.
    """
    return _reducts(classes, beta_decisions(classes, precision), limit, "auto", ())


def shortest_reducts(classes: Classes, limit: int = TIES, precision: float = 1) -> Optimal:
    """The reducts with the fewest facts, by branch and bound."""
    return _optimal(classes, np.ones(len(classes.columns)), limit, precision)


def cheapest_reducts(classes: Classes, limit: int = TIES, precision: float = 1) -> Optimal:
    """The reducts whose facts cost least together, by branch and bound."""
    costs = np.array([column.fact.cost for column in classes.columns], dtype=np.float64)
    return _optimal(classes, costs, limit, precision)


def unseparated(classes: Classes, facts: Sequence[int]) -> tuple[int, int] | None:
    """The lines of two cases that must be told apart and that `facts` do not, if there are any."""
    pair = Finder(Matrix(classes.codes, classes.decisions, classes.columns)).unseparated(facts)
    if pair is None:
        return None
    cases, (left, right) = classes.cases, map(classes.rows, pair)
    for one, other in ((left, right), (right, left)):  # Of two different sets, one has an outcome to itself.
        if len(own := one[~np.isin(cases.decisions[one], cases.decisions[other])]):
            left, right = own, other
    first, second = sorted((int(cases.lines[left[0]]), int(cases.lines[right[0]])))
    return first, second


def _optimal(classes: Classes, costs: Numbers, limit: int, precision: float) -> Optimal:
    decisions = classes.decisions if precision == 1 else beta_decisions(classes, precision)
    finder = Finder(Matrix(classes.codes, decisions, classes.columns))
    finder.seed()
    best, proven = finder.cheapest(costs, limit, 4 * budget(1, classes.codes.size))
    return Optimal.of(best, classes.cases.facts, proven)


def _reducts(
    classes: Classes,
    decisions: Codes,
    limit: int | None,
    method: Method,
    witnesses: Sequence[tuple[int, int]],
    brief: bool = False,
) -> Reducts:
    if method not in get_args(Method):
        raise KbcError(f'there is no method "{method}"', hint=did_you_mean(method, get_args(Method), "use"))
    if limit is not None and (not isinstance(limit, int | np.integer) or limit < 1):
        raise KbcError(f"the limit must be a whole number from 1 on, not {limit!r}")
    matrix, names = Matrix(classes.codes, decisions, classes.columns), classes.cases.facts
    expanded = None if method == "kernel" else _by_sympy(matrix, limit, insist=method == "sympy")
    pairs = _pairs(classes, witnesses) if witnesses else None
    listing = expanded or list_reducts(matrix, limit, pairs, brief)
    reducts = bitsets.members(listing.reducts, names)
    core = tuple(names[fact] for fact in listing.core)
    return Reducts(
        core, reducts, listing.total == len(reducts), "sympy" if expanded else "kernel", classes, listing
    )


def _by_sympy(matrix: Matrix, limit: int | None, insist: bool) -> Listing | None:
    """The listing by the symbolic route, unless the table is too large for it."""
    facts, classes = matrix.codes.shape
    if classes > _HAND_CLASSES or facts > _HAND_FACTS:
        if not insist:
            return None
        limits.require(classes, limits.SYMBOLIC_CLASSES, "distinct rows for SymPy", hint=symbolic.TOO_LARGE)
        if (count := list_reducts(matrix, 1).total) is None:  # The kernel gives the estimate.
            raise KbcError("too many reducts for SymPy", hint=symbolic.TOO_LARGE)
        limits.require(count, limits.SYMBOLIC_REDUCTS, "reducts for SymPy", hint=symbolic.TOO_LARGE)
    clauses = matrix.rows(range(classes)).absorbed()
    cnf = bitsets.members(clauses.sets, range(facts))
    if not insist and symbolic.most_terms(cnf) > _HAND_TERMS:
        return None
    reducts = bitsets.sets_of(symbolic.prime_implicants(cnf), facts)
    return listing_of(reducts, facts, limit, clauses)


def _pairs(classes: Classes, witnesses: Sequence[tuple[int, int]]) -> Counts | None:
    """The classes on the witnesses' lines, or on the next. Any pair gives a true clause or none at all."""
    lines = classes.cases.lines
    if not len(lines):
        return None
    places = np.searchsorted(lines, np.array(witnesses, dtype=np.float64))
    return classes.of_row[np.minimum(places, len(lines) - 1)]
