"""Division by constants, with the cheapest multipliers that the dividend's range allows.

A multiplier is taken only if it is exact at the dividends where its error is greatest.
"""

from collections.abc import Iterator
from typing import NamedTuple

from saturate.algebra.shifts import scaled
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import build, convert, number
from saturate.ir.types import DType, bool_, u32, u64

SHORT_FACTOR = 1 << 24
"""Factors below this multiply at full rate on AMD."""


class Magic(NamedTuple):
    """x // c = (x * multiplier + addend) >> shift"""

    multiplier: int
    addend: int
    shift: int


def rounded_up(c: int, bound: int, shift: int) -> Magic | None:
    multiplier = -(-(1 << shift) // c)
    worst = (bound, bound - (bound + 1) % c)
    is_exact = all((x * multiplier) >> shift == x // c for x in worst if x >= 0)
    return Magic(multiplier, 0, shift) if is_exact else None


def rounded_down(c: int, bound: int, shift: int) -> Magic | None:
    multiplier = (1 << shift) // c
    worst = (c - 1, bound - bound % c)
    is_exact = all(((x + 1) * multiplier) >> shift == x // c for x in worst)
    return Magic(multiplier, multiplier, shift) if is_exact else None


def _magics(c: int, bound: int, shifts: range) -> Iterator[Magic]:
    """The multiplier with the least shift, and a lesser one with an addend if there is one."""
    has_lesser = False
    for shift in shifts:
        if magic := rounded_up(c, bound, shift):
            yield magic
            return
        if not has_lesser and (magic := rounded_down(c, bound, shift)):
            has_lesser = True
            yield magic


def _shifted(x: Expr, amount: int, type_: DType = u32) -> Expr:
    return build("shr", type_, x, amount) if amount else x


def _high(wide: Expr) -> Expr:
    return build("high_word", u64, wide)


def _in_word(x: Expr, magic: Magic) -> Expr:
    product = scaled(x, magic.multiplier)
    return _shifted(build("add", u32, product, magic.addend) if magic.addend else product, magic.shift)


def word_quotients(x: Expr, bound: int, c: int) -> Iterator[Expr]:
    """Ways to divide a word from 0 to `bound`. The first is the one that a compiler would pick."""
    if c.bit_count() == 1 or bound < c:
        yield _shifted(x, c.bit_length() - 1) if bound >= c else number(0, u32)
        return
    narrow = [*_magics(c, bound, range(c.bit_length(), 32)), *_magics(c, bound, range(16, 17))]
    narrow = [
        magic for magic in narrow if magic.multiplier and bound * magic.multiplier + magic.addend <= u32.max
    ]
    yield from (_in_word(x, magic) for magic in sorted(set(narrow), key=lambda magic: magic[1:]))
    if bound // c <= 2:
        upper = build("select", u32, build("lt", u32, x, 2 * c), 1, 2) if bound // c == 2 else number(1, u32)
        yield build("select", u32, build("lt", u32, x, c), 0, upper)

    for magic in reversed(list(_magics(c, bound, range(32, 32 + c.bit_length())))):
        is_short = max(bound + 1, magic.multiplier) < SHORT_FACTOR
        if narrow and not (is_short and magic.shift == 32 and not magic.addend):
            continue
        if magic.addend:
            factor = build("add", u32, x if bound < u32.max else build("min", u32, x, u32.max - 1), 1)
            if bound < u32.max or bound % c:
                yield _shifted(_high(build("mul_wide", u32, factor, magic.multiplier)), magic.shift - 32)
            wide = build("add", u64, build("mul_wide", u32, x, magic.multiplier), magic.addend)
        else:
            wide = build("mul_wide", u32, x, magic.multiplier)
        yield _shifted(_high(wide), magic.shift - 32)
    if narrow:
        return
    # With the longest multiplier that is still short, the dividend may have room to make up the rest of 32.
    shift = (SHORT_FACTOR * c - 1).bit_length() - 1
    if shift < 32 and bound << (32 - shift) < SHORT_FACTOR and (short := rounded_up(c, bound, shift)):
        yield _high(build("mul_wide", u32, scaled(x, 1 << (32 - shift)), short.multiplier))
    if twos := (c & -c).bit_length() - 1:
        yield from word_quotients(_shifted(x, twos), bound >> twos, c >> twos)


def _long_quotient(x: Expr, bound: int, c: int) -> Expr:
    if c.bit_count() == 1:
        return _shifted(x, c.bit_length() - 1, u64)
    for shift in range(64, 64 + c.bit_length()):
        if magic := rounded_up(c, bound, shift):
            return _shifted(build("mulhi", u64, x, magic.multiplier), shift - 64, u64)
    magic = rounded_up(c, bound, 64 + c.bit_length())  # 65 bits, so x itself is added, in halves
    assert magic
    high = build("mulhi", u64, x, magic.multiplier)
    mean = build("add", u64, _shifted(build("sub", u64, x, high), 1, u64), high)
    return _shifted(mean, c.bit_length() - 1, u64)


def _natural(x: Expr, bound: int, c: int, type_: DType) -> Iterator[Expr]:
    if type_.bits == 32:
        yield from word_quotients(x, bound, c)
    elif max(bound, c) <= u32.max:
        yield convert(next(word_quotients(convert(x, u64, u32), bound, c)), u32, u64)
    else:
        yield _long_quotient(x, bound, c)


def _floored(x: Expr, c: int, type_: DType) -> Iterator[Expr]:
    low, high = bits_known(x).interval(type_)
    if c < 0:
        toward_zero = build("div", type_, x, c)
        is_inexact = build("ne", type_, scaled(toward_zero, c, type_), x)
        is_above = build("and", bool_, is_inexact, build("lt", type_, 0, x))
        yield build("sub", type_, toward_zero, build("select", type_, is_above, 1, 0))
    elif low >= 0:
        yield from _natural(x, high, c, type_)
    elif c.bit_count() == 1:
        yield _shifted(x, c.bit_length() - 1, type_)
    else:
        steps = -(low // c)
        if high + steps * c <= type_.mask:
            for quotient in _natural(build("add", type_, x, steps * c), high + steps * c, c, type_):
                yield build("add", type_, quotient, -steps)
        sign = _shifted(x, type_.bits - 1, type_)  # below zero, x // c is ~(~x // c)
        for quotient in _natural(build("xor", type_, x, sign), max(high, ~low), c, type_):
            yield build("xor", type_, quotient, sign)


def _for_both_signs(c: int, low: int, high: int, shift: int) -> Magic | None:
    """Below zero the product is rounded down and then 1 is added, which allows an error of a whole step."""
    magic, deepest = rounded_up(c, max(high, 0), shift), max(-low, 0)
    worst = (x for x in (deepest, deepest - (deepest + 1) % c) if x > 0)
    return magic if magic and all((x * magic.multiplier - 1) >> shift == x // c for x in worst) else None


def _truncated(x: Expr, c: int, type_: DType) -> Iterator[Expr]:
    low, high = bits_known(x).interval(type_)
    if c == type_.min:
        yield build("select", type_, build("eq", type_, x, c), 1, 0)
        return
    if c < 0 or c == 1:
        yield x if c == 1 else build("neg", type_, build("div", type_, x, -c))
        return
    sign, bound = _shifted(x, type_.bits - 1, type_), max(high, -low)
    if c.bit_count() == 1:
        bias = _shifted(sign, type_.bits - c.bit_length() + 1, type_.unsigned)
        yield _shifted(build("add", type_, x, bias), c.bit_length() - 1, type_)
        return
    if type_.bits == 32:
        # A multiplier that is too large rounds a negative quotient down, even an exact one.
        for shifts in (range(c.bit_length(), 32), range(32, 64)):
            magic = next(filter(None, (_for_both_signs(c, low, high, shift) for shift in shifts)), None)
            if magic and magic.shift < 32 and bound * magic.multiplier <= type_.max:
                yield build("sub", type_, _shifted(scaled(x, magic.multiplier), magic.shift, type_), sign)
            elif magic and magic.shift >= 32 and magic.multiplier <= u32.max:
                top = _high(build("signed_mul_wide", u32, x, magic.multiplier))
                top = build("add", type_, top, x) if magic.multiplier > type_.max else top
                yield build("sub", type_, _shifted(top, magic.shift - 32, type_), sign)
    else:
        magnitude = build("sub", type_, build("xor", type_, x, sign), sign)
        yield build("sub", type_, build("xor", type_, next(_natural(magnitude, bound, c, type_)), sign), sign)


def divides_by_constant(node: Expr) -> bool:
    return node.op.name in DIVISIONS and node.type.is_integer and bool(node.args[1].bits)


def alternatives(node: Expr) -> Iterator[Expr]:
    """Other ways to compute a 32- or 64-bit division by a constant. They may divide again, more simply."""
    name, type_, x = node.op.name, node.op.operands[0], node.args[0]
    c = type_.wrap(node.args[1].bits or 0)
    if name in ("mod", "rem"):
        quotient = build("floordiv" if name == "mod" else "div", type_, x, c)
        yield build("sub", type_, x, scaled(quotient, c, type_))
        if not type_.is_signed and bits_known(x).high < 2 * c:
            yield build("min", type_, x, build("add", type_, x, -c))
    elif name == "floordiv" or not type_.is_signed:
        yield from _floored(x, c, type_)
    else:
        yield from _truncated(x, c, type_)
