"""Where the language fixes a value, as a condition that the provers can read.

`run_specified` computes the same on arrays, and a test compares the two.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from saturate.ir.expr import Expr, apply, generated, postorder, with_args
from saturate.ir.functions import select
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import build
from saturate.ir.types import f32
from saturate.prove.goal import TRUE

type Conditions = Callable[[Expr], Iterable[Expr]]


def settled(node: Expr) -> Iterable[Expr]:
    """The conditions under which the language fixes this operator's result, such as `b != 0` for `a // b`.

    It ignores the operands' own conditions, and flushing.
    """
    name, args = node.op.name, node.args
    if name in DIVISIONS and node.type.is_integer:
        yield build("ne", node.type, args[1], 0)
    elif not args or not args[0].type.is_float:
        return
    elif name in ("min", "max"):
        word = node.type.unsigned
        yield (args[0] != args[1]) | (args[0].view(word) == args[1].view(word))
    elif name == "cast" and node.type.is_integer:
        real = f32(args[0]) if args[0].type.is_storage else args[0]  # it may have no infinity
        whole, largest = apply("trunc", real), real.type.format.largest
        yield whole >= max(node.type.min, -largest)
        yield whole < (node.type.max + 1 if node.type.max < largest else math.inf)
    elif name == "bitcast" and args[0].op.name not in ("var", "bitcast"):
        yield args[0] == args[0]


def unflushed(node: Expr) -> Iterable[Expr]:
    """The conditions under which the operator meets no subnormal that a target may flush."""
    return map(is_normal, touched_floats(node))


def is_normal(value: Expr) -> Expr:
    """That a float is not subnormal. Zero, infinity and NaN pass."""
    return ~((value != 0) & (abs(value) < value.type.format.tiny))


def touched_floats(node: Expr) -> list[Expr]:
    """Those of the node and its operands that a target may flush when it computes the node."""
    if not node.args or node.op.name == "bitcast":
        return []
    touched = [node] if node.op.name == "select" else [node, *node.args]
    return [value for value in touched if value.type.may_flush]


def specified(node: Expr) -> Iterable[Expr]:
    return *settled(node), *unflushed(node)


def throughout(roots: Sequence[Expr], conditions: Conditions) -> list[Expr]:
    """For each root, a bool: `conditions` hold at every node below it. A select's other arm doesn't count."""
    holds: dict[Expr, Expr] = {}
    for node in postorder(roots):
        below = [holds[arg] for arg in node.args]
        if node.op.name == "select" and below[1] is not below[2]:
            below[1:] = [select(node.args[0], below[1], below[2])]
        parts = [part for part in dict.fromkeys([*below, *conditions(node)]) if part is not TRUE]
        holds[node] = reduce(lambda a, b: a & b, parts) if parts else TRUE
    return [holds[root] for root in roots]


def with_flushes(root: Expr, suspects: set[Expr]) -> Expr:
    """The expression as a target that flushes may compute it. `suspects` are floats that may be subnormal.

    Wherever an operator reads or gives one, a new bool variable chooses whether a subnormal becomes zero.
    """
    done: dict[Expr, Expr] = {}

    def flushed(value: Expr, place: str) -> Expr:
        keeps = generated("unknown", f"{place} keeps subnormals", TRUE.type, source=root) | is_normal(value)
        return select(keeps, value, select(value < 0, value.type(-0.0), value.type(0.0)))

    for number, node in enumerate(postorder([root])):
        touched, args = suspects.intersection(touched_floats(node)), [done[arg] for arg in node.args]
        for k, arg in enumerate(node.args):
            args[k] = flushed(args[k], f"{number}.{k}") if arg in touched else args[k]
        done[node] = flushed(with_args(node, args), str(number)) if node in touched else with_args(node, args)
    return done[root]
