"""Shorter expressions that agree with a node on sample inputs. They are guesses until the solver proves them.

A guess is a constant, one operator over the node's parts, or the node with one inner operator left out. The
last covers all that a context makes redundant: a bound that never binds, a condition that another implies.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from saturate.ir.evaluate import value_of
from saturate.ir.expr import Expr, make, postorder, substitute
from saturate.ir.numerics import Array
from saturate.ir.opcode import opcode
from saturate.ir.sampling import bounds, sample
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_

LANES = 384
WINDOW = 14
"""How many operators below a node are looked at, nearest first."""
PIECEWISE = {"min", "max", "abs", "select", "lt", "le", "eq", "ne", "floordiv", "mod", "shr", "and", "or"}
"""Without one of these, linear forms say all that the solver could."""


class Guesser:
    def __init__(self, roots: Sequence[Expr]) -> None:
        nodes = postorder(roots)
        self._values = _inputs(nodes)

    def _value(self, root: Expr) -> Array:
        for node in postorder([root], self._values):
            self._values[node] = np.broadcast_to(value_of(node, self._values), LANES).copy()
        return self._values[root]

    def guesses(self, node: Expr, sign: DType) -> Iterator[Expr]:
        """Likely equals of a node, shortest kinds first. The caller silences NumPy's warnings."""
        window = _window(node)
        if not any(inner.op.name in PIECEWISE for inner in window):
            return
        value = self._value(node)
        parts = list(dict.fromkeys(arg for inner in reversed(window) for arg in inner.args))
        if not node.type.is_float and _is_uniform(value):
            yield number(int(value[0]), node.type)
        alike = [x for x in parts if x.type.signless is node.type.signless]
        yield from (x for x in alike if self._values[x].tobytes() == value.tobytes())
        if len(window) > 1:
            if node.type is bool_:
                yield from self._conditions(value, parts)
            elif node.type.is_integer:
                yield from self._integers(value.view(sign.numpy), alike, parts, sign)
            yield from self._omissions(node, window)

    def _pairs(self, names: Sequence[str], type_: DType, parts: list[Expr], value: Array) -> Iterator[Expr]:
        if not parts:
            return
        table = np.stack([self._values[x].view(type_.numpy) for x in parts])
        for name in names:
            op = opcode(name, (type_, type_))
            # A few lanes rule most pairs out.
            few = op.compute(table[:, None, :16], table[None, :, :16])
            for i, j in np.argwhere((few == value[:16]).all(axis=2)).tolist():
                is_new = i < j if op.commutative else i != j
                if is_new and op.compute(table[i], table[j]).tobytes() == value.tobytes():
                    yield build(name, type_, parts[i], parts[j])

    def _integers(self, value: Array, alike: list[Expr], parts: list[Expr], type_: DType) -> Iterator[Expr]:
        least, most = number(int(value.min()), type_), number(int(value.max()), type_)
        for part in alike:
            if part.bits is None:
                other = self._values[part].view(type_.numpy)
                if _is_uniform(gap := value - other):
                    yield build("add", type_, part, int(gap[0]))
                elif _is_uniform(total := value + other):
                    yield build("sub", type_, int(total[0]), part)
        for end in (least, most):
            self._value(end)
        operands = list(dict.fromkeys([*alike, least, most]))
        yield from self._pairs(("add", "sub", "min", "max"), type_, operands, value)
        for guess in self._pairs(("floordiv", "mod"), type_, alike, value):
            if guess.args[1].bits:
                yield guess
        for part in parts:
            if part.type is bool_:
                lanes = self._values[part]
                if _is_uniform(value[lanes]) and _is_uniform(value[~lanes]):
                    yield build("select", type_, part, int(value[lanes][0]), int(value[~lanes][0]))

    def _conditions(self, value: Array, parts: list[Expr]) -> Iterator[Expr]:
        conditions = [x for x in parts if x.type is bool_]
        yield from (build("not", bool_, x) for x in conditions if (self._values[x] != value).all())
        yield from self._pairs(("and", "or", "xor", "eq"), bool_, conditions, value)
        for type_ in dict.fromkeys(x.type for x in parts if x.type.is_integer and x.bits is None):
            alike = [x for x in parts if x.type.signless is type_.signless]
            yield from self._pairs(("lt", "le", "eq", "ne"), type_, alike, value)
            for part in alike if value.any() and not value.all() else ():
                other = self._values[part].view(type_.numpy)
                inside, outside = other[value], other[~value]
                if inside.max() < outside.min():
                    yield build("lt", type_, part, int(outside.min()))
                elif inside.min() > outside.max():
                    yield build("lt", type_, int(outside.max()), part)
                elif _is_uniform(inside) and (outside != inside[0]).all():
                    yield build("eq", type_, part, int(inside[0]))
                elif _is_uniform(outside) and (inside != outside[0]).all():
                    yield build("ne", type_, part, int(outside[0]))

    def _omissions(self, node: Expr, window: list[Expr]) -> Iterator[Expr]:
        values, wanted = self._values, self._values[node].tobytes()
        outside = {arg: arg for inner in window for arg in inner.args}
        for inner in window:
            outside.pop(inner, None)
        order = postorder([node], outside)
        for position, inner in enumerate(order[:-1]):
            for operand in inner.args:
                if operand.type.signless is inner.type.signless:
                    changed = {inner: values[operand]}
                    for user in order[position + 1 :]:
                        if not changed.keys().isdisjoint(user.args):
                            changed[user] = user.op.compute(*[changed.get(x, values[x]) for x in user.args])
                    if changed[node].tobytes() == wanted:
                        yield substitute([node], {**outside, inner: operand})[0]
        if node.op.name == "select" and node.type.is_integer:
            condition, first, second = node.args
            lanes = values[condition]
            if first.args and _is_uniform(taken := values[first][lanes]):
                yield make(node.op, condition, number(int(taken[0]), node.type), second)
            if second.args and _is_uniform(taken := values[second][~lanes]):
                yield make(node.op, condition, first, number(int(taken[0]), node.type))


def _is_uniform(values: Array) -> bool:
    return bool(values.size and values.tobytes() == values[:1].tobytes() * values.size)


def _window(root: Expr) -> list[Expr]:
    window, seen = [root], {root}
    for node in window:
        for arg in node.args:
            if arg.args and arg not in seen and len(window) < WINDOW:
                seen.add(arg)
                window.append(arg)
    return window


def _inputs(nodes: list[Expr]) -> dict[Expr, Array]:
    """Samples in which inputs often meet each other and the program's constants, as comparisons need."""
    rng = np.random.default_rng(0)
    constants = [x.type.signed.wrap(x.bits) for x in nodes if x.bits is not None and x.type.is_integer]
    centres = np.array([0, *dict.fromkeys(constants)], np.int64)
    shared = rng.choice(centres, LANES)
    values = sample([node for node in nodes if node.name is not None], LANES)
    for variable, drawn in values.items():
        if variable.type.is_integer:
            nudge, small = rng.integers(-1, 2, LANES), rng.integers(-20, 21, LANES)
            own = rng.choice(centres, LANES)
            styles = [shared + nudge, own + nudge, -own + nudge, small, small >> 2]
            near = np.choose(rng.integers(0, len(styles), LANES), styles).astype(drawn.dtype)
            low, high = bounds(variable)
            values[variable] = np.where(
                (low <= near) & (near <= high) & (rng.random(LANES) < 0.7), near, drawn
            )
    return values
