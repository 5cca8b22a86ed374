import pickle

import numpy as np
import pytest

import saturate as sat
from saturate import f16, f32, i32, u8, u32, u64
from saturate.ir.opaque import call, load
from saturate.ir.vectors import broadcast, ramp, reduce, vector, with_lanes

x, y, n = sat.var("x", i32), sat.var("y", i32), sat.var("n", u32)
v, w = sat.var("v", "i32x4", (-99, 99)), sat.var("w", "i32x4")
h, p = sat.var("h", "f16x2"), sat.var("p", u64)
V, W = np.array([[1, -2, 3, 4], [50, 6, -7, 8]], np.int32), np.array([9, 8, -7, 6], np.int32)
H = np.array([1.5, -2], np.float16)
GIVEN = {"x": 10, "y": -3, "n": 6, "v": V, "w": W, "h": H}

CASES = [
    (v * w + x, V * W + 10),
    (sat.select(v < w, v, 0), np.where(V < W, V, 0)),
    (sat.select(x < y, v, w + 1), W + 1),
    (sat.select(v < 0, 1.0, 2.0), np.where(V < 0, 1, 2)),
    (f32(v) / 2, V / 2),
    (ramp(x, y, 4), [10, 7, 4, 1]),
    (ramp(f32(x), 0.5, 3), [10, 10.5, 11]),
    (ramp(u8(250), 3, 3), [250, 253, 0]),
    (broadcast(x, 2), [10, 10]),
    (vector(x, 1, y), [10, 1, -3]),
    (v + sat.const([1, 2, 3, 4], "i32x4"), V + np.arange(1, 5)),
    (v[-1], V[:, 3]),
    ((v + w)[n], (V + W)[:, 2]),
    (v[::-2], V[:, ::-2]),
    (reduce("add", v), V.sum(1)),
    (reduce("max", v, 2), V.reshape(2, 2, 2).max(2)),
    (reduce("and", v < 9), [True, False]),
    (sat.bitcast(h, u32), H.view(np.uint32)[0]),
    (sat.bitcast(v, "i16x8"), V.view(np.int16)),
    (sat.bitcast(v, "u64x2"), V.view(np.uint64)),
    (call("twice", v, x), 2 * V + 10),
]


@pytest.mark.parametrize(("expr", "expected"), CASES, ids=[repr(expr) for expr, _ in CASES])
def test_values_agree_with_numpy_before_and_after_simplifying(expr, expected):
    program = sat.Program(expr, [x, y, n, v, w, h])
    for each in (program, sat.simplify(program, effort="fast")):
        [result] = each.evaluate(GIVEN, functions={"twice": lambda a, b: 2 * a + b})
        assert result.dtype == expr.type.numpy and each.outputs[0].type is expr.type
        assert np.array_equal(result, np.broadcast_to(expected, result.shape))
        assert result.shape[-1:] == (expr.type.lanes,) or not expr.type.is_vector


def test_every_format_reads_back_what_it_wrote():
    clashing = [sat.var(name, "u8x2") for name in ("ramp", "load", "u8x2", "call")]
    others = [
        load(p, "f16x4", x),
        load(p, f32, v),
        call("a b\n", x, h[0], x, n, type=f16),
        u32(clashing[0]),
        *clashing,
    ]
    others += [broadcast(3, 4), broadcast(3, 4) - v, h == 2.0, v[u32(9)], vector(x, x), call("f", 1.0, 2.0)]
    program = sat.Program([expr for expr, _ in CASES] + others, name="load")
    assert sat.parse(sat.to_text(program)) == program
    assert sat.from_json(sat.to_json(program)) == program
    assert sat.from_networkx(sat.to_networkx(program)) == program
    assert pickle.loads(pickle.dumps(program)) == program


def test_with_lanes():
    scalar = f32(x + 1) * sat.var("s", f32)
    wide = f32(sat.var("x", "i32x4") + 1) * sat.var("s", "f32x4")
    assert with_lanes(scalar, 4) is wide and with_lanes(wide, 1) is scalar
    assert with_lanes(w * y + ramp(x, 2, 4), 8) is sat.var("w", "i32x8") * y + ramp(x, 2, 8)
    with pytest.raises(sat.TypingError, match="by its nature"):
        with_lanes(vector(x, y), 4)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((v + w) - w, v),
        (w - w, broadcast(0, 4)),
        (sat.minimum(v, 100), v),
        (ramp(x, y, 4)[1] - x, y),
        (ramp(x, 1, 64) - ramp(y, 1, 64) + y, broadcast(x, 64)),
        (vector(w[0], w[1], w[2], w[3]), w),
        (reduce("xor", broadcast(x, 4)), i32(0)),
    ],
    ids=repr,
)
def test_simplify(before, after):
    assert sat.simplify(before).outputs[0] is after


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: v + ramp(x, y, 2), "needs one number of lanes, not i32x4 and i32x2"),
        (lambda: v + n, "needs operands of one type"),
        (lambda: v[4], "i32x4 has no lane 4"),
        (lambda: x[0], "only a vector has lanes"),
        (lambda: v[2:2], "two operands or more"),
        (lambda: reduce("add", v, 3), "3 equal groups"),
        (lambda: reduce("sum", v), "unknown reduction"),
        (lambda: reduce("and", h), "not defined on f16"),
        (lambda: broadcast(v, 2), "needs a scalar"),
        (lambda: sat.bitcast(v, u32), "one total width"),
        (lambda: sat.dtype("i32x999"), "2 to 256 lanes"),
        (lambda: sat.const([1, 2], "i32x4"), "gives i32x2 here"),
        (lambda: sat.evaluate(w, w=[1, 2]), "holds its 4 lanes, not 2"),
        (lambda: call("f"), "needs an argument"),
        (lambda: load(x, f32), "needs a u64 address"),
        (lambda: sat.rules_from_text("a = var(f16x2)"), "write this for one lane"),
    ],
)
def test_errors(build, message):
    with pytest.raises(sat.SaturateError, match=message):
        build()
