"""Operators on words that hold two 16-bit lanes. Targets may implement them; programs use vector types."""

import inspect
from collections.abc import Callable
from functools import cache

from saturate.errors import TypingError
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, var
from saturate.ir.functions import fma, maximum, minimum, select
from saturate.ir.lanes import joined, split
from saturate.ir.numerics import Array
from saturate.ir.operators import Operator
from saturate.ir.special import Special
from saturate.ir.types import DType, f16, i16, i32, u16, u32

PACKED: dict[str, Operator] = {}


def _packed(name: str) -> Operator:
    return PACKED[name]


def _define(name: str, operands: tuple[DType, ...], definition: Callable[..., Expr], commutes: bool) -> None:
    parameters = [var(letter, type_) for letter, type_ in zip("abc", operands, strict=False)]
    body = cache(lambda: definition(*parameters))

    def typing(given: tuple[DType, ...], _: DType | None) -> DType:
        if given != operands:
            raise TypingError(f"needs {operands[0]} operands")
        return u32

    def numpy(*args: Array) -> Array:
        return run([body()], dict(zip(parameters, args, strict=True)))[0]

    PACKED[name] = Special(
        name,
        len(operands),
        typing,
        numpy,
        commutative=commutes,
        scope="extension",
        definition=definition,
        origin=(_packed, (name,)),
    )


def packed_name(operator: str, lane: DType) -> str:
    return f"packed_{operator}_{lane}"


def _lanewise(operator: str, lane: DType, function: Callable[..., Expr], commutes: bool = False) -> None:
    def definition(*words: Expr) -> Expr:
        return joined(list(map(function, *(split(word, lane) for word in words))), u32)

    _define(
        packed_name(operator, lane),
        (u32,) * len(inspect.signature(function).parameters),
        definition,
        commutes,
    )


# The language leaves the order of -0 and +0 open. These put -0 first, as the hardware does.
def _least(a: Expr, b: Expr) -> Expr:
    return select((a < b) | (b != b) | ((a == b) & (a.view(i16) < 0)), a, b)


def _greatest(a: Expr, b: Expr) -> Expr:
    return select((b < a) | (b != b) | ((a == b) & (b.view(i16) < 0)), a, b)


def _saturated(exact: Expr, lane: DType) -> Expr:
    return lane(minimum(maximum(exact, lane.min), lane.max))


for _lane in (u16, f16):
    _lanewise("add", _lane, lambda a, b: a + b, commutes=True)
    _lanewise("mul", _lane, lambda a, b: a * b, commutes=True)
    _lanewise("sub", _lane, lambda a, b: a - b)
for _lane in (u16, i16):
    _lanewise("min", _lane, minimum, commutes=True)
    _lanewise("max", _lane, maximum, commutes=True)
    _lanewise("shr", _lane, lambda a, n: a >> n)
    _lanewise("addsat", _lane, lambda a, b: _saturated(i32(a) + i32(b), a.type), commutes=True)
    _lanewise("subsat", _lane, lambda a, b: _saturated(i32(a) - i32(b), a.type))
_lanewise("shl", u16, lambda a, n: a << n)
_lanewise("min", f16, _least, commutes=True)
_lanewise("max", f16, _greatest, commutes=True)
_lanewise("fma", f16, fma, commutes=True)
_define("packed_twice", (u16,), lambda half: joined([half, half], u32), commutes=False)

ON_HALVES = frozenset(name for name in PACKED if name.endswith(f"_{f16}"))
"""These compute on floats, though they take and give words."""
