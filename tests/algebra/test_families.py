"""Each family is settled by meaning: any spelling gets the cost, with no search and no learned rule."""

import random
from functools import reduce

import pytest

import rulesets
import saturate as sat

WRITTEN = [name for name in rulesets.RULESETS if name not in ("search", "learned")]
HEAD = "def f(x: u32, y: u32, z: u32, w: u32, i: i32, j: i32, a: f32, b: f32, p: bool, q: bool, r: bool): "


def optimized(text, target="rdna3"):
    result = sat.optimize(sat.parse(f"{HEAD}return {text}"), target, rules=WRITTEN)
    assert result.verify().status == "proved"
    return result


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("(x & y) | (x & z) | (y & z)", 2),
        ("((x ^ y) & z ^ y) ^ (w & ~w)", 1),
        ("(x | y) + (x & y)", 1),
        ("(x ^ y) + 2 * (x & y) - y", 0),
        ("(x == 3) | (x == 4) | (x == 5)", 3),
        ("select(i < -8, -8, select(i <= 100, i, 100))", 1),
        ("x // y != 0", 2),
        ("x % 12 == 0", 7),
        ("x // (256 << y)", 2),
        ("select(x == y, x - y + z, z)", 0),
        ("(a != b) & ~(a <= b)", 2),
        ("f32(floor(f64(a)))", 1),
        ("u32(u64(x) + u64(y) + u64(p) >> 32)", 3),
        ("u32(u64(x) + u64(y) + 1 >> 1)", 3),
        ("(u64(x) << 32 | u64(y)) // 5 == 0", 3),
        ("select(z & 3 == 0, x, select(z & 3 == 1, x >> 8, select(z & 3 == 2, x >> 16, x >> 24))) & 255", 3),
        ("abs(i32(x & 255) - i32(y & 255) + 2 * (i32(z & 255) - i32(w & 255)))", 7),
        ("div(i64(u64(x) << 32 | u64(y)), 5) == -1", 6),
        ("bitcast(f64(i), i64) < 1", 2),
        ("select(x + 16 < 144, x, select(i32(x) < 128, y, z))", 4),
        ("select(a == 0.0, a + 6.0, b)", 2),
        ("(u8(x >> 8) == u8(y >> 8)) & (u8(x >> 16) == u8(y >> 16))", 4),
        ("(x == y) & (z != w) | (x != y) & (z == w)", 4),
        ("select(i - j < 0, j - i, i - j)", 3),
        ("x % ((y >> 11 & 4) + 4)", 4),
        ("div(i, 3)", 6),
    ],
)
def test_costs(text, cost):
    assert optimized(text).cost <= cost


@pytest.mark.parametrize("seed", range(6))
def test_a_bitwise_function_costs_the_same_in_both_normal_forms(seed):
    values, table = [sat.var(name, sat.u32) for name in "xyz"], random.Random(seed).randrange(1, 255)

    def term(row, join, flip):
        return reduce(join, (x if (row >> k & 1) != flip else ~x for k, x in enumerate(values)))

    ones, zeros = ([row for row in range(8) if (table >> row & 1) == bit] for bit in (1, 0))
    as_sum = reduce(sat.Expr.__or__, (term(row, sat.Expr.__and__, 0) for row in ones))
    as_product = reduce(sat.Expr.__and__, (term(row, sat.Expr.__or__, 1) for row in zeros))
    first, second = (sat.optimize(x, rules=WRITTEN) for x in (as_sum, as_product))
    assert first.cost == second.cost <= 3
    assert first.verify().status == "proved"


@pytest.mark.parametrize(("extreme", "nothing"), [(sat.maximum, 0), (sat.minimum, 5000)])
def test_an_index_is_picked_by_one_select_for_each_candidate(extreme, nothing):
    base, best = sat.var("base", sat.u32, (0, 999)), sat.var("best", sat.u32)
    tests = [sat.var(f"x{k}", sat.u32) == 7 for k in range(12)]
    picks = (sat.select(test, base + k * 5 % 12, nothing) for k, test in enumerate(tests))
    result = sat.optimize(reduce(extreme, picks, best), rules=WRITTEN)
    assert result.cost <= 2 * len(tests) + 6
    assert result.verify().status == "proved"


def test_a_sum_that_is_rounded_twice_rests_on_the_theorem_and_says_so():
    result = optimized("f32(f64(a) + f64(b))")
    assert result.cost == 1
    assert "Figueroa" in str(result.verify())


def test_two_roundings_stay_where_they_matter():
    assert optimized("f32(f64(a) * f64(b) + f64(a))").cost > 1
    assert optimized("f32(f64(a) * 0.1)").cost > 1


def test_a_test_stays_on_a_field_that_is_needed_anyway():
    field = sat.u16(sat.var("code", sat.u8) & 127)
    half = sat.bitcast(sat.select(field == 127, field << 7 | 0x7C00, field << 7), sat.f16)
    assert sat.optimize(half, "rdna3", rules=WRITTEN).cost <= 4
