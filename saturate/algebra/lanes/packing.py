"""Finds the ways to compute the lanes of a word together: from their tables, or from their operators."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from saturate.algebra.computed import Context, Equality
from saturate.algebra.lanes.bytewise import ABILITIES, bytewise
from saturate.algebra.lanes.fields import Dependences, Field, LaneTable
from saturate.algebra.lanes.lookups import as_halves, looked_up, scaled_byte
from saturate.algebra.lanes.saturating import saturated_bytes
from saturate.algebra.lanes.selectors import cases_of, selectors, source_numbers
from saturate.algebra.prices import LOGIC
from saturate.algebra.provenance import BitProvenance
from saturate.algebra.words import (
    lane_of,
    lanes_in,
    masked,
    packed,
    repeated,
    shifted,
    side_by_side,
)
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, make, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array
from saturate.ir.operators import COMPARISONS
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_, f32, i32, u16, u32
from saturate.system.deadline import checkpoint

MOST_WORDS, MOST_CONSTANTS, MOST_SHAPES = 30, 12, 2
WORDS_IN_HASTE = 8
"""In a whole run at the lowest effort."""
WRAPPING = ("add", "sub", "mul", "neg")
"""With those of `LOGIC`, the low bits of their results need only the low bits of their operands."""


def fit(values: Sequence[Expr], width: int, type_: DType = u32) -> bool:
    """Whether the low bits of each, extended as that type is, are all of it."""
    low = -(1 << (width - 1)) if type_.is_signed else 0
    spans = [bits_known(x).interval(type_) for x in values]
    return all(low <= least and most < low + (1 << width) for least, most in spans)


class Packer:
    """Gives the words that hold given lanes, and collects the other ways to compute each."""

    def __init__(self, context: Context) -> None:
        self.found: list[Equality] = []
        self.dependences, self._deep = Dependences(), Dependences(is_deep=True)
        self.provenance = BitProvenance(context)
        self._tidy, self.has = context.tidy, context.prices.has
        self._abilities = frozenset(filter(self.has, ABILITIES))
        self._moved: dict[Expr, Expr] = {}
        self._done: set[Expr] = set()
        self._words_left = MOST_WORDS
        self._tables_left = math.inf if context.breadth else WORDS_IN_HASTE

    def moved(self, word: Expr) -> Expr:
        """The shortest shape of a word that only moves bits about."""
        if word not in self._moved:
            shapes = [*self.provenance.shapes_of(word), word]
            shapes.sort(key=lambda shape: len(self.provenance.above_sources(shape)))
            self._moved[word] = shapes[0]
            others = [shape for shape in shapes[1:] if shape is not word] if shapes[0].args else []
            self.found += [(shapes[0], shape) for shape in others[:MOST_SHAPES]]
        return self._moved[word]

    def gathered(self, fields: Sequence[Field | None], places: Sequence[int]) -> Expr:
        """With each field at that place in its lane."""
        lanes = [
            shifted(masked(shifted(x.word, -x.start), (1 << x.width) - 1), place) if x else number(0, u32)
            for x, place in zip(fields, places, strict=True)
        ]
        return self.moved(side_by_side(lanes))

    def word(self, lanes: Sequence[Expr], depth: int) -> Expr:
        plain = side_by_side([lane_of(x, 0, 32 // len(lanes)) for x in lanes])
        word = self.moved(plain)
        self.found += [] if self.provenance.only_moves(plain) else [(word, plain)]
        self.explore(plain, depth + 1, word)
        return word

    def explore(self, word: Expr, depth: int = 0, known_as: Expr | None = None) -> None:
        self._words_left = self._words_left - 1 if depth else MOST_WORDS
        if word in self._done or word.bits is not None or self._words_left < 0:
            return
        checkpoint()
        self._done.add(word)
        if not self.provenance.only_moves(word) and self._tables_left > 0:
            self._tables_left -= 1
            ways = list(self._by_tables(word, self._deep)) or list(self._by_tables(word, self.dependences))
            for width in (16,) if ways else (16, 8):
                ways += self._by_operator([_plainer(x, width) for x in lanes_in(word, width)], depth)
            ways += saturated_bytes(lanes_in(word, 8), self.has)
            ways += self._by_selectors(lanes_in(word, 8), depth) if self.has("permute") else ()
            self.found += [(word if known_as is None else known_as, way) for way in ways]

    # By what the lanes compute

    def _by_tables(self, word: Expr, dependences: Dependences) -> Iterator[Expr]:
        if (halves := dependences.of_lanes(word, 16)) and not all(map(_is_idle, halves)):
            yield from self.of_halves(halves)
            yield from self._halves_in_place(halves)
        if not (tables := dependences.of_lanes(word, 8)) or all(map(_is_idle, tables)):
            return
        live = [table for table in tables if table.fields]
        if len(live) > 1 and all(len(x.fields) == 1 and x.fields[0].width <= 8 for x in live):
            yield from self._in_place(tables)
        if len(live) > 1 and all(np.array_equal(x.values, live[0].values) for x in live):
            ways = self._alike(live[0], [x.fields for x in tables], word)
            fixed = sum(int(x.values) << (8 * k) for k, x in enumerate(tables) if not x.fields)
            mask = sum(0xFF << (8 * k) for k, x in enumerate(tables) if x.fields)
            yield from (build("or", u32, masked(x, mask), fixed) if fixed else masked(x, mask) for x in ways)

    def of_halves(self, tables: Sequence[LaneTable]) -> Iterator[Expr]:
        if any(len(table.fields) != 1 for table in tables):
            return
        fields, values = [x.fields[0] for x in tables], [x.values for x in tables]
        if np.array_equal(values[0], values[1]):
            yield from looked_up(values[0], self.gathered(fields, [0, 0]), 16, self.has)
        for way in as_halves(values, cheap_places(fields), lambda at: self.gathered(fields, at), self.has):
            if way.op.name.startswith("packed"):
                way = make(way.op, self.moved(way.args[0]), *way.args[1:])
            yield way

    def _halves_in_place(self, tables: Sequence[LaneTable]) -> Iterator[Expr]:
        """Each table runs on both halves of its source. Then the halves that are needed are picked."""
        lanes = list[Expr]()
        for fields, values in tables:
            if len(fields) != 1 or fields[0].start % 16 + fields[0].width > 16:
                return
            both = [LaneTable((fields[0]._replace(start=fields[0].start % 16 + k),), values) for k in (0, 16)]
            if (word := next(self.of_halves(both), None)) is None:
                return
            self.provenance.take_as_source(*[word] * self.has("permute"))
            lanes.append(lane_of(word, fields[0].start // 16 * 16, 16))
        yield self.moved(side_by_side(lanes))

    def _alike(self, table: LaneTable, lanes: Sequence[Sequence[Field]], word: Expr) -> Iterator[Expr]:
        """All bytes have that table, each over its own fields."""
        count, widths = len(table.fields), {field.width for field in table.fields}
        if count > 2 or max(widths) > 8:
            return
        indices = [self.gathered([x[k] if x else None for x in lanes], [0] * 4) for k in range(count)]
        if count == 1:
            yield from looked_up(table.values, indices[0], 8, self.has)
        if widths == {8}:
            words = {field.word for x in lanes for field in x}
            own = (x.bits for x in reversed(postorder([word], words)) if x.bits is not None)
            near = ((bits + step) & 0xFF for bits in own for step in (0, -1, 1))
            changes = np.flatnonzero(np.diff(table.values.ravel()[:256].astype(int), 2)) + 1
            constants = list(
                dict.fromkeys(
                    [
                        *changes[:3].tolist(),
                        int(table.values.flat[0]),
                        -int(table.values.flat[0]) & 0xFF,
                        0,
                        *near,
                    ]
                )
            )
            second = indices[1] if count == 2 else None
            ways = bytewise(table.values, indices[0], second, constants[:MOST_CONSTANTS], self._abilities)
            yield from self._tidy(list(ways)) if second is None else ways

    def _in_place(self, tables: Sequence[LaneTable]) -> Iterator[Expr]:
        """Each table runs on all the bytes of a source. Then the bytes that are needed are picked."""
        lanes = list[Expr]()
        for fields, values in tables:
            if not fields or len(set(values.tolist())) == 1:
                lanes.append(number(int(values.flat[0]), u32))
                continue
            if len(fields) > 1:
                return
            [(word, start, width)] = fields
            ways = list(looked_up(values, shifted(word, -(start % 8)), 8, self.has))
            self.found += [(ways[0], way) for way in ways[1:]]
            scaled = None if ways else scaled_byte(values, masked(word, ((1 << width) - 1) << start), start)
            if not ways and scaled is None:
                return
            source, byte = scaled or (ways[0], start // 8)
            self.provenance.take_as_source(source)
            lanes.append(shifted(source, -8 * byte))
        yield self.moved(side_by_side(lanes))

    def _by_selectors(self, lanes: Sequence[Expr], depth: int) -> Iterator[Expr]:
        """Each byte is one of eight, by an index of its own."""
        cases = [
            x for lane in lanes if (x := cases_of(masked(lane, 0xFF), self.dependences, self.provenance))
        ]
        numbers = source_numbers(cases)
        chosen = [y for each in cases if (y := selectors(each, numbers, 1)) is not None]
        if numbers and len(chosen) == len(lanes):
            low, high = (self.provenance.sources[numbers[k]] for k in (0, -1))
            yield build("permute", u32, high, low, self.word(chosen, depth))

    # By how the lanes are written

    def _by_operator(self, lanes: Sequence[Expr], depth: int) -> Iterator[Expr]:
        """If one operator gives all the lanes, it may run on words that hold its operands."""
        first, width = lanes[0], 32 // len(lanes)
        if not first.args or any(x.op is not first.op for x in lanes) or len(set(lanes)) == 1:
            return
        name, columns = first.op.name, _columns(lanes)
        if self.provenance.only_moves(side_by_side(lanes)):
            return
        if first.op.operands[-1].signless is not u32:
            # One instruction may convert two floats and pack them.
            yield from (
                self._through_halves(lanes, depth) if width == 8 and first.op.operands[0] is f32 else ()
            )
            return

        def words() -> list[Expr]:
            return [self.word(column, depth) for column in columns]

        is_uniform = len(set(columns[-1])) == 1
        amount = columns[-1][0].bits if is_uniform and name in ("shl", "shr") else None
        fits = all(fit(x, width) for x in (lanes, *columns))
        if name in LOGIC and _spreads(first):
            return
        if name in LOGIC or (name in ("add", "sub") and fits):
            yield make(first.op, *words())
        elif name == "select":
            mask, yes, no = self.mask(columns[0], depth), *(self.word(x, depth) for x in columns[1:])
            if mask is not None:
                yield build(
                    "or", u32, build("and", u32, mask, yes), build("and", u32, build("not", u32, mask), no)
                )
        elif amount is not None and amount < width and (name == "shl" or fit(columns[0], width)):
            kept = ((1 << width) - 1) << amount if name == "shl" else ((1 << width) - 1) >> amount
            word = shifted(self.word(columns[0], depth), amount if name == "shl" else -amount)
            yield word if name == "shl" and fits else masked(word, repeated(kept, width))
        elif name == "mul" and fits and (scalars := [x for x in columns if len(set(x)) == 1]):
            yield build("mul", u32, self.word(columns[columns[0] is scalars[0]], depth), scalars[0][0])
        elif width == 8 and len(columns) == 2 and name in ("add", "sub", "min", "max"):
            yield from self._on_bytes(first, columns, depth)
        if width == 16:
            yield from self._on_halves(first, columns, depth)
        elif name in (*WRAPPING, "min", "max", "shr", "floordiv") and not fits:
            yield from self._through_halves(lanes, depth)

    def _through_halves(self, lanes: Sequence[Expr], depth: int) -> Iterator[Expr]:
        even, odd = (self.word(lanes[k::2], depth) for k in (0, 1))
        self.provenance.take_as_source(even, odd)
        yield self.moved(side_by_side([even, odd, shifted(even, -16), shifted(odd, -16)]))

    def _on_halves(self, first: Expr, columns: Sequence[Sequence[Expr]], depth: int) -> Iterator[Expr]:
        name, type_ = first.op.name, first.op.operands[0]
        is_shift = name in ("shl", "shr")
        if is_shift and not fit(columns[1], 4):
            return
        ordered = columns[: 1 if is_shift else 2]
        views = [x for x in (u32, type_) if all(fit(column, 16, x) for column in ordered)]
        lane = (
            u32
            if name in (*WRAPPING, "shl")
            else views[0]
            if views and name in ("min", "max", "shr")
            else None
        )
        operator = f"{'sub' if name == 'neg' else name}_{'i16' if lane is i32 else 'u16'}"
        if lane and self.has(f"packed_{operator}"):
            yield packed(operator, *[0] * (name == "neg"), *(self.word(x, depth) for x in columns))

    def _on_bytes(self, first: Expr, columns: Sequence[Sequence[Expr]], depth: int) -> Iterator[Expr]:
        """An operator or comparison on two bytes, as the formula with its table."""
        type_ = next((x for x in (u32, i32) if all(fit(column, 8, x) for column in columns)), None)
        if type_ or first.op.name in WRAPPING:
            a, b = (generated("unknown", name, u32) for name in "ab")
            every = (
                np.arange(256, dtype=np.uint8).view(np.int8 if type_ is i32 else np.uint8).astype(np.uint32)
            )
            [results] = run([make(first.op, a, b)], {a: every[:, None], b: every[None, :]})
            table: Array = results.astype(np.uint8) * (0xFF if first.type is bool_ else 1)
            words = [self.word(column, depth) for column in columns]
            yield from self._tidy(list(bytewise(table, words[0], words[1], (), self._abilities)))

    def mask(self, conditions: Sequence[Expr], depth: int) -> Expr | None:
        """All ones in the lanes whose condition holds."""
        first = conditions[0]
        if len(set(conditions)) == 1:
            return build("select", u32, first, u32.mask, 0)
        if not first.args or any(x.op is not first.op for x in conditions):
            return None
        columns = _columns(conditions)
        if first.op.name in LOGIC:
            masks = [x for column in columns if (x := self.mask(column, depth + 1)) is not None]
            return build(first.op.name, u32, *masks) if len(masks) == len(columns) else None
        if first.op.name not in COMPARISONS or first.op.operands[0].signless is not u32:
            return None
        ways = list(self._on_bytes(first, columns, depth)) if len(conditions) == 4 else []
        self.found += [(ways[0], way) for way in ways[1:]]
        return ways[0] if ways else None


def cheap_places(fields: Sequence[Field]) -> list[int]:
    """Where in a half each field can be without a shift of its own."""
    return [x.start % 8 if x.start % 8 + x.width <= 8 else 0 for x in fields]


def _spreads(node: Expr) -> bool:
    """Whether it joins a word with a shifted copy of itself, so that its bits cross lanes."""
    return len(node.args) == 2 and _source(node.args[0]) is _source(node.args[1])


def _is_idle(table: LaneTable) -> bool:
    return not table.fields or np.array_equal(table.values, np.arange(table.values.size))


def _plainer(lane: Expr, width: int) -> Expr:
    """A lane in the form that its neighbours have, and with no division."""
    name, args = lane.op.label, lane.args
    amount = args[-1].bits or 0 if args else 0
    if name == "shr_i32" and 32 - width < amount < 32:  # the top lane needs no extension of its own
        return build("shr", i32, build("shr", i32, args[0], 32 - width), amount - 32 + width)
    if name == "floordiv_u32" and amount == 0xFF and bits_known(args[0]).high + 0x100 <= u16.max:
        return shifted(build("add", u32, build("add", u32, args[0], shifted(args[0], -8)), 1), -8)
    return lane


def _columns(nodes: Sequence[Expr]) -> list[list[Expr]]:
    """The nodes' operands by position. Where two commute, like goes with like."""

    def likeness(args: Sequence[Expr]) -> int:
        pairs = zip(args, nodes[0].args, strict=True)
        return sum(4 * (a is b) + 2 * (a.op is b.op) + (_source(a) is _source(b)) for a, b in pairs)

    orders = ([x.args, (x.args[1], x.args[0], *x.args[2:])] if x.op.commutative else [x.args] for x in nodes)
    return list(map(list, zip(*(max(each, key=likeness) for each in orders), strict=True)))


def _source(node: Expr) -> Expr:
    """The word that a field is cut from."""
    while node.args and node.args[-1].bits is not None:
        node = node.args[0]
    return node
