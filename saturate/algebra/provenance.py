"""Where each bit of a word comes from, and the shapes that follow: fields, byte permutes and dot products."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.shifts import plain_sum
from saturate.algebra.spreading import spreadings
from saturate.algebra.sums.forms import Form, Forms, are_disjoint
from saturate.algebra.words import masked, shifted, union
from saturate.ir.derived import FULL_BYTE, ZERO_BYTE
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import u32
from saturate.system.deadline import checkpoint

ZERO, ONE = -1, -2

type Origins = tuple[int, ...]
"""For each bit from the lowest: ZERO, ONE, or 32 times a source's number plus the bit's place in it."""

CONSTANTS = -1
"""As a source's number: the word that holds a permute's constant bytes."""
MAX_SIZE = 99
DOTS = {8: ("dot4", "signed_dot4"), 4: ("dot8", "signed_dot8")}


class Bytewise(NamedTuple):
    """A sum over the bytes or nibbles of a word and of another, or of constant factors."""

    operator: str
    word: Expr
    other: Expr | None
    width: int


def _permuted_byte(both: Origins, selector: int) -> Origins:
    if selector < 8:
        return both[8 * selector : 8 * selector + 8]
    sign = both[16 * (selector - 8) + 15] if selector < ZERO_BYTE else ZERO if selector == ZERO_BYTE else ONE
    return (sign,) * 8


class BitProvenance(Computed):
    """Bit fields, byte permutes, bit reversals, dot products, and means and distances of bytes."""

    name, needs_machine, is_final, reads_offers = "bit_provenance", True, True, False
    example = "def f(x: u32): return x << 24 | (x & 0xFF00) << 8 | x >> 24, (x & 255) * 3 + (x >> 24) * 5"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._forms, self._has = Forms(), context.prices.has
        self._offered: set[Expr] = set()
        self.sources: list[Expr] = []
        self._computed_sources: set[Expr] = set()
        self._own: list[Origins] = []
        """For each source, its bits as its own."""
        self._origins: dict[Expr, Origins] = {}
        self._shifted: dict[Expr, Origins] = {}
        self._sizes: dict[Expr, int] = {}
        """Operators between a node and its sources, shared ones counted again."""

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        needed, known_sources = dict.fromkeys(roots), len(self.sources)
        for node in self.unseen(roots):
            self._trace(node)
            if node not in self._sizes or (self.sources and self.sources[-1] is node):
                needed |= dict.fromkeys(node.args)
        for node in needed | dict.fromkeys(self.sources[known_sources:]):
            if node in self._offered:
                continue
            self._offered.add(node)
            if self._sizes.get(node, 0) > 1:
                yield from ((node, shape) for shape in self._shapes(self._origins[node], self._sizes[node]))
            if node.op.name == "add" and node.type is u32 and self._origins and self._has("dot4"):
                yield from ((node, shape) for shape in self._bytewise_sums(node))

    def _trace(self, node: Expr) -> None:
        checkpoint()
        if node.type.signless is u32 and node.args and (moved := self._moved(node)):
            self._origins[node] = moved
            below = sum(self._sizes.get(arg, 0) for arg in node.args)
            self._sizes[node] = min(1 + (node.op.name == "permute") + below, MAX_SIZE)

    def origins(self, word: Expr) -> Origins:
        for node in self.unseen([word]):
            self._trace(node)
        return self._of(word)

    def shapes_of(self, word: Expr) -> list[Expr]:
        bits = self.origins(word)
        return list(self._shapes(bits, self._sizes[word])) if self._sizes.get(word, 0) > 1 else []

    def above_sources(self, *roots: Expr) -> list[Expr]:
        """Their nodes without the work behind the sources, which can be most of the program."""
        return postorder(roots, self._computed_sources)

    def only_moves(self, word: Expr) -> bool:
        """Whether its lanes have no arithmetic: its bits are those of one word or of inputs, once."""
        moved = [bit for bit in self.origins(word) if bit >= 0]
        sources = {self.sources[bit // 32] for bit in moved}
        is_computed = word in sources or (len(sources) > 1 and any(x.args for x in sources))
        return not is_computed and len(set(moved)) == len(moved)

    def take_as_source(self, *words: Expr) -> None:
        """From now on, bits are not traced beyond these."""
        for word in words:
            self.origins(word)
            if word in self._sizes:
                self._origins[word] = self._as_source(word)
                del self._sizes[word]

    def _form(self, root: Expr) -> Form:
        for node in postorder([root], self._forms.of):
            self._forms.of[node] = self._forms.read(node) if node.type.signless is u32 else Form()
        return self._forms.of[root]

    def _of(self, node: Expr) -> Origins:
        if node not in self._origins:
            self._origins[node] = self._as_source(node)
        return self._origins[node]

    def _as_source(self, node: Expr) -> Origins:
        facts, start = bits_known(node), 32 * len(self.sources)
        self.sources.append(node)
        if node.args:
            self._computed_sources.add(node)
        self._own.append(
            tuple(
                [
                    ZERO if (facts.zeros >> k) & 1 else ONE if (facts.ones >> k) & 1 else start + k
                    for k in range(32)
                ]
            )
        )
        return self._own[-1]

    def _moved(self, node: Expr) -> Origins | None:
        """The origins of an operator that only moves bits about."""
        name, args = node.op.name, node.args
        if name in ("shl", "shr") and (amount := args[1].bits) is not None:
            if name == "shr" and amount == 1 and (mean := self._byte_mean(args[0])):
                return mean
            bits, amount = self._of(args[0]), amount % 32
            if name == "shl":
                return (ZERO,) * amount + bits[: 32 - amount]
            return bits[amount:] + (bits[31] if node.op.operands[0].is_signed else ZERO,) * amount
        if name == "reverse_bits":
            return self._of(args[0])[::-1]
        if name == "permute" and (selectors := args[2].bits) is not None:
            both = self._of(args[1]) + self._of(args[0])
            return tuple([bit for k in selectors.to_bytes(4, "little") for bit in _permuted_byte(both, k)])
        if name == "and" and (mask := args[1].bits) is not None:
            return tuple([bit if (mask >> k) & 1 else ZERO for k, bit in enumerate(self._of(args[0]))])
        if name in ("or", "xor") or (name == "add" and are_disjoint(*args)):
            pairs = list(zip(self._of(args[0]), self._of(args[1]), strict=True))
            if any((a == ZERO) != (b == ZERO) for a, b in pairs):
                mixed = () if all(ZERO in pair for pair in pairs) else self._as_source(node)
                return tuple(
                    [b if a == ZERO else a if b == ZERO else mixed[k] for k, (a, b) in enumerate(pairs)]
                )
        return None

    def _byte(self, node: Expr, width: int = 8) -> tuple[Expr, int, bool] | None:
        """The word of which the node is one byte or nibble, which one, and whether its sign extends it."""
        bits = self._origins.get(node)
        if (
            bits
            and bits[0] >= 0
            and bits[0] % width == 0
            and bits[:width] == tuple(range(bits[0], bits[0] + width))
        ):
            for fill in (ZERO, bits[width - 1]):
                if bits[width:] == (fill,) * (32 - width):
                    return self.sources[bits[0] // 32], bits[0] % 32 // width, fill != ZERO
        return None

    def _byte_mean(self, total: Expr) -> Origins | None:
        """The origins of `total >> 1`, if that is the mean of like bytes of two words."""
        sum_ = self._form(total)
        if (
            not self._has("average_bytes")
            or sum_.constant not in (0, 1)
            or [k for _, k in sum_.terms] != [1, 1]
        ):
            return None
        a, b = (self._byte(self._forms.atoms[atom].expr) for atom, _ in sum_.terms)
        if not (a and b and a[1] == b[1]) or a[2] or b[2]:
            return None
        words = sorted((a[0], b[0]), key=lambda word: word.digest)
        means = self._of(build("average_bytes", u32, *words, 0x01010101 * sum_.constant))
        return means[8 * a[1] : 8 * a[1] + 8] + (ZERO,) * 24

    def _shapes(self, bits: Origins, size: int) -> Iterator[Expr]:
        fields = self._fields(bits)
        if len(fields) <= size:
            yield union(fields)
        if len(fields) > 2:
            low, high = (self._fields(half + (ZERO,) * 16) for half in (bits[:16], bits[16:]))
            if low and high and max(len(low), len(high)) <= size:
                yield build("or", u32, union(low), build("shl", u32, union(high), 16))
        if self._has("reverse_bits") and (mirrored := self._mirrored(bits)) is not None:
            yield mirrored
        if self._has("permute") and (permuted := self._permuted(bits)) is not None:
            yield permuted
        elif self._has("permute") and len(fields) > 2 and (aligned := self._aligned(bits)):
            yield from [x for x in [self._permuted(aligned)] if x is not None]
        if len(fields) > 2:
            yield from spreadings(bits, self.sources, self._fields, self._has)

    def _aligned(self, bits: Origins) -> Origins | None:
        """The same bits, from sources that are shifted to give each bit its final place in a byte."""
        aligned = list(bits)
        for start in range(0, 32, 8):
            moved = {place: bits[place] for place in range(start, start + 8) if bits[place] >= 0}
            if len(moves := {(bit // 32, (place - bit) % 8) for place, bit in moved.items()}) > 1:
                return None
            for source, up in (move for move in moves if move[1]):
                distance = up - 8 if min(moved.values()) % 32 >= 8 - up else up
                if (word := shifted(self.sources[source], distance)) not in self._shifted:
                    self._shifted[word] = self._as_source(word)
                for place, bit in moved.items():
                    aligned[place] = self._shifted[word][bit % 32 + distance]
        return tuple(aligned)

    def _mirrored(self, bits: Origins) -> Expr | None:
        """The word as a field of one reversed source, if its bits run backwards."""
        moved = {place: bit for place, bit in enumerate(bits) if bit >= 0}
        axes = {(bit // 32, bit % 32 + place) for place, bit in moved.items()}
        if len(moved) < 4 or len(axes) > 1:
            return None
        [(source, _)] = axes
        mirror = self._as_source(build("reverse_bits", u32, self.sources[source]))
        return union(self._fields(tuple([mirror[31 - bit % 32] if bit >= 0 else bit for bit in bits])))

    def _fields(self, bits: Origins) -> list[Expr]:
        """One shifted and masked source for each distance that bits move."""
        masks: dict[tuple[int, int], int] = defaultdict(int)
        for place, bit in enumerate(bits):
            if bit >= 0:
                masks[bit // 32, place - bit % 32] |= 1 << place
        fields = [masked(shifted(self.sources[k], distance), mask) for (k, distance), mask in masks.items()]
        ones = sum(1 << place for place, bit in enumerate(bits) if bit == ONE)
        return fields + [number(ones, u32)] * bool(ones)

    def _permuted(self, bits: Origins) -> Expr | None:
        """As permutes, if each byte of the word is a constant or has its bits from one byte, in place."""
        picks: list[tuple[int, int] | int] = []
        kept, extra, constants = u32.mask, 0, list[int]()
        for start in range(0, 32, 8):
            byte = bits[start : start + 8]
            ones = sum(1 << k for k, bit in enumerate(byte) if bit == ONE)
            if ones in (0, 0xFF) and max(byte) < 0:
                picks.append(FULL_BYTE if ones else ZERO_BYTE)
            elif max(byte) < 0:
                picks.append((CONSTANTS, len(constants)))
                constants.append(ones)
            else:
                source, place = divmod(max(byte), 32)
                own = self._own[source][place // 8 * 8 :][:8]
                if any(bit >= 0 and bit != given for bit, given in zip(byte, own, strict=True)):
                    return None
                picks.append((source, place // 8))
                changed = sum(1 << k for k in range(8) if byte[k] != own[k])
                kept, extra = kept ^ (changed << start), extra | ((changed & ones) << start)
        sources = list(dict.fromkeys(pick[0] for pick in picks if isinstance(pick, tuple)))
        if sources in ([], [CONSTANTS]):
            return None
        words = {k: self.sources[k] for k in sources} | {
            CONSTANTS: number(int.from_bytes(constants, "little"), u32)
        }
        # Each permute brings in one more source, and leaves the bytes that are already in place.
        total, placed = words[sources[0]], set[int]()
        for source in sources[1:] or sources:
            selectors = 0
            for place, pick in enumerate(picks):
                if isinstance(pick, int):
                    selector = pick
                elif pick[0] in placed:
                    selector = place
                else:
                    selector = (
                        pick[1] if pick[0] == sources[0] else pick[1] + 4 if pick[0] == source else ZERO_BYTE
                    )
                selectors |= selector << (8 * place)
            total = build("permute", u32, words[source], total, selectors)
            placed |= {sources[0], source}
        return union([masked(total, kept), *[number(extra, u32)] * bool(extra)])

    def _bytewise(self, term: Expr, k: int) -> tuple[Bytewise, int] | None:
        """The bytewise sum that k * term could be a part of, and for which byte."""
        operands = term.args if term.op.name == "mul" else _distance_between(term)
        for width, dots in DOTS.items():
            if byte := self._byte(term, width):
                word, place, is_signed = byte
                fits = -(1 << width) <= 2 * k < 1 << width if is_signed else 0 < k < 1 << width
                return (Bytewise(dots[is_signed], word, None, width), place) if fits else None
            a, b = (self._byte(x, width) for x in operands) if operands and k == 1 else (None, None)
            if a and b and a[1:] == b[1:] and (term.op.name == "mul" or (width == 8 and not a[2])):
                first, second = sorted((a[0], b[0]), key=lambda word: word.digest)
                operator = dots[a[2]] if term.op.name == "mul" else "byte_distance"
                return Bytewise(operator, first, second, width), a[1]
        return None

    def _bytewise_sums(self, node: Expr) -> Iterator[Expr]:
        sum_, atoms = self._form(node), self._forms.atoms
        groups: dict[Bytewise, dict[int, tuple[int, int]]] = defaultdict(dict)
        for atom, k in sum_.terms:
            if (part := self._bytewise(atoms[atom].expr, k)) and self._has(part[0].operator):
                groups[part[0]][part[1]] = atom, k
        usable = {lanes: found for lanes, found in groups.items() if len(found) > 1}
        if not usable:
            return
        taken = {atom for found in usable.values() for atom, _ in found.values()}
        total = plain_sum(
            [(atoms[atom].expr, k) for atom, k in sum_.terms if atom not in taken], sum_.constant
        )
        for (operator, word, other, width), found in usable.items():
            ones = (1 << width) - 1
            if other is None:
                other = number(sum((k & ones) << (width * place) for place, (_, k) in found.items()), u32)
            elif len(found) < 32 // width:
                mask = sum(ones << (width * place) for place in found)
                other = build("and", u32, other, mask)
                word = word if operator in DOTS[width] else build("and", u32, word, mask)
            total = build(operator, u32, word, other, total)
        yield total


def _distance_between(node: Expr) -> tuple[Expr, ...]:
    """The operands of abs(a - b), which by now is max(a - b, b - a)."""
    if node.op.label == "max_i32" and all(arg.op.name == "sub" for arg in node.args):
        first, second = (arg.args for arg in node.args)
        return first if first[0] is second[1] and first[1] is second[0] else ()
    return ()
