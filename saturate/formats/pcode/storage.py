"""What names hold: registers and variables that are written a field at a time, and arrays."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from saturate.errors import InputError, UnsupportedError
from saturate.formats.pcode.arithmetic import choose
from saturate.formats.pcode.syntax import Node
from saturate.formats.pcode.values import BIT, PcodeType, PcodeValue, concatenate, field, typed, view
from saturate.formats.pcode.wide import Wide
from saturate.ir.expr import Expr, var
from saturate.ir.types import bool_, u32, u64

LANE = "[laneId]"
"""The end of the name of a lane mask's one bit."""

REGISTERS = ("S0", "S1", "S2", "S3", "SIMM16", "SIMM32", "D0", "D1", "VCC", "EXEC", "SCC")
INSTRUCTION_FIELDS = ("OPSEL", "OPSEL_HI", "NEG", "NEG_HI", "ABS", "OMOD", "SDWA_SRC0_SEL")


@dataclass(frozen=True, eq=False)
class Fields:
    """Values by their lowest bit. In a register the other bits are inputs; elsewhere they are undefined."""

    name: str
    pieces: tuple[tuple[int, PcodeValue], ...] = ()
    is_register: bool = False
    type: PcodeType | None = None
    """The type of the whole, if it was declared or once assigned whole."""

    @property
    def top(self) -> int:
        return max((low + piece.type.width for low, piece in self.pieces), default=0)

    @property
    def is_flag(self) -> bool:
        return self.name == "SCC" or self.name.endswith(LANE)

    def write(self, low: int, value: PcodeValue) -> Fields:
        high, pieces = low + value.type.width, [(low, value)]
        for start, piece in self.pieces:
            end = start + piece.type.width
            if end <= low or high <= start:
                pieces.append((start, piece))
                continue
            if start < low:
                pieces.append((start, field(piece, 0, low - start)))
            if high < end:
                pieces.append((high, field(piece, high - start, end - high)))
        return replace(self, pieces=tuple(sorted(pieces, key=lambda pair: pair[0])))

    def read(self, low: int, to: PcodeType) -> PcodeValue:
        parts, at, high = [], low, low + to.width
        for start, piece in self.pieces:
            if start == low and piece.type == to:
                return view(piece, to)
            first, end = max(start, low), min(start + piece.type.width, high)
            if first < end:
                parts += [self._initial(at, PcodeType("b", first - at))] if at < first else []
                parts.append(field(piece, first - start, end - first))
                at = end
        if not parts:
            return self._initial(low, to)
        parts += [self._initial(at, PcodeType("b", high - at))] if at < high else []
        return view(concatenate(parts), to)

    def whole(self) -> PcodeValue:
        """The bits up to the highest that was written; in a register, up to a whole 8, 16, 32 or 64."""
        if not self.pieces:
            return self._initial(0, BIT)
        if self.type and self.top <= self.type.width:
            return self.read(0, self.type)
        low, first = self.pieces[0]
        if len(self.pieces) == 1 and low == 0 and (first.type.kind != "b" or self.is_flag):
            return first
        width = max(8, 1 << (self.top - 1).bit_length()) if self.is_register else self.top
        return self.read(0, PcodeType("b", width))

    def _initial(self, low: int, to: PcodeType) -> PcodeValue:
        """Bits never written. They come from variables that `inputs` later makes one for each register."""
        high = low + to.width
        if not self.is_register:
            place = f"bit {low} of {self.name}" if self.pieces else self.name
            raise InputError(f"{place} may be read before it is assigned")
        if self.is_flag:
            flag = typed(var(self.name, bool_))
            return view(field(flag, low, 1), to)
        if high > 64:
            raise UnsupportedError(f"operands of more than 64 bits, such as {self.name}, are not supported")
        if low == 0 and to.width in (16, 32, 64) and to.kind != "b":
            return PcodeValue(to, var(self.name, to.dtype))
        return view(field(typed(var(self.name, u32 if high <= 32 else u64)), low, to.width), to)


@dataclass(frozen=True, eq=False)
class Array:
    name: str
    type: PcodeType
    items: tuple[PcodeValue | Fields, ...]


@dataclass(frozen=True, eq=False)
class Lambda:
    parameters: tuple[str, ...]
    body: Node
    level: int
    """How many calls were under way where it was defined. It sees the names of that place."""


type Held = PcodeValue | Wide | Fields | Array | Lambda


def initial(name: str) -> Fields:
    """What a name holds before its first assignment."""
    return Fields(name, is_register=name.removesuffix(LANE) in REGISTERS + INSTRUCTION_FIELDS)


def as_fields(name: str, held: Held) -> Fields:
    if isinstance(held, PcodeValue):
        return Fields(name, ((0, held),), type=held.type)
    if not isinstance(held, Fields):
        raise UnsupportedError(f"{name} can't be assigned in part")
    return held


def merge(name: str, condition: Expr, a: Held, b: Held) -> Held:
    """What a name holds where two paths meet: `a` if the condition is true."""
    if a is b:
        return a
    if isinstance(a, PcodeValue) and isinstance(b, PcodeValue):
        return choose(condition, a, b)
    if isinstance(a, Array) and isinstance(b, Array) and (a.type, len(a.items)) == (b.type, len(b.items)):
        pairs = zip(a.items, b.items, strict=True)
        return replace(a, items=tuple(_merge_items(name, condition, x, y) for x, y in pairs))
    if isinstance(a, PcodeValue | Fields) and isinstance(b, PcodeValue | Fields):
        return _merge_fields(condition, as_fields(name, a), as_fields(name, b))
    return Fields(name)


def _merge_items(
    name: str, condition: Expr, a: PcodeValue | Fields, b: PcodeValue | Fields
) -> PcodeValue | Fields:
    return a if a is b else _merge_fields(condition, as_fields(name, a), as_fields(name, b))


def _merge_fields(condition: Expr, a: Fields, b: Fields) -> Fields:
    same_base = a.is_register and b.is_register and a.name == b.name
    spans = {(low, low + piece.type.width): piece.type for low, piece in b.pieces + a.pieces}
    edges = {edge for span in spans for edge in span}
    if not same_base and (a.is_register or b.is_register):
        edges |= {0, 32, 64} if max(edges, default=0) > 32 else {0, 32}
    pieces = []
    for low, high in itertools.pairwise(sorted(edges)):
        to = spans.get((low, high), PcodeType("b", high - low))
        try:
            pieces.append((low, choose(condition, a.read(low, to), b.read(low, to))))
        except InputError:
            continue  # undefined on one path, so undefined from here on
    return Fields(a.name, tuple(pieces), same_base, a.type if a.type == b.type else None)
