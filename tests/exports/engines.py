"""Exports run on the real thing. An engine takes a rule base and inputs, and gives statuses and values."""

import datetime
import json
import re
import sqlite3
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from kbc.exports.formats import Options, export, write
from kbc.model.values import MISSING
from kbc.runtime.decider import Decider
from tests.exports.samples import AGREED_PLACES, DOUBTFUL_PLACES

STATUSES = ("decided", "needs", "no_rule", "conflict", "invalid")
GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def supplied(base):
    return [name for name in base.facts if name not in base.producers]


def module_of(base):
    module = {}
    exec(compile(export(base, "python")[".py"], "exported.py", "exec"), module)
    return module


def on_python(base, inputs):
    decide = module_of(base)["decide"]
    return [decide(given)[:2] for given in inputs]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sql_columns(base, inputs):
    """Each column's type and values. One that mixes text with other values is text."""
    columns = {"row id": ("INTEGER", list(range(len(inputs))))}
    for name in supplied(base):
        values = [given.get(name) for given in inputs]
        kinds = {type(value) for value in values} - {type(None)}
        if kinds and kinds <= {int, float}:
            columns[name] = "DOUBLE PRECISION" if float in kinds else "BIGINT", values
        else:
            columns[name] = "TEXT", [None if value is None else str(value) for value in values]
    return columns


def sql_answers(base, rows):
    """The rows of a query that kept `row id`."""
    answers = []
    for row in sorted(rows, key=lambda row: row[len(supplied(base))]):
        values = dict(zip(base.producers, row[len(supplied(base)) + 1 : -1], strict=True))
        for name, value in values.items():
            if isinstance(value, datetime.date):
                values[name] = value.isoformat()
            elif value is not None and base.producers[name].hit.lists:
                values[name] = json.loads(value)
        answers.append((row[-1], {name: value for name, value in values.items() if value is not None}))
    return answers


def query_of(base, dialect):
    return export(base, "sql", Options(dialect=dialect, keep=("row id",)))[".sql"]


def on_database(connection, dialect, base, inputs):
    columns = sql_columns(base, inputs)
    kinds = ", ".join(f"{quoted(name)} {kind}" for name, (kind, _) in columns.items())
    rows = list(zip(*(values for _, values in columns.values()), strict=True))
    connection.execute("DROP TABLE IF EXISTS cases")
    connection.execute(f"CREATE TABLE cases ({kinds})")
    places = count(1)
    mark = "?{}" if dialect == "sqlite" else "${}"
    marks = ", ".join(f"({', '.join(mark.format(next(places)) for _ in row)})" for row in rows)
    connection.execute(f"INSERT INTO cases VALUES {marks}", [value for row in rows for value in row])
    return sql_answers(base, connection.execute(query_of(base, dialect)).fetchall())


def on_sqlite(base, inputs):
    return on_database(sqlite3.connect(":memory:"), "sqlite", base, inputs)


def on_duckdb(base, inputs):
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        return on_database(connection, "duckdb", base, inputs)


def _c_setting(prefix, field, fact, value):
    """What a programmer would write. C has no loose words, and none of its own spelling of numbers."""
    if not fact.numeric:
        text = "NULL" if value is None else '"' + "".join(f"\\{byte:03o}" for byte in value.encode()) + '"'
        return "" if value in fact.words else f"in.{field} = {prefix}_symbol({prefix}_{field}_names, {text});"
    if value in fact.levels or value in fact.words:
        constant = f"{prefix}_{field}_{value}".upper().replace(" ", "_")
        return f"\n#ifdef {constant}\nin.{field} = {constant};\n#endif\n"
    if fact.kind == "date" and value is not None:
        value = (datetime.date.fromisoformat(value) - datetime.date(1970, 1, 1)).days
    number = "NAN" if value is None else repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")
    return f"in.{field} = {prefix}_known({number});"


def _c_printing(field, fact, listed):
    if listed:
        item = f'printf("%.17g ", (double)out.{field}.items[at]);'
        return f"for (size_t at = 0; at < out.{field}.count; at++) {item}"
    shown = (
        f'out.{field}.known) printf("%.17g", out.{field}.value'
        if fact.numeric
        else f'out.{field}) printf("%d", (int)out.{field}'
    )
    return f"if ({shown});"


def on_c(base, inputs):
    files = export(base, "c")
    prefix = re.search(r"(\w+)_status (\w+)_decide", files[".h"])[1]
    fields = re.findall(r"^    (?:int32_t|\w+_number|\}) (\w+); /\*", files[".h"], re.MULTILINE)
    field = dict(zip([*supplied(base), *base.producers], fields, strict=True))
    printing = " putchar(','); ".join(
        _c_printing(field[name], base.facts[name], table.hit.lists) + "\n"
        for name, table in base.producers.items()
    )

    def call(given):
        settings = (_c_setting(prefix, field[name], base.facts[name], value) for name, value in given.items())
        return f"{{ {prefix}_inputs in = {{0}}; {' '.join(settings)} show(&in); }}"

    main = f"""
        #include <math.h>
        #include <stdio.h>
        #include "rules.c"
        static void show(const {prefix}_inputs *in) {{
            {prefix}_outputs out;
            printf("%d,", (int){prefix}_decide(in, &out));
            {printing} putchar('\\n');
        }}
        int main(void) {{ {chr(10).join(map(call, inputs))} return 0; }}
    """
    with tempfile.TemporaryDirectory() as folder:
        write(files, Path(folder, "rules.c"))
        Path(folder, "main.c").write_text(main)
        built = subprocess.run(
            [*GCC, "-pipe", "main.c", "-o", "main"], cwd=folder, capture_output=True, text=True
        )
        assert built.returncode == 0, built.stderr
        lines = subprocess.run([Path(folder, "main")], capture_output=True, text=True, check=True).stdout
    return [_c_answer(base, *line.split(",")) for line in lines.splitlines()]


def _c_answer(base, status, *printed):
    values = {}
    for (name, table), text in zip(base.producers.items(), printed, strict=True):
        fact = base.facts[name]
        items = [
            fact.external(float(item)) if fact.numeric else fact.values[int(item) - 1]
            for item in text.split()
        ]
        if items:
            values[name] = items if table.hit.lists else items[0]
    return STATUSES[int(status)], values


def is_complete(base, given):
    """Whether each fact is one value, or a blank that every table which reads it takes for `missing`."""

    def settled(name):
        entry = base.facts[name].read(given[name])
        if entry is MISSING:
            return all(name in table.missing for table in base.tables if name in table.inputs)
        return isinstance(entry, str | int | float)

    return all(name in given and settled(name) for name in supplied(base))


def assert_spellings_never_fail_open(base, engine):
    """For the rules PLACES."""
    assert_agrees(base, [{"place": text} for text in AGREED_PLACES], engine, omits=False)
    answers = engine(base, [{"place": text} for text in DOUBTFUL_PLACES])
    for text, (status, values) in zip(DOUBTFUL_PLACES, answers, strict=True):
        assert status != "decided" or values == Decider(base).decide({"place": text}).values, text


def assert_agrees(base, inputs, engine, omits=True, empty_lists=True):
    """On complete or invalid input the engine answers as kbc does. On any other, what it decides is right.

    An engine that cannot leave a fact out sees a blank, and one without `empty_lists` shows none.
    """
    decider = Decider(base)
    inputs = inputs if omits else [dict.fromkeys(supplied(base)) | given for given in inputs]
    for given, (status, values) in zip(inputs, engine(base, inputs), strict=True):
        answer = decider.decide(given, assume=True)
        expected = {name: value for name, value in answer.values.items() if empty_lists or value != []}
        if answer.status == "invalid" or is_complete(base, given):
            assert (status, values) == (answer.status, expected), given
            continue
        assert status != "decided" or answer.status == "decided", given
        for name, value in values.items():
            assert value in (
                expected.get(name),
                base.facts[name].external(base.producers[name].undecided.get(name, MISSING)),
            ), given
