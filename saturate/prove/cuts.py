"""Makes a goal smaller by replacing what its two sides share with new variables.

A cut maps such nodes to their variables: for `h(x) * 2` and `h(x) << 1`, it is `{h(x): v}`. What holds for
every `v` holds for `h(x)`, so a proof carries over, but a counterexample may not.
"""

import heapq
from collections.abc import Iterator, Sequence

from saturate.ir.expr import AllBut, Expr, generated, postorder
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.prove.goal import COSTLY, Goal

DEPTHS = (0, 1, 3, 8)
"""How many levels of shared nodes each attempt keeps."""


def unshared(left: Expr, right: Expr) -> set[Expr]:
    """The operator nodes below one side only. It stops where the sides meet, so its cost stays local."""
    sides: dict[Expr, int] = {}  # below the left side: 1, the right: 2, both: 3
    newest: list[tuple[int, Expr]] = []
    found: set[Expr] = set()
    waiting: set[Expr] = set()

    def reach(node: Expr, side: int) -> None:
        if node.args:
            if node not in sides:
                heapq.heappush(newest, (-node.serial, node))  # a node is newer than its operands
            sides[node] = sides.get(node, 0) | side
            (waiting.discard if sides[node] == 3 else waiting.add)(node)

    reach(left, 1)
    reach(right, 2)
    while waiting:
        _, node = heapq.heappop(newest)
        if node in waiting:
            waiting.remove(node)
            found.add(node)
        for arg in node.args:
            reach(arg, sides[node])
    return found


def cuts(roots: Sequence[Expr], kept: set[Expr]) -> Iterator[dict[Expr, Expr]]:
    """Cuts to try in turn: first right below the `kept` nodes, then deeper by each of DEPTHS."""
    kept = set(kept)
    for depth in range(DEPTHS[-1] + 1):
        below = (arg for node in postorder(roots, AllBut(kept)) for arg in node.args)
        edge = [node for node in dict.fromkeys([*roots, *below]) if node.args and node not in kept]
        if not edge:
            return
        if depth in DEPTHS:
            yield {node: _stand_in(node, f"cut {k} {node.digest}") for k, node in enumerate(edge)}
        kept.update(edge)


def _stand_in(node: Expr, name: str) -> Expr:
    if not node.type.is_integer:
        return generated("unknown", name, node.type, source=node)
    low, high = bits_known(node).tightest
    return generated("unknown", name, node.type.signed if low < 0 else node.type.unsigned, (low, high), node)


def known_bits(cut: dict[Expr, Expr]) -> Iterator[Expr]:
    """Assumptions such as `(v & 3) == 0`, for known bits of a cut's nodes that the ranges don't imply."""
    for node, variable in cut.items():
        if node.type.is_integer:
            yield from bits_beyond_range(variable, bits_known(node))


def bits_beyond_range(variable: Expr, facts: Bits) -> Iterator[Expr]:
    varying, type_ = (1 << (facts.low ^ facts.high).bit_length()) - 1, variable.type.unsigned
    if mask := (facts.zeros | facts.ones) & varying:
        yield build("eq", type_, build("and", type_, variable, mask), facts.ones & mask)


def generalized(goal: Goal) -> Goal | None:
    """The goal with variables for the costly nodes that its sides share, if there are any."""
    cut = next(cuts([goal.left, goal.right], unshared(goal.left, goal.right)), {})
    cut = {node: x for node, x in cut.items() if any(below.op.name in COSTLY for below in postorder([node]))}
    return goal.replacing(cut, *known_bits(cut)) if cut else None
