import json

import pandas
import pytest

import kbc

CASE = ["size=small", "hopper=large", "stacker=large", "speed=1000", "series=JL302"]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_case_joins_the_grid_and_the_rules(cli, example):
    folder = example("configurator")
    source = folder / "configurator.yaml"
    before = source.read_text("utf-8")
    run = cli("add", folder, "series", *CASE)
    last = "      | small  | small  | small   | slow   | JL305  |\n"
    new = "      | small  | large  | large   | 1000   | JL302  |\n"
    assert run.code == 0 and source.read_text("utf-8") == before.replace(last, last + new)
    assert "added 1 case" in run.out and "~ series.3" in run.out
    assert cli("compile", folder, "--check").code == 0
    assert kbc.load(folder / "compiled/rules.json").decide(
        dict(word.split("=") for word in CASE[:4])
    ).values == {"series": "JL302"}
    assert sorted(file.name for file in folder.iterdir()) == ["compiled", "configurator.yaml"]


def test_a_frame_has_no_file_to_add_to():
    with pytest.raises(kbc.KbcError, match="Casebook"):
        kbc.add(pandas.DataFrame({"a": ["x"], "d": ["p"]}), {"a": "y", "d": "q"})


def test_a_dry_run_shows_the_same_and_writes_nothing(cli, example):
    folder = example("configurator")
    before = contents(folder)
    dry = cli("add", folder, *CASE, "--dry-run", "--json").json
    assert contents(folder) == before and dry["update"]["changed"]
    assert cli("add", folder, *CASE, "--json").json == {**dry, "saved": True}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["size=hugh", *CASE[1:]], '"hugh" is not a value of size'),
        ([*CASE[:3], "speed=9000", CASE[4]], '"9000" is not a value of speed'),
        (["sise=small", *CASE[1:]], 'did you mean "size"'),
        (CASE[1:], "also needs size"),
        ([*CASE[:4], "series="], "this case gives no series"),
        (["serie", *CASE], 'did you mean "series"'),
        (["series"], "give one case"),
        (["--cases", "none.csv"], "no such file"),
    ],
)
def test_a_bad_case_changes_nothing(cli, example, words, message):
    folder = example("configurator")
    cli("compile", folder)
    before = contents(folder)
    run = cli("add", folder, *words)
    assert run.code == 2 and message in run.err and contents(folder) == before


@pytest.mark.parametrize(
    ("grid", "new"),
    [
        ("|a|n|y|\n|---|\n|u|1|p|\n# why\n|v|2|q|  # last\n", '|"w|x"|10|"-"|\n'),
        ("a      |    n | y\nu      |    1 | p\n", '"w|x"  |   10 | "-"\n'),
        ("| Y | A      | N |\n| p | 大     | 1 |\n", '| "-" | "w|x"  | 10 |\n'),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_grid_keeps_its_manner(tmp_path, grid, new, encoding, end):
    def document(rows):
        body = "".join(f"      {row}\n" for row in rows.splitlines())
        text = "facts: {a: {}, n: {}, y: {}}  # é\ntables:\n  t:\n    decides: y\n    cases: |\n"
        return f"{text}{body}      # more to come\n".replace("\n", end).encode(encoding)

    (path := tmp_path / "kb.yaml").write_bytes(document(grid))
    kbc.add(path, {"a": "w|x", "n": 10, "y": "-"})
    assert path.read_bytes() == document(grid + new)


def test_a_grid_takes_sets_and_a_file_does_not(cli, example):
    folder = example("configurator")
    cli("add", folder, "size=smallish", "hopper=-", "stacker=small", "speed=?", "series=JL306")
    assert "| small, medium | -      | small   | missing | JL306  |" in (
        folder / "configurator.yaml"
    ).read_text("utf-8")
    run = cli("add", example("loans"), "history=late", "income=low", "employment=working", "risk=low")
    assert run.code == 2 and '"working" is not one value of employment' in run.err


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("a,n,y\nu,1,p\nv,2,q\n", "a,n,y\nu,1,p\nv,2,q\né,2.5,'=q\n", "utf-8"),
        ("a,n,y\r\nu,1,p\r\nv,2,q", "a,n,y\r\nu,1,p\r\nv,2,q\r\né,2.5,'=q", "utf-8-sig"),
        ("T\r\ra\tn\ty\ru\t1\tp\r", "T\r\ra\tn\ty\ru\t1\tp\ré\t2.5\t'=q\r", "utf-16"),
        ("a;n;y\nGrüße;1,5;p\n;;\n\n", "a;n;y\nGrüße;1,5;p\né;2,5;'=q\n;;\n\n", "cp1252"),
        ('"a","n","y"\n"u","1","p\nr"\n', '"a","n","y"\n"u","1","p\nr"\n"é","2.5","\'=q"\n', "utf-8"),
        ("a, n, y\nu, 1.5 kg, p\n", "a, n, y\nu, 1.5 kg, p\né, 2.5 kg, '=q\n", "utf-8"),
        (
            ",id,N,,A,y\n0,K-08,1,,u,p\n1,K-09,2,,v,q\n",
            ",id,N,,A,y\n0,K-08,1,,u,p\n1,K-09,2,,v,q\n,K-10,2.5,,é,'=q\n",
            "utf-8",
        ),
    ],
)
def test_a_csv_file_keeps_its_manner(tmp_path, old, new, encoding):
    (path := tmp_path / "cases.csv").write_bytes(old.encode(encoding))
    addition = kbc.add(path, {"a": "é", "n": "2.5", "y": "=q"})
    assert path.read_bytes() == new.encode(encoding) and list(tmp_path.iterdir()) == [path]
    assert addition.compilation.knowledge.case_table().cases[-1].outcome == ("=q",)


def test_json_lines_keep_their_types(write):
    path = write('{"a": true, "b": "1", "y": "p"}\n{"a": false, "b": "x", "y": "q"}\n', "a.jsonl")
    kbc.add(path, {"a": "false", "b": 1, "y": "q"})
    assert json.loads(path.read_text().splitlines()[2]) == {"a": False, "b": "1", "y": "q"}


def test_an_update_says_when_nothing_changed_and_repeats_no_contradiction(cli, write):
    path = write("tables:\n t:\n  cases: |\n   | a | b | y |\n   | - | u | p |\n   | red | u | q |\n")
    assert "t: no rule changed" in cli("add", path, "a=red", "b=u", "y=q", "--dry-run").out
    assert "contradiction" not in cli("add", path, "a=blue", "b=v", "y=p").out


def test_a_set_with_a_slip_is_no_new_value(cli, write):
    path = write("tables:\n t:\n  cases: |\n   | a | y |\n   | red | p |\n   | green | q |\n")
    assert "--new-values" in cli("add", path, "a=red, blue", "y=p").err
    assert cli("add", path, "a=red, blue", "y=p", "--new-values").code == 0


def test_json_lines_take_a_case(write):
    kbc.add(path := write('{"a": "u", "n": 1, "y": "p"}\n\n', "a.jsonl"), {"a": "v", "n": None, "y": "q"})
    assert json.loads(path.read_text().splitlines()[1]) == {"a": "v", "n": None, "y": "q"}


@pytest.mark.parametrize(
    ("text", "case", "message"),
    [
        ("a,y\nGrüße,p\nÄpfel für,q\n".encode("cp1252"), {"a": "大", "y": "p"}, 'has no "大"'),
        (b"a,y\n1,p\n2,q\n", {"a": "two", "y": "p"}, '"two" is not a value of a'),
        (b"a,y\nlarge,p\nsmall,q\n", {"a": "lrage", "y": "p"}, 'did you mean "large"'),
        (b"id,a,y\n7,u,p\n9,v,q\n", {"id": 7, "a": "u", "y": "p"}, "there is a case 7 already"),
        (b"id,a,y\nann,u,p\nbob,v,q\n", {"a": "u", "y": "p"}, "also needs id"),
        (b"a,y\n007,p\n012,q\n", {"a": "1.5", "y": "p"}, "would be read otherwise"),
    ],
)
def test_a_case_that_a_file_cannot_hold(tmp_path, text, case, message):
    (path := tmp_path / "cases.csv").write_bytes(text)
    with pytest.raises(kbc.KbcError, match=message):
        kbc.add(path, case)
    assert path.read_bytes() == text


def test_new_values_of_an_inferred_fact(cli, write):
    path = write("a,y\nhigh,JL302\nlow,JL303\n", "cases.csv")
    assert '"vhigh" is a new value of a' in cli("add", path, "a=vhigh", "y=JL304").err
    assert cli("add", path, "a=higher", "y=jl302").code == 2
    assert cli("add", path, "a=higher", "y=jl302", "--new-values").code == 0
    assert path.read_text().endswith("vhigh,JL304\nhigher,JL302\n")


def test_a_file_of_cases_is_taken_whole_or_not_at_all(cli, write):
    path = write("tables: {t: {cases: t.csv, weight: times, ignore: note}}")
    table = write("a,n,note,times,y\nu,1,old,4,p\nv,2,,1,q\n", "t.csv")
    before = table.read_text()
    run = cli("add", path, "--cases", write("y;N;a\np;1,5;u\nq;many;v\np;2\n", "bad.csv"))
    assert run.code == 2 and "bad.csv:3" in run.err and "bad.csv:4" in run.err
    assert cli("add", path, "--cases", table).code == 2 and table.read_text() == before
    run = cli("add", path, "--cases", write("New\ny;N;a;by\np;1,5;U;me\n;;;\nq;NA;w;me\n", "new.csv"))
    assert "added 2 cases" in run.out and "left out by" in run.err
    kbc.add(path, pandas.DataFrame({"a": ["u"], "n": [3], "y": ["q"], "times": [2], "note": ["a, b"]}))
    assert table.read_text() == before + 'u,1.5,,1,p\nw,,,1,q\nu,3,"a, b",2,q\n'
    assert cli("compile", path, "--check").code == 0


def test_a_contradiction_is_taken_and_reported(cli, example):
    run = cli(
        "add",
        example("configurator"),
        *(f"{name}=small" for name in ("size", "hopper", "stacker")),
        "speed=slow",
        "series=JL302",
    )
    assert run.code == 0 and "new contradiction" in run.out


def test_a_workbook_is_left_to_its_own_program(cli, tmp_path):
    pandas.DataFrame({"a": [1, 2], "y": ["p", "q"]}).to_excel(path := tmp_path / "a.xlsx", index=False)
    assert "save it as CSV" in cli("add", path, "a=3", "y=p").err


def test_an_edit_that_is_saved_meanwhile_is_kept(write, monkeypatch):
    from kbc.editing import adding

    path, compile_knowledge = write("a,y\n1,p\n", "cases.csv"), adding.compile_knowledge

    def interrupted(*arguments):
        monkeypatch.undo()
        path.write_text("a,y\n1,p\n2,q\n")
        return compile_knowledge(*arguments)

    monkeypatch.setattr(adding, "compile_knowledge", interrupted)
    assert kbc.add(path, {"a": 3, "y": "p"}).lines == (4,)
    assert path.read_text() == "a,y\n1,p\n2,q\n3,p\n"


def test_a_fraction_of_three_digits_is_written_so_that_it_reads_one_way(cli, write):
    table = write("\ufeffOrders;;\n\na;n;d\nx;10;A\ny;20;B\n", "orders.csv")
    assert cli("add", table, "a=x", "n=1.125", "d=B").code == 0
    assert table.read_text(encoding="utf-8").endswith("y;20;B\nx;1.1250;B\n")
    assert cli("decide", table, "a=x", "n=1.125", "--json").json["values"] == {"d": "B"}
