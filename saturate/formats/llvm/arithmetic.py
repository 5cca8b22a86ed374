"""The meaning of LLVM's scalar instructions.

Integers are held unsigned, `i1` as bool. Flags such as `nsw` only permit other results, and poison may be
any value, so both are ignored.
"""

import operator
from collections.abc import Callable

from saturate.errors import UnsupportedError
from saturate.formats.llvm.float_bits import reinterpreted
from saturate.formats.llvm.layout import SizedType, holder
from saturate.ir.expr import Expr, apply, cast, const
from saturate.ir.types import DType, bool_

_UNSIGNED = {name: name for name in ("add", "sub", "mul", "and", "or", "xor", "shl")}
_UNSIGNED |= {"udiv": "div", "urem": "rem", "lshr": "shr"}
_SIGNED = {"sdiv": "div", "srem": "rem", "ashr": "shr"}
_FLOAT = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fneg": "neg"}
_STAYS_IN_WIDTH = ("and", "or", "xor", "udiv", "urem", "lshr")
_RELATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_OPPOSITES = {"ueq": "one", "ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt", "uno": "ord"}

OPERATIONS = {*_UNSIGNED, *_SIGNED, *_FLOAT}
CONVERSIONS = {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}


def retyped(x: Expr, type_: DType) -> Expr:
    """A cast between integers, which folds on a constant."""
    if x.bits is None or type_ is bool_:
        return cast(x, type_)
    return const(type_.wrap(int(x.value or 0)), type_)


def unsigned(x: Expr, bits: int) -> Expr:
    return retyped(x, holder(bits))


def signed(x: Expr, bits: int) -> Expr:
    type_ = holder(bits).signed
    if x.bits is not None:
        return const(x.bits - (x.bits >> bits - 1 << bits), type_)
    if bits == 1:
        return -type_(x)
    spare = type_.bits - bits
    return type_(x) << spare >> spare if spare else type_(x)


def narrowed(x: Expr, bits: int) -> Expr:
    """The low bits of any integer, as they are held."""
    if bits == 1:
        return x if x.type is bool_ else x & 1 != 0
    x = unsigned(x, bits)
    return x if x.type.bits == bits else x & (1 << bits) - 1


def operate(opcode: str, type_: SizedType, *args: Expr) -> Expr:
    bits = type_.bits
    if opcode in _FLOAT:
        return apply(_FLOAT[opcode], *args)
    if opcode in _SIGNED:
        return narrowed(apply(_SIGNED[opcode], *(signed(x, bits) for x in args)), bits)
    if opcode == "xor" and args[1].bits == args[1].type.mask:
        return ~args[0]
    if opcode in _STAYS_IN_WIDTH and (bits > 1 or opcode in ("and", "or", "xor")):
        return apply(_UNSIGNED[opcode], *args)
    return narrowed(apply(_UNSIGNED[opcode], *(unsigned(x, bits) for x in args)), bits)


def compare_integers(predicate: str, type_: SizedType, a: Expr, b: Expr) -> Expr:
    if predicate.startswith("s"):
        a, b = signed(a, type_.bits), signed(b, type_.bits)
    return _RELATIONS[predicate[-2:]](a, b)


def compare_floats(predicate: str, type_: SizedType, a: Expr, b: Expr) -> Expr:
    match predicate:
        case "true" | "false":
            return const(predicate == "true", bool_)
        case "ord":
            return a == a if b.value is not None and b.value == b.value else (a == a) & (b == b)
        case "one":
            return (a < b) | (b < a)
        case _ if predicate in _OPPOSITES:
            return ~compare_floats(_OPPOSITES[predicate], type_, a, b)
    return _RELATIONS[predicate[1:]](a, b)


def convert(opcode: str, source: SizedType, result: SizedType, x: Expr) -> Expr:
    if opcode in ("sext", "sitofp"):
        x = signed(x, source.bits)
    if opcode in ("fptoui", "fptosi"):
        x = cast(x, holder(result.bits).signed if opcode == "fptosi" else holder(result.bits))
    return cast(x, result.dtype) if result.dtype.is_float or opcode == "zext" else narrowed(x, result.bits)


def regroup(parts: list[Expr], bits: int, result: SizedType) -> list[Expr]:
    """The scalars of `result` with the bits of `parts`, which are `bits` wide each, the low ones first."""
    wide = result.element.bits
    if max(bits, wide) % min(bits, wide):
        raise UnsupportedError(f"a bitcast from {bits}-bit to {wide}-bit elements is not supported")
    words = [reinterpreted(x, x.type.unsigned) for x in parts]
    if wide < bits:
        words = [narrowed(x >> shift if shift else x, wide) for x in words for shift in range(0, bits, wide)]
    elif wide > bits:
        step = wide // bits
        words = [joined(words[k : k + step], bits, result.element.dtype) for k in range(0, len(words), step)]
    return [reinterpreted(word, result.element.dtype) for word in words]


def joined(parts: list[Expr], bits: int, type_: DType) -> Expr:
    """An unsigned integer as wide as `type_` from narrower ones, the low ones first."""
    if all(part.bits is not None for part in parts):
        return const(sum((part.bits or 0) << k * bits for k, part in enumerate(parts)), type_.unsigned)
    word = retyped(parts[0], type_.unsigned)
    for k, part in enumerate(parts[1:], 1):
        word |= retyped(part, type_.unsigned) << k * bits
    return word
