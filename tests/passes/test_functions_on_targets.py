"""Storage floats, functions and packing conversions become few instructions, which are proved."""

import pytest

import saturate as sat

TARGETS = ("rdna3", "rdna4", "cdna3", "agx")
CASES = [
    ("x: bf16", "f32(x)", (1, 1, 1, 1)),
    ("x: f32", "bf16(x)", (5, 5, 5, 5)),
    ("x: f8e4m3", "f32(x)", (6, 1, 5, 8)),
    ("x: f32", "f8e4m3(x)", (11, 1, 10, 10)),
    ("x: f8e5m2", "f32(x)", (2, 1, 5, 3)),
    ("x: f32", "f8e5m2(x)", (13, 1, 12, 13)),
    ("x: f16", "f8e5m2(x)", (6, 2, 6, 6)),
    ("x: f4e2m1", "f32(x)", (4, 4, 4, 5)),
    ("x: f32", "f4e2m1(x)", (13, 13, 13, 13)),
    ("x: bf16, y: bf16", "x * y + x", (14, 14, 14, 14)),
    ("x: f32", "exp(x), log(x), cos(x)", (15, 15, 15, 20)),
    ("x: f32, y: f32", "tanh(x), pow(x, y)", (22, 22, 22, 18)),
    ("x: f32, n: i32", "ldexp(x, n)", (1, 1, 1, 14)),
    ("x: f32, y: f32, g: f16, h: f16", "copysign(x, y), copysign(g, h)", (2, 2, 2, 6)),
    ("x: f32, y: f32, z: f32", "med3(x, y, z), min(max(x, 0.0), 6.0)", (2, 2, 2, 9)),
    ("x: i32, y: i32, z: i32", "med3(x, y, z)", (1, 1, 1, 4)),
    ("a: f16x2, b: f16x2, c: f32", "dot2(a, b, c)", (1, 1, 1, 2)),
    ("a: bf16x2, b: bf16x2, c: f32", "dot2_bf16(a, b, c)", (1, 1, 6, 6)),
    ("x: f32, y: f32", "pack_f16_rtz(x, y), pack_snorm16(x, y), pack_unorm16(x, y)", (3, 3, 3, 20)),
    ("x: u32, y: i32", "pack_u16_sat(x, x), pack_i16_sat(y, y), pack_u8_sat(x)", (3, 3, 4, 12)),
    ("x: i32x2", "i16(min(max(x, -32768), 32767))", (1, 1, 1, 5)),
    ("x: f32, p: bool", "x * select(p, 2.0, 1.0)", (1, 1, 1, 2)),
    ("x: f32, n: i32[-100, 100]", "x * bitcast((n + 127) << 23, f32)", (1, 1, 1, 4)),
]


def optimized(parameters, outputs, target, **options):
    return sat.optimize(sat.parse(f"def f({parameters}): return {outputs}"), target, **options)


@pytest.mark.parametrize(("parameters", "outputs", "costs"), CASES, ids=[case[1] for case in CASES])
def test_cost_and_proof(parameters, outputs, costs):
    for target, cost in zip(TARGETS, costs, strict=True):
        if target == "rdna4" and cost == costs[0]:  # it has the instructions of rdna3
            continue
        result = optimized(parameters, outputs, target, effort="fast")
        result = result if result.cost <= cost else optimized(parameters, outputs, target)
        assert (result.cost <= cost, result.verify().status) == (True, "proved"), (target, result.cost)


def test_rdna4_converts_bytes_where_they_lie():
    assert optimized("x: f8e4m3x4", "f32(x)", "rdna4").cost == 4
    assert optimized("x: f32x4", "f8e5m2(x)", "rdna4").cost == 2
    assert "fp8" not in optimized("x: f8e4m3", "f32(x)", "cdna3").asm


@pytest.mark.parametrize("target", ["rdna3", "agx"])
def test_vectors_loads_and_other_sources(target):
    outputs = "-a * load(p, bf16x2), f16(load(p, f4e2m1x8)[5]), f8e5m2(n), a[0] < a[1], u8(load(p, f8e4m3))"
    outputs += ", ldexp(f16(a), n)"
    assert optimized("a: bf16x2, p: u64, n: i32", outputs, target, effort="fast").verify().status == "proved"


def test_only_fast_math_takes_dot2_unasked():
    chain = "a: f16x2, b: f16x2, c: f32", "fma(f32(a[1]), f32(b[1]), fma(f32(a[0]), f32(b[0]), c))"
    results = {math: optimized(*chain, "rdna3", math=math) for math in ("strict", "contract", "fast")}
    assert [math for math, result in results.items() if "v_dot2" in result.asm] == ["fast"]
    assert results["fast"].verify().status == "proved"


def test_a_clamp_that_keeps_a_nan_apart_is_no_med3():
    assert "med3" not in optimized("x: f32", "max(min(x, 6.0), 1.0)", "cdna3").asm


def test_simplify():
    program = sat.parse(
        "def f(x: bf16, v: f8e4m3x4, y: f32): return bf16(f32(x)), f8e4m3(f16(v)), exp(y * 1.0)"
    )
    assert sat.simplify(program) == program.with_outputs([*program.inputs[:2], sat.exp(program.inputs[2])])
