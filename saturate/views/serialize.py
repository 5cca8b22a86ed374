"""E-graphs as egraph-serialize JSON."""

from typing import Any

from saturate.ir.text.printer import describe
from saturate.machine.tiling import Tiling
from saturate.views.history import Snapshot
from saturate.views.labels import signless_type_and_range

VERSION = 1


def _entry(op: str, eclass: str, children: list[str], cost: float | list[float]) -> dict[str, Any]:
    # The format names a child class by any of its nodes.
    return {"op": op, "children": [f"{child}.0" for child in children], "eclass": eclass, "cost": cost}


def _document(
    classes: dict[str, list[dict[str, Any]]], roots: list[str], class_data: dict[str, dict[str, str]]
) -> dict[str, Any]:
    nodes = {f"{name}.{k}": entry for name, entries in classes.items() for k, entry in enumerate(entries)}
    return {"version": VERSION, "nodes": nodes, "root_eclasses": roots, "class_data": class_data}


def operators(snapshot: Snapshot) -> dict[str, Any]:
    """Operators cost 1, and leaves nothing."""
    graph, classes, class_data = snapshot.graph, {}, {}
    for eclass in snapshot.classes:
        name = f"e{eclass}"
        classes[name] = [
            *(_entry(x.name or describe(x), name, [], 0) for x in snapshot.leaves.get(eclass, ())),
            *(
                _entry(node.op.label, name, [f"e{arg}" for arg in node.args], 1)
                for node in snapshot.nodes.get(eclass, ())
            ),
        ]
        type_, _, bounds = signless_type_and_range(graph.types[eclass], graph.facts[eclass]).partition(" ")
        class_data[name] = {"type": type_} | ({"range": bounds} if bounds else {})
    return _document(classes, [f"e{root}" for root in snapshot.roots], class_data)


def instructions(tiling: Tiling) -> dict[str, Any]:
    """The extraction problem. A class is a value in a register, or a choice of how to write an operand."""
    names = [f"e{key}" if isinstance(key, int) else f"operand{k}" for k, key in enumerate(tiling.keys)]
    classes: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    for node, tile in zip(tiling.problem.nodes, tiling.tiles, strict=True):
        name = names[node.eclass]
        free = "input" if name.startswith("e") else "operand"
        op = "+".join(match.definition.name for match in tile) if tile else free
        cost = list(node.cost) if node.cost[1:] else node.cost[0]
        classes[name].append(_entry(op, name, [names[child] for child in node.children], cost))
    nothing = [0.0] * len(tiling.target.machine.resources)
    for name, entries in classes.items():
        if not entries:  # the format has no empty class; a node that needs itself is never chosen
            entries.append(_entry("unavailable", name, [name], nothing if nothing[1:] else 0))
    types = {f"e{key}": {"type": tiling.graph.types[key].name} for key in tiling.keys if isinstance(key, int)}
    return _document(classes, [names[root] for root in tiling.problem.roots], types)
