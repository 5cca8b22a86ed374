"""Takes a word that was put together from lanes apart again, and puts lanes together."""

from collections.abc import Sequence
from functools import reduce

from saturate.algebra.sums.forms import are_disjoint
from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, make
from saturate.ir.facts.known import bits_known
from saturate.ir.opcode import opcode
from saturate.ir.packed import PACKED
from saturate.ir.signless import build, convert, number, signless
from saturate.ir.types import f16, u16, u32

DEPTH = 12


def repeated(bits: int, width: int = 8) -> int:
    """The word with those bits in every lane."""
    return bits % (1 << width) * (u32.mask // ((1 << width) - 1))


def shifted(word: Expr, distance: int) -> Expr:
    """Up, or down if the distance is negative."""
    return build("shl" if distance > 0 else "shr", u32, word, abs(distance)) if distance else word


def masked(word: Expr, mask: int) -> Expr:
    return word if (bits_known(word).zeros | mask) == u32.mask else build("and", u32, word, mask)


def union(words: Sequence[Expr]) -> Expr:
    return reduce(lambda a, b: build("or", u32, a, b), words) if words else number(0, u32)


def is_union(node: Expr) -> bool:
    """Whether it puts the bits of two words side by side."""
    return node.type is u32 and node.op.name in ("or", "xor", "add") and are_disjoint(*node.args)


def lane_of(word: Expr, start: int, width: int, depth: int = DEPTH) -> Expr:
    """The simplest expression whose low bits are those of the word from `start` on."""
    facts, ones, name, args = bits_known(word), (1 << width) - 1, word.op.name, word.args
    if ((facts.zeros | facts.ones) >> start) & ones == ones:
        return number((facts.ones >> start) & ones, u32)
    constant = args[-1].bits if depth and args and word.type.signless is u32 else None
    if depth and (is_union(word) or (name in ("or", "xor") and word.type is u32)):
        live = [arg for arg in args if (bits_known(arg).zeros >> start) & ones != ones]
        if len(live) == 1 or (start and is_union(word)):
            return union([lane_of(x, start, width, depth - 1) for x in live])
    elif constant is not None and name == "and" and (constant >> start) & ones == ones:
        return lane_of(args[0], start, width, depth - 1)
    elif constant is not None and name in ("shl", "shr"):
        source = start + (constant % 32 if name == "shr" else -(constant % 32))
        if 0 <= source <= 32 - width:
            return lane_of(args[0], source, width, depth - 1)
    return shifted(word, -start)


def lanes_in(word: Expr, width: int) -> list[Expr]:
    return [lane_of(word, start, width) for start in range(0, 32, width)]


def side_by_side(lanes: Sequence[Expr]) -> Expr:
    """The word whose lanes are the low bits of these, the first lowest."""
    width = 32 // len(lanes)
    ones = (1 << width) - 1
    constant = sum(((x.bits or 0) & ones) << (k * width) for k, x in enumerate(lanes))
    parts = [shifted(masked(x, ones), k * width) for k, x in enumerate(lanes) if x.bits is None]
    return union(parts + [number(constant, u32)] * bool(constant))


def packed(name: str, *words: Expr | int, is_native: bool = True) -> Expr:
    """`packed("add_f16", a, b)`. For a target without it, that is the operator on each half."""
    args = [x if isinstance(x, Expr) else number(x, u32) for x in words]
    node = make(opcode(PACKED[f"packed_{name}"], (u32,) * len(args)), *args)
    return node if is_native else signless(inline_derived([node], {x.op for x in args} - {node.op}))[0]


def half_of(word: Expr, position: int) -> Expr:
    """As an f16."""
    return convert(convert(shifted(word, -16 * position), u32, u16), u16, f16, "bitcast")
