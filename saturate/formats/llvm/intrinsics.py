"""The meaning of LLVM's intrinsics on scalars."""

import re
from collections.abc import Callable
from functools import partial

from saturate.errors import UnsupportedError
from saturate.formats.llvm import floats, packing
from saturate.formats.llvm.arithmetic import narrowed, retyped, signed, unsigned
from saturate.formats.llvm.layout import SizedType, holder
from saturate.ir.elementary import pow_as_in_c
from saturate.ir.expr import Expr, apply
from saturate.ir.functions import maximum, minimum, select
from saturate.ir.types import i32, u32, u64

type Meaning = Callable[..., Expr | list[Expr]]
"""From the first operand's type, the result's, and the operands."""

MEANINGS: dict[str, Meaning] = {}
_TYPE_SUFFIX = re.compile(r"(\.(v\d+)?(b?f|i|p)\d+)+$")
_AS_IF_TYPED = re.compile(r"amdgcn\.(mul(hi)?\.i24|(cvt\.|fdot2)[\w.]*)")
"""These end as if in a type."""
_OPERATORS = {name: name for name in ("fma", "floor", "ceil", "trunc", "rint", "sqrt", "sin", "exp2", "log2")}
_OPERATORS |= {name: name for name in ("cos", "exp", "log", "tanh")}
_OPERATORS |= {"fabs": "abs", "fmuladd": "fma", "nearbyint": "rint", "roundeven": "rint"}
# LLVM's manual orders the zeros for these two, but C doesn't, and nor does LLVM's own code for x86.
_OPERATORS |= {"minnum": "min", "maxnum": "max"}
_OPERATORS |= {"amdgcn.sqrt": "approx_sqrt", "amdgcn.exp2": "exp2", "amdgcn.log": "log2"}
_OPERATORS |= {"amdgcn.perm": "permute", "amdgcn.lerp": "average_bytes", "amdgcn.sad.u8": "byte_distance"}
C_LIBRARY = {name: name for name in ("fma", "floor", "ceil", "trunc", "rint", "round", "sqrt", "sin")}
C_LIBRARY |= {name: name for name in ("exp2", "log2", "fabs", "copysign")}
C_LIBRARY |= {name: name for name in ("cos", "exp", "log", "tanh", "pow", "ldexp")}
C_LIBRARY |= {"fmin": "minnum", "fmax": "maxnum"}
REDUCTIONS = {name: name for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")}
REDUCTIONS |= {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}
"""The instruction or intrinsic that each `vector.reduce.*` repeats."""


def stem(symbol: str, signature: list[str]) -> str | None:
    """An intrinsic's name without `llvm.` and its types, or that of the one a function of math.h equals."""
    if symbol.startswith("@llvm."):
        name = symbol.removeprefix("@llvm.")
        return whole[0] if (whole := _AS_IF_TYPED.match(name)) else _TYPE_SUFFIX.sub("", name)
    name = symbol[1:].removesuffix("f")
    arity = {"fma": 3, "fmin": 2, "fmax": 2, "copysign": 2, "pow": 2}.get(name, 1)
    reals = ["float" if symbol.endswith("f") else "double"] * (1 + arity)
    is_standard = signature == reals + ["i32"] * (name == "ldexp")
    return C_LIBRARY.get(name) if is_standard else None


def meaning(name: str) -> Meaning:
    if name not in MEANINGS:
        raise UnsupportedError(f"the intrinsic llvm.{name} is not supported")
    return MEANINGS[name]


def _means(name: str) -> Callable[[Meaning], Meaning]:
    return lambda function: MEANINGS.setdefault(name, function)


def _untyped(function: Callable[..., Expr], *first: object) -> Meaning:
    return lambda _, __, *args: function(*first, *args)


def _for_both_signs[F: Meaning](name: str, *extra: object) -> Callable[[F], F]:
    """Registers `s<name>` and `u<name>`, on operands that are extended as the letter says."""

    def register(function: F) -> F:
        def on(
            extend: Callable[[Expr, int], Expr], type_: SizedType, result: SizedType, *args: Expr
        ) -> list[Expr]:
            values = function(type_.bits, result, *extra, *(extend(x, type_.bits) for x in args))
            pairs = zip(values if isinstance(values, list) else [values], result.scalars, strict=True)
            return [narrowed(value, scalar.bits) for value, (_, scalar) in pairs]

        MEANINGS[f"s{name}"], MEANINGS[f"u{name}"] = partial(on, signed), partial(on, unsigned)
        return function

    return register


# Integers


@_for_both_signs("min", minimum)
@_for_both_signs("max", maximum)
def _extreme(_: int, __: SizedType, choose: Callable[[Expr, Expr], Expr], a: Expr, b: Expr) -> Expr:
    return choose(a, b)


@_for_both_signs("cmp")
def _three_way(_: int, result: SizedType, a: Expr, b: Expr) -> Expr:
    return result.dtype(a > b) - result.dtype(a < b)


@_for_both_signs("add.with.overflow", "add")
@_for_both_signs("sub.with.overflow", "sub")
@_for_both_signs("mul.with.overflow", "mul")
def _with_overflow(bits: int, _: object, name: str, a: Expr, b: Expr) -> list[Expr]:
    if spare := a.type.bits - bits:  # at the top of its holder, a value overflows where the holder does
        value, overflows = _with_overflow(
            a.type.bits, None, name, a << spare, b if name == "mul" else b << spare
        )
        return [value >> spare, overflows]
    value, is_signed = apply(name, a, b), a.type.is_signed
    if name == "mul":
        return [value, apply("mulhi", a, b) != (value >> bits - 1 if is_signed else 0)]
    if name == "add":
        return [value, (value ^ a) & (value ^ b) < 0 if is_signed else value < a]
    return [value, (a ^ b) & (value ^ a) < 0 if is_signed else a < b]


@_for_both_signs("add.sat", "add")
@_for_both_signs("sub.sat", "sub")
def _saturating(bits: int, _: SizedType, name: str, a: Expr, b: Expr) -> Expr:
    if a.type is i32 and bits == 32:
        return apply(f"signed_{name}_sat", u32(a), u32(b))
    (value, overflows), type_ = _with_overflow(bits, None, name, a, b), a.type
    if type_.is_signed:
        limit = (1 << bits - 1) - 1
        return select(overflows, select(a < 0, type_(~limit), limit), value)
    return select(overflows, (1 << bits) - 1 if name == "add" else 0, value)


@_means("abs")
def _abs(type_: SizedType, _: SizedType, x: Expr, __: Expr) -> Expr:
    return narrowed(abs(signed(x, type_.bits)), type_.bits)


def _on_holder(function: Callable[..., Expr], *first: object) -> Meaning:
    """For a function of the width and of unsigned integers, which an `i1` is not."""

    def on(type_: SizedType, _: SizedType, *args: Expr) -> Expr:
        value = function(*first, type_.bits, *(unsigned(x, type_.bits) for x in args))
        return narrowed(value, 1) if type_.bits == 1 else value

    return on


def _leading_zeros(bits: int, x: Expr, _: Expr) -> Expr:
    spare = x.type.bits - bits
    return apply("clz", x) - spare if spare else apply("clz", x)


def _trailing_zeros(bits: int, x: Expr, _: Expr) -> Expr:
    return apply("ctz", x | 1 << bits if x.type.bits > bits else x)


def _funnel(is_left: bool, bits: int, high: Expr, low: Expr, amount: Expr) -> Expr:
    if amount.bits is not None:
        if amount.bits % bits == 0:
            return high if is_left else low
        left = (amount.bits if is_left else -amount.bits) % bits
        return narrowed(high << left | low >> bits - left, bits)
    # Shifting the other half in two steps makes it vanish when the amount is 0.
    near, far = (amount, ~amount) if bits == amount.type.bits else (amount % bits, bits - 1 - amount % bits)
    return narrowed(high << near | low >> 1 >> far if is_left else high << 1 << far | low >> near, bits)


def _reversed(unit: int, bits: int, x: Expr) -> Expr:
    width = x.type.bits
    for step in (32, 16, 8, 4, 2, 1):
        if unit <= step < width:
            mask = x.type.mask // ((1 << step) + 1)
            x = (x & mask) << step | x >> step & mask
    return x >> width - bits if width > bits else x


def _multiply_24(
    extend: Callable[[Expr, int], Expr], _: SizedType, result: SizedType, a: Expr, b: Expr
) -> Expr:
    return result.dtype(extend(narrowed(a, 24), 24)) * result.dtype(extend(narrowed(b, 24), 24))


def _multiply_high_24(
    extend: Callable[[Expr, int], Expr], _: SizedType, __: SizedType, a: Expr, b: Expr
) -> Expr:
    return u32(u64(extend(narrowed(a, 24), 24)) * u64(extend(narrowed(b, 24), 24)) >> 32)


def _bit_field(is_signed: bool, type_: SizedType, _: SizedType, x: Expr, offset: Expr, width: Expr) -> Expr:
    if type_.bits != 32:
        raise UnsupportedError(f"a bit field of {type_.text} is not supported")
    if not is_signed:
        return x >> offset & (1 << width) - 1
    return select(width & 31 == 0, 0, u32(i32(x) >> i32(offset) << i32(-width) >> i32(-width)))


def _dot(name: str, _: SizedType, __: SizedType, a: Expr, b: Expr, addend: Expr, clamps: Expr) -> Expr:
    if clamps.bits == 0:
        return apply(name, a, b, addend)
    if name != "dot4":
        raise UnsupportedError("a signed dot product that clamps is not supported")
    return minimum(apply(name, a, b, 0), ~addend) + addend


def _aligned_bytes(high: Expr, low: Expr, count: Expr) -> Expr:
    return u32(apply("pair", low, high) >> u64((count & 3) << 3))


def _distance_of_halves(a: Expr, b: Expr, addend: Expr) -> Expr:
    low, high = (maximum(x, y) - minimum(x, y) for x, y in ((a & 0xFFFF, b & 0xFFFF), (a >> 16, b >> 16)))
    return low + high + addend


def _mixed_dot(
    type_: SizedType, result: SizedType, a_is_signed: Expr, a: Expr, b_is_signed: Expr, *rest: Expr
) -> Expr:
    if a_is_signed is not b_is_signed:
        raise UnsupportedError("a dot product of signed with unsigned bytes is not supported")
    return _dot("signed_dot4" if a_is_signed.bits else "dot4", type_, result, a, *rest)


# Floats


def _saturating_cast(is_signed: bool, _: SizedType, result: SizedType, x: Expr) -> Expr:
    type_ = holder(result.bits).signed if is_signed else holder(result.bits)
    low = -(1 << result.bits - 1) if is_signed else 0
    end = low + (1 << result.bits)  # both are 0 or powers of two, so they are exact or infinite in any float
    value = select(x >= end, end - 1, select(x > low, type_(x), low))
    return narrowed(select(x == x, value, 0), result.bits)


def _ldexp(_: SizedType, __: SizedType, x: Expr, n: Expr) -> Expr:
    return apply("ldexp", x, retyped(minimum(maximum(n, i32.min), i32.max) if n.type.bits > 32 else n, i32))


MEANINGS |= {
    **packing.MEANINGS,
    "pow": _untyped(pow_as_in_c),
    "ldexp": _ldexp,
    "amdgcn.fmed3": _untyped(apply, "med3"),
    **{name: _untyped(apply, operator) for name, operator in _OPERATORS.items()},
    **dict.fromkeys(("expect", "arithmetic.fence"), lambda _, __, x, *hints: x),
    "ctpop": _on_holder(lambda _, x: apply("popcount", x)),
    "ctlz": _on_holder(_leading_zeros),
    "cttz": _on_holder(_trailing_zeros),
    "fshl": _on_holder(_funnel, True),
    "fshr": _on_holder(_funnel, False),
    "bswap": _on_holder(_reversed, 8),
    "bitreverse": _on_holder(_reversed, 1),
    "copysign": _untyped(floats.copy_sign),
    "canonicalize": _untyped(floats.canonical),
    "round": _untyped(floats.round_half_away),
    "is.fpclass": lambda _, __, x, classes: floats.is_in_class(x, classes.bits),
    "minimumnum": _untyped(floats.extreme_number, "min"),
    "maximumnum": _untyped(floats.extreme_number, "max"),
    "minimum": _untyped(floats.extreme, "min"),
    "maximum": _untyped(floats.extreme, "max"),
    "fptosi.sat": partial(_saturating_cast, True),
    "fptoui.sat": partial(_saturating_cast, False),
    "amdgcn.rcp": _untyped(floats.estimate, "rcp"),
    "amdgcn.rsq": _untyped(floats.estimate, "rsqrt"),
    "amdgcn.mul.i24": partial(_multiply_24, signed),
    "amdgcn.mul.u24": partial(_multiply_24, unsigned),
    "amdgcn.mulhi.i24": partial(_multiply_high_24, signed),
    "amdgcn.mulhi.u24": partial(_multiply_high_24, unsigned),
    "amdgcn.alignbyte": _untyped(_aligned_bytes),
    "amdgcn.sad.u16": _untyped(_distance_of_halves),
    "amdgcn.sudot4": _mixed_dot,
    "amdgcn.sbfe": partial(_bit_field, True),
    "amdgcn.ubfe": partial(_bit_field, False),
    "amdgcn.sdot4": partial(_dot, "signed_dot4"),
    "amdgcn.udot4": partial(_dot, "dot4"),
}
