"""The symbolic route: SymPy expands the discernibility function from CNF to DNF."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import Any, TypeAlias

from kbc import limits

Facts: TypeAlias = tuple[int, ...]

TOO_LARGE = "this table is too large to expand symbolically; the kernel finds the same reducts"


def independent_groups(clauses: Sequence[Facts]) -> list[list[Facts]]:
    """Absorbed clauses in groups that share no fact. A fact of the core is a group by itself."""
    groups: list[tuple[set[int], list[Facts]]] = []
    for clause in clauses:
        touched = [group for group in groups if not group[0].isdisjoint(clause)]
        facts = set(clause).union(*(facts for facts, _ in touched))
        members = [*chain.from_iterable(members for _, members in touched), clause]
        groups = [group for group in groups if group[0].isdisjoint(clause)] + [(facts, members)]
    return sorted(sorted(members, key=lambda clause: (len(clause), clause)) for _, members in groups)


def most_terms(clauses: Sequence[Facts]) -> int:
    """A bound on the terms of the DNF and of each step to it. No term holds another, so Sperner's applies."""
    bound = 1
    for group in independent_groups(clauses):
        facts = len(set(chain.from_iterable(group)))
        bound *= min(math.prod(map(len, group)), math.comb(facts, facts // 2))
    return bound


def expansion(clauses: Sequence[Facts]) -> Iterator[list[Facts]]:
    """The terms of the DNF after each clause, absorbed: expanding all at once takes far longer."""
    from sympy import And, Or, Symbol, true
    from sympy.logic.boolalg import distribute_or_over_and

    symbols = {fact: Symbol(f"x{fact}") for fact in chain.from_iterable(clauses)}
    numbers = {symbol: fact for fact, symbol in symbols.items()}
    terms: dict[Any, frozenset[int]] = {true: frozenset()}
    handled = 0
    for clause in clauses:
        either = Or(*(symbols[fact] for fact in clause))
        held = {
            term: facts for term, facts in terms.items() if not facts.isdisjoint(clause)
        }  # a ∧ (a ∨ b) = a
        handled += (len(terms) - len(held)) * len(clause)
        limits.require(handled, limits.SYMBOLIC_TERMS, "terms for SymPy", hint=TOO_LARGE)
        opened = [distribute_or_over_and(And(term, either)) for term in terms if term not in held]
        products = chain.from_iterable(map(Or.make_args, opened))
        new = {term: frozenset(numbers[symbol] for symbol in And.make_args(term)) for term in products}
        terms = held | {  # a ∨ (a ∧ b) = a
            term: facts for term, facts in new.items() if not any(map(facts.issuperset, held.values()))
        }
        yield sorted(tuple(sorted(facts)) for facts in terms.values())


def prime_implicants(clauses: Sequence[Facts]) -> Iterator[Facts]:
    """The terms of the DNF of absorbed clauses, which are the reducts. There may be exponentially many."""
    choices = [deque(expansion(group), maxlen=1)[0] for group in independent_groups(clauses)]
    return (tuple(sorted(chain.from_iterable(choice))) for choice in product(*choices))
