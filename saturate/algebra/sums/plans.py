"""The promising ways to add up one list of terms on a target."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from saturate.algebra.multipliers import SHORT_FACTOR
from saturate.algebra.prices import Prices
from saturate.algebra.shifts import accumulate, plain_sum
from saturate.algebra.sums import chains, subnormal
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import u32

type Term = tuple[Expr, int]

MAX_NESTED_TERMS = 7
LONGEST_CHAIN = 4
TIE = 0.25
"""At the same price a chain wins, since `_flat` already offers the multiply."""


class Sum(NamedTuple):
    terms: Sequence[Term]
    """The smallest factors first."""
    constant: int
    interval: tuple[int, int] | None = None
    """What is known of the whole, where that is more than its terms show."""


def integer_plans(sum_: Sum, prices: Prices, is_thorough: bool) -> Iterator[Expr]:
    """`is_thorough` plans for each resource being the busiest, and not only for the average."""
    terms, constant, _ = sum_
    yield from _flat(terms, constant)
    if not prices.shift_add:
        yield from _without_slow_multiplies(terms, constant)
    elif len(terms) <= MAX_NESTED_TERMS:
        for multiply in prices.multiplies if is_thorough else prices.multiplies[1:2]:
            yield _plus(_nested(terms, prices.shift_add, multiply + TIE), constant)


def _plus(total: Expr, constant: int) -> Expr:
    return build("add", u32, total, constant) if constant else total


def _flat(terms: Sequence[Term], constant: int) -> Iterator[Expr]:
    """One multiply-add a term. The plain terms and the constant start the sum, or end it in pairs."""
    plain = [x for x, k in terms if k == 1] + [number(constant, u32)] * bool(constant)
    by_coefficient: dict[int, list[Expr]] = {}
    for x, k in terms:
        if k != 1:
            by_coefficient.setdefault(k, []).append(x)
    grouped = [(plain_sum([(x, 1) for x in alike], 0), k) for k, alike in by_coefficient.items()]
    others = [term for term in terms if term[1] != 1]
    for rest in (others, grouped) if len(grouped) < len(others) else (others,):
        total = plain[0] if plain else None
        for x, k in sorted(rest, key=lambda term: term[1] < 0):
            total = accumulate(total, x, k)
        for x in plain[1:]:
            total = accumulate(total, x, 1)
        if total is not None:
            yield total


def _without_slow_multiplies(terms: Sequence[Term], constant: int) -> Iterator[Expr]:
    """Factors that are too long for a fast multiply, as a few shifts."""
    pieces: list[Term] = []
    for x, k in terms:
        low, high = bits_known(x).tightest
        digits = _signed_digits(k)
        if max(-2 * low, high) >= SHORT_FACTOR and len(digits) <= 3:
            pieces += [(x, digit) for digit in digits]
        elif abs(k) >= SHORT_FACTOR and abs(k) // (k & -k) < SHORT_FACTOR // 2 and len(digits) > 1:
            pieces.append((accumulate(None, x, k // (k & -k)), k & -k))
        else:
            pieces.append((x, k))
    if len(pieces) > len(terms) or any(new[1] != old[1] for new, old in zip(pieces, terms, strict=True)):
        yield from _flat(pieces, constant)


def _signed_digits(k: int) -> list[int]:
    """Few powers of two, with signs, that add up to k: 15 gives [-1, 16]."""
    if k > 0 and k.bit_count() <= 3:
        return [1 << bit for bit in range(k.bit_length()) if (k >> bit) & 1]
    digits, place = [], 1
    while k:
        if k & 1:
            digits.append((2 - (k & 3)) * place)
            k -= 2 - (k & 3)
        k, place = k >> 1, place * 2
    return digits


class _Partial(NamedTuple):
    price: float
    make: Callable[[], Expr]


def _nested(terms: Sequence[Term], max_shift: int, multiply_price: float) -> Expr:
    """The cheapest tree in which each run of neighbouring terms has its common factor taken out."""

    def join(a: int, first: _Partial, b: int, second: _Partial) -> _Partial:
        below = first.price + (second.price if b else 0)
        if (a, b) == chains.X:
            return first
        if chain := chains.shortest((a, b), max_shift, min(int(multiply_price), LONGEST_CHAIN)):
            return _Partial(below + len(chain), lambda: chains.follow(chain, first.make(), second.make()))
        if not b:
            return _Partial(below + multiply_price, lambda: accumulate(None, first.make(), a))
        is_shift = [k > 0 and k.bit_count() == 1 and k <= 1 << max_shift for k in (a, b)]
        price = multiply_price * (1 if any(is_shift) else 2)
        return _Partial(below + price, lambda: plain_sum([(first.make(), a), (second.make(), b)], 0))

    @cache
    def factors(start: int, end: int) -> list[int]:
        common = math.gcd(*(k for _, k in terms[start:end]))
        if end - start == 1:
            return [terms[start][1]]
        return [common] if all(k > 0 for _, k in terms[start:end]) else [common, -common]

    @cache
    def best(start: int, end: int, factor: int) -> _Partial:
        """The run of terms divided by the factor."""
        if end - start == 1:
            leaf = _Partial(0, lambda: terms[start][0])
            return join(terms[start][1] // factor, leaf, 0, leaf)
        options = [
            join(left // factor, best(start, cut, left), right // factor, best(cut, end, right))
            for cut in range(start + 1, end)
            for left in factors(start, cut)
            for right in factors(cut, end)
        ]
        return min(options, key=lambda option: option.price)

    count = len(terms)
    wholes = [join(factor, part := best(0, count, factor), 0, part) for factor in factors(0, count)]
    return min([best(0, count, 1), *wholes], key=lambda option: option.price).make()


def float_plans(sum_: Sum, max_shift: int) -> Iterator[Expr]:
    """Plans in which the small terms that no shift-add covers are multiplied on the float unit."""
    terms = sum_.terms

    def is_shift(k: int) -> bool:
        return abs(k).bit_count() == 1 and abs(k) <= 1 << max_shift

    easy: list[Term] = []
    hard: list[Term] = []
    for x, k in terms:
        (hard if not is_shift(k) and subnormal.is_small(x) else easy).append((x, k))
    if not hard:
        return
    units = sorted((term for term in terms if term[1] == 1), key=lambda term: subnormal.is_small(term[0]))
    for base in [*units[:1], None]:
        start, others = base and base[0], [term for term in terms if term is not base]
        if sum_.interval and all(subnormal.is_small(x) for x, _ in others):
            whole = subnormal.whole_sum(others, sum_.constant, start, sum_.interval)
            if whole is not None:
                yield whole
                break

    # The largest terms may go to the multiplier, so that the rest still fits in half a register.
    for count in range(len(hard), max(len(hard) - 2, 0), -1):
        group = hard[:count]
        rest = easy + hard[count:]
        common = math.gcd(*(k for _, k in group), 1 << max_shift) if rest else 1
        inside = sum_.constant // common if sum_.constant % common == 0 else 0
        if found := subnormal.offset_sum([(x, k // common) for x, k in group], inside):
            missing = sum_.constant - (inside - found[1]) * common
            parts = sorted([(found[0], common), *rest], key=lambda term: (abs(term[1]), term[1] < 0))
            yield next(_flat(parts, u32.signed.wrap(missing)))
