"""The signless form that the optimizer works in, and the way back.

There a value is only its bits: casts between signed and unsigned vanish, and an operator that ignores
the sign is stated at the unsigned type. So one rule serves both signs, and no cast hides a pattern.
The other operators keep their types and read their operands' bits accordingly.
"""

from collections.abc import Iterable, Sequence
from operator import is_

from saturate.ir.expr import Expr, cast, from_bits, make, postorder
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.types import DType, bool_


def signless(roots: Iterable[Expr]) -> list[Expr]:
    roots, done = list(roots), dict[Expr, Expr]()
    for node in postorder(roots):
        if node.bits is not None:
            done[node] = number(node.bits, node.type)
        elif node.args:
            op = node.op.signless
            done[node] = make(op, *[done[arg] for arg in node.args]) if op else done[node.args[0]]
        else:
            done[node] = node
    return [done[root] for root in roots]


def number(bits: int, type_: DType) -> Expr:
    """The signless constant with these low bits."""
    return from_bits(bits & type_.mask, type_.signless)


def _is_swapped(op: Opcode, args: Sequence[Expr]) -> bool:
    if not op.commutative:
        return False
    a, b = args[0], args[1]
    return a.digest > b.digest if (a.bits is None) is (b.bits is None) else b.bits is None


def ordered(op: Opcode, args: Sequence[Expr]) -> Expr:
    """A node with commuting operands in one fixed order, a constant last, so `a + b` is `b + a`."""
    return make(op, args[1], args[0], *args[2:]) if _is_swapped(op, args) else make(op, *args)


def with_ordered_args(node: Expr, args: Sequence[Expr]) -> Expr:
    """The node with its operands replaced by `args`, in the order that `ordered` gives them."""
    is_unchanged = all(map(is_, node.args, args)) and not _is_swapped(node.op, args)
    return node if is_unchanged else ordered(node.op, args)


def build(name: str, type_: DType, *args: Expr | int) -> Expr:
    """A signless node whose operands are read as `type_`: `build("lt", i32, x, 0)` is a signed `x < 0`.

    The condition of a select stays a bool.
    """
    operands = (bool_, type_, type_) if name == "select" else (type_,) * len(args)
    op = opcode(name, operands).signless
    assert op
    return ordered(op, [arg if isinstance(arg, Expr) else number(arg, type_) for arg in args])


def convert(value: Expr, source: DType, result: DType, name: str = "cast") -> Expr:
    """A signless cast or bitcast of a value that is read as `source`."""
    op = opcode(name, (source,), result).signless
    return make(op, value) if op else value


def typed(roots: Sequence[Expr], types: Sequence[DType] | None = None) -> list[Expr]:
    """The way back from `signless`: well-typed expressions with the same bits, and few casts.

    `types` are the types that the roots must have.
    """
    order = postorder(roots)
    wanted = dict(zip(roots, types, strict=True)) if types else {}
    inherent: dict[Expr, DType | None] = {}
    for node in order:
        inherent[node] = _inherent_type(node, inherent)
    ops: dict[Expr, Opcode] = {}
    for node in reversed(order):
        result = inherent[node] or wanted.get(node, node.type)
        ops[node] = _at_sign(node, result, inherent)
        for arg, type_ in zip(node.args, ops[node].operands, strict=True):
            wanted.setdefault(arg, type_)

    done: dict[Expr, Expr] = {}

    def read_as(node: Expr, type_: DType) -> Expr:
        return cast(done[node], type_) if node.bits is None else from_bits(node.bits, type_)

    for node in order:
        done[node] = make(ops[node], *map(read_as, node.args, ops[node].operands)) if node.args else node
    return [read_as(root, types[k] if types else done[root].type) for k, root in enumerate(roots)]


def _inherent_type(node: Expr, inherent: dict[Expr, DType | None]) -> DType | None:
    """The type that the node or its operands dictate; None if its users may choose the sign."""
    op = node.op
    if not op.type.is_integer:
        return op.type
    if op.states_type and op.operator.signless:
        return None
    if op.operator.converts:
        return op.type if op.operands[0].is_float else None
    if not op.operator.signless:
        return op.type
    return next((inherent[arg] for arg in node.args if arg.type.is_integer and inherent[arg]), None)


def _at_sign(node: Expr, result: DType, inherent: dict[Expr, DType | None]) -> Opcode:
    op = node.op
    if op.operator.converts:
        other = opcode(op.operator, (inherent[node.args[0]] or op.operands[0],), result)
        return other if other.signless is op.signless else opcode(op.operator, op.operands, result)
    if op.is_opaque:
        return opcode(op.operator, op.operands, result)
    if not (op.operator.signless and node.args):
        return op
    given = (inherent[arg] for arg in node.args if arg.type.is_integer)
    sign = result if result.is_integer else next(filter(None, given), op.operands[-1])
    return opcode(op.operator, tuple(sign if type_.is_integer else type_ for type_ in op.operands))
