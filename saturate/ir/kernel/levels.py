"""How often each value is computed at least, and by whom. Sums are grouped by this."""

import math
from dataclasses import replace

from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.frequencies import repeats
from saturate.ir.kernel.skeleton import Kernel
from saturate.ir.kernel.uniformity import Uniformity

PER_LANE = 0.5


def leaf_levels(kernel: Kernel) -> dict[Expr, float]:
    # A fast loop may make no trip, but its values still belong inside it.
    uniform, counts = Uniformity(kernel), repeats(replace(kernel, fast_loops={}))
    return {leaf: counts[home] + PER_LANE * (leaf not in uniform) for leaf, home in kernel.homes.items()}


class Levels:
    """A value's level is the trips of the loops that it varies in, plus a half if lanes disagree on it."""

    def __init__(self, of_leaves: dict[Expr, float]) -> None:
        self._levels = dict(of_leaves)

    def __call__(self, value: Expr) -> float:
        levels = self._levels
        for node in () if value in levels else postorder([value], levels):
            below = [levels[arg] for arg in node.args]
            levels[node] = max(map(math.floor, below), default=0) + max((x % 1 for x in below), default=0)
        return levels[value]
