"""Proofs within a number of steps. They come out the same in every run, as proofs within a time don't."""

import math

from saturate.prove import testing
from saturate.prove.bitvectors import MOST_GATES_IN_PROCESS, Assignment, Script, gates
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal
from saturate.prove.solvers import Question, ask_bitwuzla
from saturate.system.deadline import checkpoint, seconds_left

STEP_SECONDS = 1e-5
"""Roughly."""
GATES_A_STEP = 30
AT_ONCE = 500
"""Running every input comes first if it takes no more steps than this."""


def decided_in_steps(goal: Goal, most: int) -> tuple[bool | Assignment, int]:
    """True if a goal on integers holds, False if that stays open, or a counterexample; and its steps."""
    if goal.is_trivial:
        return True, 0
    to_exhaust, size = testing.seconds_to_exhaust(goal) / STEP_SECONDS, sum(map(gates, goal.nodes))
    outcome: bool | Assignment = False
    steps = 0
    if to_exhaust > AT_ONCE and size <= MOST_GATES_IN_PROCESS:
        outcome, steps = _by_solver(goal, min(most, to_exhaust))
        steps += size // GATES_A_STEP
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
