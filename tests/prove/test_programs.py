"""Comparing a program with the sort of code that instruction selection makes of it."""

import pytest

from saturate.ir.expr import apply, var
from saturate.ir.functions import div, exp2, fma, maximum, minimum, rcp, rem, select, sqrt
from saturate.ir.signless import signless
from saturate.ir.types import f16, f32, i16, i32, u8, u16, u32, u64
from saturate.prove.bitvectors import by_bit_vectors
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal
from saturate.prove.programs import MIN_LANES, equivalent
from saturate.rules.rule import MATH_MODES

a, b = var("a", u32), var("b", u32)
index, signed = var("index", u32, (0, 200703)), var("signed", i32)
x, y, z = (var(name, f32) for name in "xyz")
pixel = var("pixel", u32, (0, 783))


def mulhi(first, second):
    return apply("mulhi", first, second)


def mul24(first, second):
    return (first & 0xFFFFFF) * (second & 0xFFFFFF)


def seventh(n):
    high = mulhi(n, 0x24924925)
    return (n - high >> 1) + high >> 2


def in_subnormals(n, scale, offset):
    return u32(fma(u16(n).view(f16), f16(scale), f16(offset)).view(u16))


def as_whole(n, scale, addend):
    return fma(f32(u16(n).view(f16)), scale * 2.0**24, addend)


def channel(k):
    return a >> 8 * k & 0xFF


def hashed(rounds, multiply, rotate):
    state = a
    for k in range(rounds):
        state = rotate(multiply(state ^ b) + k)
    return state


def plain_hash(rounds):
    return hashed(rounds, lambda n: n * 9, lambda n: n << 13 | n >> 19)


def selected_hash(rounds):
    return hashed(rounds, lambda n: (n << 3) + n, lambda n: u32((u64(n) << 32 | u64(n)) >> 19))


row = mulhi(index, 76695845)
clamped = select(x + y > 0, select(x + y < 1, x + y, 1.0), 0.0)
EQUAL = {
    "magic division": ([a // 7, a % 7], [seventh(a), a - ((seventh(a) << 3) - seventh(a))]),
    "signed magic division": ([div(signed, 3)], [mulhi(signed, 0x55555556) - (signed >> 31)]),
    "nested division": ([rem(div(index, 56), 56)], [row - mul24(mulhi(index, 1369569), 56)]),
    "subnormal integers": (
        [pixel // 28 * 3 + a],
        [mul24(in_subnormals(pixel + 15, 1 / 28, -(2.0**-24)) & 0x7FFF, 3) + a],
    ),
    "permute": ([a & 0xFF00FF00 | channel(2) | channel(0) << 16], [apply("permute", a, a, 0x03000102)]),
    "dot product": (
        [channel(0) * 77 + channel(1) * 150 + channel(2) * 29 + 128 >> 8],
        [apply("dot4", a, 0x1D964D, 128) >> 8],
    ),
    "hash": ([plain_hash(8)], [selected_hash(8)]),
    "words": (
        [u64(a) * 4100 + u64(b)],
        [u64(a * 4100 + b) | u64(mulhi(a, 4100) + u32(a * 4100 + b < b)) << 32],
    ),
    "clamp below an fma": ([fma(minimum(maximum(x + y, 0.0), 1.0), z, x)], [fma(clamped, z, x)]),
    "approximations": ([x * rcp(sqrt(y * 2.0))], [rcp(sqrt(y + y)) * x]),
    "settled division": ([a // b], [select(b == 0, 0, a // b)]),
    "exact fusion": ([f32(channel(0)) * 3.0 + x], [fma(f32(u8(a)), 3.0, x)]),
    "integers in floats": (
        [channel(0) * 77 + channel(3) * 29 + 128],
        [as_whole(channel(3), 29, as_whole(channel(0), 77, 2.0**23 + 128)).view(u32) & 0xFFFF],
    ),
    "signless": ([i16(signed) >> 2], signless([i16(signed << 16 >> 18)])),
}


@pytest.mark.parametrize(("reference", "candidate"), EQUAL.values(), ids=EQUAL)
def test_equal_programs_are_proved(reference, candidate):
    verdict = equivalent(reference, candidate, seconds=60)
    assert verdict.status == "proved", verdict


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        ([a, a // 7], [a, mulhi(a, 0x24924925)]),
        ([plain_hash(3)], [selected_hash(3) ^ u32(a * 0x9E3779B1 == 0x1234567)]),
        ([index + 1], [select(index == 123457, 0, index + 1)]),
        ([x * y + z], [fma(x, y, z)]),
        ([rcp(sqrt(x))], [apply("rsqrt", x)]),
        ([x + 0.0], [x]),
        ([a & 0], [a // b * b - a + a % b]),
        ([(x * 2.0**100) * 0.0 + x], [(x * 2.0**100) * 0.0 + x * 0.5 * 2.0]),
    ],
)
def test_a_planted_fault_is_refuted(reference, candidate):
    verdict = equivalent(reference, candidate, seconds=60)
    assert verdict.status == "refuted"
    assert repr(verdict.counterexample.left) != repr(verdict.counterexample.right)


def test_a_counterexample_names_the_output_and_keeps_its_sign():
    small = var("small", i32, (-1, 5))
    verdict = equivalent([small, small], signless([small, abs(small)]))
    assert str(verdict) == "program: refuted: with small: i32 = -1, output 1 is 1 but should be -1"


def test_obligations_must_hold_where_the_reference_is_specified():
    assert equivalent([index * 3], [index * 3], [index * 3 < 1 << 24]).status == "proved"
    assert equivalent([a // b], [a // b], [b != 0]).status == "proved"
    verdict = equivalent([index], [index], [index != 54321 + (a & 0)])
    assert verdict.counterexample.where == "obligation 0"
    assert verdict.counterexample.values["index"] == 54321


def test_a_merge_under_a_guard_does_not_hide_a_fault():
    guarded = select(b == 0, 7, a // b)
    assert equivalent([guarded], [select(b == 0, 7, a // maximum(b, 1))]).status == "proved"
    rare = select(b * 0x9E3779B1 == 5, 7, a // (b * 0x9E3779B1 - 5))
    assert equivalent([rare], [a // (b * 0x9E3779B1 - 5)], seconds=60).status == "refuted"


def test_a_contraction_is_proved_over_the_reals():
    verdict = equivalent(
        [select(x * y + z < 0, x, z)], [select(fma(x, y, z) < 0, x, z)], licences=MATH_MODES["contract"]
    )
    assert verdict.status == "proved"


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        (x * y - x * y, fma(x, y, -(x * y))),
        (exp2(x * y + z), exp2(fma(x, y, z))),
        (i32(x * y + z), i32(fma(x, y, z))),
        ((x * y + z).view(u32) >> 3, fma(x, y, z).view(u32) >> 3),
        ((x + y) - y, x),
        (rcp(x * y - z), rcp(fma(x, y, -z))),
        (f16(x) * f16(y) * f16(z), f16(x) * (f16(y) * f16(z))),
    ],
)
def test_licensed_rounding_is_proved(reference, candidate):
    assert equivalent([reference], [candidate], licences=MATH_MODES["fast"]).status == "proved"


def test_constants_that_were_rounded_together_are_tested_to_a_tolerance():
    verdict = equivalent([x * 0.1 * 3.0 + y], [fma(x, 0.3, y)], licences=MATH_MODES["fast"], seconds=2)
    assert verdict.status == "tested" and verdict.method.endswith("to a tolerance")


@pytest.mark.parametrize("candidate", [fma(x, y, -z), fma(x, y, z) * 1.001, x * 0.0 * float("inf")])
def test_a_licence_excuses_no_real_fault(candidate):
    assert equivalent([x * y + z], [candidate], licences=MATH_MODES["fast"]).status == "refuted"


def test_a_long_program_is_proved_piece_by_piece():
    assert equivalent([plain_hash(100)], [selected_hash(100)], seconds=120).status == "proved"


def test_a_solver_without_time_gives_no_answer():
    goal = Goal.of(a * b * (a + 1), (a * a + a) * b ^ a)
    assert by_bit_vectors(goal, Budget.of(0)) is False
    assert by_bit_vectors(goal, Budget.of(10))[a] != 0


def test_without_time_a_deep_program_is_only_tested():
    verdict = equivalent([plain_hash(1500)], [selected_hash(1500)], seconds=0.01)
    assert verdict.status == "tested"
    assert verdict.inputs_tested >= MIN_LANES
