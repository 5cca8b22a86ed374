"""The encoding in which floats are real numbers and nothing rounds, for the licences that allow that."""

import itertools
import math
from fractions import Fraction

from saturate.ir.derived import modelled
from saturate.ir.expr import Expr
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal
from saturate.prove.integers import IntegerEncoding
from saturate.prove.polynomial import rational

MAX_LAW_TERMS = 6


class RealEncoding(IntegerEncoding):
    """Assumes that the left side has a real value: no division by zero, no root of a negative number.

    The right side must then have one too.
    """

    def __init__(self, goal: Goal) -> None:
        self._operands: dict[str, list[str]] = {"exp2": [], "log2": []}
        self._has_functions = False
        super().__init__(goal)
        self.facts += self._laws()
        domain = {node: self._domain(node) for node in goal.nodes}
        left, right = (
            [domain[node] for node in Goal(side, side).nodes if domain[node]]
            for side in (goal.left, goal.right)
        )
        self.facts += left
        self.violation = f"(or {self.violation} (not (and true {' '.join(right)})))"

    def _domain(self, node: Expr) -> str:
        if not (node.args and node.type.is_float):
            return ""
        relation = {"div": "distinct", "rcp": "distinct", "sqrt": "<=", "rsqrt": "<", "log2": "<"}
        name = node.op.name.removeprefix("approx_")
        return f"({relation[name]} 0.0 {self.formulas[node.args[-1]]})" if name in relation else ""

    def _laws(self) -> list[str]:
        """The laws of exponents and logarithms, at the terms that occur."""
        powers, logarithms = (terms[:MAX_LAW_TERMS] for terms in self._operands.values())
        laws = [
            f"(and (< 0.0 (exp2 {x})) (= (log2 (exp2 {x})) {x}) (= (* (exp2 {x}) (exp2 (- {x}))) 1.0))"
            for x in powers
        ]
        laws += [f"(=> (< 0.0 {x}) (= (exp2 (log2 {x})) {x}))" for x in logarithms]
        for x, y in itertools.combinations_with_replacement(powers, 2):
            laws.append(f"(= (* (exp2 {x}) (exp2 {y})) (exp2 (+ {x} {y})))")
        for x, y in itertools.combinations_with_replacement(logarithms, 2):
            laws.append(
                f"(=> (and (< 0.0 {x}) (< 0.0 {y})) (= (+ (log2 {x}) (log2 {y})) (log2 (* {x} {y}))))"
            )
        return laws

    def float_term(self, node: Expr) -> str:
        name = node.op.name
        if node.value is not None and math.isfinite(node.value):
            return rational(Fraction(node.value))
        if name == "cast":
            [source] = node.args
            return (
                self.formulas[source]
                if source.type.is_float
                else f"(to_real {self.text(self.read(source, node.op.operands[0]))})"
            )
        if name in self._operands:
            if not self._has_functions:
                self._has_functions = True
                self.declarations += [f"(declare-fun {function} (Real) Real)" for function in self._operands]
            self._operands[name].append(operand := self.formulas[node.args[0]])
            return f"({name} {operand})"
        return self.from_floats(node)

    def from_floats(self, node: Expr) -> str:
        meaning = node.op.operator.smt and node.op.operator.smt.real
        if not meaning:
            return self.function(node)
        args = [self.formulas[arg] for arg in node.args]
        if "(root {0})" in meaning:
            root = self.declare("Real")
            self.facts.append(
                f"(=> (<= 0.0 {args[0]}) (and (<= 0.0 {root}) (= (* {root} {root}) {args[0]})))"
            )
            meaning = meaning.replace("(root {0})", root)
        return meaning.format(*args)


def by_reals(goal: Goal, budget: Budget) -> bool:
    *assumptions, left, right = modelled(goal.roots)
    problem = RealEncoding(Goal.of(left, right, assumptions))
    if not any(
        problem.is_impossible(problem.violation, budget.part(budget.left / share), False, seed)
        for seed, share in ((1, 2), (0, 1))
    ):
        return False
    # Conditions that only infinities and NaN meet leave nothing to prove over the reals.
    return not problem.is_impossible("true", budget.part(0.1), False)
