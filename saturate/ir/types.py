"""Value types, and the bit patterns in which constants are stored."""

from __future__ import annotations

import math
import numbers
import re
import reprlib
from contextvars import ContextVar
from dataclasses import dataclass, replace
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

KEEPS_SUBNORMALS = ContextVar("KEEPS_SUBNORMALS", default=False)
"""Set while LLVM IR is proved, in which a subnormal is a value like any other."""


@dataclass(frozen=True)
class FloatFormat:
    """A binary float as IEEE 754 lays it out, with subnormals, signed zeros, infinities and NaN."""

    exponent_bits: int
    mantissa_bits: int
    """The stored ones, without the implicit leading 1."""
    scalar: type[np.generic]
    """The NumPy type that evaluates it."""
    may_flush: bool = False
    """Whether a target may take a subnormal operand or result for zero."""

    @cached_property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @cached_property
    def digits(self) -> int:
        """The significant bits of a normal number: 24 for f32."""
        return self.mantissa_bits + 1

    @cached_property
    def bias(self) -> int:
        """The exponent field of 1.0: 127 for f32."""
        return (1 << (self.exponent_bits - 1)) - 1

    @cached_property
    def exponent_mask(self) -> int:
        """The bits of the exponent field, which are also the bit pattern of +inf."""
        return ((1 << self.exponent_bits) - 1) << self.mantissa_bits

    @cached_property
    def grain(self) -> int:
        """Every finite value is a multiple of 2**grain: -149 for f32."""
        return 1 - self.bias - self.mantissa_bits

    @cached_property
    def ceiling(self) -> int:
        """Every finite value is less than 2**ceiling in magnitude: 128 for f32."""
        return self.bias + 1

    @cached_property
    def epsilon(self) -> float:
        """The gap between 1.0 and the next number."""
        return math.ldexp(1, -self.mantissa_bits)

    @cached_property
    def largest(self) -> float:
        """The greatest finite number."""
        return math.ldexp(2 - self.epsilon, self.bias)

    @cached_property
    def tiny(self) -> float:
        """The least positive normal number."""
        return math.ldexp(1, 1 - self.bias)

    @cached_property
    def smallest_subnormal(self) -> float:
        return math.ldexp(1, self.grain)

    def holds(self, other: FloatFormat) -> bool:
        """Whether it has every value of the other format. Of f16 and bf16, neither holds the other."""
        return self.exponent_bits >= other.exponent_bits and self.mantissa_bits >= other.mantissa_bits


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
    _format: FloatFormat | None = None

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
    def format(self) -> FloatFormat:
        """The exponent and mantissa of a float type, and the limits that follow from them."""
        if self._format is None:
            raise AttributeError(f"{self} is not a float type, so it has no format")
        return self._format

    @property
    def may_flush(self) -> bool:
        """Whether it is a scalar float whose subnormals a target may take for zero."""
        return (
            self._format is not None
            and self._format.may_flush
            and not (self.is_vector or KEEPS_SUBNORMALS.get())
        )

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
        return -(1 << (self.bits - 1)) if self.is_signed else 0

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
        if self.is_float:
            return np.dtype(self.format.scalar)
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
        return ((value - self.min) & self.mask) + self.min


class Ranged(NamedTuple):
    """An integer type with an inclusive range, as the annotation of an input."""

    type: DType
    range: tuple[int, int]


def float_type(name: str, format: FloatFormat) -> DType:
    """The type of that format. Raises TypingError if its NumPy type lays numbers out otherwise."""
    type_ = DType(name, "float", format.bits, _format=format)
    size = type_.numpy.itemsize
    one, infinity = np.array([1, math.inf], type_.numpy).view(f"u{size}").tolist()
    if (8 * size, one, infinity) != (format.bits, format.bias << format.mantissa_bits, format.exponent_mask):
        raise TypingError(
            f"{type_.numpy} is not a float in IEEE 754's layout, with infinities, "
            f"{format.exponent_bits} bits of exponent and {format.mantissa_bits} of mantissa"
        )
    return type_


bool_ = DType("bool", "bool", 1)
SIGNED = i8, i16, i32, i64 = tuple(DType(f"i{bits}", "int", bits) for bits in (8, 16, 32, 64))
UNSIGNED = u8, u16, u32, u64 = tuple(DType(f"u{bits}", "uint", bits) for bits in (8, 16, 32, 64))
FLOATS = (
    f16 := float_type("f16", FloatFormat(5, 10, np.float16)),
    f32 := float_type("f32", FloatFormat(8, 23, np.float32, may_flush=True)),
    f64 := float_type("f64", FloatFormat(11, 52, np.float64)),
)
INTEGERS = SIGNED + UNSIGNED
TYPES = {type_.name: type_ for type_ in (bool_, *INTEGERS, *FLOATS)}
SPELLINGS = TYPES | {type_.numpy.name: type_ for type_ in TYPES.values()}
# A pattern's constants of any width are stored at the widest.
_ANY_WIDTH = {name: replace(like, name=name) for name, like in (("i*", i64), ("u*", u64), ("f*", f64))}
_VECTOR_NAME = re.compile(r"(.+)x([0-9]{1,9}|\*)")


def lane_count(lanes: object) -> int:
    if isinstance(lanes, str) and lanes == ANY:
        return 0
    if not isinstance(lanes, numbers.Integral) or not 0 <= int(lanes) <= MAX_LANES:
        raise TypingError(f"a vector has 2 to {MAX_LANES} lanes, not {reprlib.repr(lanes)}")
    return int(lanes)


@cache
def _vector_type(element: DType, lanes: int) -> DType:
    return replace(element, name=f"{element}x{lanes or ANY}", lanes=lanes)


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
