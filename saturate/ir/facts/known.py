"""Facts about expressions. They hold for every input within its range, whatever is left unspecified."""

from functools import lru_cache

from saturate.ir.expr import Expr
from saturate.ir.facts import floats, integers
from saturate.ir.facts.floats import Reals
from saturate.ir.facts.integers import Bits
from saturate.ir.opcode import Opcode, fold, opcode
from saturate.ir.types import DType

type Facts = Bits | Reals


@lru_cache(maxsize=1 << 12)
def exactly(bits: int, type_: DType) -> Facts:
    return floats.exactly(bits, type_) if type_.is_float else integers.exactly(bits, type_.bits)


def anything(type_: DType) -> Facts:
    return floats.anything(type_) if type_.is_float else integers.anything(type_.bits)


def meet(a: Facts, b: Facts, type_: DType) -> Facts:
    """What follows if both hold."""
    if a == b:
        return a
    if isinstance(a, Bits) and isinstance(b, Bits):
        return integers.meet(a, b, type_.bits)
    assert isinstance(a, Reals) and isinstance(b, Reals)
    return floats.meet(a, b, type_)


def join(a: Facts, b: Facts, type_: DType) -> Facts:
    """What holds if either does."""
    if isinstance(a, Bits) and isinstance(b, Bits):
        return integers.join(a, b, type_.bits)
    assert isinstance(a, Reals) and isinstance(b, Reals)
    return floats.join(a, b, type_)


@lru_cache(maxsize=1 << 15)
def transfer(op: Opcode, *operands: Facts) -> Facts:
    """The facts of an operator's result. Constants fold, unless the result is unspecified."""
    constants = [facts.constant for facts in operands]
    if None not in constants:
        bits = fold(op, *constants)
        return anything(op.type) if bits is None else exactly(bits, op.type)
    if op.name == "select":
        known = constants[0]
        return join(operands[1], operands[2], op.type) if known is None else operands[2 - known]
    if op.type.is_storage and op.name not in ("neg", "abs"):  # it may overflow to NaN, or round twice
        return anything(op.type)
    has_floats = op.type.is_float or op.operands[0].is_float
    function = (floats.TRANSFERS if has_floats else integers.TRANSFERS).get(op.name)
    return function(op, *operands) if function else anything(op.type)


def facts_of(expr: Expr) -> Facts:
    waiting = [expr]
    while not expr.memo:
        node = waiting[-1]
        if missing := [arg for arg in node.args if not arg.memo]:
            waiting += missing
        elif not waiting.pop().memo:
            node.memo.append(_operator(node) if node.args else _leaf(node))
    facts: Facts = expr.memo[0]
    return facts


def bits_known(expr: Expr) -> Bits:
    """The facts of an integer or bool."""
    facts = facts_of(expr)
    assert isinstance(facts, Bits)
    return facts


def _operator(node: Expr) -> Facts:
    operands: list[Facts] = [arg.memo[0] for arg in node.args]
    if node.op.name == "bitcast" and isinstance(operands[0], Reals) and operands[0].may_be_nan:
        source = node.args[0]
        if source.args and source.op.name != "bitcast":
            return anything(node.type)  # a computed NaN has no particular bits, even if it folds
    if node.op.label == "max_i32" and _are_opposite(*node.args):  # that is how `abs` is written
        return transfer(opcode("abs", node.op.operands[:1]), operands[0])
    return transfer(node.op, *operands)


def _are_opposite(a: Expr, b: Expr) -> bool:
    if a.op.name == b.op.name == "sub":
        return a.args[0] is b.args[1] and a.args[1] is b.args[0]
    return any(x.op.name == "neg" and x.args[0] is other for x, other in ((a, b), (b, a)))


def _leaf(node: Expr) -> Facts:
    if node.bits is not None:
        return exactly(node.bits, node.type)
    return integers.within(node.type.bits, node.range) if node.range else anything(node.type)
