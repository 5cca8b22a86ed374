"""Folding while lowering: it decides constant conditions and bounds, and drops what typing added."""

import math

from saturate.formats.pcode.floats import unwidened
from saturate.ir.expr import Expr, bitcast, cast, const, from_bits, make, postorder, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.opcode import fold, opcode
from saturate.ir.types import bool_


class Folder:
    """Gives an equal and simpler expression, and looks at each node once however often it is called."""

    def __init__(self) -> None:
        self._done: dict[Expr, Expr] = {}

    def __call__(self, root: Expr) -> Expr:
        for node in postorder([root], self._done):
            result = _simpler(with_args(node, [self._done[arg] for arg in node.args]))
            self._done[node] = self._done[result] = result
        return self._done[root]


def _simpler(node: Expr) -> Expr:
    if not node.args:
        return node
    constants = [arg.bits for arg in node.args if arg.bits is not None]
    if len(constants) == len(node.args) and (bits := fold(node.op, *constants)) is not None:
        return from_bits(bits, node.type)
    name, first = node.op.name, node.args[0]
    if name == "select":
        return _select(node)
    if name in ("cast", "bitcast"):
        return _conversion(node)
    if first.type.is_float:
        return _narrower_comparison(node) if node.type is bool_ else node
    if (bits := bits_known(node).constant) is not None:
        return from_bits(bits, node.type)
    if name == "not" and first.op.name == "not":
        return first.args[0]
    return _without_neutral_operand(node) if len(node.args) == 2 else node


def _select(node: Expr) -> Expr:
    condition, a, b = node.args
    if condition.bits is not None or a is b:
        return a if condition.bits else b
    if node.type is bool_ and a.bits is not None and b.bits is not None:
        return condition if a.bits else ~condition
    return node


def _conversion(node: Expr) -> Expr:
    inner = node.args[0]
    if inner.op.name != node.op.name:
        return node
    source = inner.args[0]
    if node.op.name == "bitcast":
        return bitcast(source, node.type)
    types = source.type, inner.type, node.type
    if all(type_.is_integer for type_ in types) and node.type.bits <= inner.type.bits:
        return cast(source, node.type)
    if all(type_.is_float for type_ in types) and source.type.bits < inner.type.bits:
        return cast(source, node.type)
    return node


def _narrower_comparison(node: Expr) -> Expr:
    """AMD widens floats to f64 to test them, which changes no answer."""
    sources = [unwidened(arg) for arg in node.args]
    narrow = max((x.type for x in sources if x.bits is None), key=lambda t: t.bits, default=node.args[0].type)
    operands = [cast(x, narrow) if x.value is None else const(x.value, narrow) for x in sources]
    for old, new in zip(sources, operands, strict=True):
        if old.value is not None and old.value != new.value and not math.isnan(old.value):
            return node
    return make(opcode(node.op.name, (narrow, narrow)), *operands)


def _without_neutral_operand(node: Expr) -> Expr:
    name, (a, b) = node.op.name, node.args
    neutral = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "and": a.type.mask}
    if a.type is bool_:
        neutral |= {"eq": 1, "ne": 0}
    if name in neutral and b.bits == neutral[name]:
        return a
    return b if name in neutral and node.op.operator.commutative and a.bits == neutral[name] else node
