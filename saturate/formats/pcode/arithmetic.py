"""The pseudocode's operators and casts, with the widths at which they compute."""

import operator
from collections.abc import Callable
from dataclasses import replace

from saturate.errors import TypingError, UnsupportedError
from saturate.formats.pcode import floats
from saturate.formats.pcode.values import (
    BIT,
    STORED,
    PcodeType,
    PcodeValue,
    coerce,
    integer,
    real,
    resize,
    truth,
    typed,
    view,
)
from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, bitcast, cast, const
from saturate.ir.functions import div, exp2, maximum, minimum, rcp, rem, select
from saturate.ir.storage import in_bits
from saturate.ir.types import i32

type Binary = Callable[[Expr, Expr], Expr]

COMPARISONS: dict[str, Binary] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<>": lambda a, b: (a < b) | (a > b),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
LOGICAL: dict[str, Binary] = {"&&": operator.and_, "||": operator.or_}
_BITWISE: dict[str, Binary] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ARITHMETIC: dict[str, Binary] = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": div, "%": rem}


def promoted(value: PcodeValue) -> PcodeValue:
    """An operand of arithmetic: plain bits and odd widths count as 32 or 64 bits."""
    kind, width = value.type
    if str(value.type) in STORED:
        raise UnsupportedError(f"arithmetic on {value.type} is not supported")
    if kind == "f" or (kind != "b" and width in (8, 16, 32, 64)):
        return value
    return resize(value, PcodeType("i" if kind == "i" else "u", 32 if width <= 32 else 64))


def common_type(*values: PcodeValue) -> PcodeType:
    """The widest type: a float before an integer, and at one width unsigned before signed, as in C."""

    def rank(value: PcodeValue) -> tuple[object, ...]:
        kind, width = value.type
        return not value.type.is_integer, not value.is_weak, width, kind != "i", kind

    return max(values, key=rank).type


def unified(*values: PcodeValue) -> list[Expr]:
    to = common_type(*values)
    return [coerce(value, to).expr for value in values]


def choose(condition: Expr, a: PcodeValue, b: PcodeValue) -> PcodeValue:
    return PcodeValue(common_type(a, b), select(condition, *unified(a, b)), a.is_weak and b.is_weak)


def unary(symbol: str, value: PcodeValue) -> PcodeValue:
    if symbol == "!":
        return PcodeValue(BIT, ~truth(value))
    if symbol == "~":
        return resize(typed(~integer(value).expr), value.type)
    value = promoted(value)
    return value if symbol == "+" else PcodeValue(value.type, -value.expr, value.is_weak)


def binary(symbol: str, a: PcodeValue, b: PcodeValue) -> PcodeValue:
    if symbol in LOGICAL:
        return PcodeValue(BIT, LOGICAL[symbol](truth(a), truth(b)))
    if symbol in _BITWISE:
        return PcodeValue(common_type(a, b), _BITWISE[symbol](*unified(integer(a), integer(b))))
    if symbol in COMPARISONS:
        if a.type.width != 1 or b.type.width != 1 or symbol not in ("==", "!="):
            a, b = (x if x.type.is_integer and x.type.width > 1 else promoted(x) for x in (a, b))
        return PcodeValue(BIT, COMPARISONS[symbol](*unified(a, b)))
    a, b = promoted(a), promoted(b)
    if symbol in ("<<", ">>"):
        return shift(symbol, a, b)
    if symbol == "**":
        return power(a, b)
    to, (x, y) = common_type(a, b), unified(a, b)
    if symbol == "*" and b.power is not None:
        result = floats.ldexp(x, b.power)
    elif symbol == "*" and a.power is not None:
        result = floats.ldexp(y, a.power)
    elif symbol == "/" and to.kind == "f" and a.expr.value == 1:
        result = rcp(y)
    else:
        result = _ARITHMETIC[symbol](x, y)
    return PcodeValue(to, result, all(v.is_weak or v.type.is_integer for v in (a, b)) and to.kind == "f")


def shift(symbol: str, value: PcodeValue, amount: PcodeValue) -> PcodeValue:
    """Bits that leave are lost, whereas the IR's shifts count modulo the width."""
    x, count = integer(value).expr, integer(amount).expr
    count = cast(count, count.type.unsigned)
    shifted = x << cast(count, x.type) if symbol == "<<" else x >> cast(count, x.type)
    beyond = x >> x.type.bits - 1 if symbol == ">>" and x.type.is_signed else const(0, x.type)
    return PcodeValue(value.type, select(count < x.type.bits, shifted, beyond))


def exponent_of(value: PcodeValue) -> Expr:
    """An integer as the i32 exponent of `ldexp`."""
    return limited(promoted(integer(value)).expr, PcodeType("i", 32))


def limited(x: Expr, to: PcodeType) -> Expr:
    """An integer converted with saturation."""
    low = -(1 << to.width - 1) if to.kind == "i" else 0
    high = low + (1 << to.width) - 1
    x = maximum(x, low) if low > x.type.min else x
    return cast(minimum(x, high) if high < x.type.max else x, to.dtype)


def power(base: PcodeValue, exponent: PcodeValue) -> PcodeValue:
    if base.expr.value != 2:
        raise UnsupportedError("powers are supported only with the constant base 2")
    if not exponent.type.is_integer:
        return typed(exp2(unified(base, promoted(exponent))[1]))
    one = const(1, base.expr.type)
    if base.type.is_integer:
        return shift("<<", promoted(typed(one)), promoted(exponent))
    n = exponent_of(exponent)
    return PcodeValue(base.type, floats.ldexp(one, n), base.is_weak, power=None if n.bits is not None else n)


def _in_core(conversion: Expr) -> Expr:
    return inline_derived(in_bits([conversion]))[0]


def convert(value: PcodeValue, to: PcodeType) -> PcodeValue:
    """A cast such as `32'F(x)`. It keeps the number, but to or from plain bits it keeps the bits."""
    source = value.type
    if str(source) in STORED and to.kind == "f":
        return PcodeValue(to, _in_core(cast(bitcast(value.expr, STORED[str(source)]), to.dtype)))
    if source.kind == "f" and str(to) in STORED:
        return PcodeValue(to, _in_core(cast(value.expr, STORED[str(to)])))
    if (source.is_integer and to.is_integer) or ("b" in (source.kind, to.kind) and source.width == to.width):
        return view(value, to)
    if to.kind == "f" and source.kind != "b":
        return replace(value, type=to, expr=cast(promoted(value).expr, to.dtype), is_weak=False)
    if source.kind == "f" and to.kind in ("i", "u") and to.width > 1:
        whole = floats.to_integer(real(value), to.dtype)
        return PcodeValue(to, limited(whole, to))
    raise TypingError(f"there is no conversion from {source} to {to}")


def sign_extended(value: PcodeValue, width: PcodeValue) -> PcodeValue:
    """The low `width` bits as a signed number."""
    x = view(value, PcodeType("i", promoted(integer(value)).type.width)).expr
    kept = limited(promoted(integer(width)).expr, PcodeType("u", 8))
    spare = cast(x.type.bits - minimum(i32(kept), x.type.bits), x.type)
    return typed(select(kept == 0, 0, x << spare >> spare))
