"""Which bits of which words a part of a value depends on, and its table over them."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from saturate.algebra.sums.forms import are_disjoint
from saturate.algebra.words import lanes_in
from saturate.ir.evaluate import run_specified
from saturate.ir.expr import Expr, generated, postorder, substitute
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array, bits_of
from saturate.ir.signless import build
from saturate.ir.types import u32

MOST_BITS = 16
"""What mixes more bits than this is a word of its own."""
MOST_SOURCES = 32
"""So is what depends on more words than this."""

type Masks = tuple[int, ...]
"""For each bit of a value, the bits that it depends on: a mask in which word k has the bits from 32 k on."""
OWN_BITS = tuple(1 << k for k in range(32))


class Supports(NamedTuple):
    words: tuple[int, ...]
    """Their places among all words. Masks over all of those would grow with the program."""
    masks: Masks

    def over(self, words: tuple[int, ...]) -> Masks:
        """The masks for another list, which has all the words that count."""
        if words[: len(self.words)] == self.words:
            return self.masks
        moves = [(32 * k, 32 * words.index(x)) for k, x in enumerate(self.words) if x in words]
        moved = {x: sum([((x >> old) & u32.mask) << new for old, new in moves]) for x in set(self.masks)}
        return tuple(map(moved.__getitem__, self.masks))


class Field(NamedTuple):
    word: Expr
    start: int
    width: int


class LaneTable(NamedTuple):
    fields: tuple[Field, ...]
    values: Array
    """With an axis for each field."""


def _all(masks: Sequence[int]) -> int:
    return reduce(or_, masks, 0)


def _trimmed(node: Expr, words: tuple[int, ...], masks: Masks) -> Supports:
    """Without the bits that are known, and without the words that no bit depends on."""
    if not node.type.is_float and (fixed := (facts := bits_known(node)).zeros | facts.ones):
        masks = tuple([0 if (fixed >> k) & 1 else x for k, x in enumerate(masks)])
    used = _all(masks)
    live = tuple([x for k, x in enumerate(words) if (used >> (32 * k)) & u32.mask])
    return Supports(live, Supports(words, masks).over(live))


class Dependences:
    def __init__(self, is_deep: bool = False) -> None:
        """`is_deep` sees through all sums, selects and logic, of which only a byte may count."""
        self._is_deep = is_deep
        self._words: list[Expr] = []
        self._known: dict[Expr, Supports | None] = {}
        """None for a value that is no word and depends on too much."""

    def fields(self, value: Expr, start: int, width: int) -> tuple[Field, ...] | None:
        """One for each word that those bits of the value depend on."""
        for node in postorder([value], self._known):
            self._known[node] = self._supports(node)
        if (supports := self._known[value]) is None:
            return None
        support, found = _all(supports.masks[start : start + width]), list[Field]()
        while support:
            number, low = divmod((support & -support).bit_length() - 1, 32)
            own = (support >> (32 * number)) & u32.mask
            found.append(Field(self._words[supports.words[number]], low, own.bit_length() - low))
            support ^= own << (32 * number)
        return tuple(sorted(found, key=lambda field: field.word.digest))

    def _supports(self, node: Expr) -> Supports | None:
        if node.bits is not None:
            return Supports((), (0,) * node.type.bits)
        args = [x for arg in node.args if (x := self._known[arg]) is not None]
        if args and len(args) == len(node.args):
            words = tuple(dict.fromkeys(word for arg in args for word in arg.words))
            if len(words) <= MOST_SOURCES and (
                masks := self._of_operator(node, [x.over(words) for x in args])
            ):
                return _trimmed(node, words, masks)
        if node.type.signless is not u32:
            return None
        self._words.append(node)
        return _trimmed(node, (len(self._words) - 1,), OWN_BITS)

    def _of_operator(self, node: Expr, args: Sequence[Masks]) -> Masks | None:
        name, bits = node.op.name, node.type.bits
        if node.op.is_opaque or node.op.operator.approximate:
            return None
        first, is_signed, amount = args[0], node.op.operands[0].is_signed, node.args[-1].bits
        if name == "permute" and amount is None:  # the lanes of a lookup are no simpler for its index
            return None
        if name == "bitcast" or (name == "cast" and node.type.is_integer and node.args[0].type.is_integer):
            return (*first, *[first[-1] * is_signed] * bits)[:bits]
        if name in ("shl", "shr") and amount is not None:
            filler = [first[-1] * is_signed] * (amount % bits)
            return (*filler, *first)[:bits] if name == "shl" else (*first, *filler)[-bits:]
        is_sum = name in ("add", "sub", "mul", "neg") and node.type.is_integer
        if name in ("and", "or", "xor", "not") or (is_sum and name == "add" and are_disjoint(*node.args)):
            columns = list(zip(*args, strict=True))
            mixed = _all([_all(column) for column in columns if len(column) > 1 and all(column)])
            return tuple(map(_all, columns)) if self._is_deep or mixed.bit_count() <= MOST_BITS else None
        support = _all(list(map(_all, args)))
        if support.bit_count() > MOST_BITS and not (self._is_deep and (is_sum or name == "select")):
            return None
        if name == "select":
            return tuple([first[0] | a | b for a, b in zip(args[1], args[2], strict=True)])
        return tuple(accumulate(map(_all, zip(*args, strict=True)), or_)) if is_sum else (support,) * bits

    def tables(self, parts: Sequence[tuple[Expr, int]], width: int, most_bits: int) -> list[LaneTable] | None:
        """For each value and start, the table of its bits from there on; if none has more bits than that."""
        lanes = [self.fields(value, start, width) for value, start in parts]
        if any(x is None or sum(field.width for field in x) > most_bits for x in lanes):
            return None
        # The tables also run over what the words' ranges rule out, so no fact from those may count.
        words = dict.fromkeys(field.word for x in lanes for field in x or ())
        free = {x: generated("unknown", f"word {k}", u32) for k, x in enumerate(words)}
        copies = substitute([value for value, _ in parts], {x: _with_known_bits(free[x], x) for x in words})
        inner, back = Dependences(self._is_deep), {variable: x for x, variable in free.items()}
        tables = list[LaneTable]()
        for copy, (_, start) in zip(copies, parts, strict=True):
            fields = inner.fields(copy, start, width)
            if fields is None or sum(x.width for x in fields) > most_bits:
                return None
            if any(x.word not in back for x in fields):
                return None
            fields = tuple(sorted(fields, key=lambda field: back[field.word].digest))
            if (values := _tabulated(copy, fields, start, width)) is None:
                return None
            tables.append(LaneTable(tuple(x._replace(word=back[x.word]) for x in fields), values))
        return tables

    def of_lanes(self, word: Expr, width: int) -> list[LaneTable] | None:
        """If each lane depends on at most a byte, or all bytes that vary on two whole ones."""
        parts = [(lane, 0) for lane in lanes_in(word, width)]
        shapes = {
            None if x is None else tuple(field.width for field in x)
            for x in (self.fields(*part, width) for part in parts)
        }
        return self.tables(parts, width, 16 if width == 8 and shapes <= {(), (8, 8)} else 8)

    def table_of_all(self, values: Sequence[Expr], most_bits: int) -> tuple[Field, list[Array]] | None:
        """One small field that decides all the values, and what each is for each of its numbers."""
        tables = self.tables([(value, 0) for value in values], 32, most_bits) or ()
        fields = [field for table in tables for field in table.fields]
        if len(fields) != len(values) or any(
            len(x.fields) != 1 or x.fields[0].word is not fields[0].word for x in tables
        ):
            return None
        start, end = min(x.start for x in fields), max(x.start + x.width for x in fields)
        if end - start > most_bits:
            return None
        numbers = np.arange(1 << (end - start)) << start
        columns = [
            x.values[(numbers >> field.start) % (1 << field.width)]
            for x, field in zip(tables, fields, strict=True)
        ]
        return Field(fields[0].word, start, end - start), columns


def _with_known_bits(variable: Expr, word: Expr) -> Expr:
    facts = bits_known(word)
    return build("or", u32, build("and", u32, variable, ~facts.zeros), facts.ones)


def _tabulated(value: Expr, fields: Sequence[Field], start: int, width: int) -> Array | None:
    """None if the language leaves an entry open."""
    shape = tuple(1 << field.width for field in fields)
    inputs = {x: np.zeros(1, x.type.numpy) for x in postorder([value]) if x.name}
    axes = np.indices(shape, np.uint32)
    inputs |= {field.word: axis.ravel() << field.start for field, axis in zip(fields, axes, strict=True)}
    [values], [is_specified] = run_specified([value], inputs)
    lane = (bits_of(values).astype(np.uint32) >> start) & ((1 << width) - 1)
    return np.broadcast_to(lane, int(np.prod(shape))).reshape(shape) if is_specified.all() else None
