"""Work on the bytes and halves of a word."""

import tracemalloc
from functools import reduce
from operator import or_

import numpy as np
import pytest

import saturate as sat
from saturate import f16, f32, i8, i32, u8, u16, u32
from saturate.algebra.lanes.bytewise import ABILITIES, A, B, formulas
from saturate.algebra.lanes.fields import Dependences, Field
from saturate.ir.evaluate import run

a, b, c = (sat.var(name, u32) for name in "abc")
values = [sat.var(f"x{k}", i32, (-70_000, 140_000)) for k in range(4)]
scale = sat.var("scale", f32)


def bytes_of(word, type_=u8):
    return [i32(type_(word >> k)) for k in range(0, 32, 8)]


def joined(lanes):
    width = 32 // len(lanes)
    return reduce(or_, ((u32(x) & (1 << width) - 1) << width * k for k, x in enumerate(lanes)))


def each(function, type_=u8):
    return joined(list(map(function, bytes_of(a, type_), bytes_of(b, type_))))


def clamped(x, low, high):
    return sat.minimum(sat.maximum(x, low), high)


def looked_up(index):
    return reduce(lambda rest, k: sat.select(index == k, i32(k * k * 5 % 251), rest), range(7), i32(9))


def nibbles(word):
    return [i32(word << k) >> 28 for k in range(0, 32, 4)]


PROGRAMS = {
    "sum": (each(lambda x, y: x + y), 6),
    "mask": (each(lambda x, y: sat.select(x < y, i32(255), 0)), 4),
    "saturated difference": (each(lambda x, y: clamped(x - y, -128, 127), i8), 6),
    "table": (joined([looked_up(x & 7) for x in bytes_of(a)]), 2),
    "spread bits": (joined([a >> k & 1 for k in range(4)]), 3),
    "int4 to f16": (joined([sat.bitcast(f16(i32(a >> k & 15) - 8), u16) for k in (0, 16)]), 2),
    "int8 to f32": ([f32(x) * scale for x in bytes_of(a, i8)], 10),
    "clamped bytes": (joined([clamped(x, 0, 255) for x in values]), 5),
    "clamped fixed point": (joined([clamped(x >> 8, 0, 255) for x in values]), 7),
    "products of nibbles": (sum((u32(x * y) for x, y in zip(nibbles(a), nibbles(b), strict=True)), c), 1),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_costs(name):
    program, cost = PROGRAMS[name]
    result = sat.optimize(program)
    assert result.cost <= cost
    assert result.verify().status == "proved"


@pytest.mark.parametrize("name", ["sum", "mask", "int4 to f16"])
def test_a_target_without_packed_instructions_gains_too(name):
    result = sat.optimize(PROGRAMS[name][0], "agx")
    assert result.cost < 0.7 * result.baseline_cost
    assert result.verify().status == "proved"


@pytest.mark.parametrize("abilities", [(), ABILITIES[:1], ABILITIES[:2], ABILITIES])
def test_each_formula_keeps_the_bytes_apart(abilities):
    """Every pair of bytes gives one result, in any place and beside random and extreme neighbours."""
    rng, pairs = np.random.default_rng(0), np.indices((256, 256), np.uint8).reshape(2, -1)
    words = rng.integers(0, 256, (2, 4, 1 << 16, 4), np.uint8)
    words[:, :, ::2] = rng.choice(np.array([0, 127, 128, 255], np.uint8), words[:, :, ::2].shape)
    for place in range(4):
        words[:, place, :, place] = pairs
    inputs = {A: words[0].view(np.uint32).ravel(), B: words[1].view(np.uint32).ravel()}
    for group, mask in zip(formulas(frozenset(abilities)), (0xFF, 0x80), strict=True):
        for formula, result in zip(group, run(group, inputs), strict=True):
            own = result.view(np.uint8).reshape(4, -1, 4).diagonal(axis1=0, axis2=2) & mask
            assert (own == own[:, :1]).all(), formula


def test_following_bits_takes_memory_in_proportion_to_the_program():
    def peak(steps):
        word = reduce(lambda x, k: (x << 5 | x >> 27) * b + k, range(1, steps), a)
        tracemalloc.start()
        try:
            assert Dependences().fields((word >> 4) & 15, 0, 32) == (Field(word, 4, 4),)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(400) < 6 * peak(100)
