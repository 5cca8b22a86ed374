"""Facts that hold only where a condition does, such as inside a guard.

Such a fact must never be attached to the value itself: an e-graph shares that value with its uses outside
the guard. So inside a scope the value is replaced by a variable of its own, which has the narrower range.
"""

import operator
from collections.abc import Callable, Iterator

from saturate.ir.expr import Expr, generated, substitute, with_args
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_

MAX_CLAUSES = 16
IN_SCOPE = "in scope"

type Bound = tuple[Expr, DType, int, int]
"""A value, the type that it is read as, and the least and greatest that it can be."""


class Scope:
    """The place where a signless condition has a given truth.

    In `Scope(x < 8)`, `x % 8` is entered as the remainder of a variable below 8. That simplifies to the
    variable, which `left` turns back into `x`.
    """

    def __init__(self, condition: Expr, truth: bool = True) -> None:
        self.stand_ins: dict[Expr, Expr] = {}
        """For each value that more is known of in here, an expression with that knowledge."""
        intervals: dict[Expr, tuple[DType, int, int]] = {}
        for clause, holds in clauses(condition, truth):
            self.stand_ins[clause] = number(holds, bool_)
            self.stand_ins |= _consequences(clause, holds)
            for value, type_, low, high in bounds(clause, holds):
                known = intervals.setdefault(value, (type_, *bits_known(value).interval(type_)))
                if known[0] is type_:
                    intervals[value] = type_, max(low, known[1]), min(high, known[2])
        for value, (type_, low, high) in intervals.items():
            if low == high:
                self.stand_ins[value] = number(low, type_)
            elif low < high and (low, high) != bits_known(value).interval(type_):
                self.stand_ins[value] = generated("unknown", IN_SCOPE, type_, (low, high), value)

        self._outside: dict[Expr, Expr] = {
            inner: x
            for x, inner in self.stand_ins.items()
            if inner.name == IN_SCOPE and inner.role == "unknown"
        }
        self._untouched: dict[Expr, Expr] = {}

    def entered(self, root: Expr, depth: int) -> Expr:
        """The expression with stand-ins, down to that many operators below its top."""
        if root in self.stand_ins:
            return self.stand_ins[root]
        inside = with_args(root, [self.entered(arg, depth - 1) for arg in root.args]) if depth else root
        if inside is root:
            self._untouched[root] = root  # so that `left` needn't search below it
        return inside

    def left(self, root: Expr) -> Expr:
        """An expression from inside, over the values themselves. It equals what was entered only inside."""
        return substitute([root], self._untouched | self._outside)[0]


def clauses(condition: Expr, truth: bool) -> list[tuple[Expr, bool]]:
    """The condition, and those of its parts and their opposites whose truth follows from its own."""
    found = [(condition, truth)]
    for clause, holds in found:
        if len(found) < MAX_CLAUSES and clause.op.name in ("not", "and" if holds else "or"):
            found += [(arg, holds != (clause.op.name == "not")) for arg in clause.args]
    return found + [(other, not holds) for clause, holds in found for other in _opposites(clause)]


def _opposites(clause: Expr) -> Iterator[Expr]:
    if clause.op.name in ("eq", "ne"):
        yield build("ne" if clause.op.name == "eq" else "eq", clause.op.operands[0], *clause.args)
    if clause.op.name in ("lt", "le") and (type_ := clause.op.operands[0]).is_integer:
        yield build("le" if clause.op.name == "lt" else "lt", type_, *reversed(clause.args))


def _consequences(clause: Expr, holds: bool) -> dict[Expr, Expr]:
    """What a comparison settles that no interval says: two values' order or sameness, or some bits."""
    name = clause.op.name
    if name not in ("lt", "le", "eq", "ne") or clause.op.operands[0] is bool_:
        return {}
    (a, b), type_, is_same = clause.args, clause.op.operands[0], name == ("eq" if holds else "ne")
    if type_.is_float:
        return {a: b} if is_same and b.value else {}  # two zeros are equal, but not the same
    if is_same and b.bits is not None and a.op.name == "and" and (mask := a.args[1].bits) is not None:
        return {a.args[0]: build("or", type_, build("and", type_, a.args[0], ~mask), b.bits & mask)}
    if a.bits is not None or b.bits is not None:
        return {}
    if is_same:
        return {a: b} if a.digest > b.digest else {b: a}
    if name in ("eq", "ne"):
        return {}
    low, high = (a, b) if holds else (b, a)
    found = {build("min", type_, a, b): low, build("max", type_, a, b): high}
    truths = {build("le", type_, low, high): True, build("lt", type_, high, low): False}
    if (name == "lt") == holds:
        truths |= {build("ne", type_, a, b): True, build("eq", type_, a, b): False}
    return found | {test: number(truth, bool_) for test, truth in truths.items()}


def bounds(clause: Expr, holds: bool, known: Callable[[Expr], Bits] = bits_known) -> Iterator[Bound]:
    """What the truth of one comparison says about its operands, or that of `add_fits` about the sum."""
    if holds and clause.op.name.endswith("_fits") and (type_ := clause.op.operands[0]).is_integer:
        name, (first, second) = clause.op.name.removesuffix("_fits"), clause.args
        ends = [
            getattr(operator, name)(a, b)
            for a in known(first).interval(type_)
            for b in known(second).interval(type_)
        ]
        yield build(name, type_, first, second), type_, max(min(ends), type_.min), min(max(ends), type_.max)
        if name == "mul" and (factor := second.bits or 0).bit_count() == 1 and factor <= type_.max:
            yield first, type_, type_.min // factor, type_.max // factor
    if clause.op.name not in ("lt", "le", "eq", "ne") or not (type_ := clause.op.operands[0]).is_integer:
        return
    if clause.op.name in ("lt", "le"):
        lesser, greater = clause.args if holds else reversed(clause.args)
        gap = (clause.op.name == "lt") == holds
        yield lesser, type_, type_.min, known(greater).interval(type_)[1] - gap
        yield greater, type_, known(lesser).interval(type_)[0] + gap, type_.max
        return
    for value, other in (clause.args, reversed(clause.args)):
        (low, high), (least, most) = (known(x).interval(type_) for x in (value, other))
        if (clause.op.name == "eq") == holds:
            yield value, type_, least, most
        elif least == most:  # only a value at either end can be cut off an interval
            yield value, type_, low + (least == low), high - (least == high)
