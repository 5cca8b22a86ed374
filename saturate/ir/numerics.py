"""Arithmetic that NumPy lacks, on arrays of one dtype."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saturate.ir.types import FloatFormat, dtype, f64

type Array = NDArray[Any]


def width(x: Array) -> int:
    return 8 * x.itemsize


def bits_of(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


def is_float(x: Array) -> bool:
    return x.dtype.kind not in "biu"  # a float from outside NumPy, such as bfloat16, need not be of kind "f"


@cache
def format_of(floats: np.dtype[Any]) -> FloatFormat:
    return dtype(floats.name).format


def is_subnormal(x: Array) -> Array:
    result: Array = (x != 0) & (np.abs(x) < format_of(x.dtype).tiny)
    return result


def cast(to: np.dtype[Any], x: Array) -> Array:
    """A NaN becomes 0 in a format that has none."""
    if is_float(x) and format_of(x.dtype).is_storage:
        x = x.astype(np.float32)
    if to.kind not in "biu" and not format_of(to).has_nan:
        x = np.where(x != x, x.dtype.type(0), x)
    return x.astype(to)


def reinterpret(to: np.dtype[Any], x: Array) -> Array:
    """A 4-bit float takes the low bits of a byte."""
    is_nibble = to.kind not in "biu" and format_of(to).bits == 4
    return (bits_of(x) & 0xF if is_nibble else x).view(to)


def rounded_once(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """The model of a native approximation: computed in f64, then rounded to the operand's type."""
    return lambda x: function(x.astype(np.float64)).astype(x.dtype)


def to_24_bits(x: Array) -> Array:
    """An f64 cut to an f32's precision: the model of an estimate that is no better than that."""
    return ((bits_of(x) >> 29) << 29).view(x.dtype)


def divide(a: Array, b: Array) -> Array:
    result: Array = a / b if is_float(a) else (a - np.fmod(a, b)) // b
    return result


def minimum(a: Array, b: Array) -> Array:
    """A NaN loses. Of two zeros, which the language leaves open, -0 is taken as the lesser."""
    if not is_float(a):
        return np.minimum(a, b)
    return np.where((a < b) | np.isnan(b) | ((a == b) & np.signbit(a)), a, b)


def maximum(a: Array, b: Array) -> Array:
    return -minimum(-a, -b) if is_float(a) else np.maximum(a, b)


def multiply_high(a: Array, b: Array) -> Array:
    wide = f"{a.dtype.kind}8" if a.itemsize < 8 else object
    result: Array = ((a.astype(wide) * b.astype(wide)) >> width(a)).astype(a.dtype)
    return result


def count_ones(x: Array) -> Array:
    result: Array = np.bitwise_count(bits_of(x)).astype(x.dtype)
    return result


def leading_zeros(x: Array) -> Array:
    smeared = bits_of(x)
    for step in range(width(x).bit_length() - 1):
        smeared = smeared | (smeared >> (1 << step))
    return count_ones(~smeared).astype(x.dtype)


def fits(exact: Callable[[Any, Any], Any]) -> Callable[[Array, Array], Array]:
    """From an operation such as `operator.add`, a test of two arrays: in which lanes is its result exact?

    An integer result is exact unless it wraps, and a float result unless it rounds or overflows.
    """

    def float_is_exact(a: np.floating[Any], b: np.floating[Any]) -> bool:
        if not (np.isfinite(a) and np.isfinite(b)):
            return True
        result = float(exact(a, b))
        return math.isfinite(result) and Fraction(result) == exact(Fraction(float(a)), Fraction(float(b)))

    def test(a: Array, b: Array) -> Array:
        if is_float(a):
            return np.array(list(map(float_is_exact, *np.broadcast_arrays(a, b))), bool)
        wide = np.int64 if a.itemsize < 8 else object
        # A u32 product can wrap in int64, but then it is negative and so differs all the same.
        result: Array = exact(a.astype(wide), b.astype(wide)) == exact(a, b).astype(wide)
        return result.astype(bool)

    return test


def fma(a: Array, b: Array, c: Array) -> Array:
    """a * b + c, rounded once."""
    if 2 * format_of(a.dtype).digits > f64.format.digits:
        return np.array(list(map(_fma_f64, *(x.tolist() for x in np.broadcast_arrays(a, b, c)))))
    # The product is exact in f64, but the sum would round twice: to f64, then to the type. So an inexact
    # sum moves to its neighbour with an odd last bit, which is never a tie. Knuth's two-sum gives `lost`.
    product, addend = a.astype(np.float64) * b, c.astype(np.float64)
    total = product + addend
    virtual = total - product
    lost = (product - (total - virtual)) + (addend - virtual)
    to_odd = np.isfinite(total) & (lost != 0) & ((bits_of(total) & 1) == 0)
    odd: Array = np.where(to_odd, np.nextafter(total, lost * np.inf), total)
    return odd.astype(a.dtype)


def _fma_f64(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
