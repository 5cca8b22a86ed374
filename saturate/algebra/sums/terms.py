"""Linear forms whose atoms may also be products, minima, maxima and selections."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from saturate.algebra.sums.divisions import Division, Normalizer, _TooWide
from saturate.algebra.sums.forms import MAX_TERMS, Form, form
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import DType

TooWide = _TooWide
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


def single(atom: int, coefficient: int = 1) -> Form:
    return Form(((atom, coefficient),))


def divided(sum_: Form, divisor: int) -> Form:
    """Each number of the form divided, rounding down."""
    return form([(atom, k // divisor) for atom, k in sum_.terms], sum_.constant // divisor)


class Terms(Normalizer):
    """Reads expressions without changing them. New atoms take the type of the node last in `focus`."""

    def __init__(self) -> None:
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
                self.of[inner] = self._read(inner)
        self._type = self._signs[node]
        return self._type

    def _sign(self, node: Expr) -> DType:
        op = node.op
        if not node.args or op.states_type:
            return node.type
        if not op.operator.signless:
            return op.operands[0]
        operands = node.args[op.name == "select" :]
        type_ = op.operands[-1]
        signs = (self._signs[x] for x in operands if x.bits is None)
        return next(signs, type_.signed) if type_.is_integer else type_

    def _read(self, node: Expr) -> Form:
        try:
            plain = None if node.op.name == "mul" else self.combined(node)
            result = self._recombined(plain) if plain else self._nonlinear(node)
        except TooWide:
            result = None
        return result.wrapped(node.type) if result and len(result.terms) <= MAX_TERMS else self.atom(node)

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

    def _type_for(self, low: int, high: int, divisor: int, may_wrap: bool) -> DType:
        for type_ in (self._type, self._type.signed, self._type.unsigned):
            if divisor <= type_.max and (may_wrap or (type_.min <= low and high <= type_.max)):
                return type_
        raise TooWide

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

    def _write(self, sum_: Form, type_: DType) -> Expr:
        """One multiply for each size of coefficient, and a negation only where nothing is added."""
        groups: dict[int, list[tuple[Expr, int]]] = {}
        for atom, k in sum_.terms:
            groups.setdefault(abs(k), []).append((self.atoms[atom].expr, k))
        parts = groups.pop(1, [])
        for scale, group in sorted(groups.items()):
            is_negative = all(k < 0 for _, k in group)
            inner = _signed_sum([(x, -k) for x, k in group] if is_negative else group, 0, type_)
            is_subtracted = is_negative and any(k > 0 for _, k in parts)
            factor = -scale if is_negative and not is_subtracted else scale
            parts.append((build("mul", type_, inner, factor), -1 if is_subtracted else 1))
        return _signed_sum(parts, sum_.constant, type_)


def _signed_sum(parts: list[tuple[Expr, int]], constant: int, type_: DType) -> Expr:
    added, subtracted = [x for x, k in parts if k > 0], [x for x, k in parts if k < 0]
    if not added:
        added, constant = [number(constant, type_)], 0
    total = reduce(lambda a, b: build("add", type_, a, b), added)
    for part in subtracted:
        total = build("neg", type_, part) if total.bits == 0 else build("sub", type_, total, part)
    return build("add", type_, total, constant) if constant else total
