"""What vectors mean: a scalar expression for each lane."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce

from saturate.ir.expr import Expr, apply, bitcast, const, generated, make, postorder
from saturate.ir.functions import select
from saturate.ir.special import REDUCE_PREFIX
from saturate.ir.types import DType

type Lanes = Mapping[Expr, Sequence[Expr]]
"""The lanes of each node. A scalar has one."""


def lane_variables(variable: Expr) -> list[Expr]:
    """A scalar variable for each lane of a variable."""
    if not variable.type.is_vector:
        return [variable]
    names = (f"{variable.name}[{k}]" for k in range(variable.type.lanes))
    return [generated("part", name, variable.type.element, variable.range, variable) for name in names]


def scalarized(roots: Iterable[Expr], inputs: Lanes) -> Lanes:
    """The lanes of every node below the roots, given those of the variables."""
    lanes = dict(inputs)
    for node in postorder(roots, inputs):
        lanes[node] = lanes_of(node, [lanes[arg] for arg in node.args])
    return lanes


def lanes_of(node: Expr, args: Sequence[Sequence[Expr]]) -> Sequence[Expr]:
    """A node's lanes, given its operands'."""
    op = node.op
    if not args:
        return [node]
    if op.is_lanewise:
        return [make(op.scalar, *lane) for lane in zip(*args, strict=True)]
    if op.name.startswith(REDUCE_PREFIX):
        name, groups = op.name.removeprefix(REDUCE_PREFIX), chunks(args[0], len(args[0]) // op.type.lanes)
        return [reduce(lambda a, b: apply(name, a, b), group) for group in groups]
    return _ACROSS[op.name](op.type, *args)


def chunks[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def joined(parts: Sequence[Expr], whole: DType) -> Expr:
    """The value whose bits are those of the parts, the first lowest."""
    width, word = parts[0].type.bits, whole.unsigned
    bits = [word(bitcast(part, part.type.unsigned)) for part in parts]
    placed = (x << (k * width) if k else x for k, x in enumerate(bits))
    return bitcast(reduce(lambda a, b: a | b, placed), whole)


def split(whole: Expr, part: DType) -> list[Expr]:
    """The reverse of `joined`: the bits of `whole` cut into values of type `part`, the lowest first."""
    bits = bitcast(whole, whole.type.unsigned)
    shifts = range(0, whole.type.bits, part.bits)
    return [bitcast(part.unsigned(bits >> shift if shift else bits), part) for shift in shifts]


def _regrouped(result: DType, source: Sequence[Expr]) -> Sequence[Expr]:
    if result.lanes > len(source):
        return [part for whole in source for part in split(whole, result.element)]
    return [joined(parts, result.element) for parts in chunks(source, len(source) // result.lanes)]


def _ramp(result: DType, base: Sequence[Expr], stride: Sequence[Expr]) -> Sequence[Expr]:
    type_ = result.element
    steps = (const(k if type_.is_float else type_.wrap(k), type_) for k in range(2, result.lanes))
    return [base[0], base[0] + stride[0], *(base[0] + stride[0] * step for step in steps)]


def _lane(_: DType, source: Sequence[Expr], position: Sequence[Expr]) -> Sequence[Expr]:
    if position[0].bits is not None:
        return [source[position[0].bits % len(source)]]
    wrapped, chosen = position[0] % len(source), source[0]
    for k in range(1, len(source)):
        chosen = select(wrapped == k, source[k], chosen)
    return [chosen]


_ACROSS: dict[str, Callable[..., Sequence[Expr]]] = {
    "broadcast": lambda result, value: [value[0]] * result.lanes,
    "vector": lambda _, *values: [value[0] for value in values],
    "ramp": _ramp,
    "lane": _lane,
    "bitcast": _regrouped,
}
