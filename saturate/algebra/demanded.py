"""Drops masks and extensions of words whose effect no output depends on.

This is no equality for the nodes in between, so it runs on the DAG and never in the e-graph.
"""

from collections import defaultdict
from collections.abc import Sequence

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import with_ordered_args
from saturate.ir.types import u16, u32

REASON = "demanded_bits"
ALL = u32.mask


def _below(demand: int) -> int:
    return (1 << demand.bit_length()) - 1


def _operand_demands(node: Expr, demand: int) -> list[int]:
    name, args = node.op.name, node.args
    if name == "cast" and node.type is u16 and args[0].type.signless is u32:
        return [demand & u16.mask]
    if node.type.signless is u32:
        if name == "and":  # only a constant is sure to keep its bits when the operands change
            return [demand & (ALL if other.bits is None else other.bits) for other in reversed(args)]
        if name in ("or", "xor", "not"):
            return [demand] * len(args)
        if name in ("add", "sub", "neg"):
            return [_below(demand)] * len(args)
        if name == "select":
            return [ALL, demand, demand]
        if name in ("shl", "shr") and (amount := args[1].bits) is not None:
            if name == "shl":
                return [demand >> amount % 32, ALL]
            raised = demand << amount % 32
            return [raised & ALL | (1 << 31 if node.op.operands[0].is_signed and raised > ALL else 0), ALL]
    # A multiply could do with its operands' low bits, but short factors are cheaper than a saved mask.
    return [ALL] * len(args)


def _bypass(node: Expr, demand: int) -> Expr | None:
    """An operand of the node, or of that, which agrees with it on the demanded bits."""
    if node.type.signless is not u32 or len(node.args) != 2:
        return None
    name, (first, second) = node.op.name, node.args
    if name == "and" and second.bits is not None:
        return None if demand & ~second.bits & ~bits_known(first).zeros else first
    if name in ("or", "xor"):
        return next(
            (x for x, idle in (node.args, (second, first)) if not demand & ~bits_known(idle).zeros), None
        )
    is_extension = name == "shr" and first.op.name == "shl" and first.args[1] is second
    return (
        first.args[0]
        if is_extension and second.bits is not None and demand <= ALL >> second.bits % 32
        else None
    )


def _stripped(node: Expr, demand: int) -> Expr:
    while (operand := _bypass(node, demand)) is not None:
        node = operand
    return node


def without_idle_bits(roots: Sequence[Expr], demands: Sequence[int]) -> list[Expr]:
    """Expressions that agree with the roots on the demanded bits of each."""
    order, wanted = postorder(roots), defaultdict[Expr, int](int)
    for root, demand in zip(roots, demands, strict=True):
        wanted[root] |= demand
    operands: dict[Expr, list[Expr]] = {}
    for node in reversed(order):
        if node in wanted:
            needs = _operand_demands(node, wanted[node])
            operands[node] = [
                arg if need == ALL else _stripped(arg, need)
                for arg, need in zip(node.args, needs, strict=True)
            ]
            for arg, need in zip(operands[node], needs, strict=True):
                wanted[arg] |= need
    done: dict[Expr, Expr] = {}
    for node in order:
        if node in operands:
            done[node] = with_ordered_args(node, [done[arg] for arg in operands[node]])
    return [done[root] for root in roots]
