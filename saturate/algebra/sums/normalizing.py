"""The computed rewrite that brings index arithmetic into its normal form."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Context, Equality, Tidy
from saturate.algebra.sums.divisions import DivisionForms
from saturate.algebra.sums.forms import Form
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import anything, bits_known
from saturate.ir.operators import COMPARISONS
from saturate.ir.signless import number, with_ordered_args
from saturate.ir.types import bool_, u32
from saturate.system.deadline import checkpoint

PLAINLY_BETTER = 0.75
"""A normal form replaces the original if it costs at most this share of it; else both are kept."""


class LinearForm(Computed):
    """Recombines and splits `//` and `%`, decides comparisons of sums, and narrows 64-bit sums."""

    name, needs_machine = "linear_form", True
    example = "def f(i: u32[0, 9999], j: u32[0, 5]): return i // 28 * 28 + i % 28, (i * 6 + j) // 6"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._normalizer = Normalizer()

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        old, self._normalizer = postorder(roots), Normalizer()
        if not any(_may_change(node) or (node.type.is_integer and node.type.bits == 64) for node in old):
            return roots
        normal = self._normalizer.normalized(roots)
        if all(new is root for new, root in zip(normal, roots, strict=True)):
            return roots
        normal = tidy(normal)
        new, price = postorder(normal), self.context.prices.of_operator
        shared = set(old).intersection(new)
        gained, lost = (sum(price(node) for node in nodes if node not in shared) for nodes in (new, old))
        return normal if gained <= PLAINLY_BETTER * lost else roots

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        nodes = [node for node in self.unseen(roots) if node.args and node.type.signless in (u32, bool_)]
        if any(map(_may_change, nodes)):
            pairs = [
                (a, b) for a, b in zip(nodes, self._normalizer.normalized(nodes), strict=True) if a is not b
            ]
            tidied = self.context.tidy([after for _, after in pairs])
            self.unseen(tidied)
            yield from zip([before for before, _ in pairs], tidied, strict=True)


def _may_change(node: Expr) -> bool:
    """Divisions, and comparisons of two sums. Other sums are left to `linear_sum`."""
    if node.op.name in COMPARISONS:
        return node.args[0].type.is_integer and all(arg.bits is None for arg in node.args)
    if node.op.name == "shr":  # a shift of what may have wrapped divides no sum
        shifted = node.args[0]
        return shifted.op.name in ("add", "sub", "mul", "shl") and bits_known(shifted) != anything(node.type)
    return node.op.name in ("floordiv", "mod")


class Normalizer:
    """Rewrites expressions bottom-up. A sum in which nothing cancels keeps its shape, and so its sharing."""

    def __init__(self) -> None:
        self._forms, self._done = DivisionForms(), dict[Expr, Expr]()

    def normalized(self, roots: Sequence[Expr]) -> list[Expr]:
        done, forms = self._done, self._forms
        order = postorder(roots, done)
        split = {node.args[0] for node in order if node.op.name == "high_word"}
        for node in order:
            checkpoint()
            new = with_ordered_args(node, [done[arg] for arg in node.args])
            if node.op.name == "cast" and node.args[0] in split and node.type.is_integer:
                forms.of[new] = forms.atom(new)  # the low word comes free with the high one
            elif node.type.is_integer:
                new = self._integer(new)
            elif node.op.name in COMPARISONS and node.op.operands[0].is_integer:
                new = self._comparison(new)
            done[node] = new
        return [done[root] for root in roots]

    def _integer(self, node: Expr) -> Expr:
        forms, type_ = self._forms, node.type
        forms.at_type(type_)
        if (result := forms.interpreted(node)) is None:
            forms.of[node] = forms.atom(node)
            return node
        if type_.bits <= 32 and not _is_trivial(result) and forms.linear(node) == result:
            used = {atom for arg in node.args for atom, _ in forms.of[arg].terms}
            if len(result.terms) == len(used):
                forms.written.setdefault((result, type_.bits), node)
        written = forms.write(result, type_)
        forms.of[written] = result
        return written

    def _comparison(self, node: Expr) -> Expr:
        name, type_ = node.op.name, node.op.operands[0]
        sides = [self._forms.exact(arg, type_) for arg in node.args]
        low, high = self._forms.interval(sides[0].plus(sides[1], -1).offset(-(name == "le")))
        if name in ("lt", "le") and (high < 0 or low >= 0):
            return number(high < 0, bool_)
        if name in ("eq", "ne") and (high < 0 or low > 0 or low == high):
            return number((low == high == 0) == (name == "eq"), bool_)
        return node


def _is_trivial(sum_: Form) -> bool:
    return not sum_.terms or (len(sum_.terms) == 1 and sum_.terms[0][1] == 1 and not sum_.constant)
