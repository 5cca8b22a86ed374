"""Value types, and the bit patterns in which constants are stored."""

from __future__ import annotations

import importlib
import math
import numbers
import re
import reprlib
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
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
    """A binary float as IEEE 754 lays it out, with subnormals and signed zeros."""

    exponent_bits: int
    mantissa_bits: int
    """The stored ones, without the implicit leading 1."""
    numpy_name: str
    """Of the type that evaluates it: one of NumPy's, or else of `ml_dtypes`."""
    may_flush: bool = False
    """Whether a target may take a subnormal operand or result for zero."""
    has_infinities: bool = True
    """Without them the top exponent holds numbers too."""
    has_nan: bool = True
    """Where there are no infinities, the NaN has all bits of exponent and mantissa set."""
    is_storage: bool = False
    """GPUs hold it but don't compute in it. See `storage.py`."""

    @cached_property
    def scalar(self) -> type[np.generic]:
        library = importlib.import_module("ml_dtypes") if self.is_storage else np  # few runs need it
        found: type[np.generic] = getattr(library, self.numpy_name)
        return found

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
    def sign_mask(self) -> int:
        return 1 << (self.bits - 1)

    @cached_property
    def overflow_bits(self) -> int:
        """What a number becomes that is too large: +inf, or else NaN, or else the greatest number."""
        return self.exponent_mask if self.has_infinities else self.sign_mask - 1

    @cached_property
    def grain(self) -> int:
        """Every finite value is a multiple of 2**grain: -149 for f32."""
        return 1 - self.bias - self.mantissa_bits

    @cached_property
    def ceiling(self) -> int:
        """Every finite value is less than 2**ceiling in magnitude: 128 for f32."""
        return self.bias + (1 if self.has_infinities else 2)

    @cached_property
    def epsilon(self) -> float:
        """The gap between 1.0 and the next number."""
        return math.ldexp(1, -self.mantissa_bits)

    @cached_property
    def largest(self) -> float:
        """The greatest finite number."""
        steps = 2 if self.has_nan and not self.has_infinities else 1
        return math.ldexp(2 - steps * self.epsilon, self.ceiling - 1)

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

    @cached_property
    def is_storage(self) -> bool:
        """Whether it is bf16, an 8-bit or a 4-bit float, or a vector of one."""
        return self._format is not None and self._format.is_storage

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
        return self if self.kind == "bool" else TYPES[f"i{max(self.bits, 8)}"].with_lanes(self.lanes)

    @cached_property
    def unsigned(self) -> DType:
        """The unsigned integer type of this width; for four bits, the byte that holds them."""
        return self if self.kind == "bool" else TYPES[f"u{max(self.bits, 8)}"].with_lanes(self.lanes)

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
            if real != real and not self.format.has_nan:
                raise TypingError(f"{self} has no NaN")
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


def _float_type(name: str, format: FloatFormat) -> DType:
    return DType(name, "float", format.bits, _format=format)


bool_ = DType("bool", "bool", 1)
SIGNED = i8, i16, i32, i64 = tuple(DType(f"i{bits}", "int", bits) for bits in (8, 16, 32, 64))
UNSIGNED = u8, u16, u32, u64 = tuple(DType(f"u{bits}", "uint", bits) for bits in (8, 16, 32, 64))
FLOATS = (
    f16 := _float_type("f16", FloatFormat(5, 10, "float16")),
    f32 := _float_type("f32", FloatFormat(8, 23, "float32", may_flush=True)),
    f64 := _float_type("f64", FloatFormat(11, 52, "float64")),
)
_storage = partial(FloatFormat, is_storage=True)
STORAGE_FLOATS = (
    bf16 := _float_type("bf16", _storage(8, 7, "bfloat16", may_flush=True)),
    f8e4m3 := _float_type("f8e4m3", _storage(4, 3, "float8_e4m3fn", has_infinities=False)),
    f8e5m2 := _float_type("f8e5m2", _storage(5, 2, "float8_e5m2")),
    f4e2m1 := _float_type("f4e2m1", _storage(2, 1, "float4_e2m1fn", has_infinities=False, has_nan=False)),
)
INTEGERS = SIGNED + UNSIGNED
TYPES = {type_.name: type_ for type_ in (bool_, *INTEGERS, *FLOATS)}
"""The types that machines compute in."""
SPELLINGS = TYPES | {type_.numpy.name: type_ for type_ in TYPES.values()}
SPELLINGS |= {name: type_ for type_ in STORAGE_FLOATS for name in (type_.name, type_.format.numpy_name)}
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
