"""Programs as networkx graphs, whose edges run from an operand to its user."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from saturate.errors import InputError, SaturateError
from saturate.ir.program import Program, ProgramLike
from saturate.ir.text.json_format import cycle_message, from_json, operator_named, to_json

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(program: ProgramLike) -> nx.DiGraph[str]:
    """The program as a graph.

    A node has `op` and `type`, and may have `value`, `range` or `function`. An edge's `positions` says which
    operands of its head it is: `[0, 1]` in `x * x`. The graph has `name`, `inputs` and `outputs`.
    """
    import networkx as nx

    record = to_json(program)
    graph: nx.DiGraph[str] = nx.DiGraph(name=record["name"], inputs=[], outputs=record["outputs"])
    for fields in record["inputs"]:
        graph.graph["inputs"].append(name := fields.pop("name"))
        graph.add_node(name, op="var", **fields)
    for fields in record["nodes"]:
        id_, args = fields.pop("id"), fields.pop("args", [])
        graph.add_node(id_, **fields)
        for arg in args:
            graph.add_edge(arg, id_, positions=[k for k, other in enumerate(args) if other == arg])
    return graph


def from_networkx(graph: nx.DiGraph[Any]) -> Program:
    """The program in a graph laid out as `to_networkx` does it.

    `positions` may be left out where the order makes no difference. The inputs default to the `var` nodes,
    and the outputs to the other nodes that nothing uses, in the graph's order.
    """
    import networkx as nx

    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"from_networkx takes a networkx.DiGraph, not {type(graph).__name__}")
    if len(set(map(str, graph))) < len(graph):
        raise InputError("two nodes have keys that are the same as text")
    try:
        order = list(nx.topological_sort(graph))
    except nx.NetworkXUnfeasible:
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise InputError(cycle_message([*cycle, cycle[0]])) from None
    variables = dict.fromkeys(key for key in graph if graph.nodes[key].get("op") == "var")
    inputs = graph.graph.get("inputs", variables)
    for key in inputs:
        if key not in variables:
            raise InputError(f"the input {key!r} is not a node whose op is 'var'")
    unused = [key for key in graph if key not in variables and not graph.out_degree(key)]
    operands = {key: _operands(graph, key) for key in order}
    return from_json(
        {
            "name": graph.graph.get("name", "program"),
            "inputs": [{**graph.nodes[key], "name": str(key)} for key in inputs],
            "nodes": [
                {**graph.nodes[key], "id": str(key), "args": operands[key]}
                for key in order
                if key not in variables
            ],
            "outputs": [str(key) for key in graph.graph.get("outputs", unused)],
        }
    )


def _operands(graph: nx.DiGraph[Any], key: Hashable) -> list[str]:
    try:
        if "op" not in graph.nodes[key]:
            raise InputError("the attribute 'op' is missing")
        edges = [(str(arg), data.get("positions")) for arg, _, data in graph.in_edges(key, data=True)]
        count = sum(len(at) if isinstance(at, list | tuple) else 1 for _, at in edges)
        name = graph.nodes[key]["op"]
        op = operator_named(name, count, graph.nodes[key].get("function"))
        if all(positions is None for _, positions in edges):
            if len(edges) != op.arity:
                raise InputError(f"{name} takes {op.arity} operands, but {len(edges)} edges come in")
            if len(dict(edges)) > 1 and not (op.commutative and op.arity == 2):
                raise InputError(f"the order of {name}'s operands matters; give each edge its 'positions'")
            return [arg for arg, _ in edges]
        placed = [(k, arg) for arg, at in edges for k in (at if isinstance(at, list | tuple) else [at])]
        found = [k for k, _ in placed]
        if len(found) != op.arity or any(k not in found for k in range(op.arity)):
            raise InputError(f"{name} needs edges with the 'positions' {list(range(op.arity))}, not {found}")
        return [arg for _, arg in sorted(placed)]
    except SaturateError as error:
        raise InputError(f"node {str(key)!r}: {error}") from None
