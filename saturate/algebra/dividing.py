"""The computed rewrites that replace a division by a constant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.multipliers import alternatives, divides_by_constant
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import u32
from saturate.system.deadline import checkpoint

NEIGHBOURS = 4
"""How many other quotients of the same dividend a quotient is compared with."""


class LowerConstantDivisor(Computed):
    """The one multiplier that a compiler would pick for a division by a constant."""

    name, needs_machine = "lower_constant_divisor", True
    example = "def f(i: u32[0, 99999], j: i32[-999, 999]): return i // 28, j % 10"

    @staticmethod
    def lowered(node: Expr) -> Expr | None:
        """A 64-bit division must be lowered before its operators are broken into words."""
        return next(alternatives(node)) if node.type.bits == 64 and divides_by_constant(node) else None

    def _ways(self, node: Expr) -> Iterator[Equality]:
        yield node, next(alternatives(node))

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        while nodes := self.unseen(roots):  # a remainder becomes a quotient, which must be replaced in turn
            checkpoint()
            divisions = [node for node in nodes if node.type.bits == 32 and divides_by_constant(node)]
            found = [way for node in divisions for way in self._ways(node)]
            yield from found
            roots = [after for _, after in found]


class DivisionByConstant(LowerConstantDivisor):
    """All the 16-bit, 24-bit and high-half multipliers that a dividend's range allows."""

    name = "division_by_constant"
    example = "def f(i: u32[0, 200703]): return i // 56, i // 3136"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._divisors: dict[Expr, list[int]] = defaultdict(list)

    def _ways(self, node: Expr) -> Iterator[Equality]:
        yield from ((node, way) for way in alternatives(node))
        if node.op.name == "floordiv" and node.type is u32:
            yield from self._regrouped(node)

    def _regrouped(self, node: Expr) -> Iterator[Equality]:
        """x // a // b is x // (a * b): each may be the cheaper, or the one that another output needs too."""
        x, c = node.args[0], node.args[1].bits or 1
        if x.op is node.op and (inner := x.args[1].bits) and inner * c <= bits_known(x.args[0]).high:
            yield node, build("floordiv", u32, x.args[0], inner * c)
        for other in self._divisors[x][-NEIGHBOURS:]:
            small, large = sorted((c, other))
            if small < large and large % small == 0:
                stepwise = build("floordiv", u32, build("floordiv", u32, x, small), large // small)
                yield build("floordiv", u32, x, large), stepwise
        self._divisors[x].append(c)
