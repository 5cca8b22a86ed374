"""Pseudocode values: numbers of any width, held in the IR's types."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from saturate.errors import TypingError, UnsupportedError
from saturate.ir.expr import Expr, bitcast, cast, const
from saturate.ir.types import DType, bf16, bool_, dtype, f8e4m3, f8e5m2, f64


class PcodeType(NamedTuple):
    kind: str
    """`i`, `u`, `f`, `b` for plain bits, or `bf` and `fp` for floats that are only stored and converted."""
    width: int

    def __str__(self) -> str:
        return f"{self.kind}{self.width}"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("i", "u", "b")

    @property
    def dtype(self) -> DType:
        """The IR type that holds it. An integer of a width that the IR lacks is kept extended."""
        if self.width > 64:
            raise UnsupportedError(f"values of {self.width} bits are not supported here")
        if self.width == 1:
            return bool_
        bits = self.width if self.width in (8, 16, 32) else 32 if self.width < 32 else 64
        return dtype(f"{self.kind if self.kind in ('i', 'f') else 'u'}{bits}")


BIT, I32, U32, F32, F64 = (
    PcodeType("u", 1),
    PcodeType("i", 32),
    PcodeType("u", 32),
    PcodeType("f", 32),
    PcodeType("f", 64),
)


STORED = {"bf16": bf16, "fp8": f8e4m3, "bf8": f8e5m2}
"""They are held as their bits."""


def parse_type(text: str) -> PcodeType:
    """A type written as `u32` or as `32'U`."""
    if found := re.fullmatch(r"(bf|fp|[biuf])([1-9]\d{0,3})", "".join(reversed(text.lower().split("'")))):
        type_ = PcodeType(found[1], int(found[2]))
        if type_.is_integer or str(type_) in ("f16", "f32", "f64", *STORED):
            return type_
    raise UnsupportedError(f"the type {text} is not supported")


@dataclass(frozen=True, eq=False)
class PcodeValue:
    type: PcodeType
    expr: Expr
    is_weak: bool = False
    """A float written without a width, which takes the width of what it meets."""
    power: Expr | None = None
    """The i32 `n` if this is `2.0 ** n`: a product with it is exact even where the power overflows."""


def typed(expr: Expr) -> PcodeValue:
    return PcodeValue(BIT if expr.type is bool_ else PcodeType(expr.type.name[0], expr.type.bits), expr)


def literal(text: str) -> PcodeValue:
    size, _, number = text.rpartition("'")
    is_hex = number.startswith("0x")
    digits = number.rstrip("UL" if is_hex else "ULF")
    suffix = number.removeprefix(digits)
    if not is_hex and (suffix == "F" or not digits.isdigit()):
        if suffix not in ("", "F"):
            raise TypingError(f"{text} is a float with an integer's suffix")
        type_ = parse_type(f"f{size or (32 if suffix else 64)}")
        return PcodeValue(type_, const(float(digits), type_.dtype), is_weak=not (size or suffix))
    value = int(digits, 16 if is_hex else 10)
    width = int(size) if size else 64 if "LL" in suffix or value >> (32 if is_hex or suffix else 31) else 32
    if not width or value >> width:
        raise TypingError(f"{text} does not fit in {width} bits")
    type_ = PcodeType("u" if "U" in suffix or value >> width - 1 else "i", width)
    return PcodeValue(type_, const(value, type_.dtype))


def integer(value: PcodeValue) -> PcodeValue:
    if not value.type.is_integer:
        raise TypingError(f"an integer is needed here, not {value.type}")
    return value


def real(value: PcodeValue) -> Expr:
    if value.type.kind != "f":
        raise TypingError(f"an f16, f32 or f64 is needed here, not {value.type}")
    return value.expr


def truth(value: PcodeValue) -> Expr:
    return value.expr if value.type.width == 1 else integer(value).expr != 0


def resize(value: PcodeValue, to: PcodeType) -> PcodeValue:
    """An integer truncated, or extended by its own sign."""
    x = integer(value).expr
    if to.width == 1:
        return PcodeValue(to, x if x.type is bool_ else x & 1 != 0)
    x = -cast(x, to.dtype) if value.type == ("i", 1) else cast(x, to.dtype)
    fits = value.type == to or (value.type.kind != "i" and value.type.width <= to.width - (to.kind == "i"))
    if (spare := to.dtype.bits - to.width) and not fits:
        x = x << spare >> spare if to.kind == "i" else x & (1 << to.width) - 1
    return PcodeValue(to, x)


def bits(value: PcodeValue) -> PcodeValue:
    to = PcodeType("b", value.type.width)
    return resize(value, to) if value.type.is_integer else PcodeValue(to, bitcast(value.expr, to.dtype))


def view(value: PcodeValue, to: PcodeType) -> PcodeValue:
    """`value.type`: the low bits as another type. An integer is extended if it has too few."""
    if value.type == to:
        return PcodeValue(to, value.expr)
    if to.is_integer:
        return resize(value if value.type.is_integer else bits(value), to)
    if value.is_weak and to.kind == "f":
        return PcodeValue(to, cast(value.expr, to.dtype))
    if value.type.width < to.width or not value.type.is_integer:
        raise TypingError(f"{value.type} can't be read as {to}; convert it")
    return PcodeValue(to, bitcast(resize(value, PcodeType("b", to.width)).expr, to.dtype))


def coerce(value: PcodeValue, to: PcodeType) -> PcodeValue:
    """The value as an assignment converts it."""
    source = value.type
    if source == to or (source.is_integer and to.is_integer):
        return view(value, to)
    if source.width == to.width and "b" in (source.kind, to.kind):
        return view(value, to)
    widens = source.kind == "f" and (value.is_weak or source.width < to.width)
    if to.kind == "f" and (widens or (source.is_integer and value.expr.bits is not None)):
        return PcodeValue(to, cast(value.expr, to.dtype))
    raise TypingError(f"{source} is used as {to}; convert it")


def field(value: PcodeValue, low: int, width: int) -> PcodeValue:
    if low + width > value.type.width:
        raise TypingError(f"{value.type} has no bit {low + width - 1}")
    word = bits(value).expr
    return resize(typed(word >> low if low else word), PcodeType("b", width))


def concatenate(parts: Sequence[PcodeValue]) -> PcodeValue:
    """The parts' bits side by side, the first lowest."""
    to, low, placed = PcodeType("b", sum(part.type.width for part in parts)), 0, []
    for part in parts:
        word = cast(bits(part).expr, to.dtype)
        placed.append(word << low if low else word)
        low += part.type.width
    return PcodeValue(to, reduce(operator.or_, placed))


def weak(number: float) -> PcodeValue:
    return PcodeValue(F64, const(number, f64), is_weak=True)
