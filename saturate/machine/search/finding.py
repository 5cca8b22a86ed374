"""Answers a question: candidates from the enumeration are tried on many samples, and then proved."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from saturate.ir.expr import Expr
from saturate.ir.signless import signless
from saturate.machine.search.breadth import Breadth
from saturate.machine.search.enumeration import Enumeration
from saturate.machine.search.question import (
    Answer,
    Puzzle,
    Samples,
    demanded_part,
    meaning,
    terms_of,
    usage_of,
)
from saturate.machine.search.vocabulary import Operation
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import TRUE, Goal

RESTARTS = 5
MOST_TRIED = 40
SAMPLING_WORK, STEP_WORK = 2_000_000, 10_000
"""In the enumeration's unit, which is about a nanosecond."""


def claim(question: Puzzle, answer: Answer) -> Goal:
    limits = list[Expr]()
    left, right = (
        demanded_part(x, question.demanded) for x in (question.value, *signless([meaning(answer, limits)]))
    )
    same = left.type.signless(left) == left.type.signless(right)
    return Goal.of(TRUE, reduce(lambda a, b: a & b, limits, same), question.assumptions)


class Round(NamedTuple):
    """One pass over one stage of the enumeration."""

    work: int
    next_stage: int | None
    """None if the search is over."""
    answer: Answer | None = None


class Finder:
    """The search for one question's answer, which can be taken up again where it stopped."""

    def __init__(self, rounds: Iterator[Round]) -> None:
        self._rounds = rounds
        self._last = Round(0, 1)

    @property
    def answer(self) -> Answer | None:
        """The cheapest that is proved, of the first stage that has one."""
        return self._last.answer

    def advance(self, last_stage: int, most_work: float) -> int:
        """Goes on until there is an answer, or that stage or so much work is done. Gives the work."""
        work = 0
        while self._last.next_stage and self._last.next_stage <= last_stage and work < most_work:
            self._last = next(self._rounds)
            work += self._last.work
        return work


class Rounds:
    """The same question, operations and budgets always give the same rounds."""

    def __init__(
        self, question: Puzzle, operations: Sequence[Operation], breadth: Breadth, proof_steps: int
    ) -> None:
        self._question, self._operations, self._breadth = question, operations, breadth
        self._proof_steps, self._work, self._is_hopeless = proof_steps, 0, False

    def __iter__(self) -> Iterator[Round]:
        with np.errstate(all="ignore"):
            samples = Samples(self._question)
        stage, restarts_left, enumeration = 1, RESTARTS, None
        yield Round(SAMPLING_WORK, stage if samples.count else None)
        while True:
            lanes, self._work = len(samples.lanes), 0
            with np.errstate(all="ignore"):
                enumeration = enumeration or Enumeration(
                    self._question, samples, self._operations, self._breadth
                )
                answer = self._proved(enumeration.stage(stage), samples)
            work, enumeration.bank.work = int(self._work + enumeration.bank.work), 0
            # If the lanes were too few to tell terms apart, the bank may have dropped the right one.
            if len(samples.lanes) > lanes and restarts_left:
                enumeration, restarts_left = None, restarts_left - 1
            else:
                stage += 1
            yield Round(work, stage if answer is None and not self._is_hopeless else None, answer)

    def _proved(self, candidates: list[Answer], samples: Samples) -> Answer | None:
        question = self._question

        def rank(answer: Answer) -> tuple[float, float, int]:
            usage = usage_of(answer, len(question.limit))
            return max(usage), sum(usage), sum(term.operation.size for term in terms_of(answer))

        limit, faults = np.array(question.limit), dict[int, None]()
        affordable = (x for x in candidates if (usage_of(x, len(limit)) <= limit).all())
        for candidate in sorted(affordable, key=rank)[:MOST_TRIED]:
            if wrong := samples.faults(candidate):
                faults |= dict.fromkeys([] if faults.keys() & wrong else wrong[:1])
                continue
            outcome, steps = decided_in_steps(claim(question, candidate), self._proof_steps)
            self._work += SAMPLING_WORK + STEP_WORK * steps
            if outcome is True:
                return candidate
            if outcome is False:
                self._is_hopeless = True  # the others are no easier to prove
                break
            samples.add(outcome)
        samples.lanes += [lane for lane in faults if lane not in samples.lanes][:8]
        return None
