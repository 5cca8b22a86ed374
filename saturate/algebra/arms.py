"""The computed rewrite that simplifies a value by the condition under which it is used."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Equality
from saturate.ir.expr import Expr
from saturate.ir.facts.scopes import Scope
from saturate.ir.signless import with_ordered_args
from saturate.ir.types import bool_
from saturate.system.deadline import checkpoint

DEPTH = 3
"""How far into an arm the condition is carried."""


class GuardedArm(Computed):
    """Simplifies each arm of a select, and each side of `and` and `or`, by what the condition implies."""

    name = "guarded_arm"
    example = "def f(x: u32, y: u32): return select(x < 8, x // 8 + y, x), (42 < x) & (x != 0)"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in self.unseen(roots):
            checkpoint()
            for condition, truth, arm in _guarded(node):
                scope = Scope(node.args[condition], truth)
                if (inside := scope.entered(node.args[arm], DEPTH)) is not node.args[arm]:
                    args = list(node.args)
                    args[arm] = scope.left(self.context.tidy([inside])[0])
                    yield node, self.context.tidy([with_ordered_args(node, args)])[0]


def _guarded(node: Expr) -> list[tuple[int, bool, int]]:
    """For each operand that counts only under a condition: where that is, its truth, and the operand."""
    if node.op.name == "select":
        return [(0, True, 1), (0, False, 2)]
    if node.op.name in ("and", "or") and node.type is bool_:
        return [(0, node.op.name == "and", 1), (1, node.op.name == "and", 0)]
    return []
