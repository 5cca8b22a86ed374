"""The one theorem that is taken from the literature, because no solver here finds it.

Let G have at least 2p + 2 digits where F has p, and all of F's range. Then a sum, difference, product,
quotient or root of values of F, rounded to G and then to F, is the one that is rounded to F at once.
(Figueroa, "When is double rounding innocuous?", 1995. Roux, 2014, proves it in Coq, with subnormals.)
"""

from collections.abc import Iterator

from saturate.ir.expr import Expr, apply, postorder, with_args
from saturate.ir.signless import convert
from saturate.ir.types import FloatFormat
from saturate.prove.goal import Goal

OPERATORS = ("add", "sub", "mul", "div", "sqrt")


def is_innocuous(narrow: FloatFormat, wide: FloatFormat) -> bool:
    has_room = wide.grain <= 2 * narrow.grain - 2 and wide.ceiling >= 2 * narrow.ceiling - narrow.grain
    return wide.digits >= 2 * narrow.digits + 2 and has_room


def _rounds_twice(node: Expr) -> bool:
    if node.op.name != "cast" or not node.type.is_float or not node.args[0].type.is_float:
        return False
    return node.args[0].op.name in OPERATORS and is_innocuous(node.type.format, node.args[0].type.format)


def rounded_once(goal: Goal) -> Iterator[Goal]:
    """Goals that together imply this one: that the operands are narrow, and the rest. There may be none."""
    done, operands = dict[Expr, Expr](), dict[Expr, None]()
    for node in postorder(goal.roots):
        done[node] = current = with_args(node, [done[arg] for arg in node.args])
        if _rounds_twice(current):
            exact, narrow = current.args[0], current.type
            args = [
                x.args[0] if x.op.name == "cast" and x.args[0].type is narrow else convert(x, x.type, narrow)
                for x in exact.args
            ]
            for wide, arg in zip(exact.args, args, strict=True):
                operands[(wide != wide) | (convert(arg, narrow, wide.type) == wide)] = None
            done[node] = apply(exact.op.name, *args)
    if operands:
        plain = [x for x in goal.assumptions if done[x] is x]
        yield from (Goal.implication(plain, is_narrow) for is_narrow in operands)
        yield Goal.of(done[goal.left], done[goal.right], [done[x] for x in goal.assumptions])
