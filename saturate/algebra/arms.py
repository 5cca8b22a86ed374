"""The computed rewrites that simplify a value by the condition under which it is used."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Context, Equality
from saturate.ir.expr import Expr
from saturate.ir.facts.scopes import Scope, clauses
from saturate.ir.signless import build, with_ordered_args
from saturate.ir.types import bool_
from saturate.system.deadline import checkpoint

DEPTH = 3
"""How far into an arm the condition is carried."""
MAX_CHAIN = 32
"""How many nested selects an operator is moved through."""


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


class CaseSplit(Computed):
    """Asks first what a select asks twice: within its own condition, and again in one of its arms."""

    name = "case_split"
    example = "def f(p: bool, q: bool, x: u32, y: u32, z: u32): return select(p | q, select(q, x, y), z)"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in filter(_is_select, self.unseen(roots)):
            for question in dict.fromkeys(arm.args[0] for arm in filter(_is_select, node.args[1:])):
                if any(question in dict(clauses(node.args[0], truth)) for truth in (True, False)):
                    scopes = Scope(question, True), Scope(question, False)
                    cases = [each.left(self.context.tidy([each.entered(node, DEPTH)])[0]) for each in scopes]
                    yield node, self.context.tidy([build("select", node.type, question, *cases)])[0]


class ConstantArm(Computed):
    """Moves an operator into the arms of a select, if one of them then becomes a constant."""

    name = "constant_arm"
    example = "def f(p: bool, x: u32, y: u32[0, 9]): return max(select(p, 10, x), y)"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._moved: dict[Expr, Expr] = {}

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        order = self.unseen(roots)
        for node in order:
            checkpoint()
            if (moved := self._inside(node, MAX_CHAIN)) is not node:
                self._moved[node] = moved
        # Each link of a chain has its own copy of the selects, so only the last is offered.
        needed = {*roots, *(arg for node in order if node not in self._moved for arg in node.args)}
        yield from ((node, self._moved[node]) for node in order if node in self._moved and node in needed)

    def _inside(self, node: Expr, depth: int) -> Expr:
        if not depth or _is_select(node):
            return node
        args = [self._moved.get(arg, arg) for arg in node.args]
        for place, choice in enumerate(args):
            if _is_select(choice) and any(arm.bits is not None for arm in choice.args[1:]):
                condition, *arms = choice.args
                arms = self.context.tidy(
                    [with_ordered_args(node, [*args[:place], arm, *args[place + 1 :]]) for arm in arms]
                )
                if any(arm.bits is not None for arm in arms):
                    arms = [self._inside(arm, depth - 1) for arm in arms]
                    return self.context.tidy([build("select", node.type, condition, *arms)])[0]
        return node


def _is_select(node: Expr) -> bool:
    return node.op.name == "select"
