import random

import numpy as np
import pytest

import saturate as sat
from saturate import f32, i16, i32, i64, u8, u16, u32, u64
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import apply
from saturate.ir.opaque import load
from saturate.ir.sampling import sample
from saturate.ir.vectors import ramp
from saturate.passes.dtypes import normalize_indices

p, q = sat.var("p", u64), sat.var("q", u64)


def guarded_row(type_):
    i, j, n = (sat.var(name, type_, (0, 1023)) for name in "ijn")
    value = sat.select(j < n, load(p, f32, i * 1024 + j), 0.0)
    return sat.Program([value, load(q, "u32x4", ramp(i, 2, 4)), load(q, u8, j // 3)], [p, q, i, j, n])


@pytest.mark.parametrize(
    ("old", "new"), [(i64, i32), (i32, i64), (u64, u32), (i32, u32), (i64, i64), (i32, u64)]
)
def test_indices_variables_and_conditions_move(old, new):
    assert normalize_indices(guarded_row(old), new) == guarded_row(new)


def test_other_casts_and_uses_stay():
    i, moved = (sat.var("i", type_, (0, 99)) for type_ in (i64, i32))
    hashed, x = sat.var("hashed", u64), sat.var("x", f32)
    data = load(q, i64)
    before = [load(p, f32, i + i64(u8(hashed)) + i64(u8(x))) * f32(i), i16(data), data < i, i]
    after = [
        load(p, f32, moved + i32(u8(hashed)) + i32(u8(x))) * f32(i64(moved)),
        i16(data),
        data < i64(moved),
        i64(moved),
    ]
    assert normalize_indices(before, i32) == sat.Program(after)


def test_casts_between_index_types_vanish():
    i, j = sat.var("i", i32, (0, 99)), sat.var("j", i64, (0, 9))
    result = normalize_indices(load(p, f32, i64(i) * 10 + j), i32)
    assert result.outputs[0] is load(p, f32, i * 10 + sat.var("j", i32, (0, 9)))


def test_a_loaded_pointer_stays_and_a_loaded_index_is_cast():
    i, moved = (sat.var("i", type_, (0, 99)) for type_ in (i32, i64))
    result = normalize_indices(load(load(p, u64, i), f32, load(q, i32, i)), i64)
    assert result.outputs[0] is load(load(p, u64, moved), f32, i64(load(q, i32, moved)))


def test_what_may_overflow_is_named():
    i, j = (sat.var(name, i64, (0, 65535)) for name in "ij")
    with pytest.raises(sat.TypingError, match=r"^i \* 65536 may overflow i32: it lies in 0 to 4294901760"):
        normalize_indices(load(p, f32, (i * 65536 + j) // 4), i32)
    assert normalize_indices(load(p, f32, (i * 65536 + j) // 4), u32)
    with pytest.raises(sat.TypingError, match=r"^n may overflow i32.*give it a range"):
        normalize_indices(sat.select(i < sat.var("n", i64), load(p, f32, i), 0.0), i32)
    with pytest.raises(sat.TypingError, match=r"^ramp\(i, 32768, 4\) may overflow u16"):
        normalize_indices(load(p, f32, ramp(i, 32768, 4)), u16)
    with pytest.raises(sat.TypingError, match="scalar integer type"):
        normalize_indices(i, f32)


def test_widening_keeps_a_wrap_that_ranges_do_not_rule_out():
    i, wide = sat.var("i", i32), sat.var("i", i64, (i32.min, i32.max))
    assert normalize_indices(load(p, f32, i * 3 + 1), i64).outputs[0] is load(p, f32, i64(i32(wide * 3 + 1)))


def random_index(rng):
    types = rng.sample([u8, i16, u16, i32, u32, i64, u64], 2)
    values = []
    for name, type_ in zip("abcd", types * 2, strict=True):
        bounds = rng.choice([(0, 7), (1, 200), (max(type_.min, -9), 9), (0, 31), None])
        values.append(sat.var(name, type_, bounds))
    names = ["add", "sub", "mul", "neg", "not", "abs", "min", "max", "select", "popcount"]
    names += ["div", "rem", "floordiv", "mod", "and", "or", "xor", "shl", "shr"]
    for name in rng.choices(names, k=4):
        a = rng.choice([values[-1], *values])
        b = rng.choice([a.type(rng.choice(values)), a.type(rng.choice([1, 3, 17, a.type.max]))])
        operands = {"neg": [a], "not": [a], "abs": [a], "popcount": [a], "select": [a < b, b, a]}
        values.append(apply(name, *operands.get(name, [a, b])))
    return values[-1]


def test_random_programs_keep_their_values_or_are_refused():
    rng, accepted = random.Random(0), 0
    for _ in range(600):
        before = sat.Program(load(p, u32, random_index(rng)))
        try:
            after = normalize_indices(before, rng.choice([i16, i32, u32, i64, u64]))
        except sat.TypingError as error:
            assert "may overflow" in str(error)
            continue
        accepted += 1
        inputs = sample(before.inputs, 128)
        moved = {
            new: inputs[old].astype(new.type.numpy)
            for old, new in zip(before.inputs, after.inputs, strict=True)
        }
        [expected], [specified] = run_specified(before.outputs, inputs)
        assert np.all((run(after.outputs, moved)[0] == expected) | ~specified), (before, after)
    assert accepted > 200
