"""Intrinsics that work on one work-item's values. Each gives numbers, or a value if it can make poison."""

import operator
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from .arithmetic import BITWISE, WRAPPING, limits, overflows
from .values import FLOATS, I1, Type, Value, integer, join, make, reinterpret

SMALLEST_NORMAL = 2.0**-126


def each_bits(function, *values):
    return np.frompyfunc(function, len(values), 1)(*(value.bits.astype(object) for value in values))


def funnel_shift(high, low, amount, is_left):
    width = high.type.width
    count = amount.bits % width
    up = count if is_left else width - count
    return high.bits << up | low.bits >> width - up


def count_zeros(a, zero_is_poison, is_leading):
    width = a.type.width
    counts = each_bits(
        lambda x: width - x.bit_length() if is_leading or not x else (x & -x).bit_length() - 1, a
    )
    return make(a.type, counts, (a.bits == 0) & (zero_is_poison.bits != 0))


def reverse(a, piece):
    pieces = reinterpret(a, integer(piece, a.type.count * a.type.width // piece))
    order = np.arange(pieces.type.count).reshape(a.type.count, -1)[:, ::-1].ravel()
    return reinterpret(pieces.columns(order), a.type)


def saturating(function, is_signed, a, b):
    return np.clip(function(a.exact(is_signed), b.exact(is_signed)), *limits(a.type.width, is_signed))


def with_overflow(function, is_signed, a, b):
    exact = function(a.exact(is_signed), b.exact(is_signed))
    flag = make(I1.times(a.type.count), overflows(exact, a.type.width, is_signed), a.poison | b.poison)
    return join(Type("struct", members=(a.type, flag.type)), [make(a.type, exact, flag.poison), flag])


def fma(a, b, c):
    product, addend = a.floats * b.floats, c.floats
    total = product + addend
    if a.type.kind == "double":
        x, y = a.floats, b.floats
        for at in zip(*np.nonzero(np.isfinite(total) & (product != 0)), strict=True):
            total[at] = Fraction(x[at]) * Fraction(y[at]) + Fraction(addend[at])
        return total
    # The product is exact. Rounding the sum to an odd double keeps the second rounding right.
    share = total - product
    error = (product - (total - share)) + (addend - share)
    is_off = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(is_off, np.nextafter(total, np.copysign(np.inf, error)), total)


def smaller(x, y):
    """Passes over a NaN, and puts -0 below +0 as the hardware does."""
    return np.where(x == y, np.where(np.signbit(x), x, y), np.fmin(x, y))


def larger(x, y):
    return -smaller(-x, -y)


def keeping_nan(function, a, b):
    return np.where(np.isnan(a.floats) | np.isnan(b.floats), np.nan, function(a.floats, b.floats))


def median(a, b, c):
    x, y, z = a.floats, b.floats, c.floats
    middle = larger(smaller(x, y), smaller(larger(x, y), z))
    return np.where(np.isnan(x) | np.isnan(y) | np.isnan(z), smaller(smaller(x, y), z), middle)


def round_away(x):
    return np.copysign(np.trunc(x) + np.copysign(abs(x - np.trunc(x)) >= 0.5, x), x)


def fraction(a):
    below_one = make(a.type, make(a.type, np.ones(a.bits.shape)).bits - 1)
    return np.minimum(a.floats - np.floor(a.floats), below_one.floats)


def is_class(a, mask):
    x, fraction_bits = a.floats, {"half": 10, "bfloat": 7, "float": 23, "double": 52}[a.type.kind]
    exponent = (a.bits & (1 << a.type.width - 1) - 1) >> fraction_bits
    rank = np.select([x == 0, exponent == 0, np.isfinite(x)], [0, 1, 2], 3)
    is_quiet = (a.bits >> fraction_bits - 1 & 1).astype(np.int64)
    return mask.signed >> np.where(np.isnan(x), is_quiet, np.where(np.signbit(x), 5 - rank, 6 + rank)) & 1


def flushed(x):
    return np.where(abs(x) < SMALLEST_NORMAL, np.copysign(0, x), x)


def approximation(function, a):
    """In single precision the hardware takes subnormal operands and results for zeros."""
    return flushed(function(flushed(a.floats))) if a.type.kind == "float" else function(a.floats)


def reciprocal(a, lean):
    """The neighbour nearer to zero if `lean` is -1, the farther one if it is 1, else the nearest."""
    exact = approximation(np.reciprocal, a)
    nearest = exact.astype(FLOATS[a.type.kind])
    is_on_other_side = np.sign(abs(exact) - abs(nearest)) * lean > 0
    return make(a.type, make(a.type, nearest).signed + lean * is_on_other_side, a.poison)


def low_24(a, is_signed):
    return make(integer(24), a.bits).exact(is_signed)


def bit_field(is_signed, a, offset, width):
    start, length = offset.signed & a.type.width - 1, width.signed & a.type.width - 1
    field = a.exact(is_signed) >> start & (1 << length) - 1
    return field - (field << 1 & 1 << length) if is_signed else field


def pieces(a, is_signed=False, width=8):
    return reinterpret(a, integer(width, a.type.width * a.type.count // width)).exact(is_signed)


def packed(parts):
    return (parts << np.arange(0, 32, 32 // parts.shape[1])).sum(axis=1, keepdims=True)


def permute_bytes(high, low, selectors):
    table = np.hstack([pieces(low), pieces(high)])
    zero = np.zeros_like(table[:, :1])
    table = np.hstack([table, (table[:, 1::2] >> 7) * 255, zero, zero + 255])
    return packed(np.take_along_axis(table, np.minimum(pieces(selectors), 13), axis=1))


def dot(a, b, c, clamp, signs, is_signed, width=8):
    products = pieces(a, signs[0], width) * pieces(b, signs[1], width)
    total = products.sum(axis=1, keepdims=True) + c.exact(is_signed)
    return np.where(clamp.bits != 0, np.clip(total, *limits(32, is_signed)), total)


def mixed_dot(a_is_signed, a, b_is_signed, b, c, clamp):
    return dot(a, b, c, clamp, (a_is_signed.bits.any(), b_is_signed.bits.any()), True)


def sum_of_differences(width, a, b, c):
    return abs(pieces(a, width=width) - pieces(b, width=width)).sum(axis=1, keepdims=True) + c.signed


def insert_float_as_byte(x, position, word):
    """AMD does not document the rounding, so a fraction gives poison."""
    byte, shift = np.clip(np.nan_to_num(x.floats), 0, 255), (position.signed & 3) * 8
    return make(word.type, word.signed & ~(255 << shift) | byte.astype(np.int64) << shift, byte % 1 != 0)


def pack_saturated(is_signed, a, b):
    return np.clip(np.hstack([a.exact(is_signed), b.exact(is_signed)]), *limits(16, is_signed))


def on_floats(function):
    return lambda *values: function(*(value.floats for value in values))


def reduction(function, a):
    def step(total, column):
        return make(total.type, function(total, a.columns([column])))

    return reduce(step, range(1, a.type.count), a.columns([0])).bits


def first(a, *_):
    return a


def sign_bit(a):
    return 1 << a.type.width - 1


INTRINSICS = {
    **dict.fromkeys(("annotation", "expect", "arithmetic.fence", "ssa.copy"), first),
    "fshl": partial(funnel_shift, is_left=True),
    "fshr": partial(funnel_shift, is_left=False),
    "umin": lambda a, b: np.minimum(a.bits, b.bits),
    "umax": lambda a, b: np.maximum(a.bits, b.bits),
    "smin": lambda a, b: np.minimum(a.signed, b.signed),
    "smax": lambda a, b: np.maximum(a.signed, b.signed),
    "ucmp": lambda a, b: (a.bits > b.bits).astype(int) - (a.bits < b.bits),
    "scmp": lambda a, b: (a.signed > b.signed).astype(int) - (a.signed < b.signed),
    "abs": lambda a, strict: make(a.type, abs(a.signed), (a.bits == sign_bit(a)) & (strict.bits != 0)),
    "ctpop": partial(each_bits, int.bit_count),
    "ctlz": partial(count_zeros, is_leading=True),
    "cttz": partial(count_zeros, is_leading=False),
    "bitreverse": partial(reverse, piece=1),
    "bswap": partial(reverse, piece=8),
    "fabs": lambda a: a.bits & sign_bit(a) - 1,
    "copysign": lambda a, b: a.bits & sign_bit(a) - 1 | b.bits & sign_bit(a),
    **dict.fromkeys(("fma", "fmuladd"), fma),
    **dict.fromkeys(("minnum", "minimumnum"), on_floats(smaller)),
    **dict.fromkeys(("maxnum", "maximumnum"), on_floats(larger)),
    "minimum": partial(keeping_nan, smaller),
    "maximum": partial(keeping_nan, larger),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), on_floats(np.rint)),
    **{name: on_floats(getattr(np, name)) for name in ("floor", "ceil", "trunc", "sqrt", "sin", "cos")},
    **{name: on_floats(getattr(np, name)) for name in ("exp", "exp2", "log", "log2", "log10")},
    "round": on_floats(round_away),
    "canonicalize": on_floats(operator.pos),
    "ldexp": lambda a, exponent: np.ldexp(a.floats, np.clip(exponent.signed, -4096, 4096)),
    **dict.fromkeys(("is.fpclass", "amdgcn.class"), is_class),
    "amdgcn.mul.u24": lambda a, b: low_24(a, False) * low_24(b, False),
    "amdgcn.mul.i24": lambda a, b: low_24(a, True) * low_24(b, True),
    "amdgcn.mulhi.u24": lambda a, b: low_24(a, False) * low_24(b, False) >> 32,
    "amdgcn.mulhi.i24": lambda a, b: low_24(a, True) * low_24(b, True) >> 32,
    "amdgcn.ubfe": partial(bit_field, False),
    "amdgcn.sbfe": partial(bit_field, True),
    "amdgcn.alignbyte": lambda high, low, count: (high.bits << 32 | low.bits) >> (count.bits & 3) * 8,
    "amdgcn.perm": permute_bytes,
    "amdgcn.lerp": lambda a, b, c: packed(pieces(a) + pieces(b) + (pieces(c) & 1) >> 1),
    "amdgcn.sad.u8": partial(sum_of_differences, 8),
    "amdgcn.sad.u16": partial(sum_of_differences, 16),
    "amdgcn.udot4": partial(dot, signs=(False, False), is_signed=False),
    "amdgcn.sdot4": partial(dot, signs=(True, True), is_signed=True),
    "amdgcn.udot8": partial(dot, signs=(False, False), is_signed=False, width=4),
    "amdgcn.sdot8": partial(dot, signs=(True, True), is_signed=True, width=4),
    "amdgcn.sudot4": mixed_dot,
    "amdgcn.rsq": partial(approximation, lambda x: 1 / np.sqrt(x)),
    "amdgcn.sqrt": partial(approximation, np.sqrt),
    "amdgcn.exp2": partial(approximation, np.exp2),
    "amdgcn.log": partial(approximation, np.log2),
    "amdgcn.fract": fraction,
    "amdgcn.fmed3": median,
    "amdgcn.fdot2": lambda a, b, c, _: (a.floats * b.floats).sum(axis=1, keepdims=True) + c.floats,
    "amdgcn.cvt.pk.u8.f32": insert_float_as_byte,
    "amdgcn.cvt.pk.u16": partial(pack_saturated, False),
    "amdgcn.cvt.pk.i16": partial(pack_saturated, True),
}
for letter in "us":
    for name in ("add", "sub", "mul"):
        INTRINSICS[f"{letter}{name}.with.overflow"] = partial(with_overflow, WRAPPING[name], letter == "s")
    for name in ("add", "sub"):
        INTRINSICS[f"{letter}{name}.sat"] = partial(saturating, WRAPPING[name], letter == "s")
    for name in ("min", "max"):
        INTRINSICS[f"vector.reduce.{letter}{name}"] = partial(reduction, INTRINSICS[letter + name])
for name, function in (BITWISE | {"add": operator.add, "mul": operator.mul}).items():
    INTRINSICS[f"vector.reduce.{name}"] = partial(reduction, lambda a, b, f=function: f(a.bits, b.bits))


def saturated_integer(type_, is_signed, a):
    low, high = limits(type_.width, is_signed)
    return np.frompyfunc(lambda x: min(max(int(x), low), high), 1, 1)(np.nan_to_num(a.floats))


def evaluate(name, type_, operands):
    """The intrinsic's result, which is poison where an operand is."""
    if name in ("fptosi.sat", "fptoui.sat"):
        result = saturated_integer(type_, name == "fptosi.sat", *operands)
    else:
        result = INTRINSICS[name](*operands)
    if not isinstance(result, Value):
        result = make(type_, result)
    for operand in operands:
        is_elementwise = operand.poison.shape == result.poison.shape
        result = result.poisoned(
            operand.poison if is_elementwise else operand.poison.any(axis=1, keepdims=True)
        )
    return result
