"""`a / b` and `sqrt` are correctly rounded, even where the target's approximations are at their worst."""

import numpy as np
import pytest

import saturate as sat
from saturate.ir.evaluate import run_specified
from saturate.ir.numerics import bits_of
from saturate.ir.sampling import same_values, sample
from saturate.passes.verify import listing_outputs
from saturate.prove.testing import flushing, run_all

ERRORS = (-2, -1, 0, 1, 2)
TARGETS = ["agx", "rdna3"]


def erring(ulps):
    """A GPU that flushes f32 subnormals, and whose approximations are that far off."""

    def world(node, values):
        result = flushing(node, values)
        if not node.op.operator.approximate:
            return result
        step = ulps << (28 if node.type is sat.f64 else 0)  # the estimates have 23 bits
        moved = (bits_of(result) + np.array(step).astype(bits_of(result).dtype)).view(result.dtype)
        least = np.finfo(result.dtype).tiny
        is_ordinary = (
            np.isfinite(result) & np.isfinite(moved) & (abs(result) >= least) & (abs(moved) >= least)
        )
        return np.where(is_ordinary, moved, result)

    return world


def assert_rounds(output, target, inputs):
    result = sat.optimize(output, target)
    [got], _ = listing_outputs(result.program, result._layout, result.target, result.instructions)
    [wanted], [is_specified] = run_specified([output], inputs)
    assert is_specified.mean() > 0.4
    for ulps in ERRORS:
        wrong = is_specified & ~same_values(wanted, run_all([got], inputs, erring(ulps))[got])
        assert not wrong.any(), (ulps, {x.name: values[wrong][:3] for x, values in inputs.items()})
    return result


def precision(type_):
    return np.finfo(type_.numpy).nmant + 1


def near_ties(divisor, bits):
    """Dividends whose quotient by this whole number is as close to a tie as any can be."""
    odd = divisor // (divisor & -divisor)
    for scale in (1 << bits, 2 << bits):
        for distance in range(-7, 8, 2):
            residue = distance * pow(odd, -1, scale) % scale
            for tie in (residue, residue + (1 << bits)):
                dividend, rest = divmod(odd * tie - distance, scale)
                if tie >> bits == 1 and not rest and 0 < dividend < 1 << bits:
                    yield dividend


def near_tied_squares(bits):
    """Integers whose roots are close to ties: t * t = r modulo a power of two, solved a bit at a time."""
    for residue in range(-399, 400, 8):
        root = 1
        for k in range(3, bits + 3):
            root += ((root * root - residue) >> k & 1) << k - 1
        for tie in {sign * root % (1 << bits) + (1 << bits) for sign in (1, -1)}:
            yield float(tie * tie - residue)


def spread(values, type_, rng, widest):
    """The mantissas of these values, with random exponents."""
    mantissas, _ = np.frexp(np.array(values, np.float64))
    with np.errstate(all="ignore"):
        return np.ldexp(mantissas, rng.integers(-widest, widest + 1, len(mantissas))).astype(type_.numpy)


def with_samples(hard, lanes):
    drawn = sample(list(hard), lanes, seed=3)
    return {x: np.concatenate([values, drawn[x]]) for x, values in hard.items()}


def hard_quotients(x, y):
    rng, bits = np.random.default_rng(0), precision(x.type)
    top = 1 << bits
    divisors = [top - 1, top - 3, top // 2 + 1, *map(int, rng.integers(top // 2, top, 1500))]
    pairs = [(a, b) for b in divisors for a in (1, top - 1, *near_ties(b, bits))] * 2
    widest = np.finfo(x.type.numpy).maxexp
    hard = {
        v: spread(values, v.type, rng, widest)
        for v, values in zip((x, y), zip(*pairs, strict=True), strict=True)
    }
    return with_samples(hard, 8192)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("type_", [sat.f16, sat.f32], ids=str)
def test_any_quotient(target, type_):
    x, y = sat.var("x", type_), sat.var("y", type_)
    assert_rounds(x / y, target, hard_quotients(x, y))


@pytest.mark.parametrize("target", TARGETS)
def test_reciprocals(target):
    x, y = sat.var("x", sat.f32), sat.var("y", sat.f32)
    assert_rounds(1.0 / y, target, {y: hard_quotients(x, y)[y]})


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("low", "high"), [(1, 255), (0, 65535), (1, 524287), (1, 1 << 24), (-(1 << 24), 1 << 24)]
)
def test_quotients_of_whole_numbers(target, low, high):
    a, b = sat.var("a", sat.i32, (-(1 << 24), 1 << 24)), sat.var("b", sat.i32, (low, high))
    divisors = [high, high - 1, *map(int, np.random.default_rng(1).integers(1, high, 1500))]
    pairs = np.array([(n, d) for d in divisors for n in (0, 1, -d, *near_ties(d, 24))], np.int32)
    inputs = with_samples({a: pairs[:, 0], b: pairs[:, 1]}, 4096)
    result = assert_rounds(sat.f32(a) / sat.f32(b), target, inputs)
    assert result.cost < sat.optimize(sat.var("x", sat.f32) / sat.var("y", sat.f32), target).cost


CONSTANTS = [3.0, -7.0, 41.0, 255.0, 1000.0, 65535.0, 524287.0, 0.1, -1e-7, 16777215.0, 8.0, 1e35, 2.0**127]


@pytest.mark.parametrize(
    ("target", "type_"), [("agx", sat.f32), ("rdna3", sat.f32), ("rdna3", sat.f64)], ids=str
)
@pytest.mark.parametrize("divisor", CONSTANTS)
def test_quotients_by_constants(target, type_, divisor):
    x, bits = sat.var("x", type_), precision(type_)
    whole = int(np.ldexp(np.frexp(abs(type_.numpy.type(divisor)))[0], bits))
    dividends = [whole, 1, *near_ties(whole, bits)] * 40
    hard = spread(dividends, type_, np.random.default_rng(2), np.finfo(type_.numpy).maxexp)
    assert_rounds(x / divisor, target, with_samples({x: hard}, 1024))


@pytest.mark.parametrize("target", TARGETS)
def test_every_half_root(target):
    x = sat.var("x", sat.f16)
    assert_rounds(sat.sqrt(x), target, {x: np.arange(1 << 16, dtype=np.uint16).view(np.float16)})


@pytest.mark.parametrize(
    ("target", "type_"), [("agx", sat.f32), ("rdna3", sat.f32), ("rdna3", sat.f64)], ids=str
)
def test_roots(target, type_):
    x, bits = sat.var("x", type_), precision(type_)
    squares = [*near_tied_squares(bits), *[(1 << bits) - 1, (1 << bits - 1) + 1] * 20] * (
        40 if bits < 53 else 4
    )
    hard = spread(squares, type_, np.random.default_rng(4), np.finfo(type_.numpy).maxexp)
    assert_rounds(sat.sqrt(x), target, with_samples({x: hard}, 1024))


def test_the_check_sees_a_quotient_that_is_merely_close():
    x, y = sat.var("x", sat.f32), sat.var("y", sat.f32)
    inputs = hard_quotients(x, y)
    first = x * sat.rcp(y)
    once_corrected = sat.fma(sat.fma(-y, first, x), sat.rcp(y), first)
    [wanted], [is_specified] = run_specified([x / y], inputs)
    got = run_all([once_corrected], inputs, erring(1))[once_corrected]
    is_moderate = (abs(inputs[x]) > 1e-9) & (abs(wanted) > 1e-9) & np.isfinite(got)
    assert (is_specified & is_moderate & (wanted != got)).sum() > 10


@pytest.mark.parametrize("function", [sat.rcp, sat.rsqrt, sat.approx_sqrt])
def test_approximations_of_doubles_have_a_double_s_accuracy(function):
    x = sat.var("x", sat.f64)
    inputs = {x: spread(np.random.default_rng(5).random(500), sat.f64, np.random.default_rng(6), 1000)}
    result = sat.optimize(function(x), "rdna3")
    [got], _ = listing_outputs(result.program, result._layout, result.target, result.instructions)
    [wanted], _ = run_specified([function(x)], inputs)
    for ulps in ERRORS:
        assert (abs(run_all([got], inputs, erring(ulps))[got] - wanted) <= 2 * np.spacing(wanted)).all()
