"""Seeded test inputs that favour the values at which wrong rewrites show."""

import math
from collections.abc import Sequence

import numpy as np

from saturate.ir.expr import Expr
from saturate.ir.numerics import Array, bits_of, is_float, reinterpret
from saturate.ir.types import DType


def sample(variables: Sequence[Expr], lanes: int, seed: int = 0) -> dict[Expr, Array]:
    """An array for each variable, within its range."""
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        return {x: (_floats if x.type.is_float else _integers)(x, lanes, rng) for x in variables}


def bounds(variable: Expr) -> tuple[int, int]:
    return variable.range or (variable.type.min, variable.type.max)


def _integers(variable: Expr, lanes: int, rng: np.random.Generator) -> Array:
    type_, (low, high) = variable.type, bounds(variable)
    uniform: Array = rng.integers(low, high, lanes, type_.numpy, endpoint=True)
    if low + 8 > high:
        return uniform
    style, shifts, nudges = (rng.integers(0, n, lanes).astype(type_.numpy) for n in (8, type_.bits, 3))
    ends = np.array([low, high], type_.numpy)[shifts & 1]
    special = [uniform >> shifts, (1 << shifts) + nudges - 1, nudges - 1, ends, ends + nudges - 1]
    drawn: Array = np.choose(style.astype(int), [*special, uniform, uniform, uniform])
    return np.where((low <= drawn) & (drawn <= high), drawn, uniform)


def _floats(variable: Expr, lanes: int, rng: np.random.Generator) -> Array:
    type_: DType = variable.type
    format_, word = type_.format, type_.unsigned.numpy
    edges = [0, 0, 0.5, 1, 1.5, 2, 2.5, math.inf, math.nan]
    edges += [format_.largest, format_.tiny, format_.smallest_subnormal]
    normal = rng.standard_normal(lanes)
    powers = np.ldexp(1.0, rng.integers(-25, 65, lanes)).astype(type_.numpy)
    styles = [
        normal,
        normal * 100,
        np.round(normal * 8) / 2,
        np.ldexp(normal, rng.integers(-30, 66, lanes)),
        np.copysign(rng.choice(np.array(edges, float), lanes), normal),
        (bits_of(powers) + rng.integers(0, 3, lanes, word) - 1).view(type_.numpy),
        rng.integers(0, type_.mask, lanes, word, endpoint=True).view(type_.numpy),
    ]
    drawn = np.choose(rng.integers(0, len(styles), lanes), [x.astype(type_.numpy) for x in styles])
    return reinterpret(type_.numpy, drawn)


def same_values(a: Array, b: Array) -> Array:
    """The lanes in which two arrays hold the same bits, all NaNs counting as one value."""
    same: Array = bits_of(a) == bits_of(b)
    return same | (np.isnan(a) & np.isnan(b)) if is_float(a) else same
