"""The meaning of LLVM's float operations that have no operator here, or more than one."""

import math
import operator
from functools import reduce
from typing import NamedTuple

from saturate.formats.llvm.float_bits import is_computed, reinterpreted, sign_mask
from saturate.ir.expr import Expr, apply, bitcast, const
from saturate.ir.facts.floats import NEGATIVE_ZERO, POSITIVE_ZERO, Reals
from saturate.ir.facts.known import facts_of
from saturate.ir.functions import approx_div, approx_sqrt, select, trunc
from saturate.ir.types import bool_, f32, f64

APPROXIMATION_ULPS = 2.5
"""The error of an f32 estimate that is one ulp off, after a product with it."""


class Leeway(NamedTuple):
    """How far an instruction may stray from the exact result."""

    flags: frozenset[str]
    ulps: float
    """From its `!fpmath`."""


def loosened(name: str, leeway: Leeway, *args: Expr) -> Expr | None:
    """A cheaper meaning of an instruction or intrinsic, if its leeway allows one."""
    may_approximate = bool(leeway.flags & {"afn", "fast"})
    is_within_bound = leeway.ulps >= APPROXIMATION_ULPS and args[0].type is f32
    match name:
        case "fdiv" if may_approximate:
            return approx_div(*args)
        case "fdiv" if is_within_bound:
            # The reciprocal of a larger divisor is subnormal, and may be flushed.
            scale = select(abs(args[1]) > 2.0**126, 0.25, 1.0)
            return approx_div(args[0], args[1] * scale) * scale
        case "sqrt" if may_approximate or is_within_bound:
            return approx_sqrt(*args)
        case "minimumnum" | "maximumnum" if leeway.flags & {"nsz", "fast"}:
            return apply(name[:3], *args)
    return None


def estimate(name: str, x: Expr) -> Expr:
    """AMD's instruction for `rcp` or `rsqrt`, which on an f64 is only as precise as on an f32."""
    return apply(f"{name}_estimate" if x.type is f64 else name, x)


def copy_sign(x: Expr, sign: Expr) -> Expr:
    word, mask = x.type.unsigned, sign_mask(x.type)
    return bitcast(reinterpreted(x, word) & mask - 1 | reinterpreted(sign, word) & mask, x.type)


def canonical(x: Expr) -> Expr:
    """A signalling NaN becomes quiet."""
    if is_computed(x):
        return x
    quiet = reinterpreted(x, x.type.unsigned) | 1 << x.type.format.mantissa_bits - 1
    return select(x != x, bitcast(quiet, x.type), x)


def round_half_away(x: Expr) -> Expr:
    whole = trunc(x)
    return select(abs(x - whole) >= 0.5, whole + select(x < 0, x.type(-1), 1), whole)


def extreme_number(name: str, a: Expr, b: Expr) -> Expr:
    """`min` or `max`, but -0 is less than +0."""
    if not (_may_be_opposite_zeros(a, b) or _may_be_opposite_zeros(b, a)):
        return apply(name, a, b)
    low, high = (a, b) if name == "min" else (b, a)
    # In this shape AMD's instruction matches it.
    takes_a = (low < high) | (b != b) | (a == b) & (bitcast(low, a.type.signed) < 0)
    return _as_computed(select(takes_a, a, b))


def extreme(name: str, a: Expr, b: Expr) -> Expr:
    """As `extreme_number`, but a NaN wins."""
    return _as_computed(select((a == a) & (b == b), extreme_number(name, a, b), math.nan))


def _may_be_opposite_zeros(negative: Expr, positive: Expr) -> bool:
    first, second = facts_of(negative), facts_of(positive)
    assert isinstance(first, Reals) and isinstance(second, Reals)
    return first.low <= NEGATIVE_ZERO <= first.high and second.low <= POSITIVE_ZERO <= second.high


def _as_computed(x: Expr) -> Expr:
    """Marks a select as arithmetic, whose operands' bits need not be kept. The product folds later."""
    return x * 1.0


def is_in_class(x: Expr, classes: int) -> Expr:
    """`classes` has a bit each for signalling NaN, quiet NaN, and eight classes from -inf to +inf."""
    word, sign, digits = reinterpreted(x, x.type.unsigned), sign_mask(x.type), x.type.format.mantissa_bits
    infinity = x.type.encode(math.inf)
    # The magnitudes at which zero, subnormal, normal, infinite, signalling and quiet values start.
    starts = [0, 1, 1 << digits, infinity, infinity + 1, infinity | 1 << digits - 1, sign]
    positive, negative = (
        {k for k, bit in enumerate(bits) if classes >> bit & 1}
        for bits in ((6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1))
    )
    tests = [
        *_within(word & sign - 1, starts, positive & negative),
        *_within(word, starts, positive - negative),
        *_within(word, [sign + start for start in starts], negative - positive),
    ]
    found = reduce(operator.or_, tests) if tests else const(False, bool_)
    return select(x != x, bool(classes & 2), found) if is_computed(x) else found


def _within(word: Expr, starts: list[int], chosen: set[int]) -> list[Expr]:
    """A test for each run of chosen intervals. Interval k reaches from `starts[k]` up to the next start."""
    firsts = (starts[k] for k in sorted(chosen) if k - 1 not in chosen)
    ends = (starts[k + 1] for k in sorted(chosen) if k + 1 not in chosen)
    return [
        word == first if end == first + 1 else (word - first if first else word) < end - first
        for first, end in zip(firsts, ends, strict=True)
    ]
