"""What is known at each place in a kernel: the conditions of the branches above it, and its assumptions."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from saturate.ir.expr import Expr
from saturate.ir.facts import integers
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import Facts, facts_of, meet, transfer
from saturate.ir.facts.scopes import Bound, bounds, clauses
from saturate.ir.kernel.skeleton import Kernel
from saturate.ir.signless import build
from saturate.ir.types import bool_

MAX_CONDITIONS = 48
"""The nearest ones are kept, so that the work stays linear in a long chain of blocks."""
DEPTH = 6
"""How many operators above a bounded value its bounds are carried."""

type _Memo = dict[tuple[Expr, int], Facts]


class Guards:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.at_start: dict[str, list[Expr]] = {}
        """By block, conditions that are true when it begins."""
        self.at_end: dict[str, list[Expr]] = {}
        flow = kernel.flow
        for label in flow.order:
            above = self.at_end[flow.parents[label]] if label != flow.entry else []
            self.at_start[label] = [*above, *self.on_entering(label)][-MAX_CONDITIONS:]
            assumed = [x.uses[0] for x in kernel.blocks[label].effects if x.kind == "assume"]
            self.at_end[label] = [*self.at_start[label], *assumed][-MAX_CONDITIONS:]

    def on_entering(self, label: str) -> list[Expr]:
        """What a block knows that its dominator doesn't."""
        flow = self._kernel.flow
        sources = [x for x in flow.predecessors[label] if flow.rank[x] < flow.rank[label]]
        return self._taken(sources[0], label) if len(sources) == 1 else []

    def on_edge(self, source: str, target: str) -> list[Expr]:
        return [*self.at_end[source], *self._taken(source, target)]

    def _taken(self, source: str, target: str) -> list[Expr]:
        exit_ = self._kernel.blocks[source].exit
        if exit_.operand is None or exit_.targets.count(target) > 1:
            return []
        position = exit_.targets.index(target)
        if exit_.opcode == "br":
            return [build("not", bool_, exit_.operand) if position else exit_.operand]
        return [build("eq", exit_.operand.type, exit_.operand, exit_.cases[position - 1])] if position else []


class Given:
    """The facts of values where some conditions are true. `known` gives those that hold everywhere."""

    def __init__(self, conditions: Iterable[Expr], known: Callable[[Expr], Facts] = facts_of) -> None:
        self._conditions, self._known = conditions, known
        self._facts: _Memo = {}

    @cached_property
    def bounded(self) -> dict[Expr, Bits]:
        """The values that the conditions speak of, and the differences of those that they compare."""
        bounded: dict[Expr, Bits] = {}
        parts = [part for condition in self._conditions for part in clauses(condition, True)]
        for depth in (0, DEPTH):  # a bound may sharpen one that came before it
            bits = partial(self._carried, bounded, {}, depth)
            for clause, holds in parts:
                found = [(clause, bool_, holds, holds), *bounds(clause, holds, bits)]
                for value, _, low, high in (*found, *(_differences(clause, bits) if holds else ())):
                    width, facts = value.type.bits, bounded.get(value) or self._known(value)
                    assert isinstance(facts, Bits)
                    if low <= high and _overlaps(facts, narrower := integers.within(width, (low, high))):
                        bounded[value] = integers.meet(facts, narrower, width)
        return bounded

    def _carried(self, bounded: dict[Expr, Bits], memo: _Memo, depth: int, value: Expr) -> Any:
        if (facts := memo.get((value, depth))) is None:
            facts = bounded.get(value) or self._known(value)
            if depth and value.args and not value.type.is_float:
                operands = [self._carried(bounded, memo, depth - 1, arg) for arg in value.args]
                facts = meet(facts, transfer(value.op, *operands), value.type)
            memo[value, depth] = facts
        return facts

    def facts(self, value: Expr) -> Facts:
        facts: Facts = self._carried(self.bounded, self._facts, DEPTH, value)
        return facts

    def bits(self, value: Expr) -> Bits:
        facts = self.facts(value)
        assert isinstance(facts, Bits)
        return facts


def _overlaps(a: Bits, b: Bits) -> bool:
    """False for conditions that contradict each other, from which nothing is concluded."""
    return max(a.low, b.low) <= min(a.high, b.high) and max(a.signed_low, b.signed_low) <= min(
        a.signed_high, b.signed_high
    )


def _differences(clause: Expr, known: Callable[[Expr], Bits]) -> Iterator[Bound]:
    """Where a < b, `b - a` doesn't wrap. LLVM counts a loop's trips from it, or from `b + ~a`."""
    if clause.op.name != "lt" or not (type_ := clause.op.operands[0]).is_integer:
        return
    a, b = clause.args
    if a.bits is None and b.bits is None:
        most = known(b).interval(type_)[1] - known(a).interval(type_)[0]
        yield build("sub", type_, b, a), type_, 1, most
        yield build("add", type_, b, build("not", type_, a)), type_, 0, most - 1
