"""The definitions of the functions and packing conversions, against NumPy."""

import math

import numpy as np
import pytest

import saturate as sat
from saturate.ir.derived import inline_derived
from saturate.ir.elementary import pow_as_in_c
from saturate.ir.evaluate import run
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import facts_of
from saturate.ir.numerics import bits_of
from saturate.ir.sampling import same_values, sample
from saturate.ir.types import FLOATS, f16, f32, i32, u32

each_float = pytest.mark.parametrize("type_", FLOATS, ids=str)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def on_samples(function, *types, lanes=4000):
    """Its results, and then its operands."""
    operands = [sat.var(f"x{k}", type_) for k, type_ in enumerate(types)]
    inputs = sample(operands, lanes)
    return *run(inline_derived([function(*operands)]), inputs), *inputs.values()


@each_float
def test_ldexp_rounds_once(type_):
    x, n = sat.var("x", type_), sat.var("n", i32)
    inputs, reach = sample([x, n], 20000), type_.format.ceiling - type_.format.grain + 5
    inputs[n][2000:] = np.random.default_rng(0).integers(-reach, reach, 18000)
    wanted = np.ldexp(inputs[x].astype(np.float64), inputs[n].clip(-5000, 5000)).astype(type_.numpy)
    assert same_values(run([sat.ldexp(x, n)], inputs)[0], wanted).all()


@each_float
def test_copysign_and_med3(type_):
    got, x, sign = on_samples(sat.copysign, type_, type_)
    assert same_values(got, np.copysign(x, sign)).all()
    got, *three = on_samples(sat.med3, type_, type_, type_)
    least, middle, _ = np.sort(three, axis=0)
    np.testing.assert_array_equal(got, np.where(np.isnan(three).any(axis=0), least, middle))


@pytest.mark.parametrize("type_", [sat.i8, u32, sat.i64], ids=str)
def test_med3_of_integers(type_):
    got, *three = on_samples(sat.med3, type_, type_, type_)
    assert (got == np.sort(three, axis=0)[1]).all()


@each_float
def test_the_approximations_keep_their_bounds(type_):
    x, y, epsilon = sat.var("x", type_), sat.var("y", type_), type_.format.epsilon
    values = np.concatenate([np.linspace(-9, 9, 2001), 2.0 ** -np.arange(1, 14, 0.1)]).astype(type_.numpy)
    exact, positive = values.astype(np.float64), values[values > 0]

    def error(expr, wanted, **inputs):
        return np.nan_to_num(abs(sat.evaluate(expr, inputs).astype(np.float64) / wanted - 1))

    assert (error(sat.exp(x), np.exp(exact), x=values) <= (2 + abs(exact)) * epsilon).all()
    assert error(sat.log(x), np.log(positive.astype(np.float64)), x=positive).max() <= 2 * epsilon
    assert (
        error(sat.tanh(x), np.tanh(exact), x=values).max() <= {16: 2**-10, 32: 2**-15, 64: 2**-34}[type_.bits]
    )
    assert error(sat.pow(x, y), positive.astype(np.float64) ** 0.75, x=positive, y=0.75).max() <= 9 * epsilon
    edges = sat.evaluate(sat.tanh(x), x=[-0.0, math.inf, -math.inf, math.nan])
    assert same_values(edges, np.array([-0.0, 1, -1, math.nan], type_.numpy)).all()


def test_the_special_cases_of_pow():
    edges = [0.0, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, math.inf]
    x, y = np.meshgrid(*[np.array([*edges, *(-k for k in edges), math.nan], np.float32)] * 2)
    got, wanted = sat.evaluate(pow_as_in_c(sat.var("x", f32), sat.var("y", f32)), x=x, y=y), np.power(x, y)
    np.testing.assert_allclose(got, wanted, rtol=1e-6)
    assert ((np.signbit(got) == np.signbit(wanted)) | np.isnan(wanted)).all()
    assert np.isnan(sat.evaluate(sat.pow(sat.var("x", f32), 2), x=-3))


def halves(words, type_):
    return words.view(type_).reshape(-1, 2).T


def test_toward_zero():
    got, *operands = on_samples(sat.pack_f16_rtz, f32, f32)
    sizes = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    for half, x in zip(halves(got, np.float16), operands, strict=True):
        wanted = np.copysign(sizes[np.searchsorted(sizes, abs(x), "right") - 1], x)
        assert same_values(half.astype(np.float32), np.where(x == x, wanted, x)).all()


@pytest.mark.parametrize(("function", "type_"), [(sat.pack_snorm16, np.int16), (sat.pack_unorm16, np.uint16)])
def test_normalized(function, type_):
    got, *operands = on_samples(function, f32, f32)
    limits = np.iinfo(type_)
    for half, x in zip(halves(got, type_), operands, strict=True):
        assert (
            half == np.rint(np.nan_to_num(x.astype(float)).clip(max(limits.min, -1), 1) * limits.max)
        ).all()


def test_saturated():
    for function, source, type_ in ((sat.pack_u16_sat, u32, np.uint16), (sat.pack_i16_sat, i32, np.int16)):
        got, *operands = on_samples(function, source, source)
        assert (halves(got, type_) == np.clip(operands, np.iinfo(type_).min, np.iinfo(type_).max)).all()
    got, words = on_samples(sat.pack_u8_sat, u32)
    low, high = halves(words, np.int16).clip(0, 255).astype(np.uint32)
    assert (got == low + 256 * high).all()


def test_dot2_is_an_approximation_that_strict_rules_cannot_introduce():
    a, b = sat.var("a", "f16x2"), sat.var("b", "f16x2")
    assert sat.evaluate(sat.dot2(a, b, 0.5), a=[1, 2], b=[3, 4]) == 11.5
    lanes = [f"f32(half_in({word}{shift}))" for shift in (" >> 16", "") for word in "ab"]
    rule = "a, b = var(u32)\nc = var(f32)\nfuse: fma({}, {}, fma({}, {}, c)) = dot2(a, b, c)".format(*lanes)
    with pytest.warns(UserWarning, match="fuse"):
        assert sat.rules_from_text(rule).rules[0].is_unproved


def test_the_facts_of_a_function_admit_its_values():
    n = sat.var("n", i32, (-9, 9))
    x, wide = f32(n) * 0.3, sat.var("wide", f32)
    nodes = [
        sat.ldexp(x, n),
        sat.ldexp(f16(x), n),
        sat.copysign(x, wide),
        sat.med3(wide, x, 1.0),
        sat.tanh(x),
    ]
    nodes += [sat.pack_f16_rtz(wide, x), sat.pack_unorm16(x, wide), sat.med3(n, -3, 5)]
    for node, values in zip(nodes, run(nodes, sample([n, wide], 500)), strict=True):
        facts = facts_of(node)
        size = node.type.bits if isinstance(facts, Bits) else node.type
        assert all(facts.admits(bits, size) for bits in bits_of(values).tolist()), node


def test_operands_are_checked():
    x = sat.var("x", f32)
    assert sat.ldexp(x, 3).args[1].type is i32 and sat.ldexp(1.5, sat.var("n", i32)).type is f32
    with pytest.raises(sat.TypingError, match="ldexp needs f32 and i32 operands"):
        sat.ldexp(x, x)
    with pytest.raises(sat.TypingError, match="exp is not defined on u32"):
        sat.exp(sat.var("n", u32))


def test_files_may_keep_the_names_for_their_own():
    program = sat.parse(
        "def _twice(bf16): return bf16 * 2\ndef pow(exp: u32, log: u32): return _twice(exp) + log"
    )
    assert program.evaluate(exp=3, log=1) == [7] and sat.parse(sat.to_text(program)) == program
    assert sat.rules_from_text("exp = var(u32)\ndef pow(x): return x + x\ntwice: pow(exp) = exp << 1").rules


def test_a_target_keeps_such_a_name_across_an_include(tmp_path):
    own = '@instruction("v_own {d}, {a}", cost(0.5))\ndef own(a: u32):\n    return med3(a) ^ cos\n'
    (tmp_path / "own.target").write_text(f'def med3(x): return x * 77\ncos = 5\ninclude("rdna3")\n{own}')
    x = sat.var("x", f32)
    outputs = [sat.var("a", u32) * 77 ^ 5, sat.med3(x, x * x, 1.0)]
    assert sat.optimize(outputs, tmp_path / "own.target", effort="fast").cost == 2.5
