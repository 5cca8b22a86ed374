"""A vector program as the scalar program of any one of its lanes, so that scalar rules rewrite all at once.

What crosses lanes is hidden in calls of unknown functions, as are the program's own calls.
"""

from collections.abc import Sequence

from saturate.ir.expr import Expr, make, postorder, redeclared, splat, splatted
from saturate.ir.opaque import call
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.program import Program
from saturate.ir.types import u32

MORE = "more"
"""The function that bundles arguments, since a node of the e-graph has at most three."""


class OneLane:
    def __init__(self, program: Program) -> None:
        self._original = program
        self._hidden: dict[Opcode, str] = {}
        done = {x: redeclared(x, x.type.element, x.range) for x in program.inputs}
        self._inputs = {scalar: x for x, scalar in done.items()}
        for node in postorder(program.outputs, set(done)):
            args = [done[arg] for arg in node.args]
            if splatted(node).bits is not None:
                done[node] = splatted(node)
            elif node.op.is_lanewise and not node.op.function:
                done[node] = make(node.op.scalar, *args)
            else:
                done[node] = self._hide(node.op, args)
        self.program = Program([done[x] for x in program.outputs], self._inputs, program.name)

    def _hide(self, op: Opcode, args: list[Expr]) -> Expr:
        first, *rest = args
        for arg in rest[:-2]:
            first = call(MORE, first, arg, type=u32)
        return call(
            self._hidden.setdefault(op, str(len(self._hidden))), first, *rest[-2:], type=op.type.element
        )

    def restored(self, outputs: Sequence[Expr]) -> Program:
        """The vector program whose lanes compute these expressions, which equal `program`'s outputs."""
        hidden = {function: op for op, function in self._hidden.items()}
        done = dict(self._inputs)
        for node in postorder(outputs, self._inputs):
            if node.bits is not None or node.op.function == MORE:
                done[node] = node
                continue
            args = [done[arg] for arg in _unbundled(node)]
            if not (op := hidden.get(node.op.function or "")):
                lanes = max(arg.type.lanes for arg in args)
                operands = tuple(type_.with_lanes(lanes) for type_ in node.op.operands)
                op = opcode(node.op.operator, operands, node.type.with_lanes(lanes))
            done[node] = make(op, *map(_widened, args, [type_.lanes for type_ in op.operands]))
        counts = [x.type.lanes for x in self._original.outputs]
        return self._original.with_outputs(map(_widened, [done[x] for x in outputs], counts))


def _unbundled(node: Expr) -> list[Expr]:
    backwards = list(node.args[::-1])
    while backwards[-1].op.function == MORE:
        backwards += backwards.pop().args[::-1]
    return backwards[::-1]


def _widened(value: Expr, lanes: int) -> Expr:
    return value if value.type.is_vector else splat(value, lanes)
