"""Proofs within a number of steps. They come out the same in every run, as proofs within a time don't."""

import math
import time

from saturate.prove import testing
from saturate.prove.bitvectors import MOST_GATES_IN_PROCESS, Assignment, Script, gates
from saturate.prove.budget import Budget
from saturate.prove.cases import is_hard
from saturate.prove.goal import Goal
from saturate.prove.integers import by_integers
from saturate.prove.solvers import Question, ask_bitwuzla
from saturate.system.deadline import checkpoint, seconds_left

STEP_SECONDS = 1e-5
"""Roughly."""
GATES_A_STEP = 30
INTEGER_STEPS = 6000
AT_ONCE = 500
"""Running every input comes first if it takes no more steps than this."""


class Counted(Budget):
    """A budget that stays as it is. z3 turns it into steps, so only a deadline can cut it short."""

    def __init__(self, seconds: float, clock_seconds: float) -> None:
        super().__init__(seconds, time.monotonic() + clock_seconds)

    @property
    def left(self) -> float:
        return self.processor_end

    @property
    def patience(self) -> int:
        return max(int(1000 * min(self.left_on_the_clock, 1e6)), 1)

    def part(self, seconds: float) -> Budget:
        return Counted(min(seconds, self.left), self.left_on_the_clock)


def decided_in_steps(goal: Goal, most: int) -> tuple[bool | Assignment, int]:
    """True if a goal on integers holds, False if that stays open, or a counterexample; and its steps."""
    if goal.is_trivial:
        return True, 0
    to_exhaust, size = testing.seconds_to_exhaust(goal) / STEP_SECONDS, sum(map(gates, goal.nodes))
    outcome: bool | Assignment = False
    steps = 0
    if to_exhaust > AT_ONCE and any(map(is_hard, goal.nodes)):
        steps = min(most, INTEGER_STEPS)
        if by_integers(goal, Counted(steps * STEP_SECONDS, seconds_left())):
            return True, steps // 4
    if to_exhaust > AT_ONCE and size <= MOST_GATES_IN_PROCESS:
        outcome, taken = _by_solver(goal, min(most, to_exhaust))
        steps += taken + size // GATES_A_STEP
    if outcome is False and to_exhaust <= max(most, AT_ONCE):
        outcome = testing.by_exhaustion(goal, Budget.of(math.inf, seconds_left()))
        steps += int(to_exhaust)
    checkpoint()
    return outcome, steps


def _by_solver(goal: Goal, most: float) -> tuple[bool | Assignment, int]:
    script = Script(goal.roots)
    for assumption in goal.assumptions:
        script.require(f"(= {script.terms[assumption]} #b1)")
    script.require(f"(distinct {script.terms[goal.left]} {script.terms[goal.right]})")
    terms = [script.patterns[x] for x in goal.variables]
    models = ask_bitwuzla(Question("\n".join(script.lines), terms, 1, math.inf, seconds_left(), most))
    return dict(
        zip(goal.variables, models.values[0], strict=True)
    ) if models.values else models.are_all, models.steps
