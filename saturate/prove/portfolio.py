"""Tries each prover in turn, in rounds of growing length."""

from collections.abc import Callable, Iterator
from functools import partial

from saturate.ir.expr import postorder
from saturate.prove import cases, testing
from saturate.prove.bitvectors import Assignment, by_bit_vectors
from saturate.prove.budget import Budget
from saturate.prove.cuts import generalized
from saturate.prove.double_rounding import rounded_once
from saturate.prove.error_bounds import by_error_bounds, is_a_float_quotient
from saturate.prove.goal import Goal, is_approximate
from saturate.prove.integers import by_integers
from saturate.prove.one_bit import of_one_bit
from saturate.prove.rounding import by_rounding
from saturate.prove.specified import is_normal, throughout, touched_floats, unflushed, with_flushes
from saturate.prove.verdict import DOUBLE_ROUNDING, ERROR_BOUNDS

type Outcome = str | Assignment | None
"""The method of a proof, or a counterexample, or nothing."""
type Method = Callable[[Budget], bool | Assignment]

FIRST_ROUND, GROWTH = 0.08, 5
AT_ONCE = 0.005
"""Exhaustion that takes less than this comes before the solvers."""
MAX_SPLITS = 4
MAX_ARITHMETIC_NODES = 1500


def decide(goal: Goal, budget: Budget, splits: int = MAX_SPLITS, favourite: str = "") -> Outcome:
    """The name of the method that proves the goal, or a counterexample, or None if the budget runs out.

    `splits` is how many times over it may split into cases. The method named `favourite` goes first.
    """
    if goal.is_trivial:
        return "normal form"
    if any(node.type.is_storage for node in goal.nodes):
        plain, images = goal.without_storage()
        outcome = decide(plain, budget, splits, favourite)
        return {x: outcome.get(y, 0) for x, y in images.items()} if isinstance(outcome, dict) else outcome
    # The others know nothing of `rcp`. One of them would end the rounds with a counterexample that is none.
    if is_a_float_quotient(goal) and by_error_bounds(goal, budget.part(budget.left / 2)):
        return ERROR_BOUNDS
    if (parts := list(rounded_once(goal))) and all(
        isinstance(decide(part, budget.part(budget.left / 2), splits), str) for part in parts
    ):
        return DOUBLE_ROUNDING
    seconds, round_, open_cases = FIRST_ROUND, 0, None
    seconds_to_exhaust: float | None = testing.seconds_to_exhaust(goal)
    while not budget.is_spent():
        affordable = min(seconds * GROWTH if round_ else AT_ONCE, budget.left)
        if seconds_to_exhaust is not None and seconds_to_exhaust < affordable:
            seconds_to_exhaust = None
            if found := testing.by_exhaustion(goal, budget):
                return "exhaustion" if found is True else found
        for name, method in sorted(_methods(goal, round_), key=lambda entry: entry[0] != favourite):
            if found := not budget.is_spent() and method(budget.part(seconds)):
                return name if found is True else _confirmed(goal, found)
        if round_ == 0 and splits and not budget.is_spent():
            open_cases = cases.split(goal, budget.part(1))
        seconds, round_ = seconds * GROWTH, round_ + 1
        if open_cases is not None and _work_through(open_cases, budget, 2 * seconds, splits - 1):
            return "cases"
    return None


def decide_with_flushing(goal: Goal, budget: Budget) -> Outcome:
    """The goal must hold even on a target that flushes the subnormals of its right side."""
    meets_none = Goal.implication(goal.assumptions, *throughout([goal.right], unflushed))
    if isinstance(decide(meets_none, budget.part(budget.left / 3)), str):
        return decide(goal, budget)
    suspects = set()
    for value in dict.fromkeys(x for node in postorder([goal.right]) for x in touched_floats(node)):
        is_safe = not budget.is_spent() and decide(
            Goal.implication(goal.assumptions, is_normal(value)), budget.part(0.3)
        )
        if not isinstance(is_safe, str):
            suspects.add(value)
    found = decide(Goal.of(goal.left, with_flushes(goal.right, suspects), goal.assumptions), budget)
    if not isinstance(found, dict):
        return found
    if seen := testing.counterexample(goal, testing.as_lanes(found, goal.variables), may_flush=True):
        return seen
    unflushed_outcome = decide(goal, budget)
    return unflushed_outcome if isinstance(unflushed_outcome, dict) else None


def _methods(goal: Goal, round_: int) -> Iterator[tuple[str, Method]]:
    is_small, is_hard = len(goal.nodes) <= MAX_ARITHMETIC_NODES, any(map(cases.is_hard, goal.nodes))
    arithmetic = {node.type.is_float for node in goal.nodes if node.op.name in ("add", "sub", "mul", "fma")}
    integers = "integers", partial(by_integers, goal, seed=round_)
    if is_small and is_hard:
        yield integers
    if is_small and True in arithmetic:
        yield "rounding", partial(by_rounding, goal, seed=round_)
    for simplify in (generalized, of_one_bit):
        if stronger := simplify(goal):
            yield "bit-vectors", partial(_proves, stronger)
    yield "bit-vectors", partial(by_bit_vectors, goal)
    if is_small and not is_hard and False in arithmetic:
        yield integers


def _proves(stronger: Goal, budget: Budget) -> bool:
    return by_bit_vectors(stronger, budget) is True


def _confirmed(goal: Goal, found: Assignment) -> Assignment | None:
    """The solver's counterexample, unless it rests on values that the solver made up for an approximation."""
    seen = testing.counterexample(goal, testing.as_lanes(found, goal.variables))
    return seen or (None if any(map(is_approximate, goal.nodes)) else found)


def _work_through(open_cases: list[Goal], budget: Budget, seconds_each: float, splits: int) -> bool:
    """Removes the cases that it proves, and stops at the first that it doesn't."""
    method = ""
    while open_cases:
        outcome = decide(open_cases[-1], budget.part(seconds_each), splits, method)
        if not isinstance(outcome, str):
            return False
        method = outcome
        open_cases.pop()
    return True
