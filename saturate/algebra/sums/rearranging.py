"""Finds the computed equalities that the e-graph starts from."""

import heapq
import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from saturate.algebra.check import Checker
from saturate.algebra.guessing.guesses import Guesser
from saturate.algebra.guessing.solver import Solver
from saturate.algebra.sums import comparisons
from saturate.algebra.sums.forms import Form
from saturate.algebra.sums.terms import Terms
from saturate.algebra.sums.variants import variants
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import build, ordered
from saturate.ir.types import DType, bool_
from saturate.rules.greedy import Step

PROVED, REARRANGED = "linear_proof", "rearrangement"
MAX_DETOUR = 4
"""How many operators longer than the program a chain of moves may get, on its way to something shorter."""
OFFERS_PER_NODE = 10
GUESSES_PER_NODE = 10
PROOF_WORK_PER_NODE = 2
FORMS_PER_NODE, FORMS_PER_SPARE = 5, 6
"""The work of rearranging is counted in forms written."""
SHARED_SUMS = 4
"""How many sums of the program with the same first two atoms are tried as parts of others."""


class Search:
    """`spare` is the work allowed beyond one visit to each node of the program."""

    def __init__(self, spare: int, deadline: float | None) -> None:
        self.spare, self.deadline = spare, deadline
        self.terms = Terms()
        self.steps: list[Step] = []
        self._allowance = FORMS_PER_SPARE * spare
        self._sums: dict[tuple[int, int], dict[Form, Expr]] = {}
        self._rearranged: set[tuple[Form, int]] = set()

    @property
    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline

    @property
    def _can_rearrange(self) -> bool:
        return len(self.terms.written) < self._allowance

    def equalities(self, roots: Sequence[Expr]) -> list[Step]:
        with np.errstate(all="ignore"):
            pruned = self._prune(roots)
        self._explore(postorder([*pruned, *roots]))
        Checker().check(self.steps)
        return self.steps

    def _prune(self, roots: Sequence[Expr]) -> list[Expr]:
        """Bottom-up, replaces each node by guesses for as long as the solver proves one."""
        nodes, done, terms = postorder(roots), dict[Expr, Expr](), self.terms
        guesser, solver = Guesser(roots), Solver(terms, 3 * self.spare)
        for node in nodes:
            if self.is_late:
                return [done.get(root, root) for root in roots]
            solver.work_left += PROOF_WORK_PER_NODE
            best = ordered(node.op, [done[arg] for arg in node.args]) if node.args else node
            while best.args and solver.work_left >= self.spare and not self.is_late:
                guesses = (
                    x for x in guesser.guesses(best, terms.focus(best)) if terms.size(x) < terms.size(best)
                )
                tried = itertools.islice(guesses, GUESSES_PER_NODE)
                if (shorter := next((x for x in tried if solver.are_equal(best, x)), None)) is None:
                    break
                self.steps.append(Step(PROVED, best, shorter))
                best = shorter
            done[node] = best
            if best is not node:
                self.steps.append(Step(PROVED, node, best))
        return [done[root] for root in roots]

    def _explore(self, nodes: list[Expr]) -> None:
        """Visits the program's nodes, and then the new nodes that lie on the shortest detours."""
        terms, seen, tickets = self.terms, set(nodes), itertools.count()
        waiting: list[tuple[int, int, int, Expr]] = []
        has_room = 4 * len(nodes) <= self.spare

        def visit(node: Expr, moves: int, detour: int) -> None:
            size = terms.size(node)
            offers = sorted(dict.fromkeys(self._offers(node)), key=terms.size)[:OFFERS_PER_NODE]
            for offer in offers:
                longer = detour + terms.size(offer) - size
                if offer is not node and longer <= (MAX_DETOUR if has_room else 0):
                    self.steps.append(Step(REARRANGED, node, offer))
                    for new in reversed(postorder([offer], seen)):
                        seen.add(new)
                        if new.args:
                            heapq.heappush(waiting, (longer + moves, next(tickets), longer, new))

        for node in nodes:
            if self.is_late:
                return
            terms.focus(node)
            if node.type.is_integer and len((sum_ := terms.of[node]).terms) > 1:
                self._sums.setdefault((sum_.terms[0][0], sum_.terms[1][0]), {}).setdefault(sum_, node)
        self._allowance += len(terms.written)
        for node in nodes:
            if node.args and not self.is_late:
                self._allowance += FORMS_PER_NODE  # earned on the way, so that the last nodes get their share
                visit(node, 1, 0)
        for _ in range(min(self.spare // 2, 12 * len(nodes) + self.spare // 8)):
            if not waiting or self.is_late or not self._can_rearrange:
                break
            priority, _, detour, node = heapq.heappop(waiting)
            visit(node, priority - detour + 1, detour)

    def _offers(self, node: Expr) -> Iterator[Expr]:
        terms = self.terms
        if node.type is bool_ and self._can_rearrange:
            yield from comparisons.alternatives(terms, node)
        elif node.type.is_integer:
            type_ = terms.focus(node)
            sum_ = terms.of[node]
            yield terms.write(sum_, type_)
            if (sum_, type_.bits) not in self._rearranged and self._can_rearrange:
                self._rearranged.add((sum_, type_.bits))
                yield from (terms.write(variant, type_) for variant in variants(terms, sum_))
                yield from self._factored(sum_, type_)
                yield from self._shared(sum_, type_)

    def _factored(self, sum_: Form, type_: DType) -> Iterator[Expr]:
        """For each atom that is a factor of several terms, the sum with that factor taken out."""
        terms = self.terms
        counts = Counter(factor for atom, _ in sum_.terms for factor in dict.fromkeys(terms.factors_of(atom)))
        for factor in [factor for factor, count in counts.items() if count > 1]:
            cofactor, rest = Form(), sum_
            for atom, k in sum_.terms:
                if factor in (factors := list(terms.factors_of(atom))):
                    factors.remove(factor)
                    cofactor, rest = (
                        cofactor.plus(terms.monomial(factors), k),
                        rest.plus(Form(((atom, k),)), -1),
                    )
            for sign in (1, -1):
                product = build(
                    "mul", type_, terms.write(cofactor.times(sign), type_), terms.atoms[factor].expr
                )
                yield terms.write(rest.plus(terms.atom(product), sign), type_)

    def _shared(self, sum_: Form, type_: DType) -> Iterator[Expr]:
        """The sum in terms of a smaller one that the program has."""
        coefficients = dict(sum_.terms)
        for pair in itertools.combinations(coefficients, 2):
            for part, node in itertools.islice(self._sums.get(pair, {}).items(), SHARED_SUMS):
                scale = coefficients[pair[0]] // part.terms[0][1]
                if part != sum_ and sum_.contains(part.times(scale)):
                    yield self.terms.write(sum_.plus(part, -scale).plus(self.terms.atom(node), scale), type_)
