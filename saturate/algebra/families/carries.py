"""Sums of words in 64 bits, as when the limbs of a long number are added, as a chain of carries."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Equality
from saturate.algebra.shifts import plain_sum
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import bool_, u32, u64


def _addends(total: Expr) -> list[Expr] | None:
    """The words that a u64 is the sum of."""
    if total.op.name == "pair" and total.args[1].bits == 0:
        return [total.args[0]]
    if total.op.name == "add" and total.type is u64 and bits_known(total).high < 3 << 32:
        first, second = map(_addends, total.args)
        return None if first is None or second is None else first + second
    return None


class CarryChain(Computed):
    """The two words of `u64(a) + u64(b) + carry` as an add with a carry in and its carry out."""

    name, needs_machine = "carry_chain", True
    example = (
        "def f(a: u32, b: u32, c: u32, d: u32): "
        "return high_word(pair(c, 0) + pair(d, 0) + pair(high_word(pair(a, 0) + pair(b, 0)), 0))"
    )

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in self.unseen(roots):
            is_high = node.op.name == "high_word"
            if (is_high or (node.op.name == "cast" and node.type is u32)) and node.args[0].op.name == "add":
                words = _addends(node.args[0]) or []
                if is_high and (carry := self._carry(words)) is not None:
                    yield node, build("select", u32, carry, 1, 0)
                elif not is_high and len(words) == 3:
                    yield (
                        node,
                        plain_sum([(x, 1) for x in sorted(words, key=lambda x: -bits_known(x).high)], 0),
                    )

    def _carry(self, words: Sequence[Expr]) -> Expr | None:
        if not 2 <= len(words) <= 3:
            return None
        a, b, *rest = sorted(words, key=lambda word: -bits_known(word).high)
        total = build("add", u32, a, b)
        wraps = build("lt", u32, total, a)
        if not rest:
            return wraps
        if bits_known(rest[0]).high > 1:
            return None
        passes_on = build("and", bool_, self._flag(rest[0]), build("eq", u32, total, -1))
        return build("or", bool_, wraps, passes_on)

    def _flag(self, bit: Expr) -> Expr:
        carry = self._carry(_addends(bit.args[0]) or []) if bit.op.name == "high_word" else None
        return build("ne", u32, bit, 0) if carry is None else carry
