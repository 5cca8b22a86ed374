import pytest

import saturate as sat
from saturate import f16, f32, i8, i16, i32, i64, u32, u64
from saturate.ir.opaque import call, load
from saturate.ir.vectors import ramp, reduce
from saturate.passes.dtypes import legalize

a, b, long = sat.var("a", i32), sat.var("b", i32), sat.var("long", i64)
x = sat.var("x", f32)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (a + b * 2, long + i64(b * 2)),
        (a // 28, long // 28),
        (sat.select(a < b, b, a), sat.select(long < i64(b), i64(b), long)),
        (b >> a, i64(b) >> long),
        (a << 2 | b, long << 2 | i64(b)),
        (sat.minimum(a, b), sat.minimum(long, i64(b))),
        (ramp(a, 1, 4) + b, ramp(long, 1, 4) + i64(b)),
        (reduce("add", ramp(b, a, 4), 2), reduce("add", ramp(i64(b), long, 4), 2)),
        (ramp(a, b, 4)[1], ramp(long, i64(b), 4)[1]),
        (f32(a), f32(long)),
        (i64(a), long),
        (a.view(f32), i32(long).view(f32)),
        (call("f", a), call("f", i32(long))),
        (load(u64(a), f32), load(u64(long), f32)),
    ],
    ids=repr,
)
def test_a_variable_is_replaced_by_a_wider_one(before, after):
    assert legalize(before, {a: long}) is after


def test_a_variable_takes_another_type_and_keeps_its_place_and_range():
    i = sat.var("i", i32, (0, 9))
    result = legalize(sat.Program(b + i, [i, x, b], "f"), {"i": i64})
    wide = sat.var("i", i64, (0, 9))
    assert result == sat.Program(i64(b) + wide, [wide, x, b], "f")


def test_a_narrower_variable_is_widened_again():
    assert legalize(long + 1, {long: a}) is i64(a) + 1


@pytest.mark.parametrize(
    ("left", "right", "common"),
    [(i8, i32, i32), (i32, u32, u32), (u32, i64, i64), (i64, f16, f16), (f16, f32, f32)],
)
def test_mixed_text(left, right, common):
    text = f"def f(p: {left}, q: {right}):\n    return p * q"
    p, q = sat.var("p", left), sat.var("q", right)
    assert legalize(text).outputs[0] is common(p) * common(q)
    with pytest.raises(sat.InputError, match="needs operands of one type"):
        sat.parse(text)


def test_mixed_json_and_functions():
    def f(a: i32, long: i64):
        return sat.select(a < long, ramp(a, long, 2), i16(3))

    expected = sat.select(i64(a) < long, ramp(i64(a), long, 2), 3)
    assert legalize(f).outputs[0] is expected
    record = sat.to_json(a + b)
    record["inputs"][1]["type"] = "i64"
    assert legalize(record).outputs[0] is i64(a) + sat.var("b", i64)


def test_errors_leave_typing_strict():
    with pytest.raises(sat.InputError, match="unknown input 'c'"):
        legalize(a + b, {"c": i64})
    with pytest.raises(sat.TypingError, match="in a & b: and is not defined on f32"):
        legalize(a & b, {a: x})
    with pytest.raises(sat.TypingError, match="needs operands of one type"):
        a + long
