"""Lists the short instruction sequences that give the wanted values on the sample lanes.

It meets in the middle. Forwards, a bank holds terms of one instruction, then of two. Backwards, a *context*
is a last instruction with one operand open. Most contexts can't give the wanted values with any operand, and
some allow only one, which is looked up. Only the rest are run on the bank, a lane at a time.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from saturate.ir.numerics import Array
from saturate.ir.signless import number
from saturate.ir.types import bool_, u32
from saturate.machine.search.bank import Batch, TermBank, weight_of
from saturate.machine.search.breadth import Breadth
from saturate.machine.search.choices import CONSTANTS, choices, triangle_pairs, weights_of
from saturate.machine.search.contexts import Contexts, Matcher, Wanted
from saturate.machine.search.question import Answer, Applied, Puzzle, Samples
from saturate.machine.search.vocabulary import OUT_OF_LIMITS, Operation
from saturate.system.deadline import checkpoint

TYPICAL_SIZE = 4
"""An instruction whose meaning has more operators gets fewer tries."""
ALONE = 8
"""An instruction alone gets this many times the choices of operands."""
MOST_HITS = 6
"""From one scan."""
LAST_STAGE = 4


class Enumeration:
    def __init__(
        self, question: Puzzle, samples: Samples, operations: Sequence[Operation], breadth: Breadth
    ) -> None:
        self._breadth, self._limit, self._question = breadth, question.limit, question
        self._samples, self._all = samples, operations
        self._goal = Wanted(samples.wanted[samples.lanes], question.demanded, question.value.type is bool_)
        constants, count = samples.constants(CONSTANTS), len(question.atoms)
        values = np.empty((len(samples.lanes), count + CONSTANTS), np.uint32)
        values[:, :count] = np.array([samples.of(x)[samples.lanes] for x in question.atoms]).T
        values[:, count:] = [x.bits or 0 for x in constants]
        self.bank = TermBank([*question.atoms, *constants], values, weights_of(count), len(question.limit))
        self._kinds = tuple(x.type is bool_ for x in question.atoms)
        self._least = tuple(map(min, zip(*(x.usage for x in operations), strict=True)))

    def stage(self, number_: int) -> list[Answer]:
        """Stage 1 gives the answers of at most one instruction, 2 those of two, and the later longer ones."""
        if not self._fitting(min(number_, 3)) and number_ > 1:
            return []
        return list((self._alone, self._pairs, self._through_goals, self._longer)[number_ - 1]())

    def _room(self, *operations: Operation, more: int = 0) -> tuple[float, ...]:
        """What is left of each resource after those, and so many of the cheapest."""
        uses = zip(self._limit, self._least, *(x.usage for x in operations), strict=True)
        return tuple(limit - more * least - sum(own) for limit, least, *own in uses)

    def _fitting(self, length: int, goal: Wanted | None = None) -> list[Operation]:
        """The operations that can be part of a sequence of that length, or end one that meets a goal."""
        most = self._breadth.largest if length > 1 else np.inf
        small = (x for x in self._all if x.size <= most or len(x.holes) == 1)
        usable = (x for x in small if not goal or x.is_bool == goal.is_bool)
        room = self._room(more=length - 1)
        return [x for x in usable if all(map(float.__le__, x.usage, room))]

    @staticmethod
    def _share(operation: Operation, amount: int) -> int:
        return int(amount * min(TYPICAL_SIZE / operation.size, 1)) + 1

    def _choices(self, operation: Operation, without: int | None = None, factor: float = 1) -> Array:
        return choices(
            operation, self._kinds, self._share(operation, int(factor * self._breadth.choices)), without
        )

    def _contexts(self, operations: Sequence[Operation], factor: float = 1) -> Iterator[Contexts]:
        for operation in operations:
            checkpoint()
            yield from (
                Contexts(operation, k, self._choices(operation, k, factor)) for k in operation.positions
            )

    # One instruction

    def _alone(self) -> Iterator[Answer]:
        bank, goal = self.bank, self._goal
        misses = goal.misses(bank.values, slice(None)) != 0
        hits = np.flatnonzero(~misses.any(axis=0) & (bank.is_bool == goal.is_bool))
        yield from map(bank.answer, hits.tolist())
        lanes = np.argsort(-misses.sum(axis=1), kind="stable")[:2] if not goal.is_bool else np.arange(2)
        some = bank.values[lanes]
        for operation in (operations := self._fitting(1, goal)):
            rows = self._choices(operation, factor=ALONE)
            operands = [some.take(each, axis=1) for each in rows]
            rows = rows[:, ~goal.misses(operation(*operands), lanes).any(axis=0)]
            bank.spend(operation, operands[0].size, calls=2)
            if rows.size:
                wrong = goal.misses(operation(*[bank.values.take(x, axis=1) for x in rows]), slice(None))
                bank.spend(operation, 2 * wrong.size, calls=2)
                for right in rows[:, ~wrong.any(axis=0)].T[:MOST_HITS]:
                    yield Applied(operation, tuple(map(bank.answer, right)))
        small = [x for x in operations if x.size <= self._breadth.largest]
        yield from self._with_solved_constants([x for x in self._contexts(small, 0.25) if _is_exact(x)])

    def _with_solved_constants(self, exact: Sequence[Contexts]) -> Iterator[Answer]:
        """Where the one operand that would do is the same in all lanes."""
        for contexts in (x.viable(self.bank, self._goal) for x in exact if not x.takes_bool):
            needs = contexts.needs
            if needs is not None:
                for k in np.flatnonzero((needs == needs[0]).all(axis=0))[:MOST_HITS].tolist():
                    yield contexts.term(self.bank, k, number(int(needs[0, k]), u32))

    # Two

    @cached_property
    def _singles(self) -> range:
        return self.bank.add([self._batch(x, self._choices(x)) for x in self._fitting(2)])

    def _batch(self, operation: Operation, rows: Array) -> Batch:
        values = operation(*[self.bank.values.take(each, axis=1) for each in rows])
        self.bank.spend(operation, 2 * values.size, calls=2)
        within = (values != OUT_OF_LIMITS).all(axis=0) if operation.has_limits else slice(None)
        return Batch(operation, rows[:, within], values[:, within])

    @cached_property
    def _last(self) -> list[Contexts]:
        viable = (x.viable(self.bank, self._goal) for x in self._contexts(self._fitting(2, self._goal)))
        return [contexts for contexts in viable if contexts.count]

    def _filled(self, last: Sequence[Contexts], rows: range, factor: float = 1) -> Iterator[Answer]:
        matcher = Matcher(self.bank, rows, self._goal)
        for contexts in last:
            checkpoint()
            pairs = self._share(contexts.operation, int(factor * self._breadth.pairs))
            for k, row in islice(matcher.matches(contexts, self._room(contexts.operation), pairs), MOST_HITS):
                yield contexts.term(self.bank, k, self.bank.answer(row))

    def _pairs(self) -> Iterator[Answer]:
        yield from self._filled(self._last, self._singles)
        binary = [
            x
            for x in self._contexts([x for x in self._fitting(2, self._goal) if x.size == 1])
            if _is_exact(x)
        ]
        yield from self._with_solved_constants([self._around_terms(x, len(self._singles)) for x in binary])

    # Three and more

    def _through_goals(self) -> Iterator[Answer]:
        """A context that is viable though few are is likely right, so two more are searched for below it."""
        bank, tops, seen = self.bank, list[tuple[float, Contexts]](), {_identity(self._goal)}
        for contexts in (x for x in self._last if x.needs is None and x.operation.solver(x.position)):
            if min(self._room(contexts.operation, more=2)) >= 0:
                weights = bank.weights[contexts.others[:, :4]].sum(axis=0) + weight_of(contexts.operation)
                tops += [(weight, contexts.only(slice(k, k + 1))) for k, weight in enumerate(weights)]
        goals = 0
        for _, top in sorted(tops, key=lambda top: top[0])[: 8 * self._breadth.goals]:
            if (
                (goal := top.inner_goal(bank, self._goal))
                and _identity(goal) not in seen
                and _is_new(goal, self._goal)
            ):
                seen.add(_identity(goal))
                yield from self._below(top, goal)
                if (goals := goals + 1) >= self._breadth.goals:
                    return

    def _below(self, top: Contexts, goal: Wanted) -> Iterator[Answer]:
        bank, matcher = self.bank, Matcher(self.bank, self._singles, goal)
        simple = [x for x in self._fitting(3, goal) if x.size <= TYPICAL_SIZE]
        for contexts in self._contexts(simple, 1 if goal.is_bool else 0.1):
            room, pairs = (
                self._room(top.operation, contexts.operation),
                self._breadth.pairs // (1 if goal.is_bool else 6),
            )
            contexts = contexts.viable(bank, goal)
            if matches := list(islice(matcher.matches(contexts, room, pairs), 500)):
                chosen, rows = np.array(matches).T
                inner = contexts.only(chosen).on(bank.values)(bank.values[:, rows])
                wrong = self._goal.misses(top.on(bank.values)(inner), slice(None)).any(axis=0)
                for k, row in np.array(matches)[~wrong][:MOST_HITS]:
                    yield top.term(bank, 0, contexts.term(bank, k, bank.answer(row)))

    def _longer(self) -> Iterator[Answer]:
        """Two terms under one instruction, and terms of two instructions."""
        bank, growth, singles = self.bank, self._breadth.growth, self._singles
        solvable = (x for x in self._contexts(self._fitting(3, self._goal)) if x.operation.solver(x.position))
        forks = [
            self._around_terms(x, self._share(x.operation, 2 * growth)).viable(bank, self._goal)
            for x in solvable
            if len(x.others)
        ]
        yield from self._filled(forks, singles, 0.3)
        batches = []
        for operation, position, others, _ in self._contexts(self._fitting(3)):
            rows = self._terms_for(operation, position)
            choice, term = triangle_pairs(
                others.shape[1], len(rows), self._share(operation, growth) // len(operation.positions)
            )
            operands = list(others[:, choice])
            batches.append(
                self._batch(operation, np.array([*operands[:position], rows[term], *operands[position:]]))
            )
        yield from self._filled(
            [*self._last, *(x for x in forks if x.needs is not None)], bank.add(batches), 0.5
        )

    def _terms_for(self, operation: Operation, position: int) -> Array:
        hole, singles = operation.holes[position], self._singles
        fits = self.bank.is_bool[singles.start : singles.stop] == (hole.variable.type is bool_)
        return np.flatnonzero(fits & (not hole.is_constant)) + singles.start

    def _around_terms(self, contexts: Contexts, most: int) -> Contexts:
        """With a term for one of the other operands."""
        operation, position, plain, _ = contexts
        parts = [plain[:, :0]]
        for k, own in enumerate(plain if plain.size else ()):
            rest, rows = plain[:, own == own[0]], self._terms_for(operation, k + (k >= position))
            choice, term = triangle_pairs(rest.shape[1], len(rows), most // len(plain))
            parts.append(rest[:, choice])
            parts[-1][k] = rows[term]
        return Contexts(operation, position, np.concatenate(parts, axis=1))


def _is_exact(contexts: Contexts) -> bool:
    solver = contexts.operation.solver(contexts.position)
    return bool(solver and solver.is_exact and len(contexts.others))


def _identity(goal: Wanted) -> tuple[bytes, bytes, bool]:
    return (
        goal.values.tobytes(),
        np.broadcast_to(goal.masks, len(goal.values)).astype(np.uint32).tobytes(),
        goal.is_bool,
    )


def _is_new(inner: Wanted, outer: Wanted) -> bool:
    """Whether it lets through something that the outer goal doesn't, as `x & -1` would not."""
    return (
        inner.is_bool != outer.is_bool
        or not np.array_equal(inner.values, outer.values)
        or bool(np.any(outer.masks & ~np.uint32(inner.masks)))
    )
