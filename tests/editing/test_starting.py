import re
import shlex
from pathlib import Path

import pandas
import pytest

import kbc

ORDERS = """\
Orders
order no;size: 大;"a, b";weight;sold;count;series
A-1;large;no;1,5 kg;31/01/2024;3;JL302
A-2;Large;010;2 kg;01/02/2024;NA;JL303
A-3;"#1, ""big"" one";-;7 kg;02/02/2024;5;JL303
A-4;small;missing;9 kg;03/02/2024;8;-
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rules(path, **reading):
    return re.findall("IF [^#]*?(?= +# |$)", kbc.compile(path, **reading).text(), re.MULTILINE)


def test_the_examples_are_listed_and_each_is_copied(cli):
    examples = cli("init", "--json").json["examples"]
    assert "configurator" in examples and all(examples.values())
    for name in examples:
        assert name in cli("init").out and cli("init", name).code == 0
        assert (Path(name) / f"{name}.yaml").is_file() and not (Path(name) / "compiled").exists()


def test_what_it_says_to_run_next_runs(cli):
    commands = re.findall(r"  kbc (?!ask)(.*)", cli("init", "configurator", "my rules").out)
    assert [cli(*shlex.split(command)).code for command in commands] == [0, 0]


def test_it_never_overwrites(cli, write):
    mine = write("mine", "loans/loans.yaml")
    run = cli("init", "loans")
    assert run.code == 2 and "would overwrite" in run.err
    assert cli("init", "--from", write("a,y\n1,p\n", "loans.csv")).code == 2
    assert list(mine.parent.iterdir()) == [mine] and mine.read_text() == "mine"
    assert 'did you mean "configurator"' in cli("init", "configurater").err
    assert cli("init", "../kbc_examples/configurator").code == 2


def test_a_knowledge_base_for_a_table_gives_the_rules_of_the_table(cli, write):
    table = write(ORDERS, "in/orders 2024.csv")
    assert cli("init", "--from", table).code == 0
    path = Path("orders 2024/orders 2024.yaml")
    assert rules(path.parent) == rules(table) != []
    text = path.read_text("utf-8")
    assert "id: order no" in text and "unit: kg" in text and "../in/orders 2024.csv" in text
    path.write_text(re.sub(r"# (?=levels|tests:|  - given|    expect|reduct:)", "", text), "utf-8")
    run = cli("test", path)
    assert run.code == 0 and "1" in run.out


def test_the_options_for_reading_go_into_it(cli):
    with pandas.ExcelWriter("book.xlsx") as book:
        for sheet in ("Old", "New 2"):
            frame = pandas.DataFrame({"y": ["p", sheet], "a": [1, 2], "by": ["u", "v"]})
            frame.to_excel(book, sheet_name=sheet)
    run = cli(
        "init", "kb.yaml", "--from", "book.xlsx", "--sheet", "New 2", "--decision", "y", "--ignore", "by"
    )
    assert run.code == 0
    assert rules("kb.yaml") == rules("book.xlsx", sheet="New 2", decision="y", ignore="by") != []


def test_what_a_declaration_would_settle_is_left_to_do(cli, write):
    table = write("doors,y\n2,p\n3,p\n4,q\nmore,q\n", "cars.csv")
    run = cli("init", "--from", table)
    path = Path("cars/cars.yaml")
    assert run.code == 1 and "To do: row 5, column doors" in path.read_text()
    path.write_text(path.read_text().replace("facts:", "facts:\n  doors: {type: symbol}"))
    assert kbc.compile(path).decide({"doors": "more"}).values == {"y": "q"}
    assert cli("init", "--from", write("a,y\n1\n", "ragged.csv")).code == 2 and not Path("ragged").exists()
