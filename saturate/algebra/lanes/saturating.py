"""Bytes that are clamped values, from the conversions that saturate two words at once."""

from collections.abc import Iterator, Sequence
from itertools import batched

from saturate.algebra.lanes.lookups import Has
from saturate.algebra.words import shifted
from saturate.ir.derived import FULL_BYTE, ZERO_BYTE
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import i16, i32, u8, u32

FIXED = {0: ZERO_BYTE, u8.max: FULL_BYTE}


def _unclamped(lane: Expr) -> Expr | None:
    """The signed value that the lane is, limited to 0..255."""
    bounds = dict[str, int]()
    while lane.op.name in ("min", "max") and lane.args[1].bits is not None and lane.op.name not in bounds:
        if not lane.op.operands[0].is_signed and bits_known(lane.args[0]).signed_low < 0:
            return None
        bounds[lane.op.name], lane = lane.args[1].bits, lane.args[0]
    if bits_known(lane).signed_low >= 0:
        bounds.setdefault("max", 0)
    return lane if bounds == {"max": 0, "min": u8.max} else None


def _times_256(value: Expr) -> Expr | None:
    """A word whose bits from 8 on are the value, with room below for the sign of a half."""
    is_shift = value.op.name == "shr" and (
        value.op.operands[0].is_signed or bits_known(value.args[0]).signed_low >= 0
    )
    amount = value.args[1].bits or 0 if is_shift else 0
    word, distance = (value.args[0], 8 - amount) if 0 < amount <= 8 else (value, 8)
    low, high = bits_known(word).interval(i32)
    return (
        shifted(word, distance)
        if i32.min - i16.min <= low << distance and high << distance <= i32.max
        else None
    )


def saturated_bytes(lanes: Sequence[Expr], has: Has) -> Iterator[Expr]:
    """The word of those four lanes, if each is clamped or is a byte that a permute can make."""
    values = {k: _unclamped(lane) for k, lane in enumerate(lanes) if lane.bits not in FIXED}
    clamped = {k: x for k, x in values.items() if x is not None}
    if len(clamped) < max(len(values), 2) or not (has("pack_i16_sat") and has("permute")):
        return

    def gathered(words: Sequence[Expr], places: Sequence[int]) -> Expr:
        picks = dict(zip(clamped, places, strict=False))
        chosen = (picks[k] if k in picks else FIXED[lane.bits or 0] for k, lane in enumerate(lanes))
        return build("permute", u32, words[-1], words[0], int.from_bytes(bytes(chosen), "little"))

    def halves(words: Sequence[Expr]) -> list[Expr]:
        return [build("pack_i16_sat", i32, *(*pair, number(0, u32))[:2]) for pair in batched(words, 2)]

    if has("pack_u8_sat"):
        pairs = [build("pack_u8_sat", u32, x) for x in halves(list(clamped.values()))]
        yield gathered(pairs, (0, 1, 4, 5))
    # Moved down by half its range, a byte is the top of a saturated signed half.
    if len(scaled := [y for x in clamped.values() if (y := _times_256(x)) is not None]) == len(clamped):
        tops = gathered(halves([build("add", u32, x, i16.min) for x in scaled]), (1, 3, 5, 7))
        yield build("xor", u32, tops, sum(0x80 << 8 * k for k in clamped))
