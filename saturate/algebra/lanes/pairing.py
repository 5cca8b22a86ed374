"""Computes two f16 values at once, where their operands or their results share a register."""

from collections import defaultdict
from collections.abc import Sequence

from saturate.algebra.words import half_of, shifted
from saturate.ir.expr import Expr, make, postorder
from saturate.ir.opcode import opcode
from saturate.ir.packed import PACKED, packed_name
from saturate.ir.signless import build, convert, number, with_ordered_args
from saturate.ir.types import f16, u16, u32

SIGNS = 0x8000_8000
OPERATORS = ("add", "sub", "mul", "fma")

type Pair = tuple[Expr, Expr]
"""The low half and the high half."""


def is_pairable(node: Expr) -> bool:
    return node.type is f16 and node.op.name in OPERATORS


def _half_in(word: Expr) -> Expr | None:
    """The f16 whose bits a word holds, zero-extended."""
    is_extended = (
        word.op.name == "cast" and word.args[0].op.name == "bitcast" and word.args[0].args[0].type is f16
    )
    return word.args[0].args[0] if is_extended else None


def packed_in(word: Expr) -> Pair | None:
    for low, high in (word.args, word.args[::-1]) if word.op.name == "or" and word.type is u32 else ():
        halves = (
            _half_in(low),
            _half_in(high.args[0]) if high.op.name == "shl" and high.args[1].bits == 16 else None,
        )
        if halves[0] is not None and halves[1] is not None:
            return halves[0], halves[1]
    return None


def _register_of(half: Expr) -> tuple[Expr | None, int]:
    """The word that an f16 lies in and which half it is. Any two constants can share one."""
    if half.op.name != "bitcast" or half.args[0].op.name != "cast" or half.args[0].args[0].type.bits != 32:
        return None if half.bits is not None else half, 0
    [word] = half.args[0].args
    return (word.args[0], 1) if word.op.name == "shr" and word.args[1].bits == 16 else (word, 0)


def word_of(low: Expr, high: Expr) -> Expr:
    if low.op.name == high.op.name == "neg":
        return build("xor", u32, word_of(low.args[0], high.args[0]), SIGNS)
    if low.bits is not None and high.bits is not None:
        return number(low.bits | high.bits << 16, u32)
    (word, position), (other, other_position) = _register_of(low), _register_of(high)
    if word is not None and word is other and position != other_position:
        return build("or", u32, shifted(word, -16), shifted(word, 16)) if position else word
    bits = [x.args[0] if x.op.name == "bitcast" else convert(x, f16, u16, "bitcast") for x in (low, high)]
    if low is high:
        return make(opcode(PACKED["packed_twice"], (u16,)), bits[0])
    return build("or", u32, convert(bits[0], u16, u32), build("shl", u32, convert(bits[1], u16, u32), 16))


def _aligned(low: Sequence[Expr], high: Sequence[Expr], commutes: bool) -> list[Pair]:
    """The operands of two nodes side by side, with the first two swapped if more of them match then."""

    def likeness(pairs: list[Pair]) -> int:
        return sum(2 * (_register_of(a)[0] is _register_of(b)[0]) + (a.op is b.op) for a, b in pairs)

    orders = [high, [high[1], high[0], *high[2:]]] if commutes else [high]
    return max((list(zip(low, order, strict=True)) for order in orders), key=likeness)


class Pairing:
    """`images` has each node with its pairs packed, unless there are no `words`."""

    def __init__(self, roots: Sequence[Expr], wanted: Sequence[Pair] = ()) -> None:
        """`wanted` are values to pair even though they don't end up in one register."""
        self.images: dict[Expr, Expr] = {}
        self.words: dict[Expr, Pair] = {}
        """What each packed operation holds."""
        self.gathered = set[Expr]()
        """The nodes whose operands must first be brought into one register."""
        if not any(map(is_pairable, nodes := postorder(roots))):
            return
        depths, levels = dict[Expr, int](), defaultdict[int, list[Expr]](list)
        for node in nodes:
            depths[node] = max((depths[x] for x in node.args), default=0) + 2 * is_pairable(node)
            levels[depths[node] - is_pairable(node)].append(node)
        self._stored: dict[Expr, Expr] = {}
        """For a low half, the high half that is wanted beside it. At equal depths neither needs the other."""
        waiting, taken = [*filter(None, map(packed_in, nodes)), *wanted], set[Expr]()
        for low, high in waiting:
            if low.op is high.op and depths[low] == depths[high] and len({low, high} - taken) == 2:
                taken |= {low, high}
                self._stored |= {low: high} if is_pairable(low) else {}
                if low.type is f16 and low.op.name != "bitcast":
                    waiting += _aligned(low.args, high.args, low.op.commutative)
        for depth in sorted(levels):
            if depth % 2:
                self._pair(levels[depth])
            for node in (x for x in levels[depth] if x not in self.images):
                self._rebuild(node)

    def _rebuild(self, node: Expr) -> None:
        image = with_ordered_args(node, [self.images[arg] for arg in node.args]) if node.args else node
        halves = packed_in(node)
        is_paired = halves and self._stored.get(halves[0]) is halves[1]
        self.images[node] = word_of(*map(self.images.__getitem__, halves)) if halves and is_paired else image

    def _operands(self, low: Expr, high: Expr) -> list[Pair]:
        first, second = ([self.images[x] for x in node.args] for node in (low, high))
        return _aligned(first, second, low.op.commutative)

    def _pair(self, nodes: list[Expr]) -> None:
        for low in (x for x in nodes if x in self._stored):
            self._join(low, self._stored[low])
        groups = defaultdict[object, list[Expr]](list)
        for node in (x for x in nodes if x not in self.images):
            groups[node.op, frozenset(_register_of(self.images[x])[0] for x in node.args)].append(node)
        for group in groups.values():
            group.sort(key=lambda node: sum(_register_of(self.images[x])[1] for x in node.args))
            while len(group) > 1:
                low = group.pop(0)
                partners = (
                    k for k, high in enumerate(group) if all(map(self._is_free, self._operands(low, high)))
                )
                if (found := next(partners, None)) is not None:
                    self._join(low, group.pop(found))

    def _is_free(self, pair: Pair) -> bool:
        """Whether an operand can be read as it lies: from one register."""
        if pair[0].op.name == pair[1].op.name == "neg":
            return self._is_free((pair[0].args[0], pair[1].args[0]))
        return _register_of(pair[0])[0] is _register_of(pair[1])[0]

    def _join(self, low: Expr, high: Expr) -> None:
        words = [word_of(*pair) for pair in self._operands(low, high)]
        packed = make(opcode(PACKED[packed_name(low.op.name, f16)], (u32,) * len(words)), *words)
        self.images[low], self.images[high] = half_of(packed, 0), half_of(packed, 1)
        self.words[packed] = low, high
        self.gathered.update((low, high) if any(map(packed_in, words)) else ())
