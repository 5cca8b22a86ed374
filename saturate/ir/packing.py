"""Conversions that narrow two values into one word, the first lowest."""

import numpy as np

from saturate.ir.derived import derived
from saturate.ir.expr import Expr, bitcast
from saturate.ir.functions import fma, maximum, minimum, select
from saturate.ir.types import f16, f32, i16, i32, u8, u16, u32

ROUNDER = 1.5 * 2.0**23
"""The last place of this f32 is worth 1. A sum with it rounds to a whole number, which its low bits hold."""


def _halves(low: Expr, high: Expr) -> Expr:
    return (low & 0xFFFF) | (high << 16)


def _toward_zero(x: Expr) -> Expr:
    nearest = f16(x)
    return u32(bitcast(nearest, u16)) - select(abs(x) < abs(f32(nearest)), u32(1), 0)


@derived(f32, f32, unspecified=lambda low, high: np.isnan(low) | np.isnan(high))
def pack_f16_rtz(low: Expr, high: Expr) -> Expr:
    return _halves(_toward_zero(low), _toward_zero(high))


@derived(f32, f32)
def pack_snorm16(low: Expr, high: Expr) -> Expr:
    limited = (select(x == x, minimum(maximum(x, -1.0), 1.0), 0.0) for x in (low, high))
    return _halves(*(bitcast(fma(x, i16.max, ROUNDER), u32) for x in limited))


@derived(f32, f32)
def pack_unorm16(low: Expr, high: Expr) -> Expr:
    limited = (select(x > 0, select(x < 1, x, 1.0), 0.0) for x in (low, high))
    return _halves(*(bitcast(fma(x, u16.max, ROUNDER), u32) for x in limited))


@derived(u32, u32)
def pack_u16_sat(low: Expr, high: Expr) -> Expr:
    return minimum(low, u16.max) | (minimum(high, u16.max) << 16)


@derived(i32, i32)
def pack_i16_sat(low: Expr, high: Expr) -> Expr:
    return _halves(*(u32(minimum(maximum(x, i16.min), i16.max)) for x in (low, high)))


@derived(u32)
def pack_u8_sat(halves: Expr) -> Expr:
    low, high = (u32(minimum(maximum(i32(x) >> 16, 0), u8.max)) for x in (halves << 16, halves))
    return low | (high << 8)
