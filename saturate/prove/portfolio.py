"""Tries each prover in turn, in rounds of growing length."""

from collections.abc import Callable, Iterator
from functools import partial

from saturate.prove import cases, testing
from saturate.prove.bitvectors import Assignment, by_bit_vectors
from saturate.prove.budget import Budget
from saturate.prove.cuts import generalized
from saturate.prove.goal import Goal, is_approximate
from saturate.prove.integers import by_integers
from saturate.prove.rounding import by_rounding

type Outcome = str | Assignment | None
"""The method of a proof, or a counterexample, or nothing."""
type Method = Callable[[Goal, Budget], bool | Assignment]

FIRST_ROUND, GROWTH = 0.1, 5
MAX_SPLITS = 4
MAX_ARITHMETIC_NODES = 1500


def decide(goal: Goal, budget: Budget, splits: int = MAX_SPLITS) -> Outcome:
    if goal.is_trivial:
        return "normal form"
    seconds, round_, open_cases = FIRST_ROUND, 0, None
    has_exhausted = False
    while not budget.is_spent():
        if not has_exhausted and testing.seconds_to_exhaust(goal) < min(
            seconds if round_ else 0.01, budget.left
        ):
            has_exhausted = True
            if found := testing.by_exhaustion(goal, budget):
                return "exhaustion" if found is True else found
        for name, method in _methods(goal, round_):
            found = not budget.is_spent() and method(goal, budget.part(seconds))
            if found is True:
                return name
            if found:
                return _confirmed(goal, found)
        if round_ == 0 and splits:
            open_cases = _split(goal, budget.part(1))
        if open_cases is not None and (
            outcome := _work_through(open_cases, budget, seconds * GROWTH, splits - 1)
        ):
            return outcome
        seconds, round_ = seconds * GROWTH, round_ + 1
    return None


def _methods(goal: Goal, round_: int) -> Iterator[tuple[str, Method]]:
    is_small = len(goal.nodes) <= MAX_ARITHMETIC_NODES
    if is_small and any(map(cases.is_hard, goal.nodes)):
        yield "integers", partial(by_integers, seed=round_)
    if general := generalized(goal):
        yield "bit-vectors", lambda _, budget: by_bit_vectors(general, budget) is True
    has_rounding = any(
        node.type.is_float and node.op.name in ("add", "sub", "mul", "fma") for node in goal.nodes
    )
    if is_small and has_rounding:
        yield "rounding", partial(by_rounding, seed=round_)
    yield "bit-vectors", by_bit_vectors


def _confirmed(goal: Goal, found: Assignment) -> Assignment | None:
    """The solver may choose any function for an approximation, so there NumPy has the last word."""
    seen = testing.counterexample(goal, testing.as_lanes(found, goal.variables))
    return seen or (None if any(map(is_approximate, goal.nodes)) else found)


def _split(goal: Goal, budget: Budget) -> list[Goal] | None:
    ways = (split(goal, budget) for split in (cases.by_value, cases.by_amount, cases.by_sign))
    return next((found for found in ways if found is not None), None)


def _work_through(open_cases: list[Goal], budget: Budget, seconds_each: float, splits: int) -> Outcome:
    """Removes the cases that it proves, and stops at the first that it doesn't."""
    while open_cases:
        if not isinstance(decide(open_cases[-1], budget.part(seconds_each * 2), splits), str):
            return None
        open_cases.pop()
    return "cases"
