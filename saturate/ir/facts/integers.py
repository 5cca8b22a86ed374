"""Intervals and known bits of integers and bools, and how each operator carries them on."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from saturate.ir.opcode import Opcode
from saturate.ir.types import DType


class Bits(NamedTuple):
    """Facts about a bit pattern, read as unsigned and as signed. A bool is one bit."""

    low: int
    high: int
    signed_low: int
    signed_high: int
    zeros: int
    """A mask of the bits that are known to be 0, as `ones` is of those known to be 1."""
    ones: int

    @property
    def constant(self) -> int | None:
        return self.low if self.low == self.high else None

    def interval(self, type_: DType) -> tuple[int, int]:
        return (self.signed_low, self.signed_high) if type_.is_signed else (self.low, self.high)

    @property
    def tightest(self) -> tuple[int, int]:
        """The shorter of the two intervals."""
        is_signed = self.signed_high - self.signed_low < self.high - self.low
        return (self.signed_low, self.signed_high) if is_signed else (self.low, self.high)

    @property
    def trailing_zeros(self) -> int:
        return (~self.zeros & (self.zeros + 1)).bit_length() - 1

    def admits(self, bits: int, width: int) -> bool:
        signed = bits - ((bits >> (width - 1)) << width)
        in_range = self.low <= bits <= self.high and self.signed_low <= signed <= self.signed_high
        return in_range and not bits & self.zeros and (bits & self.ones) == self.ones


def exactly(bits: int, width: int) -> Bits:
    signed = bits - ((bits >> (width - 1)) << width)
    return Bits(bits, bits, signed, signed, ~bits & ((1 << width) - 1), bits)


@cache
def anything(width: int) -> Bits:
    return Bits(0, (1 << width) - 1, -(1 << (width - 1)), (1 << (width - 1)) - 1, 0, 0)


FALSE, TRUE, EITHER = exactly(0, 1), exactly(1, 1), anything(1)


def truth(is_true: bool, is_false: bool) -> Bits:
    return TRUE if is_true else FALSE if is_false else EITHER


def within(width: int, *intervals: tuple[int, int], zeros: int = 0, ones: int = 0) -> Bits:
    """Facts about a value that lies in each interval before it wraps to `width` bits, and has those bits.

    So `within(8, (300, 310))` is 44 to 54. An interval that spans a wrap tells nothing.
    """
    size = 1 << width
    mask, half = size - 1, size >> 1
    zeros, ones = zeros & mask, ones & mask
    low, high, signed_low, signed_high = ones, mask & ~zeros, -half, half - 1
    if not (zeros | ones) & half:
        signed_low, signed_high = low - half, high - half
    for start, end in intervals:
        if start >> width == end >> width:
            low, high = max(low, start & mask), min(high, end & mask)
        if (turns := (start + half) >> width) == (end + half) >> width:
            signed_low, signed_high = (
                max(signed_low, start - turns * size),
                min(signed_high, end - turns * size),
            )
    return _tightened(width, low, high, signed_low, signed_high, zeros, ones)


def _tightened(
    width: int, low: int, high: int, signed_low: int, signed_high: int, zeros: int, ones: int
) -> Bits:
    """The same facts, each narrowed by the others."""
    size = 1 << width
    mask, half = size - 1, size >> 1
    if high < half or signed_low >= 0:
        low = signed_low = max(low, signed_low)
        high = signed_high = min(high, signed_high)
    elif low >= half or signed_high < 0:
        low, high = max(low, signed_low + size), min(high, signed_high + size)
        signed_low, signed_high = low - size, high - size
    known = zeros | ones
    if tail := known & ~(known + 1):  # the lowest bits are known: move each bound in until it ends in them
        low, signed_low = low + ((ones - low) & tail), signed_low + ((ones - signed_low) & tail)
        high, signed_high = high - ((high - ones) & tail), signed_high - ((signed_high - ones) & tail)
    if low == high or signed_low == signed_high:
        return exactly((low if low == high else signed_low) & mask, width)
    head = mask & -(1 << (low ^ high).bit_length())  # the top bits that `low` and `high` share
    return Bits(low, high, signed_low, signed_high, zeros | (head & ~low), ones | (head & low))


def meet(a: Bits, b: Bits, width: int) -> Bits:
    """What follows from both."""
    unsigned = max(a.low, b.low), min(a.high, b.high)
    signed = max(a.signed_low, b.signed_low), min(a.signed_high, b.signed_high)
    return within(width, unsigned, signed, zeros=a.zeros | b.zeros, ones=a.ones | b.ones)


def join(a: Bits, b: Bits, width: int) -> Bits:
    """What holds in either case."""
    unsigned = min(a.low, b.low), max(a.high, b.high)
    signed = min(a.signed_low, b.signed_low), max(a.signed_high, b.signed_high)
    return within(width, unsigned, signed, zeros=a.zeros & b.zeros, ones=a.ones & b.ones)


TRANSFERS: dict[str, Callable[..., Bits]] = {}
"""By operator name: from the opcode and the facts of integer operands to the facts of the result."""


def _transfer[F: Callable[..., Bits]](function: F) -> F:
    TRANSFERS[function.__name__.strip("_")] = function
    return function


def _sum(width: int, a: Bits, b: Bits, carry: int) -> Bits:
    # A carry is known where it is the same with all unknown bits clear and with all of them set.
    least, most = a.ones + b.ones + carry, ~a.zeros + ~b.zeros + carry
    known = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(least ^ most)
    unsigned = a.low + b.low + carry, a.high + b.high + carry
    signed = a.signed_low + b.signed_low + carry, a.signed_high + b.signed_high + carry
    return within(width, unsigned, signed, zeros=known & ~least, ones=known & least)


@_transfer
def _not(op: Opcode, a: Bits) -> Bits:
    mask = op.type.mask
    return Bits(mask - a.high, mask - a.low, ~a.signed_high, ~a.signed_low, a.ones, a.zeros)


@_transfer
def _add(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _sum(op.type.bits, a, b, 0)


@_transfer
def _sub(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _sum(op.type.bits, a, _not(op, b), 1)


@_transfer
def _neg(op: Opcode, a: Bits) -> Bits:
    return _sub(op, exactly(0, op.type.bits), a)


def _product(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners)


@_transfer
def _mul(op: Opcode, a: Bits, b: Bits) -> Bits:
    zeros = (1 << (a.trailing_zeros + b.trailing_zeros)) - 1
    return within(op.type.bits, _product(a[:2], b[:2]), _product(a[2:4], b[2:4]), zeros=zeros)


@_transfer
def _mulhi(op: Opcode, a: Bits, b: Bits) -> Bits:
    low, high = _product(a.interval(op.type), b.interval(op.type))
    return within(op.type.bits, (low >> op.type.bits, high >> op.type.bits))


@_transfer
def _abs(op: Opcode, a: Bits) -> Bits:
    low, high = a.interval(op.type)
    return within(op.type.bits, (max(low, -high, 0), max(-low, high)))


def _quotient(op: Opcode, a: Bits, b: Bits, divide: Callable[[int, int], int]) -> Bits:
    divisors = b.interval(op.type)
    if divisors[0] <= 0 <= divisors[1]:
        return anything(op.type.bits)
    corners = [divide(x, y) for x in a.interval(op.type) for y in divisors]
    return within(op.type.bits, (min(corners), max(corners)))


@_transfer
def _floordiv(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _quotient(op, a, b, lambda x, y: x // y)


@_transfer
def _div(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _quotient(op, a, b, lambda x, y: x // y if (x < 0) == (y < 0) else -(-x // y))


@_transfer
def _mod(op: Opcode, a: Bits, b: Bits) -> Bits:
    (low, high), (least, most) = a.interval(op.type), b.interval(op.type)
    if least <= 0 <= most:
        return anything(op.type.bits)
    zeros = (1 << min(a.trailing_zeros, b.trailing_zeros)) - 1
    if most < 0:
        return within(op.type.bits, (least + 1, 0), zeros=zeros)
    if least == most and low // most == high // most:
        return within(op.type.bits, (low % most, high % most), zeros=zeros)
    return within(op.type.bits, (0, min(most - 1, high) if low >= 0 else most - 1), zeros=zeros)


@_transfer
def _rem(op: Opcode, a: Bits, b: Bits) -> Bits:
    (low, high), (least, most) = a.interval(op.type), b.interval(op.type)
    if least <= 0 <= most or (low >= 0 and least > 0):
        return _mod(op, a, b)
    limit = max(most, -least) - 1
    return within(op.type.bits, (max(min(low, 0), -limit), min(max(high, 0), limit)))


def _extreme(op: Opcode, a: Bits, b: Bits, pick: Callable[[int, int], int]) -> Bits:
    first, second = a.interval(op.type), b.interval(op.type)
    either = join(a, b, op.type.bits)
    picked = pick(first[0], second[0]), pick(first[1], second[1])
    return within(op.type.bits, picked, either[:2], either[2:4], zeros=either.zeros, ones=either.ones)


@_transfer
def _min(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _extreme(op, a, b, min)


@_transfer
def _max(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _extreme(op, a, b, max)


@_transfer
def _and(op: Opcode, a: Bits, b: Bits) -> Bits:
    interval, mask = (0, min(a.high, b.high)), b.low
    top = mask.bit_length()
    if mask == b.high and mask | mask - 1 == (1 << top) - 1 and a.low >> top == a.high >> top:
        interval = a.low & mask, a.high & mask  # one run of ones, with nothing above it that varies
    return within(op.type.bits, interval, zeros=a.zeros | b.zeros, ones=a.ones & b.ones)


@_transfer
def _or(op: Opcode, a: Bits, b: Bits) -> Bits:
    interval = max(a.low, b.low), min(a.high + b.high, op.type.mask)
    return within(op.type.bits, interval, zeros=a.zeros & b.zeros, ones=a.ones | b.ones)


@_transfer
def _xor(op: Opcode, a: Bits, b: Bits) -> Bits:
    zeros, ones = (a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)
    return within(op.type.bits, (0, a.high + b.high), zeros=zeros, ones=ones)


def _amounts(op: Opcode, n: Bits) -> tuple[int, int]:
    """The least and greatest shift, once it is taken modulo the width."""
    last = op.type.bits - 1
    return (n.low, n.high) if n.high <= last else (n.ones & last, ~n.zeros & last)


@_transfer
def _shl(op: Opcode, a: Bits, n: Bits) -> Bits:
    least, most = _amounts(op, n)
    scales = 1 << least, 1 << most
    zeros, ones = (1 << (a.trailing_zeros + least)) - 1, 0
    if least == most:
        zeros, ones = zeros | (a.zeros << least), a.ones << least
    return within(op.type.bits, _product(a[:2], scales), _product(a[2:4], scales), zeros=zeros, ones=ones)


@_transfer
def _shr(op: Opcode, a: Bits, n: Bits) -> Bits:
    (least, most), (low, high), type_ = _amounts(op, n), a.interval(op.type), op.type
    interval = min(low >> least, low >> most), max(high >> least, high >> most)
    if least != most:
        return within(type_.bits, interval)
    return within(type_.bits, interval, zeros=type_.wrap(a.zeros) >> least, ones=type_.wrap(a.ones) >> least)


@_transfer
def _eq(op: Opcode, a: Bits, b: Bits) -> Bits:
    apart = a.high < b.low or b.high < a.low or a.signed_high < b.signed_low or b.signed_high < a.signed_low
    return truth(a.low == a.high == b.low == b.high, apart or bool((a.zeros & b.ones) | (a.ones & b.zeros)))


@_transfer
def _ne(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _not(op, _eq(op, a, b))


@_transfer
def _lt(op: Opcode, a: Bits, b: Bits) -> Bits:
    first, second = a.interval(op.operands[0]), b.interval(op.operands[0])
    return truth(first[1] < second[0], first[0] >= second[1])


@_transfer
def _le(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _not(op, _lt(op, b, a))


@_transfer
def _cast(op: Opcode, a: Bits) -> Bits:
    source, width = op.operands[0], op.type.bits
    if width == 1:
        return truth(a.low > 0, a.high == 0)
    intervals = [a.interval(source)] if width > source.bits else [a[:2], a[2:4]]
    return within(width, *intervals, zeros=source.wrap(a.zeros), ones=source.wrap(a.ones))


@_transfer
def _bitcast(op: Opcode, a: Bits) -> Bits:
    return a


@_transfer
def _popcount(op: Opcode, a: Bits) -> Bits:
    return within(op.type.bits, (a.ones.bit_count(), op.type.bits - a.zeros.bit_count()))


@_transfer
def _clz(op: Opcode, a: Bits) -> Bits:
    return within(op.type.bits, (op.type.bits - a.high.bit_length(), op.type.bits - a.low.bit_length()))


@_transfer
def _ctz(op: Opcode, a: Bits) -> Bits:
    most = (a.ones & -a.ones).bit_length() - 1 if a.ones else op.type.bits
    return within(op.type.bits, (a.trailing_zeros, most))


def _fits(op: Opcode, interval: tuple[int, int]) -> Bits:
    (low, high), type_ = interval, op.operands[0]
    return truth(type_.min <= low and high <= type_.max, high < type_.min or type_.max < low)


@_transfer
def _add_fits(op: Opcode, a: Bits, b: Bits) -> Bits:
    first, second = a.interval(op.operands[0]), b.interval(op.operands[0])
    return _fits(op, (first[0] + second[0], first[1] + second[1]))


@_transfer
def _sub_fits(op: Opcode, a: Bits, b: Bits) -> Bits:
    first, second = a.interval(op.operands[0]), b.interval(op.operands[0])
    return _fits(op, (first[0] - second[1], first[1] - second[0]))


@_transfer
def _mul_fits(op: Opcode, a: Bits, b: Bits) -> Bits:
    return _fits(op, _product(a.interval(op.operands[0]), b.interval(op.operands[0])))
