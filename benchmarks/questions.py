"""How many questions a dialogue takes, beside the length of the shortest reduct."""

import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from measuring import data_folder, print_table

import kbc
import kbc_examples

TABLES = ("zoo", "vote", "mushroom")


def walk(rules, choose):
    """Answer as each case would. For each: the questions until one product is left, and until the end."""
    (table,) = rules.base.tables
    counts, stack = [], [(rules.ask(), list(table.evidence.cases), 0, None)]
    while stack:
        step, cases, asked, single = stack.pop()
        single = asked if single is None and (step.favourite or step.status != "needs") else single
        if step.status != "needs":
            assert all(step.answer.values == {table.outputs[0]: case.outcome[0]} for case in cases)
            counts += [(single, asked)] * sum(case.weight for case in cases)
            continue
        name, groups = choose(step), defaultdict(list)
        for case in cases:
            groups[case.entries[table.inputs.index(name)]].append(case)
        for entry, group in groups.items():
            stack.append((step.told({name: spoken(rules.base.facts[name], entry)}), group, asked + 1, single))
    return list(zip(*counts, strict=True))


def spoken(fact, entry):
    """What a customer says: a level by its name, and any other value as it is."""
    return next((level for level in fact.levels if fact.read(level) == entry), entry)


def measure(name, source, restricted):
    rules, times = kbc.compile(source), []

    def planned(step):
        start = time.process_time()
        question = step.question
        times.append(time.process_time() - start)
        return question.name

    single, asked = walk(rules, planned)
    in_order = walk(rules, lambda step: step.answer.needs[0])[1]
    on_reduct = fmean(walk(kbc.compile(restricted), lambda step: step.question.name)[1])
    shortest = min(map(len, rules.base.tables[0].evidence.reducts))
    figures = fmean(single), fmean(asked), max(asked), on_reduct, fmean(in_order), max(times)
    return name, len(rules.base.inputs), shortest, *figures


def rows(folder):
    paper = Path(kbc_examples.__file__).parent / "configurator" / "configurator.yaml"
    restricted = folder / "restricted.yaml"
    text = paper.read_text(encoding="utf-8")
    restricted.write_text(text.replace("    cases:", "    reduct: shortest\n    cases:"), encoding="utf-8")
    yield measure("configurator", paper, restricted)
    for name in TABLES:
        path = data_folder().resolve() / "tables" / f"{name}.csv"
        restricted.write_text(json.dumps({"tables": {name: {"cases": str(path), "reduct": "shortest"}}}))
        yield measure(name, path, restricted)


def main():
    header = [
        "table",
        "facts",
        "shortest reduct",
        "mean until one product is left",
        "mean until decided",
        "most",
    ]
    header += ["mean with reduct: shortest", "mean in column order", "slowest question, s"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder)))


if __name__ == "__main__":
    main()
