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
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import TRUE, Goal

RESTARTS = 5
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
    """The search for one question's answer, which can be taken up again where it stopped."""

    def __init__(
        self, question: Question, operations: Sequence[Operation], breadth: Breadth, proof_steps: int
    ) -> None:
        self._question, self._operations, self._breadth = question, operations, breadth
        self._proof_steps, self._restarts_left, self._stage = proof_steps, RESTARTS, 1
        self.answer: Answer | None = None
        """The cheapest that is proved, of the first stage that has one."""
        self.work = SAMPLING_WORK
        with np.errstate(all="ignore"):
            self._samples = Samples(question)
        self._enumeration: Enumeration | None = None
        self._is_over = not self._samples.count

    def advance(self, last_stage: int, most_work: float) -> None:
        """Goes on until there is an answer, that stage is done, or so much more work has been."""
        end, samples = self.work + most_work, self._samples
        while self._stage <= last_stage and self.work < end and not self._is_over:
            lanes = len(samples.lanes)
            with np.errstate(all="ignore"):
                if not self._enumeration:
                    self._enumeration = Enumeration(self._question, samples, self._operations, self._breadth)
                self.answer = self._proved(self._enumeration.stage(self._stage))
            self.work, self._enumeration.bank.work = self.work + self._enumeration.bank.work, 0
            self._is_over |= self.answer is not None
            # If the lanes were too few to tell terms apart, the bank may have dropped the right one.
            if len(samples.lanes) > lanes and self._restarts_left:
                self._enumeration, self._restarts_left = None, self._restarts_left - 1
            else:
                self._stage += 1

    def _proved(self, candidates: list[Answer]) -> Answer | None:
        question, samples = self._question, self._samples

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
            self.work += SAMPLING_WORK + STEP_WORK * steps
            if outcome is True:
                return candidate
            if outcome is False:
                self._is_over = True  # the others are no easier to prove
                break
            samples.add(outcome)
        samples.lanes += [lane for lane in faults if lane not in samples.lanes][:8]
        return None
