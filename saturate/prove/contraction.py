"""Finds the products that a candidate has fused into sums, so that the rest can be proved exactly."""

from collections.abc import Sequence

import numpy as np

from saturate.ir.expr import Expr, postorder, with_args
from saturate.prove import testing
from saturate.prove.testing import Lanes

LANES = 256


def uncontracted(candidate: Sequence[Expr], reference: Sequence[Expr]) -> list[Expr]:
    """The candidate with an `fma` written as `a * b + c` wherever the reference seems to compute that.

    Samples decide which. A wrong guess is still sound: the licence lets any `fma` that the reference lacks
    count as fused or not.
    """
    values = testing.run_all(reference, testing.draw(postorder([*reference, *candidate]), LANES))
    nodes = postorder(reference)
    sums = {_sizes(node, values) for node in nodes if node.type.is_float and node.op.name in ("add", "sub")}
    written = {_sizes(node, values) for node in nodes if node.op.name == "fma"}
    done: dict[Expr, Expr] = {}
    for node in postorder(candidate):
        done[node] = current = with_args(node, [done[arg] for arg in node.args])
        if node.op.name == "fma":
            a, b, c = current.args
            values = testing.run_all([current, apart := a * b + c], values)
            if _sizes(apart, values) in sums and _sizes(current, values) not in written:
                done[node] = apart
    return [done[root] for root in candidate]


def _sizes(node: Expr, values: Lanes) -> bytes:
    """A float's samples without their signs, which a rule may have moved."""
    lanes = np.broadcast_to(values[node], LANES)
    return bytes(np.where(np.isnan(lanes), lanes.dtype.type(-1), np.abs(lanes)).tobytes())
