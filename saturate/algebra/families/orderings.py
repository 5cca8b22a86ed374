"""Comparisons and choices among up to three values, which depend only on how those are ordered."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.families.cones import Cones
from saturate.algebra.prices import LOGIC
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, postorder, substitute
from saturate.ir.numerics import Array
from saturate.ir.operators import COMPARISONS
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_, i32, u32

MOST_VALUES = 3


def _belongs(node: Expr) -> bool:
    """A choice among floats doesn't: it shows the sign of a zero, which no comparison does."""
    name = node.op.name
    if name in COMPARISONS:
        return node.op.operands[0].signless is u32 or node.op.operands[0].is_float
    return (
        node.type is bool_
        if name in LOGIC
        else name in ("select", "min", "max") and node.type.signless is u32
    )


@cache
def _orderings(type_: DType, count: int) -> list[Array]:
    """Values in every order that they can have: with and without their signs, or with NaNs among them."""
    ranks = [*range(1, count + 1)]
    points = [*ranks, math.nan] if type_.is_float else [*ranks, *(i32.max + rank for rank in ranks)]
    return list(np.array(list(product(points, repeat=count)), type_.numpy).T.copy())


def _shapes(values: Sequence[Expr]) -> Iterator[Expr]:
    """Simplest first."""
    type_ = values[0].type
    views = [type_] if type_.is_float else [u32, i32]
    yield from (*values, number(0, bool_), number(1, bool_))
    tests = [
        build(x, view, a, b) for a, b in product(values, repeat=2) for view in views for x in COMPARISONS
    ]
    yield from tests
    if type_.is_float:
        pairs = list(combinations(values, 2))
        ordered = [build("and", bool_, build("eq", type_, a, a), build("eq", type_, b, b)) for a, b in pairs]
        apart = [build("or", bool_, build("lt", type_, a, b), build("lt", type_, b, a)) for a, b in pairs]
        yield from (*ordered, *apart, *(build("not", bool_, x) for x in (*tests, *ordered, *apart)))
        return
    for view, name, (a, b) in product(views, ("min", "max"), combinations(values, 2)):
        yield build(name, view, a, b)
    for view, (a, b, c) in product(views, permutations(values, 3)):
        low, high = build("min", view, a, b), build("max", view, a, b)
        for name, inner in product(("min", "max", "lt", "le"), (low, high)):
            yield from (build(name, view, inner, c), build(name, view, c, inner))
        yield build("max", view, low, build("min", view, high, c))
    yield from (build("select", u32, test, a, b) for test in tests for a, b in permutations(values, 2))


@cache
def _simplest(type_: DType, count: int) -> tuple[list[Expr], dict[bytes, Expr]]:
    """Variables, and the shapes over them by their values in all orderings."""
    values = [generated("unknown", f"value {k}", type_) for k in range(count)]
    shapes, orderings = list(dict.fromkeys(_shapes(values))), _orderings(type_, count)
    results = run(shapes, dict(zip(values, orderings, strict=True)))
    keys = [np.broadcast_to(x, len(orderings[0])).tobytes() for x in results]
    return values, dict(zip(reversed(keys), reversed(shapes), strict=True))


class Ordering(Computed):
    """Conditions on up to three values as one comparison, and choices among them as min, max or a median."""

    name = "ordering"
    example = (
        "def f(a: f32, b: f32, x: u32, y: u32): "
        "return (a != b) & ~(a <= b), select(x == y, y, select(y <= x, min(x, y), x))"
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._cones = Cones(_belongs, MOST_VALUES)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for cone in self._cones.among(self.unseen(roots)):
            type_, count = cone.leaves[0].type.signless, len(cone.leaves)
            if type_ is bool_ or any(x.type.signless is not type_ for x in cone.leaves):
                continue
            values, shapes = _simplest(type_, count)
            shape = shapes.get(cone.on(_orderings(type_, count)).tobytes())
            if shape is not None and len(postorder([shape], set(values))) <= len(cone.operators):
                yield cone.root, substitute([shape], dict(zip(values, cone.leaves, strict=True)))[0]
