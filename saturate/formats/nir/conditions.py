"""What the names in parentheses after a variable or an opcode ask for."""

import math
from collections.abc import Callable
from functools import partial

from saturate.formats.nir.syntax import INEXACT
from saturate.ir.expr import Expr, apply
from saturate.ir.functions import floor

type Test = Callable[[Expr], Expr]

FAST_MATH = frozenset({"contract", "reassoc", "nsz", "nnan", "ninf", "afn"})
LICENSING = {
    INEXACT: FAST_MATH,
    "is_only_used_as_float_nsz": frozenset({"nsz"}),
    **{name: frozenset({name}) for name in ("contract", "nsz", "nnan", "ninf")},
}
USED_ONCE = "is_used_once"
NOT_CONSTANT = ("is_not_const", "is_not_const_and_not_fsign")
WITHOUT_EFFECT = ("many-comm-expr", "preserve_sz", "preserve_nan_inf", "preserve_nan_inf_sz")
"""Notes for Mesa's matcher, and marks on new nodes. Here a math mode holds for a whole program."""
DEMANDED_BITS = ("only_lower_8_bits_used", "only_lower_16_bits_used")
HINTS = (
    *("is_fmul", "is_not_fmul", "is_not_const_and_not_fsign", "is_created_as_float"),
    *("can_add_output_modifier", "cannot_add_output_modifier", "has_multiple_uses"),
    *("is_used_by_if", "is_not_used_by_if", "is_only_used_by_if", "is_used_by_non_fsat"),
    *(
        "is_only_used_as_float",
        "is_only_used_as_float_nsz",
        "is_only_used_by_fadd",
        "is_not_only_used_by_fadd",
    ),
    *("is_only_used_by_iadd", "is_only_used_by_iand", "is_only_used_by_ior"),
)
"""These say when a rule pays. The e-graph needs no such advice, and the greedy rewriter can't follow it."""
NO_WRAP = {"no_signed_wrap": "signed", "no_unsigned_wrap": "unsigned"}


def _bits(x: Expr) -> Expr:
    return x.view(x.type.unsigned)


def _has_bits(count: int, x: Expr) -> Expr:
    return apply("popcount", _bits(x)) == count


def _is_mask(x: Expr) -> Expr:
    return x & x + 1 == 0


def _is_below(limit: int, x: Expr) -> Expr:
    return _bits(x) <= min(limit - 1, x.type.mask)


def _is_multiple(factor: int, x: Expr) -> Expr:
    return _bits(x) & factor - 1 == 0


def _half_is(is_upper: bool, is_full: bool, x: Expr) -> Expr:
    half = x.type.bits // 2
    mask = (1 << half) - 1 << half * is_upper
    return _bits(x) & mask == mask * is_full


def _fits_16_bits(scale: int, x: Expr) -> Expr:
    scaled = _bits(x).astype("i64") * scale
    return (scaled >= -0x8000) & (scaled <= 0xFFFF)


def _and_a_number(test: Test, x: Expr) -> Expr:
    return test(x) & (x <= math.inf)


INTEGER_TESTS: dict[str, Test] = {
    "is_pos_power_of_two": lambda x: _has_bits(1, x) & (x > 0),
    "is_neg_power_of_two": lambda x: _has_bits(1, -x) & (-x.view(x.type.signed) > 0),
    "is_bitcount2": partial(_has_bits, 2),
    "is_odd": lambda x: x & 1 != 0,
    "is_ult_32": partial(_is_below, 32),
    "is_ult_0xfffc07fc": partial(_is_below, 0xFFFC07FC),
    "is_first_5_bits_uge_2": lambda x: x & 31 >= 2,
    "is_5lsb_not_zero": lambda x: x & 31 != 0,
    "is_not_uint_max": lambda x: ~x != 0,
    "is_const_bitmask": lambda x: _is_mask(x) & (~x != 0),
    "is_const_bfm": lambda x: _is_mask(x | x - 1) & (x != 0) & (~x != 0),
    "is_16_bits": partial(_fits_16_bits, 1),
    "is_2x_16_bits": partial(_fits_16_bits, 2),
    "is_neg2x_16_bits": partial(_fits_16_bits, -2),
    "is_lower_half_zero": partial(_half_is, False, False),
    "is_upper_half_zero": partial(_half_is, True, False),
    "is_lower_half_negative_one": partial(_half_is, False, True),
    "is_upper_half_negative_one": partial(_half_is, True, True),
    **{f"is_unsigned_multiple_of_{1 << k}": partial(_is_multiple, 1 << k) for k in range(1, 7)},
}

# NaN passes each of these, unless the name says `a_number`.
_RANGES: dict[str, Test] = {
    "lt_zero": lambda x: ~(x >= 0),
    "gt_zero": lambda x: ~(x <= 0),
    "not_positive": lambda x: ~(x > 0),
    "not_negative": lambda x: ~(x < 0),
    "not_zero": lambda x: x != 0,
    "zero_to_one": lambda x: ~(x < 0) & ~(x > 1),
    "gt_0_and_lt_1": lambda x: ~(x <= 0) & ~(x >= 1),
    "le_pos_one": lambda x: ~(x > 1),
    "ge_pos_one": lambda x: ~(x < 1),
}
FLOAT_TESTS: dict[str, Test] = {
    **{f"is_{name}": test for name, test in _RANGES.items()},
    **{f"is_a_number_{name}": partial(_and_a_number, test) for name, test in _RANGES.items()},
    "is_a_number": lambda x: x <= math.inf,
    "is_nan": lambda x: x != x,
    "is_finite": lambda x: abs(x) < math.inf,
    "is_finite_not_zero": lambda x: (abs(x) < math.inf) & (x != 0),
    "is_integral": lambda x: ~(floor(x) < x),
}
TESTS: dict[str, Test] = {**INTEGER_TESTS, **FLOAT_TESTS, "is_not_const_zero": lambda x: x != 0}
"""Conditions on a value. A rule applies where ranges and known bits prove them."""

KNOWN = frozenset({*TESTS, *LICENSING, USED_ONCE, *NOT_CONSTANT, *WITHOUT_EFFECT, *HINTS, *NO_WRAP})
