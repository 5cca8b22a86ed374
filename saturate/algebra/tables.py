"""Values that depend on one integer with few possible values, tabulated and then written more simply."""

from collections.abc import Iterator, Sequence

import numpy as np

from saturate.algebra.sums.forms import plain_sum, scaled
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array
from saturate.ir.opcode import fold, lane
from saturate.ir.signless import build, number
from saturate.ir.types import bool_, u32
from saturate.rules.greedy import Step

REASON = "value_table"
MAX_ENTRIES = 32
MAX_PIVOTS = 4


def _is_tabulable(node: Expr) -> bool:
    may_be_open = (
        node.op.operator.unspecified and node.op.name not in ("min", "max") and not node.args[-1].bits
    )
    return node.type.signless in (u32, bool_) and not may_be_open


def _tables(roots: Sequence[Expr]) -> Iterator[tuple[Expr, Expr, list[int], list[int]]]:
    """For each select: a value that alone decides it, that value's possibilities, and the results."""
    order = postorder(roots)
    selects = [node for node in order if node.op.name == "select" and node.type is u32]
    tables: dict[Expr, dict[Expr, Array]] = {}
    with np.errstate(all="ignore"):
        for node in postorder(selects):
            mine = tables[node] = {}
            varying = [arg for arg in node.args if arg.bits is None]
            if varying and _is_tabulable(node):
                for pivot in list(tables[varying[0]])[:MAX_PIVOTS]:
                    if all(pivot in tables[arg] for arg in varying):
                        args = [
                            tables[a][pivot] if a.bits is None else lane(a.bits, a.type) for a in node.args
                        ]
                        mine[pivot] = node.op.compute(*args).view(node.type.numpy)
                        if node.op.name == "select" and node.type is u32:
                            yield node, pivot, tables[pivot][pivot].tolist(), mine[pivot].tolist()
            if (
                node.type.signless is u32
                and node.bits is None
                and (facts := bits_known(node)).high < MAX_ENTRIES
            ):
                values = [value for value in range(facts.low, facts.high + 1) if facts.admits(value, 32)]
                tables[node] = {node: np.array(values, np.uint32), **mine}


def lines(roots: Sequence[Expr]) -> dict[Expr, Expr]:
    """The chains of selects that are just a multiple of one value plus a constant."""
    found: dict[Expr, Expr] = {}
    for node, pivot, points, values in _tables(roots):
        if len(points) < 2 or node in found:
            continue
        slope = u32.signed.wrap(values[1] - values[0]) // (points[1] - points[0])
        start = values[0] - slope * points[0]
        is_line = all(
            start + slope * point & u32.mask == value for point, value in zip(points, values, strict=True)
        )
        is_chain = any(arg.op.name == "select" for arg in node.args)
        if is_line and (is_chain or (not start and slope.bit_count() == 1 and slope >= 0)):
            found[node] = plain_sum([(pivot, slope)] * bool(slope), start & u32.mask)
    return found


def lookups(roots: Sequence[Expr]) -> Iterator[Step]:
    """Selects as fields of a constant that holds all their results."""
    for node, pivot, points, values in _tables(roots):
        width = 1 << (max(max(values).bit_length(), 1) - 1).bit_length()
        if (points[-1] + 1) * width <= 32:
            packed = sum(value << point * width for point, value in zip(points, values, strict=True))
            field = build("shr", u32, packed, scaled(pivot, width))
            yield Step(REASON, node, build("and", u32, field, (1 << width) - 1))


def mapped_chains(roots: Sequence[Expr]) -> Iterator[Step]:
    """An operator on a chain of selected constants, as the same chain of its results."""
    lengths: dict[Expr, int] = {}
    for node in postorder(roots):
        if node.bits is not None:
            lengths[node] = 0
        elif node.op.name == "select" and all(arm in lengths for arm in node.args[1:]):
            lengths[node] = min(1 + lengths[node.args[1]] + lengths[node.args[2]], MAX_ENTRIES + 1)
        elif (
            node.type.signless is u32 and len(varying := {arg for arg in node.args if arg.bits is None}) == 1
        ):
            [chain] = varying
            if (
                1 < lengths.get(chain, 0) <= MAX_ENTRIES
                and (mapped := _mapped(node, chain, chain)) is not None
            ):
                yield Step(REASON, node, mapped)


def _mapped(user: Expr, chain: Expr, part: Expr) -> Expr | None:
    if part.bits is not None:
        bits = fold(user.op, *[part.bits if arg is chain else arg.bits for arg in user.args])
        return None if bits is None else number(bits, user.type)
    if_true, if_false = (_mapped(user, chain, arm) for arm in part.args[1:])
    return (
        None
        if if_true is None or if_false is None
        else build("select", user.type, part.args[0], if_true, if_false)
    )
