"""Operators whose values come from outside the program: loads from a constant memory, and pure calls."""

import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from saturate.errors import InputError, TypingError, unknown
from saturate.ir.expr import Expr, Operand, apply, bitcast, const, node_of
from saturate.ir.numerics import Array, bits_of, is_float, reinterpret
from saturate.ir.operators import OPERATORS, Operator
from saturate.ir.smtlib import Smt
from saturate.ir.special import LANE_OPERATORS, Special, lane_operator
from saturate.ir.types import DType, bool_, dtype, u32, u64
from saturate.ir.vectors import ramp


def _scrambled(seed: int, arrays: Iterable[Array]) -> Array:
    """Sixty-four bits a lane that depend on every bit of the arrays, by the mixer of SplitMix64."""
    state: Array = np.array([seed], np.uint64)
    for array in arrays:
        state = (state ^ bits_of(array)) + 0x9E3779B97F4A7C15
        state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
        state = (state ^ (state >> 27)) * 0x94D049BB133111EB
        state = state ^ (state >> 31)
    return state


def byte_addresses(result: np.dtype[Any], address: Array) -> Array:
    """A row for each address, with the addresses of the value's bytes."""
    return address[:, None] + np.arange(result.itemsize, dtype=np.uint64)


def _test_memory(result: np.dtype[Any], address: Array) -> Array:
    return _scrambled(0, [byte_addresses(result, address)]).astype(np.uint8).view(result)[:, 0]


def _stated(_: tuple[DType, ...], result: DType | None) -> DType:
    if result is None:
        raise TypingError("needs a result type")
    return result


def _loaded(operands: tuple[DType, ...], result: DType | None) -> DType:
    if operands[0] is not u64:
        raise TypingError(f"needs a u64 address, not {operands[0]}")
    if result is bool_:
        raise TypingError("can't give bool; load a u8 and compare it with 0")
    if result and result.bits == 4:
        raise TypingError(f"can't address a single {result}; load whole words of them, as {result}x8")
    return _stated(operands, result)


def _unknown_function(arity: int) -> Smt:
    template = "({unknown} " + " ".join(f"{{{k}}}" for k in range(arity)) + ")"
    return Smt(template, float=template)


OPERATORS["load"] = Special(
    "load", 1, _loaded, _test_memory, _unknown_function(1), signless=True, scope="extension", is_opaque=True
)


def load(address: Operand, type: DType | str, index: Operand | None = None) -> Expr:
    """The little-endian value at a u64 byte address, which must be aligned. Memory never changes.

    With an `index` it is that element of the array at the address. A vector of addresses or indices gathers,
    and a vector type at one address reads adjacent elements.
    """
    type = dtype(type)
    address = address if isinstance(address, Expr) else const(address, u64)
    if address.type.element is not u64:
        raise TypingError(f"load needs a u64 address, not {address.type}")
    size = type.bits // 8
    if type.bits == 4 and type.lanes % 8 == 0 and not address.type.is_vector:
        if index is not None:
            raise TypingError(
                f"an index counts elements, and a {type.element} has no address; add bytes instead"
            )
        return bitcast(load(address, u32.with_lanes(type.lanes // 8)), type)
    if index is not None:
        index = index if isinstance(index, Expr) else const(index, "i64")
        if not index.type.is_integer:
            raise TypingError(f"load needs an integer index, not {index.type}")
        offset = u64(index) if index.bits is None else const(int(index.value or 0) & u64.mask, u64)
        address += offset * size if size > 1 else offset
    if not type.is_vector or address.type.is_vector:
        return apply("load", address, type=type if type.is_vector else type.with_lanes(address.type.lanes))
    words, spare = divmod(size * type.lanes, 4)
    if size < 4 and words and not spare:
        return bitcast(load(address, u32.with_lanes(words)), type)
    return apply("load", ramp(address, size, type.lanes), type=type)


load_memory = load
"""The public name of `load`, because `saturate.load` reads a file."""


@cache
def _caller(function: str, arity: int) -> Operator:
    def stand_in(result: np.dtype[Any], *args: Array) -> Array:
        one_nan = (np.where(np.isnan(x), x.dtype.type(np.nan), x) if is_float(x) else x for x in args)
        bits = _scrambled(zlib.crc32(ascii(function).encode()), one_nan)
        return reinterpret(result, (bits & 1 if result.kind == "b" else bits).astype(f"u{result.itemsize}"))

    traits: dict[str, Any] = {"is_opaque": True, "function": function, "origin": (_caller, (function, arity))}
    return Special("call", arity, _stated, stand_in, _unknown_function(arity), scope="extension", **traits)


def call(function: str, *args: Operand, type: DType | str | None = None) -> Expr:
    """A pure function that is known only by name: equal arguments give equal results.

    The result has the first argument's type unless `type` says otherwise. On vectors it applies lane by lane.
    """
    return node_of(any_operator("call", len(args), function), args, None if type is None else dtype(type))


def any_operator(name: object, arity: int, function: object = None) -> Operator:
    """The operator that a file means by a name, a number of operands and, for a call, a function's name."""
    if name == "call":
        if not isinstance(function, str) or not function:
            raise InputError(f"a call needs the name of its function, not {function!r}")
        if not arity:
            raise InputError(f"the call of {function!r} needs an argument; without one it is an input")
        return _caller(function, arity)
    if isinstance(name, str) and name in LANE_OPERATORS:
        return lane_operator(name, arity)
    if not (isinstance(name, str) and name in OPERATORS and OPERATORS[name].scope != "machine"):
        known = [key for key, entry in OPERATORS.items() if entry.scope != "machine"]
        raise InputError(unknown("operator", name, [*known, *LANE_OPERATORS, "call"]))
    return OPERATORS[name]
