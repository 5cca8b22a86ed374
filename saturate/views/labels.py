"""The text on cards."""

import re
from collections.abc import Iterable, Sequence

from saturate.analysis.facts import Facts, anything
from saturate.analysis.floats import Reals, _value
from saturate.ir.expr import Expr, from_bits, make, var
from saturate.ir.opcode import Opcode
from saturate.ir.types import DType
from saturate.language.printer import describe

WIDTH = 44


def free_prefix(prefix: str, leaves: Iterable[Expr]) -> str:
    """A prefix that, before a number, is no input's name."""
    names = {leaf.name for leaf in leaves if leaf.name}
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in names):
        prefix += "_"
    return prefix


def operation(op: Opcode, operands: Sequence[Expr | str]) -> str:
    """One operator on leaves and named values, each read at the type that the operator gives it."""

    def stand_in(operand: Expr | str, type_: DType) -> Expr:
        if isinstance(operand, str):
            return var(operand, type_)
        return var(str(operand.name), type_) if operand.bits is None else from_bits(operand.bits, type_)

    return describe(make(op, *map(stand_in, operands, op.operands)), WIDTH)


def type_and_range(type_: DType, facts: Facts) -> str:
    """The range is left out where it says nothing."""
    whole = anything(type_)
    if (facts.low, facts.high) == (whole.low, whole.high) and (
        isinstance(facts, Reals) or facts.tightest == (facts.low, facts.high)
    ):
        return type_.name
    if isinstance(facts, Reals):
        if facts.low > facts.high:
            return f"{type_} NaN"
        low, high = (f"{_value(rank, type_):.5g}" for rank in (facts.low, facts.high))
        return f"{type_} [{low}, {high}]" + (" or NaN" if facts.may_be_nan else "")
    least, most = facts.interval(type_) if type_.is_signed else facts.tightest
    return f"{type_} [{least}, {most}]"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
