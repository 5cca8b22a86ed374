"""Runs an instruction backwards: from its result and its other operands to an operand that gives that result.

No instruction says how. A *probe* is a simple guess, such as `result - other`, and trials show which guesses
are enough. `v_xad_u32` needs one, which is the only answer; a shift amount needs all 32.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from saturate.ir.numerics import Array

type Undo = Callable[[Array, Array], Array]

UNDOINGS: tuple[Undo, ...] = (
    np.bitwise_xor,
    np.subtract,
    np.add,
    lambda value, other: other - value,
    lambda value, other: value << (other & 31),
    lambda value, other: value >> (other & 31),
)
AMOUNTS = np.arange(32, dtype=np.uint32)
EXTREMES = np.array([0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], np.uint32)
MOST_PROBES = 4
FEWEST_TRIALS = 16

type Probe = Callable[[Partial, Array], Array]
"""From the result to a guess at the open operand."""


class Partial(NamedTuple):
    """An operation with all operands but one."""

    function: Callable[..., Array]
    position: int
    others: Sequence[Array]

    def __call__(self, operand: Array) -> Array:
        return self.function(*self.others[: self.position], operand, *self.others[self.position :])


class Solver(NamedTuple):
    """If any operand gives the result, one of the probes or constants does."""

    probes: list[Probe]
    constants: Array
    is_exact: bool = False
    """The one probe gives the only such operand."""


def _undoing(steps: Sequence[tuple[Undo, int]], start: Callable[[Array], Array] = np.positive) -> Probe:
    def probe(partial: Partial, result: Array) -> Array:
        return reduce(lambda value, step: step[0](value, partial.others[step[1]]), steps, start(result))

    return probe


def _other(k: int) -> Probe:
    return lambda partial, _: partial.others[k]


def _beyond_zero(undo: Undo) -> Probe:
    """For an addend: the result, less what it is without that."""
    return lambda partial, result: undo(result, partial(AMOUNTS[:1]))


@cache
def _probes(others: int) -> list[Probe]:
    orders = [order for length in (0, 1, 2) for order in permutations(range(others), length)]
    chains = [list(zip(undos, x, strict=True)) for x in orders for undos in product(UNDOINGS, repeat=len(x))]
    inverted = [_undoing(chain, np.invert) for chain in chains if len(chain) < 2]
    return [*map(_undoing, chains), *inverted, *map(_other, range(others)), *map(_beyond_zero, UNDOINGS[:4])]


def learned_solver(function: Callable[..., Array], position: int, trials: Sequence[Array]) -> Solver | None:
    """None if no few probes do, as for a factor of a product."""
    result, probes = function(*trials), _probes(len(trials) - 1)
    if len(result) < FEWEST_TRIALS:
        return None
    partial = Partial(function, position, [*trials[:position], *trials[position + 1 :]])
    guesses = np.array([np.broadcast_to(probe(partial, result), result.shape) for probe in probes])
    if (exact := (guesses == trials[position]).all(axis=1)).any():
        return Solver([probes[exact.argmax()]], EXTREMES[:0], is_exact=True)
    right = partial(guesses) == result
    for constants in (EXTREMES[:0], EXTREMES, AMOUNTS):
        missing, chosen = (partial(constants[:, None]) != result).all(axis=0), list[Probe]()
        while missing.any() and len(chosen) < MOST_PROBES:
            best = (right & missing).sum(axis=1).argmax()
            chosen.append(probes[best])
            missing &= ~right[best]
        if not missing.any():
            return Solver(chosen, constants)
    return None
