"""An opcode is an operator at particular types, such as `add` on two u32."""

from __future__ import annotations

import re
import zlib
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from saturate.errors import TypingError
from saturate.ir.numerics import Array, bits_of, cast, is_float
from saturate.ir.operators import Operator, operator
from saturate.ir.special import Special
from saturate.ir.types import DType, bool_, f32

_ON_BITS = ("select", "neg", "abs", "copysign")


class Opcode:
    """There is one object for each operator and signature, so `is` compares them. Get it from `opcode`."""

    def __init__(self, operator: Operator, operands: tuple[DType, ...], type: DType) -> None:
        self.operator, self.operands, self.type = operator, operands, type
        self.name, self.commutative = operator.name, operator.commutative
        special = operator if isinstance(operator, Special) else None
        self.is_opaque = bool(special and special.is_opaque)
        self.function = special.function if special else None
        self.is_lanewise = not (special and special.crosses_lanes) and all(
            operand.lanes == type.lanes for operand in operands
        )
        """Each lane of its result comes from that lane of its operands alone."""
        self.has_storage = any(t.is_storage for t in (*operands, type))
        has_vector = any(t.is_vector for t in (*operands, type))
        self.is_plain = not (special or type.is_wild or has_vector or self.has_storage)
        """It is scalar arithmetic as machines do it: no vector, load, call, storage float or wild type."""
        self.states_type = operator.converts or self.is_opaque
        """The result type doesn't follow from the operands'."""
        self.label = "_".join([self.name, *(t.name for t in dict.fromkeys((*operands, type)))])
        if self.function:  # a label is a symbol for egglog and the solvers, and no two opcodes share one
            escaped = re.sub("[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}_", self.function)
            self.label = ".".join([self.name, escaped, *(t.name for t in (*operands, type))])
        self.digest = zlib.crc32(self.label.encode())

    def __repr__(self) -> str:
        return self.label

    def __reduce__(self) -> tuple[Any, ...]:
        return opcode, (self.operator, self.operands, self.type)

    @cached_property
    def scalar(self) -> Opcode:
        """What a lanewise opcode does to each lane."""
        return opcode(self.operator, tuple(type_.element for type_ in self.operands), self.type.element)

    @cached_property
    def signless(self) -> Opcode | None:
        """The one opcode for all that do the same to bits: `add` on i32 gives `add` on u32.

        None if it leaves the bits as they are, as a cast from i32 to u32 does.
        """
        operands, result = self.operands, self.type
        if self.operator.converts and operands[0].signless is result.signless:
            return None
        if self.name == "cast" and operands[0].is_integer and not result.is_float:
            source = operands[0] if result.bits > operands[0].bits else operands[0].signless
            return opcode(self.operator, (source,), result.signless)
        if self.operator.signless or (self.name == "cast" and operands[0] is bool_):
            return opcode(self.operator, tuple(type_.signless for type_ in operands), result.signless)
        return self

    @cached_property
    def is_through_f32(self) -> bool:
        """Whether it is arithmetic on storage floats, which means: widen to f32, compute, and round back."""
        keeps_type = self.states_type or self.operator.scope == "condition" or self.name in _ON_BITS
        return self.has_storage and not keeps_type

    def compute(self, *args: Array) -> Array:
        """The NumPy meaning. The caller silences NumPy's warnings."""
        arguments = self._arguments(args)
        if self.is_through_f32:
            arguments = [cast(f32.numpy, x) if is_float(x) else x for x in arguments]
        result: Array = self.operator.numpy(*arguments)
        return cast(self.type.numpy, result) if self.is_through_f32 else result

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
        inferred = _result_type(entry, operands, result)
    except TypingError as error:
        raise TypingError(f"{entry.name} {error}") from None
    if result is not None and result is not inferred:
        raise TypingError(f"{entry.name} gives {inferred} here, not {result}")
    return _OPCODES.setdefault((entry, operands, inferred), Opcode(entry, operands, inferred))


def _result_type(entry: Operator, operands: tuple[DType, ...], result: DType | None) -> DType:
    counts = {type_.lanes for type_ in (*operands, result) if type_}
    if counts == {1} or not counts or (isinstance(entry, Special) and entry.crosses_lanes):
        return entry.typing(operands, result)
    if entry.name == "const":
        raise TypingError("is a scalar; broadcast it")
    if len(counts) == 1:
        elements = tuple(type_.element for type_ in operands)
        return entry.typing(elements, result and result.element).with_lanes(counts.pop())
    if entry.name != "bitcast" or result is None:
        listed = " and ".join(dict.fromkeys(type_.name for type_ in (*operands, result) if type_))
        raise TypingError(f"needs one number of lanes, not {listed}")
    [source] = operands
    if source.bits * source.lanes != result.bits * result.lanes or 1 in (source.bits, result.bits):
        raise TypingError(f"needs numbers of one total width, not {source} and {result}")
    return result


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
