"""Sums of bitwise terms, such as `(x | y) + (x & y)`.

Such a sum treats each bit position alike, so it is known by one weight for each row of a truth table: what
a position in which the values have those bits adds, as a multiple of that position's worth.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.families.cones import MOST_OPERATORS
from saturate.algebra.families.logic import COLUMNS, cheapest_formula, is_logic, rows, table_of
from saturate.algebra.shifts import plain_sum
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder
from saturate.ir.numerics import Array
from saturate.ir.signless import build
from saturate.ir.types import u32

MOST_GATES, MOST_OFFERS = 3, 2


def _summands(node: Expr) -> Sequence[Expr]:
    """The operands that a linear operator scales and adds."""
    if node.type is not u32:
        return ()
    is_scaled = node.op.name in ("mul", "shl") and node.args[1].bits is not None
    return node.args[:1] if is_scaled else node.args if node.op.name in ("add", "sub", "neg", "not") else ()


def _parts(root: Expr) -> tuple[list[Expr], int] | None:
    """The values below the bitwise terms, and the number of operators. None if it is no such sum."""
    terms, operators, leaves = [root], dict[Expr, None](), dict[Expr, None]()
    for term in terms:
        if _summands(term) and term not in operators and len(operators) < MOST_OPERATORS:
            operators[term] = None
            terms += _summands(term)
    is_mixed = any(x.op.name == "not" or (x not in operators and is_logic(x)) for x in terms)
    for term in (bitwise := [x for x in terms if x not in operators and x.bits is None]):
        if not is_logic(term):
            leaves[term] = None
        elif term not in operators and len(operators) < MOST_OPERATORS:
            operators[term] = None
            bitwise += term.args
        elif term not in operators:
            return None
    # A leaf is given other values, so a constant can't be one and a factor or addend too.
    numbers = {arg for x in operators if _summands(x) for arg in x.args if arg.bits is not None}
    is_clean = numbers.isdisjoint(leaves)
    return (
        (list(leaves), len(operators)) if is_mixed and is_clean and 0 < len(leaves) <= len(COLUMNS) else None
    )


class MixedSum(Computed):
    """Sums of bitwise functions of up to four values, as one such function or as the fewest of them."""

    name = "mixed_sum"
    example = "def f(x: u32, y: u32): return (x | y) + (x & y), (x ^ y) + 2 * (x & y) - (~x & y)"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in filter(_summands, self.unseen(roots)):
            if parts := _parts(node):
                leaves, size = parts
                words = {
                    x: -truths.astype(np.uint32) for x, truths in zip(leaves, rows(len(leaves)), strict=True)
                }
                weights = -np.broadcast_to(run([node], words)[0], 1 << len(leaves))
                sums = {
                    x: sum(bool(y.args) for y in postorder([x], set(leaves)))
                    for x in _spellings(self.context, weights, leaves)
                }
                shortest = sorted((x for x in sums if sums[x] < size), key=sums.__getitem__)
                yield from ((node, x) for x in shortest[:MOST_OFFERS])


def _spellings(context: Context, weights: Array, leaves: Sequence[Expr]) -> Iterator[Expr]:
    yield _in_conjunctions(weights, leaves)
    truths = np.array(rows(len(leaves)), np.uint32)
    steps = [
        dict.fromkeys([0, int((weights[1 << k : 2 << k] - weights[:1])[0]), 1, u32.mask])
        for k in range(len(leaves))
    ]
    factors = np.array(list(product(*steps)), np.uint32)
    rests = weights - factors @ truths
    has_two_levels = ((rests == rests.min(1, keepdims=True)) | (rests == rests.max(1, keepdims=True))).all(1)
    for own, rest in zip(factors[has_two_levels], rests[has_two_levels], strict=True):
        if len(levels := set(rest.tolist())) == 2 and np.count_nonzero(own) < max(len(leaves), 2):
            for low, high in (sorted(levels), sorted(levels, reverse=True)):
                formula = cheapest_formula(context, table_of(rest == high), leaves, MOST_GATES)
                if formula is not None:
                    yield _sum([*zip(leaves, own.tolist(), strict=True), (formula, high - low)], low)


def _in_conjunctions(weights: Array, leaves: Sequence[Expr]) -> Expr:
    """As multiples of x, y, `x & y` and so on, which is the Möbius transform of the weights."""
    factors = weights.copy()
    for has_leaf in rows(len(leaves)):
        factors[has_leaf] -= factors[~has_leaf]
    members = ([x for k, x in enumerate(leaves) if (row >> k) & 1] for row in range(1, len(factors)))
    terms = (reduce(lambda a, b: build("and", u32, a, b), each) for each in members)
    return _sum(list(zip(terms, factors[1:].tolist(), strict=True)), int(factors[0]))


def _sum(terms: Sequence[tuple[Expr, int]], everywhere: int) -> Expr:
    """A weight in every row is a multiple of all ones, which is -1."""
    return plain_sum([(x, u32.signed.wrap(k)) for x, k in terms if k & u32.mask], -everywhere & u32.mask)
