"""Moves the indices of loads, their variables and the conditions on them to one integer type."""

from collections.abc import Iterable

from saturate.errors import TypingError
from saturate.ir import types
from saturate.ir.expr import Expr, apply, cast, postorder, with_args
from saturate.ir.lanes import lane_variables, scalarized
from saturate.ir.operators import COMPARISONS
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.types import DType
from saturate.passes.dtypes.addresses import Addresses, index_of, with_index
from saturate.passes.dtypes.moving import Mover


def normalize_indices(program: ProgramLike, dtype: DType | str) -> Program:
    """The program with its load indices, their variables and the conditions on those at one integer type.

    Every output keeps its type and its value. If the ranges of the inputs don't show that an index fits the
    type, a TypingError names the first expression that may overflow.
    """
    program, target = as_program(program), types.dtype(dtype)
    if not target.is_integer or target.is_vector or target.is_wild:
        raise TypingError(f"indices need a scalar integer type, not {target}")
    return _Normalizer(program, target).normalized()


class _Normalizer:
    def __init__(self, program: Program, target: DType) -> None:
        self._program, self._order = program, postorder([*program.inputs, *program.outputs])
        self._mover = Mover(
            target, scalarized(program.outputs, {x: lane_variables(x) for x in program.inputs})
        )
        self._addresses = Addresses(self._order)
        self._kept: dict[Expr, Expr] = {}
        """Each node's counterpart at its old type."""

        offsets = (node.args[k] for node, positions in self._addresses.offsets.items() for k in positions)
        self._moving = self._below(index for index in map(index_of, offsets) if index is not None)
        self._conditions = self._conditions_on({node for node in self._moving if node.name})
        self._moving |= self._below(arg for condition in self._conditions for arg in condition.args)

    def _below(self, roots: Iterable[Expr]) -> set[Expr]:
        reached = set(roots)
        for node in reversed(self._order):
            if node in reached:
                reached.update(self._mover.moving_operands(node) or ())
        return reached

    def _conditions_on(self, variables: set[Expr]) -> set[Expr]:
        """The comparisons of arithmetic on the variables. One that involves data or a pointer is left out."""
        arithmetic, touched = set[Expr](), set(variables)
        for node in self._order:
            if node.type.is_integer and node not in self._addresses.pointers:
                operands = self._mover.moving_operands(node)
                if node in self._moving or (operands is not None and arithmetic.issuperset(operands)):
                    arithmetic.add(node)
                    touched.update([node] if not touched.isdisjoint(operands or ()) else [])
        comparisons = (node for node in self._order if node.op.name in COMPARISONS)
        return {x for x in comparisons if arithmetic.issuperset(x.args) and not touched.isdisjoint(x.args)}

    def normalized(self) -> Program:
        mover, kept = self._mover, self._kept
        for node in self._order:
            if node.name is None:
                kept[node] = self._rebuilt(node)
            if node in self._moving:
                mover.move(node, kept.__getitem__)
            if node.name is not None:
                kept[node] = cast(mover.moved[node].expr, node.type) if node in self._moving else node
        inputs = [mover.moved[x].expr if x in self._moving else x for x in self._program.inputs]
        return Program([kept[x] for x in self._program.outputs], inputs, self._program.name)

    def _rebuilt(self, node: Expr) -> Expr:
        if node in self._conditions:
            return apply(node.op.name, *(self._mover.exact(arg).expr for arg in node.args))
        args = [self._kept[arg] for arg in node.args]
        for k in self._addresses.offsets.get(node, ()):
            args[k] = with_index(node.args[k], self._index)
        return with_args(node, args)

    def _index(self, index: Expr) -> Expr:
        # An address wraps as a 64-bit index does.
        return (self._mover.moved[index] if index.type.bits == 64 else self._mover.exact(index)).expr
