"""The order of tables, where one's output is another's fact."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from kbc.model.knowledge import CaseTable
from kbc.model.rules import Table
from kbc_grammar.diagnostics import KbcError, Problems

T = TypeVar("T", bound=CaseTable | Table)


def in_order(tables: Sequence[T]) -> list[T]:
    """Each table after those that it reads from, and otherwise as written."""
    problems = Problems()
    producers: dict[str, int] = {}
    for place, table in enumerate(tables):
        for output in table.outputs:
            if (first := tables[producers.setdefault(output, place)]) is not table:
                message = f"{output} is decided by both {first.name} and {table.name}"
                problems.add(message, table.span, "join the two tables, or rename one output")
    links = [
        (producers[name], place, name)
        for place, table in enumerate(tables)
        for name in table.inputs
        if name in producers
    ]
    for start, end, name in links:
        source = tables[start]
        if isinstance(source, Table) and source.hit.lists:
            hint = f"give {source.name} a hit policy with one answer, such as `first` or `collect count`"
            problems.add(f"{name} is a collected list, which cannot be a condition", tables[end].span, hint)
    problems.raise_any()
    return _sorted(tables, links) if links else list(tables)


def _sorted(tables: Sequence[T], links: Sequence[tuple[int, int, str]]) -> list[T]:
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(tables)))
    graph.add_edges_from((start, end, {"fact": name}) for start, end, name in links)
    if nx.is_directed_acyclic_graph(graph):
        return [tables[place] for place in nx.lexicographical_topological_sort(graph)]
    cycle = [(edge[0], edge[1]) for edge in nx.find_cycle(graph)]
    path = " -> ".join(tables[place].name for place in [cycle[0][0], *(end for _, end in cycle)])
    steps = [f"{tables[end].name} reads {graph.edges[start, end]['fact']}" for start, end in cycle]
    raise KbcError(f"the tables form a cycle: {path}", tables[cycle[0][0]].span, "; ".join(steps))
