import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from tests.induction.promises import DOMAINS, cases, meets, points, texts, write_cases

FIRST_LINE = 13
GRID = [dict(zip(DOMAINS, row, strict=True)) for row in itertools.product(*DOMAINS.values())]
CLEAN = [(row, "A" if row["a"] == "p" else "B") for row in GRID]


def winner(table, point):
    return next((rule.outcome[0] for rule in table.rules if meets(rule.boxes[0], point)), None)


def check_precise(table, written, precision):
    confidences = [rule.confidence for rule in table.rules]
    assert table.hit == "first" and confidences == sorted(confidences, reverse=True)
    assert min(confidences, default=1) >= precision
    outvoted = [
        line
        for line, case in enumerate(written, FIRST_LINE)
        if any(winner(table, point) not in (None, case[1]) for point in points([case]))
    ]
    assert list(table.evidence.outvoted) == outvoted
    for point in points(written):
        votes = Counter(case[1] for case in written if point in points([case]))
        assert max(votes.values()) / votes.total() < precision or winner(table, point)


@settings(max_examples=20)
@given(st.lists(cases(), min_size=2, max_size=24), st.sampled_from([0.6, 0.75, 0.9]))
def test_rules_reach_their_precision_also_after_an_update(tmp_path_factory, written, precision):
    folder = tmp_path_factory.mktemp("precise")
    for part in (written[: len(written) // 2], written[1:]):
        rules = kbc.compile(write_cases(folder / "kb.yaml", part, f"precision: {precision}"))
        rules.save(folder / "compiled")
        check_precise(table := rules.base.tables[0], part, precision)
        for rule in table.rules:
            met = [outcome for row, outcome in part if meets(rule.boxes[0], row.items())]
            assert rule.support == met.count(rule.outcome[0])
            assert rule.confidence == pytest.approx(rule.support / len(met))


@settings(max_examples=15)
@given(st.lists(cases(boxes=True), min_size=1, max_size=5))
def test_boxes_are_decided_or_outvoted_point_by_point(tmp_path, written):
    check_precise(
        kbc.compile(write_cases(tmp_path / "kb.yaml", written, "precision: 0.6")).base.tables[0], written, 0.6
    )


def test_a_stray_case_is_outvoted_and_listed(tmp_path):
    written = [*CLEAN[:7], (CLEAN[7][0], "B"), *CLEAN[8:]]
    table = kbc.compile(write_cases(tmp_path / "kb.yaml", written, "precision: 0.9")).base.tables[0]
    assert [list(rule.boxes[0]) for rule in table.rules] == [["a"], ["a"]]
    assert table.evidence.outvoted == (FIRST_LINE + 7,)


def test_a_well_supported_exception_keeps_its_rule(tmp_path):
    written = [(row, "C" if (row["a"], row["b"], row["v"]) == ("q", "u", 5) else d) for row, d in CLEAN]
    table = kbc.compile(write_cases(tmp_path / "kb.yaml", written, "precision: 0.9")).base.tables[0]
    assert len(table.rules) == 3 and not table.evidence.outvoted


def test_rules_change_only_once_they_no_longer_hold(tmp_path):
    book = kbc.Casebook(write_cases(tmp_path / "kb.yaml", CLEAN, "precision: 0.9"))
    before, stray = texts(book.rules.base.tables[0]), GRID[0] | {"d": "B"}
    assert not any(book.add(stray).changes for _ in range(5))
    table = book.rules.base.tables[0]
    assert texts(table) == before and table.rules[-1].confidence == 45 / 50
    assert book.add(stray).changes


def test_it_is_said_when_no_rule_is_precise_enough(cli, tmp_path):
    path = write_cases(tmp_path / "kb.yaml", [(GRID[0], "A"), (GRID[0], "B")], "precision: 0.6")
    assert "is right on 0.6 of its cases" in cli("compile", path).err
