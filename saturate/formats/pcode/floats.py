"""Float operations that the IR lacks, over its core operators."""

import numpy as np

from saturate.ir.expr import Expr, bitcast, cast, const
from saturate.ir.functions import floor, fma, maximum, minimum, select, sin
from saturate.ir.types import DType, f16, f32, f64, i32, u16


def _fraction_bits(type_: DType) -> int:
    return type_.format.mantissa_bits


def _bias(type_: DType) -> int:
    return type_.format.bias


def _word(x: Expr) -> Expr:
    return bitcast(x, x.type.unsigned)


def unwidened(x: Expr) -> Expr:
    """The float that `x` was widened from. AMD widens before it asks what kind of NaN a value is."""
    while x.op.name == "cast" and x.args[0].type.is_float and x.args[0].type.bits < x.type.bits:
        x = x.args[0]
    return x


def is_nan(x: Expr) -> Expr:
    return x != x


def is_nan_of_kind(x: Expr, quiet: bool) -> Expr:
    x = unwidened(x)
    quiet_bit = _word(x) & 1 << _fraction_bits(x.type) - 1
    return is_nan(x) & (quiet_bit != 0 if quiet else quiet_bit == 0)


def quieted(x: Expr) -> Expr:
    """`x`, with the quiet bit set if it is a NaN."""
    return select(is_nan(x), bitcast(_word(x) | 1 << _fraction_bits(x.type) - 1, x.type), x)


def sign(x: Expr) -> Expr:
    x = unwidened(x)
    return bitcast(x, x.type.signed) < 0


def exponent(x: Expr) -> Expr:
    """The biased exponent field."""
    return i32(_word(x) >> _fraction_bits(x.type) & 2 * _bias(x.type) + 1)


def is_subnormal(x: Expr) -> Expr:
    return (exponent(x) == 0) & (_word(x) << 1 != 0)


def mantissa(x: Expr) -> Expr:
    """As C's `frexp` gives it: from 0.5 to below 1 in size, with the sign of `x`."""
    shift = _fraction_bits(x.type)
    normal = select(exponent(x) == 0, x * 2.0**shift, x)
    kept = _word(normal) & (1 << x.type.bits - 1 | (1 << shift) - 1)
    scaled = bitcast(kept | _bias(x.type) - 1 << shift, x.type)
    return select((x != 0) & (abs(x) < np.inf), scaled, x)


def fract(x: Expr) -> Expr:
    return x - floor(x)


def is_even(x: Expr) -> Expr:
    return floor(x * 0.5) * 2 == x


def cos(x: Expr) -> Expr:
    # By the half angle, because adding a quarter turn would round a large angle.
    half = sin((f32(x) if x.type is f16 else x) * 0.5)
    return cast(fma(half * -2, half, 1), x.type)


def least(a: Expr, b: Expr) -> Expr:
    """A NaN loses, and -0 is less than +0."""
    return select(a == b, select(sign(a), a, b), minimum(a, b)) if a.type.is_float else minimum(a, b)


def greatest(a: Expr, b: Expr) -> Expr:
    return select(a == b, select(sign(a), b, a), maximum(a, b)) if a.type.is_float else maximum(a, b)


def _power_of_two(n: Expr, type_: DType) -> Expr:
    return bitcast(cast(n + _bias(type_), type_.unsigned) << _fraction_bits(type_), type_)


def ldexp(x: Expr, n: Expr) -> Expr:
    """x * 2**n for any i32 `n`, rounded once."""
    if x.type is not f64:
        wide, limit = (f32, 64) if x.type is f16 else (f64, 512)
        return cast(wide(x) * _power_of_two(minimum(maximum(n, -limit), limit), wide), x.type)
    for _ in range(2):
        # A step down stops 53 bits short of the subnormals, so that only the last product rounds.
        step = select(n > 1023, 1023, select(n < -1022, -969, 0))
        x, n = x * _power_of_two(step, f64), n - step
    return x * _power_of_two(minimum(maximum(n, -1022), 1023), f64)


def to_integer(x: Expr, to: DType) -> Expr:
    """Toward zero, limited to the type's range, and 0 for NaN."""
    x = f32(x) if x.type is f16 else x
    inside = select(is_nan(x), 0, cast(x, to))
    return select(x >= to.max + 1, to.max, select(x <= to.min, to.min, inside))


def to_normalized(x: Expr, to: DType) -> Expr:
    """-1 to 1 (0 to 1 if unsigned) spread over a 16-bit type, to nearest even."""
    scaled = minimum(maximum(f64(x), -1 if to.is_signed else 0), 1) * to.max
    rounder = const(1.5 * 2.0**52, f64)  # its last place is worth 1
    return select(is_nan(x), 0, cast(scaled + rounder - rounder, to))


def to_f16_toward_zero(x: Expr) -> Expr:
    nearest = f16(x)
    went_outward = abs(cast(nearest, x.type)) > abs(x)
    return select(went_outward, bitcast(bitcast(nearest, u16) - 1, f16), nearest)
