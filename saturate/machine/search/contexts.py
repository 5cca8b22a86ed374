"""The backward half of the search: last instructions with one operand open, and what that must be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from saturate.ir.numerics import Array
from saturate.ir.types import bool_, u32
from saturate.machine.search.bank import TermBank, hashes
from saturate.machine.search.choices import triangle
from saturate.machine.search.probes import EXTREMES, Partial
from saturate.machine.search.question import Answer, Applied
from saturate.machine.search.vocabulary import Operation

CHUNK = 1 << 16
FIRST_LANES = 5
FEW = 1 << 13
"""So few values that one call on them takes hardly longer than on none."""
BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)
TRIED_ROWS = 200
KEPT_SHARE = 6
"""At most one pair in so many goes on from the first lane, since each further lane takes longer."""


class Wanted(NamedTuple):
    """What a value must be in each lane, as far as `masks` has bits."""

    values: Array
    masks: Array | int
    is_bool: bool

    def misses(self, values: Array, lanes: slice | Array | int) -> Array:
        """Not 0 where the values are wrong. With many lanes, those are their last axis but one."""
        wrong: Array = values ^ self.values[lanes, None]
        if isinstance(self.masks, int):
            return wrong if self.masks == u32.mask else wrong & self.masks
        return wrong & self.masks[lanes, None]


class Contexts(NamedTuple):
    """One instruction with the same operand open, and several choices of the others."""

    operation: Operation
    position: int
    others: Array
    """For each other operand, its row in each context."""
    needs: Array | None = None
    """For each lane, the only operand that would do in each context."""

    @property
    def count(self) -> int:  # type: ignore[override]
        return int(self.others.shape[1])

    @property
    def takes_bool(self) -> bool:
        return self.operation.holes[self.position].variable.type is bool_

    def only(self, chosen: Array | slice) -> Contexts:
        return Contexts(self.operation, self.position, self.others[:, chosen])

    def on(self, values: Array) -> Partial:
        """`values` has some lanes of a bank."""
        return Partial(self.operation, self.position, [values.take(rows, axis=-1) for rows in self.others])

    def term(self, bank: TermBank, k: int, operand: Answer) -> Applied:
        others = list(map(bank.answer, self.others[:, k]))
        return Applied(self.operation, (*others[: self.position], operand, *others[self.position :]))

    def viable(self, bank: TermBank, goal: Wanted) -> Contexts:
        """Those in which some operand meets the goal, in each lane."""
        solver, contexts = self.operation.solver(self.position), self
        if not solver or not self.count:
            return self
        if solver.is_exact:
            if not isinstance(goal.masks, int):
                return self
            bank.spend(self.operation, len(goal.values) * self.count)
            return self._replace(
                needs=solver.probes[0](self.on(bank.values), goal.values[:, None]) & goal.masks
            )
        tries = len(solver.probes) + len(solver.constants)
        is_small = tries * self.count * len(goal.values) < FEW
        for lanes in [slice(None)] if is_small else [slice(FIRST_LANES), slice(FIRST_LANES, None)]:
            partial, wanted = contexts.on(bank.values[lanes]), goal.values[lanes, None]
            misses = [goal.misses(partial(probe(partial, wanted)), lanes) for probe in solver.probes]
            if len(solver.constants):
                misses.append(goal.misses(partial(solver.constants[:, None, None]), lanes).min(axis=0))
            least = np.minimum.reduce(np.broadcast_arrays(*misses)) if len(misses) > 1 else misses[0]
            bank.spend(self.operation, tries * len(wanted) * contexts.count, calls=len(misses) + 2)
            if not (contexts := contexts.only(np.broadcast_to(~least.any(axis=0), contexts.count))).count:
                break
        return contexts

    def inner_goal(self, bank: TermBank, goal: Wanted) -> Wanted | None:
        """What the first context asks of its operand: the bits that all operands which work share."""
        partial, solver = self.only(slice(1)).on(bank.values), self.operation.solver(self.position)
        assert solver
        lanes, wanted = len(goal.values), goal.values[:, None]
        guesses = [probe(partial, wanted) for probe in solver.probes]
        plain = [np.broadcast_to(x, (lanes, len(x))) for x in (solver.constants, EXTREMES)]
        tried = np.hstack([*(np.broadcast_to(x, wanted.shape) for x in guesses), *plain])
        works = goal.misses(partial(tried), slice(None)) == 0
        one = tried[np.arange(lanes), works.argmax(axis=1), None]
        tried = np.hstack([tried, one ^ BITS, bank.values[:, -TRIED_ROWS:], bank.values[:, :TRIED_ROWS]])
        if self.takes_bool:
            one, tried = (one != 0).astype(np.uint32), (tried != 0).astype(np.uint32)
        works = goal.misses(partial(tried), slice(None)) == 0
        masks = ~np.bitwise_or.reduce((tried ^ one) * works, axis=1)
        bank.spend(self.operation, tried.size, calls=12)
        if not masks.any():
            return None
        return Wanted(
            one[:, 0] & masks, int(masks[0]) if (masks == masks[0]).all() else masks, self.takes_bool
        )


class Matcher:
    """Fills contexts with some rows of a bank, so that they meet a goal."""

    def __init__(self, bank: TermBank, rows: range, goal: Wanted) -> None:
        self._bank, self._rows, self._goal = bank, rows, goal
        values, self._is_bool = bank.values[:, rows.start : rows.stop], bank.is_bool[rows.start : rows.stop]
        if isinstance(goal.masks, int):
            known = hashes(values & goal.masks) + self._is_bool
            self._order = np.argsort(known, kind="stable")
            self._known = known[self._order]
        # A lane sorts out the most where the wanted value is rare.
        lanes = np.argsort((goal.misses(values[:, :2000], slice(None)) == 0).sum(axis=1), kind="stable")
        # Of lanes that want the same, one says much of what the next would.
        repeats = np.tril(goal.values[lanes] == goal.values[lanes, None], -1).sum(axis=1)
        self._lanes = lanes[np.argsort(repeats, kind="stable")]
        self._domains: dict[object, Array] = {}
        bank.work += 5 * values.size

    def matches(
        self, contexts: Contexts, room: Sequence[float], most_pairs: int
    ) -> Iterator[tuple[int, int]]:
        """Contexts and rows. `room` is what the row may use of each resource."""
        if contexts.operation.holes[contexts.position].is_constant or not (contexts.count and self._rows):
            return iter(())
        if contexts.needs is not None:
            wanted = hashes(contexts.needs) + contexts.takes_bool
            places = np.searchsorted(self._known, wanted).clip(max=len(self._known) - 1)
            chosen = np.flatnonzero(self._known[places] == wanted)
            self._bank.spend(contexts.operation, 4 * contexts.needs.size, calls=2)
            return zip(chosen, self._order[places[chosen]] + self._rows.start, strict=True)
        if (key := (contexts.takes_bool, *room)) not in self._domains:
            usage = self._bank.usage[self._rows.start : self._rows.stop]
            fits = (self._is_bool == contexts.takes_bool) & (usage <= room).all(axis=1)
            self._domains[key] = np.flatnonzero(fits) + self._rows.start
        return zip(*self._scanned(contexts, self._domains[key], most_pairs), strict=True)

    def _scanned(self, contexts: Contexts, rows: Array, most_pairs: int) -> tuple[Array, Array]:
        bank, goal, lanes = self._bank, self._goal, self._lanes
        operation, position, others, _ = contexts
        counts, start = triangle(contexts.count, len(rows), most_pairs), 0
        line, chosen, places = bank.values[lanes[0]], [rows[:0]], [rows[:0]]
        operands, lines = line[rows], line[others][:, :, None]
        while start < len(counts) and (count := int(counts[start])):
            end = start + max(min(CHUNK // count, 3 * start + FEW // count), 1)
            partial = Partial(operation, position, list(lines[:, start:end]))
            right = goal.misses(partial(operands[None, :count]), lanes[0]) == 0
            bank.spend(operation, right.size, calls=2)
            context, place = np.divmod(np.flatnonzero(right), count)
            chosen.append(context + start)
            places.append(place)
            start = end
        kept = slice(most_pairs // KEPT_SHARE)
        found, rows, done = np.concatenate(chosen)[kept], rows[np.concatenate(places)[kept]], 1
        while len(rows) and done < len(lanes):
            some = lanes[done : done + max(1, FEW // 2 // len(rows))]
            starts = some[:, None] * len(bank)
            partial = Partial(operation, position, [bank.values.take(starts + x[found]) for x in others])
            right = ~goal.misses(partial(bank.values.take(starts + rows)), some).any(axis=0)
            bank.spend(operation, 8 * len(rows) * len(some), calls=4)
            found, rows, done = found[right], rows[right], done + len(some)
        return found, rows
