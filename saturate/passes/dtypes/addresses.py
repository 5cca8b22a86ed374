"""Finds the indices in addresses, which are sums of a pointer and of scaled indices."""

from collections.abc import Callable, Sequence

from saturate.ir.expr import Expr, make, splatted
from saturate.ir.types import u32, u64

_CARRIERS = {"add": (0, 1), "sub": (0,), "and": (0, 1), "select": (1, 2), "broadcast": (0,), "ramp": (0,)}
"""The operands through which a pointer may pass."""


class Addresses:
    """An operand of a load is an address. It is a pointer, or an offset, or a pointer with offsets added."""

    def __init__(self, order: Sequence[Expr]) -> None:
        """`order` holds a program's nodes, operands first."""
        self._may_point: set[Expr] = set()
        for node in order:
            is_base = node.op.is_opaque or (node.name and (node.range is None or node.range[1] > u32.max))
            if node.type.element is u64 and (is_base or self._carriers(node)):
                self._may_point.add(node)
        self.pointers: set[Expr] = set()
        self.offsets: dict[Expr, list[int]] = {}
        """For a load or a pointer, the positions of the operands that are offsets."""
        for node in reversed(order):
            if node.op.name == "load" and node.args[0] in self._may_point:
                self.pointers.add(node.args[0])
            elif node.op.name == "load":
                self.offsets[node] = [0]
            elif node in self.pointers:
                carriers = self._carriers(node)
                self.pointers.update(node.args[k] for k in carriers)
                if node.op.name in ("add", "sub", "ramp"):
                    self.offsets[node] = [1 - carriers[0]]

    def _carriers(self, node: Expr) -> list[int]:
        """Of two operands of a sum that could be the pointer, the left one is."""
        positions = [k for k in _CARRIERS.get(node.op.name, ()) if node.args[k] in self._may_point]
        return positions if node.op.name == "select" else positions[:1]


def with_index(offset: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
    """The offset with its index rewritten. The element's size, and the widening to u64, stay around it."""
    index = index_of(offset)
    if index is None:
        return offset
    widened, scaled = u64(rewrite(index)), _scaled(offset)
    return (
        widened
        if scaled is offset
        else make(offset.op, *[widened if x is scaled else x for x in offset.args])
    )


def index_of(offset: Expr) -> Expr | None:
    """None for a constant offset."""
    scaled = _scaled(offset)
    if splatted(scaled).bits is not None:
        return None
    return scaled.args[0] if scaled.op.name == "cast" and scaled.args[0].type.is_integer else scaled


def _scaled(offset: Expr) -> Expr:
    if offset.op.name in ("mul", "shl") and splatted(offset.args[1]).bits is not None:
        return offset.args[0]
    is_swapped = offset.op.name == "mul" and splatted(offset.args[0]).bits is not None
    return offset.args[1] if is_swapped else offset
