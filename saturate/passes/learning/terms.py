"""The terms to learn from: parts of programs, and all small terms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from saturate.ir.evaluate import value_of
from saturate.ir.expr import Expr, postorder, var, variables
from saturate.ir.facts.known import bits_known
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import build, number, with_ordered_args
from saturate.ir.types import bool_, i32, u32
from saturate.prove.testing import draw

WORDS, CONDITIONS = "xyz", "pqr"
MOST_OPERATORS = 5
MOST_WITH_CONSTANTS = 2
"""Of longer terms with 0, 1 or -1 there are thousands, nearly all of which no one would write."""
LANES = 256


class Lesson(NamedTuple):
    term: Expr
    """Signless, over variables with the names in `WORDS` and `CONDITIONS`."""
    origin: str
    shorter: Expr | None = None
    """An expression with the same values on samples, if one is known already."""


def size_of(term: Expr) -> int:
    return sum(bool(node.args) for node in postorder([term]))


def _is_learnable(node: Expr) -> bool:
    types = (node.type, *node.op.operands)
    is_plain = node.op.is_plain and not node.op.operator.definition and node.op.name not in DIVISIONS
    return bool(node.args) and is_plain and all(type_.signless in (u32, bool_) for type_ in types)


def _renamed(root: Expr, leaves: Sequence[Expr]) -> Expr | None:
    """Over new variables that keep what is known of the leaves' ranges."""
    done, names = dict[Expr, Expr](), {u32: iter(WORDS), bool_: iter(CONDITIONS)}
    for leaf in (x for x in leaves if x.bits is None):
        if (name := next(names[leaf.type.signless], None)) is None:
            return None
        facts = bits_known(leaf)
        is_bounded = leaf.type is not bool_ and (facts.low, facts.high) != (0, u32.max)
        done[leaf] = var(name, leaf.type.signless, (facts.low, facts.high) if is_bounded else None)
    for node in postorder([root], done):
        done[node] = with_ordered_args(node, [done[arg] for arg in node.args])
    return done[root]


def _cuts(root: Expr) -> Iterator[Sequence[Expr]]:
    """The leaves of ever deeper parts below the root."""
    inside = {root: None}
    while len(inside) <= MOST_OPERATORS:
        leaves = dict.fromkeys(arg for node in inside for arg in node.args if arg not in inside)
        if len(inside) > 1:
            yield list(leaves)
        known = {*leaves, *inside}
        added = {
            x: sum(arg.bits is None for arg in set(x.args) - known) for x in filter(_is_learnable, leaves)
        }
        if (deeper := min(added, key=added.__getitem__, default=None)) is None:
            return
        inside[deeper] = None


def parts_of(programs: Iterable[tuple[str, Sequence[Expr]]], most: int) -> list[Lesson]:
    """From names and signless roots. The parts that occur in the most programs come first."""
    counts, origins = Counter[Expr](), dict[Expr, str]()
    for name, roots in programs:
        nodes = filter(_is_learnable, postorder(roots))
        found = dict.fromkeys(_renamed(node, leaves) for node in nodes for leaves in _cuts(node))
        for term in (x for x in found if x is not None and variables([x])):
            counts[term] += 1
            origins.setdefault(term, name)
    order = sorted(counts, key=lambda term: (-counts[term], len(variables([term])), size_of(term)))
    return [Lesson(term, origins[term]) for term in order[:most]]


def _applications(by_size: Sequence[Sequence[Expr]], size: int) -> Iterator[Expr]:
    """All operators on earlier terms that have `size` operators between them."""
    yield from (build(name, u32, x) for x in by_size[size] if x.type is u32 for name in ("not", "neg"))
    for first in range(size + 1):
        for a, b in product(by_size[first], by_size[size - first]):
            if a.type is not b.type or (a.bits is not None and b.bits is not None):
                continue
            yield from (build(name, a.type, a, b) for name in ("and", "or", "xor"))
            if a.type is u32:
                yield from (build(name, u32, a, b) for name in ("add", "sub", "eq", "ne"))
                yield from (build(name, view, a, b) for name in ("lt", "min", "max") for view in (u32, i32))


def small_terms(most_operators: int) -> list[Lesson]:
    """The terms over two words, 0, 1 and -1 that equal a shorter one, though none of their parts does."""
    leaves = [*(var(name, u32) for name in WORDS[:2]), *(number(bits, u32) for bits in (0, 1, -1))]
    values, by_size, lessons = draw(leaves, LANES), [leaves], list[Lesson]()
    values |= {x: np.broadcast_to(value_of(x, values), LANES) for x in leaves if x.bits is not None}
    shortest = {values[x].tobytes(): x for x in leaves}
    shortest |= {np.full(LANES, truth).tobytes(): number(truth, bool_) for truth in (False, True)}
    for size in range(1, most_operators + 1):
        by_size.append([])
        for term in dict.fromkeys(_applications(by_size, size - 1)):
            with np.errstate(all="ignore"):
                lanes = value_of(term, values).view(term.type.signless.numpy)
            known = shortest.setdefault(lanes.tobytes(), term)
            if known is term and term.type.signless in (u32, bool_):
                values[term] = lanes
                by_size[size].append(term)
            elif size_of(known) < size_of(term) and set(variables([known])) <= set(variables([term])):
                is_wanted = size <= MOST_WITH_CONSTANTS or all(x.bits is None for x in postorder([term]))
                if is_wanted:
                    lessons.append(Lesson(term, f"the terms of {size} operators", known))
    return lessons
