"""From any program to one that the scalar pipeline takes."""

from saturate.ir.expr import Expr, postorder, with_args
from saturate.ir.opaque import load
from saturate.ir.program import Program, is_plain
from saturate.targets.target import Target


def in_words(program: Program, target: Target) -> Program:
    """The program with each float load as a load of bits."""
    if is_plain(program):
        return program
    done: dict[Expr, Expr] = {}
    for node in postorder(program.outputs):
        args = [done[arg] for arg in node.args]
        is_float_load = node.op.name == "load" and node.type.is_float
        done[node] = (
            load(args[0], node.type.unsigned).view(node.type) if is_float_load else with_args(node, args)
        )
    return program.with_outputs(done[output] for output in program.outputs)
