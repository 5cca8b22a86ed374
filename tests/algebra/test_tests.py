"""Random conditions through the families that merge them. Whatever those offer is proved."""

import random
from functools import reduce

import numpy as np
import pytest

import saturate as sat
from saturate.algebra.computed import Context
from saturate.algebra.families.intervals import EarlyIntervals, IntervalSet
from saturate.algebra.families.masks import MaskedTest
from saturate.algebra.lanes.lookups import looked_up
from saturate.algebra.multipliers import alternatives
from saturate.algebra.prices import OperatorCount
from saturate.ir.evaluate import run
from saturate.ir.signless import signless
from saturate.prove.programs import equivalent

x, y, z = (sat.var(name, sat.u32) for name in "xyz")


def assert_all_equal(pairs, least):
    pairs = [(a, b) for a, b in pairs if a is not b]
    assert len(pairs) >= least
    assert equivalent(*zip(*pairs, strict=True), seconds=60).status == "proved"


def near_an_end(rng, type_):
    return type_(type_.wrap(rng.choice([0, type_.max, type_.min, 100]) + rng.randint(-9, 9)))


def compared(rng, value):
    bound = near_an_end(rng, value.type)
    return rng.choice([value < bound, bound < value, value == bound, value != bound])


@pytest.mark.parametrize("type_", [sat.i8, sat.u16, sat.u64, sat.i64])
def test_tests_of_one_integer_of_any_width(type_):
    rng, value = random.Random(type_.bits), sat.var("value", type_)
    steps = [
        lambda v: v + near_an_end(rng, v.type),
        lambda v: v >> rng.randint(1, 5),
        lambda v: sat.div(v, v.type(rng.choice([4, 8]))),
        lambda v: v * 3,
        lambda v: -v,
        lambda v: sat.i64(v),
    ]

    def test():
        return compared(rng, reduce(lambda v, step: step(v), rng.sample(steps, 2), value))

    tests = signless([rng.choice([test(), test() & test(), test() | test()]) for _ in range(40)])
    assert_all_equal(
        zip(tests, EarlyIntervals(Context(OperatorCount())).improved(tests, list), strict=True), 15
    )


def test_chains_of_thresholds():
    rng = random.Random(0)

    def tree(depth):
        if not depth:
            return rng.choice([x, y, z, x >> 31])
        test = compared(rng, rng.choice([x, sat.i32(x), x + 16]))
        return sat.select(test, tree(depth - 1), tree(rng.randrange(depth)))

    assert_all_equal(
        IntervalSet(Context(OperatorCount())).equalities(signless([tree(2) for _ in range(40)])), 15
    )


def test_masked_tests():
    rng = random.Random(0)

    def field(word, mask):
        return (word >> rng.choice([0, 4, 8, 24])) & mask

    def test():
        mask = rng.choice([1, 15, 0xF0, 255])
        other = rng.choice([field(y, mask), field(x, mask), sat.u32(rng.randrange(256) & mask)])
        return rng.choice(
            [field(x, mask) == other] * 5 + [field(x, 1) != 0, sat.i32(x << 3) < 0, x < 1 << 20]
        )

    chains = [reduce(sat.Expr.__and__, [test() for _ in range(rng.randint(2, 4))]) for _ in range(40)]
    chains += [(field(x, 15) != field(y, 15)) | (field(x, 255) != k) | (y > 255) for k in range(10)]
    assert_all_equal(MaskedTest(Context(OperatorCount())).equalities(signless(chains)), 15)


@pytest.mark.parametrize("ends", [(-(1 << 31), (1 << 31) - 1), (-40_000, 300), (-5, 70_000), (-900, -1)])
def test_signed_multipliers_are_exact_at_both_ends(ends):
    value, (low, high) = sat.var("value", sat.i32, ends), ends
    points = np.r_[low : min(low + 2000, high + 1), max(high - 2000, low) : high + 1, -3:3].clip(low, high)
    for divisor in (c for c in range(3, 700) if c.bit_count() > 1):
        ways = list(alternatives(signless([sat.div(value, divisor)])[0]))
        for result in run(ways, {value: points.astype(np.int32)}):
            assert np.array_equal(result.view(np.int32), np.sign(points) * (abs(points) // divisor)), divisor


@pytest.mark.parametrize("seed", range(20))
def test_a_table_of_sixteen_bytes_in_two_permutes(seed):
    table, codes = np.random.default_rng(seed).integers(0, 256, 16), np.arange(256, dtype=np.uint8)
    [way] = looked_up(table, x, 8, lambda _: True)
    assert np.array_equal(run([way], {x: codes.view(np.uint32)})[0].view(np.uint8), table[codes & 15])
