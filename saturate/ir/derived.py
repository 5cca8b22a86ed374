"""Derived operators, such as `dot4`. Each is an expression over simpler ones, which gives it its meanings."""

from collections.abc import Callable, Container, Iterable
from functools import cache, reduce
from typing import Any

from saturate.errors import TypingError
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder, substitute, var, with_args
from saturate.ir.functions import select
from saturate.ir.numerics import Array
from saturate.ir.opcode import Opcode
from saturate.ir.operators import define
from saturate.ir.types import DType, dtype, i8, i32, u32, u64

ZERO_BYTE, FULL_BYTE = 12, 13
"""The selectors for which `permute` gives 0x00 and 0xFF."""


def derived(
    *signature: DType | None, result: DType | None = u32, kinds: Container[str] = ("float",), **traits: Any
) -> Callable[[Callable[..., Expr]], None]:
    """Makes an operator of the function below, which is its definition. `traits` are those of `Operator`.

    Where a type is None, it is the first operand's, which may be any of those `kinds`.
    """

    def types_beside(first: DType) -> tuple[DType, ...]:
        return tuple(fixed or first for fixed in signature)

    def typing(given: tuple[DType, ...], _: DType | None) -> DType:
        if not signature[0] and given[0].kind not in kinds:
            raise TypingError(f"is not defined on {given[0]}")
        if given != (wanted := types_beside(given[0])):
            raise TypingError(f"needs {' and '.join(dict.fromkeys(type_.name for type_ in wanted))} operands")
        return result or given[0]

    def register(definition: Callable[..., Expr]) -> None:
        @cache
        def body(first: DType) -> tuple[Expr, list[Expr]]:
            parameters = [var(name, type_) for name, type_ in zip("abc", types_beside(first), strict=False)]
            return definition(*parameters), parameters

        def numpy(*args: Array) -> Array:
            root, parameters = body(dtype(args[0].dtype.name))
            return run([root], dict(zip(parameters, args, strict=True)))[0]

        def instantiate(*args: Expr, at: DType | None = None) -> Expr:
            """`at` is the first operand's type, which in a signless expression may have lost its sign."""
            root, parameters = body(at or args[0].type)
            return substitute([root], dict(zip(parameters, args, strict=True)))[0]

        meaning = "model" if traits.get("approximate") else "definition"
        entry: dict[str, Any] = {"name": definition.__name__, "scope": "extension", **traits}
        entry[meaning] = instantiate
        define(arity=len(signature), typing=typing, numpy=numpy, signature=signature, **entry)

    return register


@derived(u32, u32, result=u64)
def pair(low: Expr, high: Expr) -> Expr:
    return u64(low) | (u64(high) << 32)


@derived(u64)
def high_word(x: Expr) -> Expr:
    return u32(x >> 32)


@derived(u32, u32, result=u64, commutative=True)
def mul_wide(a: Expr, b: Expr) -> Expr:
    return u64(a) * u64(b)


@derived(u32, u32, result=u64, commutative=True)
def signed_mul_wide(a: Expr, b: Expr) -> Expr:
    return u64(i32(a)) * u64(i32(b))


def _bytes(word: Expr) -> list[Expr]:
    return [(word >> shift) & 0xFF for shift in range(0, 32, 8)]


@derived(u32, u32, u32)
def permute(high: Expr, low: Expr, selectors: Expr) -> Expr:
    """Each byte of `selectors` chooses that byte of the result from the eight bytes of `high` and `low`.

    0 to 7 copy a byte, 8 to 11 repeat the sign bit of byte 1, 3, 5 or 7, 12 gives 0x00, and the rest 0xFF.
    """
    both = (u64(high) << 32) | u64(low)

    def pick(selector: Expr) -> Expr:
        byte = u32(both >> u64(selector << 3)) & 0xFF
        sign = (both >> u64((selector << 4) + 15)) & 1  # the shift counts modulo 64
        is_full = select(selector < ZERO_BYTE, sign == 1, selector > ZERO_BYTE)
        return select(selector < 8, byte, select(is_full, u32(0xFF), 0))

    return reduce(lambda a, b: a | b, (pick(s) << (8 * k) for k, s in enumerate(_bytes(selectors))))


@derived(u32, u32, u32)
def dot4(a: Expr, b: Expr, addend: Expr) -> Expr:
    """The addend plus the products of like bytes."""
    return sum((x * y for x, y in zip(_bytes(a), _bytes(b), strict=True)), addend)


@derived(u32, u32, u32)
def signed_dot4(a: Expr, b: Expr, addend: Expr) -> Expr:
    """The addend plus the products of like bytes, each taken as signed."""
    return sum((u32(i32(i8(x)) * i32(i8(y))) for x, y in zip(_bytes(a), _bytes(b), strict=True)), addend)


def _nibble_products(a: Expr, b: Expr, addend: Expr, type_: DType) -> Expr:
    firsts, seconds = ([type_(x << shift) >> 28 for shift in range(28, -4, -4)] for x in (a, b))
    return sum((u32(x * y) for x, y in zip(firsts, seconds, strict=True)), addend)


@derived(u32, u32, u32, scope="machine")
def dot8(a: Expr, b: Expr, addend: Expr) -> Expr:
    return _nibble_products(a, b, addend, u32)


@derived(u32, u32, u32, scope="machine")
def signed_dot8(a: Expr, b: Expr, addend: Expr) -> Expr:
    return _nibble_products(a, b, addend, i32)


@derived(u32, u32, u32)
def average_bytes(a: Expr, b: Expr, rounding: Expr) -> Expr:
    """The means of like bytes, each rounded up if the low bit of that byte of `rounding` is set."""
    triples = zip(_bytes(a), _bytes(b), _bytes(rounding), strict=True)
    means = ((x + y + (z & 1)) >> 1 for x, y, z in triples)
    return reduce(lambda x, y: x | y, (mean << (8 * k) for k, mean in enumerate(means)))


@derived(u32, u32, u32)
def byte_distance(a: Expr, b: Expr, addend: Expr) -> Expr:
    """The addend plus the absolute differences of like bytes."""
    return sum((select(x < y, y - x, x - y) for x, y in zip(_bytes(a), _bytes(b), strict=True)), addend)


@derived(u32)
def reverse_bits(x: Expr) -> Expr:
    for distance in (1, 2, 4, 8, 16):
        lower = u32.max // ((1 << distance) + 1)  # 0x55555555, 0x33333333, 0x0F0F0F0F, ...
        x = ((x >> distance) & lower) | ((x & lower) << distance)
    return x


def _saturated(a: Expr, wrapped: Expr, overflow: Expr) -> Expr:
    """`wrapped`, or the limit on the side of `a` if the top bit of `overflow` is set."""
    return select(i32(overflow) < 0, u32(i32(a) >> 31) ^ i32.max, wrapped)


@derived(u32, u32, commutative=True)
def signed_add_sat(a: Expr, b: Expr) -> Expr:
    return _saturated(a, a + b, ((a + b) ^ a) & ((a + b) ^ b))


@derived(u32, u32)
def signed_sub_sat(a: Expr, b: Expr) -> Expr:
    return _saturated(a, a - b, ((a - b) ^ a) & (a ^ b))


def inline_derived(
    roots: Iterable[Expr], kept: Container[Opcode] = (), stop: Iterable[Expr] = ()
) -> list[Expr]:
    """The roots with each derived operator but those `kept` replaced by its definition, down to `stop`."""
    roots, done = list(roots), {node: node for node in stop}
    for node in postorder(roots, done):
        args, entry = [done[arg] for arg in node.args], node.op.operator
        if entry.definition and node.op not in kept:
            at = {"at": node.op.operands[0]} if entry.signature else {}
            [done[node]] = inline_derived([entry.definition(*args, **at)], kept, args)
        else:
            done[node] = with_args(node, args)
    return [done[root] for root in roots]


def modelled(roots: Iterable[Expr], kept: Container[Opcode] = ()) -> list[Expr]:
    """The roots with each approximation but those `kept` replaced by its model, if it has one."""
    roots, done = list(roots), dict[Expr, Expr]()
    for node in postorder(roots):
        args, model = [done[arg] for arg in node.args], node.op.operator.model
        done[node] = model(*args) if model and node.op not in kept else with_args(node, args)
    return [done[root] for root in roots]
