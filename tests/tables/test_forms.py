"""Every way in which people save or type a table gives the cases of the clean file."""

import datetime
import json
import re
import unicodedata
import zipfile

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
import xlwt

import kbc
from kbc import KbcError
from kbc.model.knowledge import Reading
from kbc.model.values import MISSING
from kbc.tables.cases import read_cases
from kbc.tables.grids import read_grid

NAMES = ["size", "région", "price", "count", "sold", "series"]
ROWS = [
    ["large", "Genève", 1200.5, 12, datetime.date(2024, 1, 31), "A"],
    ["large", "Zürich", 980.25, 3, datetime.date(2024, 2, 1), "A"],
    ["large", "Genève", 15.75, None, datetime.date(2024, 3, 14), "B"],
    ["small", "Île de Ré", 2300.0, 7, datetime.date(2024, 4, 2), "B"],
    ["small", "Zürich", 41.5, 12, datetime.date(2024, 5, 20), "C"],
]
CLEAN = """\
size,région,price,count,sold,series
large,Genève,1200.5,12,2024-01-31,A
large,Zürich,980.25,3,2024-02-01,A
large,Genève,15.75,,2024-03-14,B
small,Île de Ré,2300,7,2024-04-02,B
small,Zürich,41.5,12,2024-05-20,C
"""
GERMAN = re.sub(r"(\d)\.(\d)", r"\1,\2", CLEAN.replace(",", ";"))


def assert_clean(cases):
    def plain(cell):
        return (cell - datetime.date(1970, 1, 1)).days if isinstance(cell, datetime.date) else cell

    assert [*cases.facts, cases.outputs[0].name] == NAMES
    assert [column.fact.kind for column in cases.columns] == ["symbol", "symbol", "number", "number", "date"]
    assert [[*case.entries, *case.outcome] for case in cases] == [
        [MISSING if cell is None else plain(cell) for cell in row] for row in ROWS
    ]


def dates(pattern):
    return re.sub(r"2024-\d\d-\d\d", lambda day: datetime.date.fromisoformat(day[0]).strftime(pattern), CLEAN)


FORMS = {
    "clean": CLEAN,
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("A\n", "A\r\n").replace("B\n", "B\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200,5", "1.200,5").replace("2300", "2.300"),
    "thousands spaces": GERMAN.replace("1200,5", "1\u202f200,5").replace("2300", "2\xa0300"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("2300", '"2,300"'),
    "sep line": "sep=;\n" + GERMAN,
    "sep line with a bar": "sep=|\r\n" + CLEAN.replace(",", "|"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "title": "Orders 2024\n\n" + CLEAN,
    "padded title": "Orders 2024,,,,,\nExported:,2024-06-01,,,,\n,,,,,\n" + CLEAN,
    "title with commas": "Orders, spring, 2024, all regions\n" + CLEAN,
    "title over semicolons": "Orders, spring 2024\n" + GERMAN,
    "group names": "product,,sale,,,result\n" + CLEAN,
    "empty rows": CLEAN.replace("A\n", "A\n\n   \n,,,,,\n") + ",,,,,\n\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
    "a separator after each row": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "stray spaces": CLEAN.replace(",", " , ").replace("de Ré", " de  Ré"),
    "non-breaking spaces": CLEAN.replace("Île de", "\xa0Île\xa0de").replace("980.25", "980.25\xa0"),
    "invisible marks": CLEAN.replace("small", "\u200bsmall", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "one decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "full-width digits": CLEAN.replace("980.25", "９８０．２５").replace(",7,", ",７,"),
    "full-width letters": CLEAN.replace("large", "ｌａｒｇｅ", 1),
    "12.0": CLEAN.replace(",12,", ",12.0,", 1),
    "exponents": CLEAN.replace("1200.5", "1.2005E+03"),
    **{
        blank: CLEAN.replace(",,", f",{blank},") for blank in ("?", "NA", "N/A", "n/a", "NaN", "#N/A", "null")
    },
    "letter case": CLEAN.replace("large", "Large", 1),
    "a full stop": CLEAN.replace("large", "large.", 1),
    "units": re.sub(r"(è.e|ch|Ré),([\d.]+)", r"\1,\2 CHF", CLEAN),
    "currency": re.sub(r"(è.e|ch|Ré),([\d.]+)", r"\1,$\2", CLEAN),
    **{
        form: dates(form) for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y")
    },
    **{form: dates(form) for form in ('"%B %d, %Y"', "%Y年%m月%d日", "%Y-%m-%d 00:00:00")},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_cases(read, any_size, form):
    assert_clean(read(FORMS[form]))


def test_a_messy_file_gives_the_clean_rules(saved):
    messy = "sep=;\r\nOrders\r\n\r\n" + GERMAN.replace("large", " Large", 1).replace("\n", "\r\n")
    clean, other = kbc.compile(saved(CLEAN)).text(), kbc.compile(saved(messy.encode("utf-16"))).text()
    assert re.findall("IF [^#]*", other) == re.findall("IF [^#]*", clean) != []


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("gbk", ["尺寸,出钞容量,系列", "大型,很大,高级机型", "中型,中等,普通机型", "小型,较小,经济机型"]),
        ("cp1251", ["размер,скорость,серия", "большой,быстро,первая", "маленький,медленно,вторая"]),
        ("cp932", ["サイズ,速度,シリーズ", "大きい,はやい,高級", "小さい,おそい,普通"]),
    ],
)
def test_a_legacy_encoding_is_found_and_named(read, notes, encoding, rows):
    cases = read("\n".join(rows).encode(encoding))
    assert [",".join([*case.entries, *case.outcome]) for case in cases] == rows[1:]
    assert len(notes) == 1 and notes[0].startswith("read cases.csv as")


def test_an_encoding_can_be_named(read):
    assert read("a,y\nő,1\nb,2\n".encode("cp1250"), encoding="cp1250")[0].entries == ("ő",)
    with pytest.raises(KbcError, match=r"not utf-8 text\n.*cases.csv:3:1"):
        read(b"a,y\nb,1\n\xf5,2\n", encoding="utf-8")
    with pytest.raises(KbcError, match='no encoding "zip"'):
        read(CLEAN, encoding="zip")


def test_what_was_tidied_is_said_once(read, notes):
    read(CLEAN)
    assert notes == []
    read("Orders\n" + GERMAN.replace("large", " Large", 1).replace(";;", ";NA;"))
    (note,) = notes
    for part in (
        "1 row above",
        "spaces",
        '"Large" as "large"',
        '"1200,5" as 1200.5',
        '"NA" as missing in count',
    ):
        assert part in note


def test_lines_are_those_of_the_file(read, any_size):
    text = 'Title\n\na,b,y\n1,"two\nlines",p\n\n2,c,q\r\n3,d,p\n,,\n' + "4,e,q\n" * 20
    assert read(text).lines.tolist() == [4, 7, 8, *range(10, 30)]


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_workbook_with_titles_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Orders"], [], ["size", "sale", None, None, None, "series"], [None, *NAMES[1:-1]], *ROWS]:
        book.active.append([None, *row])
    for cells in ("B1:G1", "B3:B4", "C3:F3", "G3:G4", "B5:B7", "G5:G6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "orders.XLSX")
    cases = read_cases(tmp_path / "orders.XLSX")
    assert_clean(cases)
    assert cases.lines.tolist() == [5, 6, 7, 8, 9]


def test_opendocument_with_merged_cells(tmp_path):
    def cell(value, merged=""):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string"{merged}>{text}</table:table-cell>'
        kind = 'date" office:date-value' if isinstance(value, datetime.date) else 'float" office:value'
        return (
            "<table:table-cell/>"
            if value is None
            else f'<table:table-cell office:value-type="{kind}="{value}"/>'
        )

    rows = [list(map(cell, row)) for row in [NAMES, *ROWS]]
    rows[1][0] = cell("large", ' table:number-rows-spanned="3" table:number-columns-spanned="1"')
    rows[2][0] = rows[3][0] = "<table:covered-table-cell/>"
    body = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "orders.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert_clean(read_cases(tmp_path / "orders.ods"))


def test_an_old_excel_file(tmp_path):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("orders", cell_overwrite_ok=True)
    for number, row in enumerate([NAMES, *ROWS]):
        for place, value in enumerate(row):
            sheet.write(number, place, value, *[day] * isinstance(value, datetime.date))
    sheet.write_merge(1, 3, 0, 0, "large")
    book.save(tmp_path / "orders.xls")
    with zipfile.ZipFile(tmp_path / "orders.xls", "a") as theme:  # Excel packs one into the file.
        theme.writestr("content.xml", "<-spanned")
    assert_clean(read_cases(tmp_path / "orders.xls"))
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    book.save(tmp_path / "orders.xls")
    with pytest.raises(KbcError, match="row 3, column price: #DIV/0!"):
        read_cases(tmp_path / "orders.xls")


def test_the_sheet_is_the_one_named_or_the_only_table(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"Notes": [["Read me"], ["and me"]], "Orders": [NAMES, *ROWS]})
    assert_clean(read_cases(path))
    path = workbook(tmp_path / "b.xlsx", {"Old": [["a", "y"], [1, 2]], "Orders": [NAMES, *ROWS]})
    assert_clean(read_cases(path, Reading(sheet="orders")))
    assert read_grid(path, prefer_sheet="old") == ([], [(1, ["a", "y"]), (2, ["1", "2"])])
    with pytest.raises(KbcError, match=r"(?s)several sheets.*Old, Orders"):
        read_cases(path)
    with pytest.raises(KbcError, match='did you mean "Orders"'):
        read_cases(path, Reading(sheet="Ordres"))


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("C3", "#DIV/0!", "row 3, column price: #DIV/0! is a spreadsheet's error"),
        ("C3", "=1+1", "row 3, column price: this formula was never computed"),
        ("XFD1048576", "x", "too many cells in this sheet"),
    ],
)
def test_a_workbook_cell_that_is_no_value(tmp_path, place, value, message):
    book = openpyxl.Workbook()
    for row in [NAMES, *ROWS]:
        book.active.append(row)
    book.active[place] = value
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(KbcError, match=re.escape(message)):
        read_cases(tmp_path / "a.xlsx")


def test_a_computed_formula_is_its_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1])
        sheet.write_column(0, 1, ["y", "p", "q"])
        sheet.write_formula(2, 0, "=1+1", value=2)
    assert [case.entries for case in read_cases(tmp_path / "a.xlsx")] == [(1,), (2,)]


def test_json_lines(read, any_size):
    records = [{name: cell for name, cell in zip(NAMES, row, strict=True) if cell} for row in ROWS]
    assert_clean(read("\r\n\n".join(json.dumps(record, default=str) for record in records), name="a.jsonl"))
    late = read('{"a": 1, "y": "p"}\n{"a": 2, "y": "q", "b": true}\n', name="a.jsonl")
    assert late.facts == ("a", "b") and late[1].entries == (2, "true")


def test_a_first_object_without_its_decision_makes_no_other_key_the_decision(read):
    with pytest.raises(KbcError, match="row 1, column y: this case has no decision"):
        read('{"a": 1, "b": "u"}\n{"a": 2, "b": "v", "y": "p"}\n{"a": 3, "b": "u", "y": "q"}', name="a.jsonl")


def test_many_typed_cells(read):
    lines = (json.dumps({"x": n / 8 if n else None, "big": 10**17 + n % 2, "y": "p"}) for n in range(6000))
    cases = read("\n".join(lines), name="a.jsonl")
    assert [case.entries for case in cases[:2]] == [(MISSING, str(10**17)), (0.125, str(10**17 + 1))]


def test_arff(read):
    text = """% a comment
        @RELATION 'a b'
        @attribute 'top speed' REAL % of the car
        @attribute doors {4, 2}
        @attribute name string
        @ATTRIBUTE class{'very good',"bad, really"}
        @data
        1.5, 2, 'it\\'s', 'very good'
        ?,4,x,"bad, really" % a remark
        {1 2, 2 'y z'}
    """
    cases = read(text, name="a.arff", id="name")
    assert [(*case.entries, case.name, *case.outcome) for case in cases] == [
        (1.5, "2", "it's", "very good"),
        (MISSING, "4", "x", "bad, really"),
        (0, "2", "y z", "very good"),
    ]
    assert cases.columns[1].fact.values == ("4", "2")


COLUMNS = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        [dict(zip(NAMES, row, strict=True)) for row in ROWS],
        pyarrow.table(COLUMNS),
        pyarrow.concat_tables([pyarrow.table(COLUMNS)[:2], pyarrow.table(COLUMNS)[2:]]),
        pandas.DataFrame(COLUMNS, index=[9, 8, 7, 6, 5]),
        pandas.DataFrame(COLUMNS).astype({"size": "category", "price": "float32", "sold": "datetime64[ns]"}),
        pandas.DataFrame(COLUMNS).convert_dtypes(),
        pandas.DataFrame(COLUMNS).assign(count=[12, "3", "NA", 7.0, "12"]),
        polars.DataFrame(COLUMNS),
        polars.LazyFrame(COLUMNS).cast({"size": polars.Categorical, "price": polars.Decimal(9, 2)}),
    ],
    ids=lambda frame: type(frame).__module__,
)
def test_a_frame(frame):
    assert_clean(read_cases(frame))


def test_parquet_with_a_pandas_index(tmp_path):
    pandas.DataFrame(COLUMNS, index=[9, 8, 3, 6, 5]).to_parquet(tmp_path / "a.parquet")
    assert_clean(read_cases(tmp_path / "a.parquet"))


def test_a_float32_is_the_decimal_that_it_prints_as():
    frame = pyarrow.table({"x": pyarrow.array([0.4, 0.7], pyarrow.float32()), "y": [True, False]})
    assert [(*case.entries, *case.outcome) for case in read_cases(frame)] == [(0.4, "true"), (0.7, "false")]


def test_an_ordered_category_is_an_ordered_fact():
    size = pandas.Categorical(["large", "small"], ["small", "medium", "large"], ordered=True)
    cases = read_cases(pandas.DataFrame({"size": size, "zone": pandas.Categorical([10, 2]), "y": [1, 2]}))
    assert [(c.fact.values, c.fact.ordered) for c in cases.columns] == [
        (("small", "medium", "large"), True),
        (("2", "10"), False),
    ]


@pytest.mark.parametrize(
    "name", ["a.csv", "a.xlsx", "a.xls", "a.ods", "a.parquet", "a.jsonl", "a.arff", "a.doc"]
)
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04" + bytes(range(256)), b"\n\n"])
def test_an_empty_or_damaged_file_is_refused(read, name, content):
    with pytest.raises(KbcError, match=name):
        read(content, name=name)
