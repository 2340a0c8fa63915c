"""What DMN has no place for, kept in an export's `extensionElements` so that an import gives it back.

A `kbc:fact` or `kbc:table` says with `of` which FEEL name it speaks of. Text is escaped as in a FEEL string.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from xml.etree import ElementTree

from kbc.dmn.decisions import read_constant, read_tests
from kbc.dmn.elements import Element
from kbc.dmn.feel import escape, spell_constant, spell_tests, unescape, value_of
from kbc.model.facts import Fact
from kbc.model.rules import Hit, RuleBase
from kbc.model.values import Value


def describe(
    base: RuleBase, paths: Mapping[str, str], decisions: Mapping[str, str]
) -> Iterator[ElementTree.Element]:
    """`paths` holds the FEEL name of each fact, and `decisions` that of each table."""
    for name, fact in base.facts.items():
        texts = {"name": name * (name != paths[name]), "label": fact.label, "unit": fact.unit}
        element = ElementTree.Element("kbc:fact", of=paths[name])
        element.attrib |= {key: escape(text) for key, text in texts.items() if text}
        element.attrib |= {"ordered": "true"} if fact.ordered else {}
        if name in base.producers and name in (undecided := base.producers[name].undecided):
            element.set("undecided", spell_constant(fact, undecided[name]))
        levels = {level: fact.between([interval]) for level, interval in fact.levels.items()}
        for tag, cells in (("kbc:level", levels), ("kbc:word", fact.words)):
            for word, cell in cells.items():
                ElementTree.SubElement(element, tag, name=escape(word)).text = spell_tests(fact, cell)
        if len(element.attrib) > 1 or len(element):
            yield element
    for table in base.tables:
        yield ElementTree.Element(
            "kbc:table", of=decisions[table.name], name=escape(table.name), hit=table.hit
        )


class Extension:
    """The extension of one model. Most models have none, and then nothing changes."""

    def __init__(self, root: Element) -> None:
        self._facts = {element["of"]: element for element in root.all("extensionElements", "kbc:fact")}
        self._tables = {element["of"]: element for element in root.all("extensionElements", "kbc:table")}

    def fact_name(self, path: str) -> str:
        """The name that a fact had before it was exported, or else nothing."""
        return _text(self._facts[path], "name") if path in self._facts else ""

    def table_name(self, decision: str) -> str:
        return _text(self._tables[decision], "name") or decision if decision in self._tables else decision

    def hit(self, decision: str, found: Hit) -> Hit:
        """`unique` is exported as ANY if rules that agree overlap."""
        was_unique = decision in self._tables and self._tables[decision]["hit"] == Hit.UNIQUE
        return Hit.UNIQUE if was_unique and found is Hit.AGREE else found

    def undecided(self, path: str) -> Value | None:
        element = self._facts.get(path)
        return (
            value_of(read_constant(element, element["undecided"]))
            if element and element["undecided"]
            else None
        )

    def words(self, path: str) -> list[str]:
        return (
            [_text(word, "name") for word in self._facts[path].all("kbc:word")] if path in self._facts else []
        )

    def described(self, path: str, fact: Fact) -> Fact:
        """`fact` with its label, unit, order, levels and loose words."""
        if (element := self._facts.get(path)) is None:
            return fact
        if fact.open:  # It lists only the values that its cells name, and a word may name others.
            meant = (read_tests(word, word.text()).constants() for word in element.all("kbc:word"))
            named = (str(value_of(constant)) for constants in meant for constant in constants)
            fact = replace(fact, values=tuple(dict.fromkeys([*fact.values, *named])))
        levels, words = (
            {_text(each, "name"): read_tests(each, each.text()).cell(fact) for each in element.all(tag)}
            for tag in ("kbc:level", "kbc:word")
        )
        return replace(
            fact,
            label=_text(element, "label"),
            unit=_text(element, "unit"),
            ordered=element["ordered"] == "true" and len(fact.values) > 1,
            levels={name: cell.intervals[0] for name, cell in levels.items() if cell.intervals},
            words={word: cell for word, cell in words.items() if cell},
        )


def _text(element: Element, attribute: str) -> str:
    try:
        return unescape(element[attribute])
    except ValueError:
        raise element.error(f"the {attribute} holds an escape that stands for no character") from None
