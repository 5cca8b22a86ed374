import math

import pytest

import saturate as sat
from saturate import f16, f32, i16, i32, i64, u8, u32, u64
from saturate.api.matching import match, match_all, wild
from saturate.ir.expr import from_bits
from saturate.ir.opaque import call, load
from saturate.ir.vectors import broadcast, ramp, reduce, with_lanes

w, fw = wild(i32), wild(f32)
x, y = sat.var("x", i32), sat.var("y", i32)
fx, fy = sat.var("fx", f32), sat.var("fy", f32)


def binds(found, *expected):
    return len(found.positional) == len(expected) and all(
        map(lambda a, b: a is b, found.positional, expected)
    )


def test_the_answers_of_halides_own_test():
    assert binds(match(w, 3), i32(3))
    assert binds(match(w + 3, y * 2 + 3), y * 2)
    subject = 81.0 * fy * 17 + f32(x // 2 + i32(f32(x) + 4.5))
    assert binds(match(fw * 17 + f32(w + i32(fw)), subject), 81.0 * fy, x // 2, f32(x) + 4.5)
    assert match(fw + 17, fx + 18) is None
    assert match(w * 2 + 17, fx + 17) is None
    assert match(w * 3, 3 * x) is None
    assert binds(match(wild("i32x4") * 3, ramp(x, y, 4) * 3), ramp(x, y, 4))


def test_a_name_stands_for_one_expression():
    a = wild(i32, "a")
    assert match(a - a, (x + 1) - (x + 1))["a"] is x + 1
    assert match(a - a, x - y) is None
    assert match(a - a, (x + 1) - (1 + x)) is None
    assert binds(match(w - w, x - y), x, y)


def test_other_variables_match_only_themselves():
    assert match(x + w, x + 1) and not match(x + w, y + 1)
    assert not match(x, sat.var("x", i64))
    assert match(x + 1, x + 1).positional == ()


def test_bindings_in_advance():
    a, b, given = wild(i32, "a"), wild(i32, "b"), {"a": x, "unused": fx}
    found = match(a + b, x + y, given)
    assert found["b"] is y and found["unused"] is fx and list(given) == ["a", "unused"]
    assert match(a + b, y + x, given) is None


def test_open_widths():
    doubled = wild("i*") * 2
    assert all(match(doubled, sat.var("n", type_) * 2) for type_ in (i16, i32, i64))
    assert not match(doubled, sat.var("n", u32) * 2) and not match(doubled, ramp(x, y, 4) * 2)
    assert match(wild("i*") + -1, i16(x) + -1)
    assert not match(wild("u*") + 256, u8(x) + 0)
    assert match(sat.cast(wild("i*"), "i*"), i64(x))[0] is x
    assert not match(sat.cast(wild("i*"), "i*"), x)
    assert match(wild("f*") * 0.1, f16(fx) * 0.1)


def test_open_lanes():
    tripled = wild("i32x*") * 3
    assert all(match(tripled, ramp(x, y, lanes) * 3) for lanes in (1, 2, 8))
    assert not match(wild("i32x4") * 3, ramp(x, y, 8) * 3)
    assert binds(match(ramp(w, w, "*"), ramp(x, y, 8)), x, y)
    assert not match(ramp(w, w, 4), ramp(x, y, 8))
    assert match(broadcast(wild("i*"), "*"), broadcast(x, 16))[0] is x
    assert match(with_lanes(w + 1, 4), ramp(x, y, 4) + 1)


def test_floats_go_by_their_bits():
    assert match(fw + math.nan, fx + math.nan)
    assert not match(fw + math.nan, fx + from_bits(0x7FC00001, f32))
    assert not match(fw + 0.0, fx + -0.0) and not match(wild("f*") + 0.0, fx + -0.0)


def test_reductions_lanes_calls_and_loads():
    v, p = sat.var("v", "i32x8"), sat.var("p", u64)
    assert match(reduce("add", wild("i32x*"), 2), reduce("add", v, 2))[0] is v
    assert not match(reduce("add", wild("i32x*"), 2), reduce("max", v, 2))
    assert not match(reduce("add", wild("i32x*"), 2), reduce("add", v, 4))
    assert binds(match(wild("i32x*")[wild(u32)], v[5]), v, u32(5))
    assert binds(match(call("f", w, fw), call("f", x, fx)), x, fx)
    assert not any(
        match(call("f", w), other) for other in (call("g", x), call("f", x, x), call("f", x, type=f32))
    )
    assert match(load(wild(u64), "f*"), load(p, f16))[0] is p and not match(
        load(wild(u64), f32), load(p, u32)
    )


def test_match_all_visits_each_node_once():
    shared = x * 2
    assert [found[0].serial for found in match_all(w * 2, [shared + shared, y * 2])] == [x.serial, y.serial]


def test_deep_and_shared_patterns():
    pattern, subject = wild(i32, "a"), x
    for _ in range(3000):
        pattern, subject = pattern + pattern, subject + subject
    assert match(pattern, subject)["a"] is x
    doubling = w
    for _ in range(40):
        doubling = doubling + doubling
    with pytest.raises(sat.InputError, match="name them"):
        match(doubling, x)


def test_the_same_patterns_search_an_egraph():
    egraph = sat.optimize([x * y + 7, x < y]).egraph
    a, b = wild(i32, "a"), wild(i32, "b")
    assert match(w + 7, egraph)[0] in {x * y, y * x}
    assert match(7 + wild("i*"), egraph) and match(wild("i32x4") + 7, egraph)
    assert {found["a"] for found in match_all(a * b, egraph)} == {x, y}
    assert match(a * b, egraph, {"a": y})["b"] is x
    assert match(a + 7, egraph, {"a": y * x}) and not match(a + 7, egraph, {"a": x - y})
    assert binds(match(w < w, egraph), x, y)
    assert not match(wild(u32) < wild(u32), egraph) and not match(w + 8, egraph)


def test_an_egraph_holds_forms_that_the_program_lacks():
    i = sat.var("i", u32, range=(0, 783))
    pattern = wild(u32) * wild(u32) >> wild(u32)
    assert not match_all(pattern, i // 28)
    found = match(pattern, sat.optimize(i // 28).egraph, None)
    assert i in set(found.positional)


def test_wrong_arguments():
    with pytest.raises(sat.TypingError, match="a pattern is an expression"):
        match("x", x)
    with pytest.raises(sat.TypingError, match="an expression or an e-graph, not Program"):
        match(w, sat.Program(x))
    with pytest.raises(sat.TypingError, match="for patterns, not for programs"):
        sat.optimize(wild("i*") + 1)
