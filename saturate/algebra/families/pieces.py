"""Expressions of one value, cut into intervals of its bits on which they are constant or monotone.

`select(x + 1 < x, 7, x >> 2)` is `x >> 2` from 0 to 0xFFFFFFFE, and 7 at 0xFFFFFFFF. Where the cuts lie is
found by running the operators, so a comparison moves through any arithmetic that keeps or reverses order.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from saturate.algebra.prices import LOGIC
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, make, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array, bits_of, is_float
from saturate.ir.signless import number
from saturate.ir.types import bool_, f64

MOST_PIECES, MOST_DEPTH = 20, 12
FAN = 64
"""How many points are tried at once in the search for a cut."""
ORDERINGS = ("eq", "ne", "lt", "le", "min", "max")
LINEAR = ("add", "sub", "neg", "not", "mul", "shl")

type Key = Callable[[Array], Array]
"""From points to what must not change within a piece. Once it has changed, it never changes back."""


class Stretch(NamedTuple):
    low: int
    high: int
    value: Expr
    """A constant, or arithmetic on the subject that neither wraps nor changes its sign or class here."""


class Piecewise(NamedTuple):
    subject: Expr
    pieces: list[Stretch]
    """In order. They cover all that the subject's range allows."""
    depth: int = 0

    def at(self, value: Expr, points: Array) -> Array:
        [result] = run([value], {self.subject: points.view(self.subject.type.numpy)})
        return np.broadcast_to(result, points.shape)

    def points(self, bits: Sequence[int]) -> Array:
        return np.array(bits, self.subject.type.unsigned.numpy)

    def is_linear(self, value: Expr) -> bool:
        names = ("neg", "abs") if value.type.is_float else LINEAR
        return all(x.op.name in names for x in postorder([value], {self.subject}) if x.args)

    def cut(self, low: int, high: int, key: Key) -> Iterator[tuple[int, int]]:
        while low <= high:
            same, other = low, high + 1
            while other - same > 1:
                tried = [*range(same, other - 1, max((other - same) // FAN, 1)), other - 1]
                keys = key(self.points(tried))
                changes = np.flatnonzero(keys != keys[0])
                same, other = (
                    (tried[changes[0] - 1], tried[changes[0]]) if len(changes) else (other - 1, other)
                )
            yield low, same
            low = other

    def piece(self, low: int, high: int, value: Expr) -> Stretch:
        """With a constant for a value that is the same at both ends."""
        if value.bits is None:
            ends = self.at(value, self.points([low, high]))
            if bits_of(ends[:1]) == bits_of(ends[1:]) or (is_float(ends) and np.isnan(ends[0])):
                return Stretch(low, high, number(int(bits_of(ends[:1])[0]), value.type))
        return Stretch(low, high, value)

    def equals(self, other: "Piecewise") -> bool:
        def agree(low: int, high: int, values: list[Expr]) -> bool:
            first, second = (self.piece(low, high, x).value for x in values)
            if first is second or first.bits is not None or second.bits is not None:
                return first is second or all(x.value != x.value for x in (first, second))
            ends = [bits_of(self.at(x, self.points([low, high])).copy()) for x in values]
            return all(map(self.is_linear, values)) and np.array_equal(ends[0], ends[1])

        return self.subject is other.subject and all(agree(*each) for each in _refined([self, other]))


def _refined(functions: Sequence[Piecewise]) -> Iterator[tuple[int, int, list[Expr]]]:
    """The intervals on which none of them changes its piece, with the value of each."""
    for low in sorted({piece.low for each in functions for piece in each.pieces}):
        pieces = [next(x for x in each.pieces if x.high >= low) for each in functions]
        yield low, min(x.high for x in pieces), [x.value for x in pieces]


def _zones(values: Array) -> Array:
    """Integers by their sign; floats by that and by being zero, finite, infinite or NaN."""
    signs = bits_of(values.copy()) >> (8 * values.itemsize - 1)
    if not is_float(values):
        return signs
    return np.where(np.isnan(values), 8, 4 * signs + (values != 0) + np.isinf(values))


def _identity(subject: Expr) -> Piecewise:
    function, type_ = Piecewise(subject, []), subject.type
    if type_.is_float:
        infinity, sign = type_.format.exponent_mask, 1 << (type_.bits - 1)
        spans = [(0, 0), (1, infinity - 1), (infinity, infinity), (infinity + 1, sign - 1)]
        spans += [(low + sign, high + sign) for low, high in spans]
    else:
        facts, sign = bits_known(subject), 1 << (type_.bits - 1)
        halves = [(0, facts.signed_high), (facts.signed_low + 2 * sign, type_.mask)]
        spans = [
            (max(low, facts.low, k * sign), min(high, facts.high, (k + 1) * sign - 1))
            for k, (low, high) in enumerate(halves)
        ]
    function.pieces.extend(Stretch(low, high, subject) for low, high in spans if low <= high)
    return function


def _keeps_order(node: Expr) -> bool:
    """Whether it is monotone in its one operand that varies, as long as that keeps its sign and class."""
    name, constant, type_ = node.op.name, node.args[-1].bits, node.type
    if name == "bitcast":  # a double stays the subject, since its tests are worth making on its bits
        return type_.bits == node.args[0].type.bits and type_ is not f64
    if type_.is_float:
        is_plain = constant is not None and 0 < abs(node.args[-1].value or 0) < math.inf
        return (
            is_plain
            if name in ("add", "mul")
            else name in ("neg", "abs", "cast", "floor", "ceil", "trunc", "rint")
        )
    if not type_.is_integer or not node.args[0].type.is_integer:
        return False
    if name == "cast":
        return type_.bits > node.args[0].type.bits
    if constant is None:
        return False
    below_sign = constant & type_.signed.max
    return {
        "shr": True,
        "div": constant != 0,
        "floordiv": constant != 0,
        "and": (type_.signed.max + 1 - below_sign).bit_count() == 1,
        "or": (below_sign + 1).bit_count() == 1,
        "xor": below_sign in (0, type_.signed.max),
    }.get(name, False)


def _is_linear(node: Expr) -> bool:
    is_scaling = node.op.name in ("mul", "shl")
    return (
        node.type.is_integer and node.op.name in LINEAR and (not is_scaling or node.args[1].bits is not None)
    )


def _turns(node: Expr, operands: Sequence[Array]) -> Array:
    """How many half ranges of its type lie below a linear operator's result before it wraps."""
    name, type_ = node.op.name, node.type
    wide = np.int64 if type_.bits <= 32 else object
    a, b = (
        operands[0].view(type_.unsigned.numpy).astype(wide),
        operands[-1].view(type_.signed.numpy).astype(wide),
    )
    exact = a + b if name == "add" else a - b if name == "sub" else a * b if name == "mul" else -a
    exact = a << (b % type_.bits) if name == "shl" else exact - (name == "not")
    return np.asarray(exact >> (type_.bits - 1))


def _operands(node: Expr) -> list[Expr]:
    """Those that vary, if the operator is one that pieces can follow."""
    if not node.args:
        return []
    name, type_ = node.op.name, node.op.operands[-1]
    is_choice = name == "select" or (name in LOGIC and type_ is bool_)
    is_ordering = name in ORDERINGS and (type_.is_float or type_.is_integer)
    is_followed = is_choice or is_ordering or _is_linear(node) or _keeps_order(node)
    return [arg for arg in node.args if arg.bits is None] if is_followed else []


class Functions:
    """Each expression as a function of the deepest value that alone decides it. That may be itself."""

    def __init__(self) -> None:
        self._known: dict[Expr, Piecewise] = {}
        self._sources: dict[Expr, Expr] = {}

    def of(self, node: Expr, depth: int = MOST_DEPTH) -> Piecewise:
        if node not in self._known:
            with np.errstate(all="ignore"):
                found = self._of_operator(node, depth) if node.args and depth else None
            self._known[node] = found or _identity(node)
        return self._known[node]

    def _source(self, node: Expr, depth: int) -> Expr:
        """The deepest value that its subject could be, which takes no arithmetic to tell."""
        if node not in self._sources:
            below = {self._source(x, depth - 1) for x in _operands(node)} if depth else set()
            self._sources[node] = below.pop() if len(below) == 1 else node
        return self._sources[node]

    def _of_operator(self, node: Expr, depth: int) -> Piecewise | None:
        name, type_, varying = node.op.name, node.op.operands[-1], _operands(node)
        is_ordering = name in ORDERINGS
        if not varying or len({self._source(x, 4 * MOST_DEPTH) for x in varying}) > 1:
            return None
        functions = [self.of(arg, depth - 1) for arg in varying]
        subject = functions[0].subject
        if subject.type is bool_ or any(each.subject is not subject for each in functions):
            return None
        if name == "bitcast" and type_.is_float and subject.type.is_float and node.args[0] is not subject:
            return None  # a computed NaN has no particular bits
        result = Piecewise(subject, [], 1 + max(each.depth for each in functions))
        for low, high, values in _refined(functions):
            remaining = iter(values)
            args = [next(remaining) if arg.bits is None else arg for arg in node.args]
            if name == "select":
                pieces: Iterator[Stretch | None] = iter(
                    [result.piece(low, high, args[2 - (args[0].bits or 0)])]
                )
            else:
                pieces = (_ordered if is_ordering else _computed)(result, low, high, make(node.op, *args))
            for piece in pieces:
                if piece is None or len(result.pieces) >= MOST_PIECES:
                    return None
                result.pieces.append(piece)
        return result if result.depth <= MOST_DEPTH else None


def _is_monotone(function: Piecewise, node: Expr) -> bool:
    varying = [arg for arg in node.args if arg.bits is None]
    return len(varying) < 2 or all(map(function.is_linear, varying))


def _computed(function: Piecewise, low: int, high: int, node: Expr) -> Iterator[Stretch | None]:
    def key(points: Array) -> Array:
        if _is_linear(node):
            return _turns(node, [function.at(arg, points).copy() for arg in node.args])
        return _zones(function.at(node, points))

    if not _is_monotone(function, node):
        yield None
    yield from (function.piece(*span, node) for span in function.cut(low, high, key))


def _ordered(function: Piecewise, low: int, high: int, node: Expr) -> Iterator[Stretch | None]:
    """Of a comparison, a minimum or a maximum."""

    def operands(points: Array) -> list[Array]:
        return [function.at(arg, points).copy().view(node.op.operands[0].numpy) for arg in node.args]

    def key(points: Array) -> Array:
        a, b = operands(points)
        return (a < b) + 2 * (b < a)

    if not _is_monotone(function, node):
        yield None
    for start, end in function.cut(low, high, key):
        args = operands(function.points([start]))
        if np.any(node.op.unspecified(*args)):
            yield None
        result = bits_of(node.op.compute(*args))[0]
        if node.type is bool_:
            yield Stretch(start, end, number(int(result), bool_))
        else:
            yield function.piece(start, end, node.args[int(result != bits_of(args[0])[0])])
