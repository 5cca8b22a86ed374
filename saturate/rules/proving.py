"""Proving rules, at every type that they apply to."""

import math
from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.expr import Expr, postorder
from saturate.ir.functions import select
from saturate.ir.signless import signless
from saturate.prove import testing, tolerance
from saturate.prove.bitvectors import Assignment, BitVectorSolver
from saturate.prove.budget import Budget
from saturate.prove.fusion import before_fusing
from saturate.prove.goal import Goal, is_approximate, normalized
from saturate.prove.portfolio import decide, decide_with_flushing
from saturate.prove.reals import by_reals
from saturate.prove.specified import specified, throughout
from saturate.prove.testing import Lanes
from saturate.prove.verdict import Counterexample, Verdict, combined
from saturate.rules.rule import REFINING_STAGES, Instance, Rule

RULE_SECONDS = 60.0
QUICK_LANES, THOROUGH_LANES = 512, 1 << 15
THOROUGH_SECONDS = 0.03
LONG_SHOT_SECONDS = 1.0
"""For a prover that answers such a goal at once or hardly ever."""
NEVER_HOLDS = "its condition can never hold"
ROUNDING_OTHERWISE = frozenset({"reassoc", "afn"})
"""The licences under which a rule is proved over the reals. Only fast math grants them."""
FUSION_ONLY = "`contract` allows fusing a product into a sum, and no more"


class UnfusedExample(Counterexample):
    """Inputs on which a rule's sides differ after the fusions on its right side are undone."""

    def __str__(self) -> str:
        return f"{FUSION_ONLY}; yet with nothing fused, and {super().__str__()}"


def only_fuses(rule: Rule) -> bool:
    return "contract" in rule.licences and rule.licences.isdisjoint(ROUNDING_OTHERWISE)


class Case:
    """One instance of a rule on its way to a verdict."""

    def __init__(self, rule: Rule, instance: Instance) -> None:
        self.rule, self.instance = rule, instance
        # A bare variable has no operator that leaves anything unspecified, so its rule is an equality.
        self.refines = rule.stage in REFINING_STAGES and bool(instance.left.args)
        left, right, *conditions = normalized([instance.left, instance.right, *instance.conditions])
        conditions += _licensed(rule.licences, left)
        self.conditions = tuple(normalized(conditions))
        conditions += throughout([left], specified) if self.refines else []
        self.sides = Goal.of(left, right, conditions)
        self.goal = self.sides
        if "nsz" in rule.licences and left.type.is_float:
            self.goal = Goal.of(select(left == 0, 0.0, left), select(right == 0, 0.0, right), conditions)
        self.is_native = (
            "native" in rule.licences and left.type.is_float and any(map(is_approximate, self.goal.nodes))
        )
        self.is_inexact = self.is_native or bool(
            rule.licences & ROUNDING_OTHERWISE and any(node.type.is_float for node in self.goal.nodes)
        )
        self.tested = 0
        self.parents: Lanes = {}
        """Inputs that meet the conditions."""

    def test(self, lanes: int, seed: int) -> Verdict | None:
        """A refutation, if these many inputs show one."""
        goal = self.goal
        inputs = (
            testing.draw_near(self.parents, goal.nodes, lanes, seed)
            if self.parents
            else testing.draw(goal.nodes, lanes, seed)
        )
        met = testing.meeting(goal.assumptions, testing.run_all(goal.assumptions, inputs), lanes)
        if not met.any():
            return None
        self.tested += int(met.sum())
        self.parents = {x: values[met] for x, values in inputs.items()}
        if not self.is_inexact:
            found = testing.counterexample(goal, self.parents, self.refines)
        elif self.is_native:
            found = tolerance.beyond_ulps(goal, self.parents)
        else:
            found = tolerance.beyond_rounding(goal, self.parents)
            if not found and "reassoc" not in self.rule.licences:
                found = tolerance.at_special_values(goal)
        return self._refuted(found, "testing") if found else None

    def can_apply(self, budget: Budget) -> bool:
        """False only if the conditions are proved never to hold."""
        if self.tested:
            return True
        solver = BitVectorSolver(self.conditions, budget, self.goal.variables)
        if answer := solver.is_satisfiable():
            found = {x: solver.bits(x) for x in self.goal.variables}
            self.parents = testing.as_lanes(found, self.goal.variables)
        return answer is not False

    def prove(self, budget: Budget) -> Verdict:
        left, right = (
            {node.op for node in postorder([side]) if is_approximate(node)}
            for side in (self.goal.left, self.goal.right)
        )
        if right - left and not self.is_inexact:  # it rests on the accuracy of an unknown function
            budget = budget.part(LONG_SHOT_SECONDS)
        exactly = decide_with_flushing if self.refines else decide
        outcome = self._over_the_reals(budget) if self.is_inexact else exactly(self.goal, budget)
        if isinstance(outcome, str):
            return Verdict(self.rule.name, "proved", outcome)
        if outcome:
            return self._refuted(outcome, "search")
        lanes = min(THOROUGH_LANES, int(THOROUGH_SECONDS / testing.seconds_a_lane(self.goal.nodes)))
        for seed in (1, 2):
            if refutation := self.test(max(lanes, QUICK_LANES), seed):
                return refutation
        how = "to a tolerance" if self.is_inexact else "no proof"
        return Verdict(self.rule.name, "tested", f"{how} at {self._types}")

    def _over_the_reals(self, budget: Budget) -> str | Assignment | None:
        if by_reals(self.sides, budget.part(min(budget.left / 2, LONG_SHOT_SECONDS))):
            return "reals"
        outcome = decide(self.goal, budget.part(LONG_SHOT_SECONDS))
        return outcome if isinstance(outcome, str) else None

    @property
    def _types(self) -> str:
        return "/".join(dict.fromkeys(x.type.name for x in self.instance.variables))

    def _refuted(self, found: Assignment, method: str) -> Verdict:
        inputs = {x: found.get(x, 0) for x in self.instance.variables}
        sides = found[self.goal.left], found[self.goal.right]
        shown = Counterexample.of(inputs, *sides, self.instance.left.type, "")
        shown = UnfusedExample(**vars(shown)) if only_fuses(self.rule) else shown
        return Verdict(self.rule.name, "refuted", method, 0, shown)


def _licensed(licences: frozenset[str], left: Expr) -> Iterator[Expr]:
    """What the licences let a rule assume of the values on its left side."""
    for node in postorder([left]):
        if node.type.is_float and node.bits is None:
            if "nnan" in licences:
                yield node == node
            if "ninf" in licences and node.type.format.has_infinities:
                yield abs(node) != math.inf


def _cases(rule: Rule) -> list[Case]:
    """One for each instance that differs from the others in more than its variables' signs."""
    instances: dict[tuple[object, ...], Instance] = {}
    for instance in rule.instances:
        instances.setdefault(_shape(instance), instance)
    return [Case(rule, _unfused(rule, x) if only_fuses(rule) else x) for x in instances.values()]


def _unfused(rule: Rule, instance: Instance) -> Instance:
    """The instance with its fusions undone, in the first way that testing doesn't refute if there is one."""
    readings = [replace(instance, right=right) for right in before_fusing(instance.left, instance.right)]
    return next((each for each in readings if not Case(rule, each).test(QUICK_LANES, 0)), readings[0])


def _shape(instance: Instance) -> tuple[object, ...]:
    roots = signless([instance.left, instance.right, *instance.conditions])
    index = {node: number for number, node in enumerate(postorder(roots))}
    rows = [
        (
            node.op if node.args or node.range else node.type.signless,
            node.bits,
            node.range,
            *map(index.get, node.args),
        )
        for node in index
    ]
    return *rows, *map(index.get, roots)


def prove_rule(rule: Rule, seconds: float = RULE_SECONDS) -> Verdict:
    """Checks a rule at all its types, giving the provers about that much processor time.

    A rule whose condition holds at none of its types is `refuted`, without a counterexample.
    """
    budget, cases = Budget.of(seconds), _cases(rule)
    verdicts = [refutation for case in cases if (refutation := case.test(QUICK_LANES, 0))]
    if not verdicts:
        cases = [case for case in cases if case.can_apply(budget.part(seconds / 4))]
        if not cases:
            return Verdict(rule.name, "refuted", NEVER_HOLDS)
        for number, case in enumerate(cases):
            verdicts.append(case.prove(budget.part(budget.left / min(len(cases) - number, 2))))
            if verdicts[-1].status == "refuted":
                break
    nodes = postorder(side for each in rule.instances for side in (each.left, each.right))
    return combined(rule.name, verdicts, sum(case.tested for case in cases), nodes)
