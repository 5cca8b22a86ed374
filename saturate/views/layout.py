"""Where cards and edges go. Graphviz gets only boxes, so the picture doesn't depend on installed fonts."""

import threading
from typing import NamedTuple

import pygraphviz
from rich.cells import cell_len

from saturate.views.diagram import Card, Diagram, Edge

FONT_SIZE, ROW_HEIGHT, PADDING = 12, 20, 6
CHARACTER_WIDTH = 0.61 * FONT_SIZE
"""Monospace fonts are 0.6 em wide, or a little less."""

_graphviz_lock = threading.Lock()  # it keeps global state

type Point = tuple[float, float]


class DiagramGeometry(NamedTuple):
    """In pixels, from the top left."""

    width: float
    height: float
    corners: dict[int, Point]
    curves: dict[Edge, list[Point]]
    """A start, then three points for each cubic Bézier segment."""


def size_of(card: Card) -> tuple[int, int]:
    lines = [(card.title, card.remark), *((row.text, row.remark) for row in card.rows)]
    characters = max(cell_len(f"{text}  {remark}".rstrip()) for text, remark in lines)
    return round(characters * CHARACTER_WIDTH) + 2 * PADDING, len(lines) * ROW_HEIGHT


def _box(card: Card) -> str:
    cell = f'fixedsize="true" width="{size_of(card)[0]}" height="{ROW_HEIGHT}"'
    rows = "".join(f'<tr><td port="r{k}" {cell}></td></tr>' for k in range(len(card.rows) + 1))
    return f'<<table border="0" cellspacing="0" cellpadding="0">{rows}</table>>'


def lay_out(diagram: Diagram) -> DiagramGeometry:
    edges = diagram.edges
    lines = ["rankdir=LR; nodesep=0.16; ranksep=0.5; node [shape=plain]; edge [dir=none];"]
    lines += [f"{number} [label={_box(card)}];" for number, card in diagram.cards.items()]
    for k, edge in enumerate(edges):
        weight = 8 if diagram.is_extracted(edge) else 1
        lines.append(f"{edge.source}:r{edge.row + 1}:e -> {edge.target}:r0:w [id={k}, weight={weight}];")

    with _graphviz_lock:
        graph = pygraphviz.AGraph(string="digraph {" + "\n".join(lines) + "}")
        graph.layout("dot")
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

        def point(text: str) -> Point:
            x, y = map(float, text.split(","))
            return x - left, top - y

        centres = {int(node): point(node.attr["pos"]) for node in graph.nodes()}
        curves = {edges[int(x.attr["id"])]: list(map(point, x.attr["pos"].split())) for x in graph.edges()}
        graph.close()

    corners = {}
    for number, (x, y) in centres.items():
        width, height = size_of(diagram.cards[number])
        corners[number] = x - width / 2, y - height / 2
    return DiagramGeometry(right - left, top - bottom, corners, curves)
