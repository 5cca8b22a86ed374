"""Integer arithmetic restated at one type, with the ranges that show that nothing is lost."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from saturate.errors import TypingError
from saturate.ir.expr import Expr, cast, const, converted, node_of, redeclared
from saturate.ir.facts.known import bits_known
from saturate.ir.lanes import Lanes
from saturate.ir.types import DType

type Interval = tuple[int, int]


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _sum(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def _hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


_MODULAR: Mapping[str, Callable[..., Interval]] = {
    "add": _sum,
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "mul": _product,
    "neg": lambda a: (-a[1], -a[0]),
    "not": lambda a: (~a[1], ~a[0]),
    "broadcast": _hull,
    "vector": _hull,
    "select": _hull,
    "lane": _hull,
}
"""Operators whose low bits follow from their operands' low bits, and their results if nothing wraps."""
_EXACT = ("div", "rem", "floordiv", "mod", "min", "max", "abs", "and", "or", "xor", "shr")
"""Operators that give the same number at any width, from the same numbers."""


def holds(type_: DType, interval: Interval) -> bool:
    return type_.min <= interval[0] and interval[1] <= type_.max


class Moved(NamedTuple):
    expr: Expr
    """At the new type. Cut to the old one, it is the old value."""
    interval: Interval


class Mover:
    def __init__(self, target: DType, lanes: Lanes) -> None:
        self._target, self._lanes = target, lanes
        self.moved: dict[Expr, Moved] = {}

    def interval(self, node: Expr) -> Interval:
        return _hull(*(bits_known(lane).interval(lane.type) for lane in self._lanes[node]))

    def moving_operands(self, node: Expr) -> tuple[Expr, ...] | None:
        """The operands that move with the node; None if the node is data, which is cast as a whole."""
        name = node.op.name
        if name == "cast":  # one that drops bits is there for that purpose
            [source] = node.args
            is_exact = source.type.is_integer and (
                node.type.bits >= source.type.bits or holds(node.type, self.interval(source))
            )
            return node.args if is_exact else None
        if name in ("select", "lane"):
            return node.args[1:] if name == "select" else node.args[:1]
        return node.args if not node.args or name in (*_MODULAR, *_EXACT, "shl", "ramp") else None

    def move(self, node: Expr, kept: Callable[[Expr], Expr]) -> None:
        """`kept` gives a node's counterpart at its old type. The operands must have been moved."""
        name, target, operands = node.op.name, self._target, self.moving_operands(node)
        if not operands:
            self.moved[node] = self._leaf(node, kept)
            return
        if name == "cast":
            self.moved[node] = self.exact(operands[0])
            return
        values = [self.exact(arg) if name in _EXACT else self.moved[arg] for arg in operands]
        if name in ("shl", "shr"):
            values[1] = self._amount(node)
        args = [value.expr for value in values]
        if name in ("select", "lane"):
            args = [kept(node.args[0]), *args] if name == "select" else [*args, kept(node.args[1])]
        interval = self._result(node, [value.interval for value in values])
        if not holds(target, interval):
            if target.bits < node.type.bits:
                raise self._overflow(node, interval)
            interval = target.min, target.max
        lanes = 1 if node.op.is_lanewise else node.type.lanes
        self.moved[node] = Moved(node_of(node.op.operator, args, lanes=lanes), interval)

    def _leaf(self, node: Expr, kept: Callable[[Expr], Expr]) -> Moved:
        target, interval = self._target, self.interval(node)
        if node.bits is not None and not holds(target, interval):  # as in u64 `i + -1`
            interval = (min(node.bits, node.bits - (1 << node.type.bits), key=abs),) * 2
            if target.bits >= node.type.bits:
                interval = (target.wrap(node.bits),) * 2
        if not holds(target, interval):
            raise self._overflow(node, self.interval(node))
        if node.bits is not None:
            return Moved(const(interval[0], target), interval)
        if node.name is None:
            return Moved(cast(kept(node), target), interval)
        bounds = node.range or (None if node.type.element is target else interval)
        return Moved(redeclared(node, target.with_lanes(node.type.lanes), bounds), interval)

    def _result(self, node: Expr, operands: list[Interval]) -> Interval:
        name, type_ = node.op.name, node.type
        if name == "shl":
            return _product(operands[0], (1 << operands[1][0], 1 << operands[1][1]))
        if name == "ramp":
            return _sum(operands[0], _product(operands[1], (0, type_.lanes - 1)))
        if name in _MODULAR:
            return _MODULAR[name](*operands)
        negates = name == "abs" or (name in ("div", "floordiv") and operands[1][0] <= -1 <= operands[1][1])
        if negates and type_.is_signed and operands[0][0] == type_.min:  # which wraps only at the old width
            return type_.min, -type_.min
        return self.interval(node)

    def _amount(self, shift: Expr) -> Moved:
        """A shift counts modulo its width, which changes."""
        amount, old, new = self.moved[shift.args[1]], shift.type.bits, self._target.bits
        if 0 <= amount.interval[0] <= amount.interval[1] < min(old, new):
            return amount
        if old > new:
            raise TypingError(f"{shift!r} may overflow {self._target}: its amount may be {new} or more")
        return Moved(amount.expr if old == new else amount.expr & (old - 1), (0, old - 1))

    def exact(self, node: Expr) -> Moved:
        """The moved node with the very number that the old one has. Where that wrapped, this wraps it too."""
        moved = self.moved[node]
        if holds(node.type, moved.interval):
            return moved
        if not holds(self._target, interval := self.interval(node)):
            raise self._overflow(node, interval)
        return Moved(converted(converted(moved.expr, node.type.element), self._target), interval)

    def _overflow(self, node: Expr, interval: Interval) -> TypingError:
        advice = "give it a range that fits" if node.name else "narrow the ranges of its inputs"
        return TypingError(
            f"{node!r} may overflow {self._target}: it lies in {interval[0]} to {interval[1]}; "
            f"{advice + ', or ' if node.bits is None else ''}choose a wider type"
        )
