"""What pages and dialogues say, in English or Chinese. The English text is the key of `chinese.json`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kbc.analysis.findings import Finding
from kbc.model.cells import Cell
from kbc.model.facts import Entry, Fact
from kbc.model.spelling import Language, spell_cell, spell_condition, spell_domain, spell_name
from kbc.model.values import MISSING
from kbc.workbench.prospects import Products
from kbc.workbench.questions import Choice
from kbc_grammar.diagnostics import width

_DOMAINS = ("a date such as", "a whole number", "a number")
_FIELDS = {"domain": f"(?:{'|'.join(_DOMAINS)}).*?"}


@cache
def chinese() -> dict[str, str]:
    texts: dict[str, str] = json.loads(Path(__file__).with_name("chinese.json").read_bytes())
    return texts


@cache
def _messages() -> list[tuple[re.Pattern[str], str]]:
    """The engine speaks English only. For each message of it that pages show: a pattern and its Chinese."""
    return [
        (re.compile(re.sub(r"\\{(\w+)\\}", _field, re.escape(key.removeprefix("message:")))), text)
        for key, text in chinese().items()
        if key.startswith("message:")
    ]


def _field(name: re.Match[str]) -> str:
    return f"(?P<{name[1]}>{_FIELDS.get(name[1], '.+?')})"


@dataclass(frozen=True)
class Wording:
    lang: Language = "en"

    def __call__(self, text: str, **values: object) -> str:
        """`text` in this language, filled in. In `one|several`, the value `n` picks the form."""
        forms = (chinese()[text] if self.lang == "zh" else text.removeprefix("status:")).split("|")
        counts = {name: f"{value:,}" for name, value in values.items() if isinstance(value, int)}
        return forms[0 if values.get("n") == 1 else -1].format_map(values | counts)

    def name(self, fact: Fact) -> str:
        """A fact's label, unless that is Chinese and the page is not."""
        chinese_label = width(fact.label) > len(fact.label)
        return fact.label if fact.label and (self.lang == "zh" or not chinese_label) else fact.name

    def condition(self, fact: Fact, cell: Cell) -> tuple[str, str]:
        """The fact's name, and the test on it."""
        test = spell_condition(fact, cell, self.lang).removeprefix(spell_name(fact, self.lang))
        return self.name(fact), test.strip()

    def entry(self, fact: Fact, entry: Entry) -> str:
        return spell_cell(fact, entry) if isinstance(entry, Cell) else self.value(fact.external(entry))

    def value(self, value: object) -> str:
        """A value as a caller gives or gets it."""
        if isinstance(value, list | tuple):
            return ", ".join(map(self.value, value)) or self("none")
        if isinstance(value, bytes):
            return self("a file")
        return self("missing") if value in (None, "", MISSING) else str(value)

    def listed(self, values: Iterable[object], most: int = 12) -> str:
        texts = [self.value(value) for value in values]
        return ", ".join(texts[:most]) + f" {self('and {n} more', n=len(texts) - most)}" * (len(texts) > most)

    def message(self, text: str, facts: Mapping[str, Fact]) -> str:
        """A message or hint of the engine. A line that is not known, such as a plugin's, stays as it is."""

        def filled(field: str, value: str) -> str:
            if field == "fact" and value in facts:
                return self.name(facts[value])
            if field in ("status", "ending"):
                status, space, needs = value.partition(" ")
                return chinese().get(f"status:{status}", status) + space + needs
            if field == "sought" or (field in ("needs", "needed") and value == "nothing"):
                return chinese().get(value, value)
            return self._domain(value) if field == "domain" else value

        def translated(line: str) -> str:
            for pattern, form in _messages():
                if found := pattern.fullmatch(line):
                    return form.format_map({key: filled(key, it) for key, it in found.groupdict().items()})
            return line

        return text if self.lang == "en" else "\n".join(map(translated, text.split("\n")))

    def finding(self, finding: Finding, facts: Mapping[str, Fact]) -> str:
        """A finding's own message; or in Chinese, if that spells conditions or rules, what its kind means."""
        text, kind = self.message(finding.message, facts), f"finding:{finding.kind}"
        general = self.lang == "zh" and kind in chinese() and (finding.rules or text == finding.message)
        return self(kind, table=finding.table) if general else text

    def choice(self, choice: Choice) -> str:
        return self("something else") if choice.kind == "other" else self.value(choice.value)

    def meaning(self, fact: Fact, choice: Choice) -> str:
        """The numbers of a level, or the values of a loose word."""
        if choice.kind == "level":
            return self.numbers(fact, fact.between([fact.levels[choice.value]]))
        return spell_cell(fact, fact.words[choice.value]) if choice.kind == "word" else ""

    def numbers(self, fact: Fact, cell: Cell) -> str:
        plain = Fact(fact.name, fact.kind, range=fact.range, integer=fact.integer)
        return f"{spell_cell(plain, cell)} {fact.unit}".strip()

    def domain(self, fact: Fact) -> str:
        """What may be typed for a number or a date."""
        return self._domain(spell_domain(fact))

    def _domain(self, text: str) -> str:
        for words in _DOMAINS:
            text = text.replace(f"{words} in", words, self.lang == "zh").replace(words, self(words))
        return text

    def products(self, products: Products, most: int = 3) -> str:
        """The products by name if they are few, and otherwise their number."""
        values = [value for each in products.values() for value in each]
        if not products:
            return self("nothing fits")
        return ", ".join(map(self.value, values)) if len(values) <= most else self("{n} left", n=len(values))
