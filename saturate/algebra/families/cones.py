"""The part of an expression that is made of one family's operators, down to a few other values."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder
from saturate.ir.numerics import Array

MOST_OPERATORS = 48


class Cone(NamedTuple):
    root: Expr
    leaves: tuple[Expr, ...]
    operators: frozenset[Expr]

    def on(self, values: Iterable[Array]) -> Array:
        """The root's values, if the leaves have those."""
        return run([self.root], dict(zip(self.leaves, values, strict=False)))[0]


class Cones:
    """With `x & y | ~x & z` as a root and logic as the family, the leaves are x, y and z."""

    def __init__(self, belongs: Callable[[Expr], bool], most_leaves: int) -> None:
        self._belongs, self._most_leaves, self._known = belongs, most_leaves, dict[Expr, Cone]()

    def among(self, nodes: Sequence[Expr]) -> list[Cone]:
        """The cones of more than one operator. Operands must come first, in this call or an earlier one."""
        cones = filter(None, map(self._of, filter(self._belongs, nodes)))
        return [cone for cone in cones if len(cone.operators) > 1]

    def _of(self, node: Expr) -> Cone | None:
        below = {arg: self._known[arg] for arg in node.args if arg in self._known}
        while True:
            operators = frozenset([node]).union(*(cone.operators for cone in below.values()))
            leaves = dict.fromkeys(
                x for arg in node.args for x in (below[arg].leaves if arg in below else [arg])
            )
            if len(leaves) <= self._most_leaves and len(operators) <= MOST_OPERATORS:
                inner = frozenset(postorder([node], leaves))
                used = {arg for x in inner for arg in x.args}
                self._known[node] = Cone(node, tuple(x for x in leaves if x in used), inner)
                return self._known[node]
            if not below:
                return None
            del below[max(below, key=lambda arg: len(below[arg].leaves))]
