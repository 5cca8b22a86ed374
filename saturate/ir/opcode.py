"""An operator at particular types."""

from __future__ import annotations

import zlib
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from saturate.errors import TypingError
from saturate.ir.numerics import Array, bits_of
from saturate.ir.operators import Operator, operator
from saturate.ir.types import DType, bool_


class Opaque(Operator):
    """The caller states its result type, it never folds, and to the prover it is an unknown function.

    Its `numpy` takes the result's dtype first. It is a fixed pseudo-random stand-in, for testing.
    """


class Opcode:
    """There is one object for each operator and signature, so `is` compares them. Get it from `opcode`."""

    def __init__(self, operator: Operator, operands: tuple[DType, ...], type: DType) -> None:
        self.operator, self.operands, self.type = operator, operands, type
        self.name, self.commutative = operator.name, operator.commutative
        self.is_opaque = isinstance(operator, Opaque)
        self.states_type = operator.converts or self.is_opaque
        """The result type doesn't follow from the operands'."""
        self.label = "_".join([self.name, *(t.name for t in dict.fromkeys((*operands, type)))])
        self.digest = zlib.crc32(self.label.encode())

    def __repr__(self) -> str:
        return self.label

    def __reduce__(self) -> tuple[Any, ...]:
        return opcode, (self.operator, self.operands, self.type)

    @cached_property
    def signless(self) -> Opcode | None:
        """The opcode that stands for all with this one's effect on bits; None if it has no effect."""
        operands, result = self.operands, self.type
        if self.operator.converts and operands[0].signless is result.signless:
            return None
        if self.name == "cast" and operands[0].is_integer and not result.is_float:
            source = operands[0] if result.bits > operands[0].bits else operands[0].signless
            return opcode(self.operator, (source,), result.signless)
        if self.operator.signless or (self.name == "cast" and operands[0] is bool_):
            return opcode(self.operator, tuple(type_.signless for type_ in operands), result.signless)
        return self

    def compute(self, *args: Array) -> Array:
        """The NumPy meaning. The caller silences NumPy's warnings."""
        result: Array = self.operator.numpy(*self._arguments(args))
        return result

    def unspecified(self, *args: Array) -> Array | bool:
        """The lanes in which this operator leaves its result open."""
        test = self.operator.unspecified
        return test(*self._arguments(args)) if test else False

    def _arguments(self, args: tuple[Array, ...]) -> list[Any]:
        # In a signless DAG an operand may have the right bits under the other sign.
        typed = [arg.view(type_.numpy) for arg, type_ in zip(args, self.operands, strict=True)]
        return [self.type.numpy, *typed] if self.states_type else typed


_OPCODES: dict[tuple[Operator, tuple[DType, ...], DType], Opcode] = {}


@cache
def opcode(name: str | Operator, operands: tuple[DType, ...], result: DType | None = None) -> Opcode:
    """The operator at these types. Raises TypingError if it has no such signature."""
    entry = name if isinstance(name, Operator) else operator(name)
    if len(operands) != entry.arity:
        raise TypingError(f"{entry.name} takes {entry.arity} operands, not {len(operands)}")
    try:
        inferred = entry.typing(operands, result)
    except TypingError as error:
        raise TypingError(f"{entry.name} {error}") from None
    if result is not None and result is not inferred:
        raise TypingError(f"{entry.name} gives {inferred} here, not {result}")
    return _OPCODES.setdefault((entry, operands, inferred), Opcode(entry, operands, inferred))


def lane(bits: int, type_: DType) -> Array:
    """A bit pattern as an array of one lane."""
    return np.array([bits], type_.unsigned.numpy).view(type_.numpy)


@lru_cache(maxsize=1 << 15)
def fold(op: Opcode, *operands: int) -> int | None:
    """The result's bits from the operands' bits; None where the result is unspecified or opaque."""
    if op.is_opaque:
        return None
    args = list(map(lane, operands, op.operands))
    with np.errstate(all="ignore"):
        if op.operator.unspecified and np.any(op.unspecified(*args)):
            return None
        return int(bits_of(op.compute(*args))[0])
