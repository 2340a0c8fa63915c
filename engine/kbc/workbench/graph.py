"""The graph of facts, sources and tables, laid out in layers from left to right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from kbc_grammar.diagnostics import width

_HEIGHTS = {"fact": 26, "source": 52, "table": 52, "output": 34, "bend": 4}
_LETTER, _PADDING, _LONGEST = 7.6, 14, 28
_BETWEEN_LAYERS, _BETWEEN_NODES, _MARGIN = 56, 8, 4


@dataclass(frozen=True, eq=False)
class Node:
    kind: Literal["fact", "source", "table", "output", "bend"]
    """A bend keeps a lane free for an edge that passes a layer."""
    title: str = ""
    detail: str = ""
    link: str = ""
    feeders: Sequence[Node] = ()


class Placed(NamedTuple):
    node: Node
    title: str
    x: int
    y: int
    width: int
    height: int


class Drawing(NamedTuple):
    nodes: list[Placed]
    edges: list[str]
    """SVG paths."""
    width: int
    height: int


def draw(nodes: Sequence[Node]) -> Drawing:
    """Lay out `nodes`, each of which stands after its feeders, by Sugiyama's method."""
    depth = _depths(nodes)
    routes = [
        [feeder, *(Node("bend") for _ in range(depth[feeder] + 1, depth[node])), node]
        for node in nodes
        for feeder in node.feeders
    ]
    for route in routes:
        depth |= {stop: depth[route[0]] + step for step, stop in enumerate(route)}
    layers: list[list[Node]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for node, layer in depth.items():
        layers[layer].append(node)
    _untangle(layers, [link for route in routes for link in pairwise(route)])
    placed = _place(layers)
    return Drawing(
        [placed[node] for node in nodes],
        [_path([placed[stop] for stop in route]) for route in routes],
        max((box.x + box.width for box in placed.values()), default=0) + _MARGIN,
        max((box.y + box.height for box in placed.values()), default=0) + _MARGIN,
    )


def _depths(nodes: Sequence[Node]) -> dict[Node, int]:
    """Each node as far right as its readers allow, which keeps the edges short."""
    rise = dict.fromkeys(nodes, 0)
    for node in reversed(nodes):
        for feeder in node.feeders:
            rise[feeder] = max(rise[feeder], rise[node] + 1)
    deepest = max(rise.values(), default=0)
    return {node: deepest - height for node, height in rise.items()}


def _untangle(layers: list[list[Node]], links: list[tuple[Node, Node]]) -> None:
    """From the right, sort each layer by the mean place of the nodes that it feeds."""
    readers: dict[Node, list[Node]] = {}
    for feeder, reader in links:
        readers.setdefault(feeder, []).append(reader)
    for right, left in pairwise(reversed(layers)):
        place = {node: index for index, node in enumerate(right)}
        mean = {node: fmean(place[reader] for reader in readers[node]) for node in left}
        left.sort(key=mean.__getitem__)


def _place(layers: list[list[Node]]) -> dict[Node, Placed]:
    heights = [sum(_HEIGHTS[node.kind] + _BETWEEN_NODES for node in layer) for layer in layers]
    placed, x = {}, _MARGIN
    for layer, height in zip(layers, heights, strict=True):
        titles = [_shortened(node.title) for node in layer]
        letters = max(*map(width, titles), *(width(node.detail) * 0.85 for node in layer))
        breadth, y = round(letters * _LETTER) + 2 * _PADDING, _MARGIN + (max(heights) - height) // 2
        for node, title in zip(layer, titles, strict=True):
            placed[node] = Placed(node, title, x, y, breadth, _HEIGHTS[node.kind])
            y += _HEIGHTS[node.kind] + _BETWEEN_NODES
        x += breadth + _BETWEEN_LAYERS
    return placed


def _shortened(title: str) -> str:
    return title if len(title) <= _LONGEST else title[: _LONGEST - 1] + "…"


def _path(stops: list[Placed]) -> str:
    steps = [f"M{stops[0].x + stops[0].width} {_middle(stops[0])}"]
    for start, end in pairwise(stops):
        half = end.x - _BETWEEN_LAYERS // 2
        steps.append(f"C{half} {_middle(start)} {half} {_middle(end)} {end.x - 6} {_middle(end)}")
        steps.append(f"h{end.width + 6 if end.node.kind == 'bend' else 5}")
    return "".join(steps)


def _middle(box: Placed) -> int:
    return box.y + box.height // 2
