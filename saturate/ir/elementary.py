"""The functions of C's library that GPUs build from a few instructions, and `med3` and `dot2`."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from saturate.ir import functions
from saturate.ir.derived import derived
from saturate.ir.expr import Expr, apply, bitcast
from saturate.ir.functions import exp2, fma, log2, maximum, minimum, rcp, select, trunc
from saturate.ir.lanes import split
from saturate.ir.numerics import Array, is_float
from saturate.ir.smtlib import Smt
from saturate.ir.types import DType, f16, f32, f64, i32, u32

LOG2_E = math.log2(math.e)


def _in_f32_at_least(definition: Callable[..., Expr]) -> Callable[..., Expr]:
    """A narrower float is widened first, because its working values would be too coarse."""

    @wraps(definition)
    def widened(x: Expr, *rest: Expr) -> Expr:
        if x.type.bits >= 32:
            return definition(x, *rest)
        return x.type(apply(definition.__name__, *(f32(y) if y.type.is_float else y for y in (x, *rest))))

    return widened


@derived(None, result=None)
@_in_f32_at_least
def exp(x: Expr) -> Expr:
    return exp2(x * LOG2_E)


@derived(None, result=None)
@_in_f32_at_least
def log(x: Expr) -> Expr:
    return log2(x) * math.log(2)


@derived(None, result=None)
@_in_f32_at_least
def tanh(x: Expr) -> Expr:
    """Near 0 the formula cancels, and x itself is nearer."""
    is_small = abs(x) < 2.0 ** -(x.type.format.mantissa_bits // 3)
    return select(is_small, x, fma(rcp(exp2(x * (2 * LOG2_E)) + 1.0), -2.0, 1.0))


@derived(None, None, result=None)
@_in_f32_at_least
def pow(x: Expr, y: Expr) -> Expr:
    return exp2(y * log2(x))


def pow_as_in_c(x: Expr, y: Expr) -> Expr:
    """`pow` with the special cases of C's: a negative base to a whole power, x ** 0 and 1 ** y."""
    is_whole, half = trunc(y) == y, y * 0.5
    size = select((y == 0) | (abs(x) == 1), 1.0, functions.pow(abs(x), y))
    signed = select(is_whole & (trunc(half) != half), functions.copysign(size, select(x == x, x, 0.0)), size)
    return select((x < 0) & (x > -math.inf) & ~is_whole, math.nan, signed)


def _power_of_two(n: Expr, type_: DType) -> Expr:
    """For an `n` that is the exponent of a normal number."""
    word = u32(n + type_.format.bias) << (type_.format.mantissa_bits % 32)
    return bitcast(functions.pair(0, word) if type_ is f64 else word, type_)


@derived(None, i32, result=None)
@_in_f32_at_least
def ldexp(x: Expr, n: Expr) -> Expr:
    """Three factors span all exponents. The largest comes last, so an earlier rounding only precedes a 0."""
    bias, steps = x.type.format.bias, list[Expr]()
    for _ in range(3):
        steps.append(minimum(maximum(n, 1 - bias), bias))
        n -= steps[-1]
    for step in reversed(steps):
        x *= _power_of_two(step, x.type)
    return x


@derived(None, None, result=None, unspecified=lambda x, sign: np.isnan(sign))
def copysign(x: Expr, sign: Expr) -> Expr:
    word, mask = x.type.unsigned, x.type.format.sign_mask
    return bitcast((bitcast(x, word) & (mask - 1)) | (bitcast(sign, word) & mask), x.type)


def _has_both_zeros(*args: Array) -> Any:
    if not is_float(args[0]):
        return False
    has_negative, has_positive = (
        np.any(np.broadcast_arrays(*((x == 0) & (np.signbit(x) == sign) for x in args)), axis=0)
        for sign in (True, False)
    )
    return has_negative & has_positive


@derived(None, None, None, result=None, kinds=("int", "uint", "float"), unspecified=_has_both_zeros)
def med3(a: Expr, b: Expr, c: Expr) -> Expr:
    """With constants for `b` and `c`, what is left is a clamp."""
    low, high = minimum(b, c), maximum(b, c)
    if a.type.is_integer:
        return maximum(low, minimum(high, a))
    return select((b != b) | (c != c), minimum(a, low), minimum(maximum(a, low), high))


# AMD doesn't publish how its instructions round, so these are only models of them.
_dot_product = derived(u32, u32, f32, result=f32, approximate=True, smt=Smt(float="({unknown} {0} {1} {2})"))


@_dot_product
def dot2(a: Expr, b: Expr, addend: Expr) -> Expr:
    for x, y in zip(split(a, f16), split(b, f16), strict=True):
        addend = fma(f32(x), f32(y), addend)
    return addend


@_dot_product
def dot2_bf16(a: Expr, b: Expr, addend: Expr) -> Expr:
    for x, y in ((a << 16, b << 16), (a & 0xFFFF0000, b & 0xFFFF0000)):
        addend += bitcast(x, f32) * bitcast(y, f32)
    return addend
