"""Sums of words in 64 bits, as when the limbs of a long number are added, as a chain of carries."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Equality
from saturate.algebra.shifts import plain_sum
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, convert, number
from saturate.ir.types import bool_, u32, u64


def _words(long: Expr) -> tuple[Expr, Expr]:
    if long.bits is not None:
        return number(long.bits, u32), number(long.bits >> 32, u32)
    if long.op.name == "pair":
        return long.args[0], long.args[1]
    return convert(long, u64, u32), build("high_word", u64, long)


def _addends(total: Expr) -> list[Expr] | None:
    """The words that a u64 is the sum of."""
    if (total.op.name == "pair" or total.bits is not None) and _words(total)[1].bits == 0:
        return [_words(total)[0]]
    if total.op.name == "add" and total.type is u64 and bits_known(total).high < 3 << 32:
        first, second = map(_addends, total.args)
        return None if first is None or second is None else first + second
    return None


def _carry_of(a: Expr, b: Expr, carry: Expr | None = None) -> Expr:
    total = build("add", u32, a, b)
    wraps, is_full = build("lt", u32, total, a), build("eq", u32, total, -1)
    if carry is None:
        return wraps
    return build("or", bool_, wraps, is_full if carry.bits else build("and", bool_, carry, is_full))


def _sum_of(a: Expr, b: Expr, carry: Expr) -> Expr:
    return build("add", u32, build("add", u32, a, b), 1 if carry.bits else build("select", u32, carry, 1, 0))


def _flag(bit: Expr) -> Expr:
    if bit.bits is not None:
        return number(bit.bits, bool_)
    carry = _carry(_addends(bit.args[0]) or []) if bit.op.name == "high_word" else None
    return build("ne", u32, bit, 0) if carry is None else carry


def _operands(words: Sequence[Expr]) -> tuple[Expr, Expr, Expr | None] | None:
    """Two words, and the carry that comes in."""
    if not 2 <= len(words) <= 3:
        return None
    a, b, *rest = sorted(words, key=lambda word: -bits_known(word).high)
    return None if rest and (bits_known(rest[0]).high != 1) else (a, b, _flag(rest[0]) if rest else None)


def _carry(words: Sequence[Expr]) -> Expr | None:
    return _carry_of(*operands) if (operands := _operands(words)) else None


class CarryChain(Computed):
    """Sums of words in 64 bits, and tests of whether a sum wrapped, as adds that pass their carries on."""

    name, needs_machine = "carry_chain", True
    example = (
        "def f(a: u32, b: u32, c: u32, d: u32): "
        "return high_word(pair(c, 0) + pair(d, 0) + pair(high_word(pair(a, 0) + pair(b, 0)), 0))"
    )

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for total in (x for x in self.unseen(roots) if x.type is u64 and x.op.name == "add"):
            (a0, a1), (b0, b1) = map(_words, total.args)
            carries = [x for x in (_carry_of(a0, b0), _carry_of(b0, a0)) if x in self._seen]
            if operands := _operands(words := _addends(total) or []):
                a, b, carry = operands
                low = build("add", u32, a, b) if carry is None else _sum_of(a, b, carry)
                yield from _as_words(total, low, build("select", u32, _carry_of(*operands), 1, 0))
            elif len(words) == 3:
                yield _words(total)[0], plain_sum([(x, 1) for x in words], 0)
            elif carries:  # the program wants the carry between the words too
                yield from _as_words(total, build("add", u32, a0, b0), _sum_of(a1, b1, carries[0]))


def _as_words(long: Expr, low: Expr, high: Expr) -> Iterator[Equality]:
    yield from zip(_words(long), (low, high), strict=True)
    yield long, build("pair", u32, low, high)
