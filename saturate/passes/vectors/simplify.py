"""Simplifies programs with vectors and calls by means of the scalar simplifier."""

from collections.abc import Callable, Sequence

from saturate.ir.expr import Expr, apply, const, make, postorder, splat, splatted, substitute, with_args
from saturate.ir.lanes import lane_variables, scalarized
from saturate.ir.program import Program, is_plain
from saturate.ir.vectors import ramp, vector
from saturate.passes.vectors.one_lane import OneLane

type Simplifier = Callable[[Program], Program]

MAX_LANE_NODES = 2000
"""A program with more nodes in all its lanes together is simplified only as whole vectors."""
ATTEMPTS = 2


def needs_lanes(program: Program) -> bool:
    """Whether the scalar simplifier can't take the program as it is."""
    nodes = [] if is_plain(program) else postorder([*program.inputs, *program.outputs])
    return any(node.type.is_vector or len(node.args) > 3 for node in nodes)


def through_lanes(program: Program, simplify: Simplifier) -> Program:
    """The shorter of two attempts: all lanes at once, and each lane on its own."""

    def at_once(each: Program) -> Program:
        one_lane = OneLane(each)
        return one_lane.restored(simplify(one_lane.program).outputs)

    candidates = [program, at_once(min(_hoisted(program), program, key=size))]
    candidates.append(_hoisted(candidates[-1]))
    lane_nodes = sum(node.type.lanes for node in program.nodes)
    if lane_nodes <= MAX_LANE_NODES and any(not node.op.is_lanewise for node in program.nodes):
        candidates.append(_lane_by_lane(program, at_once))
    return min(candidates, key=size)


def size(program: Program) -> tuple[int, int]:
    """Operators, then their operands. A constant in every lane is a constant."""
    operators = [node for node in program.nodes if splatted(node).bits is None]
    return len(operators), sum(len(node.args) for node in operators)


def _lane_by_lane(program: Program, simplify: Simplifier) -> Program:
    inputs = {x: lane_variables(x) for x in program.inputs}
    lanes = scalarized(program.outputs, inputs)
    scalars = Program([lane for output in program.outputs for lane in lanes[output]])
    picked = {lane: x[k] for x in inputs if x.type.is_vector for k, lane in enumerate(inputs[x])}
    results = iter(substitute(simplify(scalars).outputs, picked))
    return program.with_outputs(_gathered([next(results) for _ in lanes[x]]) for x in program.outputs)


def _gathered(lanes: Sequence[Expr]) -> Expr:
    first = lanes[0]
    if len(set(lanes)) == 1:
        return splat(first, len(lanes))
    whole = first.args[0] if first.op.name == "lane" else first
    is_whole = whole.type.lanes == len(lanes) and all(lane is whole[k] for k, lane in enumerate(lanes))
    return whole if is_whole else vector(*lanes)


def _hoisted(program: Program) -> Program:
    """With arithmetic on broadcasts and integer ramps done on their scalar operands."""
    done: dict[Expr, Expr] = {}
    for node in postorder(program.outputs):
        args, op = [done[arg] for arg in node.args], node.op
        shapes = {arg.op.name for arg in args}
        if op.is_lanewise and shapes == {"broadcast"}:
            done[node] = splat(make(op.scalar, *[arg.args[0] for arg in args]), op.type.lanes)
        elif op.is_lanewise and op.type.is_integer and args and shapes <= {"broadcast", "ramp"}:
            done[node] = _on_ramps(node, args)
        elif op.name == "ramp" and op.type.is_integer and args[1].bits == 0:
            done[node] = splat(args[0], op.type.lanes)
        else:
            done[node] = with_args(node, args)
    return program.with_outputs(done[x] for x in program.outputs)


def _on_ramps(node: Expr, args: list[Expr]) -> Expr:
    name, bases = node.op.name, [arg.args[0] for arg in args]
    if name in ("add", "sub", "neg"):
        strides = [arg.args[1] if arg.op.name == "ramp" else const(0, node.type.element) for arg in args]
    elif (name == "mul" and args[0].op is not args[1].op) or (name == "shl" and args[1].op.name != "ramp"):
        strides = [arg.args[-1] for arg in args]
    else:
        return with_args(node, args)
    return ramp(apply(name, *bases), apply(name, *strides), node.type.lanes)
