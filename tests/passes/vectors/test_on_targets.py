import random
import subprocess

import pytest
from support import require_tool

import saturate as sat
from saturate import f16, i32, u16, u32
from saturate.ir.evaluate import run
from saturate.ir.lanes import split
from saturate.ir.sampling import sample
from saturate.ir.signless import signless
from saturate.ir.vectors import ramp, reduce
from saturate.passes.vectors.fields import lane_at

a, b, c = (sat.var(name, "f16x2") for name in "abc")
u, v = (sat.var(name, "u16x4") for name in "uv")
s, t = (sat.var(name, "i16x3") for name in "st")
p, q = (sat.var(name, "u8x4") for name in "pq")

PACKED = [
    (a * b + c, "pk_mul_f16 pk_add_f16"),
    (sat.fma(a, b, -c), "pk_fma_f16"),
    (a - b[1], "pk_add_f16"),
    (a * sat.var("h", f16), "pk_mul_f16"),
    (sat.minimum(sat.maximum(a * b, 0), 1), "pk_mul_f16"),
    (sat.minimum(a, b), "pk_min_f16"),
    (reduce("add", a * b), "pk_mul_f16 add_f16"),
    (u * 4 + v, "pk_mad_u16 pk_mad_u16"),
    (sat.maximum(u, v) - v, "pk_sub_u16 pk_sub_u16"),
    (sat.maximum(s, t) >> 3, "pk_max_i16 pk_max_i16 pk_ashrrev_i16 pk_ashrrev_i16"),
    ((u + v) - v, ""),
    (p ^ q, "xor_b32"),
    (reduce("add", u32(p) * u32(q)), "dot4_u32_u8"),
]


def paid(result):
    return sorted(
        line.split()[0].removeprefix("v_") for line in result.instructions if "v_mov_b32" not in line
    )


@pytest.mark.parametrize(("expr", "mnemonics"), PACKED, ids=[repr(expr) for expr, _ in PACKED])
def test_rdna3_computes_a_register_at_a_time(expr, mnemonics):
    result = sat.optimize(expr, "rdna3")
    assert paid(result) == sorted(mnemonics.split())
    assert result.verify().status == "proved"


@pytest.mark.parametrize("target", ["agx", "rdna3"])
@pytest.mark.parametrize(
    "expr",
    [
        ramp(sat.var("x", i32), 2, 4) * 3,
        sat.select(a < b, a, c),
        s[:2] < t[1:],
        p[:3] + 1,
        sat.u64(s),
        u16(a),
    ],
    ids=repr,
)
def test_anything_else_goes_lane_by_lane(expr, target):
    assert sat.optimize(expr, target).verify().status == "proved"


def test_the_register_layout():
    assert sat.optimize(sat.Program(u32(u[3]), [s, u]), "rdna3").asm == "v_lshrrev_b32 v0, 16, v3"
    assert (
        sat.optimize(sat.Program(u32(p[3]), [sat.var("wide", "i64x2"), p])).asm == "v_lshrrev_b32 v0, 24, v4"
    )
    assert sat.optimize([s, sat.bitcast(sat.var("p[0:4]", u32), "u8x4"), p]).asm == ""


def test_verify_sees_a_fault_in_one_lane():
    result = sat.optimize(u + v, "rdna3")
    result.program = sat.Program(u + v + sat.const([0, 0, 0, 1], "u16x4"))
    assert result.verify().counterexample.where == "output 3"


def test_llvm_assembles_the_packed_instructions():
    listing = sat.optimize([expr for expr, _ in PACKED], "rdna3", effort="fast").asm
    command = [require_tool("llvm-mc-22"), "-triple=amdgcn", "-mcpu=gfx1100", "-mattr=+real-true16"]
    done = subprocess.run(command, input=listing, capture_output=True, text=True, check=True)
    assert done.stdout.count("v_pk_") == listing.count("v_pk_") > 10


@pytest.mark.parametrize("lane", [sat.u16, sat.u8, sat.f4e2m1], ids=str)
def test_a_lane_that_is_followed_back_keeps_its_bits(lane):
    rng, a, b = random.Random(0), sat.var("a", sat.u32), sat.var("b", sat.i32)
    words, inputs = [a, sat.u32(b)], sample([a, b], 64)
    for _ in range(150):
        x, y, amount = rng.choice(words), rng.choice(words), rng.choice([3, 4, 8, 16, 24, 40])
        first = rng.randrange(8)
        selectors = bytes([first, first + 1, rng.randrange(14), rng.randrange(14)])
        picked = sat.permute(x, y, int.from_bytes(selectors, "little"))
        mask = rng.choice([0xFFFF, 0xFFFF0000, 0xFF00FF0F])
        words.append(
            rng.choice([x << amount, x >> amount, sat.u32(sat.i32(x) >> amount), x & mask, x | y, picked])
        )
    for word in words:
        followed = [lane_at(*signless([word]), k, lane) for k in range(32 // lane.bits)]
        assert [x.tobytes() for x in run(followed, inputs)] == [
            x.tobytes() for x in run(split(word, lane), inputs)
        ]
