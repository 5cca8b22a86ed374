"""The computed rewrites that work on lanes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from saturate.algebra.computed import Computed, Equality
from saturate.algebra.conditions import joined_by
from saturate.algebra.lanes.fields import LaneTable
from saturate.algebra.lanes.lookups import as_subnormal
from saturate.algebra.lanes.packing import Packer, cheap_places, fit
from saturate.algebra.lanes.pairing import Pairing, is_pairable, packed_in, word_of
from saturate.algebra.lanes.selectors import cases_of, shapes
from saturate.algebra.words import half_of, is_union
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, convert, number
from saturate.ir.types import bool_, f16, f32, i32, u32


class _OnLanes(Computed):
    needs_machine, is_final, reads_offers = True, True, False

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        packer = self.context.shared(Packer)
        yield from self._offers(packer, roots, self.unseen(roots))
        found, packer.found = packer.found, []
        yield from found

    def _offers(self, packer: Packer, roots: Sequence[Expr], nodes: Sequence[Expr]) -> Iterator[Equality]:
        raise NotImplementedError


class Lanes(_OnLanes):
    """Like arithmetic on the bytes or halves of a word as one, and small tables as permutes or multiplies."""

    name = "lanes"
    example = (
        "def f(a: u32, b: u32): return (a + b) & 0xFF | ((a >> 8) + (b >> 8) & 0xFF) << 8 "
        "| ((a >> 16) + (b >> 16) & 0xFF) << 16 | (a >> 24) + (b >> 24) << 24"
    )

    def _offers(self, packer: Packer, roots: Sequence[Expr], nodes: Sequence[Expr]) -> Iterator[Equality]:
        uses = Counter([*roots, *(arg for node in nodes for arg in node.args)])
        unions = list(filter(is_union, nodes))
        chains = [x for x in nodes if x.type is bool_ and x.op.name in ("and", "or")]
        uses.subtract(arg for node in (*unions, *chains) for arg in node.args)
        for node in unions:
            if uses[node] and _has_whole_lanes(node):
                packer.explore(node)
        for node in filter(uses.__getitem__, chains):
            tests = joined_by(node.op.name, node)
            fields = [packer.dependences.fields(test, 0, 1) for test in tests] if len(tests) == 4 else [None]
            if all(x and x[0].width == 8 and x[0].word is (fields[0] or x)[0].word for x in fields):
                order = sorted(range(4), key=lambda k: (fields[k] or [])[0].start)
                if (mask := packer.mask([tests[k] for k in order], 0)) is not None:
                    yield (
                        node,
                        build("ne", u32, mask, 0) if node.op.name == "or" else build("eq", u32, mask, -1),
                    )


def _has_whole_lanes(union: Expr) -> bool:
    """Whether its parts meet between two bytes, as those of an index seldom do."""
    first, second = (u32.mask ^ bits_known(arg).zeros for arg in union.args)
    are_apart = not any(first & (0xFF << k) and second & (0xFF << k) for k in range(0, 32, 8))
    return (first | second) > 0xFF and (are_apart or (first | second) > 0xFFFFFF)


class RunTimeSelectors(_OnLanes):
    """Bits that a small value picks, by selects or by shifts, as one permute or one shift by that value."""

    name = "run_time_selectors"
    example = (
        "def f(a: u32, k: u32[0, 2]): return select(k == 0, a >> 8, select(k == 1, a >> 16, a >> 24)) & 255"
    )

    def _offers(self, packer: Packer, roots: Sequence[Expr], nodes: Sequence[Expr]) -> Iterator[Equality]:
        def is_choice(node: Expr) -> bool:
            return (
                node.type is u32
                and node.op.name == "select"
                and node.args[1].bits is node.args[2].bits is None
            )

        chosen = set[Expr]()
        for node in nodes:
            is_moving = node.type.signless is u32 and node.op.name in ("and", "shl", "shr")
            if is_choice(node) or (is_moving and node.args[0] in chosen):
                chosen.add(node)
                if cases := cases_of(node, packer.dependences, packer.provenance):
                    found = shapes(cases, packer.provenance.sources.__getitem__, packer.has("permute"))
                    yield from ((node, shape) for shape in found)


class HalfPairs(_OnLanes):
    """Two like operations on f16 as one packed instruction."""

    name, refines = "half_pairs", True
    example = "def f(a: u32, s: f16): return bitcast(u16(a), f16) + s, bitcast(u16(a >> 16), f16) + s"

    def _offers(self, packer: Packer, roots: Sequence[Expr], nodes: Sequence[Expr]) -> Iterator[Equality]:
        # Later rounds show only parts of the program.
        if len(nodes) < len(self._seen) or not packer.has("packed_add_f16"):
            return
        outputs = [(x[0], x[1]) for x in batched((x for x in roots if x.type is f16), 2) if len(x) == 2]
        pairing = Pairing(roots, outputs)
        paired = [node for node in nodes if is_pairable(node) or packed_in(node)] if pairing.words else []
        yield from ((word_of(*halves), word) for word, halves in pairing.words.items())
        yield from ((node, pairing.images[node]) for node in paired if node not in pairing.gathered)
        for word in filter(packed_in, postorder([pairing.images[node] for node in paired], self._seen)):
            packer.explore(word)


class SmallIntegers(_OnLanes):
    """Converts small integers and small floats to f32 two at a time, by reading them as parts of two f16."""

    name = "small_integers"
    example = (
        "def f(q: u32, s: f16): return f32(i32(q & 15) - 8) * f32(s), f32(i32(q >> 16 & 15) - 8) * f32(s)"
    )

    def _offers(self, packer: Packer, roots: Sequence[Expr], nodes: Sequence[Expr]) -> Iterator[Equality]:
        by_word = defaultdict[Expr, list[tuple[Expr, LaneTable]]](list)
        for node in filter(_may_be_small, nodes):
            if table := _as_halves(node, packer):
                by_word[table.fields[0].word].append((node, table))
        for group in by_word.values():
            # Fields that are a half apart need no moving.
            group.sort(key=lambda entry: (entry[1].fields[0].start % 16, entry[1].fields[0].start))
            for pair in (x for x in batched(group, 2) if len(x) == 2):
                casts, tables = [x for x, _ in pair], [x for _, x in pair]
                for word in packer.of_halves(tables) if packer.has("packed_add_f16") else ():
                    yield from ((x, convert(half_of(word, k), f16, f32)) for k, x in enumerate(casts))
                yield from _as_subnormals(packer, casts, tables)


def _may_be_small(node: Expr) -> bool:
    """Whether it is a float that is made of a small integer, or put together from bits."""
    if node.type is not f32 or node.op.name not in ("cast", "bitcast", "select"):
        return False
    if node.op.name != "cast" or node.args[0].type.signless is not u32:
        return node.op.name != "cast" and bool(node.args[-1].args or node.args[-2:][0].args)
    is_small = fit(node.args, 12, i32) if node.op.operands[0].is_signed else fit(node.args, 11)
    return is_small and bits_known(node.args[0]).constant is None


def _bits_of(node: Expr) -> Expr:
    """Arm by arm, since a constant NaN has its bits, and a selected one doesn't."""
    if node.op.name == "select":
        return build("select", u32, node.args[0], *map(_bits_of, node.args[1:]))
    return number(node.bits, u32) if node.bits is not None else convert(node, f32, u32, "bitcast")


def _as_halves(node: Expr, packer: Packer) -> LaneTable | None:
    """Its values as f16, if one field of at most a byte decides them, and each has the same bits again."""
    for fields, values in packer.dependences.tables([(_bits_of(node), 0)], 32, 8) or ():
        with np.errstate(all="ignore"):
            halves = values.view(np.float32).astype(np.float16)
        is_plain = ~np.isnan(halves) | (values == f32.encode(math.nan))
        if (
            len(fields) == 1
            and is_plain.all()
            and np.array_equal(halves.astype(np.float32).view(np.uint32), values)
        ):
            return LaneTable(fields, halves.view(np.uint16).astype(np.uint32))
    return None


def _as_subnormals(packer: Packer, casts: Sequence[Expr], tables: Sequence[LaneTable]) -> Iterator[Equality]:
    """A field's bits are an f16, only far too small. A factor mends that, and may join a later one."""
    fields, lines = [x.fields[0] for x in tables], [as_subnormal(x.values) for x in tables]
    if lines[0] and lines[1]:
        places = cheap_places(fields)
        flips = lines[0][0] << places[0] | lines[1][0] << places[1] << 16
        word = packer.gathered(fields, places)
        word = build("xor", u32, word, flips) if flips else word
        for k, (_, slope, start) in enumerate([lines[0], lines[1]]):
            tiny, factor = convert(half_of(word, k), f16, f32), f32(slope * 2.0 ** (24 - places[k]))
            is_product = not start and slope > 0
            yield (
                casts[k],
                build("mul", f32, tiny, factor)
                if is_product
                else build("fma", f32, tiny, factor, f32(start)),
            )
