"""AMD's own pseudocode, from tinygrad, against models written here."""

import sys

import numpy as np
import pytest

from saturate.errors import InputError, UnsupportedError
from saturate.formats.pcode import isa, lower_opcodes, opcode_program, opcodes
from saturate.ir.program import Program
from saturate.ir.sampling import same_values, sample


@pytest.mark.parametrize(
    ("arch", "total", "lowered"), [("rdna3", 487, 457), ("rdna4", 530, 480), ("cdna", 610, 471)]
)
def test_most_opcodes_lower_to_core_operators(arch, total, lowered):
    results = lower_opcodes([], arch)
    assert [result.name for result in results] == opcodes(arch)
    programs = [result for result in results if isinstance(result, Program)]
    assert (len(results), len(programs)) == (total, lowered)
    assert {node.op.operator.scope for program in programs for node in program.nodes} == {"core"}


def test_conversions_of_narrow_floats():
    word = 0x7EC03800
    by_opsel = opcode_program("v_cvt_f32_fp8", "rdna4").evaluate(S0=word, OPSEL=[0, 2, 1, 3])
    by_sdwa = opcode_program("v_cvt_f32_fp8", "cdna").evaluate(S0=word, SDWA_SRC0_SEL=[0, 1, 2, 3])
    assert by_opsel[0].tolist() == by_sdwa[0].tolist() == [0, 1, -2, 448]
    narrowing = opcode_program("v_cvt_pk_bf8_f32", "rdna4")
    assert narrowing.evaluate(S0=1.0, S1=-1e9, D0=0x1234, OPSEL=8) == [0xFC3C1234]
    assert opcode_program("v_cvt_pk_bf16_f32", "cdna").evaluate(S0=1.01171875, S1=-2.5) == [0xC0203F82]


def parts(word, width):
    return [word >> at & (1 << width) - 1 for at in range(0, 32, width)]


def signed(value, width):
    return (value & (1 << width) - 1) - (value >> width - 1 & 1) * (1 << width)


def sad(a, b):
    return sum(abs(x - y) for x, y in zip(parts(a, 8), parts(b, 8), strict=True))


def permute(high, low, selectors):
    pool = parts(low, 8) + parts(high, 8)
    pool += [255 * (byte >> 7) for byte in pool[1::2]] + [0, 255]
    return sum(pool[min(selector, 13)] << 8 * k for k, selector in enumerate(parts(selectors, 8)))


def mixed_dot(a, b, c, signs):
    left, right = ([signed(x, 8) if signs >> k & 1 else x for x in parts(w, 8)] for k, w in enumerate((a, b)))
    return c + sum(x * y for x, y in zip(left, right, strict=True))


# Unbounded results: the bit above the first output is the second, if there is one.
INTEGER_MODELS = {
    "v_add_co_ci_u32": lambda a, b, carry: a + b + carry,
    "v_sub_co_ci_u32": lambda a, b, borrow: a - b - borrow,
    "v_mad_u64_u32": lambda a, b, c: a * b + c,
    "v_mad_i64_i32": lambda a, b, c: a * b + c,
    "v_mul_hi_i32_i24": lambda a, b: signed(a, 24) * signed(b, 24) >> 32,
    "v_bfe_i32": lambda x, at, width: signed(x >> at % 32, width % 32) if width % 32 else 0,
    "v_alignbit_b32": lambda a, b, c: (a << 32 | b) >> c % 32,
    "v_bfrev_b32": lambda x: int(f"{x:032b}"[::-1], 2),
    "v_clz_i32_u32": lambda x: 32 - x.bit_length() if x else -1,
    "v_med3_i16": lambda *three: sorted(three)[1],
    "v_perm_b32": permute,
    "v_sad_hi_u8": lambda a, b, c: (sad(a, b) << 16) + c,
    "v_qsad_pk_u16_u8": lambda a, b, c: sum(
        (sad(a >> 8 * k, b) + (c >> 16 * k) & 0xFFFF) << 16 * k for k in range(4)
    ),
    "v_sat_pk_u8_i16": lambda x: sum(
        min(max(signed(half, 16), 0), 255) << 8 * k for k, half in enumerate(parts(x, 16))
    ),
    "v_dot4_i32_iu8": mixed_dot,
    "v_mbcnt_hi_u32_b32": lambda a, b, lane: (a << 32 & (1 << lane) - 1).bit_count() + b,
}


@pytest.mark.parametrize("opcode", INTEGER_MODELS)
def test_integer_opcodes(opcode):
    program = opcode_program(opcode)
    columns = sample(program.inputs, 300)
    exact = list(map(INTEGER_MODELS[opcode], *[column.tolist() for column in columns.values()]))
    result, *carries = program.evaluate({x.name: column for x, column in columns.items()})
    type_ = program.outputs[0].type
    assert result.tolist() == [type_.wrap(number) for number in exact]
    for carry in carries:
        assert carry.tolist() == [bool(number >> type_.bits & 1) for number in exact]


def least(a, b):
    return np.where(np.isnan(b) | (a < b) | (a == b) & np.signbit(a), a, b)


@pytest.mark.parametrize(
    ("opcode", "arch", "model"),
    [
        ("v_min_f32", "rdna3", least),
        ("v_min_num_f32", "rdna4", least),
        ("v_min_f32", "cdna", least),
        ("v_ceil_f16", "rdna3", np.ceil),
        ("v_ldexp_f16", "rdna3", np.ldexp),
        ("v_ldexp_f64", "rdna3", np.ldexp),
        ("v_frexp_mant_f64", "rdna3", lambda x: np.frexp(x)[0]),
        ("v_cmp_nlg_f32", "rdna3", lambda a, b: ~((a < b) | (a > b))),
    ],
)
def test_float_opcodes(opcode, arch, model):
    program = opcode_program(opcode, arch)
    columns = sample(program.inputs, 5000)
    with np.errstate(all="ignore"):
        expected = model(*columns.values())
    assert same_values(program.evaluate({x.name: c for x, c in columns.items()})[0], expected).all()


def test_every_class_of_float():
    one_of_each = np.array([0x7C01, 0x7E00, 0xFC00, 0xBC00, 0x8001, 0x8000, 0, 1, 0x3C00, 0x7C00], np.uint16)
    masks = 1 << np.arange(10)[:, None]
    (answers,) = opcode_program("v_cmp_class_f16").evaluate(S0=one_of_each.view(np.float16), S1=masks)
    assert (answers == np.eye(10)).all()


def test_names_and_failures():
    program, misspelt, crossing = lower_opcodes(["v_Add_f32_e32", "v_ad_f32", "v_readlane_b32"], "RDNA3")
    assert program.name == "V_ADD_F32"
    assert misspelt.name == "v_ad_f32" and "did you mean 'V_ADD_F32'?" in misspelt.error
    assert crossing.name == "V_READLANE_B32" and "not supported" in crossing.error
    with pytest.raises(InputError, match="unknown architecture 'gcn'"):
        lower_opcodes(["v_add_f32"], "gcn")


def test_without_tinygrad(monkeypatch):
    isa._texts.cache_clear()
    monkeypatch.setitem(sys.modules, "tinygrad.runtime.autogen.amd.rdna3.str_pcode", None)
    with pytest.raises(UnsupportedError, match=r"saturate-gpu\[tinygrad\]"):
        opcodes()
