"""Values that depend on one integer with few possible values, tabulated and then written more simply."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality, Tidy
from saturate.algebra.shifts import plain_sum, scaled
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.facts.known import bits_known
from saturate.ir.numerics import Array
from saturate.ir.opcode import fold, lane
from saturate.ir.signless import build, number
from saturate.ir.types import bool_, u32

MAX_ENTRIES = 32
MAX_PIVOTS = 4


def _is_tabulable(node: Expr) -> bool:
    may_be_open = (
        node.op.operator.unspecified and node.op.name not in ("min", "max") and not node.args[-1].bits
    )
    return node.type.signless in (u32, bool_) and not may_be_open


class Table(NamedTuple):
    """A select as a function of one value that alone decides it."""

    node: Expr
    pivot: Expr
    points: list[int]
    """The values that the pivot can have."""
    values: list[int]


def _tables(nodes: Iterable[Expr], columns: dict[Expr, dict[Expr, Array]]) -> list[Table]:
    """The tables of the selects among the nodes. `columns` keeps each node's values, by pivot."""
    selects, found = [node for node in nodes if node.op.name == "select" and node.type is u32], []
    with np.errstate(all="ignore"):
        for node in postorder(selects, columns):
            mine = columns[node] = {}
            varying = [arg for arg in node.args if arg.bits is None]
            for pivot in list(columns[varying[0]])[:MAX_PIVOTS] if varying and _is_tabulable(node) else ():
                if all(pivot in columns[arg] for arg in varying):
                    args = [columns[a][pivot] if a.bits is None else lane(a.bits, a.type) for a in node.args]
                    mine[pivot] = node.op.compute(*args).view(node.type.numpy)
                    if node.op.name == "select" and node.type is u32:
                        found.append(Table(node, pivot, columns[pivot][pivot].tolist(), mine[pivot].tolist()))
            if (
                node.type.signless is u32
                and node.bits is None
                and (facts := bits_known(node)).high < MAX_ENTRIES
            ):
                values = [value for value in range(facts.low, facts.high + 1) if facts.admits(value, 32)]
                columns[node] = {node: np.array(values, np.uint32), **mine}
    return found


def _line(table: Table) -> Expr | None:
    """The table as a multiple of its pivot plus a constant, if it is that and that is the cheaper."""
    node, pivot, points, values = table
    if len(points) < 2:
        return None
    slope = u32.signed.wrap(values[1] - values[0]) // (points[1] - points[0])
    start = values[0] - slope * points[0]
    is_line = all(((start + slope * x) & u32.mask) == value for x, value in zip(points, values, strict=True))
    is_chain = any(arg.op.name == "select" for arg in node.args)
    is_shift = not start and slope.bit_count() == 1 and slope >= 0
    return (
        plain_sum([(pivot, slope)] * bool(slope), start & u32.mask)
        if is_line and (is_chain or is_shift)
        else None
    )


def _lookup(table: Table) -> Expr | None:
    """The table as a field of one constant that holds all its values, if they fit in a word."""
    _, pivot, points, values = table
    width = 1 << (max(max(values).bit_length(), 1) - 1).bit_length()
    if (points[-1] + 1) * width > 32:
        return None
    packed = sum(value << (point * width) for point, value in zip(points, values, strict=True))
    return build("and", u32, build("shr", u32, packed, scaled(pivot, width)), (1 << width) - 1)


class ValueTable(Computed):
    """Selects on one small value as a line or a lookup, and operators on chains of selected constants."""

    name, needs_machine = "value_table", True
    example = "def f(k: u32[0, 3]): return select(k == 0, u32(7), select(k == 1, u32(2), 9))"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._columns: dict[Expr, dict[Expr, Array]] = {}
        self._lengths: dict[Expr, int] = {}
        """The number of selects in each chain of selected constants."""

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        tables = reversed(_tables(postorder(roots), {}))
        lines = {table.node: line for table in tables if (line := _line(table)) is not None}
        return tidy(substitute(roots, lines)) if lines else roots

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        nodes, lengths = self.unseen(roots), self._lengths
        for table in _tables(nodes, self._columns):
            yield from ((table.node, way) for way in (_line(table), _lookup(table)) if way is not None)
        for node in nodes:
            if node.bits is not None:
                lengths[node] = 0
            elif node.op.name == "select" and all(arm in lengths for arm in node.args[1:]):
                lengths[node] = min(1 + lengths[node.args[1]] + lengths[node.args[2]], MAX_ENTRIES + 1)
            elif node.type.signless is u32 and len(varying := {x for x in node.args if x.bits is None}) == 1:
                [chain] = varying
                if (
                    1 < lengths.get(chain, 0) <= MAX_ENTRIES
                    and (mapped := _mapped(node, chain, chain)) is not None
                ):
                    yield node, mapped


def _mapped(user: Expr, chain: Expr, part: Expr) -> Expr | None:
    """A part of the chain, with the user's operator applied to each of its constants."""
    if part.bits is not None:
        bits = fold(user.op, *[part.bits if arg is chain else arg.bits for arg in user.args])
        return None if bits is None else number(bits, user.type)
    if_true, if_false = (_mapped(user, chain, arm) for arm in part.args[1:])
    return (
        None
        if if_true is None or if_false is None
        else build("select", user.type, part.args[0], if_true, if_false)
    )
