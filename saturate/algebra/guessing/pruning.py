"""The computed rewrite that replaces a node by a shorter guess, once that is proved."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.guessing.guesses import Guesser
from saturate.algebra.guessing.solver import LinearSolver
from saturate.algebra.sums.terms import Terms
from saturate.ir.expr import Expr
from saturate.ir.signless import ordered
from saturate.system.deadline import checkpoint

GUESSES_PER_NODE = 10
WORK_PER_NODE = 2
CHOICES = frozenset({"select", "min", "max", "abs", "lt", "le", "eq", "ne"})


class LinearProof(Computed):
    """Drops what a context makes redundant, such as a bound that never binds, by a proved guess."""

    name = "linear_proof"
    example = "def f(a: i32, b: i32, c: i32): return (a < b) & (b < c) & (a < c)"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.reads_offers = not context.prices.is_of_a_machine
        self._terms, self._done = context.shared(Terms), dict[Expr, Expr]()
        self._visits, self._solver = 0, LinearSolver(self._terms, 0)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        done, reserve = self._done, self.context.spare_work
        if not (nodes := self.unseen(roots)):
            return
        guesser, solver = Guesser(nodes), self._solver
        if not (self.context.prices.is_of_a_machine and self._visits):  # for a machine, once a run
            solver.work_left = 3 * reserve
        for node in nodes:
            checkpoint()
            solver.work_left += WORK_PER_NODE
            best = ordered(node.op, [done.get(arg, arg) for arg in node.args]) if node.args else node
            while self._is_promising(best) and solver.work_left >= reserve:
                if (shorter := self._shorter(best, guesser, solver)) is None:
                    break
                yield best, shorter
                best = shorter
            if best is not node:
                done[node] = best
                yield node, best

    def _is_promising(self, node: Expr) -> bool:
        """For a machine, sums and divisions have rewrites of their own, so only choices are looked at."""
        if not self.context.prices.is_of_a_machine:
            return bool(node.args)
        self._visits += (is_near := any(x.op.name in CHOICES for x in (node, *node.args)))
        return is_near and self._visits <= self.context.spare_work

    def _shorter(self, node: Expr, guesser: Guesser, solver: LinearSolver) -> Expr | None:
        size = self._terms.size
        with np.errstate(all="ignore"):
            guesses = (x for x in guesser.guesses(node, self._terms.focus(node)) if size(x) < size(node))
            return next((x for x in islice(guesses, GUESSES_PER_NODE) if solver.are_equal(node, x)), None)
