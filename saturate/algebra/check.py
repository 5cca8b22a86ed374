"""Every computed rewrite is checked, instance by instance, before the optimizer may use it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from saturate.algebra.computed import Equality
from saturate.errors import EngineError
from saturate.ir.evaluate import run_specified, value_of
from saturate.ir.expr import Expr, postorder, var, variables
from saturate.ir.numerics import Array
from saturate.ir.packed import PACKED
from saturate.ir.sampling import same_values, sample
from saturate.ir.types import DType

LANES = 64


@lru_cache(maxsize=1 << 10)
def _lanes(type_: DType, bounds: tuple[int, int] | None, seed: int) -> Array:
    """Drawing values takes longer than most checks, and programs' inputs are much alike."""
    [values] = sample([var("input", type_, bounds)], LANES, seed).values()
    return values


def _with_one_nan(node: Expr, value: Array) -> Array:
    """Which NaN NumPy gives depends on the order of the operands."""
    is_packed = node.op.name in PACKED and node.op.name.endswith("f16")
    if not (node.op.commutative and (is_packed or node.type.is_float)):
        return value
    floats = np.ascontiguousarray(value).view(np.float16) if is_packed else value
    return np.where(floats != floats, floats.dtype.type(np.nan), floats).view(value.dtype)


class Checker:
    """Runs both sides on seeded edge and random values. `result.verify()` is the proof."""

    def __init__(self) -> None:
        self._values: dict[Expr, Array] = {}
        self._seed = 0

    def check(self, reason: str, equalities: Sequence[Equality], refines: bool = False) -> None:
        """With `refines`, the sides may differ where the first is unspecified."""
        values = self._values
        with np.errstate(all="ignore"):
            for node in postorder([side for sides in equalities for side in sides], values):
                if node.name is None:
                    values[node] = _with_one_nan(node, value_of(node, values))
                else:
                    self._seed += 1
                    values[node] = _lanes(node.type, node.range, self._seed)
        for before, after in equalities:
            first, second = values[before], values[after]
            if first.tobytes() == second.tobytes():
                continue
            counts = (
                run_specified([before], {x: values[x] for x in variables([before])})[1][0]
                if refines
                else True
            )
            if (counts & ~same_values(first, second)).any():
                raise EngineError(
                    f"a fault in saturate: {reason} rewrote {before!r} as {after!r}, which differs"
                )
