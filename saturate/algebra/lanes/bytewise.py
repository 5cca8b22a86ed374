"""Functions of two bytes that a few operators on words compute for all four pairs at once.

No formula here says what it computes. It is run, and taken wherever its table is the wanted one. All that it
must do is keep each byte to itself, which a test proves.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from saturate.algebra.words import masked, packed, repeated, shifted
from saturate.ir.derived import ZERO_BYTE
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, apply, generated, postorder, substitute
from saturate.ir.functions import average_bytes, permute
from saturate.ir.numerics import Array
from saturate.ir.signless import number, signless
from saturate.ir.types import u32

TOPS, LOWS = repeated(0x80), repeated(0x7F)
A, B = (generated("unknown", name, u32) for name in ("first bytes", "second bytes"))
ABILITIES = ("permute", "average_bytes", "packed_min_u16")
MOST_FORMULAS = 2
EDGES = np.array([0, 1, 2, 3, 77, 126, 127, 128, 129, 200, 254, 255], np.uint32)

type Abilities = frozenset[str]


def _sum(a: Expr, b: Expr) -> Expr:
    return ((a & LOWS) + (b & LOWS)) ^ ((a ^ b) & TOPS)


def _difference(a: Expr, b: Expr) -> Expr:
    return ((a | TOPS) - (b & LOWS)) ^ (~(a ^ b) & TOPS)


def _blend(mask: Expr, a: Expr, b: Expr) -> Expr:
    return (mask & a) | (~mask & b)


def _filled(tops: Expr, has: Abilities) -> Expr:
    """0xFF in the bytes whose top bit is set, and 0 in the others."""
    if "permute" in has:
        return permute(u32(0), u32(0), (tops & TOPS) | repeated(ZERO_BYTE))
    return ((tops & TOPS) << 1) - ((tops & TOPS) >> 7)


def _conditions(a: Expr, b: Expr, has: Abilities) -> Iterator[Expr]:
    """Words with a condition in the top bit of each byte."""
    if has.issuperset(ABILITIES):
        yield from (average_bytes(a, ~b, repeated(rounding)) for rounding in (0, 1))
        yield from (average_bytes(a ^ b, u32.mask, 0), average_bytes(~(a ^ b), 0, repeated(1)))
    else:
        at_least = _blend(a ^ b, a, (a | TOPS) - (b & LOWS))
        differs = (((a ^ b) & LOWS) + LOWS) | (a ^ b)
        yield from (at_least, ~at_least, differs, ~differs)


def _on_halves(operator: Callable[[Expr, Expr], Expr], a: Expr, b: Expr, is_exact: bool) -> Expr:
    """Each byte at the top of a half. Unless it `is_exact`, the byte below it may be left as it is."""
    odd = operator(a, b & 0xFF00FF00 if is_exact else b)
    return permute(odd, operator(a << 8, permute(b, b, 0x020C000C) if is_exact else b << 8), 0x07030501)


def _values(a: Expr, b: Expr, has: Abilities) -> Iterator[Expr]:
    yield from (_sum(a, b), _difference(a, b))
    if "average_bytes" in has:
        yield from (average_bytes(a, b, repeated(rounding)) for rounding in (0, 1))
    else:
        yield from ((a & b) + (((a ^ b) >> 1) & LOWS), (a | b) - (((a ^ b) >> 1) & LOWS))
    if has.issuperset(ABILITIES):
        for name in ("add_u16", "sub_u16"):
            yield _blend(u32(0x00FF00FF), packed(name, a, b), packed(name, a, b & 0xFF00FF00))
        for lane in ("u16", "i16"):
            least, most = (_on_halves(partial(packed, f"{x}_{lane}"), a, b, False) for x in ("min", "max"))
            yield from (least, most, most - least if lane == "u16" else most)
            yield from (_on_halves(partial(packed, f"{x}sat_{lane}"), a, b, True) for x in ("add", "sub"))
    at_least = _filled(list(_conditions(a, b, has))[has.issuperset(ABILITIES)], has)
    least, most = _blend(at_least, b, a), _blend(at_least, a, b)
    yield from (least, most, most - least, most - b, a - least)
    yield _sum(a, b) | _filled(_blend(a ^ b, ~_sum(a, b), a), has)
    for wrapped, may_wrap in ((_sum(a, b), ~(a ^ b)), (_difference(a, b), a ^ b)):
        yield _blend(_filled(may_wrap & (wrapped ^ a), has), ((a >> 7) & repeated(1)) + LOWS, wrapped)
    yield (a ^ _filled(a, has)) + ((a >> 7) & repeated(1))


def formulas(has: Abilities) -> tuple[list[Expr], list[Expr]]:
    """Values and conditions over A and B: also swapped, and for signed bytes with the signs inverted."""
    values, conditions = list[Expr](), list[Expr]()
    for (a, b), flip in product([(A, B), (B, A)], (0, TOPS)):
        a, b = (a ^ flip, b ^ flip) if flip else (a, b)
        for value in _values(a, b, has):
            values += [value ^ flip, value] if flip else [value]
        conditions += _conditions(a, b, has)
    return signless(values), signless(conditions)


@cache
def _library(has: Abilities) -> list[tuple[Expr, bool, Array]]:
    """Each formula, whether it is a condition, and its table over some edges; the shortest first."""
    values, conditions = formulas(has)
    edges = _tables([*values, *conditions], EDGES, EDGES)
    entries = [(x, k >= len(values), edges[k]) for k, x in enumerate([*values, *conditions])]
    return sorted(entries, key=lambda entry: sum(bool(x.args) for x in postorder([entry[0]])))


def _tables(words: Sequence[Expr], firsts: Array, seconds: Array) -> list[Array]:
    """Four entries at a time, as the formulas are meant to run."""
    grids = np.meshgrid(firsts.astype(np.uint8), seconds.astype(np.uint8), indexing="ij")
    a, b = (grid.ravel().view(np.uint32) for grid in grids)
    results = run(words, {A: a, B: b})
    return [x.view(np.uint8).reshape(len(firsts), len(seconds)) for x in results]


def _finished(formula: Expr, is_condition: bool, own: Array, table: Array, has: Abilities) -> Expr | None:
    """The formula, whose table is `own`, with what makes it the wanted table."""
    if not is_condition:
        return formula if np.array_equal(own, table) else None
    if_set, if_clear = (set(table[(own >= 0x80) == truth].tolist()) for truth in (True, False))
    if len(if_set) != 1 or len(if_clear) != 1:
        return None
    [chosen], [other] = if_set, if_clear
    if (changed := chosen ^ other).bit_count() == 1:
        word = masked(shifted(formula, changed.bit_length() - 8), repeated(changed))
    else:
        word = masked(_filled(formula, has), repeated(changed))
    return signless([word ^ repeated(other) if other else word])[0]


def bytewise(
    table: Array, a: Expr, b: Expr | None, constants: Sequence[int], has: Abilities
) -> Iterator[Expr]:
    """Words whose bytes are the table's entries for those of `a` and `b`, or of `a` alone.

    Without `b`, a formula may have one of the constants in its place.
    """
    every, library = np.arange(256, dtype=np.uint32), _library(has)
    found = list[Expr]()
    if b is not None:
        for formula, is_condition, edges in library:
            if _finished(formula, is_condition, edges, table[np.ix_(EDGES, EDGES)], has) is not None:
                word = _finished(formula, is_condition, _tables([formula], every, every)[0], table, has)
                found += [] if word is None else substitute([word], {A: a, B: b})
            if len(found) >= MOST_FORMULAS:
                break
        if "permute" in has and np.array_equal(table, 0xFF * (every[:, None] != every)):
            found.append(apply("permute", u32(u32.mask), u32(u32.mask), a ^ b ^ repeated(ZERO_BYTE)))
    elif constants:
        seconds = np.array(constants, np.uint32)
        for (formula, is_condition, _), own in zip(
            library, _tables([x[0] for x in library], every, seconds), strict=True
        ):
            for k, constant in enumerate(constants):
                if (
                    len(found) < MOST_FORMULAS
                    and (word := _finished(formula, is_condition, own[:, k], table, has)) is not None
                ):
                    found += substitute([word], {A: a, B: number(repeated(constant), u32)})
    yield from found
