"""Tests for sides that may round differently. They fail only on a difference that rounding can't explain."""

from collections.abc import Mapping

import numpy as np

from saturate.ir.evaluate import value_of
from saturate.ir.expr import Expr
from saturate.ir.numerics import Array, format_of, is_float, is_subnormal
from saturate.ir.sampling import same_values
from saturate.prove.bitvectors import Assignment
from saturate.prove.goal import Goal, is_approximate
from saturate.prove.testing import Lanes, World, assignment, count, draw, meeting, run_all

ULPS = 4
SPREADS = 8
"""How many times the spread of its own rounding errors a result may be off."""
SUSPECTS, RERUNS = 64, 128
SPECIAL_VALUES = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, np.inf, -np.inf, np.nan]


def _at(goal: Goal, values: Lanes, fails: Array) -> Assignment | None:
    return (
        assignment(values, [*goal.variables, goal.left, goal.right], int(fails.argmax()))
        if fails.any()
        else None
    )


def _are_close(left: Array, right: Array, scale: Array) -> Array:
    if not is_float(left):
        return same_values(left, right)
    format_ = format_of(left.dtype)
    with np.errstate(all="ignore"):
        allowed = ULPS * np.maximum(np.abs(scale.astype(float)) * format_.epsilon, format_.smallest_subnormal)
        is_near = np.isfinite(left) & (np.abs(left.astype(float) - right) <= allowed)
    close: Array = same_values(left, right) | is_near
    return close


def beyond_ulps(goal: Goal, inputs: Lanes) -> Assignment | None:
    """An input on which a spelled-out approximation is more than a few units in the last place off.

    For a sine or cosine the unit is that of its angle, or of 1 if that is more. Lanes whose working values
    leave the normal range don't count unless most lanes fail: `a * rcp(b)` overflows before `a / b`, and so
    does the native division.
    """
    values, lanes = run_all(goal.roots, inputs), count(inputs)
    left, right = values[goal.left], values[goal.right]
    is_periodic = goal.left.op.name in ("sin", "cos")
    scale = np.maximum(np.abs(values[goal.left.args[0]]), 1) if is_periodic else left
    fails = meeting(goal.assumptions, values, lanes) & ~_are_close(left, right, scale)
    return _at(goal, values, _unless_extreme(goal, values, fails, np.ones(lanes, bool)))


def _is_ordinary(nodes: list[Expr], values: Lanes, lanes: int) -> Array:
    """The lanes in which no float overflows, underflows or is NaN."""
    ordinary = np.ones(lanes, bool)
    for node in nodes:
        if node.type.is_float and node.bits is None:
            ordinary &= np.isfinite(values[node]) & ~is_subnormal(values[node])
            if node.op.name in ("mul", "cast", "exp2", "rcp", "div", "approx_div"):
                has_zero = np.any(np.broadcast_arrays(*[values[arg] == 0 for arg in node.args]), axis=0)
                ordinary &= (values[node] != 0) | has_zero
    return ordinary


def _unless_extreme(goal: Goal, values: Lanes, fails: Array, among: Array) -> Array:
    """The failing lanes with ordinary values. If there are none, but most of `among` fail, all that fail."""
    ordinary: Array = fails & _is_ordinary(goal.nodes, values, len(fails))
    return ordinary if ordinary.any() or 2 * fails.sum() <= among.sum() else fails


def _noisy(rng: np.random.Generator, lanes: int) -> World:
    """The world in which each rounding errs at random, and each zero has a random sign."""

    def world(node: Expr, values: Mapping[Expr, Array]) -> Array:
        result = value_of(node, values)
        if not (
            node.type.is_float
            and (node.op.name in ("add", "sub", "mul", "fma", "div", "sqrt", "cast") or is_approximate(node))
        ):
            return result
        error = rng.uniform(-ULPS, ULPS, lanes) * node.type.format.epsilon
        if node.op.name in ("sin", "cos", "log2"):
            noisy = result + error * np.maximum(np.abs(result), 1)
        else:
            noisy = np.where(result == 0, error * 0, result * (1 + error))
        return np.asarray(noisy, result.dtype)

    return world


def beyond_rounding(goal: Goal, inputs: Lanes, among: Array | bool = True) -> Assignment | None:
    """An input on which the sides differ by far more than random rounding errors move either of them."""
    values, lanes = run_all(goal.roots, inputs), count(inputs)
    left, right = values[goal.left], values[goal.right]
    counted = (
        among
        & meeting(goal.assumptions, values, lanes)
        & _is_ordinary(Goal(goal.left, goal.left).nodes, values, lanes)
    )
    fails = _unless_extreme(goal, values, counted & ~_are_close(left, right, left), counted)
    suspects = np.flatnonzero(fails)[:SUSPECTS]
    if not len(suspects):
        return None
    repeated = {x: np.repeat(inputs[x][suspects], RERUNS) for x in goal.variables}
    reruns = len(suspects) * RERUNS
    noisy = run_all([goal.left, goal.right], repeated, _noisy(np.random.default_rng(0), reruns))
    with np.errstate(all="ignore"):
        first, second = (np.broadcast_to(side, lanes)[suspects].astype(float) for side in (left, right))
        spreads = [
            np.ptp(np.broadcast_to(noisy[side], reruns).astype(float).reshape(-1, RERUNS), axis=1)
            for side in (goal.left, goal.right)
        ]
        if goal.left.type.is_float:
            allowed = SPREADS * (spreads[0] + np.where(np.isfinite(second), spreads[1], 0))
            is_wrong = np.isfinite(allowed) & ~(np.abs(first - second) <= allowed)
        else:
            is_wrong = spreads[0] + spreads[1] == 0
    fails = np.zeros(lanes, bool)
    fails[suspects[is_wrong]] = True
    return _at(goal, values, fails)


def at_special_values(goal: Goal) -> Assignment | None:
    """An input of zeros, infinities, NaN and small numbers on which the sides differ though nothing rounds.

    A contraction changes only roundings, so it must keep the results at those.
    """
    lanes, rng = 2048, np.random.default_rng(0)
    inputs = draw(goal.nodes, lanes)
    inputs |= {
        x: rng.choice(np.array(SPECIAL_VALUES, x.type.numpy), lanes) for x in inputs if x.type.is_float
    }
    values = run_all(goal.roots, inputs)
    left, right = values[goal.left], values[goal.right]
    is_exact = np.ones(lanes, bool)
    for node in goal.nodes:
        if node.type.is_float:  # small multiples of a quarter come from no rounding
            limit = min(256, 2.0 ** (node.type.format.digits - 3))  # below it, eighths are still exact
            with np.errstate(all="ignore"):
                is_small_multiple = (values[node] % 0.25 == 0) & (np.abs(values[node]) < limit)
            is_exact &= is_small_multiple | ~np.isfinite(values[node])
    return _at(goal, values, meeting(goal.assumptions, values, lanes) & is_exact & ~same_values(left, right))
