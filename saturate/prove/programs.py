"""Proving that a program computes what another does."""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_not
from typing import NoReturn

import numpy as np

from saturate.ir.evaluate import run_specified
from saturate.ir.expr import Expr, postorder
from saturate.ir.numerics import Array
from saturate.ir.sampling import bounds, same_values
from saturate.ir.types import DType, bool_
from saturate.prove import testing, tolerance
from saturate.prove.bitvectors import Assignment
from saturate.prove.budget import Budget
from saturate.prove.contraction import uncontracted
from saturate.prove.goal import TRUE, Goal, normalized
from saturate.prove.portfolio import MAX_ARITHMETIC_NODES, decide_with_flushing
from saturate.prove.reals import by_reals
from saturate.prove.specified import settled, specified, throughout
from saturate.prove.sweeping import Sweeper
from saturate.prove.testing import Lanes
from saturate.prove.verdict import Counterexample, Verdict, combined

PROGRAM_SECONDS = 10.0
MIN_LANES, QUICK_LANES, THOROUGH_LANES = 64, 2048, 1 << 14
THOROUGH_ROUNDS = 8
MAX_BYTES = 1 << 27

NAME = "program"


class Refuted(Exception):
    def __init__(self, counterexample: Counterexample) -> None:
        self.counterexample = counterexample


class ProgramClaims:
    """The claims `left[k] == right[k]`: one for each output, then one for each obligation, against TRUE."""

    def __init__(
        self,
        reference: Sequence[Expr],
        candidate: Sequence[Expr],
        obligations: Sequence[Expr],
        licences: frozenset[str],
    ) -> None:
        if [x.type.signless for x in reference] != [x.type.signless for x in candidate]:
            raise ValueError("the two programs' outputs differ in number or type")
        self.outputs = len(reference)
        self.types: list[DType] = [x.type for x in reference] + [bool_] * len(obligations)
        self.left = normalized([*reference, *[TRUE] * len(obligations)])
        self.right = normalized([*candidate, *obligations])
        self.is_over_reals = bool(licences - {"native", "contract"})
        self.caveats: tuple[str, ...] = ()
        if "contract" in licences and not self.is_over_reals:
            given, self.right = self.right, normalized(uncontracted(self.right, self.left))
            if any(map(is_not, given, self.right)):
                self.caveats = ("a product that was fused into a sum counts as if it had been rounded",)
        self.nodes = postorder([*self.left, *self.right])
        self.variables = [node for node in self.nodes if node.name is not None]
        self.may_round_otherwise = self._on_floats() if licences - {"native"} else set()
        self.rounds_otherwise: set[int] = set()
        self.tested = 0

    def _on_floats(self) -> set[int]:
        """The outputs that depend on a float."""
        inexact = set[Expr]()
        for node in self.nodes:
            if node.type.is_float or not inexact.isdisjoint(node.args):
                inexact.add(node)
        return {k for k in range(self.outputs) if self.left[k] in inexact}

    def lanes_for(self, seconds: float, most: int) -> int:
        affordable = seconds / (6 * testing.seconds_a_lane(self.nodes))
        return max(int(min(most, affordable, MAX_BYTES / 8 / len(self.nodes))), MIN_LANES)

    def test(self, inputs: Lanes, budget: Budget) -> None:
        """Raises Refuted if one of these inputs breaks a claim."""
        lanes, (expected, masks) = testing.count(inputs), run_specified(self.left, inputs)
        everywhere, anywhere = np.ones(lanes, bool), np.zeros(lanes, bool)
        for mask in masks[: self.outputs]:
            everywhere, anywhere = everywhere & mask, anywhere | mask
        self.tested += int(anywhere.sum())
        masks[self.outputs :] = [everywhere] * (len(masks) - self.outputs)
        differing: dict[int, Array] = {}
        for world in testing.worlds(self.nodes, may_flush=True):
            values = testing.run_all(self.right, inputs, world)
            for k, right in enumerate(self.right):
                fails = np.broadcast_to(masks[k] & ~same_values(expected[k], values[right]), lanes)
                if fails.any() and k in self.may_round_otherwise:
                    differing.setdefault(k, fails)
                elif fails.any():
                    values[self.left[k]], got = expected[k], values[right]
                    lane = int(fails.argmax())
                    found = testing.assignment(values, [*self.variables, self.left[k]], lane)
                    self._refute(
                        k, found, found[self.left[k]], testing.assignment({right: got}, [right], lane)[right]
                    )
        self.rounds_otherwise.update(differing)
        for k in differing:
            if not budget.is_spent() and (
                beyond := tolerance.beyond_rounding(Goal(self.left[k], self.right[k]), inputs, masks[k])
            ):
                self._refute(k, beyond, beyond[self.left[k]], beyond[self.right[k]])

    def _refute(self, k: int, found: Assignment, left: int, right: int) -> NoReturn:
        where = f"output {k}" if k < self.outputs else f"obligation {k - self.outputs}"
        inputs = {
            x: found.get(x, bounds(x)[0] & x.type.mask)
            for x in postorder([self.left[k], self.right[k]])
            if x.name is not None
        }
        raise Refuted(Counterexample.of(inputs, left, right, self.types[k], where))

    def prove(self, inputs: Lanes, budget: Budget) -> list[Verdict]:
        sweeper = Sweeper(self.left, inputs)
        forms = sweeper.merged(self.right, budget.part(budget.left / 2))
        methods = {
            k: "sweeping" if form is not self.right[k] else "normal form"
            for k, form in enumerate(forms)
            if form is self.left[k]
        }
        # Each claim first gets a short turn, so that a hard one doesn't starve the others.
        for share in (4, 1):
            waiting = [k for k in range(len(forms)) if k not in methods]
            for done, k in enumerate(waiting):
                part = budget.part(max(budget.left / (len(waiting) - done) / share, 0.1))
                if not part.is_spent() and (
                    method := self._prove_one(k, forms[k], sweeper, part, share == 1)
                ):
                    methods[k] = method
        proved = [
            Verdict(NAME, "proved", method)
            for method in {*methods.values(), *sweeper.methods} - {"normal form"}
        ]
        if len(methods) == len(forms):
            return proved or [Verdict(NAME, "proved", "normal form")]
        is_loose = not self.rounds_otherwise.issubset(methods)
        progress = f"{len(methods)} of {len(forms)} outputs and obligations proved"
        return [Verdict(NAME, "tested", f"{progress}; to a tolerance" if is_loose else progress)]

    def _prove_one(
        self, k: int, form: Expr, sweeper: Sweeper, budget: Budget, is_last_turn: bool
    ) -> str | None:
        left, right = self.left[k], self.right[k]
        if (
            self.is_over_reals
            and k in self.may_round_otherwise
            and len(postorder([left, right])) <= MAX_ARITHMETIC_NODES
        ):
            goal = Goal.of(left, right, throughout([left], settled))
            if by_reals(goal, budget.part(budget.left / 2)):
                return "reals"
        if k not in self.rounds_otherwise and sweeper.refines(left, form, budget.part(budget.left / 2)):
            return "sweeping"
        if k in self.may_round_otherwise or not is_last_turn or budget.is_spent():
            return None
        goal = Goal.of(left, right, throughout([left] if k < self.outputs else self.left, specified))
        outcome = decide_with_flushing(goal, budget)
        if isinstance(outcome, dict):
            self._refute(k, outcome, outcome[goal.left], outcome[goal.right])
        return outcome


def equivalent(
    reference: Sequence[Expr],
    candidate: Sequence[Expr],
    obligations: Sequence[Expr] = (),
    licences: frozenset[str] = frozenset(),
    seconds: float = PROGRAM_SECONDS,
) -> Verdict:
    """Whether each output of the candidate equals the reference's wherever that is specified.

    The obligations are bools that must hold wherever all of the reference is specified. Under `contract`
    products may have been fused into sums; under the licences of fast math, floats may round in any way.
    `seconds` is time on the clock.
    The caller spells out native approximations, such as `approx_div`, in the reference as in the candidate.
    """
    budget = Budget.of(seconds, seconds)
    comparison = ProgramClaims(reference, candidate, obligations, licences)
    try:
        inputs = testing.draw(comparison.nodes, comparison.lanes_for(seconds / 10, QUICK_LANES))
        comparison.test(inputs, budget)
        verdicts = (
            comparison.prove(inputs, budget.part(0.85 * budget.left))
            if not budget.is_spent()
            else [Verdict(NAME, "tested", "no time for a proof")]
        )
        for seed in range(1, THOROUGH_ROUNDS + 1):
            if verdicts[0].status == "proved" or budget.left < seconds / 20:
                break
            lanes = comparison.lanes_for(budget.left / 2, THOROUGH_LANES)
            comparison.test(testing.draw(comparison.nodes, lanes, seed), budget)
    except Refuted as refuted:
        verdicts = [Verdict(NAME, "refuted", "counterexample", 0, refuted.counterexample)]
    verdicts[0] = replace(verdicts[0], caveats=comparison.caveats)
    return combined(NAME, verdicts, comparison.tested, comparison.nodes)
