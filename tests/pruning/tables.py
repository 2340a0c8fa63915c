"""Synthetic tables, and what a list of rules means, by brute force."""

import random

from kbc.model.values import MISSING

COLOURS = ["red", "green", "blue", "grey", "pink"]


def orders(count, noise=0.0, seed=0):
    """Rows whose grade follows two rules, except that a share of them have a random grade."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        speed, colour = chance.randrange(2000) + 0.5, chance.choice(COLOURS)
        grade = "A" if 600 <= speed < 1400 and colour in ("red", "blue") else "B" if speed >= 1400 else "C"
        grade = chance.choice("ABC") if chance.random() < noise else grade
        rows.append({"speed": speed, "colour": colour, "idle": round(chance.random(), 3), "grade": grade})
    return rows


def as_csv(rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(",".join("?" if cell is None else str(cell) for cell in line) + "\n" for line in lines)


def first_rule(rules, row):
    def meets(name, cell):
        return (MISSING if row[name] is None else row[name]) in cell

    return next(rule for rule in rules if all(meets(*condition) for condition in rule.boxes[0].items()))


def right(rules, rows, output="grade"):
    return sum(first_rule(rules, row).outcome == (row[output],) for row in rows)


def texts(rules):
    return [(rule.id, rule.boxes, rule.outcome) for rule in rules]
