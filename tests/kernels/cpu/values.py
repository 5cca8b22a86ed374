"""Types, and values as arrays with a row for each work-item and a column for each element."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import ml_dtypes
import numpy as np

FLOATS = {
    "half": np.dtype(np.float16),
    "bfloat": np.dtype(ml_dtypes.bfloat16),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}
LDS, PRIVATE, DESCRIPTOR = 3, 5, 8  # address spaces


class UndefinedBehaviour(AssertionError):
    pass


class Unsupported(Exception):
    pass


@dataclass(frozen=True)
class Type:
    kind: str
    width: int = 0  # of an element, in bits
    count: int = 1
    space: int = 0
    members: tuple = ()

    def times(self, count):
        return Type(self.kind, self.width, count, self.space)

    @property
    def stored_bytes(self):
        return -(-self.width * self.count // 8)

    @property
    def alignment(self):
        if self.members:
            return 1 if self.kind == "packed" else max(member.alignment for member in self.members)
        return 1 << (self.stored_bytes - 1).bit_length()

    @property
    def size(self):
        """The distance between neighbours in an array."""
        if self.kind == "array":
            return self.count * self.members[0].size
        end = (
            self.offset(len(self.members) - 1) + self.members[-1].size if self.members else self.stored_bytes
        )
        return round_up(end, self.alignment)

    def offset(self, number):
        """Where a structure's member begins."""
        end = self.offset(number - 1) + self.members[number - 1].size if number else 0
        return end if self.kind == "packed" else round_up(end, self.members[number].alignment)


def round_up(number, step):
    return -(-number // step) * step


def integer(width, count=1):
    return Type("int", width, count)


def pointer(space):
    """A buffer descriptor is held as two 64-bit words."""
    return Type("ptr", 32 if space in (LDS, PRIVATE, 6) else 64, 2 if space == DESCRIPTOR else 1, space)


I1, I32, I64 = integer(1), integer(32), integer(64)


class Value(NamedTuple):
    type: Type
    bits: np.ndarray  # uint64, or Python's integers where that is too narrow
    poison: np.ndarray

    @property
    def signed(self):
        if self.type.width > 64:
            sign = 1 << self.type.width - 1
            return (self.bits ^ sign) - sign
        spare = 64 - self.type.width
        return (self.bits << spare).view(np.int64) >> spare

    def exact(self, is_signed):
        """Integers with room for a sum or a product, so that an overflow can be seen."""
        numbers = self.signed if is_signed else self.bits
        return numbers.astype(np.int64 if self.type.width <= 32 else object)

    @property
    def floats(self):
        """As doubles. One more rounding of their sum, product, quotient or root does no harm."""
        return self.bits.astype(f"u{self.type.width // 8}").view(FLOATS[self.type.kind]).astype(np.float64)

    def columns(self, chosen):
        bits = self.bits[:, chosen]
        return Value(self.type.times(bits.shape[1]), bits, self.poison[:, chosen])

    def poisoned(self, where):
        return Value(self.type, self.bits, self.poison | where)


def make(type_, numbers, poison=False):
    """A value from integers, which wrap, or from floats, which round. Every NaN becomes the same one."""
    if numbers.dtype.kind == "f":
        rounded = np.where(np.isnan(numbers), np.nan, numbers).astype(FLOATS[type_.kind])
        bits = rounded.view(f"u{type_.width // 8}").astype(np.uint64)
    elif type_.width > 64:
        bits = numbers.astype(object) & (1 << type_.width) - 1
    elif numbers.dtype == object:
        bits = (numbers & (1 << type_.width) - 1).astype(np.uint64)
    else:
        bits = numbers.astype(np.uint64, copy=False) & (1 << type_.width) - 1
    if np.shape(poison) != bits.shape:
        poison = np.zeros(bits.shape, bool) | poison
    return Value(type_, bits, poison)


def choose(condition, if_true, if_false):
    bits = np.where(condition, if_true.bits, if_false.bits)
    return Value(if_true.type, bits, np.where(condition, if_true.poison, if_false.poison))


def join(type_, parts):
    return Value(type_, np.hstack([part.bits for part in parts]), np.hstack([part.poison for part in parts]))


def reinterpret(value, type_):
    """The same bits in other elements, each of which is poison if any part of it is."""
    bits, poison, rows = value.bits, value.poison, len(value.bits)
    piece = math.gcd(value.type.width, type_.width)
    if piece < value.type.width:
        shifts = np.arange(0, value.type.width, piece).astype(bits.dtype)
        bits = (bits[:, :, None] >> shifts & (1 << piece) - 1).reshape(rows, -1)
        poison = poison.repeat(len(shifts), axis=1)
    if piece < type_.width:
        shifts = np.arange(0, type_.width, piece).astype(object if type_.width > 64 else np.uint64)
        pieces = bits.astype(shifts.dtype, copy=False).reshape(rows, -1, len(shifts))
        bits = pieces @ (1 << shifts)
        poison = poison.reshape(pieces.shape).any(axis=2) if poison.any() else False
    return make(type_, bits, poison)


def to_bytes(value):
    type_ = value.type
    if type_.width % 8:
        whole = reinterpret(value, integer(type_.width * type_.count))
        value = make(integer(8 * type_.stored_bytes), whole.bits, whole.poison)
    return reinterpret(value, integer(8, type_.stored_bytes))


def from_bytes(value, type_):
    if type_.width % 8:
        whole = reinterpret(value, integer(8 * type_.stored_bytes))
        value = make(integer(type_.width * type_.count), whole.bits, whole.poison)
    return reinterpret(value, type_)
