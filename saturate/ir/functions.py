"""The operators that Python has no symbol for, as functions."""

from saturate.errors import TypingError
from saturate.ir import expr
from saturate.ir.expr import Expr, Operand, apply
from saturate.ir.types import DType, bf16, dtype, f16, u32


def select(condition: Operand, if_true: Operand, if_false: Operand) -> Expr:
    """One of two values. Two Python numbers are taken as i32, or as f32 if either is a float."""
    return apply("select", condition, if_true, if_false)


def div(a: Operand, b: Operand) -> Expr:
    """Division as in C: toward zero on integers, and correctly rounded on floats."""
    return apply("div", a, b)


def rem(a: Operand, b: Operand) -> Expr:
    """The remainder of `div`, with the sign of `a`."""
    return apply("rem", a, b)


def minimum(a: Operand, b: Operand) -> Expr:
    """The lesser value; a NaN loses."""
    return apply("min", a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    """The greater value; a NaN loses."""
    return apply("max", a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once."""
    return apply("fma", a, b, c)


def floor(x: Operand) -> Expr:
    """A float rounded down to a whole number."""
    return apply("floor", x)


def trunc(x: Operand) -> Expr:
    """A float rounded toward zero to a whole number."""
    return apply("trunc", x)


def rcp(x: Operand) -> Expr:
    """The target's approximation of 1 / x."""
    return apply("rcp", x)


def sqrt(x: Operand) -> Expr:
    """The square root, correctly rounded."""
    return apply("sqrt", x)


def exp2(x: Operand) -> Expr:
    """The target's approximation of 2 to the power x."""
    return apply("exp2", x)


def log2(x: Operand) -> Expr:
    """The target's approximation of the binary logarithm."""
    return apply("log2", x)


def sin(x: Operand) -> Expr:
    """The target's approximation of the sine of an angle in radians."""
    return apply("sin", x)


def approx_div(a: Operand, b: Operand) -> Expr:
    """The target's quick quotient of floats: a * rcp(b)."""
    return apply("approx_div", a, b)


def approx_sqrt(x: Operand) -> Expr:
    """The target's approximation of the square root."""
    return apply("approx_sqrt", x)


def rsqrt(x: Operand) -> Expr:
    """The target's approximation of 1 / sqrt(x)."""
    return apply("rsqrt", x)


def rcp_estimate(x: Operand) -> Expr:
    """1 / x of an f64, to an f32's precision only."""
    return apply("rcp_estimate", x)


def rsqrt_estimate(x: Operand) -> Expr:
    """1 / sqrt(x) of an f64, to an f32's precision only."""
    return apply("rsqrt_estimate", x)


def ceil(x: Operand) -> Expr:
    """A float rounded up to a whole number."""
    return apply("ceil", x)


def rint(x: Operand) -> Expr:
    """A float rounded to the nearest whole number, ties to even."""
    return apply("rint", x)


def mulhi(a: Operand, b: Operand) -> Expr:
    """The high half of the full product of two integers."""
    return apply("mulhi", a, b)


def popcount(x: Operand) -> Expr:
    """The number of bits that are set."""
    return apply("popcount", x)


def clz(x: Operand) -> Expr:
    """The number of leading zero bits; the width for 0."""
    return apply("clz", x)


def ctz(x: Operand) -> Expr:
    """The number of trailing zero bits; the width for 0."""
    return apply("ctz", x)


def reverse_bits(x: Operand) -> Expr:
    """The bits of a u32 in the opposite order."""
    return apply("reverse_bits", x)


def pair(low: Operand, high: Operand) -> Expr:
    """The u64 that two u32 make up."""
    return apply("pair", low, high)


def high_word(x: Operand) -> Expr:
    """The upper u32 of a u64."""
    return apply("high_word", x)


def mul_wide(a: Operand, b: Operand) -> Expr:
    """The u64 product of two u32."""
    return apply("mul_wide", a, b)


def signed_mul_wide(a: Operand, b: Operand) -> Expr:
    """The u64 product of two u32 that are taken as signed."""
    return apply("signed_mul_wide", a, b)


def signed_add_sat(a: Operand, b: Operand) -> Expr:
    """The sum of two u32 that are taken as signed, limited to the range of i32."""
    return apply("signed_add_sat", a, b)


def signed_sub_sat(a: Operand, b: Operand) -> Expr:
    """The difference of two u32 that are taken as signed, limited to the range of i32."""
    return apply("signed_sub_sat", a, b)


def permute(high: Operand, low: Operand, selectors: Operand) -> Expr:
    """The u32 in which each selector byte has picked a byte of the two words, as `v_perm_b32` does."""
    return apply("permute", high, low, selectors)


def dot4(a: Operand, b: Operand, addend: Operand) -> Expr:
    """The addend plus the products of the like bytes of two u32."""
    return apply("dot4", a, b, addend)


def signed_dot4(a: Operand, b: Operand, addend: Operand) -> Expr:
    """The addend plus the products of the like bytes of two u32, each byte taken as signed."""
    return apply("signed_dot4", a, b, addend)


def average_bytes(a: Operand, b: Operand, rounding: Operand) -> Expr:
    """The means of the like bytes of two u32, rounded up where that byte of `rounding` is odd."""
    return apply("average_bytes", a, b, rounding)


def byte_distance(a: Operand, b: Operand, addend: Operand) -> Expr:
    """The addend plus the absolute differences of the like bytes of two u32."""
    return apply("byte_distance", a, b, addend)


def from_bits(bits: int, type: DType | str) -> Expr:
    """The constant with this bit pattern, such as a NaN with a payload."""
    return expr.from_bits(dtype(type).unsigned.encode(bits), dtype(type))


def cos(x: Operand) -> Expr:
    """The target's approximation of the cosine of an angle in radians."""
    return apply("cos", x)


def exp(x: Operand) -> Expr:
    """An approximation of e to the power x, by `exp2`."""
    return apply("exp", x)


def log(x: Operand) -> Expr:
    """An approximation of the natural logarithm, by `log2`."""
    return apply("log", x)


def tanh(x: Operand) -> Expr:
    """An approximation of the hyperbolic tangent, by `exp2` and `rcp`."""
    return apply("tanh", x)


def pow(x: Operand, y: Operand) -> Expr:
    """An approximation of x to the power y, as `exp2(y * log2(x))`. So it is NaN for a negative x."""
    return apply("pow", x, y)


def ldexp(x: Operand, n: Operand) -> Expr:
    """x * 2**n for any i32 `n`, rounded once."""
    return apply("ldexp", x, n)


def copysign(x: Operand, sign: Operand) -> Expr:
    """The magnitude of the first float with the sign of the second."""
    return apply("copysign", x, sign)


def med3(a: Operand, b: Operand, c: Operand) -> Expr:
    """The middle one of three numbers. If one is NaN, the least of the others."""
    return apply("med3", a, b, c)


def dot2(a: Operand, b: Operand, addend: Operand) -> Expr:
    """The f32 addend plus the products of the like lanes of two f16x2, rounded in the target's own way.

    A u32 stands for the f16x2 with its bits.
    """
    return apply("dot2", _as_word(a, f16), _as_word(b, f16), addend)


def dot2_bf16(a: Operand, b: Operand, addend: Operand) -> Expr:
    """As `dot2`, for two bf16x2."""
    return apply("dot2_bf16", _as_word(a, bf16), _as_word(b, bf16), addend)


def _as_word(x: Operand, lane: DType) -> Operand:
    if isinstance(x, Expr) and x.type not in (u32, lane.with_lanes(2)):
        raise TypingError(f"this dot product needs {lane}x2 or u32 factors, not {x.type}")
    return x.view(u32) if isinstance(x, Expr) else x


def pack_f16_rtz(low: Operand, high: Operand) -> Expr:
    """The u32 that holds two f32 as f16, each rounded toward zero."""
    return apply("pack_f16_rtz", low, high)


def pack_snorm16(low: Operand, high: Operand) -> Expr:
    """The u32 that holds two f32, each with -1 to 1 spread over -32767 to 32767. A NaN gives 0."""
    return apply("pack_snorm16", low, high)


def pack_unorm16(low: Operand, high: Operand) -> Expr:
    """The u32 that holds two f32, each with 0 to 1 spread over 0 to 65535. A NaN gives 0."""
    return apply("pack_unorm16", low, high)


def pack_u16_sat(low: Operand, high: Operand) -> Expr:
    """The u32 that holds two u32, each limited to the range of u16."""
    return apply("pack_u16_sat", low, high)


def pack_i16_sat(low: Operand, high: Operand) -> Expr:
    """The u32 that holds two i32, each limited to the range of i16."""
    return apply("pack_i16_sat", low, high)


def pack_u8_sat(halves: Operand) -> Expr:
    """The two i16 of a u32, each limited to the range of u8, as the low two bytes of a u32."""
    return apply("pack_u8_sat", halves)
