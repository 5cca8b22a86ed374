"""Picks from an e-graph the expressions that have the fewest operators once they are typed again."""

import time
from collections.abc import Sequence

import extract
from saturate.egraph.graph import Graph, Node
from saturate.ir.expr import Expr, make, postorder
from saturate.ir.operators import Operator
from saturate.ir.program import Program
from saturate.ir.signless import ordered, signless, typed
from saturate.ir.types import DType
from saturate.passes.effort import LARGEST_EXACT_PROBLEM, Effort

OPERATOR = 64
"""The price of an operator. It dwarfs the few points by which style breaks ties."""
BIT_TRICKS = ("shl", "shr", "and", "or", "not")


def shortest(
    graph: Graph, roots: Sequence[int], program: Program, effort: Effort, deadline: float | None
) -> Program:
    """`roots` are the classes of the program's outputs. It gains no operator that is not core."""
    allowed = {node.op.operator for node in program.nodes}
    nodes = [x for x in graph.distinct_nodes() if x.op.operator.scope == "core" or x.op.operator in allowed]
    leaves = [(leaf, graph.find(eclass)) for leaf, eclass in graph.leaves]
    signs = _signs(graph, nodes, program)
    tiles = [extract.Node(eclass, (), (0,)) for _, eclass in leaves]
    for node in nodes:
        price = OPERATOR * (1 + _casts(node, signs)) + _strangeness(graph, node, allowed)
        tiles.append(extract.Node(node.eclass, node.args, (price,)))

    roots = list(map(graph.find, roots))
    seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
    limits = effort.extraction_limits(len(tiles), seconds)
    # Local search nearly always finds the fewest operators, and the solver takes a second to import.
    extractor = effort.extractor if effort.builds_on and len(tiles) <= LARGEST_EXACT_PROBLEM else "greedy"
    try:
        choices = extract.EXTRACTORS[extractor](extract.Graph(tiles, roots), limits).choices
    except extract.NoChoiceError:
        return program
    exprs: dict[int, Expr] = {}
    for eclass, index in choices.items():
        if index < len(leaves):
            exprs[eclass] = leaves[index][0]
        else:
            node = nodes[index - len(leaves)]
            args = [exprs[arg] for arg in node.args]
            has_constant = any(arg.bits is not None for arg in args)
            exprs[eclass] = ordered(node.op, args) if has_constant else make(node.op, *args)
    return program.with_outputs(typed([exprs[root] for root in roots], [x.type for x in program.outputs]))


def _strangeness(graph: Graph, node: Node, used: set[Operator]) -> int:
    """Ties go to the program as it was written, then to `x * 8` over `x << 3` and `x - 1` over `x + -1`."""
    if not node.cause.reason:
        return 0
    op = node.op
    if not op.type.is_integer:
        return 1
    adds_negative = op.name in ("add", "sub") and any(
        (graph.constants[x] or 0) > op.type.signed.max for x in node.args
    )
    return 1 + (adds_negative or (op.name in BIT_TRICKS and op.operator not in used))


def _signs(graph: Graph, nodes: list[Node], program: Program) -> dict[int, set[DType]]:
    """The types at which each integer class is to be had without a cast. A class that is absent has both."""
    signs: dict[int, set[DType]] = {}
    given = [node for node in postorder(program.outputs) if node.type.is_integer]
    for node, plain in zip(given, signless(given), strict=True):
        if (eclass := graph.class_of(plain)) is not None and graph.constants[eclass] is None:
            signs.setdefault(eclass, set()).add(node.type)
    for new in nodes:
        if new.op.type.is_integer and new.eclass not in signs and graph.constants[new.eclass] is None:
            inherited = [signs[arg] for arg in new.args if arg in signs and not new.op.operator.converts]
            if inherited:
                signs[new.eclass] = inherited[0]
    return signs


def _casts(node: Node, signs: dict[int, set[DType]]) -> int:
    """How many casts between signed and unsigned the node would bring."""
    op = node.op
    if op.operator.signless or op.operator.converts:
        return 0
    uses = {*zip(node.args, op.operands, strict=True), (node.eclass, op.type)}
    return sum(type_ not in signs[eclass] for eclass, type_ in uses if eclass in signs)
