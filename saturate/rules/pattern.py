"""The one matcher. Rules, instruction selection and `match` all find their patterns with it.

It works on terms of any kind: the nodes of a DAG, or the classes of an e-graph. The caller says how a term
opens into operands, and which terms are constants.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode

type Operands[T] = Callable[[T, Any], Sequence[Sequence[T]]]
"""Given a term and an opcode, the operands of each way to write the term with that opcode."""
type Constant[T] = Callable[[T], int | None]
"""A term's bits, if it is a constant."""


class _Level(NamedTuple):
    """One step of a match: open the term in `slot`, put its operands in `filled`, and test those."""

    slot: int
    question: Opcode | Expr
    filled: slice
    literals: list[tuple[int, int]]
    """Slots that must hold the constant with these bits."""
    constants: list[int]
    """Slots that must hold some constant."""
    repeats: list[tuple[int, int]]
    """Pairs of slots that must hold the same term."""


class Pattern:
    """An expression compiled for matching. A match is a row of terms, with one slot for each operand.

    `x * y + x` has the slots [whole, x * y, x, x, y], and the two for `x` must hold the same term.
    """

    def __init__(
        self, root: Expr, constants: Container[Expr] = (), unshared: Container[Expr] | None = None
    ) -> None:
        """`constants` are the variables that match only constants.

        A pattern with open types passes `unshared`: the nodes that may match another term at each occurrence.
        Then the caller is asked about every node of the pattern, leaves too, in place of its opcode.
        """
        self.slots = {root: 0}
        """The slot of each node's first occurrence."""
        self._root_is_constant, self._levels = root in constants, list[_Level]()
        is_open, self._size = unshared is not None, 1
        waiting = [(root, 0)] if root.args or is_open else []
        while waiting:
            node, slot = waiting.pop()
            start, self._size = self._size, self._size + len(node.args)
            level, below = (
                _Level(slot, node if is_open else node.op, slice(start, self._size), [], [], []),
                [],
            )
            for at, arg in enumerate(node.args, start):
                if arg.bits is not None and not is_open:
                    level.literals.append((at, arg.bits))
                elif arg in self.slots and arg not in (unshared or ()):
                    level.repeats.append((at, self.slots[arg]))
                elif arg in constants:
                    level.constants.append(at)
                elif arg.args or is_open:
                    below.append((arg, at))
                self.slots.setdefault(arg, at)
            self._levels.append(level)
            waiting += reversed(below)

    def match[T](
        self, term: T, operands: Operands[T], constant: Constant[T], inner: Operands[T] | None = None
    ) -> Iterator[tuple[T, ...]]:
        """Every match at a term of the root's type. `inner` replaces `operands` below the root."""
        levels, row = self._levels, [term] * self._size
        if not levels:
            if not self._root_is_constant or constant(term) is not None:
                yield (term,)
            return
        choices = [iter(operands(term, levels[0].question))]
        while choices:
            _, _, filled, literals, constants, repeats = levels[len(choices) - 1]
            for row[filled] in choices[-1]:
                if literals and any(constant(row[at]) != bits for at, bits in literals):
                    continue
                if constants and any(constant(row[at]) is None for at in constants):
                    continue
                if repeats and not all(_same(row[at], row[first]) for at, first in repeats):
                    continue
                if len(choices) == len(levels):
                    yield tuple(row)
                else:
                    following = levels[len(choices)]
                    choices.append(iter((inner or operands)(row[following.slot], following.question)))
                    break
            else:
                choices.pop()

    def covered[T](self, row: tuple[T, ...]) -> Iterator[tuple[T, Any, tuple[T, ...]]]:
        """What a match opened, from left to right: each term, what was asked of it, and its operands."""
        return ((row[level.slot], level.question, row[level.filled]) for level in self._levels)


def _same(a: object, b: object) -> bool:
    return a is b or (type(a) is int and a == b)  # on expressions, == would build a comparison


def operands_of(expr: Expr, op: Opcode) -> Sequence[tuple[Expr, ...]]:
    """`Operands` for a DAG, with both orders where the operator commutes."""
    if expr.op is not op:
        return ()
    return both_orders(expr.args) if op.commutative else (expr.args,)


def bits_of(expr: Expr) -> int | None:
    """`Constant` for a DAG."""
    return expr.bits


def both_orders[T](args: tuple[T, ...]) -> tuple[tuple[T, ...], ...]:
    return (args,) if _same(args[0], args[1]) else (args, (args[1], args[0], *args[2:]))
