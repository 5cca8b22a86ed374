"""Chains of equalities between moved bits as one test under a mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.conditions import joined_by
from saturate.algebra.provenance import ONE, ZERO, BitProvenance
from saturate.algebra.words import masked, shifted, union
from saturate.ir.expr import Expr
from saturate.ir.signless import build
from saturate.ir.types import bool_, i32, u32

type Equation = tuple[int, int]
"""Two bits are equal. Each is given by its origin."""


class MaskedTest(Computed):
    """Tests that fields of words equal constants or each other, as one comparison for each word or pair."""

    name, reads_offers = "masked_test", False
    example = "def f(x: u32, y: u32): return (x >> 8 & 255 == y >> 8 & 255) & (x >> 24 == y >> 24)"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._bits = BitProvenance(context)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in (x for x in self.unseen(roots) if x.op.name in ("and", "or") and x.type is bool_):
            name, truth = node.op.name, node.op.name == "and"
            tests = {x: self._equations(x, truth) for x in joined_by(name, node)}
            if len(known := [x for x, equations in tests.items() if equations]) > 1:
                merged = self._test([x for test in known for x in tests[test]], truth)
                if merged is not None and self._size(merged) < self._size(*known) + len(known) - 1:
                    others = (x for x, equations in tests.items() if not equations)
                    yield node, reduce(partial(build, name, bool_), others, merged)

    def _size(self, *tests: Expr) -> int:
        return sum(bool(node.args) for node in self._bits.above_sources(*tests))

    def _equations(self, test: Expr, truth: bool) -> list[Equation]:
        """What it means that the test has that truth; nothing, if that is no set of equal bits."""
        if test.op.name not in ("eq", "ne", "lt") or (view := test.op.operands[0]).signless is not u32:
            return []
        left, right = test.args
        if test.op.name == "lt":
            value, bound = (
                (right, (left.bits + 1) & u32.mask) if left.bits is not None else (left, right.bits)
            )
            is_below = truth == (value is left)
            if view is i32:
                return [(self._bits.origins(value)[31], ONE if is_below else ZERO)] * (bound == 0)
            if is_below and bound and bound.bit_count() == 1:
                return [(bit, ZERO) for bit in self._bits.origins(value)[bound.bit_length() - 1 :]]
            return []
        pairs = [(a, b) for a, b in zip(*map(self._bits.origins, test.args), strict=True) if a != b]
        if (test.op.name == "eq") == truth:
            return pairs
        is_one_bit = len(pairs) == 1 and pairs[0][1] < 0
        return [(pairs[0][0], ONE + ZERO - pairs[0][1])] if is_one_bit else []

    def _test(self, equations: Sequence[Equation], truth: bool) -> Expr | None:
        """None if they contradict each other outright, which the facts find."""
        ones, masks = defaultdict[int, int](int), defaultdict[tuple[int, int, int], int](int)
        for a, b in {(max(pair), min(pair)) for pair in equations if pair[0] != pair[1]}:
            key = (a // 32, b // 32, (a % 32 - b % 32) * (b >= 0))
            if a < 0 or (b < 0 and masks[key] >> a % 32 & 1):
                return None
            masks[key] |= 1 << a % 32
            ones[a // 32] |= (b == ONE) << a % 32
        sides, sources = list[tuple[Expr, int]](), self._bits.sources
        for (a, b, distance), mask in sorted(masks.items()):
            word = sources[a] if b < 0 else build("xor", u32, sources[a], shifted(sources[b], distance))
            sides.append((masked(word, mask), ones[a] if b < 0 else 0))
        if len(sides) != 1:
            sides = [(union([build("xor", u32, x, bits) if bits else x for x, bits in sides]), 0)]
        return build("eq" if truth else "ne", u32, *sides[0])
