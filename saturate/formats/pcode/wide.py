"""Integers of 65 to 128 bits, as far as a multiply-add with a carry out needs them."""

from dataclasses import dataclass

from saturate.errors import TypingError, UnsupportedError
from saturate.formats.pcode.values import PcodeType, PcodeValue, concatenate, field, integer, resize, typed
from saturate.ir.expr import Expr, const
from saturate.ir.types import i64, u64


@dataclass(frozen=True, eq=False)
class Wide:
    type: PcodeType
    low: Expr
    high: Expr
    """Only the bits within the type's width count."""
    source: PcodeType | None = None
    """The type that it was extended from."""

    def field(self, low: int, width: int) -> PcodeValue:
        if low + width > self.type.width:
            raise TypingError(f"{self.type} has no bit {low + width - 1}")
        if low >= 64:
            return field(typed(self.high), low - 64, width)
        if low + width <= 64:
            return field(typed(self.low), low, width)
        return concatenate([self.field(low, 64 - low), self.field(64, low + width - 64)])


def widen(value: PcodeValue | Wide, to: PcodeType) -> Wide:
    if to.width > 128 or (isinstance(value, Wide) and to.width > value.type.width):
        raise UnsupportedError(f"a conversion from {value.type} to {to} is not supported")
    if isinstance(value, Wide):
        return Wide(to, value.low, value.high, value.source)
    low = resize(integer(value), PcodeType("u", 64)).expr
    return Wide(to, low, u64(i64(low) >> 63) if value.type.kind == "i" else const(0, u64), value.type)


def wide_binary(symbol: str, left: PcodeValue | Wide, right: PcodeValue | Wide) -> Wide:
    to = max(left.type, right.type, key=lambda type_: type_.width)
    a, b = widen(left, to), widen(right, to)
    if symbol == "+":
        return Wide(to, a.low + b.low, a.high + b.high + u64(a.low + b.low < a.low))
    if symbol == "-":
        return Wide(to, a.low - b.low, a.high - b.high - u64(a.low < b.low))
    if symbol == "*" and a.source and b.source and a.source.width + b.source.width <= 64:
        kind = "i" if "i" in (a.source.kind, b.source.kind) else "u"
        return widen(resize(typed(a.low * b.low), PcodeType(kind, 64)), to)
    raise UnsupportedError(f"this use of {symbol} on {to.width} bits is not supported")
