"""The ways in which optimizers go wrong, each with its right value."""

import math

import pytest

import saturate as sat

INF, NAN = math.inf, math.nan
CASES = [
    # Ranges through narrowing casts and wrapping arithmetic
    ("x: i32[0, 300]", "i32(i8(x))", {"x": 200}, -56),
    ("x: u8[100, 200]", "x + 100 < 100", {"x": 200}, True),
    ("x: u32[0, 9]", "(x - 5) // 2", {"x": 4}, 0x7FFFFFFF),
    ("x: i32[0, 2147483647]", "x * 2 // 2", {"x": 1 << 30}, -(1 << 30)),
    ("x: u64[0, 4294967295]", "(x + 1) >> 32", {"x": 0xFFFFFFFF}, 1),
    # Truncating against floor division
    ("x: i32[-50, 50]", "div(x, 4)", {"x": -7}, -1),
    ("x: i32[-50, 50]", "x // 4", {"x": -7}, -2),
    ("x: i32", "rem(x, 3)", {"x": -7}, -1),
    ("x: i32", "x % -3", {"x": 7}, -2),
    ("x: i32, y: i32", "div(x, y)", {"x": -(1 << 31), "y": -1}, -(1 << 31)),
    ("x: i64, y: i64", "x // y", {"x": -(1 << 62) - 1, "y": 1 << 61}, -3),
    ("x: u32", "x // 7", {"x": 0xFFFFFFFF}, 613566756),
    # Negative factors in min, max and compares
    ("x: i32[0, 9], y: i32[0, 9]", "min(x * -3, y * -3)", {"x": 1, "y": 2}, -6),
    ("x: i32[0, 9]", "x * -2 < -6", {"x": 4}, True),
    # Shift amounts that wrap
    ("x: u32, n: u32", "x << n", {"x": 1, "n": 33}, 2),
    ("x: u8, n: u8", "x >> n", {"x": 128, "n": 9}, 64),
    ("x: u32", "x << 20 << 20", {"x": 1}, 0),
    ("x: i64, n: i64", "x >> n", {"x": -(1 << 40), "n": 64 + 39}, -2),
    # NaN, infinity and -0
    ("x: f32", "x + 0.0", {"x": -0.0}, 0.0),
    ("x: f32", "x * 0.0", {"x": INF}, NAN),
    ("x: f32, y: f32", "select(x < y, y, x)", {"x": NAN, "y": 1.0}, NAN),
    ("x: f32", "max(min(x, 1.0), 0.0)", {"x": NAN}, 1.0),
    ("x: f32", "select(x < 0, 0.0, x)", {"x": -0.0}, -0.0),
    ("x: f32, y: f32", "fma(x, y, 0.0)", {"x": -1.0, "y": 0.0}, 0.0),
    ("x: f32, y: f32", "x * 2 + y", {"x": 3e38, "y": -3e38}, INF),
    ("x: f32", "(x + 0.0) * 2", {"x": -0.0}, 0.0),
    ("x: f32", "(x * 3) * 2", {"x": -0.0}, -0.0),
    # Double rounding
    ("x: u64", "f32(x)", {"x": (1 << 40) + (1 << 16) + 1}, float((1 << 40) + (1 << 17))),
    ("x: f32", "f32(f16(x))", {"x": 2049.0}, 2048.0),
    ("x: u32", "u32(f32(x))", {"x": (1 << 24) + 1}, 1 << 24),
]


@pytest.mark.parametrize("target", ["rdna3", "agx"])
@pytest.mark.parametrize(("parameters", "output", "inputs", "right"), CASES, ids=[case[1] for case in CASES])
def test_right_value(target, parameters, output, inputs, right, computes):
    result = sat.optimize(sat.parse(f"def case({parameters}):\n    return {output}"), target)
    [[value]] = computes(result, **inputs)
    assert repr(type(right)(value)) == repr(right)


def test_f64_to_f16_rounds_once(computes):
    result = sat.optimize(sat.f16(sat.var("x", sat.f64)), "rdna3")
    assert computes(result, x=2049 + 2.0**-30) == [[2050.0]]


@pytest.mark.parametrize("target", ["rdna3", "agx"])
def test_constants_whose_result_is_unspecified_still_lower(target):
    for output in ("rem(u16(0), 0)", "u8(f32(1e9) * 2)", "min(f32(0), -0.0)", "i64(5) // 0"):
        assert sat.optimize(sat.parse(f"def case():\n    return {output}"), target).asm


@pytest.mark.parametrize(
    ("parameters", "outputs"),
    [
        (
            "x: i16[0, 783]",
            "div(x, 8), div(x, 8) // 1",
        ),  # congruent classes, with no saturation to merge them
        ("x: i64[-3, 3]", "rem(x, 255), x"),
        ("x: f16", "f64(x) < 1.0"),  # a simplification that undoes a lowering
    ],
)
def test_every_class_keeps_a_way_to_be_computed(parameters, outputs, assert_right):
    result = sat.optimize(sat.parse(f"def case({parameters}):\n    return {outputs}"), "rdna3", effort="fast")
    assert result._best is result._last  # and not the baseline, which stands in when extraction fails
    assert result.stats.iterations[0].nodes > 0
    assert_right(result)
