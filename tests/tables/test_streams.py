"""Files to decide: rows come out as they went in, facts are tidied, and a bad row stops no other."""

import csv
import datetime
import io
import json
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbc import KbcError
from kbc.model.cells import Interval
from kbc.model.facts import Fact
from kbc.model.knowledge import Reading
from kbc.model.values import MISSING
from kbc.tables.formulas import guarded
from kbc.tables.streams import read_batches
from kbc.tables.writing import write_batches, write_delimited, write_json_lines

FACTS = {
    "size": Fact("size", values=("small", "extra large")),
    "price": Fact("price", "number", unit="EUR", levels={"low": Interval(high=10), "high": Interval(10)}),
    "sold": Fact("sold", "date"),
}
FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", " =A1", "\t=A1", "-inf"]
HARMLESS = ["-", "+", "--", "+/-", "-1.5", "-1,5", "+7", "-1e-3", "-5%", "a=b", "007", "1.50", "<r>x</r>"]


def batches(path, **reading):
    return list(read_batches(path, Reading(**reading), FACTS))


def rows_of(found):
    return [list(row.values()) for batch in found for row in batch.rows.to_pylist()]


def entries(found, name):
    return [FACTS[name].read(cell) for batch in found for cell in batch.facts[name].to_pylist()]


def problems(found):
    return {batch.lines[row]: why.message for batch in found for row, why in batch.problems.items()}


def copy(source, target):
    found = batches(source)
    write_batches(target, (batch.rows for batch in found), found[0].header)
    return target


def test_facts_are_tidied_and_rows_are_not(saved, any_size):
    rows = [
        ["007", " Extra\xa0large", "12,5", "31/01/2024"],
        [" a;b ", "small", "NA", "01/02/2024"],
        ["two\nlines", "", "3 EUR", ""],
        ["", "", "", ""],
        ["1.50", "small", "high", "2024-03-01"],
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(
        [["Orders"], ["ref", "Size", "price", "sold"], *rows, *[[""] * 4] * 30]
    )
    found = batches(saved(text.getvalue().encode("utf-16")))
    assert rows_of(found) == rows and not problems(found)
    assert [line for batch in found for line in batch.lines] == [3, 4, 5, 7, 8]
    assert entries(found, "size") == ["extra large", "small", MISSING, MISSING, "small"]
    assert entries(found, "price") == [12.5, MISSING, 3, MISSING, FACTS["price"].read("high")]
    assert entries(found, "sold") == [19753, 19754, MISSING, MISSING, 19783]


def test_a_bad_row_has_its_own_problem(saved, any_size):
    good = "small,5,2024-01-01\n"
    text = f'size,price,sold\n{good}small,5\n{good}small,"1,234",\nsmall,5,01/02/2024\na,b,c,d\n{good * 9}'
    found = batches(saved(text))
    assert len(rows_of(found)) == 15 and sorted(problems(found)) == [3, 5, 6, 7]
    assert problems(found)[5] == 'row 5, column price: "1,234" may be 1234 or 1.234'


def test_an_open_quote_swallows_no_other_row(saved, any_size):
    good = ["small,5"] * 12
    found = batches(saved("\n".join(["size,note", 'small,"6', *good, 'small,"7', *good])))
    assert sorted(problems(found)) == [2, 15] and "opens a quote" in problems(found)[2]
    assert [note for _, note in rows_of(found)] == ['"6', *"5" * 12, '"7', *"5" * 12]


def test_a_bad_json_line_has_its_own_problem(saved, any_size):
    lines = [
        '{"price": 1}',
        '{"price": ',
        "[1]",
        '{"price": 1, "price": 2}',
        "[" * 5000,
        '{"size": "\\ud800"}',
    ]
    found = batches(saved("\n".join(lines), "a.jsonl"))
    assert sorted(problems(found)) == [2, 3, 4, 5]
    assert rows_of(found) == [[None, 1], *[[None, None]] * 4, ["?", None]]


def test_a_fact_may_not_head_two_columns(saved):
    with pytest.raises(KbcError, match='"size" twice'):
        batches(saved("size,size\nsmall,small\n"))
    assert batches(saved("size,price\nsmall,1\n"), ignore=("size",))[0].facts.column_names == ["price"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_a_header_alone_comes_back(saved, tmp_path, suffix):
    (batch,) = batches(copy(saved("size,note\n"), tmp_path / f"out{suffix}"))
    assert batch.rows.column_names == ["size", "note"] and not len(batch.rows)


def test_csv_keeps_its_bytes(saved, tmp_path, any_size):
    text = '\ufeffgröße;price;note\nsmall;-1,5;"a;""b"""\n;007; x \n' + "small;1;-\n" * 9
    assert copy(saved(text), tmp_path / "out.csv").read_bytes() == text.encode()


def test_json_lines_keep_their_types(saved, tmp_path, any_size):
    records = [
        {"a": 1, "b": "2024-01-01", "c": [1, {"d": None}], "e": 1, "f": 10**30, "price": 2.5},
        {"a": None, "b": 'é"\n', "c": None, "e": "one", "f": 1, "price": 3},
    ]
    out = copy(saved("\n".join(map(json.dumps, records)), "a.jsonl"), tmp_path / "out.jsonl")
    assert [json.loads(line) for line in out.read_text("utf-8").splitlines()] == records
    assert rows_of(batches(copy(out, tmp_path / "out.parquet")))[0][2:4] == ['[1, {"d": null}]', "1"]


def test_typed_columns_go_out_in_every_format(tmp_path):
    table = pa.table(
        {
            "price": pa.array([0.4, None], pa.float32()),
            "sold": [datetime.date(2024, 1, 31), None],
            "at": [datetime.datetime(2024, 1, 31, 10, 30), None],
            "size": pa.array(["small", None]).dictionary_encode(),
            "big": [2**60, None],
            "exact": [Decimal("1.10"), None],
            "list": [["a", "b"], None],
            "ok": [True, False],
            "none": [None, None],
        }
    )
    pq.write_table(table, source := tmp_path / "in.parquet")
    assert pq.read_table(copy(source, tmp_path / "out.parquet")).equals(pq.read_table(source))
    texts = [
        "0.4",
        "2024-01-31",
        "2024-01-31 10:30:00",
        "small",
        str(2**60),
        "1.10",
        '["a", "b"]',
        "true",
        "",
    ]
    assert rows_of(batches(copy(source, tmp_path / "out.tsv")))[0] == texts
    first = json.loads(copy(source, tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert list(first.values()) == [0.4, *texts[1:4], 2**60, 1.1, ["a", "b"], True, None]
    first = rows_of(batches(copy(source, tmp_path / "out.xlsx")))[0]
    assert first == [
        0.4,
        table["sold"][0].as_py(),
        table["at"][0].as_py(),
        *texts[3:5],
        1.1,
        texts[6],
        True,
        None,
    ]


def test_no_written_cell_is_a_formula(tmp_path):
    cells = FORMULAS + HARMLESS
    table = pa.table({"=name": cells, "coded": pa.array(cells).dictionary_encode()})
    write_batches(tmp_path / "out.csv", [table])
    expected = ["'" + text for text in FORMULAS] + HARMLESS
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "coded"], *([text, text] for text in expected)]
    assert list(map(guarded, cells)) == expected
    write_batches(tmp_path / "out.xlsx", [table])
    written = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()]
    assert [str(cell.value) for cell in written] == ["=name", *cells]
    assert "f" not in {cell.data_type for cell in written}


@settings(max_examples=60)
@given(st.lists(st.lists(st.text(' a1é,;"\\\n\r\t=-+', max_size=4), min_size=2, max_size=2), max_size=5))
def test_any_text_is_written_so_that_python_reads_it_back(rows):
    table = pa.table([pa.array([row[place] for row in rows], pa.string()) for place in (0, 1)], ["a", "b"])
    write_delimited(file := io.BytesIO(), [table[:1], table[1:]], ";")
    read = list(csv.reader(io.StringIO(file.getvalue().decode(), newline=""), delimiter=";"))
    assert read[1:] == [list(map(guarded, row)) for row in rows]
    write_json_lines(file := io.BytesIO(), [table[:1], table[1:]])
    assert [list(json.loads(line).values()) for line in file.getvalue().splitlines()] == rows


@settings(max_examples=80)
@given(
    text=st.lists(st.sampled_from([*'a,,"\n\r ', "1,2,3\n", "1,2,3\n", "4,5,6\r\n", '"x\ny"']), max_size=25)
)
def test_both_readers_agree_on_any_text(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(("sep=,\n" + "a,b,c\n" * 70 + "".join(text)).encode())

    def outcome(small, stretch):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("kbc.tables.delimited.SMALL_BYTES", small)
            patch.setattr("kbc.tables.delimited.STRETCH", stretch)
            try:
                found = batches(path)
            except KbcError as error:
                return str(error)
        return rows_of(found), [line for batch in found for line in batch.lines], problems(found)

    assert outcome(0, 10**6) == outcome(0, 212) == outcome(10**6, 10**6)


def test_a_failure_leaves_the_earlier_file(saved):
    def failing():
        yield pa.table({"a": [1]})
        raise KbcError("stop")

    for name in ("a.csv", "a.parquet", "a.xlsx"):
        with pytest.raises(KbcError, match="stop"):
            write_batches(path := saved("old", name), failing())
        assert path.read_text() == "old"
    assert len(list(path.parent.iterdir())) == 3
    with pytest.raises(KbcError, match="does not write"):
        write_batches(path.with_suffix(".ods"), [])
