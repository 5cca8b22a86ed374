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


class LinearProof(Computed):
    """Drops what a context makes redundant, such as a bound that never binds, by a proved guess."""

    name = "linear_proof"
    example = "def f(a: i32, b: i32, c: i32): return (a < b) & (b < c) & (a < c)"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._terms, self._done = context.shared(Terms), dict[Expr, Expr]()
        self._guesser: Guesser | None = None

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        done, reserve = self._done, self.context.spare_work
        guesser = self._guesser = self._guesser or Guesser(roots)
        solver = LinearSolver(self._terms, 3 * reserve)
        for node in self.unseen(roots):
            checkpoint()
            solver.work_left += WORK_PER_NODE
            best = ordered(node.op, [done.get(arg, arg) for arg in node.args]) if node.args else node
            while best.args and solver.work_left >= reserve:
                if (shorter := self._shorter(best, guesser, solver)) is None:
                    break
                yield best, shorter
                best = shorter
            if best is not node:
                done[node] = best
                yield node, best

    def _shorter(self, node: Expr, guesser: Guesser, solver: LinearSolver) -> Expr | None:
        size = self._terms.size
        with np.errstate(all="ignore"):
            guesses = (x for x in guesser.guesses(node, self._terms.focus(node)) if size(x) < size(node))
            return next((x for x in islice(guesses, GUESSES_PER_NODE) if solver.are_equal(node, x)), None)
