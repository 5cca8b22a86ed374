"""NIR's scalar opcodes: the types of each, and its meaning over our operators."""

import math
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from saturate.formats.nir import meanings as m
from saturate.ir.expr import Expr, apply, cast, const
from saturate.ir.functions import approx_div, floor, fma, maximum, minimum, select, trunc
from saturate.ir.types import bf16, f8e4m3, f8e5m2, f16, f32, i32, u16, u32, u64

type Meaning = Callable[..., Expr]

VECTOR_OPCODE = re.compile(
    r"vec\d+|[bf]\d*(all|any)_.*|b?fdot\d.*|fdph.*|fsum\d|cube.*|(un)?pack_(?!.*split).*"
)


class Slot(NamedTuple):
    """The type of an operand or result. All of an opcode's slots without a size have one size."""

    kind: str
    """i, u, f or b; `s` for a shift count; `x` for bits that are only passed on."""
    size: int | None


class NirOpcode(NamedTuple):
    operands: tuple[Slot, ...]
    result: Slot
    meaning: Meaning
    converts: bool = False
    """The result's size is its own, and the meaning takes the result's type first."""
    on_bits: bool = False
    """Its unsized integers may have one bit."""
    is_loose: bool = False
    """NIR leaves its rounding to the driver."""
    defined: Meaning | None = None
    """Where NIR defines the result."""
    promise: Meaning | None = None
    """What a program asserts of the operands by using this opcode."""


OPCODES: dict[str, NirOpcode] = {}


def _define(signature: str, meanings: dict[str, Meaning], **traits: Any) -> None:
    *operands, result = (
        Slot(kind, int(size) if size else None) for kind, size in re.findall(r"(\w)(\d*)", signature)
    )
    for name, meaning in meanings.items():
        OPCODES[name] = NirOpcode(tuple(operands), result, meaning, **traits)


def _ours(**names: str) -> dict[str, Meaning]:
    return {name: partial(apply, ours) for name, ours in names.items()}


def _as_number(test: Meaning) -> Meaning:
    return lambda a, b: cast(test(a, b), a.type)


def _has_zero(a: Expr, b: Expr) -> Expr:
    return (a == 0) | (b == 0)


def _fits_24(a: Expr, b: Expr, *_: Expr) -> Expr:
    return (m.low_24(a) == a) & (m.low_24(b) == b)


# fmt: off
_define("x -> x", {"mov": lambda a: a}, on_bits=True)
_define("b1 x x -> x", {"bcsel": select}, on_bits=True)

# Integers
_define("u -> u", _ours(inot="not"), on_bits=True)
_define("u u -> u", _ours(iand="and", ior="or", ixor="xor"), on_bits=True)
_define("u u -> b1", _ours(ieq="eq", ine="ne"), on_bits=True)
_define("u u -> b1", {"ult": operator.lt, "uge": operator.ge})
_define("i i -> b1", {"ilt": operator.lt, "ige": operator.ge})
_define("i -> i", {"ineg": operator.neg, "iabs": operator.abs, "isign": lambda a: minimum(maximum(a, -1), 1)})
_define("i i -> i", _ours(iadd="add", isub="sub", imul="mul", idiv="div", irem="rem", imod="mod",
                          imin="min", imax="max", imul_high="mulhi"))
_define("u u -> u", _ours(udiv="div", umod="rem", umin="min", umax="max", umul_high="mulhi"))
_define("i i -> i", _ours(amul="mul"), promise=m.is_offset)
_define("u -> u", {"udiv_aligned_4": lambda a: a >> 2}, defined=lambda a: a & 3 == 0)
_define("i i -> i", {"iadd_sat": m.signed_saturating_add, "isub_sat": m.signed_saturating_sub})
_define("u u -> u", {
    "uadd_sat": lambda a, b: select(a + b < a, a.type.max, a + b),
    "usub_sat": lambda a, b: select(a < b, 0, a - b),
    "uadd_carry": _as_number(lambda a, b: a + b < a),
    "usub_borrow": _as_number(operator.lt),
})
_define("i i i -> i", {
    "iadd3": lambda a, b, c: a + b + c,
    "imad": lambda a, b, c: a * b + c,
    "icsel_eqz": lambda a, b, c: select(a == 0, b, c),
})
_define("i32 i32 i32 -> i32", {
    "i32csel_gt": lambda a, b, c: select(a > 0, b, c),
    "i32csel_ge": lambda a, b, c: select(a >= 0, b, c),
    "imad24_ir3": lambda a, b, c: m.low_24(a) * m.low_24(b) + c,
})
_define("u32 u32 u32 -> u32", {"umad24": lambda a, b, c: m.low_24(a) * m.low_24(b) + c})
_define("u32 u32 u32 -> u32", {"umad24_relaxed": lambda a, b, c: a * b + c}, defined=_fits_24)
_define("u32 u32 -> u32", {"umul_16x16": lambda a, b: (a & 0xFFFF) * (b & 0xFFFF)})
for s in "iu":
    _define(f"{s} {s} -> {s}", {
        f"{s}hadd": lambda a, b: (a >> 1) + (b >> 1) + (a & b & 1),
        f"{s}rhadd": lambda a, b: (a >> 1) + (b >> 1) + ((a | b) & 1),
        f"uabs_{s}sub": lambda a, b: maximum(a, b) - minimum(a, b),
    })
    _define(f"{s}32 {s}32 -> {s}32", {
        f"{s}mul24": lambda a, b: m.low_24(a) * m.low_24(b),
        f"{s}mul_32x16": lambda a, b: a * m.extract(16, b, const(0, b.type)),
    })
    _define(f"{s}32 {s}32 -> {s}32", {f"{s}mul24_relaxed": operator.mul}, defined=_fits_24)
    _define(f"{s}32 {s}32 -> {s}64", {f"{s}mul_2x32_64": lambda to, a, b: to(a) * to(b)}, converts=True)
for shape, width in (("4x8", 8), ("2x16", 16)):
    _define("u32 u32 u32 -> u32", {f"udot_{shape}_uadd": partial(m.dot, width)})
    _define("i32 i32 i32 -> i32", {f"sdot_{shape}_iadd": partial(m.dot, width)})
_define("i32 u32 i32 -> i32", {"sudot_4x8_iadd": partial(m.dot, 8)})

# Shifts, fields and bit counts
_define("i s32 -> i", {"ishr": lambda a, n: a >> m.amount(n, a.type)})
_define("u s32 -> u", {
    "ishl": lambda a, n: a << m.amount(n, a.type),
    "ushr": lambda a, n: a >> m.amount(n, a.type),
    "urol": m.rotate_left,
    "uror": m.rotate_right,
})
_define("u s32 -> b1", {
    "bitz": lambda a, n: a >> m.amount(n, a.type) & 1 == 0,
    "bitnz": lambda a, n: a >> m.amount(n, a.type) & 1 != 0,
})
for s in "iu":
    _define(f"{s} u32 u32 -> {s}", {f"{s}bitfield_extract": m.field}, defined=m.has_field)
    _define(f"{s}32 u32 u32 -> {s}32", {f"{s}bfe": m.wrapping_field})
    for width in (8, 16):
        _define(f"{s} {s} -> {s}", {f"extract_{s}{width}": partial(m.extract, width)},
                defined=partial(m.has_part, width))
for width in (8, 16):
    _define("u u -> u", {f"insert_u{width}": partial(m.insert, width)}, defined=partial(m.has_part, width))
_define("u u u32 u32 -> u", {"bitfield_insert": m.insert_field},
        defined=lambda base, _, offset, count: m.has_field(base, offset, count))
_define("u u u -> u", {"bitfield_select": m.blend}, on_bits=True)
_define("u32 u32 -> u32", {"bfm": lambda count, offset: (1 << count) - 1 << offset})
_define("u32 u32 u32 -> u32", {
    "bfi": lambda mask, a, base: m.blend(mask, a << apply("ctz", mask), base),
    "shfr": lambda high, low, n: u32(m.pack(low, high) >> u64(n & 31)),
})
_define("u -> u", {"bitfield_reverse": m.reverse_bits})
_define("u -> i32", {
    "bit_count": lambda a: i32(apply("popcount", a)),
    "find_lsb": lambda a: m.or_minus_one(a, "ctz"),
    "ufind_msb": m.highest_bit,
})
_define("u32 -> i32", {"uclz": partial(apply, "clz"), "ufind_msb_rev": lambda a: m.or_minus_one(a, "clz")})
_define("i32 -> i32", {
    "ifind_msb": lambda a: m.highest_bit(a ^ a >> 31),
    "ifind_msb_rev": lambda a: m.or_minus_one(a ^ a >> 31, "clz"),
})

# Packing
_define("u8 u8 u8 u8 -> u32", {"pack_32_4x8_split": m.pack})
_define("u16 u16 -> u32", {"pack_32_2x16_split": m.pack})
_define("u32 u32 -> u64", {"pack_64_2x32_split": m.pack})
_define("u32 -> u16", {"unpack_32_2x16_split_x": u16, "unpack_32_2x16_split_y": lambda a: u16(a >> 16)})
_define("u64 -> u32", {"unpack_64_2x32_split_x": u32, "unpack_64_2x32_split_y": lambda a: u32(a >> 32)})
_define("f32 f32 -> u32", {
    "pack_half_2x16_split": lambda a, b: m.pack(f16(a), f16(b)),
    "pack_half_2x16_rtz_split": lambda a, b: m.pack(m.half_toward_zero(a), m.half_toward_zero(b)),
})
_define("u32 -> f32", {
    "unpack_half_2x16_split_x": lambda a: f32(m.half_at(0, a)),
    "unpack_half_2x16_split_y": lambda a: f32(m.half_at(16, a)),
})

# Floats. A target may flush f32 subnormals anywhere, so `fcanonicalize` does nothing.
_define("f -> f", _ours(fneg="neg", fabs="abs", ffloor="floor", fceil="ceil", ftrunc="trunc",
                        fround_even="rint"))
_define("f -> f", {"fcanonicalize": lambda a: a, "fsat": m.saturate, "fsign": m.float_sign,
                   "ffract": lambda a: a - floor(a)})
_define("f f -> f", _ours(fadd="add", fsub="sub", fmul="mul", fmin="min", fmax="max"))
_define("f -> f", _ours(frcp="rcp", frsq="rsqrt", fsqrt="approx_sqrt", fexp2="exp2", flog2="log2",
                        fsin="sin", fcos="cos", ftanh="tanh"), is_loose=True)
_define("f f -> f", _ours(fpow="pow"), is_loose=True)
_define("f i32 -> f", _ours(ldexp="ldexp"))
_define("f f -> f", _ours(fcopysign_pco="copysign"))
_define("f f -> f", {
    "fdiv": approx_div,
    "fmod": lambda a, b: a - b * floor(approx_div(a, b)),
    "frem": lambda a, b: a - b * trunc(approx_div(a, b)),
}, is_loose=True)
_define("f f f -> f", {"ffma": fma, "flrp": lambda a, b, t: a * (1 - t) + b * t}, is_loose=True)
_define("f32 f32 -> f32", {"fmulz": lambda a, b: select(_has_zero(a, b), 0.0, a * b)})
_define("f32 f32 f32 -> f32", {"ffmaz": lambda a, b, c: select(_has_zero(a, b), c + 0.0, fma(a, b, c))},
        is_loose=True)
_define("f32 f32 f32 -> f32", {
    "fcsel": lambda a, b, c: select(a != 0, b, c),
    "fcsel_gt": lambda a, b, c: select(a > 0, b, c),
    "fcsel_ge": lambda a, b, c: select(a >= 0, b, c),
})
_define("f -> b1", {"fisfinite": lambda a: abs(a) < math.inf})
_define("f f -> b1", {
    "feq": operator.eq, "fneu": operator.ne, "flt": operator.lt, "fge": operator.ge,
    "fltu": lambda a, b: ~(a >= b),
    "fgeu": lambda a, b: ~(a < b),
    "fneo": lambda a, b: (a < b) | (b < a),
    "fequ": lambda a, b: ~((a < b) | (b < a)),
    "ford": lambda a, b: (a == a) & (b == b),
    "funord": lambda a, b: (a != a) | (b != b),
})
_define("f f -> f", {"seq": _as_number(operator.eq), "sne": _as_number(operator.ne),
                     "slt": _as_number(operator.lt), "sge": _as_number(operator.ge)})

# Conversions, with the result's size in the name or left open
for suffix in ("", "1", "8", "16", "32", "64"):
    for source, result in ("uu", "uf", "ii", "if"):
        meaning = m.sign_resize if source == "i" else m.resize
        _define(f"{source} -> {result}{suffix}", {f"{source}2{result}{suffix}": meaning},
                converts=True, on_bits=True)
    for source, result in ("ff", "fi", "fu", "bf", "bi"):
        _define(f"{source} -> {result}{suffix}", {f"{source}2{result}{suffix}": m.resize}, converts=True)
for suffix in ("", "1"):
    _define("u -> b1", {f"i2b{suffix}": lambda a: a != 0})
    _define("f -> b1", {f"f2b{suffix}": lambda a: a != 0})
_define("b -> b1", {"b2b1": lambda a: a})
for width in (8, 16, 32):
    _define(f"b -> i{width}", {f"b2b{width}": m.sign_resize}, converts=True)
_define("f -> f16", {"f2f16_rtne": f16, "f2f16_rtz": m.half_toward_zero})
for source, result in ("ff", "if", "uf", "ii", "fi", "fu"):
    _define(f"{source}32 -> {result}16", {f"{source}2{result}mp": m.resize}, converts=True, is_loose=True)

# NIR holds bf16 and fp8 as integers.
for name, stored in (("bf", bf16), ("e4m3fn", f8e4m3), ("e5m2", f8e5m2)):
    _define(f"u{stored.bits} -> f32", {f"{name}2f": partial(m.from_stored, stored)})
    _define(f"f32 -> u{stored.bits}", {f"f2{name}": partial(m.to_stored, stored)})
    if stored is not bf16:
        _define("f32 -> u8", {f"f2{name}_sat": partial(m.to_stored_saturating, stored)})
_define("u16 u16 -> u16", {"bfmul": partial(m.on_bf16, operator.mul)})
_define("u16 u16 u16 -> u16", {"bffma": partial(m.on_bf16, fma)})

# Apple AGX
_define("u u u u -> u", {"imadshl_agx": m.multiply_add, "imsubshl_agx": m.multiply_subtract},
        defined=lambda a, b, c, shift: shift <= 4)
_define("u32 u32 u32 u32 -> u32", {"extr_agx": m.funnel})
for s in "iu":
    _define(f"u64 {s}32 u32 -> u64", {f"{s}lea_agx": m.address}, defined=lambda base, i, shift: shift < 64)
# fmt: on
