import subprocess

import numpy as np
import pytest
from support import require_tool

import saturate as sat
from saturate import f16, f32, i8, i16, i32, i64, u8, u16, u32, u64
from saturate.ir.opaque import call, load
from saturate.prove.programs import equivalent

p, i, s = sat.var("p", u64), sat.var("i", u32), sat.var("s", i32)
small, around_zero = sat.var("small", u32, (0, 1000)), sat.var("near", i32, (-99, 99))
x = sat.var("x", f32)
TABLE = np.arange(8, dtype=np.float32)


def test_loads_read_the_given_memory():
    assert sat.evaluate(load(p, f32, i), p=4096, i=[7, 2], memory={4096: TABLE}).tolist() == [7, 2]
    assert sat.evaluate(load(p, f32, -1), p=8, memory=TABLE) == 1
    assert sat.evaluate(load(2, i16), memory=b"\0\0\xfe\xff") == -2
    assert sat.evaluate(load(p, "f32x2", i), p=0, i=[1, 4], memory=TABLE).tolist() == [[1, 2], [4, 5]]
    assert sat.evaluate(load(0, "u8x4"), memory=b"abcd").tolist() == list(b"abcd")
    assert sat.evaluate(load(p, f32, sat.var("v", "u8x2")), p=0, v=[5, 3], memory=TABLE).tolist() == [5, 3]


def test_a_bad_address_is_an_error_only_where_its_value_is_used():
    guarded = sat.select(i < 8, load(p, f32, i), -1.0)
    assert sat.evaluate(guarded, p=0, i=[7, 8], memory=TABLE).tolist() == [7, -1]
    with pytest.raises(sat.InputError, match="0x20, which is outside the memory"):
        sat.evaluate(guarded + 1, p=4, i=[8, 7], memory=TABLE)
    with pytest.raises(sat.InputError, match="0x2, which is misaligned"):
        sat.evaluate(load(2, f32), memory=TABLE)
    with pytest.raises(sat.InputError, match="needs memory"):
        sat.evaluate(load(p, f32), p=0)


def test_loads_and_calls_are_unknown_functions():
    for opaque in (lambda a: load(a, u32), lambda a: call("f", a, x, type=u32)):
        assert equivalent([opaque(p + p)], [opaque(p * 2)]).status == "proved"
        assert equivalent([opaque(p)], [opaque(p + 4)]).status == "refuted"
    assert equivalent([call("f", x)], [call("g", x)]).status == "refuted"
    assert sat.simplify(load(64, u32) + 0).outputs[0] is load(64, u32)
    assert sat.simplify(call("f", i32(1))).outputs[0] is call("f", i32(1))


def test_calls_evaluate_simplify_and_are_shared():
    assert sat.evaluate(call("pow", x, 2.0) + 1, x=[2, 3], functions={"pow": np.power}).tolist() == [5, 10]
    assert sat.simplify(call("f", s + 0) - call("f", s * 1)).outputs[0] is i32(0)
    [both] = sat.simplify(call("f", s + 0, x, i, s, x) ^ call("g", s)).outputs
    assert both.op.name == "xor" and set(both.args) == {call("f", s, x, i, s, x), call("g", s)}
    assert sat.simplify(call("f", s + 0, x, i, s * 1, x)).outputs[0] is call("f", s, x, i, s, x)
    with pytest.raises(sat.InputError, match="the function 'pow' was not given"):
        sat.evaluate(call("pow", x, x), x=1)
    with pytest.raises(sat.UnsupportedError, match="agx has no instruction for the opaque function 'pow'"):
        sat.optimize(call("pow", x, x), "agx")


@pytest.mark.parametrize("target", ["agx", "rdna3"])
def test_every_type_is_one_load(target):
    result = sat.optimize(
        [load(p + 8 * k, t) for k, t in enumerate((u8, i8, u16, f16, i32, f32, i64))], target
    )
    assert result.cost == result.instruction_count == 7
    assert result.verify().status == "proved"


@pytest.mark.parametrize(
    ("offset", "type_", "ending"),
    [
        (u64(i) * 4, f32, "r2, unsigned"),
        (u64(s) * 16, u32, "r2, signed, lsl 2"),
        (u64(i), u8, "r2, unsigned"),
        (u64(small * 8), u16, "r2, unsigned, lsl 2"),
        (u64(around_zero * 8), u32, "r2, signed, lsl 1"),
        (u64(4 * 255), u32, "255, unsigned"),
    ],
    ids=repr,
)
def test_agx_folds_an_index(offset, type_, ending):
    result = sat.optimize(load(p + offset, type_), "agx")
    assert result.cost == 1 and result.asm.endswith("r0_r1, " + ending)
    assert result.verify().status == "proved"


@pytest.mark.parametrize(
    ("offset", "cost"), [(u64(i * 4), 2), (u64(s * 4), 5), (u64(i) * 2, 4), (u64(i) * 32, 7)], ids=repr
)
def test_agx_folds_no_shift_that_wraps_or_that_it_lacks(offset, cost):
    result = sat.optimize(load(p + offset, u32), "agx")
    assert result.cost == cost and result.verify().status == "proved"


@pytest.mark.parametrize(("offset", "cost"), [(4095, 1), (4096, 3), (-4096, 1), (-4097, 3)])
def test_rdna3_folds_thirteen_signed_bits(offset, cost):
    result = sat.optimize(load(p, u8, offset), "rdna3")
    assert result.cost == cost and result.verify().status == "proved"


def test_neighbouring_loads_share_an_address_on_rdna3():
    result = sat.optimize([load(p, f32, small + k) for k in range(4)], "rdna3")
    assert result.cost == 3 + 4 and result.verify().status == "proved"


def test_llvm_assembles_the_loads():
    loads = [load(p, type_, k) for type_ in (u8, i16, f32, u64) for k in (0, 1, -300)]
    listing = sat.optimize(
        [*loads, i32(load(p, i8)), i32(load(p, i16, 9)), u32(load(p, u16, 7))], "rdna3"
    ).asm
    command = [require_tool("llvm-mc-22"), "-triple=amdgcn", "-mcpu=gfx1100", "-mattr=+real-true16"]
    done = subprocess.run(command, input=listing, capture_output=True, text=True, check=True)
    assert "offset:-2400" in done.stdout and "global_load_i8" in done.stdout
