"""What the licence `contract` means: a product may be fused into a sum, and nothing else may change."""

from collections.abc import Container, Iterable, Iterator
from itertools import combinations, islice

from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, postorder, with_args

MOST_READINGS = 16


def unfused(roots: Iterable[Expr], kept: Container[Expr] = ()) -> list[Expr]:
    """The expressions with each `fma(a, b, c)` written as `a * b + c`, but for those in `kept`.

    Derived operators are spelled out first, because an fma may hide in one.
    """
    roots, done = inline_derived(roots), dict[Expr, Expr]()
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        is_undone = node.op.name == "fma" and node not in kept
        done[node] = args[0] * args[1] + args[2] if is_undone else with_args(node, args)
    return [done[root] for root in roots]


def before_fusing(left: Expr, right: Expr) -> Iterator[Expr]:
    """Versions of a rule's right side with fmas written as `a * b + c`, those that keep fewest first.

    An fma that the left side has too is always kept. Another may need keeping, because the rule didn't fuse
    it: one that turns `fma(-x, -y, z)` into `fma(x, y, z)` fuses nothing.
    """
    old = set(postorder(inline_derived([left])))
    new = [node for node in postorder(inline_derived([right])) if node.op.name == "fma" and node not in old]
    choices = (kept for count in range(len(new) + 1) for kept in combinations(new, count))
    for kept in islice(choices, MOST_READINGS):
        yield unfused([right], old.union(kept))[0]
