"""Answers a question: candidates from the enumeration are tried on many samples, and then proved."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from saturate.ir.expr import Expr
from saturate.ir.signless import signless
from saturate.machine.search.breadth import Breadth
from saturate.machine.search.enumeration import Enumeration
from saturate.machine.search.question import (
    Answer,
    Question,
    Samples,
    demanded_part,
    meaning,
    terms_of,
    usage_of,
)
from saturate.machine.search.vocabulary import Operation
from saturate.prove.bitvectors import Assignment
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import TRUE, Goal

RESTARTS = 4
MOST_TRIED = 40
SAMPLING_WORK, STEP_WORK = 2_000_000, 10_000
"""In the enumeration's unit, which is about a nanosecond."""


def claim(question: Question, answer: Answer) -> Goal:
    limits = list[Expr]()
    left, right = (
        demanded_part(x, question.demanded) for x in (question.value, *signless([meaning(answer, limits)]))
    )
    same = left.type.signless(left) == left.type.signless(right)
    return Goal.of(TRUE, reduce(lambda a, b: a & b, limits, same), question.assumptions)


class Finder:
    """`work` counts what all its searches have done."""

    def __init__(self, operations: Sequence[Operation], breadth: Breadth, proof_steps: int) -> None:
        self._operations, self._breadth, self._proof_steps = operations, breadth, proof_steps
        self.work = 0

    def answer(self, question: Question, length: int, most_work: float) -> Answer | None:
        """The cheapest proved answer among the shortest that it finds."""
        end = self.work + most_work
        self.work += SAMPLING_WORK
        with np.errstate(all="ignore"):
            samples = Samples(question)
            for _ in range(RESTARTS + 1) if samples.count else ():
                lanes = len(samples.lanes)
                enumeration = Enumeration(question, samples, self._operations, self._breadth)
                for candidates in enumeration.up_to(length):
                    self.work, enumeration.work = self.work + enumeration.work, 0
                    if (found := self._proved(question, samples, candidates)) is not None:
                        return found
                    # The lanes were too few to tell terms apart, so the bank may have dropped the right one.
                    if len(samples.lanes) > lanes or self.work >= end:
                        break
                if len(samples.lanes) == lanes or self.work >= end:
                    break
        return None

    def _proved(self, question: Question, samples: Samples, candidates: list[Answer]) -> Answer | None:
        def rank(answer: Answer) -> tuple[float, float, int]:
            usage = usage_of(answer, len(question.limit))
            return max(usage), sum(usage), sum(term.operation.size for term in terms_of(answer))

        limit, faults = np.array(question.limit), dict[int, None]()
        affordable = (x for x in candidates if (usage_of(x, len(limit)) <= limit).all())
        for candidate in sorted(affordable, key=rank)[:MOST_TRIED]:
            if wrong := samples.faults(candidate):
                faults |= dict.fromkeys([] if faults.keys() & wrong else wrong[:1])
                continue
            outcome = self.decided(question, candidate)
            if outcome is True:
                return candidate
            if outcome is False:
                break  # the others are no easier to prove
            samples.add(outcome)
        samples.lanes += [lane for lane in faults if lane not in samples.lanes][:8]
        return None

    def decided(self, question: Question, answer: Answer) -> bool | Assignment:
        outcome, steps = decided_in_steps(claim(question, answer), self._proof_steps)
        self.work += SAMPLING_WORK + STEP_WORK * steps
        return outcome
