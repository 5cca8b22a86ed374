import re

import networkx as nx
import pytest

from saturate.errors import InputError
from saturate.formats.graphs import from_networkx, to_networkx
from saturate.ir.expr import var
from saturate.ir.functions import fma

x, y = var("x", "f32"), var("y", "f32")


def graph_of(op, edges, kind=nx.DiGraph):
    graph = kind()
    graph.add_node(0, op=op)
    graph.add_nodes_from("xy", op="var", type="f32")
    for source, positions in edges:
        graph.add_edge(source, 0, **({} if positions is None else {"positions": positions}))
    return graph


def test_edges_say_which_operands_they_are():
    graph = to_networkx(fma(x, y, x))
    assert list(graph.edges(data="positions")) == [("x", "t0", [0, 2]), ("y", "t0", [1])]
    assert graph.nodes["t0"] == {"op": "fma", "type": "f32"}


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (graph_of("sub", [("x", 1), ("y", 0)]), y - x),
        (graph_of("add", [("x", None), ("y", None)]), x + y),
        (graph_of("mul", [("x", [0, 1])]), x * x),
        (graph_of("sub", [("x", None), ("x", None)], nx.MultiDiGraph), x - x),
    ],
)
def test_a_graph_built_by_hand(graph, expected):
    program = from_networkx(graph)
    assert [variable.name for variable in program.inputs] == ["x", "y"]
    assert program.outputs[0] is expected


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graph_of("sub", [("x", None), ("y", None)]), "node '0': the order of sub's operands matters"),
        (graph_of("sub", [("x", 0), ("y", 0)]), "sub needs edges with the 'positions' [0, 1], not [0, 0]"),
        (graph_of("add", [("x", None)]), "add takes 2 operands, but 1 edges come in"),
        (graph_of("add", [("x", 0), (0, 1)]), "there is a cycle: 0 -> 0"),
        (graph_of("neg", [("z", 0)]), "node 'z': the attribute 'op' is missing"),
        (nx.Graph(), "takes a networkx.DiGraph"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InputError, match=re.escape(message)):
        from_networkx(graph)
