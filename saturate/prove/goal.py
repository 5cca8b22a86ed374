"""What the provers are asked, in a normal form that spares them the obvious."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, const, from_bits, generated, postorder, with_args
from saturate.ir.functions import select
from saturate.ir.opcode import fold, opcode
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import signless
from saturate.ir.storage import in_bits, widened
from saturate.ir.types import bool_, u16, u32

TRUE, FALSE = const(True, bool_), const(False, bool_)
COSTLY = ("mul", "mulhi", "mul_fits", "fma", "sqrt", *DIVISIONS)
"""The operators whose circuits grow with the square of the width."""
_EXTENSION = opcode("cast", (u16,), u32)


@dataclass(frozen=True, eq=False)
class Goal:
    """The claim that two signless expressions have one value wherever the assumptions hold."""

    left: Expr
    right: Expr
    assumptions: tuple[Expr, ...] = ()

    @staticmethod
    def of(left: Expr, right: Expr, assumptions: Iterable[Expr] = ()) -> Goal:
        """From expressions that need not be signless or normal."""
        left, right, *rest = normalized([left, right, *assumptions])
        return Goal(left, right, conjuncts(rest))

    @staticmethod
    def implication(assumptions: Iterable[Expr], conclusion: Expr) -> Goal:
        """The claim that `conclusion` is true. Of `a & b`, a part that is itself an assumption is dropped."""
        goal = Goal.of(TRUE, conclusion, assumptions)
        assumed = set(goal.assumptions)
        parts = [part for part in conjuncts([goal.right]) if part not in assumed]
        return Goal(TRUE, reduce(lambda a, b: a & b, parts) if parts else TRUE, goal.assumptions)

    @property
    def roots(self) -> tuple[Expr, ...]:
        return *self.assumptions, self.left, self.right

    @cached_property
    def nodes(self) -> list[Expr]:
        return postorder(self.roots)

    @cached_property
    def variables(self) -> list[Expr]:
        return [node for node in self.nodes if node.name is not None]

    @property
    def is_trivial(self) -> bool:
        return self.left is self.right or any(assumption is FALSE for assumption in self.assumptions)

    def without_storage(self) -> tuple[Goal, dict[Expr, Expr]]:
        """The same claim on the bits of storage floats, and what stands there for each variable and side."""
        bits = {
            x: generated("part", str(x.name), x.type.unsigned, (0, x.type.mask), x)
            if x.type.is_storage
            else x
            for x in self.variables
        }
        *assumptions, left, right = in_bits(self.roots, bits)
        if (type_ := self.left.type).is_storage and type_.format.has_nan:  # all NaNs are one value
            is_nan = (widened(side, type_) != widened(side, type_) for side in (left, right))
            left, right = map(select, is_nan, [type_.encode(math.nan)] * 2, (left, right))
        goal = Goal.of(left, right, assumptions)
        return goal, bits | {self.left: goal.left, self.right: goal.right}

    def replacing(self, replacements: Mapping[Expr, Expr], *assumed: Expr) -> Goal:
        left, right, *rest = rebuilt([self.left, self.right, *self.assumptions], replacements)
        return Goal(left, right, conjuncts([*assumed, *rest]))


def is_approximate(node: Expr) -> bool:
    return node.op.operator.approximate


def keeps_bits(node: Expr) -> bool:
    """Whether a float's bits are fixed even if it is NaN: true of inputs, constants and bitcasts."""
    return not node.args or node.op.name == "bitcast"


def conjuncts(conditions: Iterable[Expr]) -> tuple[Expr, ...]:
    """The conditions split at each `&`, without repeats and without TRUE."""
    found, waiting = dict[Expr, None](), list(conditions)[::-1]
    while waiting:
        if (node := waiting.pop()) not in found:
            found[node] = None
            waiting += node.args[::-1] if node.op.name == "and" else ()
    return tuple(node for node in found if node.op.name != "and" and node is not TRUE)


def normalized(roots: Iterable[Expr]) -> list[Expr]:
    return rebuilt(signless(inline_derived(roots)), {})


def rebuilt(roots: Iterable[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    roots, done = list(roots), dict(replacements)
    for node in postorder(roots, replacements):
        done[node] = normal_node(node, [done[arg] for arg in node.args])
    return [done[root] for root in roots]


def normal_node(node: Expr, args: list[Expr]) -> Expr:
    """The node on these operands, with constants folded and commutative operands in one order."""
    op, constants = node.op, [arg.bits for arg in args]
    if args and None not in constants:
        bits = fold(op, *constants)
        if bits is not None and (op.name == "bitcast" or not math.isnan(op.type.decode(bits))):
            return from_bits(bits, op.type.signless)
    if op.commutative:
        args = [*sorted(args[:2], key=lambda arg: (arg.bits is not None, arg.digest)), *args[2:]]
    if op.name == "select" and constants[0] is not None and not op.type.is_float:
        return args[1] if constants[0] else args[2]
    if op.name == "bitcast" and args[0].op.name == "bitcast":
        [original] = args[0].args
        # Or else it is a float of another format, or the way led through a nibble.
        if original.type.signless is op.type.signless and args[0].type.bits >= op.type.bits:
            return original
    if op.name == "cast" and op.type.signless is u16 and (half := _packed_half(args[0])) is not None:
        return half
    if op.name in ("and", "or") and args[1].bits in (0, op.type.mask):
        constant_wins = bool(args[1].bits) == (op.name == "or")  # as in x | -1 and x & 0
        return args[1] if constant_wins else args[0]
    if op.name in ("add", "shl", "shr") and not op.type.is_float and args[1].bits == 0:
        return args[0]
    return with_args(node, args)


def _packed_half(word: Expr) -> Expr | None:
    """Of `u32(a) | u32(b) << 16` it is `a`, and of that shifted down by 16 it is `b`."""

    def unshifted(node: Expr, label: str) -> Expr | None:
        return node.args[0] if node.op.label == label and node.args[1].bits == 16 else None

    def extended(node: Expr | None) -> Expr | None:
        return node.args[0] if node is not None and node.op is _EXTENSION else None

    packed = word if (above := unshifted(word, "shr_u32")) is None else above
    for first, second in (packed.args, packed.args[::-1]) if packed.op.label == "or_u32" else ():
        low, high = extended(first), extended(unshifted(second, "shl_u32"))
        if low is not None and high is not None:
            return low if above is None else high
    return None
