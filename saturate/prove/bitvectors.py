"""The exact encoding, in bit-vectors and IEEE floats, and Bitwuzla to decide it."""

from collections.abc import Sequence

from saturate.ir import smtlib
from saturate.ir.expr import Expr, postorder
from saturate.prove.budget import Budget, charge
from saturate.prove.goal import COSTLY, Goal, keeps_bits
from saturate.prove.solvers import Models, Question, ask_bitwuzla, ask_bitwuzla_apart

type Assignment = dict[Expr, int]
"""Bit patterns by expression."""

GATES_A_SECOND = 300_000
"""Bitwuzla can't be stopped while it builds a circuit, so it isn't given one that outlasts the budget."""
MOST_GATES_IN_PROCESS = 100_000
"""A larger circuit would keep Ctrl-C or a time limit waiting, so it goes to a process that can be killed."""
SOLVER_FORMATS = {(5, 10), (8, 23), (11, 52)}
"""The bits of exponent and mantissa that Bitwuzla is built for. Other floats are left to other provers."""


class Script:
    """SMT-LIB definitions of expressions."""

    def __init__(self, roots: Sequence[Expr]) -> None:
        self.lines = ["(set-logic QF_UFBVFP)"]
        self.terms: dict[Expr, str] = {}
        self.patterns: dict[Expr, str] = {}
        """A bit-vector term for each leaf and each bitcast whose bits are fixed; see `keeps_bits`."""
        self.functions: set[str] = set()
        for number, node in enumerate(postorder(roots)):
            self.terms[node] = name = f"n{number}"
            body = self._operator(node) if node.args else self._leaf(node, name)
            self.lines.append(f"(define-fun {name} () {smtlib.sort(node.type)} {body})")

    def _leaf(self, node: Expr, name: str) -> str:
        width = node.type.bits
        pattern = self.patterns[node] = (
            f"{name}_bits" if node.bits is None else smtlib.vector(node.bits, width)
        )
        if node.bits is None:
            self.lines.append(f"(declare-const {pattern} (_ BitVec {width}))")
        if node.range:
            at_most = "bvsle" if node.type.is_signed else "bvule"
            low, high = (smtlib.vector(bound, width) for bound in node.range)
            self.require(f"(and ({at_most} {low} {pattern}) ({at_most} {pattern} {high}))")
        return smtlib.reinterpreted(pattern, node.type)

    def _operator(self, node: Expr) -> str:
        op, args, type_ = node.op, [self.terms[arg] for arg in node.args], node.op.operands[-1]
        if op.name == "bitcast" and not type_.is_float:
            self.patterns[node] = args[0]
        elif op.name == "bitcast" and keeps_bits(node.args[0]):
            self.patterns[node] = self.patterns[node.args[0]]
            return smtlib.reinterpreted(self.patterns[node], op.type)
        assert op.operator.smt
        template = op.operator.smt.template(type_, op.type)
        if "{unknown}" in template and op.label not in self.functions:
            self.functions.add(op.label)
            sorts = " ".join(map(smtlib.sort, op.operands))
            self.lines.append(f"(declare-fun {op.label} ({sorts}) {smtlib.sort(op.type)})")
        zero, last = smtlib.literal(0, type_), smtlib.vector(type_.bits - 1, type_.bits)
        body = template.format(*args, unknown=op.label, bits=type_.bits, zero=zero, last=last)
        if op.name == "bitcast" and type_.is_float:
            self.require(f"(= {smtlib.reinterpreted(body, type_)} {args[0]})")
        return body

    def require(self, formula: str) -> None:
        self.lines.append(f"(assert {formula})")


class BitVectorSolver:
    """Looks for values that meet some conditions."""

    def __init__(self, conditions: Sequence[Expr], budget: Budget, terms: Sequence[Expr] = ()) -> None:
        nodes = postorder([*conditions, *terms])
        self.script, self._budget = Script([*conditions, *terms]), budget
        formats = {node.type.format for node in nodes if node.type.is_float}
        self._can_ask = all((x.exponent_bits, x.mantissa_bits) in SOLVER_FORMATS for x in formats)
        self._is_large = sum(map(gates, nodes)) > MOST_GATES_IN_PROCESS
        self._shown = [*terms, *(node for node in nodes if node.name is not None)]
        self._found: Assignment = {}
        for condition in conditions:
            self.require(f"(= {self.script.terms[condition]} #b1)")

    def require(self, formula: str) -> None:
        self.script.require(formula)

    def _models(self, shown: Sequence[Expr], most: int) -> Models:
        if not self._can_ask:
            return Models([], False, 0)
        script, budget = self.script, self._budget
        terms = [script.patterns.get(node) or script.terms[node] for node in shown]
        question = Question("\n".join(script.lines), terms, most, budget.left, budget.left_on_the_clock)
        models = ask_bitwuzla_apart(question) if self._is_large else ask_bitwuzla(question)
        charge(models.seconds)
        return models

    def is_satisfiable(self) -> bool | None:
        """None if that stays open, as when the budget runs out."""
        models = self._models(self._shown, 1)
        if not models.values:
            return False if models.are_all else None
        self._found = dict(zip(self._shown, models.values[0], strict=True))
        return True

    def bits(self, node: Expr) -> int:
        """The value that `is_satisfiable` found for a variable or one of the terms."""
        return self._found[node]

    def values_of(self, node: Expr, most: int) -> list[int] | None:
        """Each value that an integer can take; None if there are more than `most`, or that stays open."""
        models = self._models([node], most + 1)
        return sorted(value for [value] in models.values) if models.are_all else None


def gates(node: Expr) -> int:
    width = max(type_.bits for type_ in (node.type, *node.op.operands))
    is_quadratic = node.op.name in COSTLY
    return width * (4 * width if is_quadratic else 60 if node.type.is_float else 4) if node.args else 0


def by_bit_vectors(goal: Goal, budget: Budget) -> bool | Assignment:
    """True if the goal holds, False if that stays open, or else the variables' and both sides' values."""
    if sum(map(gates, goal.nodes)) > GATES_A_SECOND * (budget.left + 0.5):
        return False
    solver = BitVectorSolver(goal.assumptions, budget, (goal.left, goal.right))
    solver.require(f"(distinct {solver.script.terms[goal.left]} {solver.script.terms[goal.right]})")
    if answer := solver.is_satisfiable():
        return {node: solver.bits(node) for node in (*goal.variables, goal.left, goal.right)}
    return answer is False
