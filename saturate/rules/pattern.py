"""The left side of a rule, compiled for matching against a DAG or an e-graph."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode

type Nodes[T] = Callable[[T, Opcode], Sequence[tuple[T, ...]]]
"""The operands of each way to write a term with an opcode; both orders, if it commutes."""
type Constant[T] = Callable[[T], int | None]
type Edge = tuple[Opcode, Opcode | int | None]
"""An opcode above another, above a particular constant's bits, or (None) above any constant."""


def edges_of(node: Expr, constants: Container[Expr]) -> list[Edge]:
    """What must lie below a node of a pattern for it to match."""
    return [
        (node.op, arg.op if arg.args else arg.bits)
        for arg in node.args
        if arg.name is None or arg in constants
    ]


class _Level(NamedTuple):
    """Opens one slot of a match into its operands, and tests the slots that this adds."""

    slot: int
    op: Opcode
    literals: tuple[tuple[int, int], ...]
    constants: tuple[int, ...]
    repeats: tuple[tuple[int, int], ...]


class Pattern:
    """A match is a tuple of terms, one for each node of the pattern; `slots` says which is where."""

    def __init__(self, root: Expr, constants: Container[Expr]) -> None:
        self.root = root
        self.slots = {root: 0}
        self._root_is_constant = root in constants
        self._levels: list[_Level] = []
        size, waiting = 1, [root] if root.args else []
        for node in waiting:
            literals, fixed, repeats = [], [], []
            for slot, arg in enumerate(node.args, size):
                if arg.bits is not None:
                    literals.append((slot, arg.bits))
                elif arg in self.slots:
                    repeats.append((slot, self.slots[arg]))
                elif arg in constants:
                    fixed.append(slot)
                elif arg.args:
                    waiting.append(arg)
                self.slots.setdefault(arg, slot)
            size += len(node.args)
            self._levels.append(
                _Level(self.slots[node], node.op, tuple(literals), tuple(fixed), tuple(repeats))
            )

    def match[T](
        self, term: T, nodes: Nodes[T], constant: Constant[T], inner: Nodes[T] | None = None
    ) -> list[tuple[T, ...]]:
        """Every match at a term of the root's type. `inner` replaces `nodes` below the root."""
        if self._root_is_constant and constant(term) is None:
            return []
        rows: list[tuple[Any, ...]] = [(term,)]
        for slot, op, literals, constants, repeats in self._levels:
            rows = [row + args for row in rows for args in nodes(row[slot], op)]
            for at, bits in literals:
                rows = [row for row in rows if constant(row[at]) == bits]
            for at in constants:
                rows = [row for row in rows if constant(row[at]) is not None]
            for at, first in repeats:
                rows = [row for row in rows if _same(row[at], row[first])]
            if not rows:
                break
            nodes = inner or nodes
        return rows

    def covered[T](self, row: tuple[T, ...]) -> Iterator[tuple[T, Opcode, tuple[T, ...]]]:
        """The operator nodes of a match: each one's term, opcode and operands."""
        start = 1
        for slot, op, *_ in self._levels:
            yield row[slot], op, row[start : start + len(op.operands)]
            start += len(op.operands)


def _same(a: object, b: object) -> bool:
    return a is b or (type(a) is int and a == b)


def operands_of(expr: Expr, op: Opcode) -> Sequence[tuple[Expr, ...]]:
    """`Nodes` for a plain DAG."""
    if expr.op is not op:
        return ()
    return both_orders(expr.args) if op.commutative else (expr.args,)


def both_orders[T](args: tuple[T, ...]) -> tuple[tuple[T, ...], ...]:
    return (args,) if _same(args[0], args[1]) else (args, (args[1], args[0], *args[2:]))
