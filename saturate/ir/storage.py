"""Storage floats (bf16, fp8 and fp4) as integers and f32, which is how targets and solvers get them.

Each format has two derived operators, such as `from_bf16` and `to_bf16`, between an f32 and the low bits of a
word. A target may have an instruction for either. Arithmetic on the format is spelled with those two.
"""

import math
from collections.abc import Container, Iterable, Mapping

from saturate.ir.derived import derived
from saturate.ir.expr import Expr, apply, bitcast, from_bits, make, postorder, with_args
from saturate.ir.functions import minimum, select
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.types import STORAGE_FLOATS, DType, bf16, f8e5m2, f16, f32, f64, i32, u16, u32


def _widened(word: Expr, type_: DType) -> Expr:
    """The small formats go through f16, which has all their values and never flushes one."""
    if type_ is bf16:
        return bitcast(word << 16, f32)
    own, half = type_.format, f16.format
    shift = half.mantissa_bits - own.mantissa_bits
    if own.exponent_bits == half.exponent_bits:
        return f32(bitcast(u16(word << shift), f16))
    # Extending the sign takes it to the top. The exponent's spare bits are then cleared.
    code = u32(i32(word << (32 - own.bits)) >> (32 - own.bits))
    spare = (half.sign_mask >> shift) - own.sign_mask
    # Only the NaN carries into the spare bit when 1 is added, so only there does it end up set.
    code = code ^ ((code + 1) & spare) if own.has_nan else code & (u32.mask ^ spare)
    return f32(bitcast(u16(code << shift), f16)) * 2.0 ** (half.bias - own.bias)


def _narrowed(x: Expr, type_: DType) -> Expr:
    """From an f32, or from another float whose upper bits the type is."""
    own, bits = type_.format, u32(bitcast(x, x.type.unsigned))
    dropped = x.type.format.mantissa_bits - own.mantissa_bits
    # Just under half a place, and one more for an odd last bit, rounds to nearest even.
    under_half, is_odd = (1 << (dropped - 1)) - 1, (bits >> dropped) & 1
    if own.exponent_bits == x.type.format.exponent_bits:
        return select(x != x, x.type.encode(math.nan), bits + is_odd + under_half) >> dropped
    rebiasing = (f32.format.bias - own.bias) << f32.format.mantissa_bits
    normal = ((bits & i32.max) + is_odd + u32.wrap(under_half - rebiasing)) >> dropped
    # The last place of this number is worth the least subnormal, so a sum with it counts those.
    rounder = 2.0 ** (f32.format.mantissa_bits + own.grain)
    subnormal = bitcast(abs(x) + rounder, u32)
    if own.has_nan and not own.has_infinities:  # one test finds a NaN and all that overflows to it
        is_number = abs(x) <= own.largest + 2.0 ** (own.ceiling - own.digits - 1)
    else:
        is_number, normal = x == x, minimum(normal, own.overflow_bits)
    size = select(abs(x) < own.tiny, subnormal, normal) & (own.sign_mask - 1)
    sign = (bits >> (32 - own.bits)) & own.sign_mask
    return select(is_number, size | sign, own.sign_mask - 1 if own.has_nan else 0)


def _define_conversions(type_: DType) -> None:
    derived(u32, result=f32, name=f"from_{type_}", scope="machine")(lambda word: _widened(word, type_))
    derived(f32, name=f"to_{type_}", scope="machine")(lambda x: _narrowed(x, type_))


for _type in STORAGE_FLOATS:
    _define_conversions(_type)


def _ready_to_round(x: Expr, type_: DType) -> Expr:
    """A number as an f32 that rounds to the type as the number itself does.

    Where bits must go, the last one that stays is set if any of them was. That is never a tie.
    """
    if x.type is f64:
        near = f32(x)
        toward_zero = bitcast(near, u32) - select(abs(f64(near)) > abs(x), u32(1), 0)
        return select(abs(f64(near) - x) > 0, bitcast(toward_zero | 1, f32), near)
    digits = f32.format.digits
    if not x.type.is_integer or min(x.type.bits, type_.format.ceiling) <= digits:
        return f32(x)
    step, scale = digits - type_.format.digits - 2, f32(1)
    for _ in range(digits, x.type.bits, step):
        is_long, low = x.type.unsigned(abs(x)) >= 1 << digits, (1 << step) - 1
        x = select(is_long, (x | ((x & low) + low)) >> step, x)
        scale = select(is_long, scale * 2.0**step, scale)
    return f32(i32(x)) * scale


def in_bits(
    roots: Iterable[Expr], given: Mapping[Expr, Expr] | None = None, native: Container[Opcode] = ()
) -> list[Expr]:
    """Scalar expressions, with each storage float replaced by the unsigned integer that has its bits.

    `given` holds those integers for the variables. `native` are the opcodes that a target has.
    """
    roots, done = list(roots), dict(given or {})
    for node in postorder(roots, done):
        args = [done[arg] for arg in node.args]
        done[node] = _on_bits(node, args, native) if node.op.has_storage else with_args(node, args)
    return [done[root] for root in roots]


def widened(bits: Expr, type_: DType) -> Expr:
    """The f32 that the bits of a storage float stand for."""
    return apply(f"from_{type_}", u32(bits))


def _rounded(x: Expr, type_: DType) -> Expr:
    return type_.unsigned(apply(f"to_{type_}", _ready_to_round(x, type_)))


def _on_bits(node: Expr, args: list[Expr], native: Container[Opcode]) -> Expr:
    op, type_ = node.op, node.type
    held = type_.unsigned if type_.is_storage else type_
    if node.bits is not None:
        return from_bits(node.bits, held)
    # In a signless expression an operand may have the right bits under the other sign.
    args = [t(x) if t.is_integer else x for x, t in zip(args, op.operands, strict=True)]
    if op.is_opaque:
        return make(opcode(op.operator, tuple(arg.type for arg in args), held), *args)
    match op.name:
        case "bitcast":
            return held(args[0]) & type_.mask if type_.bits == 4 else held(args[0])
        case "cast" if (op.operands[0], type_) == (f16, f8e5m2) and opcode("to_f8e5m2", (f32,)) not in native:
            return held(_narrowed(args[0], type_))
        case "select":
            return select(*args)
        case "neg":
            return args[0] ^ type_.format.sign_mask
        case "abs":
            return args[0] & (type_.mask >> 1)
        case "copysign":
            return (args[0] & (type_.mask >> 1)) | (args[1] & type_.format.sign_mask)
    values = [widened(x, t) if t.is_storage else x for x, t in zip(args, op.operands, strict=True)]
    if op.operator.scope == "condition":  # the result is exact in f32, and rounding leaves it alone
        result, (a, b) = apply(op.name.removesuffix("_fits"), *values), values
        is_kept = widened(_rounded(result, op.operands[0]), op.operands[0]) == result
        return (apply(op.name, a, b) & is_kept) | ~((abs(a) < math.inf) & (abs(b) < math.inf))
    result = values[0] if op.name == "cast" else apply(op.name, *values)
    return _rounded(result, type_) if type_.is_storage else type_(result)
