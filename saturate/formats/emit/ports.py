"""How a parameter or a result is declared, and the way between that and the body's scalars."""

from collections.abc import Sequence
from typing import NamedTuple

from saturate.ir.expr import Expr, bitcast
from saturate.ir.lanes import chunks, joined, split
from saturate.ir.signless import typed
from saturate.ir.types import DType, bf16, u8, u32
from saturate.machine.convention import lanes_a_word, leaving_types


class Port(NamedTuple):
    type: DType
    """In the program."""
    declared: DType
    """No language has floats under 16 bits, so bytes stand for those."""
    held: DType
    """The same bits as the type whose lanes the body reads or gives."""

    @staticmethod
    def of(type_: DType) -> "Port":
        bits = type_.bits * type_.lanes
        is_in_bytes = type_.is_storage and type_.element is not bf16
        declared = u8.with_lanes(-(-bits // 8)) if is_in_bytes else type_
        if lanes_a_word(type_) == 1:
            return Port(type_, declared, declared)
        is_unpadded = bits >= 32 and bits.bit_count() == 1
        return Port(type_, declared, u32.with_lanes(bits // 32) if is_unpadded else declared.unsigned)

    def arriving(self, lanes: Sequence[Expr]) -> list[Expr]:
        """The values of `convention.parts_of`, from the lanes of `held`."""
        if lanes_a_word(self.type) == 1:
            return list(lanes)
        return [joined(group, u32) for group in chunks(lanes, 32 // self.held.bits)]

    def leaving(self, scalars: Sequence[Expr]) -> list[Expr]:
        """The lanes of `held`, from the signless scalars that `convention.leaving_types` describes."""
        if lanes_a_word(self.type) == 1:
            return list(scalars)
        values = typed(scalars, leaving_types(self.type))
        words = (u32(bitcast(x, x.type.unsigned)) for x in values)
        return [lane for word in words for lane in split(word, self.held.element)][: self.held.lanes]
