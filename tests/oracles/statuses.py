"""The five statuses by their definition: list every completion of the input, and run each through the chain.

It suits rule bases whose numbers are cut only at 0, 1, 2 and 3, as those of `rule_bases` are.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from kbc.model.cells import Cell
from kbc.model.values import MISSING

UNLISTED = "something else"
_NUMBERS = (-1, 0, 0.5, 1, 1.5, 2, 2.5, 3, 4)
_WORST = ("decided", "needs", "no_rule", "conflict")


class Blank(NamedTuple):
    """A fact that was left blank. A table that does not take that for `missing` sees what is `true`."""

    true: object


class Ending(NamedTuple):
    """How one table ends on one complete input."""

    status: str
    outcome: tuple = ()
    rules: tuple = ()
    """The rules that give the outcome, or that conflict."""


@dataclass
class Expected:
    status: str
    values: dict
    needs: set
    reached: dict
    """For each output, the values that it has in some completion."""
    contested: dict
    """For each output, the values of the rules that conflict in some completion."""


def points_of(fact):
    """A value of the fact for each way in which conditions can judge it. Dates are days since 1970."""
    if not fact.numeric:
        return [*fact.values, *[UNLISTED] * fact.open]
    return [number for number in _NUMBERS if number in fact.domain and not (fact.discrete and number % 1)]


def _choices(base, name, given):
    fact = base.facts[name]
    knows = {name in table.missing for table in base.tables if name in table.inputs} or {fact.optional}
    points = points_of(fact)
    blanks = [Blank(point) for point in (points if False in knows else points[:1])] if True in knows else []
    if name not in given:
        return points + blanks
    entry = fact.read(given[name])
    if entry is MISSING:
        return blanks or points
    return [point for point in points if fact.admits(entry, point)] if isinstance(entry, Cell) else [entry]


def completions(base, given=None):
    """Every complete input that `given` allows, as `run_chain` takes it."""
    names = list(dict.fromkeys([*base.inputs, *(given or {})]))
    for values in product(*(_choices(base, name, given or {}) for name in names)):
        yield dict(zip(names, values, strict=True))


def matching(base, table, point):
    """The rules, ELSE apart, that match. `point` holds values, `MISSING`, or None for no value at all."""

    def holds(name, cell):
        value = point[name]
        if isinstance(value, Blank):
            value = MISSING if name in table.missing else value.true
        return value is not None and base.facts[name].admits(cell, value)

    rules = (rule for rule in table.rules if not rule.otherwise)
    return [rule for rule in rules if any(all(holds(*test) for test in box.items()) for box in rule.boxes)]


def _apply(base, table, point):
    hit, rules = table.hit.value, matching(base, table, point)
    otherwise = [] if rules else [rule for rule in table.rules if rule.otherwise]
    if hit in ("priority", "output order"):
        orders = [base.facts[name].values for name in table.outputs]
        rules.sort(key=lambda rule: [order.index(v) for order, v in zip(orders, rule.outcome, strict=True)])
    if hit in ("collect min", "collect max"):
        rules.sort(key=lambda rule: rule.outcome[0] * (1 if hit == "collect min" else -1))
    rules = (rules[:1] if hit in ("first", "priority", "collect min", "collect max") else rules) or otherwise
    outcomes, ids = [rule.outcome for rule in rules], tuple(rule.id for rule in rules)
    if hit in ("collect", "rule order", "output order"):
        return Ending(
            "decided", tuple(tuple(row[at] for row in outcomes) for at in range(len(table.outputs))), ids
        )
    if hit == "collect count" and not otherwise:
        return Ending("decided", (len(set(outcomes)),), ids)
    if not rules:
        return Ending("no_rule")
    if hit == "collect sum":
        return Ending("decided", (float(sum(Fraction(str(number)) for (number,) in outcomes)),), ids)
    return Ending("decided", outcomes[0], ids) if len(set(outcomes)) == 1 else Ending("conflict", (), ids)


def run_chain(base, point):
    """Each table's `Ending` on a complete input. An output in `point` is assumed.

    An output whose table failed could be anything, or nothing. A later table decides if that is all the same
    to it; if not, it inherits the worst failure that it depends on.
    """
    known, failures, endings = dict(point), {}, {}
    for table in base.tables:
        unknown = [name for name in table.inputs if name in failures]
        guesses = product(*([*points_of(base.facts[name]), None] for name in unknown))
        ends = {
            guess: _apply(base, table, known | dict(zip(unknown, guess, strict=True))) for guess in guesses
        }
        ending = ends[(None,) * len(unknown)]
        if causes := [
            failures[name] for at, name in enumerate(unknown) if _turns_on(at, ends, lambda e: e[:2])
        ]:
            ending = Ending(max(causes, key=_WORST.index))
        endings[table.name] = ending
        for at, name in enumerate(table.outputs):
            if name not in point and ending.status == "decided":
                known[name] = ending.outcome[at]
            elif name not in point:
                failures[name] = ending.status
    return endings


def _turns_on(place, results, shown):
    """Whether two keys of `results` that differ only at `place` show different results."""
    seen = {}
    pairs = ((key[:place] + key[place + 1 :], shown(result)) for key, result in results.items())
    return any(seen.setdefault(rest, result) != result for rest, result in pairs)


def expected(base, given):
    """What deciding a valid input must give."""
    points = list(completions(base, given))
    runs = {tuple(point.values()): run_chain(base, point) for point in points}
    found = Expected("decided", {}, set(), {}, {})
    for table in base.tables:
        outcome_of = {rule.id: rule.outcome for rule in table.rules}
        endings = {run[table.name] for run in runs.values()}
        for at, name in enumerate(table.outputs):
            if name in given:
                continue

            def shown(run, table=table.name, at=at):
                return run[table].status, run[table].outcome[at : at + 1]

            (status, value), *others = {shown(run) for run in runs.values()}
            status = "needs" if others else status
            if status == "decided":
                found.values[name] = list(value[0]) if table.hit.lists else value[0]
            elif name in table.undecided:
                found.values[name] = table.undecided[name]
            values = {ending.outcome[at] for ending in endings if ending.outcome}
            found.reached[name] = {item for value in values for item in value} if table.hit.lists else values
            clashes = (ending.rules for ending in endings if ending.status == "conflict")
            found.contested[name] = {outcome_of[rule][at] for rules in clashes for rule in rules}
            if not any(name in reader.inputs for reader in base.tables):
                found.status = max(found.status, status, key=_WORST.index)
                found.needs |= {fact for place, fact in enumerate(points[0]) if _turns_on(place, runs, shown)}
    return found
