"""The meaning of AMD's intrinsics on narrow values that share a word."""

from collections.abc import Callable
from functools import partial

from saturate.errors import UnsupportedError
from saturate.formats.llvm.arithmetic import joined, regroup
from saturate.formats.llvm.float_bits import reinterpreted
from saturate.formats.llvm.layout import SizedType
from saturate.ir.expr import Expr, apply, bitcast
from saturate.ir.types import DType, f8e4m3, f8e5m2, f32, i32, u8, u16, u32

ACROSS_LANES = {"amdgcn.fdot2", "amdgcn.fdot2.f32.bf16"}
"""They take all lanes of their operands at once."""


def _packed(name: str, operand: DType, _: SizedType, result: SizedType, a: Expr, b: Expr) -> list[Expr]:
    return regroup([apply(name, operand(a), operand(b))], 32, result)


def _dot2(name: str, _: SizedType, __: SizedType, *args: Expr) -> Expr:
    *halves, addend, clamps = args
    if clamps.bits != 0:
        raise UnsupportedError("a dot product that clamps is not supported")
    a, b = (joined([reinterpreted(x, u16) for x in pair], 16, u32) for pair in (halves[:2], halves[2:]))
    return apply(name, a, b, addend)


def _byte(type_: DType, word: Expr, position: int) -> Expr:
    return f32(bitcast(u8(word >> 8 * position if position else word), type_))


def _widened(type_: DType, _: SizedType, __: SizedType, word: Expr, position: Expr) -> Expr:
    return _byte(type_, word, (position.bits or 0) % 4)


def _widened_pair(type_: DType, _: SizedType, __: SizedType, word: Expr, is_high: Expr) -> list[Expr]:
    return [_byte(type_, word, k) for k in ((2, 3) if is_high.bits else (0, 1))]


def _narrowed_pair(type_: DType, _: SizedType, __: SizedType, *args: Expr) -> Expr:
    *values, old, is_high = args
    both = joined([bitcast(type_(x), u8) for x in values], 8, u32)
    return (old & 0xFFFF) | (both << 16) if is_high.bits else (old & 0xFFFF0000) | both


ON_FP8: dict[str, Callable[..., Expr | list[Expr]]] = {
    f"amdgcn.cvt.{pattern.format(name)}": partial(meaning, type_)
    for name, type_ in (("fp8", f8e4m3), ("bf8", f8e5m2))
    for pattern, meaning in (
        ("f32.{}", _widened),
        ("pk.f32.{}", _widened_pair),
        ("pk.{}.f32", _narrowed_pair),
    )
}
"""On gfx942 these stand for other formats."""
MEANINGS: dict[str, Callable[..., Expr | list[Expr]]] = {
    **ON_FP8,
    "amdgcn.fdot2": partial(_dot2, "dot2"),
    "amdgcn.fdot2.f32.bf16": partial(_dot2, "dot2_bf16"),
    "amdgcn.cvt.pkrtz": partial(_packed, "pack_f16_rtz", f32),
    "amdgcn.cvt.pknorm.i16": partial(_packed, "pack_snorm16", f32),
    "amdgcn.cvt.pknorm.u16": partial(_packed, "pack_unorm16", f32),
    "amdgcn.cvt.pk.i16": partial(_packed, "pack_i16_sat", i32),
    "amdgcn.cvt.pk.u16": partial(_packed, "pack_u16_sat", u32),
}
