"""What an AMD opcode computes: AMD's pseudocode, corrected where the text is looser than the operation."""

import math
import re
from fractions import Fraction
from functools import cache

import numpy as np

from saturate.formats.pcode import PcodeProgram, floats, from_pcode, opcode_program
from saturate.formats.pcode.isa import opcode_text
from saturate.ir.expr import apply, bitcast, node_of, postorder, substitute, var, with_args
from saturate.ir.functions import fma, select
from saturate.ir.operators import Operator
from saturate.ir.types import bool_, dtype, f16, f32, f64, u16, u32, u64

ARCHITECTURES = {"gfx1100": "rdna3", "gfx1201": "rdna4", "gfx942": "cdna"}


@cache
def as_written(mnemonic, architecture, ieee):
    # CDNA's manual describes the unfused v_mad_mix_*, which gfx942 has replaced by RDNA's instructions.
    return opcode_program(mnemonic, "rdna3" if "_fma_mix" in mnemonic else architecture, ieee=ieee)


@cache
def corrected(mnemonic, architecture, ieee):
    for pattern, correction in _CORRECTIONS.items():
        if found := re.fullmatch(pattern, mnemonic):
            return correction(*found.groups())
    return as_written(mnemonic, architecture, ieee)


def as_modelled(roots):
    """The expressions, with the approximations whose bits in this model aren't the evaluator's."""
    done = {}
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        if node.op.name in ("sin", "cos") and node.type is not f64:
            model, args = _of_turns(node.op.name, node.type), [args[0] * (0.5 / math.pi)]
        elif node.op.name == "rcp_estimate":
            model = _double_reciprocal()
        else:
            done[node] = with_args(node, args)
            continue
        [done[node]] = substitute(model.outputs, {model.inputs[0]: args[0]})
    return [done[root] for root in roots]


def _program(inputs, **outputs):
    return PcodeProgram(outputs.values(), inputs, "corrected", outputs)


def _sources(type_, count):
    return [var(f"S{k}", type_) for k in range(count)]


def _computed(function, type_, *args):
    """A node whose value comes from a NumPy function, for roundings that the IR can't express."""
    return node_of(Operator(function.__name__, len(args), lambda *_: type_, function), args)


def _operator(name):
    def correction(type_):
        [x] = _sources(type_, 1)
        return _program([x], D0=apply(name, x))

    return correction


def _of_turns(name, type_):
    def of_turns(x):
        return getattr(np, name)(2 * np.pi * np.fmod(x.astype(np.float64), 1)).astype(x.dtype)

    [x] = _sources(type_, 1)
    return _program([x], D0=_computed(of_turns, x.type, x))


def _double_reciprocal():
    """An estimate. We assume that it is right to the last bit where the fraction is all ones.

    Newton's steps stop at a tie there, so AMD's own division sequence needs that.
    """
    [x] = _sources(f64, 1)
    is_all_ones = ~bitcast(x, u64) << 12 == 0
    return _program([x], D0=select(is_all_ones, 1 / x, apply("rcp_estimate", x)))


def _pack():
    """It is a float instruction, so it quiets a signalling NaN."""
    low, high = sources = _sources(f16, 2)
    low, high = (u32(bitcast(floats.quieted(x), u16)) for x in (low, high))
    return _program(sources, D0=low | high << 16)


def _mix_to_half(half):
    """It may round once. The model does, because that is where it differs from two instructions."""

    def fma_to_half(a, b, c):
        # The product is exact in f64, and a sum that is rounded to odd there can be rounded again.
        product, addend = a.astype(np.float64) * b, c.astype(np.float64)
        total = product + addend
        lost = (product - (total - (total - product))) + (addend - (total - product))
        to_odd = np.isfinite(total) & (lost != 0) & (total.view(np.uint64) & 1 == 0)
        return np.where(to_odd, np.nextafter(total, lost * np.inf), total).astype(np.float16)

    wide = opcode_program("v_fma_mix_f32", "rdna3")
    result = _computed(fma_to_half, f16, *wide.outputs[0].args)
    if half == "lo":
        return _program(wide.inputs, D0=result)
    kept = var("D0", u32)
    return _program([*wide.inputs, kept], D0=kept & 0xFFFF | u32(bitcast(result, u16)) << 16)


def _division_scale(name):
    """The text has no case for ordinary operands, and doesn't define its tests for subnormal quotients."""
    type_ = dtype(name)
    x, divisor, dividend = sources = _sources(type_, 3)
    info, (shift, far) = np.finfo(type_.numpy), (64, 96) if type_ is f32 else (128, 768)
    up, down = x * 2.0**shift, x * 2.0**-shift
    has_tiny_reciprocal = abs(divisor) > 1 / float(info.tiny)
    has_tiny_quotient = abs(dividend) < abs(divisor) * float(info.tiny)
    cases = [
        ((divisor == 0) | (dividend == 0), x * math.nan, False),
        (floats.exponent(dividend) - floats.exponent(divisor) >= far, select(x == divisor, up, x), True),
        (floats.is_subnormal(divisor), up, False),
        (has_tiny_reciprocal & has_tiny_quotient, select(x == divisor, down, x), True),
        (has_tiny_reciprocal, down, False),
        (has_tiny_quotient, select(x == dividend, up, x), True),
        (floats.exponent(dividend) <= (23 if type_ is f32 else 53), up, False),
    ]
    result, is_scaled = x, bool_(False)
    for condition, value, flag in reversed(cases):
        result, is_scaled = select(condition, value, result), select(condition, flag, is_scaled)
    return _program(sources, D0=result, VCC=is_scaled)


def _division_fma(name):
    """It undoes the scaling of v_div_scale, upward or downward, before it rounds. The text only scales up."""
    type_ = dtype(name)
    shift = 64 if type_ is f32 else 128

    def scaled(a, b, c):
        if not all(map(math.isfinite, (a, b, c))):
            return a * b + c
        exact = (Fraction(a) * Fraction(b) + Fraction(c)) * Fraction(2) ** (shift if abs(c) >= 2 else -shift)
        return float(exact) if abs(exact) < 2**1024 - 2**970 else math.copysign(math.inf, c)

    def scaled_fma(*args):
        return np.array(list(map(scaled, *(x.tolist() for x in np.broadcast_arrays(*args))))).astype(
            type_.numpy
        )

    sources, is_scaled = _sources(type_, 3), var("VCC", bool_)
    result = select(is_scaled, _computed(scaled_fma, type_, *sources), fma(*sources))
    return _program([*sources, is_scaled], D0=result)


def _division_fixup(name):
    """A quotient that overflowed arrives as a NaN, which the text would pass on."""
    text = opcode_text(f"v_div_fixup_{name}", "rdna3")
    return from_pcode(re.sub(rf"exponent\(S1\.{name}\) == \d+", f"isNAN(S0.{name})", text))


def _fraction(name):
    """It stays below 1."""
    [x] = _sources(name, 1)
    below_one = float(np.nextafter(x.type.numpy.type(1), x.type.numpy.type(0)))
    return _program([x], D0=select(floats.fract(x) >= 1, below_one, floats.fract(x)))


def _set_bit(value):
    return from_pcode(f"D0.u32 = D0.u32 {'|' if value == '1' else '& ~'} (1U << S0[4 : 0].u32)")


_CORRECTIONS = {
    r"[vs]_rndne_(f\d+)": _operator("rint"),
    r"v_rcp_f64": _double_reciprocal,
    r"v_rsq_(f64)": _operator("rsqrt_estimate"),
    r"v_(?:s_)?rsq_(f\d+)": _operator("rsqrt"),
    r"v_(sin|cos)_(f\d+)": _of_turns,
    r"v_fract_(f\d+)": _fraction,
    r"v_pack_b32_f16": _pack,
    r"v_fma_mix(lo|hi)_f16": _mix_to_half,
    r"v_div_scale_(f\d+)": _division_scale,
    r"v_div_fmas_(f\d+)": _division_fma,
    r"v_div_fixup_(f32|f64)": _division_fixup,
    r"s_bitset([01])_b32": _set_bit,
}
