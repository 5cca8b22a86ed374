"""Small integer arithmetic on the float unit.

The bits of an integer below 2048 are the f16 that is 2**-24 times as large, and the low bits of an f32 from
2**23 up to 2**24 are the integer by which it exceeds 2**23. Where f16 subnormals are kept and fma is cheaper
than a multiply or a shift, that makes one instruction of each multiply-add and of each division.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, const, var
from saturate.ir.facts.known import bits_known
from saturate.ir.functions import select
from saturate.ir.signless import build, convert
from saturate.ir.types import f16, f32, i32, u16, u32

LIMIT = 2048
UNIT = 2.0**-24
MANTISSA = 1 << 23
EXPONENT_BITS = f32.encode(MANTISSA)

type Terms = Sequence[tuple[Expr, int]]


def is_small(x: Expr) -> bool:
    return bits_known(x).high < LIMIT


def _tiny(x: Expr) -> Expr:
    return convert(convert(convert(x, u32, u16), u16, f16, "bitcast"), f16, f32)


def _from_tiny(value: Expr) -> Expr:
    return convert(convert(convert(value, f32, f16), f16, u16, "bitcast"), u16, u32)


def _in_mantissa(x: Expr) -> Expr:
    return convert(build("or", u32, x, EXPONENT_BITS), u32, f32, "bitcast")


def _accumulated(total: Expr, terms: Terms, scale: float) -> Expr:
    for x, k in terms:
        total = build("fma", f32, _tiny(x), const(k * scale, f32), total)
    return total


def _stays_exact(terms: Terms, start: int) -> bool:
    return sum(abs(k) * bits_known(x).high for x, k in terms) + abs(start) < MANTISSA


def whole_sum(terms: Terms, constant: int, base: Expr | None, interval: tuple[int, int]) -> Expr | None:
    """base + constant + the small terms, given the interval of that sum, with no integer work after it."""
    low, high = interval
    start = constant if base is None else bits_known(base).high
    if low < 0 or not _stays_exact(terms, start) or (base is not None and constant):
        return None
    if high < LIMIT and (base is None or is_small(base)):
        return _from_tiny(
            _accumulated(const(constant * UNIT, f32) if base is None else _tiny(base), terms, 1)
        )
    if high > u16.max:
        return None
    total = const(MANTISSA + constant, f32) if base is None else _in_mantissa(base)
    return build("and", u32, convert(_accumulated(total, terms, 1 / UNIT), f32, u32, "bitcast"), u16.max)


def offset_sum(terms: Terms, constant: int) -> tuple[Expr, int] | None:
    """An expression for the small terms, and what must still be added to it to take in the constant."""
    low = sum(min(k * bound for bound in bits_known(x)[:2]) for x, k in terms)
    high = sum(max(k * bound for bound in bits_known(x)[:2]) for x, k in terms)
    for inside in (constant, 0, -low):
        if (whole := whole_sum(terms, inside, None, (low + inside, high + inside))) is not None:
            return whole, constant - inside
        if low + inside >= -(1 << 15) and high + inside < 1 << 15:
            total = _accumulated(const(1.5 * MANTISSA + inside, f32), terms, 1 / UNIT)
            raised = build("shl", u32, convert(total, f32, u32, "bitcast"), 16)
            return build("shr", i32, raised, 16), constant - inside
    if not _stays_exact(terms, low):
        return None
    total = _accumulated(const(MANTISSA - low, f32), terms, 1 / UNIT)
    return convert(total, f32, u32, "bitcast"), constant + low - EXPONENT_BITS


_DIVIDEND = var("dividend", u32)


def quotients(x: Expr, scale: int, offset: int, c: int) -> Iterator[Expr]:
    """(scale * x + offset) // c as one fma that rounds to f16, where that is exact for all x."""
    low, high = bits_known(x)[:2]
    if scale <= 0 or high >= MANTISSA or scale * low + offset < 0 or (scale * high + offset) // c >= LIMIT:
        return
    # The result is monotone in x, so it is enough to be right on both sides of each step.
    steps = -((offset - np.arange((scale * high + offset) // c + 1) * c) // scale)
    points = np.concatenate([steps - 1, steps, [high]]).clip(low, high)
    slope = float(np.float32(scale / c))
    intercept = (offset + 0.5) / c - 0.5

    def directly(dividend: Expr) -> tuple[Expr, float, float]:
        return _tiny(dividend), slope, intercept * UNIT

    def with_exponent(dividend: Expr) -> tuple[Expr, float, float]:
        return _in_mantissa(dividend), slope * UNIT, (intercept - MANTISSA * slope) * UNIT

    def without_exponent(dividend: Expr) -> tuple[Expr, float, float]:
        return (
            build("add", f32, _in_mantissa(dividend), const(-MANTISSA, f32)),
            slope * UNIT,
            intercept * UNIT,
        )

    for line in (directly,) if high < LIMIT else (with_exponent, without_exponent):
        [actual] = run([_rounded(*line(_DIVIDEND))], {_DIVIDEND: points.astype(np.uint32)})
        if np.array_equal(actual, (scale * points + offset) // c):
            yield _rounded(*line(x))
            return


def _rounded(x: Expr, slope: float, intercept: float) -> Expr:
    value = build("fma", f32, x, const(slope, f32), const(intercept, f32))
    return _from_tiny(select(value > 0, select(value < 1, value, 1.0), 0.0))  # lest 0 come out as -0
