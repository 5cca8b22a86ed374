"""The meaning of pseudocode, on snippets written for these tests."""

import math
import pickle

import numpy as np
import pytest

from saturate.formats.pcode import from_pcode
from saturate.ir.evaluate import run_specified

INF, NAN = math.inf, math.nan


def results(text, *operands):
    """The outputs as text, which tells -0 from +0. The IR must leave none of them open."""
    program = from_pcode(text)
    inputs = {x: np.array([n], x.type.numpy) for x, n in zip(program.inputs, operands, strict=True)}
    values, specified = run_specified(program.outputs, inputs)
    assert all(lanes.all() for lanes in specified)
    return [repr(value.item()) for value in values]


FIRST_ZERO_BYTE = """
D0.i32 = -1;
for k in 0 : 3 do
  if S0[8 * k + 7 : 8 * k] == 0 then D0.i32 = k; break endif
endfor"""

BREAK_THEN_RETURN = """
scan = lambda(x) (
  for k in 0 : 3 do
    if x[k] then break endif;
    if x[k + 4] then return k endif
  endfor;
  return 9);
D0.i32 = scan(S0.u32)"""

TABLE = "declare t : 32'I[4]; for k in 0 : 3 do t[k] = k * k - 2 endfor; D0.i32 = t[S0[1 : 0]]"
LADDER = "if S0.i32 < 0 then D0.i32 = 1 elsif S0.i32 < 9 then D0.i32 = 2 else D0.i32 = 3 endif"
TOWARD_ZERO = "ROUND_MODE = ROUND_TOWARD_ZERO; D0.f16 = f32_to_f16(S0.f32)"

CASES = [
    # Widths
    ("D0.u32 = S0[7 : 0] + S0[15 : 8]", [0xFFFF], [510]),
    ("D0.u32 = S0.u16 + S1.u16", [0xFFFF, 2], [1]),
    ("D0.u32 = S0.u16 + 2", [0xFFFF], [0x10001]),
    ("D0.i64 = S0.i24", [0x800000], [-0x800000]),
    ("D0.i32 = S0[7 : 0].i32", [0x80], [128]),
    ("D0.i32 = signext(S0[7 : 0])", [0x80], [-128]),
    ("D0.i32 = signext_from_bit(S0.u32, S1.u32)", [0b101, 3], [-3]),
    ("D0.i32 = signext_from_bit(S0.u32, S1.u32)", [0b101, 0], [0]),
    ("D0.i32 = signext_from_bit(S0.u32, S1.u32)", [0b101, 256], [5]),
    ("D0.u32 = { ~S0[2 : 0], 2'1U }", [0b010], [0b10101]),
    ("D0.u8 = S0[0 : 7]", [0b11], [0xC0]),
    ("D0.u32 = 1 + 2 * 3 << 1 | 1", [], [15]),
    ("{ D1.u1, D0.u64 } = 65'U(S0.u64) + 65'U(S1.u64)", [2**64 - 1, 3], [2, True]),
    ("{ D1.u1, D0.u64 } = 65'U(S0.u64) - 65'U(S1.u64)", [1, 2], [2**64 - 1, True]),
    ("w = 96'I(S0.i32) * 96'I(S1.i32); D0.u32 = w[79 : 48]", [-2, 3], [2**32 - 1]),
    # Shifts don't wrap
    ("D0.u32 = S0.u32 << S1.u32", [1, 32], [0]),
    ("D0.i32 = S0.i32 >> S1.u32", [-8, 33], [-1]),
    ("D0.u16 = S0.u16 >> S1.u32", [8, 0x10001], [0]),
    ("D0.u32 = S0.u32[S1.u32]", [2, 33], [0]),
    # Conversions
    *[
        ("D0.i32 = f32_to_i32(S0.f32)", [x], [n])
        for x, n in [(NAN, 0), (2.0**31, 2**31 - 1), (-INF, -(2**31)), (-1.75, -1)]
    ],
    ("D0.u16 = f16_to_u16(S0.f16)", [INF], [65535]),
    ("D0.u32 = 32'U(S0.f64)", [-3.0], [0]),
    ("D0.i16 = i32_to_i16(S0.i32)", [-70000], [-32768]),
    ("D0.u16 = f32_to_unorm(S0.f32)", [0.5], [32768]),
    ("D0.i16 = f32_to_snorm(S0.f32)", [-2.0], [-32767]),
    ("D0.f32 = 32'F(0x3fc00000)", [], [1.5]),
    ("D0.f32 = 32'F(S0.i32)", [3], [3.0]),
    ("D0.f32 = bf16_to_f32(S0[15 : 0].bf16)", [0xBFC0], [-1.5]),
    (TOWARD_ZERO, [1e9], [65504.0]),
    (TOWARD_ZERO, [-1e-9], [-0.0]),
    # Floats
    ("D0.f32 = min(S0.f32, S1.f32)", [0.0, -0.0], [-0.0]),
    ("D0.f32 = max(S0.f32, S1.f32)", [-0.0, 0.0], [0.0]),
    ("D0.f32 = clamp(S0.f32, 0.0, 1.0)", [NAN], [0.0]),
    ("D0.i32 = clamp(S0.i32, -4, 4)", [-9], [-4]),
    ("D0.f32 = fract(S0.f32)", [-1.25], [0.75]),
    ("D0.f32 = ceil(S0.f32)", [-0.5], [-0.0]),
    ("D0.f64 = mantissa(S0.f64)", [-5e-324], [-0.5]),
    ("D0.f32 = 2.0F ** S1.i32 * S0.f32", [2.0**-100, 200], [2.0**100]),
    ("D0.f64 = ldexp(S0.f64, S1.i32)", [5e-324, 2097], [2.0**1023]),
    ("D0.f64 = ldexp(S0.f64, S1.i32)", [1.5, -1074], [1e-323]),
    ("D0.f16 = ldexp(S0.f16, S1.i32)", [0.0, 2**31 - 1], [0.0]),
    ("SCC = S0.f32 == -0.0", [0.0], [False]),
    ("SCC = S0.f32 == 0.0", [-0.0], [True]),
    ("SCC = 64'F(S0.f32) == 0.1", [0.1], [False]),
    ("SCC = isSignalNAN(64'F(S0[15 : 0].f16))", [0x7C01], [True]),
    ("SCC = isQuietNAN(64'F(S0[15 : 0].f16))", [0x7C01], [False]),
    # Statements
    *[(LADDER, [x], [n]) for x, n in [(-1, 1), (0, 2), (9, 3)]],
    *[(FIRST_ZERO_BYTE, [x], [n]) for x, n in [(0x01000001, 1), (0x01010101, -1), (0, 0)]],
    *[(BREAK_THEN_RETURN, [x], [n]) for x, n in [(0x21, 9), (0x24, 1), (0, 9)]],
    (TABLE, [7], [7]),
    ("if S0.u32 > 1 then D0[15 : 8] = 0xab endif", [2, 0x1234], [0xAB34]),
    ("if S0.u32 > 1 then D0[15 : 8] = 0xab endif", [0, 0x1234], [0x1234]),
    ("D0[23 : 16] = 0", [0x11223344], [0x11003344]),
    ("t = S0.i32; t[7 : 0] = 0; D0.i32 = t >> 8", [-1], [-1]),
    ("declare t : 32'I; t[31 : 0] = S0.u32; D0.i32 = t >> 8", [2**31], [-(2**23)]),
    ("declare t : 8'U; t = S0.u32; t += 1; D0.u32 = t", [0x1FF], [0]),
    ("x = 1; f = lambda(a) (a + x); g = lambda(x) (f(x)); D0.i32 = g(S0.i32)", [10], [11]),
    ("if WAVE_MODE.IEEE then D0.u32 = nonsense() else D0.u32 = 1 endif", [], [1]),
    ("D0.u32 = 0" + " + S0.u32" * 2000, [2], [4000]),
]


@pytest.mark.parametrize(("text", "operands", "expected"), CASES, ids=range(len(CASES)))
def test_meaning(text, operands, expected):
    assert results(text, *operands) == list(map(repr, expected))


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("D0.f32 = VCC.u64[laneId] ? S2.f32 : D0.f32 + S0.f32", "S0:f32 S2:f32 D0:f32 VCC:bool"),
        ("D0.f32 = S0.u32 == 1 ? S0.f32 : 0.0F", "S0:u32"),
        ("D0.u32 = S0[40 : 33]", "S0:u64"),
        ("D0.f16 = S0 * S1", "S0:f16 S1:f16"),
        ("SCC = S0 < S1.f64", "S0:f64 S1:f64"),
        ("a = S0 * 2; b = floor(a) + S1; D0.f32 = b", "S0:f32 S1:f32"),
        ("D0.i32 = f64_to_i32(S0)", "S0:f64"),
        ("D0.u16 = S0 >> 16", "S0:u32"),
        ("twice = lambda(x) (x + x); D0.f32 = twice(S0)", "S0:f32"),
    ],
)
def test_inputs_are_ordered_and_typed(text, inputs):
    assert " ".join(f"{x.name}:{x.type}" for x in from_pcode(text).inputs) == inputs


def test_destinations_follow_the_outputs_and_survive_pickling():
    text = "EXEC.u64[laneId] = VCC.u64[laneId] = S0.i16 < 0; D0.i16 = -S0.i16"
    program = pickle.loads(pickle.dumps(from_pcode(text, name="negate")))
    assert (program.name, program.destinations) == ("negate", ("D0", "VCC", "EXEC"))
    assert [output.type.name for output in program.outputs] == ["i16", "bool", "bool"]


def test_a_masked_shift_needs_no_guard():
    program = from_pcode("D0.u32 = S0.u32 << S1[4 : 0]")
    assert [node.op.name for node in program.nodes] == ["and", "shl"]


def test_cosine():
    angles = np.linspace(-50, 50, 101, dtype=np.float32)
    (cosines,) = from_pcode("D0.f32 = cos(S0.f32)").evaluate(S0=angles)
    np.testing.assert_allclose(cosines, np.cos(angles), atol=1e-6)
