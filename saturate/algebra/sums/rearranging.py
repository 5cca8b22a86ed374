"""The computed rewrite that searches for shorter ways to write sums and comparisons."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.sums import comparisons
from saturate.algebra.sums.forms import Form
from saturate.algebra.sums.sharing import Parts
from saturate.algebra.sums.terms import Terms
from saturate.algebra.sums.variants import variants
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import build
from saturate.ir.types import DType, bool_
from saturate.system.deadline import checkpoint

MAX_DETOUR = 4
"""How many operators longer than the program a chain of moves may get, on its way to something shorter."""
OFFERS_PER_NODE = 10
FORMS_PER_NODE, FORMS_PER_SPARE = 5, 6
"""The work of rearranging is counted in forms written."""
SHARED_SUMS = 4
"""How many sums of the program are tried as a part of another."""


class Rearrangement(Computed):
    """Moves terms into and out of divisions, min, max, select and comparisons, and factors sums."""

    name, is_final = "rearrangement", True
    example = "def f(a: i32[0, 99], b: i32[0, 99], c: i32[0, 99]): return min(a - c, b - c) + c, a * b + a"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.terms, self._parts = context.shared(Terms), Parts(context.prices)
        self._allowance = 0
        self._sums: dict[Form, Expr] = {}
        self._rearranged: set[tuple[Form, int]] = set()

    @property
    def _can_rearrange(self) -> bool:
        return len(self.terms.written) < self._allowance

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        """Visits the new nodes, and then those of their offers that lie on the shortest detours."""
        terms, nodes, spare = self.terms, self.unseen(roots), self.context.spare_work
        waiting, tickets, reached = list[tuple[int, int, int, Expr]](), itertools.count(), set[Expr]()
        longest = MAX_DETOUR if 4 * len(nodes) <= spare else 0

        def visit(node: Expr, moves: int, detour: int) -> Iterator[Equality]:
            checkpoint()
            size = terms.size(node)
            for offer in sorted(dict.fromkeys(self._offers(node)), key=terms.size)[:OFFERS_PER_NODE]:
                longer = detour + terms.size(offer) - size
                if offer is not node and longer <= longest:
                    yield node, offer
                    for new in reversed(postorder([offer], self._seen)):
                        if new.args and new not in reached:
                            reached.add(new)
                            heapq.heappush(waiting, (longer + moves, next(tickets), longer, new))

        for node in nodes:
            checkpoint()
            terms.focus(node)
            if node.type.is_integer and len((sum_ := terms.of[node]).terms) > 1:
                self._sums.setdefault(sum_, node)
                self._parts.add(sum_)
        self._allowance = len(terms.written) + FORMS_PER_SPARE * spare
        for node in nodes:
            if node.args:
                self._allowance += FORMS_PER_NODE  # earned on the way, so that the last nodes get their share
                yield from visit(node, 1, 0)
        for _ in range(min(spare // 2, 12 * len(nodes) + spare // 8)):
            if not waiting or not self._can_rearrange:
                break
            priority, _, detour, node = heapq.heappop(waiting)
            yield from visit(node, priority - detour + 1, detour)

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
        for _, part, scale, rest in self._parts.substitutions(sum_, type_)[:SHARED_SUMS]:
            if (node := self._sums[part]).type.bits == type_.bits:
                yield self.terms.write(rest.plus(self.terms.atom(node), scale), type_)
