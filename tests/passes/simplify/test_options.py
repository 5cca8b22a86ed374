"""Real index arithmetic, signs, options and depth."""

import pytest
from passes.simplify.test_random import assert_simplifies_soundly
from support import ROOT

import saturate as sat
from saturate.formats.files import read_programs
from saturate.ir.sampling import sample

# The operators that tinygrad 0.14's `UOp.simplify` leaves.
TINYGRAD = {
    "conv_im2col": 19,
    "maxpool2": 10,
    "cumsum_window": 7,
    "swin_window": 16,
    "pixel_shuffle": 12,
    "repeat_kv": 5,
    "strided_flip": 4,
    "diagonal": 1,
    "big_i64": 14,
}
x, y = (sat.var(name, sat.i32, range=(0, 999)) for name in "xy")


def test_movement_chains_are_as_short_as_in_tinygrad():
    programs = {each.name: each for each in read_programs(ROOT / "benchmarks/corpus/kernels.jsonl")}
    for name, length in TINYGRAD.items():
        program = programs[f"tg_presym_{name}"]
        assert len(assert_simplifies_soundly(program, sample(program.inputs, 1024)).nodes) <= length, name


@pytest.mark.parametrize("type_", [sat.i16, sat.u16, sat.i32, sat.u32, sat.i64])
def test_no_casts_appear(type_):
    a, b = (sat.var(name, type_, range=(0, 999)) for name in "ab")
    result = sat.simplify([(a * 6 + b) // 6 - a, (a * 5 + b) % 5])
    assert result.outputs[0] is b // 6
    assert result.outputs[1] is b % 5


def test_what_may_wrap_stays():
    a, b = sat.var("a", sat.i32), sat.var("b", sat.i32)
    program = sat.Program([a + 1 < b + 1, a * 6 // 6])
    assert sat.simplify(program) == program


def test_a_product_is_not_turned_into_a_shift():
    assert sat.simplify(x * 8 + y - y).outputs[0] is x * 8


def test_rules_replace_the_computed_rewrites_too():
    program = sat.Program(x // 7 * 7 + x % 7)
    assert sat.simplify(program, rules=[]) == program
    assert sat.simplify(program, rules=["algebraic"]).outputs[0] is x


def test_a_limit_that_has_passed_still_gives_a_result():
    program = sat.Program((x + 0) // 7 * 7 + x % 7)
    assert len(assert_simplifies_soundly(program, sample([x], 64), time_limit=1e-9).nodes) == 4


def test_a_deep_program_does_not_recurse():
    value = x
    for k in range(350):
        value = (value * 3 + y) % (1009 + k)
    assert_simplifies_soundly(sat.Program(value), sample([x, y], 64), effort="fast")
