"""One C99 file and its header. The code allocates nothing, keeps no state, and needs no libm."""

from __future__ import annotations

from functools import cached_property
from importlib.resources import files

import jinja2

from kbc.exports.folding import capitals_of, doubtful
from kbc.exports.formats import MARK, Options
from kbc.exports.lowering import Program, Row, comparisons, lower, range_of
from kbc.exports.names import Namespace, ascii_word, remark
from kbc.model.cells import Cell
from kbc.model.facts import Fact, loose_key
from kbc.model.rules import RuleBase
from kbc.model.spelling import spell_domain
from kbc.model.values import NO_VALUE, Value
from kbc_grammar.diagnostics import KbcError

_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum errno explicit export extern false
    float for friend goto i386 if imaginary inline int int32_t linux long math_errhandling mutable namespace
    new noexcept noreturn not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed size_t sizeof static static_assert static_cast
    stderr stdin stdout struct switch template this thread_local throw true try typedef typeid typename
    typeof typeof_unqual union unix unsigned using virtual void volatile wchar_t while xor xor_eq
"""
"""The keywords of C and C++, and the lower-case macros of their headers."""
_CONSTANTS = "DECIDED NEEDS NO_RULE CONFLICT INVALID ABSENT MISSING OTHER UNCLEAR RULES_H"


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    if not options.stem.isprintable() or set(options.stem) & set("\"'\\?"):
        raise KbcError(f'C cannot include a header named "{options.stem}.h"', hint="export to a plainer name")
    program = lower(base)
    for stage in program.stages:
        stage.require_exact_sum("C")
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"remark": remark, "string": _string}
    environment.globals |= {"range_of": range_of, "spell_domain": spell_domain, "mark": MARK}
    spelling = _Spelling(program)

    def filled(suffix: str) -> str:
        template = environment.from_string(
            files(__package__).joinpath(f"rules{suffix}.jinja").read_text("utf-8")
        )
        return template.render(
            program=program,
            facts=base.facts,
            c=spelling,
            p=spelling.prefix,
            P=spelling.prefix.upper(),
            stem=options.stem,
        )

    return {suffix: filled(suffix) for suffix in (".c", ".h")}


def _string(text: str) -> str:
    """UTF-8 in octal escapes, which no compiler's character set or trigraphs can change."""
    if "\0" in text:
        raise KbcError(f"a C string cannot hold the NUL character in {text[:80]!a}", hint="rename this value")
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}" for byte in text.encode()
    )
    return f'"{"".join(plain)}"'


def _word(text: str, otherwise: str) -> str:
    word = ascii_word(text, otherwise)
    return f"{otherwise}_{word}" if word[0].isdigit() else word


class _Spelling:
    """The names and expressions that the templates put in."""

    def __init__(self, program: Program) -> None:
        self._base = base = program.base
        self.prefix = _word(base.name, "rules")
        self.field = Namespace(_RESERVED.split()).assign(base.facts, lambda name: _word(name, "fact"))
        self.table = Namespace().assign(
            (table.name for table in base.tables), lambda name: ascii_word(name, "table")
        )
        constants = Namespace(f"{self.prefix.upper()}_{name}" for name in _CONSTANTS.split())
        self.constant = {
            name: {
                value: constants.claim(
                    f"{self.prefix}_{self.field[name]}_{ascii_word(value, 'value')}".upper()
                )
                for value in (*fact.values, *fact.levels)
            }
            for name, fact in base.facts.items()
        }

    def keys(self, fact: Fact) -> list[str]:
        """The folded spellings of a fact's symbols and words, but for those that lower case alone gives."""
        lowered = {value.lower() for value in fact.values if value.isascii()}
        return sorted({loose_key(name) for name in (*fact.values, *fact.words)} - lowered)

    @cached_property
    def doubtful(self) -> list[tuple[int, int]]:
        """Ranges of the characters with which kbc may read a symbol of an open fact where C sees none."""
        facts = [fact for fact in self._base.facts.values() if fact.open]
        keys = [loose_key(name) for fact in facts for name in (*fact.values, *fact.words)]
        capitals = "".join(map(capitals_of, set("".join(keys)))) + "ß" * any("ss" in key for key in keys)
        return doubtful([*keys, *NO_VALUE], capitals) if facts else []

    def value(self, name: str, value: Value) -> str:
        if isinstance(value, str):
            return self.constant[name].get(value, f"{self.prefix.upper()}_OTHER")
        return repr(float(value))

    def held(self, name: str) -> str:
        return f"{'out' if name in self._base.producers else 'in'}->{self.field[name]}"

    def applies(self, row: Row) -> str:
        boxes = [
            " && ".join(self._test(self._base.facts[name], cell) for name, cell in box.items()) or "1"
            for box in row.boxes
        ]
        return "\n        || ".join(f"({box})" for box in boxes) if boxes[1:] else boxes[0]

    def _test(self, fact: Fact, cell: Cell) -> str:
        held, upper = self.held(fact.name), self.prefix.upper()
        if fact.numeric:  # A number that is not there is NaN, which fails every comparison.
            number, signs = f"{held}.value", {"=": "=="}
            tests = [
                [f"{number} {signs.get(sign, sign)} {self.value(fact.name, end)}" for sign, end in ends]
                or [f"!isnan({number})"]
                for ends in comparisons(fact, cell)
            ]
            tests += [[f"isnan({number}) != 0"]] * cell.missing
        else:
            codes = [self.value(fact.name, value) for value in fact.listed(cell.symbols)]
            codes += [f"{upper}_OTHER"] * cell.other + [f"{upper}_MISSING"] * cell.missing
            tests = [[f"{held} == {code}"] for code in codes]
        if not tests[1:]:
            return " && ".join(tests[0])
        return "(" + " | ".join(f"({' && '.join(parts)})" for parts in tests) + ")"
