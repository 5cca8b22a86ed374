"""Lists the short instruction sequences that give the wanted values on the sample lanes.

It meets in the middle. Forwards, a bank holds terms of one instruction and then of two. Backwards, a
*context* is a last instruction with one operand open. Most contexts can't give the wanted values with any,
and some allow only one, which is looked up. Only the rest are run on the bank, a lane at a time.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from saturate.ir.numerics import Array
from saturate.ir.signless import number
from saturate.ir.types import bool_, u32
from saturate.machine.search.bank import Bank, Batch, hashes, lightest
from saturate.machine.search.breadth import Breadth
from saturate.machine.search.probes import Partial
from saturate.machine.search.question import Answer, Question, Samples, Term
from saturate.machine.search.vocabulary import OUT_OF_LIMITS, Hole, Operation
from saturate.system.deadline import checkpoint

LIKELY_CONSTANTS, CONSTANTS = 18, 200
"""The first are tried everywhere, the others only as one operand of a single instruction."""
TYPICAL_SIZE = 4
"""An instruction whose meaning has more operators gets fewer tries."""
CALL_WORK = 4000
"""What starting a NumPy call takes, in values that it could have computed meanwhile."""
CHUNK = 1 << 16
MOST_HITS = 6
"""From one scan."""


class Contexts(NamedTuple):
    operation: Operation
    position: int
    others: Array
    """For each other operand, its row in each context."""
    goals: Array | None = None
    """For each lane, the only operand that would do in each context."""

    def only(self, chosen: Array | slice) -> "Contexts":
        return self._replace(
            others=self.others[:, chosen], goals=None if self.goals is None else self.goals[:, chosen]
        )


class Enumeration:
    def __init__(
        self, question: Question, samples: Samples, operations: Sequence[Operation], breadth: Breadth
    ) -> None:
        self.work = 0
        self._breadth, self._limit, self._demanded = breadth, np.array(question.limit), question.demanded
        self._is_bool, self._wanted = question.value.type is bool_, samples.wanted[samples.lanes]
        self._operations = [x for x in operations if (x.usage <= self._limit).all()]
        constants, count = samples.constants(CONSTANTS), len(question.atoms)
        values = np.empty((len(samples.lanes), count + len(constants)), np.uint32)
        values[:, :count] = np.array([samples.of(x)[samples.lanes] for x in question.atoms]).T
        values[:, count:] = [x.bits or 0 for x in constants]
        weights = np.append(np.zeros(count), 1 + np.log2(1 + np.arange(len(constants)) / 3))
        self._bank = Bank([*question.atoms, *constants], values, weights, len(question.limit))
        self._atoms, self._likely = range(len(weights)), np.arange(count + LIKELY_CONSTANTS)
        self._first_constant = count
        self._least = np.min([x.usage for x in self._operations] or [self._limit], axis=0)

    def up_to(self, length: int) -> Iterator[list[Answer]]:
        """The answers of no instruction, then of one, two and about three."""
        bank = self._bank
        same = ((bank.values & self._demanded) == self._wanted[:, None]).all(axis=0)
        yield [bank.answer(int(row)) for row in np.flatnonzero(same & (bank.is_bool == self._is_bool))]
        contexts = [self._viable(x) for x in self._contexts(self._last(1))]
        yield [*self._completed(contexts, self._atoms), *self._with_solved_constants(contexts)]
        if length < 2 or not self._last(2):
            return
        singles = bank.add([self._batch(x, self._choices(x)) for x in self._last(2, any_type=True)])
        with_terms = [self._viable(x) for x in self._contexts(self._last(2), singles)]
        yield [*self._completed(contexts, singles), *self._with_solved_constants(with_terms)]
        if length < 3 or not self._last(3):
            return
        yield list(self._completed(with_terms, singles))
        grown = [self._grown(x, singles) for x in self._contexts(self._last(3, any_type=True))]
        yield list(self._completed(contexts, bank.add(grown)))

    def _last(self, length: int, any_type: bool = False) -> list[Operation]:
        """The operations that can end a sequence of that length, or be any part of one."""
        fitting = (x for x in self._operations if (x.usage + (length - 1) * self._least <= self._limit).all())
        return [x for x in fitting if any_type or x.is_bool == self._is_bool]

    def _share(self, operation: Operation, amount: int) -> int:
        return int(amount * min(TYPICAL_SIZE / operation.size, 1) ** 1.5) + 1

    def _spend(self, operation: Operation, values: int) -> None:
        self.work += operation.size * (values + CALL_WORK)

    def _domain(self, hole: Hole, rows: Array | range) -> Array:
        rows = np.asarray(rows)
        fits = self._bank.is_bool[rows] == (hole.variable.type is bool_)
        if hole.is_constant:
            fits &= (self._first_constant <= rows) & (rows < len(self._atoms))
        result: Array = rows[fits]
        return result

    def _choices(self, operation: Operation, without: int | None = None, most: int = 0) -> Array:
        """Likely rows for the operands, or for all but one."""
        kept = [k for k in range(len(operation.holes)) if k != without]
        domains = [self._domain(operation.holes[k], self._likely) for k in kept]
        swaps = tuple((kept.index(a), kept.index(b)) for a, b in operation.swaps if without not in (a, b))
        weights = tuple(tuple(self._bank.weights[rows].tolist()) for rows in domains)
        chosen = lightest(weights, swaps, most or self._share(operation, self._breadth.choices))
        rows = np.array([x[k] for x, k in zip(domains, chosen, strict=True)], int).reshape(chosen.shape)
        return rows if without is not None else rows[:, (rows < self._first_constant).any(axis=0)]

    def _contexts(self, operations: Sequence[Operation], terms: range | None = None) -> Iterator[Contexts]:
        """With atoms and constants for the other operands, or with one of the terms among them."""
        for operation in operations:
            checkpoint()
            for position in operation.positions:
                if terms is None:
                    yield Contexts(operation, position, self._choices(operation, position))
                elif len(operation.holes) > 1 and operation.solver(position):
                    yield Contexts(operation, position, self._around_terms(operation, position, terms))

    def _around_terms(self, operation: Operation, position: int, terms: range) -> Array:
        holes = [hole for k, hole in enumerate(operation.holes) if k != position]
        most, parts = self._share(operation, self._breadth.growth) // len(holes), []
        plain = self._choices(operation, position)
        for k, hole in enumerate(holes):
            rest = np.delete(plain[:, plain[k] == plain[k, :1]], k, axis=0) if plain.size else plain[1:]
            rows = self._domain(hole, terms)
            choice, term = self._lightest_pairs(rest, rows, most)
            parts.append(np.insert(rest[:, choice], k, rows[term], axis=0))
        return np.concatenate(parts, axis=1)

    def _lightest_pairs(self, choices: Array, rows: Array, most: int) -> tuple[Array, Array]:
        """About `most` pairs of a choice and a row: the earlier a choice, the more rows it gets."""
        counts = _triangle(choices.shape[1], len(rows), most)
        choice = np.repeat(np.arange(len(counts)), counts)
        return choice, np.arange(len(choice)) - np.repeat(np.cumsum(counts) - counts, counts)

    def _batch(self, operation: Operation, rows: Array) -> Batch:
        rows = rows[:, (self._bank.usage[rows].sum(0) + operation.usage + self._least <= self._limit).all(1)]
        values = operation(*[self._bank.values.take(each, axis=1) for each in rows])
        self._spend(operation, 3 * values.size)
        within = (values != OUT_OF_LIMITS).all(axis=0) if operation.has_limits else slice(None)
        return Batch(operation, rows[:, within], values[:, within])

    def _grown(self, contexts: Contexts, terms: range) -> Batch:
        operation, position, others, _ = contexts
        rows = self._domain(operation.holes[position], terms)
        most = self._share(operation, self._breadth.growth) // len(operation.positions)
        choice, term = self._lightest_pairs(others, rows, most)
        return self._batch(operation, np.insert(others[:, choice], position, rows[term], axis=0))

    def _viable(self, contexts: Contexts) -> Contexts:
        """Those in which some operand gives the wanted value, in each lane."""
        operation, position = contexts[:2]
        if not (solver := operation.solver(position)):
            return contexts
        for lanes in [slice(None)] if solver.is_exact else [slice(4), slice(4, None)]:
            if not contexts.others.size and len(operation.holes) > 1:
                break
            values, wanted = self._bank.values[lanes], self._wanted[lanes, None]
            partial = Partial(operation, position, [values.take(rows, axis=1) for rows in contexts.others])
            guesses = [probe(partial, wanted) for probe in solver.probes]
            self._spend(
                operation, (len(guesses) + len(solver.constants)) * len(wanted) * contexts.others.shape[1]
            )
            if solver.is_exact:
                return contexts._replace(goals=guesses[0] & self._demanded)
            works = np.zeros((len(wanted), contexts.others.shape[1]), bool)
            for guess in guesses:
                works |= self._counted(partial(guess)) == wanted
            if len(solver.constants):
                works |= (self._counted(partial(solver.constants[:, None, None])) == wanted).any(axis=0)
            contexts = contexts.only(works.all(axis=0))
        return contexts

    def _counted(self, values: Array) -> Array:
        return values if self._demanded == u32.mask else values & self._demanded

    def _with_solved_constants(self, all_contexts: Sequence[Contexts]) -> Iterator[Answer]:
        for contexts in all_contexts:
            goals, hole = contexts.goals, contexts.operation.holes[contexts.position]
            if goals is not None and hole.variable.type is u32:
                for k in np.flatnonzero((goals == goals[0]).all(axis=0))[:MOST_HITS]:
                    yield self._term(contexts, k, number(int(goals[0, k]), u32))

    def _term(self, contexts: Contexts, k: int, operand: Answer) -> Term:
        others = list(map(self._bank.answer, contexts.others[:, k]))
        return Term(contexts.operation, (*others[: contexts.position], operand, *others[contexts.position :]))

    def _completed(self, all_contexts: Sequence[Contexts], among: range) -> Iterator[Answer]:
        """The contexts with a row from that range as their open operand."""
        bank = self._bank
        values = self._counted(bank.values[:, among.start : among.stop])
        known = hashes(values) + bank.is_bool[among.start : among.stop]
        order = np.argsort(known, kind="stable")
        known = known[order]
        # A lane sorts out the most where the wanted value is rare.
        lanes = np.argsort((values == self._wanted[:, None]).sum(axis=1), kind="stable")
        self.work += 4 * values.size
        domains: dict[tuple[Hole, bytes], Array] = {}
        for contexts in all_contexts if len(among) else ():
            operation, hole = contexts.operation, contexts.operation.holes[contexts.position]
            if not contexts.others.shape[1]:
                continue
            checkpoint()
            if contexts.goals is not None:
                wanted = hashes(contexts.goals) + (hole.variable.type is bool_)
                places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
                chosen = np.flatnonzero(known[places] == wanted)
                rows = order[places[chosen]] + among.start
                self._spend(operation, contexts.goals.size)
            else:
                if (key := (hole, operation.usage.tobytes())) not in domains:
                    rows = self._domain(hole, among)
                    domains[key] = rows[(bank.usage[rows] + operation.usage <= self._limit).all(axis=1)]
                chosen, rows = self._scanned(contexts, domains[key], lanes)
            for k, row in zip(chosen[:MOST_HITS], rows, strict=False):
                if not hole.is_constant or self._first_constant <= row < len(self._atoms):
                    yield self._term(contexts, k, bank.answer(row))

    def _scanned(self, contexts: Contexts, rows: Array, lanes: Array) -> tuple[Array, Array]:
        """The contexts and rows that give the wanted values together."""
        operation, position, others, _ = contexts
        counts = _triangle(others.shape[1], len(rows), self._share(operation, self._breadth.pairs))
        line, found, start = self._bank.values[lanes[0]], [np.zeros((2, 0), int)], 0
        operands = line[rows]
        while start < len(counts) and counts[start]:
            end = start + max(CHUNK // counts[start], 1)
            partial = Partial(operation, position, [line[each[start:end], None] for each in others])
            right = self._counted(partial(operands[None, : counts[start]])) == self._wanted[lanes[0]]
            self._spend(operation, right.size)
            found.append(np.array(np.divmod(np.flatnonzero(right) + start * counts[start], counts[start])))
            start = end
        chosen, places = np.concatenate(found, axis=1)
        rows, done = rows[places], 1
        while len(rows) and done < len(lanes):
            some = lanes[done : done + max(1, 4 * CALL_WORK // len(rows))]
            values = self._bank.values[some] if len(some) == 1 else self._bank.values
            line_of = slice(None) if len(some) == 1 else some[:, None]
            partial = Partial(operation, position, [values[line_of, each[chosen]] for each in others])
            right = (self._counted(partial(values[line_of, rows])) == self._wanted[some, None]).all(axis=0)
            self._spend(operation, 8 * len(rows) * len(some))
            chosen, rows, done = chosen[right], rows[right], done + len(some)
        return chosen, rows


def _triangle(choices: int, rows: int, most: int) -> Array:
    """How many rows each choice gets if there may be about `most` pairs. The k-th gets 1/k of the first's."""
    if choices * rows <= most:
        return np.full(choices, rows)
    shares = 1 / np.arange(1, choices + 1)
    scale = most / shares.sum()
    for _ in range(3):  # what the first choices can't take goes to the others
        scale *= most / np.minimum(scale * shares, rows).sum()
    return np.minimum(scale * shares, rows).astype(int)
