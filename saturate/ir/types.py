"""Value types, and the bit patterns in which constants are stored."""

from __future__ import annotations

import math
import numbers
import re
import reprlib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from saturate.errors import InputError, TypingError, unknown

if TYPE_CHECKING:
    from saturate.ir.expr import Expr, Operand

type Number = bool | int | float

MAX_LANES = 256
ANY = "*"
"""In the types of patterns, as in `i*` and `f32x*`: any width, or any number of lanes."""


@dataclass(frozen=True, eq=False)
class DType:
    """A value type. There is one object a type, so `is` compares them.

    Calling a type casts to it, and `u32[0, 783]` is that type with an inclusive range.
    """

    name: str
    kind: Literal["bool", "int", "uint", "float"]
    bits: int
    """The width of one lane."""
    lanes: int = 1
    """0 stands for any number."""

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype, (self.name,)

    def __call__(self, value: Operand) -> Expr:
        from saturate.ir.expr import cast

        return cast(value, self)

    def __getitem__(self, bounds: tuple[int, int]) -> Ranged:
        return Ranged(self, bounds)

    def with_lanes(self, lanes: int | str) -> DType:
        """The type with that many lanes of this one's element."""
        count = lane_count(lanes)
        return self.element if count == 1 else _vector_type(self.element, count)

    @cached_property
    def element(self) -> DType:
        """The type of one lane."""
        return dtype(self.name.rpartition("x")[0]) if self.is_vector else self

    @cached_property
    def is_vector(self) -> bool:
        return self.lanes != 1

    @cached_property
    def is_wild(self) -> bool:
        """Whether it leaves the width or the lanes open, as only a pattern may."""
        return ANY in self.name

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @cached_property
    def is_signed(self) -> bool:
        return self.kind == "int"

    @cached_property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @cached_property
    def min(self) -> int:
        """The least value of an integer type or bool."""
        return -(1 << self.bits - 1) if self.is_signed else 0

    @cached_property
    def max(self) -> int:
        """The greatest value of an integer type or bool."""
        return self.min + self.mask

    @cached_property
    def signed(self) -> DType:
        """The signed integer type of this width."""
        return self if self.kind == "bool" else TYPES[f"i{self.bits}"].with_lanes(self.lanes)

    @cached_property
    def unsigned(self) -> DType:
        """The unsigned integer type of this width."""
        return self if self.kind == "bool" else TYPES[f"u{self.bits}"].with_lanes(self.lanes)

    @cached_property
    def signless(self) -> DType:
        """The type that stands for this one where the sign makes no difference."""
        return self.unsigned if self.is_signed else self

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(bool if self.kind == "bool" else f"{self.kind}{self.bits}")

    def encode(self, value: object) -> int:
        """The bit pattern of a number. Floats round to the type; integers must fit it."""
        number = value.item() if isinstance(value, np.generic) else value
        if not isinstance(number, numbers.Real):
            raise TypingError(f"{reprlib.repr(value)} is not a number")
        if self.is_float:
            try:
                real = math.nan if number != number else float(number)
            except OverflowError:
                raise TypingError(f"the constant is too large for {self}") from None
            with np.errstate(over="ignore"):
                return int(self.numpy.type(real).view(self.unsigned.numpy))
        if not isinstance(number, int):
            raise TypingError(f"{number!r} is not an integer, as {self} needs; cast the other operand")
        if not self.min <= number <= self.max:
            raise TypingError(f"{number} is outside {self}, which holds {self.min} to {self.max}")
        return number & self.mask

    def decode(self, bits: int) -> Number:
        """The number that a bit pattern stands for."""
        if self.is_float:
            return float(self.unsigned.numpy.type(bits).view(self.numpy))
        return bool(bits) if self.kind == "bool" else self.wrap(bits)

    def wrap(self, value: int) -> int:
        """The value of this integer type that is congruent to `value`."""
        return (value - self.min & self.mask) + self.min


class Ranged(NamedTuple):
    """An integer type with an inclusive range, as the annotation of an input."""

    type: DType
    range: tuple[int, int]


bool_ = DType("bool", "bool", 1)
SIGNED = i8, i16, i32, i64 = tuple(DType(f"i{bits}", "int", bits) for bits in (8, 16, 32, 64))
UNSIGNED = u8, u16, u32, u64 = tuple(DType(f"u{bits}", "uint", bits) for bits in (8, 16, 32, 64))
FLOATS = f16, f32, f64 = tuple(DType(f"f{bits}", "float", bits) for bits in (16, 32, 64))
INTEGERS = SIGNED + UNSIGNED
TYPES = {type_.name: type_ for type_ in (bool_, *INTEGERS, *FLOATS)}
SPELLINGS = TYPES | {type_.numpy.name: type_ for type_ in TYPES.values()}
# A pattern's constants of any width are stored at the widest.
_ANY_WIDTH = {name: DType(name, like.kind, 64) for name, like in (("i*", i64), ("u*", u64), ("f*", f64))}
_VECTOR_NAME = re.compile(r"(.+)x([0-9]{1,9}|\*)")


def lane_count(lanes: object) -> int:
    if isinstance(lanes, str) and lanes == ANY:
        return 0
    if not isinstance(lanes, numbers.Integral) or not 0 <= int(lanes) <= MAX_LANES:
        raise TypingError(f"a vector has 2 to {MAX_LANES} lanes, not {reprlib.repr(lanes)}")
    return int(lanes)


@cache
def _vector_type(element: DType, lanes: int) -> DType:
    return DType(f"{element}x{lanes or ANY}", element.kind, element.bits, lanes)


def find_type(name: str) -> DType | None:
    name, lanes = name.lower(), "1"
    if vector := _VECTOR_NAME.fullmatch(name):
        name, lanes = vector.groups()
    element = SPELLINGS.get(name) or _ANY_WIDTH.get(name)
    return element and element.with_lanes(ANY if lanes == ANY else int(lanes))


def dtype(name: str | DType) -> DType:
    """The type of that name, such as `u32` or `f16x2`; NumPy's spellings and upper case are taken too."""
    if isinstance(name, DType):
        return name
    if not isinstance(name, str) or not (found := SPELLINGS.get(name) or find_type(name)):
        raise InputError(unknown("type", name, SPELLINGS))
    return found
