"""Operators whose values come from outside the program: loads from a memory that never changes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from saturate.errors import TypingError
from saturate.ir.expr import Expr, Operand, apply, const
from saturate.ir.numerics import Array, bits_of
from saturate.ir.opcode import Opaque
from saturate.ir.operators import OPERATORS
from saturate.ir.smtlib import Smt
from saturate.ir.types import DType, bool_, dtype, u64


def scrambled(seed: int, arrays: Iterable[Array]) -> Array:
    """Sixty-four bits a lane that depend on every bit of the arrays, by the mixer of SplitMix64."""
    state = np.array([seed], np.uint64)
    for array in arrays:
        state = (state ^ bits_of(array)) + 0x9E3779B97F4A7C15
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
        state = (state ^ state >> 27) * 0x94D049BB133111EB
        state = state ^ state >> 31
    return state


def byte_addresses(result: np.dtype[Any], address: Array) -> Array:
    return address[:, None] + np.arange(result.itemsize, dtype=np.uint64)


def _test_memory(result: np.dtype[Any], address: Array) -> Array:
    return scrambled(0, [byte_addresses(result, address)]).astype(np.uint8).view(result)[:, 0]


def _load_typing(operands: tuple[DType, ...], result: DType | None) -> DType:
    if operands[0] is not u64:
        raise TypingError(f"needs a u64 address, not {operands[0]}")
    if result is None:
        raise TypingError("needs a result type")
    if result is bool_:
        raise TypingError("can't give bool; load a u8 and compare it with 0")
    return result


OPERATORS["load"] = Opaque(
    "load", 1, _load_typing, _test_memory, Smt("({unknown} {0})"), signless=True, scope="extension"
)


def load(address: Operand, type: DType | str) -> Expr:
    """The little-endian value at a u64 byte address, which must be a multiple of the value's size."""
    return apply("load", address if isinstance(address, Expr) else const(address, u64), type=dtype(type))
