"""The few expressions beyond decision tables that an export writes and an import reads back."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

_WHOLE = re.compile(r"if (.+) = null or floor\(\1\) = \1 then \1 else false")
_CALL = re.compile(r"([^(){}]+)\(([^()]*)\)")
_TRIALS = re.compile(
    r"\{tried: distinct values\(for (?P<loops>.+) return \{outcome: (?P<call>[^{}]+)\}\), "
    r"result: if count\(tried\) = 1 then tried\[1\]\.outcome else null\}\.result"
)
_LOOP = re.compile(
    r'(\w+) in \(if ([^=]+) = null then \[(?:"(?:[^"\\]|\\.)*+"|[^"\]])*+\] else \[\2\]\)(?:, |$)'
)

WHOLE_CALLS, TRIALS_CALL = ("floor",), ("count", "distinct values")
"""The functions that these expressions call, whose names a model that has them must leave alone."""


def whole(name: str) -> str:
    """An input expression that turns a fraction into something that no input value allows."""
    return f"if {name} = null or floor({name}) = {name} then {name} else false"


def read_whole(text: str) -> str | None:
    found = _WHOLE.fullmatch(text)
    return found[1] if found else None


def call(function: str, arguments: Sequence[str], stand_ins: Mapping[str, tuple[str, Sequence[str]]]) -> str:
    """A call of a decision table. For an argument that may be null, `stand_ins` has a variable and values.

    Each value is tried in place of the null, and the result is what all of them give, or else null.
    """
    plain = (
        f"{function}({', '.join(stand_ins[name][0] if name in stand_ins else name for name in arguments)})"
    )
    if not stand_ins:
        return plain
    loops = ",\n    ".join(
        f"{variable} in (if {name} = null then [{', '.join(values)}] else [{name}])"
        for name, (variable, values) in stand_ins.items()
    )
    return (
        f"{{tried: distinct values(for {loops}\n    return {{outcome: {plain}}}),\n"
        "  result: if count(tried) = 1 then tried[1].outcome else null}.result"
    )


def read_call(text: str) -> tuple[str, list[str]] | None:
    """The function and the arguments of what `call` wrote, given with single spaces."""
    meant = {}
    if trials := _TRIALS.fullmatch(text):
        if _LOOP.sub("", trials["loops"]):
            return None
        meant, text = dict(_LOOP.findall(trials["loops"])), trials["call"]
    if not (found := _CALL.fullmatch(text)):
        return None
    arguments = [argument.strip() for argument in found[2].split(",") if argument.strip()]
    return found[1].strip(), [meant.get(argument, argument) for argument in arguments]
