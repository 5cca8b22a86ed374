"""The longer meanings of NIR's opcodes. With literal operands each is the expression that one would write."""

import math
from collections.abc import Callable
from functools import reduce

from saturate.ir.expr import Expr, Operand, apply, cast, const
from saturate.ir.facts.known import facts_of
from saturate.ir.functions import maximum, minimum, select, signed_add_sat, signed_sub_sat, trunc
from saturate.ir.signless import signless
from saturate.ir.types import DType, bf16, bool_, f16, f32, i32, u16, u32, u64


def _is(value: Expr, bits: int) -> bool:
    return facts_of(value).constant == bits and not any(arg.name for arg in value.args)


def choose(condition: Expr, if_true: Operand, if_false: Operand) -> Expr:
    """A select that literals may settle, unless a pattern would lose its variables by that."""
    result = select(condition, if_true, if_false)
    if (known := facts_of(condition).constant) is None:
        return result
    chosen = result.args[2 - known]
    return chosen if chosen.bits is None else result


def amount(count: Expr, type_: DType) -> Expr:
    """NIR's 32-bit shift count at the shifted operand's type. No cast changes it modulo the width."""
    [plain] = signless([count])
    is_converted = plain.op.name == "cast" and plain.args[0].name and plain.args[0].type is type_.unsigned
    return cast(plain.args[0] if is_converted else count, type_)


def _left(x: Expr, count: Expr) -> Expr:
    return x if _is(count, 0) else x << amount(count, x.type)


def _right(x: Expr, count: Expr) -> Expr:
    return x if _is(count, 0) else x >> amount(count, x.type)


def resize(type_: DType, x: Expr) -> Expr:
    """NIR's 1-bit integers differ from bool: the signed one is 0 or -1, and narrowing keeps the low bit."""
    return x & 1 != 0 if type_ is bool_ and x.type is not bool_ else cast(x, type_)


def sign_resize(type_: DType, x: Expr) -> Expr:
    return select(x, const(-1, type_), 0) if x.type is bool_ and type_ is not bool_ else resize(type_, x)


def ones(count: Expr, type_: DType) -> Expr:
    return choose(count < type_.bits, _left(const(1, type_), count) - 1, type_.mask)


def extract(width: int, x: Expr, index: Expr) -> Expr:
    field = _right(x.view(x.type.unsigned), index * width)
    if x.type.is_signed:
        return cast(cast(field, f"i{width}"), x.type)
    return field & min((1 << width) - 1, x.type.mask)


def insert(width: int, x: Expr, index: Expr) -> Expr:
    return _left(x & min((1 << width) - 1, x.type.mask), index * width)


def has_part(width: int, x: Expr, index: Expr) -> Expr:
    return index.view(index.type.unsigned) < max(x.type.bits // width, 1)


def field(x: Expr, offset: Expr, count: Expr) -> Expr:
    if not x.type.is_signed:
        return _right(x, offset) & ones(count, x.type)
    spare = x.type.bits - count
    return choose(count == 0, 0, _right(_left(x, spare - offset), spare))


def has_field(x: Expr, offset: Expr, count: Expr) -> Expr:
    width = x.type.bits
    return (count == 0) | (u32(count) <= width) & (u32(offset) <= width - u32(count))


def wrapping_field(x: Expr, offset: Expr, count: Expr) -> Expr:
    """Offset and count are taken modulo 32, and the field ends with the word."""
    return field(x, offset & 31, minimum(count & 31, 32 - (offset & 31)))


def blend(mask: Expr, inside: Expr, outside: Expr) -> Expr:
    return mask & inside | ~mask & outside


def insert_field(base: Expr, x: Expr, offset: Expr, count: Expr) -> Expr:
    return blend(_left(ones(count, base.type), offset), _left(x, offset), base)


def rotate_right(x: Expr, count: Expr) -> Expr:
    return x >> amount(count, x.type) | x << -amount(count, x.type)


def rotate_left(x: Expr, count: Expr) -> Expr:
    return x << amount(count, x.type) | x >> -amount(count, x.type)


def reverse_bits(x: Expr) -> Expr:
    for step in (1 << k for k in range(x.type.bits.bit_length() - 1)):
        mask = x.type.mask // ((1 << step) + 1)
        x = x >> step & mask | (x & mask) << step
    return x


def pack(*parts: Expr) -> Expr:
    width = parts[0].type.bits
    wide = [cast(part.view(part.type.unsigned), f"u{width * len(parts)}") for part in parts]
    return reduce(lambda low, k: low | wide[k] << width * k, range(1, len(parts)), wide[0])


def half_at(shift: int, x: Expr) -> Expr:
    return u16(x >> shift if shift else x).view(f16)


def highest_bit(x: Expr) -> Expr:
    return x.type.bits - 1 - i32(apply("clz", x))


def or_minus_one(x: Expr, counter: str) -> Expr:
    return select(x == 0, -1, i32(apply(counter, x)))


def _limit(toward_minimum: Expr, type_: DType) -> Expr:
    return select(toward_minimum, const(type_.min, type_), type_.max)


def signed_saturating_add(a: Expr, b: Expr) -> Expr:
    if a.type is i32:
        return i32(signed_add_sat(u32(a), u32(b)))
    return select((a + b < a) ^ (b < 0), _limit(b < 0, a.type), a + b)


def signed_saturating_sub(a: Expr, b: Expr) -> Expr:
    if a.type is i32:
        return i32(signed_sub_sat(u32(a), u32(b)))
    return select((a < a - b) ^ (b < 0), _limit(b >= 0, a.type), a - b)


def low_24(x: Expr) -> Expr:
    return x << 8 >> 8 if x.type.is_signed else x & 0xFFFFFF


def dot(width: int, a: Expr, b: Expr, addend: Expr) -> Expr:
    def lane(x: Expr, k: int) -> Expr:
        return extract(width, x, const(k, x.type)).view(addend.type)

    return sum((lane(a, k) * lane(b, k) for k in range(32 // width)), addend)


def saturate(x: Expr) -> Expr:
    return minimum(maximum(x, 0.0), 1.0)


def float_sign(x: Expr) -> Expr:
    return select(x > 0, 1.0, select(x < 0, -1.0, select(x == 0, x, 0.0)))


def half_toward_zero(x: Expr) -> Expr:
    """Drops the bits that f16 has no room for, after which the conversion is exact."""
    if x.type is f16:
        return x
    word, spare = x.type.unsigned, 13 if x.type.bits == 32 else 42
    subnormal = trunc(x * 2.0**24) * 2.0**-24
    normal = (x.view(word) & word.mask - (1 << spare) + 1).view(x.type)
    largest = select(x < 0, const(-65504.0, x.type), 65504.0)
    finite = select(abs(x) < 2.0**-14, subnormal, select(abs(x) < 2.0**16, normal, largest))
    return f16(select(abs(x) < math.inf, finite, x))


def from_stored(type_: DType, bits: Expr) -> Expr:
    return f32(bits.view(type_))


def to_stored(type_: DType, x: Expr) -> Expr:
    return type_(x).view(type_.unsigned)


def to_stored_saturating(type_: DType, x: Expr) -> Expr:
    largest = type_.format.largest
    return to_stored(type_, select(x != x, x, minimum(maximum(x, -largest), largest)))


def on_bf16(operation: Callable[..., Expr], *bits: Expr) -> Expr:
    return operation(*(x.view(bf16) for x in bits)).view(u16)


def multiply_add(a: Expr, b: Expr, c: Expr, shift: Expr) -> Expr:
    if _is(b, 1):
        return _left(c, shift) if _is(a, 0) else a + _left(c, shift)
    return a * b + _left(c, shift)


def multiply_subtract(a: Expr, b: Expr, c: Expr, shift: Expr) -> Expr:
    if _is(b, 1):
        return -_left(c, shift) if _is(a, 0) else a - _left(c, shift)
    return a * b - _left(c, shift)


def funnel(low: Expr, high: Expr, shift: Expr, count: Expr) -> Expr:
    word = choose(shift & 127 < 64, u32(_right(pack(low, high), shift)), 0)
    return choose(count == 0, word, word & ones(count, u32))


def address(base: Expr, index: Expr, shift: Expr) -> Expr:
    return base + _left(u64(index), shift)


def is_offset(a: Expr, b: Expr) -> Expr:
    """What `amul` promises: the product is an offset into an object, so nothing wraps or is negative."""
    return (a >= 0) & (b >= 0) & apply("mul_fits", a, b)
