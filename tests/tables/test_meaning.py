"""What columns are taken for, and what is refused as ambiguous."""

import csv
import random
import re
import subprocess
import sys

import pytest

from kbc import KbcError, limits
from kbc.model.cells import Interval
from kbc.model.facts import Fact
from kbc.model.values import MISSING
from kbc.tables.cases import read_cases
from kbc.tables.identifiers import is_identifier

pytestmark = pytest.mark.usefixtures("notes")
SPEED = Fact(
    "speed", "number", range=Interval(0, 2000), levels={"slow": Interval(0, 600), "fast": Interval(600)}
)


def column(*cells, delimiter=","):
    """A table whose fact `x` holds these cells."""
    rows = [("k", "x", "y"), *((f"k{number % 2}", f'"{cell}"', "p") for number, cell in enumerate(cells))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


AMBIGUOUS = {
    "a short row": ("a,b,y\n1,2,p\n3,q\n4,5,p\n", "row 3 has 2 cells, and the header has 3", ":3:3"),
    "a long row": ("a,b,y\n1,2,p\n3,4,5,q\n4,5,p\n", "row 3 has 4 cells", ":3:4"),
    "a very long row": ("a,y\n1,p\n3,4,5,6,q\n4,p\n", "row 3 has 5 cells", ":3:3"),
    "a header without the row names": ("a,b,y\n1,u,v,p\n2,w,z,q\n", "row 2 has 4 cells", ":2:4"),
    "an open quote": ('a,y\n1,"p\n2,q\n3,p\n', "row 2 opens a quote", ":2"),
    "two open quotes": ('a,y\n1,"p\n2,q\n3,"p\n4,q\n', "row 2 opens a quote", ":2"),
    "a repeated name": ("a,b,a ,y\n1,2,3,p\n", 'has "a" twice, in columns 1 and 3', ":1:3"),
    "a repeated header": ("a,b,y\nu,v,p\na,b,y\nw,v,q\n", "row 3 repeats the header", ":3:1"),
    "no header": ("red,1.5,p\nblue,2.5,q\nred,3.5,p\n", "row 1 looks like a case", ":1"),
    "no name": (
        "a,,c,y\n1,2,3,p\n1,2,4,q\n",
        'row 2, column 2: "2" stands in a column that has no name',
        ":2:2",
    ),
    "no first name": (",y\nu,p\nu,q\n", 'row 2, column 1: "u" stands in a column that has no name', ":2:1"),
    "totals": ("a,n,y\nu,2,p\nv,3,q\nTotal,5,\n", 'row 4, column a: "Total" marks a row of totals', ":4:1"),
    "totals of all": ("a,n,y\nu,2,1\nv,3,0\nw,1,1\n合计,6,2\n", "row 5, column a:", ":5:1"),
    "unlabelled totals": ("a,n,y\nu,2,p\nv,3,q\n,5,\n", "row 4, column y: this case has no decision", ":4:3"),
    "bare totals": ("n,y\n2,1\n3,1\n4,0\n1,1\n10,3\n", "row 6, column n: this row holds the totals", ":6:1"),
    "subtotals": (
        "a,n,y\nx,10,1\nx,20,0\nx Total,30,1\nz,35,1\nz Total,35,1\nw,5,0\n",
        'row 4, column a: "x Total" marks a row of totals',
        ":4:1",
    ),
    "subtotals before a grand total": (
        "a;n;y\nx;1,5;p\nx;2;q\nZwischensumme;3,5;p\nz;1;p\nZwischensumme;1;p\nGesamt;4,5;p\nw;2;q\n",
        "row 4, column a:",
        "every such row",
    ),
    "another table": (
        "a,b,y\n" + "p,x,yes\nq,z,no\n" * 3 + ",,\ncode,meaning,source\np,paid,ledger\n",
        "row 9 looks like a footer",
        ":9:1",
    ),
    "booked negatives": (column("(5)", 3, "(7.50)", "9-"), 'row 2, column x: "(5)" stands in', "minus"),
    "units": ("a,b,y\nmm,kg,-\n1,2,p\n3,4,q\n5,6,p\n", 'row 2, column a: "mm" marks a row of units', "units"),
    "units over two cases": ("a,b,y\n(mm),[kg],-\n1,2,p\n3,4,q\n", "row 2, column a:", "units"),
    "one word": (column(1, 5, "five", 7), 'row 4, column x: "five" stands in a column of numbers', ":4:2"),
    "some words": (column(*range(20, 40), "low", "low", "-"), 'row 22, column x: "low"', ":24:2"),
    "infinity": (column(1, 5, "inf", 7), 'row 4, column x: "inf"', ":4:2"),
    "a failed formula": (column("u", "#REF!"), "row 3, column x: #REF! is a spreadsheet's error", ":3:2"),
    "1,234": (column(900, "1,234"), 'row 3, column x: "1,234" may be 1234 or 1.234', ":3:2"),
    "1,234 beside a point": (column(9.5, "1,234"), '"1,234" may be', ":3:2"),
    "1,234 between semicolons": (column(900, "1,234", delimiter=";"), '"1,234" may be', ":3:2"),
    "1.234 beside a comma": (column("9,5", "1.234", delimiter=";"), '"1.234" may be', ":3:2"),
    "1.200 between semicolons": (column(950, "1.200", delimiter=";"), '"1.200" may be 1200 or', ":3:2"),
    "010": (column(10, 7, "010"), 'row 4, column x: "010" stands beside "10"', ":4:2"),
    "a date two ways": (column("01/01/2024", "01/02/2024"), 'row 3, column x: the date "01/02/2024"', ":3:2"),
    "dates both ways": (
        column("31/01/2024", "01/31/2024", "01/02/2024"),
        "row 4, column x: the date",
        ":4:2",
    ),
    "no such date": (column("2024-01-05", "2024-02-30", "2024-03-01"), "row 3, column x:", "of dates"),
    "no decision": ("a,y\n1,p\n2,\n3,?\n", "row 3, column y: this case has no decision", ":4:2"),
    "no decisions": ("a,y,notes\n1,p,\n2,q,\n", "the column notes holds no decisions", "--decision"),
    "letter case": (
        "g,y\nAA,p\nAa,p\naa,q\n",
        'row 4, column g: if "aa" is "AA", this case contradicts',
        ":4:1",
    ),
    "no cases": ("a,y\n\n", "no cases", ":1"),
    "no facts": ("a|y\n1|p\n", "no column of facts", "commas"),
    "a continuous decision": (
        "a,price\n" + "".join(f"{n % 3},{n * 1.37:.2f}\n" for n in range(12)),
        "the decision price is a continuous number",
        "levels",
    ),
}


@pytest.mark.parametrize("form", AMBIGUOUS)
def test_what_is_ambiguous_is_refused_with_its_place(read, any_size, form):
    text, *parts = AMBIGUOUS[form]
    with pytest.raises(KbcError) as refusal:
        read(text)
    for part in parts:
        assert part in str(refusal.value)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["None", "NA", "red", "?", "missing", "-"], ["None", "NA", "red", MISSING, "missing", "-"]),
        (["007", "012", "007", "120"], ["007", "012", "007", "120"]),
        (["<30", ">= 5", "a, b", "not red", "[1..2]"], ["<30", ">= 5", "a, b", "not red", "[1..2]"]),
        (["2", "4.0", "more", "more"], ["2", "4", "more", "more"]),
        (["1.1", "1.10", "beta", "rc"], ["1.1", "1.10", "beta", "rc"]),
        (["4G", "5G", "4G"], ["4G", "5G", "4G"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        ([*"aAbBcCdD"], [*"aAbBcCdD"]),
        (["9007199254740993", "9007199254740992"] * 2, ["9007199254740993", "9007199254740992"] * 2),
        (["'=1+1", "'tis"], ["=1+1", "'tis"]),
        (["1.234", "-0", "0", "+5", ".5", "−3"], [1.234, 0, 0, 5, 0.5, -3]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["01.5", "02"], [1.5, 2]),
        (["0", *(f"{n:02}" for n in range(1, 15)), "0"], [*range(15), 0]),
        (["?", "?"], [MISSING, MISSING]),
    ],
)
def test_what_cells_mean(read, any_size, cells, values):
    assert [case.entries[1] for case in read(column(*cells))] == values


def test_a_comma_is_decimal_where_other_columns_show_it(read, any_size):
    assert read("a;b;y\n1,234;0,5;p\n2,500;1,5;q\n")[0].entries == (1.234, 0.5)
    assert read("a;b;y\n1.234;0.5;p\n2.500;1.5;q\n")[0].entries == (1.234, 0.5)


def test_a_total_may_be_a_value(read):
    assert len(read("damage,n,y\nnone,1,p\nsome,4,q\ntotal,9,q\n")) == 3
    assert len(read("damage,n,y\nnone,1,p\nsome,4,q\ntotal,5,q\nnone,2,p\ntotal,8,q\nsome,1,p\n")) == 6
    assert len(read("k,n,y\nu,1,p\nv,2,q\ngypsum,3,q\nu,2,p\npossum,2,q\nv,1,p\n")) == 6
    assert len(read("k,n,y\nu,1,p\nv,2,q\ntotal,3,q\nu,2,p\ntotal,2,q\nv,1,p\n", Fact("k"))) == 6


def test_a_case_below_an_empty_row_needs_one_familiar_value(read):
    assert len(read("a,b,y\n" + "p,x,yes\nq,z,no\n" * 3 + "\nr,w,no\n")) == 7


def test_a_declared_unit_makes_few_amounts_numbers(saved):
    described = {"x": Fact("x", unit="kg")}
    cases = read_cases(saved(column("5 kg", "15 kg", 7)), described=described)
    assert [case.entries[1] for case in cases] == [5, 15, 7]
    with pytest.raises(KbcError, match=r'(?s)"500 g" is not a value of x.*a number \(kg\)'):
        read_cases(saved(column("5 kg", "500 g")), described=described)


def test_letter_case_is_merged_where_cases_contradict_anyway(read):
    assert [case.entries for case in read("a,y\nred,p\nred,q\nRed,p\n")] == [("red",)] * 3


def test_symbols_and_outcomes_do_not_depend_on_the_order_of_rows(read):
    rows = ["A10,z", "a2,Y", "A2,y", "B1,x", "A10,x"]
    for seed in range(6):
        random.Random(seed).shuffle(rows)
        cases = read("\n".join(["a,out", *rows]))
        assert (cases.columns[0].fact.values, cases.outcomes) == (
            ("a2", "A10", "B1"),
            (("x",), ("y",), ("z",)),
        )


def test_declared_facts_keep_their_domains(read, any_size):
    size, code = Fact("size", values=("small", "large"), label="尺寸"), Fact("code")
    text = "尺寸,SPEED,code,ok,y\nLARGE,fast,010,true,p\nsmall,100,10,false,q\n?,NA,1.50,no,q\n"
    cases = read(text, size, SPEED, code, Fact("ok", values=("yes", "no")))
    assert cases.facts == ("size", "speed", "code", "ok")
    assert cases.codes[:2].tolist() == [[1, 0, 2], [1, 0, 2]]
    assert [case.entries[2:] for case in cases] == [("010", "yes"), ("10", "no"), ("1.50", "no")]
    with pytest.raises(KbcError) as refusal:
        read("size,speed,y\nlrage,1,p\nsmall,2500,q\n", size, SPEED)
    assert [found.message for found in refusal.value.diagnostics] == [
        'row 2, column size: "lrage" is not a value of size',
        'row 3, column speed: "2500" is not a value of speed',
    ]


def test_outputs(read, any_size):
    text = "speed,a,n\n700,u,2\n12.5,v,1.0\nfast,w,2\n"
    cases = read(text, SPEED, decides=("speed", "n"))
    assert [case.outcome for case in cases] == [("fast", 2), ("slow", 1), ("fast", 2)]
    assert cases.outputs == (Fact("speed", values=("slow", "fast"), ordered=True), Fact("n", "number"))
    assert len(read("a,y\n" + "".join(f"{n % 7},{n % 100}\n" for n in range(150))).outcomes) == 100


def test_id_weight_and_ignore(read, any_size):
    text = "note,key,a,n,y\n#REF!,1.10,u,3,p\n,x,v,0,r\n,x,w,2.0,q\n"
    cases = read(text, id="key", weight="n", ignore=("Note",))
    assert list(cases) == [(2, ("u",), ("p",), 3, "1.10"), (4, ("w",), ("q",), 2, "x")]
    assert cases.columns[0].fact.values == ("u", "w")
    for weight in ("-1", "1.5", ""):
        with pytest.raises(KbcError, match=r"row 2, column n: .* is not a count"):
            read(f"a,n,y\nu,{weight},p\n", weight="n")
    with pytest.raises(KbcError, match=r'(?s)no column "nite".*did you mean "note"'):
        read(text, ignore=("nite",))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("id", [7, 3], True),
        ("customerId", [1041, 977, 12], True),
        ("Order No.", [1041, 1077], True),
        ("订单编号", ["a", "b"], True),
        ("Loan #", range(1000, 1050, 7), True),
        ("claim no.", range(1000, 1050, 7), True),
        ("gear no", [1, 2, 3], False),
        ("week no", range(3, 12), False),
        ("n", range(1, 9), True),
        ("x", [f"ORD-{n * 37:04}" for n in range(8)], True),
        ("x", [f"{n * 7:05}" for n in range(1, 9)], True),
        ("animal", ["a" * n for n in range(1, 40)], True),
        ("id", [1, 2, 2], False),
        ("id", [1.5, 2.5], False),
        ("speed", [1041, 977, 12, 5, 88, 1500, 3], False),
        ("age", range(1, 50), False),
        ("x", range(2001, 2025), False),
        ("x", [n * 0.37 for n in range(50)], False),
        ("x", [f"{n}00 notes" for n in range(1, 50)], False),
        ("x", [f"{n:02}/01/2024" for n in range(1, 30)], False),
        ("number of doors", range(1, 9), False),
        ("mass index", [21, 25, 30], False),
        ("model", ["JL302", "JL303", "JL305"], False),
        ("colour", ["red", "green", "blue", "pink", "grey", "teal"], False),
        ("band", [f"{n}-{n + 9}" for n in range(1000, 1100, 10)], False),
    ],
)
def test_identifiers(name, values, expected):
    assert is_identifier(name, list(map(str, values))) == expected


def test_an_identifier_names_the_cases_unless_it_is_declared_or_alone(read, notes, any_size):
    text = ",order,a,y\n0,A-1,u,p\n1,A-2,v,q\n"
    cases = read(text)
    assert (cases.facts, cases.names) == (("a",), ["A-1", "A-2"])
    assert "the column order is an identifier" in notes[-1]
    assert read(text, Fact("order")).facts == ("order", "a")
    assert read("id,y\n1,p\n2,q\n").facts == ("id",)


def test_limits(read, monkeypatch):
    for limit, what in (("ROWS", "rows"), ("FACTS", "columns"), ("TABLE_BYTES", "bytes")):
        with monkeypatch.context() as patch, pytest.raises(KbcError, match=f"too many {what}"):
            patch.setattr(limits, limit, 2)
            read("a,b,y\n1,2,p\n1,3,p\n1,4,q\n")


def test_every_public_table_keeps_each_fact_and_each_difference(data):
    def key(text):
        return float(text) if re.fullmatch(r"-?[\d.]+(e-?\d+)?", text) else text

    for path in sorted((data / "tables").glob("*.csv")):
        names, *rows = csv.reader(path.read_text().splitlines())
        cases = read_cases(path)
        assert [*cases.facts, cases.outputs[0].name] == names
        for codes, texts in zip([*cases.codes, cases.decisions], zip(*rows, strict=True), strict=True):
            pairs = {(code, key(text)) for code, text in set(zip(codes.tolist(), texts, strict=True))}
            assert len(pairs) == len(dict(pairs)) == len({value for _, value in pairs}), path


def test_a_small_csv_file_needs_no_heavy_library(saved):
    code = "import sys; from kbc.tables.cases import read_cases; read_cases(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, saved("a,y\n1,p\n")], capture_output=True, check=True)
    assert not {b"pyarrow", b"pandas", b"chardet", b"clevercsv"} & set(run.stdout.split())


@pytest.mark.parametrize("words", [("-", "-"), ("unknown", "n.v."), ("(10)", "(20.5)")])
def test_a_few_words_among_measurements_do_not_make_them_symbols(read, words):
    with pytest.raises(KbcError, match="stands in a column of numbers"):
        read("n,d\n" + "".join(f"{cell},a\n" for cell in (10, *words, 30, 15, 16)))


def test_a_sign_may_stand_before_a_currency(read):
    assert [case.entries for case in read("p,d\n$9.50,a\n-$50,b\n")] == [(9.5,), (-50,)]
