"""The parsers that kbc has of its own, each as a function of bytes. Nothing but a `KbcError` may come out."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import kbc
import kbc_examples
from kbc.compiler.pipeline import compile_knowledge
from kbc.dmn.importing import import_model
from kbc.language.loading import link
from kbc.model.knowledge import CaseTable
from kbc.store import compiled

FACTS = """facts:
  a: {values: x < y < z, words: {w: "x, y"}}
  o: {values: "x, y", open: true}
  n: {range: "[0..100]", levels: {low: "< 5", high: ">= 5"}}
  i: {integer: true}
  r: {type: number}
  d: {type: date}
"""
EXAMPLES = Path(kbc_examples.__file__).parent
STORED = Path(__file__).parent.parent / "tests" / "store" / "format-1"


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _file(name: str, data: bytes) -> Path:
    path = Path(_scratch().name, name)
    path.write_bytes(data)
    return path


def _use(source: str) -> None:
    """Read a knowledge base, and put what was accepted to work."""
    knowledge = link("kb", [(Path(_scratch().name, "kb.yaml"), source)], {})
    if sum(len(table.cases) for table in knowledge.tables if isinstance(table, CaseTable)) < 20:
        rules = kbc.Rules(compile_knowledge(knowledge)[0])
        _ = rules.digest, rules.text("zh"), rules.decide({}), rules.check().to_json(), rules.test()


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r", "\n")


def cells(data: bytes) -> None:
    cell = _text(data[2:]).replace("\n", " ")
    fact, kind = "aonirdu"[sum(data[:1]) % 7], ["rules", "cases"][sum(data[1:2]) % 2]
    _use(f"{FACTS}tables:\n  t:\n    {kind}: |\n      | {fact} | y |\n      | {cell} | 1 |\n")


def rules(data: bytes) -> None:
    _use(f"{FACTS}tables:\n  t:\n    rules: |\n      " + _text(data).replace("\n", "\n      "))


def yaml(data: bytes) -> None:
    _use(_text(data))


def rules_json(data: bytes) -> None:
    kbc.load(_file("rules.json", data)).decide({})


def resigned_rules_json(data: bytes) -> None:
    """A `rules.json` that was changed and given a fitting digest, so that the decoder is reached."""
    with suppress(ValueError, AttributeError, RecursionError):
        document = json.loads(data)
        body = {key: value for key, value in document.items() if key not in ("format", "digest", "origin")}
        data = json.dumps({**document, "digest": compiled._digest(body)}).encode()
    kbc.load(_file("rules.json", data))


def dmn(data: bytes) -> None:
    _use(import_model(_file("model.dmn", data)).text)


TARGETS: dict[str, Callable[[bytes], None]] = {
    target.__name__: target for target in (cells, rules, yaml, rules_json, resigned_rules_json, dmn)
}


def seeds(name: str) -> list[bytes]:
    """Valid inputs for the fuzzer to start from."""
    if name == "cells":
        texts = ["x, y", "not(x), missing", ">= 5", "[1..5)", '"a\\"b"', "< 2030-01-01", "-", "!= 1e3", "w"]
        return [
            bytes([place, kind]) + text.encode() for place in range(7) for kind in (0, 1) for text in texts
        ]
    if name == "rules":
        text = (
            "HIT first\nIF (a >= y OR NOT n in [1..5)) AND o not in {x} THEN y = 1, z = b\nELSE y = 2, z = c"
        )
        return [
            text.encode(),
            "如果 i > 3 且 d < 2030-01-01 则 y = 1  # c".encode(),
            b"| r | y |\n| > 1 | a |",
        ]
    if name == "yaml":
        return [(STORED / "kb.yaml").read_bytes(), (EXAMPLES / "configurator/configurator.yaml").read_bytes()]
    if name == "dmn":
        model = Path(_scratch().name, "seed.dmn")
        kbc.compile(EXAMPLES / "loans").export("dmn", model)
        return [model.read_bytes()]
    return [(STORED / "compiled" / "rules.json").read_bytes()]


def run(name: str, data: bytes) -> bool:
    """Whether the input was accepted. If not, the diagnostic is rendered, as a user would see it."""
    try:
        TARGETS[name](data)
    except kbc.KbcError as error:
        assert str(error).startswith("error: ")
        return False
    return True
