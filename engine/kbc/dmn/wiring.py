"""Which decision reads which, and the name that each fact goes by."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from kbc.dmn.decisions import Column, Decision, name_of
from kbc.dmn.elements import Element
from kbc.dmn.extension import Extension
from kbc_grammar.diagnostics import Problems


class Wiring:
    """The decisions in the order of the chain. An input that reads an output has that output's path."""

    def __init__(self, root: Element, decisions: Sequence[Decision], extension: Extension) -> None:
        self._supplied = {name_of(element) for element in root.all("inputData")}
        self.producers = {column.path: decision for decision in decisions for column in decision.outputs}
        self._named: dict[str, Decision] = {}
        self._aliases = defaultdict(list)
        problems, resolved = Problems(), {}
        for decision in decisions:
            with problems.at():
                if not decision.name or decision.name in self._supplied or decision.name in self._named:
                    raise decision.element.error("each decision and input needs a name of its own")
            self._named[decision.name] = decision
            for alias, path in set(_aliases(decision)):
                self._aliases[alias].append((decision.element["id"], path))
        for decision in decisions:
            with problems.at():
                inputs = tuple(self._resolved(decision, column) for column in decision.inputs)
                resolved[decision.name] = replace(decision, inputs=inputs)
        problems.raise_any()
        self.decisions = [resolved[name] for name in self._order(resolved)]
        read = [column.path for decision in self.decisions for column in decision.inputs]
        paths = [*dict.fromkeys(path for path in read if path not in self.producers), *self.producers]
        short = {path: extension.fact_name(path) or self._short(path) for path in paths}
        taken = Counter(short.values())
        self.names = {path: name if taken[name] == 1 else path for path, name in short.items()}
        """For each path. One of several outputs has its decision's name in front only if its own is taken."""

    def _short(self, path: str) -> str:
        producer = self.producers.get(path)
        return path.removeprefix(f"{producer.name}.") if producer else path

    def _resolved(self, reader: Decision, column: Column) -> Column:
        if column.path in self.producers or column.path in self._supplied:
            return column
        links = reader.element.all("informationRequirement", "requiredDecision")
        required = {link["href"].rpartition("#")[2] for link in links}
        meant = [path for id, path in self._aliases.get(column.path, []) if id in required]
        if meant[1:] or (not meant and column.path.partition(".")[0] in self._named):
            raise column.element.error(f"{column.path} names no single output", "write Decision.output")
        return replace(column, path=meant[0]) if meant else column

    def _order(self, decisions: dict[str, Decision]) -> list[str]:
        sorter = TopologicalSorter[str]()
        for name, decision in decisions.items():
            upstream = (self.producers.get(column.path) for column in decision.inputs)
            sorter.add(name, *(producer.name for producer in upstream if producer))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            cycle = error.args[1]
            raise decisions[cycle[0]].element.error(f"it depends on itself: {' -> '.join(cycle)}") from None


def _aliases(decision: Decision) -> Iterator[tuple[str, str]]:
    """Some editors name a required decision by its id, or its output by the column's name alone."""
    for column in decision.outputs:
        own, id = column.element["name"], decision.element["id"]
        aliases = [own, f"{decision.name}.{own}", f"{id}.{own}", *([] if decision.outputs[1:] else [id])]
        yield from ((alias, column.path) for alias in aliases)
