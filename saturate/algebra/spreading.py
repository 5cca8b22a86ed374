"""Spreads or gathers a few bits of a word with less than one shift for each distance that they move.

A multiply adds shifted copies, and `x | x << d` doubles the copies. Either is right only if no two copies
meet where it counts, so each is run on all values of those bits.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from saturate.algebra.words import masked, shifted, union
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, substitute
from saturate.ir.signless import build
from saturate.ir.types import u32

MOST_BITS = 16
SOURCE = generated("unknown", "spread bits", u32)

type Moves = dict[int, int]
"""For each bit of the result that may be set, which bit of the source it is."""


def spreadings(
    bits: Sequence[int],
    sources: Sequence[Expr],
    fields_of: Callable[[tuple[int, ...]], list[Expr]],
    has: Callable[[str], bool],
) -> Iterator[Expr]:
    """For a word with those origins. What comes from other sources stays the fields that it is."""
    for number in dict.fromkeys(bit // 32 for bit in bits if bit >= 0):
        moves = {place: bit % 32 for place, bit in enumerate(bits) if bit // 32 == number}
        if len({place - bit for place, bit in moves.items()}) > 2 and len(set(moves.values())) <= MOST_BITS:
            rest = fields_of(tuple(-1 if place in moves else bit for place, bit in enumerate(bits)))
            for way in _right(moves, list(_candidates(moves, has))):
                yield union([*substitute([way], {SOURCE: sources[number]}), *rest])


def _mask(places: Sequence[int] | Moves) -> int:
    return sum(1 << place for place in set(places))


def _candidates(moves: Moves, has: Callable[[str], bool]) -> Iterator[Expr]:
    used, wanted = _mask(list(moves.values())), _mask(moves)
    lowest = min(moves.values())
    for drop in dict.fromkeys([0, lowest]):
        field = masked(shifted(SOURCE, -drop), used >> drop)
        distances = sorted({place - bit + drop for place, bit in moves.items()})
        for lift in dict.fromkeys([max(-distances[0], 0), 32 - wanted.bit_length()]):
            if distances[0] + lift >= 0 and distances[-1] + lift < 32:
                factor = sum(1 << (distance + lift) for distance in distances)
                yield masked(shifted(build("mul", u32, field, factor), -lift), wanted)
        if len(distances) > 4:
            continue
        start = min(distances, key=abs)
        steps = [distance - start for distance in distances if distance != start]
        for first, second in combinations(steps, 2):
            yield masked(shifted(_doubled(_doubled(field, second), first), start), wanted)
        for step in steps if has("permute") else ():
            yield from _then_permuted(moves, _doubled(field, step % 8 - 8), drop, step % 8 - 8)
    if has("dot4"):
        drop = min(bit % 8 for bit in moves.values())
        lifts = {bit // 8: place - bit % 8 + drop for place, bit in moves.items()}
        if all(0 <= lift < 8 for lift in lifts.values()):
            weights = sum(1 << (8 * byte + lift) for byte, lift in lifts.items())
            yield build("dot4", u32, masked(shifted(SOURCE, -drop), used >> drop), weights, 0)


def _doubled(word: Expr, distance: int) -> Expr:
    return build("or", u32, word, shifted(word, distance))


def _then_permuted(moves: Moves, doubled: Expr, drop: int, step: int) -> Iterator[Expr]:
    """Where neighbours have been joined in place, and whole bytes are left to move."""
    selectors = [0x0C] * 4
    for place, bit in moves.items():
        landings = [x // 8 for x in (bit - drop, bit - drop + step) if x >= 0 and x % 8 == place % 8]
        selectors[place // 8] = landings[0] if landings else selectors[place // 8]
    yield build("permute", u32, doubled, doubled, int.from_bytes(selectors, "little"))


def _right(moves: Moves, candidates: Sequence[Expr]) -> list[Expr]:
    """Each reads only the moved bits, so their values settle it."""
    used = sorted(set(moves.values()))
    for count in (min(len(used), 6), len(used)):
        cases = np.arange(1 << count, dtype=np.uint32) * np.uint32(1 if count == len(used) else 0x9E3779B9)
        values = np.bitwise_or.reduce([((cases >> k) & 1) << bit for k, bit in enumerate(used)])
        wanted = np.bitwise_or.reduce([((values >> bit) & 1) << place for place, bit in moves.items()])
        results = run(candidates, {SOURCE: values})
        candidates = [
            x for x, result in zip(candidates, results, strict=True) if np.array_equal(result, wanted)
        ]
    return list(candidates[:3])
