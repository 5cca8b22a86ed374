"""Which operands to try first. Atoms weigh nothing, constants more the less likely they are."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from saturate.ir.numerics import Array
from saturate.ir.types import bool_
from saturate.machine.search.vocabulary import Blank, Operation

CONSTANTS = 112

type Kinds = tuple[bool, ...]
"""For each atom, whether it is a bool. In a bank the constants come right after the atoms."""


@lru_cache(maxsize=16)
def weights_of(atoms: int) -> Array:
    return np.append(np.zeros(atoms), 1 + 1.5 * np.log2(1 + np.arange(CONSTANTS) / 3))


def _domain(hole: Blank, kinds: Kinds) -> Array:
    is_bool = hole.variable.type is bool_
    atoms = [k for k, kind in enumerate(kinds) if kind == is_bool and not hole.is_constant]
    return np.array([*atoms, *range(len(kinds), len(kinds) + CONSTANTS * (not is_bool))], int)


@lru_cache(maxsize=1 << 10)
def _lightest(holes: tuple[Blank, ...], swaps: Sequence[tuple[int, int]], kinds: Kinds, most: int) -> Array:
    chosen, total, weights = np.zeros((0, 1), int), np.zeros(1), weights_of(len(kinds))
    for k, hole in enumerate(holes):
        domain = _domain(hole, kinds)
        earlier, items = triangle_pairs(len(total), len(domain), 8 * most + len(domain))
        chosen, total = (
            np.vstack([chosen[:, earlier], domain[items]]),
            total[earlier] + weights[domain[items]],
        )
        kept = np.argsort(total, kind="stable")
        for first in (first for first, second in swaps if second == k):
            kept = kept[chosen[first, kept] <= chosen[k, kept]]
        chosen, total = chosen[:, kept[: 2 * most]], total[kept[: 2 * most]]
    return chosen


@lru_cache(maxsize=1 << 14)
def choices(operation: Operation, kinds: Kinds, most: int, without: int | None = None) -> Array:
    """For each operand, or each but one, its row in each choice; the lightest first.

    Of two choices that are a swap apart there is one, and none has constants for all its operands.
    """
    kept = [k for k in range(len(operation.holes)) if k != without]
    swaps = tuple((kept.index(a), kept.index(b)) for a, b in operation.swaps if without not in (a, b))
    rows = _lightest(tuple(operation.holes[k] for k in kept), swaps, kinds, most)
    return (rows if without is not None else rows[:, (rows < len(kinds)).any(axis=0)])[:, :most]


@lru_cache(maxsize=1 << 12)
def triangle(firsts: int, seconds: int, most: int) -> Array:
    """With how many seconds each first is paired, for about `most` pairs. The k-th gets a share of 1/k."""
    if firsts * seconds <= most:
        return np.full(firsts, seconds)
    shares = 1 / np.arange(1, firsts + 1)
    scale = most / shares.sum()
    for _ in range(3):  # what the earliest can't take goes to the others
        scale *= most / np.minimum(scale * shares, seconds).sum()
    return np.minimum(scale * shares, seconds).astype(int)


def triangle_pairs(firsts: int, seconds: int, most: int) -> tuple[Array, Array]:
    counts = triangle(firsts, seconds, most)
    first = np.repeat(np.arange(firsts), counts)
    return first, np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
