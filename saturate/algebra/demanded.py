"""Drops masks and extensions of words whose effect no output depends on.

This is no equality for the nodes in between, so the e-graph learns only of the node that ignores the bits.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import is_

from saturate.algebra.computed import Computed, Equality, Tidy
from saturate.ir.expr import Expr, postorder, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import with_ordered_args
from saturate.ir.types import u16, u32

ALL = u32.mask
DEPTH = 3
"""In the e-graph, how far below a mask or shift its demand is followed."""


def _below(demand: int) -> int:
    return (1 << demand.bit_length()) - 1


def _operand_demands(node: Expr, demand: int) -> list[int]:
    """The bits of each operand on which the demanded bits of the node depend."""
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
                return [demand >> (amount % 32), ALL]
            raised = demand << (amount % 32)
            return [(raised & ALL) | (1 << 31 if node.op.operands[0].is_signed and raised > ALL else 0), ALL]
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
        if is_extension and second.bits is not None and demand <= ALL >> (second.bits % 32)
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


def _for_one_user(node: Expr, demand: int, depth: int) -> Expr:
    """The node with the operands that it would have if nothing else used them."""
    operands = [
        _for_one_user(_stripped(arg, need), need, depth - 1) if need != ALL and depth else arg
        for arg, need in zip(node.args, _operand_demands(node, demand), strict=True)
    ]
    return with_args(node, operands)


class DemandedBits(Computed):
    """Drops masks and extensions whose effect a later mask, shift or narrow output undoes."""

    name, needs_machine, is_final, reads_offers = "demanded_bits", True, True, False
    example = "def f(x: u32, y: u32): return ((x & 0xFFFF) + y) & 0xFF, x & 0xFFFF"

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        fewer = without_idle_bits(roots, self.context.demands or [ALL] * len(roots))
        return roots if all(map(is_, fewer, roots)) else tidy(fewer)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in self.unseen(roots):
            if node.args and (fewer := _for_one_user(node, ALL, DEPTH)) is not node:
                yield node, fewer
