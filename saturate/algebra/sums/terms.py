"""Linear forms whose atoms may also be products, minima, maxima and selections."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from saturate.algebra.computed import Context
from saturate.algebra.sums.divisions import Division, DivisionForms
from saturate.algebra.sums.forms import MAX_TERMS, Form, single
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import DType

MAX_DEGREE = 4
LARGE = 32
"""An operand with more operators than this counts as one, so that sizes stay local in a deep DAG."""
OPPOSITE = {"min": "max", "max": "min", "select": "select"}


class Branch(NamedTuple):
    """An atom that is always one of two forms: their `min`, their `max`, or a `select` between them."""

    name: str
    first: Form
    second: Form
    condition: Expr | None = None

    def mapped(self, scale: int, addend: Form) -> "Branch":
        """scale * self + addend, with the arithmetic done in the arms."""
        name = self.name if scale > 0 else OPPOSITE[self.name]
        return Branch(name, addend.plus(self.first, scale), addend.plus(self.second, scale), self.condition)


class Terms(DivisionForms):
    """Reads expressions without changing them. New atoms take the type of the node last in `focus`."""

    def __init__(self, _: Context | None = None) -> None:
        super().__init__(narrows=False)
        self.branches: dict[int, Branch] = {}
        self.factors: dict[int, tuple[int, ...]] = {}
        """The atoms whose product an atom stands for."""
        self._signs: dict[Expr, DType] = {}
        self._sizes: dict[Expr, int] = {}

    def size(self, root: Expr) -> int:
        """The operators of an expression, taken as a tree."""
        sizes = self._sizes
        for node in postorder([root], sizes):
            sizes[node] = bool(node.args) + sum(sizes[x] if sizes[x] <= LARGE else 1 for x in node.args)
        return sizes[root]

    def focus(self, node: Expr) -> DType:
        """Reads a node, and gives the type at which arithmetic on it, or in it, needs no cast."""
        for inner in postorder([node], self._signs):
            self._type = self._signs[inner] = self._sign(inner)
            if inner.type.is_integer:
                self.read(inner)
        self._type = self._signs[node]
        return self._type

    def _sign(self, node: Expr) -> DType:
        op = node.op
        if not node.args or op.states_type or op.operator.definition:
            return node.type
        if not op.operator.signless:
            return op.operands[0]
        operands = node.args[op.name == "select" :]
        type_ = op.operands[-1]
        signs = (self._signs[x] for x in operands if x.bits is None)
        return next(signs, type_.signed) if type_.is_integer else type_

    def linear(self, node: Expr) -> Form | None:
        return None if node.op.name == "mul" else super().linear(node)

    def _nonlinear(self, node: Expr) -> Form | None:
        name, type_ = node.op.name, self._type
        if name in OPPOSITE:
            first, second = (self.exact(arm, type_) for arm in node.args[-2:])
            return self._named(node, Branch(name, first, second, node.args[0] if name == "select" else None))
        if name == "abs" and type_.is_signed:
            value = self.exact(node.args[0], type_)
            if self.interval(value)[0] > type_.min:
                return self._named(node, Branch("max", value, value.times(-1)))
        if name == "mul":
            return self._product(*(self.of[arg] for arg in node.args))
        if name in ("floordiv", "mod") and (divisor := type_.wrap(node.args[1].bits or 0)) < 0:
            negated = self.exact(node.args[0], type_).times(-1)
            if name == "mod":
                return self.remainder(negated, -divisor).times(-1)
            return self.quotient(negated, -divisor)
        return super()._nonlinear(node)

    def _named(self, expr: Expr, branch: Branch, type_: DType | None = None) -> Form:
        lows, highs = zip(self.interval(branch.first), self.interval(branch.second), strict=True)
        low = max(lows) if branch.name == "max" else min(lows)
        high = min(highs) if branch.name == "min" else max(highs)
        known = bits_known(expr).interval(type_ or self._type)
        result = self.atom(expr, (max(low, known[0]), min(high, known[1])))
        if result.terms:
            self.branches.setdefault(result.terms[0][0], branch)
        return result

    def _product(self, left: Form, right: Form) -> Form | None:
        if len(left.terms) * len(right.terms) > MAX_TERMS:
            return None
        total = left.times(right.constant).plus(Form(right.terms), left.constant)
        for a, j in left.terms:
            for b, k in right.terms:
                if len(factors := self.factors_of(a) + self.factors_of(b)) > MAX_DEGREE:
                    return None
                total = total.plus(self.monomial(factors), j * k)
        return total

    def factors_of(self, atom: int) -> tuple[int, ...]:
        return self.factors.get(atom, (atom,))

    def monomial(self, factors: Iterable[int]) -> Form:
        """A form that stands for the product, which may wrap."""
        atoms = tuple(sorted(factors))
        if len(atoms) < 2:
            return single(atoms[0]) if atoms else Form((), 1)
        product = reduce(lambda a, b: build("mul", self._type, a, b), [self.atoms[k].expr for k in atoms])
        result = self.atom(product)
        if result.terms:
            self.factors.setdefault(result.terms[0][0], atoms)
        return result

    # Making atoms. Each of these is exact, or raises TooWide.

    def _types_to_try(self) -> Iterable[DType]:
        """The sign that the program uses comes first, since a cast counts as an operator."""
        return self._type, self._type.signed, self._type.unsigned

    def type_holding(self, *sums: Form) -> DType:
        ends = [end for sum_ in sums for end in self.interval(sum_)]
        return self._type_for(min(ends), max(ends), 0, False)

    def branch(self, branch: Branch) -> Form:
        name, first, second, condition = branch
        if first == second:
            return first
        if condition is None:
            low, high = self.interval(first.plus(second, -1))
            if high <= 0 or low >= 0:
                return first if (high <= 0) == (name == "min") else second
        type_ = self.type_holding(first, second)
        arms = [self.write(first, type_), self.write(second, type_)]
        return self._named(
            build(name, type_, *([] if condition is None else [condition]), *arms), branch, type_
        )

    def verbatim(self, division: Division) -> Form:
        """A quotient or remainder of the dividend as it stands, where the normal form would reduce it."""
        if division.dividend.terms:
            return self._irreducible(division)
        return Form((), divmod(division.dividend.constant, division.divisor)[division.is_remainder])
