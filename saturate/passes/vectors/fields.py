"""Follows a lane of a word back to the word that it came from.

A proof about the lane then doesn't meet its neighbours, which may be unspecified where it is not.
"""

from saturate.ir.expr import Expr, bitcast
from saturate.ir.facts.known import bits_known
from saturate.ir.types import DType, u32


def lane_at(word: Expr, position: int, type_: DType) -> Expr:
    """A lane of a signless word, whose lanes are of that type."""
    start = position * type_.bits
    while step := _source(word, start, type_.bits):
        word, start = step
    return bitcast(type_.unsigned(u32(word) >> start if start else u32(word)), type_)


def _source(word: Expr, start: int, width: int) -> tuple[Expr, int] | None:
    """An operand that has the same field, and where it starts there."""
    field, constant = (1 << width) - 1 << start, word.args[-1].bits if word.args else None
    match word.op.name:
        case "or" | "and":
            for kept, other in (word.args, word.args[::-1]):
                idle = bits_known(other).zeros if word.op.name == "or" else bits_known(other).ones
                if idle & field == field:
                    return kept, start
        case "shl" | "shr" if constant is not None:
            moved = start + (constant % 32 if word.op.name == "shr" else -(constant % 32))
            return (word.args[0], moved) if 0 <= moved <= 32 - width else None
        case "permute" if constant is not None:
            selectors = constant.to_bytes(4, "little")[start // 8 : (start + width + 7) // 8]
            first, last = selectors[0], selectors[0] + len(selectors) - 1
            if list(selectors) == list(range(first, last + 1)) and last < 8 and first // 4 == last // 4:
                return word.args[first < 4], first % 4 * 8 + start % 8
    return None
