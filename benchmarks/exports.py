"""How fast the exports decide: Python and C against ZEN, and SQL against a bare CASE that checks nothing."""

import functools
import subprocess
import tempfile
from pathlib import Path

import duckdb
from deciding import SIZES, compiled, each, random_frame, zen_decider
from measuring import cpu_seconds, print_table
from synthetic import NUMBERS, SYMBOLS, knowledge_text, random_rules

_TIMER = """
#include <stdio.h>
#include <time.h>
#include "rules.h"
static const rules_inputs records[] = {%s};
int main(void) {
    size_t count = sizeof records / sizeof *records, rounds = 0, decided = 0;
    rules_outputs out;
    for (; clock() < CLOCKS_PER_SEC / 2; rounds++)
        for (size_t at = 0; at < count; at++) decided += rules_decide(&records[at], &out) == RULES_DECIDED;
    printf("%%zu %%f", decided / rounds, (double)(count * rounds) * CLOCKS_PER_SEC / clock());
}
"""


def in_c(rules, records, folder):
    """How many of the records are decided, and the decisions a second."""

    def fields(record):
        symbols = (f".{name} = RULES_{name.upper()}_{record[name].upper()}" for name in SYMBOLS)
        return ", ".join([*symbols, *(f".{name} = {{1, {record[name]}}}" for name in NUMBERS)])

    rules.export("c", folder / "rules.c")
    (folder / "main.c").write_text(_TIMER % ",\n".join(f"{{{fields(record)}}}" for record in records))
    subprocess.run(["gcc", "-O2", "main.c", "rules.c", "-o", "timer"], cwd=folder, check=True)
    decided, rate = subprocess.check_output([folder / "timer"]).split()
    return int(decided), float(rate)


def one_record(size, folder):
    table, records, module = random_rules(size), random_frame(5000).to_dicts(), {}
    rules, peer = compiled(knowledge_text(table), folder), zen_decider(table)
    exec(rules.export("python")[".py"], module)
    outcomes = [peer(record)["result"].get("outcome") for record in records]
    assert outcomes == [module["decide"](record).values.get("outcome") for record in records]
    python, zen = (
        len(records) / cpu_seconds(functools.partial(each, decide, records), 3)
        for decide in (module["decide"], peer)
    )
    decided, c = in_c(rules, records, folder)
    assert decided == len(outcomes) - outcomes.count(None)
    return size, zen, python, python / zen, c, c / zen


def many_rows(size, folder):
    def holds(name, test):
        return (
            f"{name} IN ({str(test)[1:-1]})"
            if isinstance(test, list)
            else f"{name} >= {test[0]} AND {name} < {test[1]}"
        )

    table, count = random_rules(size), {20: 1_000_000, 200: 250_000, 2000: 50_000}[size]
    whens = (
        f"WHEN {' AND '.join(holds(*test) for test in tests.items())} THEN '{then}'" for tests, then in table
    )
    bare = f"SELECT CASE {' '.join(whens)} END AS outcome FROM cases"
    export = compiled(knowledge_text(table), folder).export("sql", dialect="duckdb")[".sql"]
    connection = duckdb.connect(config={"threads": 1})
    connection.register("frame", random_frame(count).to_arrow())
    connection.execute("CREATE TABLE cases AS SELECT * FROM frame")

    def tally(query):
        return connection.execute(f"SELECT outcome, COUNT(*) FROM ({query}) GROUP BY 1 ORDER BY 1").fetchall()

    assert tally(export) == tally(bare)
    ours, theirs = (
        count / cpu_seconds(functools.partial(tally, query), 1, False) for query in (export, bare)
    )
    return size, count, ours, theirs, ours / theirs


def main():
    with tempfile.TemporaryDirectory() as name:
        header = ["rules", "ZEN, decisions/s", "Python export", "times ZEN", "C export", "times ZEN"]
        print_table(header, (one_record(size, Path(name)) for size in SIZES))
        header = ["rules", "rows", "SQL export on DuckDB, rows/s", "bare CASE", "ratio"]
        print_table(header, (many_rows(size, Path(name)) for size in SIZES))


if __name__ == "__main__":
    main()
