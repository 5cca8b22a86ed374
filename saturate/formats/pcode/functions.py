"""The functions and constants that AMD's pseudocode uses without defining them."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from saturate.errors import UnsupportedError
from saturate.formats.pcode import floats
from saturate.formats.pcode.arithmetic import (
    convert,
    exponent_of,
    limited,
    power,
    promoted,
    sign_extended,
    unified,
)
from saturate.formats.pcode.values import (
    F32,
    PcodeType,
    PcodeValue,
    coerce,
    integer,
    parse_type,
    real,
    typed,
    view,
    weak,
)
from saturate.ir import functions as ir
from saturate.ir.expr import Expr, const
from saturate.ir.types import bool_, f16, f32, f64, i16, u16, u32

NEAREST_EVEN, TOWARD_ZERO = const(0, u32), const(3, u32)

SDWA_SELECTIONS = ("BYTE0", "BYTE1", "BYTE2", "BYTE3", "WORD0", "WORD1")

CONSTANTS = {
    "INF": weak(math.inf),
    "NAN": weak(math.nan),
    "PI": weak(math.pi),
    "true": typed(const(True, bool_)),
    "false": typed(const(False, bool_)),
    "ROUND_NEAREST_EVEN": typed(NEAREST_EVEN),
    "ROUND_TOWARD_ZERO": typed(TOWARD_ZERO),
    **{name: typed(const(code, u32)) for code, name in enumerate(SDWA_SELECTIONS)},
} | {
    f"{name}_F{type_.bits}": typed(const(number, type_))
    for type_ in (f16, f32, f64)
    # What overflow and underflow give when rounding to nearest.
    for name, number in [("MAX_FLOAT", type_.format.largest), ("OVERFLOW", math.inf), ("UNDERFLOW", 0)]
}


class Builtin(NamedTuple):
    arity: int
    compute: Callable[..., PcodeValue]
    operand: PcodeType | None = None
    """The type at which it reads an untyped register, if it has one of its own."""


def _on_floats(compute: Callable[..., Expr], arity: int = 1) -> Builtin:
    return Builtin(arity, lambda *args: typed(compute(*[real(typed(x)) for x in unified(*_numbers(args))])))


def _asking(compute: Callable[[Expr], Expr]) -> Builtin:
    """A question about a float, whose answer's type says nothing of the operand's."""
    return _on_floats(compute)._replace(operand=F32)


def _on_numbers(compute: Callable[..., Expr], arity: int) -> Builtin:
    return Builtin(arity, lambda *args: typed(compute(*unified(*_numbers(args)))))


def _numbers(args: tuple[PcodeValue, ...]) -> list[PcodeValue]:
    return [promoted(arg) for arg in args]


def _signext(value: PcodeValue) -> PcodeValue:
    width = integer(value).type.width
    return view(view(value, PcodeType("i", width)), PcodeType("i", 32 if width <= 32 else 64))


FUNCTIONS = {
    "abs": _on_numbers(abs, 1),
    "min": _on_numbers(floats.least, 2),
    "max": _on_numbers(floats.greatest, 2),
    "clamp": _on_numbers(lambda x, low, high: floats.least(floats.greatest(x, low), high), 3),
    "fma": _on_floats(ir.fma, 3),
    "floor": _on_floats(ir.floor),
    "ceil": _on_floats(lambda x: -ir.floor(-x)),
    "trunc": _on_floats(ir.trunc),
    "fract": _on_floats(floats.fract),
    "sqrt": _on_floats(ir.approx_sqrt),
    "rsqrt": _on_floats(lambda x: ir.rcp(ir.approx_sqrt(x))),
    "exp2": _on_floats(ir.exp2),
    "log2": _on_floats(ir.log2),
    "sin": _on_floats(ir.sin),
    "cos": _on_floats(floats.cos),
    "pow": Builtin(2, power),
    "ldexp": Builtin(2, lambda x, n: typed(floats.ldexp(real(x), exponent_of(n)))),
    "sign": _asking(floats.sign),
    "exponent": _asking(floats.exponent),
    "mantissa": _on_floats(floats.mantissa),
    "isNAN": _asking(floats.is_nan),
    "isQuietNAN": _asking(lambda x: floats.is_nan_of_kind(x, quiet=True)),
    "isSignalNAN": _asking(lambda x: floats.is_nan_of_kind(x, quiet=False)),
    "isINF": _asking(lambda x: abs(x) == math.inf),
    "isDENORM": _asking(floats.is_subnormal),
    "isEven": _on_numbers(lambda x: floats.is_even(x) if x.type.is_float else x & 1 == 0, 1),
    "cvtToQuietNAN": _on_floats(lambda x: x),  # all NaNs are one value in the IR
    "signext": Builtin(1, _signext),
    "signext_from_bit": Builtin(2, sign_extended),
}

_TYPE = r"(?:bf|fp|[fiu])\d+"
_CONVERSIONS = [
    re.compile(rf"(?P<source>{_TYPE})_to_(?P<to>{_TYPE}|[su]norm)"),
    re.compile(rf"v_cvt_(?P<to>{_TYPE})_(?P<source>{_TYPE})"),
]


def builtin(name: str, rounding: Expr, ieee: bool) -> Builtin | None:
    """The function of that name. Only `f32_to_f16` heeds the rounding mode."""
    if ieee and name == "cvtToQuietNAN":  # in this mode a later `min` or `max` can tell the difference
        return _on_floats(floats.quieted)
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _CONVERSIONS)), None)
    if found is None:
        return FUNCTIONS.get(name)
    source, target = parse_type(found["source"]), found["to"]

    def compute(operand: PcodeValue) -> PcodeValue:
        value = coerce(operand, source)
        if target.endswith("norm"):
            return typed(floats.to_normalized(real(value), i16 if target == "snorm" else u16))
        to = parse_type(target)
        if name == "f32_to_f16" and rounding is TOWARD_ZERO:
            return typed(floats.to_f16_toward_zero(value.expr))
        if source.kind == "f" and to.is_integer and to.width < 16:
            raise UnsupportedError(f"{name} is not supported: AMD's pseudocode doesn't say how it rounds")
        if not to.is_integer and to.kind != "f" and rounding is not NEAREST_EVEN:
            raise UnsupportedError(f"{name} is supported only when it rounds to nearest even")
        if source.is_integer and to.is_integer:
            return PcodeValue(to, limited(promoted(value).expr, to))
        return convert(value, to)

    return Builtin(1, compute, source)
