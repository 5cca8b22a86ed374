"""The part of an e-graph that a still picture shows: the extracted program, then what lies nearest to it."""

from heapq import heappop, heappush

from saturate.egraph.graph import Node
from saturate.ir.text.printer import counted
from saturate.views.diagram import Card, CardRow, Diagram, printable
from saturate.views.frames import Frame

MAX_ROWS = 6
"""Of one class, unless more are extracted."""


def excerpt(frame: Frame, max_classes: int, alternatives: bool) -> Diagram:
    subject, shown = frame.subject, _nearest(frame, max_classes, MAX_ROWS * alternatives)
    title = f"{printable(subject.name)} on {printable(subject.target.name)}: modelled cost {frame.headline}."
    caption = f"{title} Orange nodes are extracted.", frame.size + _left_out(frame, shown)
    return Diagram({eclass: _card(frame, eclass, nodes) for eclass, nodes in shown.items()}, caption)


def _nearest(frame: Frame, limit: int, max_rows: int) -> dict[int, list[Node]]:
    """A later output counts as further away, so that many outputs leave room for some depth."""
    waiting = [(False, position, root) for position, root in enumerate(frame.snapshot.roots)]
    shown: dict[int, list[Node]] = {}
    while len(shown) < limit and waiting:
        _, distance, eclass = heappop(waiting)
        if eclass not in shown:
            nodes = frame.nodes(eclass)
            shown[eclass] = [node for k, node in enumerate(nodes) if k < max_rows or frame.step_of(node)]
            for node in shown[eclass]:
                for arg in (arg for arg in node.args if frame.snapshot.constant(arg) is None):
                    heappush(waiting, (not frame.step_of(node), distance + 1, arg))
    return shown


def _card(frame: Frame, eclass: int, nodes: list[Node]) -> Card:
    card, more = frame.card(eclass, nodes), len(frame.snapshot.nodes.get(eclass, ())) - len(nodes)
    return card._replace(rows=(*card.rows, CardRow(f"+ {more} more", emphasis="note"))) if more else card


def _left_out(frame: Frame, shown: dict[int, list[Node]]) -> str:
    snapshot = frame.snapshot
    # Constants have no card: they stand in the rows that use them.
    hidden = [k for k in snapshot.classes if k not in shown and snapshot.constant(k) is None]
    nodes = sum(map(len, snapshot.nodes.values())) - sum(map(len, shown.values()))
    if not (hidden or nodes):
        return ""
    needed = len(frame.used.intersection(hidden)) or "none"
    classes = f"{counted(len(hidden), 'class')} ({needed} of them extracted)"
    return f" Left out: {classes} and {counted(nodes, 'node')}."
