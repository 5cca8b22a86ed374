"""The text on cards."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from saturate.egraph.graph import Graph
from saturate.ir.expr import Expr, from_bits, make, redeclared, var
from saturate.ir.facts.floats import _value
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import Facts
from saturate.ir.opcode import Opcode
from saturate.ir.text.printer import describe
from saturate.ir.types import DType

WIDTH = 44


def free_prefix(prefix: str, leaves: Iterable[Expr]) -> str:
    """A prefix that, before a number, is no input's name."""
    names = {leaf.name for leaf in leaves if leaf.name}
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in names):
        prefix += "_"
    return prefix


def class_prefix(graph: Graph) -> str:
    """What stands before a class's number, as in `e7`."""
    return free_prefix("e", (leaf for leaf, _ in graph.leaves))


def operation(op: Opcode, operands: Sequence[Expr | str]) -> str:
    """One operator on leaves and named values, each read at the type that the operator gives it."""

    def stand_in(operand: Expr | str, type_: DType) -> Expr:
        if isinstance(operand, str):
            return var(operand, type_)
        return redeclared(operand, type_) if operand.bits is None else from_bits(operand.bits, type_)

    return _described(make(op, *map(stand_in, operands, op.operands)))


@lru_cache(maxsize=1 << 14)
def _described(expr: Expr) -> str:
    """Most nodes read the same in each iteration."""
    return describe(expr, WIDTH)


def type_and_range(type_: DType, facts: Facts) -> str:
    """The range is left out where it says nothing."""
    if isinstance(facts, Bits):
        least, most = facts.interval(type_)
        return type_.name if most - least == type_.mask else f"{type_} [{least}, {most}]"
    if facts.low > facts.high:
        return f"{type_} NaN"
    low, high = (_value(rank, type_) for rank in (facts.low, facts.high))
    if (low, high) == (-math.inf, math.inf):
        return type_.name
    return f"{type_} [{low:.5g}, {high:.5g}]" + (" or NaN" if facts.may_be_nan else "")


def signless_type_and_range(type_: DType, facts: Facts) -> str:
    """For a class, which has bits but no sign: read at the sign that gives the shorter range."""
    is_negative = isinstance(facts, Bits) and type_.is_integer and facts.tightest[0] < 0
    return type_and_range(type_.signed if is_negative else type_, facts)
