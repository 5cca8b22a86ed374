"""All that the interactive view can show, as data for its script. It needs no Python afterwards."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from saturate.machine.targets.model import amount
from saturate.views.frames import Frame

MAX_INSTRUCTIONS = 4
"""That are shown for one node."""


def target_scene(name: str, frames: Sequence[Frame]) -> dict[str, Any]:
    subject = frames[0].subject
    return {
        "name": name,
        "cost": f"{subject.cost:.10g}",
        "before": f"{amount(subject.baseline_cost, subject.unit)}, {subject.baseline_name}",
        "method": subject.method,
        "source": subject.source._asdict(),
        "enclosing": subject.enclosing(),
        "frames": list(map(_frame, frames)),
    }


def _frame(frame: Frame) -> dict[str, Any]:
    snapshot = frame.snapshot
    cards = {eclass: _card(frame, eclass) for eclass in sorted(frame.used.union(snapshot.classes))}
    listing = [(text, step and frame.class_of(step)) for text, step in frame.listed.lines]
    # Where a place has many classes, the last that the listing computes stands for it.
    last_lines = {eclass: position for position, (_, eclass) in enumerate(listing, 1)}
    classes = {
        place: sorted(
            (k for k in found if k in cards), key=lambda k: (-last_lines.get(k, 0), k not in frame.used)
        )
        for place, found in frame.subject.classes(snapshot.search).items()
    }
    return {
        "headline": frame.headline,
        "size": frame.size,
        "outputs": snapshot.roots,
        "cards": cards,
        "merged": {merge.second: snapshot.graph.find(merge.second) for merge in snapshot.graph.merges},
        "listing": listing,
        "assembly": frame.listed.assembly,
        "classes": classes,
        "remarks": frame.subject.remarks(snapshot.search),
        "places": _places(frame, classes),
    }


def _card(frame: Frame, eclass: int) -> dict[str, Any]:
    nodes = frame.nodes(eclass)
    card = frame.card(eclass, nodes)
    rows = [row._asdict() for row in card.rows]
    for row, node in zip(rows[len(rows) - len(nodes) :], nodes, strict=True):
        step = frame.step_of(node)
        row["origin"], row["instructions"] = frame.origin(node), frame.alternatives(node)[:MAX_INSTRUCTIONS]
        row["computedIn"], row["reads"] = step and frame.class_of(step), frame.reads(node)
    return {"title": card.title, "remark": card.remark, "isOutput": card.is_output, "rows": rows}


def _places(frame: Frame, classes: dict[int, list[int]]) -> dict[int, int]:
    """By class, the place in the source that it holds, or else that of the nearest class that uses it."""
    places = {eclass: place for place, found in reversed(classes.items()) for eclass in found}
    near, far = deque((k, places[k]) for k in sorted(places)), deque[tuple[int, int]]()
    seen = set[int]()
    while queue := near or far:
        eclass, place = queue.popleft()
        if eclass not in seen:
            seen.add(eclass)
            place = places.setdefault(eclass, place)
            for node in (
                frame.snapshot.nodes.get(eclass, ()) if frame.snapshot.constant(eclass) is None else ()
            ):
                (near if frame.step_of(node) else far).extend((arg, place) for arg in frame.reads(node))
    return places
