"""Reading, loading, checking and comparing policies. These are plain times, with no peer."""

import tempfile
from functools import partial
from pathlib import Path

from deciding import SIZES
from measuring import cpu_seconds, print_table
from synthetic import chain_text, knowledge_text, random_rules

import kbc
from kbc_grammar import parser


def measured(name, text, edited, folder):
    source = folder / "policy.yaml"
    source.write_text(edited)
    other = kbc.compile(source, fresh=True)
    source.write_text(text)
    kbc.compile(source, fresh=True).save(folder / "out")
    load = partial(kbc.load, folder / "out" / "rules.json")

    def compile_anew():
        parser._tree.cache_clear()
        kbc.compile(source, fresh=True)

    works = (
        compile_anew,
        load,
        lambda: load().decide({}),
        lambda: load().check(),
        lambda: load().diff(other),
    )
    return name, *(cpu_seconds(work, repeats=3, warm=False) for work in works)


def rows(folder):
    for size in SIZES:
        rules = random_rules(size)
        edited = [
            (tests, "o0" if place == size // 2 else value) for place, (tests, value) in enumerate(rules)
        ]
        yield measured(f"{size:,} rules", knowledge_text(rules), knowledge_text(edited), folder)
    yield measured("50 chained tables", chain_text(50), chain_text(50, seed=1), folder)


def main():
    header = ["policy", "compile, s", "load, s", "load and decide with no facts, s", "check, s", "diff, s"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder)))


if __name__ == "__main__":
    main()
