"""Ranges and precision of floats, and how each operator carries them on."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from saturate.ir.facts import integers
from saturate.ir.facts.integers import Bits, truth
from saturate.ir.opcode import Opcode, fold, opcode
from saturate.ir.types import DType

NEGATIVE_ZERO, POSITIVE_ZERO = -1, 0
"""The ranks of the zeros."""


class Reals(NamedTuple):
    """Facts about a float: its range, whether it may be NaN, and how precise it is.

    The range is in ranks, which number the floats but NaN in order: +0 is 0, -0 is -1, and `~` negates.
    """

    low: int
    high: int
    may_be_nan: bool
    digits: int
    """A finite value has at most this many significant bits, ..."""
    grain: int
    """... is a multiple of 2**grain, ..."""
    ceiling: int
    """... and is less than 2**ceiling in magnitude."""
    constant: int | None = None
    """Its bit pattern, if that is known."""

    def admits(self, bits: int, type_: DType) -> bool:
        if math.isnan(value := type_.decode(bits)):
            return self.may_be_nan
        digits, grain, ceiling = _precision(value)
        is_precise = digits <= self.digits and grain >= self.grain and ceiling <= self.ceiling
        return self.low <= rank(bits, type_) <= self.high and (is_precise or not digits)


def rank(bits: int, type_: DType) -> int:
    sign = 1 << (type_.bits - 1)
    return bits if bits < sign else sign - bits - 1


def _bits(rank: int, type_: DType) -> int:
    return rank if rank >= 0 else (1 << (type_.bits - 1)) - rank - 1


def _value(rank: int, type_: DType) -> float:
    return type_.decode(_bits(rank, type_))


def _precision(value: float) -> tuple[int, int, int]:
    """The digits, grain and ceiling of one value: 6.0 is 0b110, so it has (2, 1, 3)."""
    if not value or not math.isfinite(value):
        return 0, 0, 0
    numerator, denominator = abs(value).as_integer_ratio()
    grain = (numerator & -numerator).bit_length() - denominator.bit_length()
    ceiling = math.frexp(value)[1]
    return ceiling - grain, grain, ceiling


@cache
def anything(type_: DType) -> Reals:
    format_ = type_.format
    top = type_.encode(math.inf if format_.has_infinities else format_.largest)
    return Reals(~top, top, format_.has_nan, format_.digits, format_.grain, format_.ceiling)


def exactly(bits: int, type_: DType) -> Reals:
    if math.isnan(value := type_.decode(bits)):
        return Reals(0, 0, True, 0, 0, 0, bits)
    return Reals(rank(bits, type_), rank(bits, type_), False, *_precision(value), bits)


def _reals(type_: DType, low: int, high: int, may_be_nan: bool, *precision: int) -> Reals:
    """Facts tightened by the type and by each other.

    `precision` is digits, grain and ceiling. Without it, the type's own are taken.
    """
    if low == high and not may_be_nan:
        return exactly(_bits(low, type_), type_)
    most = anything(type_)
    digits, grain, ceiling = precision or most[3:6]
    if most.low < low and high < most.high:
        ceiling = min(ceiling, math.frexp(_value(max(~low, high), type_))[1])
    if (nearest := max(low, ~high)) > POSITIVE_ZERO and nearest < most.high:
        grain = max(grain, math.frexp(_value(nearest, type_))[1] - most.digits)
    grain, ceiling = max(grain, most.grain), min(ceiling, most.ceiling)
    return Reals(low, high, may_be_nan, max(min(digits, most.digits, ceiling - grain), 0), grain, ceiling)


def meet(a: Reals, b: Reals, type_: DType) -> Reals:
    low, high = max(a.low, b.low), min(a.high, b.high)
    if a.constant is not None or b.constant is not None or low > high:
        return b if a.constant is None and b.constant is not None else a
    precision = min(a.digits, b.digits), max(a.grain, b.grain), min(a.ceiling, b.ceiling)
    return _reals(type_, low, high, a.may_be_nan and b.may_be_nan, *precision)


def join(a: Reals, b: Reals, type_: DType) -> Reals:
    precision = max(a.digits, b.digits), min(a.grain, b.grain), max(a.ceiling, b.ceiling)
    return _reals(type_, min(a.low, b.low), max(a.high, b.high), a.may_be_nan or b.may_be_nan, *precision)


TRANSFERS: dict[str, Callable[..., Reals | Bits]] = {}
"""By operator name, for opcodes with a float operand or result."""


def _transfer[F: Callable[..., Reals | Bits]](function: F) -> F:
    TRANSFERS[function.__name__.strip("_")] = function
    return function


def _corners(op: Opcode, *operands: Reals) -> tuple[int, int]:
    """The range of an operator that is monotone in each operand."""
    ends = [
        (_bits(x.low, type_), _bits(x.high, type_)) for x, type_ in zip(operands, op.operands, strict=True)
    ]
    return _span(op, itertools.product(*ends))


def _span(op: Opcode, points: Iterable[tuple[int, ...]]) -> tuple[int, int]:
    """The least and greatest rank of the results at these operands' bits; the whole range if one is NaN."""
    most = anything(op.type)
    ranks = [rank(fold(op, *point) or 0, op.type) for point in points]
    has_nan = min(ranks) < most.low or max(ranks) > most.high
    return (most.low, most.high) if has_nan else (min(ranks), max(ranks))


def _may_be_infinite(a: Reals, type_: DType) -> bool:
    return a.low == anything(type_).low or a.high == anything(type_).high


def _may_be_zero(a: Reals) -> bool:
    return a.low <= POSITIVE_ZERO and a.high >= NEGATIVE_ZERO


@_transfer
def _neg(op: Opcode, a: Reals) -> Reals:
    return _reals(op.type, ~a.high, ~a.low, *a[2:6])


@_transfer
def _abs(op: Opcode, a: Reals) -> Reals:
    return _reals(op.type, max(a.low, ~a.high, POSITIVE_ZERO), max(a.high, ~a.low), *a[2:6])


def _sum(op: Opcode, a: Reals, b: Reals) -> Reals:
    may_be_nan = (
        a.may_be_nan or b.may_be_nan or (_may_be_infinite(a, op.type) and _may_be_infinite(b, op.type))
    )
    precision = op.type.format.digits, min(a.grain, b.grain), max(a.ceiling, b.ceiling) + 2
    return _reals(op.type, *_corners(op, a, b), may_be_nan, *precision)


TRANSFERS["add"] = TRANSFERS["sub"] = _sum


@_transfer
def _add_fits(op: Opcode, a: Reals, b: Reals) -> Bits:
    most, grain = anything(op.operands[0]), min(a.grain, b.grain)
    is_normal = grain >= most.grain + most.digits - 1  # a subnormal sum may be flushed
    ceiling = max(a.ceiling, b.ceiling) + 1
    if (
        not (_may_be_infinite(a, op.operands[0]) or _may_be_infinite(b, op.operands[0]))
        and ceiling < most.ceiling
    ):
        ceiling = _sum(
            opcode("add", op.operands), a, b
        ).ceiling  # what rounds to less than a power of two is less
    return truth(is_normal and ceiling - grain <= most.digits and ceiling < most.ceiling, False)


def _product_digits(a: Reals, b: Reals) -> int:
    return a.digits + b.digits - (min(a.digits, b.digits) == 1)


@_transfer
def _mul(op: Opcode, a: Reals, b: Reals) -> Reals:
    is_invalid = any(_may_be_zero(x) and _may_be_infinite(y, op.type) for x, y in ((a, b), (b, a)))
    may_round_up = (
        _product_digits(a, b) > anything(op.type).digits or a.grain + b.grain < anything(op.type).grain
    )
    precision = _product_digits(a, b), a.grain + b.grain, a.ceiling + b.ceiling + may_round_up
    return _reals(op.type, *_corners(op, a, b), a.may_be_nan or b.may_be_nan or is_invalid, *precision)


@_transfer
def _mul_fits(op: Opcode, a: Reals, b: Reals) -> Bits:
    most = anything(op.operands[0])
    is_normal = a.grain + b.grain >= most.grain + most.digits - 1  # a subnormal product may be flushed
    return truth(
        is_normal and _product_digits(a, b) <= most.digits and a.ceiling + b.ceiling <= most.ceiling, False
    )


def _extreme(op: Opcode, a: Reals, b: Reals) -> Reals:
    pick = min if op.name == "min" else max
    low, high = pick(a.low, b.low), pick(a.high, b.high)
    for loser, winner in ((a, b), (b, a)):
        if loser.may_be_nan:
            low, high = min(low, winner.low), max(high, winner.high)
    either = join(a, b, op.type)
    low = max(NEGATIVE_ZERO if low == POSITIVE_ZERO else low, either.low)  # either zero may win
    high = min(POSITIVE_ZERO if high == NEGATIVE_ZERO else high, either.high)
    return _reals(op.type, low, high, a.may_be_nan and b.may_be_nan, *either[3:6])


TRANSFERS["min"] = TRANSFERS["max"] = _extreme


def _whole(op: Opcode, a: Reals) -> Reals:
    return _reals(op.type, *_corners(op, a), a.may_be_nan, a.digits, max(a.grain, 0), max(a.ceiling, 0) + 1)


TRANSFERS["floor"] = TRANSFERS["trunc"] = TRANSFERS["ceil"] = TRANSFERS["rint"] = _whole


def _bounds(op: Opcode, a: Reals) -> tuple[float, float]:
    return _value(a.low, op.operands[0]), _value(a.high, op.operands[0])


@_transfer
def _lt(op: Opcode, a: Reals, b: Reals) -> Bits:
    first, second = _bounds(op, a), _bounds(op, b)
    return truth(first[1] < second[0] and not (a.may_be_nan or b.may_be_nan), first[0] >= second[1])


@_transfer
def _le(op: Opcode, a: Reals, b: Reals) -> Bits:
    first, second = _bounds(op, a), _bounds(op, b)
    return truth(first[1] <= second[0] and not (a.may_be_nan or b.may_be_nan), first[0] > second[1])


@_transfer
def _eq(op: Opcode, a: Reals, b: Reals) -> Bits:
    below, above = _le(op, a, b), _le(op, b, a)
    return truth(below == above == integers.TRUE, integers.FALSE in (below, above))


@_transfer
def _ne(op: Opcode, a: Reals, b: Reals) -> Bits:
    same = _eq(op, a, b)
    return truth(same == integers.FALSE, same == integers.TRUE)


@_transfer
def _cast(op: Opcode, a: Reals | Bits) -> Reals | Bits:
    source, result = op.operands[0], op.type
    if isinstance(a, Bits):
        low, high = a.interval(source)
        length = max(-low, high).bit_length()
        span = _span(op, [(low & source.mask,), (high & source.mask,)])
        return _reals(result, *span, False, length, a.trailing_zeros, length + 1)
    if result.is_float:
        may_round_up = not result.format.holds(source.format)
        return _reals(result, *_corners(op, a), a.may_be_nan, a.digits, a.grain, a.ceiling + may_round_up)
    least, most = _bounds(op, a)
    if not result.is_integer or a.may_be_nan or least <= result.min - 1 or most >= result.max + 1:
        return integers.anything(result.bits)
    return integers.within(result.bits, (int(least), int(most)))


@_transfer
def _bitcast(op: Opcode, a: Reals | Bits) -> Reals | Bits:
    type_ = op.type
    if isinstance(a, Bits):
        return _reals(type_, a.low, a.high, False) if a.high <= anything(type_).high else anything(type_)
    if type_.is_float:
        return a
    is_positive = a.low >= POSITIVE_ZERO and not a.may_be_nan
    return integers.within(type_.bits, (a.low, a.high)) if is_positive else integers.anything(type_.bits)
