"""Which bits of which words a part of a value depends on, and its table over them."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from saturate.algebra.sums.forms import are_disjoint
from saturate.ir.evaluate import run_specified
from saturate.ir.expr import Expr, generated, postorder, substitute
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array, bits_of
from saturate.ir.signless import build
from saturate.ir.types import u32

MOST_BITS = 16
"""What mixes more bits than this is a word of its own."""

type Supports = tuple[int, ...]
"""For each bit of a value, the bits that it depends on: a mask in which word k has the bits from 32 k on."""


class Field(NamedTuple):
    word: Expr
    start: int
    width: int


class Table(NamedTuple):
    fields: tuple[Field, ...]
    values: Array
    """With an axis for each field."""


def _all(supports: Sequence[int]) -> int:
    return reduce(or_, supports, 0)


class Dependences:
    def __init__(self) -> None:
        self._words: list[Expr] = []
        self._known: dict[Expr, Supports | None] = {}
        """None for a value that is no word and depends on too much."""

    def fields(self, value: Expr, start: int, width: int) -> tuple[Field, ...] | None:
        """One for each word that those bits of the value depend on."""
        for node in postorder([value], self._known):
            self._known[node] = self._masked(node, self._of_operator(node) or self._as_word(node))
        if (supports := self._known[value]) is None:
            return None
        support, found = _all(supports[start : start + width]), list[Field]()
        while support:
            number, low = divmod((support & -support).bit_length() - 1, 32)
            own = (support >> (32 * number)) & u32.mask
            found.append(Field(self._words[number], low, own.bit_length() - low))
            support ^= own << (32 * number)
        return tuple(sorted(found, key=lambda field: field.word.digest))

    def _as_word(self, node: Expr) -> Supports | None:
        if node.type.signless is not u32:
            return None
        self._words.append(node)
        return tuple([1 << (32 * (len(self._words) - 1) + k) for k in range(32)])

    def _masked(self, node: Expr, supports: Supports | None) -> Supports | None:
        if supports is None or node.type.is_float:
            return supports
        fixed = (facts := bits_known(node)).zeros | facts.ones
        return tuple([0 if (fixed >> k) & 1 else x for k, x in enumerate(supports)]) if fixed else supports

    def _of_operator(self, node: Expr) -> Supports | None:
        name, bits = node.op.name, node.type.bits
        if node.bits is not None:
            return (0,) * bits
        args = [x for arg in node.args if (x := self._known[arg]) is not None]
        if not args or len(args) < len(node.args) or node.op.is_opaque or node.op.operator.approximate:
            return None
        first, is_signed, amount = args[0], node.op.operands[0].is_signed, node.args[-1].bits
        if name == "bitcast" or (name == "cast" and node.type.is_integer and node.args[0].type.is_integer):
            return (*first, *[first[-1] * is_signed] * bits)[:bits]
        if name in ("shl", "shr") and amount is not None:
            filler = [first[-1] * is_signed] * (amount % bits)
            return (*filler, *first)[:bits] if name == "shl" else (*first, *filler)[-bits:]
        is_sum = name in ("add", "sub", "mul", "neg") and node.type.is_integer
        if name in ("and", "or", "xor", "not") or (is_sum and name == "add" and are_disjoint(*node.args)):
            columns = list(zip(*args, strict=True))
            mixed = _all([_all(column) for column in columns if len(column) > 1 and all(column)])
            return tuple(map(_all, columns)) if mixed.bit_count() <= MOST_BITS else None
        if (support := _all(list(map(_all, args)))).bit_count() > MOST_BITS:
            return None
        return tuple(accumulate(map(_all, zip(*args, strict=True)), or_)) if is_sum else (support,) * bits

    def tables(self, value: Expr, width: int, most_bits: int) -> list[Table] | None:
        """For each lane of a word, if none depends on more bits than that."""
        starts = range(0, 32, width)
        lanes = [self.fields(value, start, width) for start in starts]
        if any(x is None or sum(field.width for field in x) > most_bits for x in lanes):
            return None
        # The tables also run over what the words' ranges rule out, so no fact from those may count.
        words = dict.fromkeys(field.word for x in lanes for field in x or ())
        free = {x: generated("unknown", f"word {k}", u32) for k, x in enumerate(words)}
        [copy] = substitute([value], {x: _with_known_bits(free[x], x) for x in words})
        inner, back, tables = Dependences(), {variable: x for x, variable in free.items()}, list[Table]()
        for start in starts:
            fields = inner.fields(copy, start, width)
            if (
                fields is None
                or sum(x.width for x in fields) > most_bits
                or any(x.word not in back for x in fields)
            ):
                return None
            fields = tuple(sorted(fields, key=lambda field: back[field.word].digest))
            if (values := _tabulated(copy, fields, start, width)) is None:
                return None
            tables.append(Table(tuple(x._replace(word=back[x.word]) for x in fields), values))
        return tables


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
