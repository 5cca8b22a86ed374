"""Running a goal on arrays: on chosen inputs to refute it, or on all of them to prove it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from saturate.ir.evaluate import run, value_of
from saturate.ir.expr import Expr, postorder
from saturate.ir.numerics import Array, bits_of, is_subnormal, reinterpret
from saturate.ir.sampling import bounds, same_values, sample
from saturate.prove.bitvectors import Assignment
from saturate.prove.budget import Budget
from saturate.prove.goal import TRUE, Goal, is_approximate, keeps_bits, normalized
from saturate.prove.specified import settled, throughout

type Lanes = dict[Expr, Array]
type World = Callable[[Expr, Mapping[Expr, Array]], Array]
"""An evaluator of one node, given its operands' values. Worlds differ in what the language leaves open."""

CHUNK = 1 << 15


def contrary(node: Expr, values: Mapping[Expr, Array]) -> Array:
    """The world in which each unspecified result, such as `x // 0`, differs from NumPy's."""
    result, args = value_of(node, values), [values[arg] for arg in node.args]
    if node.op.name == "bitcast" and node.args[0].type.is_float and not keeps_bits(node.args[0]):
        return np.where(np.isnan(args[0]), ~np.zeros_like(result), result)
    if not node.op.operator.unspecified or (is_open := node.op.unspecified(*args)) is False:
        return result
    junk = np.array(node.op.digest | 64).astype(result.dtype) if node.type.is_integer else -result
    return np.where(is_open, junk, result)


def flushing(node: Expr, values: Mapping[Expr, Array]) -> Array:
    """The world of a target that flushes all the subnormals that it may."""
    if not node.args or node.op.name in ("bitcast", "select"):
        return value_of(node, values)

    def flushed(expr: Expr, lanes: Array) -> Array:
        return np.where(is_subnormal(lanes), lanes * 0, lanes) if expr.type.may_flush else lanes

    return flushed(node, value_of(node, {arg: flushed(arg, values[arg]) for arg in node.args}))


def worlds(nodes: Sequence[Expr], may_flush: bool) -> Iterator[World]:
    yield value_of
    if any(node.op.operator.unspecified or node.op.name == "bitcast" for node in nodes):
        yield contrary
    if may_flush and any(node.type.may_flush for node in nodes):
        yield flushing


def run_all(roots: Sequence[Expr], inputs: Lanes, world: World = value_of) -> Lanes:
    """The lanes of every node below the roots."""
    values = dict(inputs)
    with np.errstate(all="ignore"):
        for node in postorder(roots, inputs):
            values[node] = world(node, values)
    return values


def count(inputs: Lanes) -> int:
    return max(map(len, inputs.values()), default=1)


def meeting(conditions: Sequence[Expr], values: Lanes, lanes: int) -> Array:
    met = np.ones(lanes, bool)
    for condition in conditions:
        met &= values[condition]
    return met


def assignment(values: Mapping[Expr, Array], nodes: Sequence[Expr], lane: int) -> Assignment:
    return {node: int(bits_of(values[node])[lane % len(values[node])]) for node in nodes}


def as_lanes(found: Assignment, variables: Sequence[Expr]) -> Lanes:
    return {
        x: np.array([found.get(x, bounds(x)[0] & x.type.mask)], x.type.unsigned.numpy).view(x.type.numpy)
        for x in variables
    }


def draw(nodes: Sequence[Expr], lanes: int, seed: int = 0) -> Lanes:
    """Edge and random inputs, mixed with small numbers, the nodes' constants and each other."""
    variables, rng = [node for node in nodes if node.name is not None], np.random.default_rng(seed)
    inputs, earlier = sample(variables, lanes, seed), dict[Any, Array]()
    constants = sorted({node.bits for node in nodes if node.bits is not None} | {0})
    is_small = rng.random(lanes) < 0.2
    for x in variables:
        if x.type is TRUE.type:
            continue
        word, style = x.type.unsigned.numpy, rng.integers(0, 12, lanes)
        near = rng.choice(np.array(constants, np.uint64), lanes).astype(word)
        near += rng.integers(-1, 2, lanes).astype(word)
        mixed = np.where(style == 0, reinterpret(x.type.numpy, near), inputs[x])
        mixed = np.where(style == 1, earlier.get(x.type, mixed), mixed)
        mixed = np.where(is_small & (style > 2), rng.integers(-6, 17, lanes).astype(x.type.numpy), mixed)
        if x.range:
            mixed = np.where((x.range[0] <= mixed) & (mixed <= x.range[1]), mixed, inputs[x])
        inputs[x] = earlier[x.type] = mixed
    return inputs


def draw_near(parents: Lanes, nodes: Sequence[Expr], lanes: int, seed: int) -> Lanes:
    """Mutations of `parents`, inputs that met a rare condition. Each keeps about half of one's values."""
    rng, fresh = np.random.default_rng(seed), draw(nodes, lanes, seed)
    chosen = rng.integers(0, count(parents), lanes)
    return {x: np.where(rng.random(lanes) < 0.5, parents[x][chosen], fresh[x]) for x in fresh}


def difference(goal: Goal, values: Lanes, lanes: int) -> Assignment | None:
    """The first lane that breaks the goal."""
    fails = meeting(goal.assumptions, values, lanes) & ~same_values(values[goal.left], values[goal.right])
    return (
        assignment(values, [*goal.variables, goal.left, goal.right], int(fails.argmax()))
        if fails.any()
        else None
    )


def counterexample(goal: Goal, inputs: Lanes, may_flush: bool = False) -> Assignment | None:
    assumed = run_all(goal.assumptions, inputs) if may_flush else {}
    for world in worlds(goal.nodes, may_flush):
        values = run_all(goal.roots, inputs, world)
        if world is flushing:  # flushing must not hide that the left side is unspecified
            values |= {condition: assumed[condition] for condition in goal.assumptions}
        if found := difference(goal, values, count(inputs)):
            return found
    return None


def _size(variable: Expr) -> int:
    low, high = bounds(variable)
    return high - low + 1


def space(goal: Goal) -> int:
    return math.prod(map(_size, goal.variables))


def seconds_to_exhaust(goal: Goal) -> float:
    """A rough estimate; infinite where running the goal would prove nothing."""
    if space(goal) > 1 << 26 or any(map(is_approximate, goal.nodes)):
        return math.inf
    return space(goal) * seconds_a_lane(goal.nodes)


def seconds_a_lane(nodes: Sequence[Expr]) -> float:
    return (1 + sum(map(_nanoseconds, nodes))) / 1e9


def _nanoseconds(node: Expr) -> float:
    if not node.args:
        return 3 * (node.name is not None)
    name, type_ = node.op.name, node.op.operands[-1]
    is_done_in_python = type_.bits == 64 or (type_.is_float and name != "fma")
    if name.endswith("_fits") or name in ("mulhi", "fma"):
        return 3000 if is_done_in_python else 40 if name == "fma" else 4
    return 6 if type_.is_float or node.op.operator.unspecified else 0.7


def every_input(variables: Sequence[Expr]) -> Iterator[Lanes]:
    total = math.prod(map(_size, variables))
    for start in range(0, total, CHUNK):
        rest, inputs = np.arange(start, min(start + CHUNK, total), dtype=np.uint32), {}
        for x in variables:
            word, above = x.type.unsigned.numpy, rest // _size(x)
            digits, rest = (rest - above * _size(x)).astype(word), above
            inputs[x] = (digits + word.type(bounds(x)[0] & x.type.mask)).view(x.type.numpy)
        yield inputs


def by_exhaustion(goal: Goal, budget: Budget) -> bool | Assignment:
    """Tries every input. True if the goal holds, False if that stays open, or else a counterexample.

    It stays open if an input reaches an unspecified result, because NumPy's is only one of those allowed.
    """
    *given, left, right = normalized(throughout(goal.roots, settled))
    is_conclusive = True
    for inputs in every_input(goal.variables):
        roots = [*goal.roots, *given, left, right]
        values, lanes = inputs | dict(zip(roots, run(roots, inputs), strict=True)), count(inputs)
        if found := difference(goal, values, lanes):
            return found
        is_excluded = np.zeros(lanes, bool)
        for assumption, is_settled in zip(goal.assumptions, given, strict=True):
            is_excluded |= values[is_settled] & ~values[assumption]
        is_conclusive &= bool(np.all(is_excluded | meeting([*given, left, right], values, lanes)))
        if not is_conclusive or budget.is_spent():
            return False
    return True
