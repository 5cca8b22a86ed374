"""The little memory that a pure function uses: its results, its temporaries and constant tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from saturate.errors import UnsupportedError
from saturate.formats.llvm.arithmetic import joined
from saturate.formats.llvm.float_bits import reinterpreted
from saturate.ir.expr import Expr, const
from saturate.ir.functions import select
from saturate.ir.types import DType, i64, u8

WIDEST_CELL = 8


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    is_callers: bool = False
    """It held something before the call, so what the function didn't write is unknown, not undefined."""
    table_size: int | None = None


class Pointer(NamedTuple):
    region: Region
    offset: int = 0
    step: Expr | None = None
    """A signed integer, which times the stride is added to the offset."""
    stride: int = 0

    def stepped(self, index: Expr, stride: int) -> Pointer:
        if self.step is None or not stride:
            return self._replace(step=index, stride=stride) if stride else self
        unit = math.gcd(self.stride, stride)
        total = i64(self.step) * (self.stride // unit) + i64(index) * (stride // unit)
        return self._replace(step=total, stride=unit)

    def moved(self, by: int) -> Pointer:
        return self._replace(offset=self.offset + by)


class SymbolicMemory:
    """Values by region and byte offset, which never overlap."""

    def __init__(self) -> None:
        self.cells: dict[tuple[Region, int], Expr] = {}
        self.pointers: dict[tuple[Region, int], Pointer] = {}
        """Unoptimized code keeps even its pointer arguments in local variables."""

    def write(self, region: Region, offset: int, value: Expr) -> None:
        end = offset + _size(value.type)
        self.pointers.pop((region, offset), None)
        for start in range(offset - WIDEST_CELL + 1, end):
            old = self.cells.get((region, start))
            if old is not None and start + _size(old.type) > offset:
                del self.cells[region, start]
                for at in range(start, start + _size(old.type)):
                    if not offset <= at < end:
                        self.cells[region, at] = _byte_of(old, at - start)
        self.cells[region, offset] = value

    def read(self, region: Region, offset: int, type_: DType) -> Expr | None:
        """None if nothing was written there."""
        whole = self.cells.get((region, offset))
        if whole is not None and whole.type.bits == type_.bits:
            return reinterpreted(whole, type_)
        pieces = [value for _, value in self.spans(region, offset, _size(type_)) if value is not None]
        if pieces and all(piece.type.bits * len(pieces) == type_.bits for piece in pieces):
            words = [reinterpreted(piece, piece.type.unsigned) for piece in pieces]
            return reinterpreted(joined(words, words[0].type.bits, type_), type_)
        if (region, offset) in self.pointers:
            raise UnsupportedError("reading a pointer as a number is not supported")
        parts = [self._byte(region, offset + k) for k in range(_size(type_))]
        if (any if region.is_callers else all)(part is None for part in parts):
            return None
        word = joined([const(0, u8) if part is None else part for part in parts], 8, type_)
        return reinterpreted(word, type_)

    def spans(self, region: Region, start: int, size: int) -> list[tuple[int, Expr | None]]:
        """The contents of some bytes by offset among them: whole values where they fit, else single bytes."""
        found, at = list[tuple[int, Expr | None]](), 0
        while at < size:
            value = self.cells.get((region, start + at))
            if value is None or at + _size(value.type) > size:
                value = self._byte(region, start + at)
            found.append((at, value))
            at += 1 if value is None else _size(value.type)
        return found

    def _byte(self, region: Region, offset: int) -> Expr | None:
        for index in range(WIDEST_CELL):
            if (value := self.cells.get((region, offset - index))) is not None:
                return _byte_of(value, index) if index < _size(value.type) else None
        return None

    @staticmethod
    def merge(
        states: Mapping[str, SymbolicMemory], choose: Callable[[dict[str, Expr]], Expr]
    ) -> SymbolicMemory:
        """The memory where paths meet. `choose` picks among values by the block that control came from."""
        first, *others = states.values()
        merged = SymbolicMemory()
        merged.cells = dict(first.cells)
        pointers = first.pointers.items()
        merged.pointers = {
            at: p for at, p in pointers if all(other.pointers.get(at) is p for other in others)
        }
        shapes = {(*at, value.type): None for state in states.values() for at, value in state.cells.items()}
        for region, offset, type_ in shapes if others else ():
            found = {label: state.read(region, offset, type_) for label, state in states.items()}
            written = {label: value for label, value in found.items() if value is not None}
            if region.is_callers and len(written) < len(found):
                raise UnsupportedError(f"a store to {region.name} on only some paths is not supported")
            merged.write(region, offset, choose(written))
        return merged


def _size(type_: DType) -> int:
    return type_.bits // 8


def _byte_of(value: Expr, index: int) -> Expr:
    if value.bits is not None:
        return const(value.bits >> 8 * index & 0xFF, u8)
    word = reinterpreted(value, value.type.unsigned)
    return u8(word >> 8 * index if index else word)


def pick(index: Expr, entries: dict[int, Expr]) -> Expr:
    """The entry at an index, which is taken to be among the keys."""
    if index.value is not None:
        return entries.get(int(index.value), next(iter(entries.values())))
    while index.op.name == "cast" and (source := index.args[0].type).is_integer:
        if (
            source.bits > index.type.bits
            or min(entries) < 0
            or max(entries) > min(source.max, index.type.max)
        ):
            break
        index = index.args[0]
    *others, default = entries.values()
    result = default
    for key, entry in reversed(list(zip(entries, others, strict=False))):
        if entry is not default and index.type.min <= key <= index.type.max:
            result = select(index == key, entry, result)
    return result
