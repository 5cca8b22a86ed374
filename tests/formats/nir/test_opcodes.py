"""The opcodes' meanings, against values worked out from NIR's definitions."""

import math

import pytest

import saturate as sat
from saturate.formats.nir.opcodes import OPCODES

CASES = [
    ("ishl", (1, 33), 2),
    ("ishr", (-8, 1), -4),
    ("urol", (0x80000001, 4), 0x18),
    ("uror", (0x18, 4), 0x80000001),
    ("imod", (-7, 3), 2),
    ("irem", (-7, 3), -1),
    ("isign", (-9,), -1),
    ("iadd_sat", (2**31 - 2, 5), 2**31 - 1),
    ("iadd_sat", (-(2**31), -1), -(2**31)),
    ("isub_sat", (0, -(2**31)), 2**31 - 1),
    ("isub_sat", (3, 5), -2),
    ("uadd_sat", (2**32 - 2, 5), 2**32 - 1),
    ("uadd_carry", (2**32 - 1, 1), 1),
    ("ihadd", (-3, 0), -2),
    ("urhadd", (2**32 - 1, 2**32 - 2), 2**32 - 1),
    ("imul24", (0xFFFFFF, 3), -3),
    ("imul_32x16", (3, 0x1FFFF), -3),
    ("sudot_4x8_iadd", (0x02FF, 0x03FF, 1), -248),
    ("extract_i8", (0x8000, 1), -128),
    ("insert_u8", (0x1FF, 2), 0xFF0000),
    ("ubfe", (0xF0000000, 28, 8), 15),
    ("ubfe", (0xFF, 0, 32), 0),
    ("ibfe", (-(2**31), 60, 8), -8),
    ("ubitfield_extract", (0xFFFFFFFF, 0, 32), 0xFFFFFFFF),
    ("ibitfield_extract", (0x70, 4, 3), -1),
    ("ibitfield_extract", (0x70, 4, 0), 0),
    ("bitfield_insert", (0xFFFF, 0x12, 4, 4), 0xFF2F),
    ("bfi", (0xF0, 0x12, 0xFFFF), 0xFF2F),
    ("bfi", (0, 1, 7), 7),
    ("bfm", (3, 36), 0x70),
    ("shfr", (1, 0x10, 36), 0x10000001),
    ("extr_agx", (0x10, 1, 4, 0), 0x10000001),
    ("extr_agx", (0, 0xFF, 36, 3), 7),
    ("extr_agx", (1, 1, 64, 0), 0),
    ("bitfield_reverse", (0x16,), 0x68000000),
    ("find_lsb", (0,), -1),
    ("ufind_msb", (0,), -1),
    ("ufind_msb", (0x50,), 6),
    ("ifind_msb", (-9,), 3),
    ("ifind_msb_rev", (-1,), -1),
    ("pack_32_4x8_split", (1, 2, 3, 4), 0x04030201),
    ("ilea_agx", (100, -3, 2), 88),
    ("imsubshl_agx", (5, 6, 2, 3), 14),
    ("fsat", (math.nan,), 0.0),
    ("fsign", (math.nan,), 0.0),
    ("ffract", (-0.25,), 0.75),
    ("fmulz", (0.0, math.inf), 0.0),
    ("fgeu", (math.nan, 1.0), True),
    ("fneo", (math.nan, 1.0), False),
    ("f2f16_rtz", (2051.0,), 2050.0),
    ("f2f16_rtz", (-1e9,), -65504.0),
    ("f2f16_rtz", (1.9 * 2**-24,), 2**-24),
    ("f2f16_rtz", (math.inf,), math.inf),
    ("fcos", (0.0,), 1.0),
    ("fpow", (4.0, 1.5), 8.0),
    ("ldexp", (3.0, -2), 0.75),
    ("bf2f", (0xC020,), -2.5),
    ("f2bf", (1.01171875,), 0x3F82),
    ("bffma", (0x4000, 0x4040, 0x3F80), 0x40E0),
    ("e4m3fn2f", (0x7E,), 448.0),
    ("f2e5m2", (1e9,), 0x7C),
    ("f2e4m3fn_sat", (-1e9,), 0xFE),
]


@pytest.mark.parametrize(("name", "operands", "expected"), CASES)
def test_meaning(name, operands, expected):
    opcode = OPCODES[name]
    types = [f"{slot.kind.replace('s', 'u')}{slot.size or 32}" for slot in opcode.operands]
    inputs = {f"v{k}": value for k, value in enumerate(operands)}
    assert sat.evaluate(opcode.meaning(*map(sat.var, inputs, types)), inputs) == expected
    assert sat.evaluate(opcode.meaning(*map(sat.const, operands, types))) == expected
