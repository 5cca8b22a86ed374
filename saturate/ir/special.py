"""Operators that are not plain scalar arithmetic, and the signatures of those that cross lanes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from saturate.errors import TypingError
from saturate.ir.operators import OPERATORS, Operator, Typing
from saturate.ir.types import DType, u32

REDUCTIONS = ("add", "mul", "min", "max", "and", "or", "xor")
REDUCE_PREFIX = "reduce_"


@dataclass(frozen=True, eq=False, repr=False)
class Special(Operator):
    is_opaque: bool = False
    """The caller states its result type, it never folds, and to the prover it is an unknown function.

    Its `numpy` takes the result's dtype first, and is a fixed pseudo-random stand-in for testing.
    """
    crosses_lanes: bool = False
    """Its `typing` gets whole vector types. Every other operator applies lane by lane."""
    function: str | None = None
    """The name of the function that it calls."""
    origin: tuple[Callable[..., Operator], tuple[Any, ...]] | None = None
    """For pickling an operator that is not in `OPERATORS`: the function and arguments that give it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return self.origin or super().__reduce__()


def _from_scalars(operands: tuple[DType, ...], result: DType | None) -> DType:
    if result is None or not result.is_vector:
        raise TypingError("needs a vector as its result type")
    if other := next((type_ for type_ in operands if type_ is not operands[0]), None):
        raise TypingError(f"needs operands of one type, not {operands[0]} and {other}; cast one of them")
    if operands[0].is_vector:
        raise TypingError(f"needs scalar operands, not {operands[0]}")
    return operands[0].with_lanes(result.lanes)


def _ramp(operands: tuple[DType, ...], result: DType | None) -> DType:
    if operands[0].kind == "bool":
        raise TypingError("is not defined on bool")
    return _from_scalars(operands, result)


def _vector(operands: tuple[DType, ...], _: DType | None) -> DType:
    if len(operands) < 2:
        raise TypingError("needs two operands or more")
    return _from_scalars(operands, operands[0].with_lanes(len(operands)))


def _lane(operands: tuple[DType, ...], _: DType | None) -> DType:
    if not operands[0].is_vector or operands[1] is not u32:
        raise TypingError(f"needs a vector and a u32 position, not {operands[0]} and {operands[1]}")
    return operands[0].element


def _reduction(combiner: Operator) -> Typing:
    def typing(operands: tuple[DType, ...], result: DType | None) -> DType:
        source, lanes = operands[0], result.lanes if result else 1
        if not source.is_vector:
            raise TypingError(f"needs a vector, not {source}")
        if source.lanes and lanes and (source.lanes % lanes or source.lanes == lanes):
            raise TypingError(f"can't split {source} into {lanes} equal groups of several lanes")
        return combiner.typing((source.element,) * 2, None).with_lanes(lanes)

    return typing


_SIGNATURES: dict[str, tuple[int, Typing]] = {
    "broadcast": (1, _from_scalars),
    "ramp": (2, _ramp),
    "lane": (2, _lane),
    **{REDUCE_PREFIX + name: (1, _reduction(OPERATORS[name])) for name in REDUCTIONS},
}
LANE_OPERATORS = ("vector", *_SIGNATURES)


def _by_lanes(*_: object) -> NoReturn:
    raise AssertionError("a vector operator has no meaning but that of its lanes")


def lane_operator(name: str, arity: int) -> Operator:
    """One of `LANE_OPERATORS`. Only `vector` takes any number of operands."""
    return _lane_operator(name, *((arity, _vector) if name == "vector" else _SIGNATURES[name]))


@cache
def _lane_operator(name: str, arity: int, typing: Typing) -> Operator:
    origin = lane_operator, (name, arity)
    return Special(name, arity, typing, _by_lanes, scope="extension", crosses_lanes=True, origin=origin)
