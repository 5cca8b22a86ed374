"""Each family of Mesa's AGX rules: a program that it rewrites, and the instructions that Mesa is left with.

Mesa's side is worked out from its rules and priced as our `agx` target prices the same instructions.
It is given the benefit of the doubt: constants are free, and so is packing where registers can line up.
"""

import pytest

import saturate as sat
from saturate import f16, f32, i8, i16, i32, i64, select, u8, u16, u32, u64
from saturate.ir.opaque import load

ALU = ("iadd", "isub", "bitop", "mov", "icmpsel", "fcmpsel", "fadd")
SLOTS_AND_IC = {
    **dict.fromkeys(ALU, (1, 0)),
    **dict.fromkeys(("imadd", "imsub", "bfi", "bfeil", "asr", "extr", "convert"), (1, 4)),
    "iadd64": (3, 0),
    "device_load": (1, 0),
}

a, b, c, d, e = (sat.var(name, u32) for name in "abcde")
s, t = sat.var("s", i32), sat.var("t", i32)
x, y = sat.var("x", f32), sat.var("y", f32)
h, k = sat.var("h", u16), sat.var("k", u16)
b0, b1, b2, b3 = (sat.var(f"b{n}", u8) for n in range(4))
p, q = sat.var("p", sat.bool_), sat.var("q", sat.bool_)
base, more, most = (sat.var(name, u64) for name in ("base", "more", "most"))
offset, count = sat.var("offset", u32, (0, 16)), sat.var("count", u32, (0, 16))
any_count = sat.var("count", u32, (0, 32))
index = sat.var("index", u32, (0, 2**20))


def bits(half):
    return u32(f16(half).view(u16))


def toward_zero(value):
    nearest = f16(value)
    return select(abs(value) < abs(f32(nearest)), (nearest.view(u16) - 1).view(f16), nearest)


def signed_field(value, start, length):
    return select(length == 0, 0, i32(value << 32 - length - start) >> i32(32 - length))


def low_bits(length):
    return select(length == 32, u32(0xFFFFFFFF), (1 << length) - 1)


FAMILIES = {
    "shift masking": {
        "left": (a << b, "bitop bfi"),
        "right": (a >> b, "bitop bfeil"),
        "signed right": (s >> t, "bitop asr"),
        "masked already": (a << (b & 31), "bitop bfi"),
        "16 bits": (h << k, "bitop bfi"),
        "16 bits right": (h >> k, "bitop bfeil"),
        "16 bits signed": (i16(h) >> i16(k), "bitop asr"),
        "8 bits": (b0 >> b1, "bitop bfeil"),
    },
    "pack, unpack and extract": {
        "two halves": (bits(x) | bits(y) << 16, "fadd fadd"),
        "two shorts": (u32(h) | u32(k) << 16, "mov"),
        "four bytes": (u32(b0) | u32(b1) << 8 | u32(b2) << 16 | u32(b3) << 24, "bfi bitop bfi bitop"),
        "low half to float": (f32(u16(a).view(f16)), "fadd"),
        "high half to float": (f32(u16(a >> 16).view(f16)), "fadd"),
        "low short": (a & 0xFFFF, "mov"),
        "high short": (a >> 16, "mov"),
        "signed low short": (i32(i16(a)), "iadd"),
        "signed high short": (s >> 16, "iadd"),
        "words of a pair": (u32((u64(a) | u64(b) << 32) >> 32) + u32(u64(c) | u64(d) << 32), "iadd"),
    },
    "conversion chains": {
        "unsigned short": (f32(u32(u16(a))), "convert"),
        "signed short": (f32(i32(i16(a))), "convert"),
        "high short": (f32(a >> 16), "convert"),
        "unsigned byte": (f32(u32(b0)), "convert"),
        "signed byte": (f32(i32(i8(a))), "convert"),
        "to unsigned byte": (u8(x), "convert bitop"),
        "to signed byte": (i8(x), "convert bitop"),
    },
    "f32 to f16 toward zero": {"select": (toward_zero(x), "fadd isub fcmpsel")},
    "bit fields": {
        "constant": (a >> 5 & 0x7F, "bfeil"),
        "variable offset": (a >> offset & 0x7F, "bfeil"),
        "no bits": ((a >> offset & low_bits(u32(0))) + b, ""),
        "signed constant": (signed_field(a, u32(5), u32(7)), "bfeil bfi asr"),
        "signed at variable offset": (signed_field(a, offset, u32(7)), "bfeil bfi asr"),
        "variable count": (a >> b & low_bits(any_count), "bitop bfeil bitop bfi isub icmpsel bitop"),
        "signed variable count": (signed_field(a, offset, count), "isub isub bitop bfi bitop asr icmpsel"),
    },
    "bool to number": {
        "f32": (f32(x < y), "fcmpsel"),
        "f16": (f16(a < b), "icmpsel"),
        "negated f32": (f32(~(x < y)), "fcmpsel"),
        "i32": (i32(s < t), "icmpsel"),
        "i16": (i16(a == b), "icmpsel"),
        "negated i8": (i8(~p), "icmpsel"),
        "mask": (-i32(x < y), "fcmpsel"),
        "negated mask": (-i16(~(a < b)), "icmpsel"),
    },
    "and/or into selects": {
        "and": (select((a < b) & (x < y), c, d), "fcmpsel icmpsel"),
        "or": (select((a < b) | (x < y), c, d), "fcmpsel icmpsel"),
        "and to number": (f32((a < b) & (x < y)), "fcmpsel icmpsel"),
        "bool and": ((a < b) & q, "icmpsel"),
        "bool or": ((a < b) | q, "icmpsel"),
        "and not": (~(x < y) & q, "fcmpsel"),
        "or not": (~(x < y) | q, "fcmpsel"),
    },
    "extr and ubfe": {
        **{f"funnel by {n}": (a >> n | b << 32 - n, "extr") for n in (1, 7, 16, 31)},
        "rotate": (a >> 13 | a << 19, "extr"),
        **{f"{n} bits": (a >> sat.var("at", u32, (0, 32 - n)) & (1 << n) - 1, "bfeil") for n in (1, 16, 31)},
    },
    "imad and imsub": {
        "add": (a * b + c, "imadd"),
        "subtract": (a * b - c, "imsub"),
        "16 bits": (h * k + u16(a), "imadd"),
        "chain": (a * b + c * d + e, "imadd imadd"),
        "large shift": (a + (b << 13), "imadd"),
        **{
            f"{name} {n}": case
            for n in (1, 4)
            for name, case in {
                "add shifted": (a + (b << n), "iadd"),
                "subtract shifted": (a - (b << n), "isub"),
                "negate shifted": (-(b << n), "isub"),
                "product plus shifted": (a * b + (c << n), "imadd"),
                "product minus shifted": (a * b - (c << n), "imsub"),
                "one more than a power": (a * (1 + (1 << n)), "iadd"),
                "one minus a power": (s * (1 - (1 << n)), "isub"),
                "negated product": (-(a * ((1 << max(n, 2)) - 1)), "isub"),
                "shift": (a << n, "iadd"),
            }.items()
        },
    },
    "xor of a constant select": {
        "stored": (select(p, u32(0xFFFF), 0) ^ 0xFF, "icmpsel"),
        "compared": (select(x < y, u32(3), 12) ^ 5, "fcmpsel"),
    },
    "no-wrap address multiplies": {
        "two factors": (load(base + u64(index * 2 * 4), u32), "device_load"),
        "shift and factor": (load(base + (u64(a) << 1) * 4, u32), "device_load"),
        "by the element": (load(base + u64(index * 4), u32), "device_load"),
        "by a multiple": (load(base + u64(index * 112), u32), "imadd device_load"),
        "by a multiple near a power": (load(base + u64(index * 48), u32), "iadd device_load"),
        "shifted, with a field's offset": (load(base + u64(index * 32 + 8), u32), "iadd device_load"),
        "with a field's offset": (load(base + u64(index * 112 + 16), u32), "imadd device_load"),
    },
    "ulea and ilea": {
        "unsigned": (load(base + u64(a) * 4, u32), "device_load"),
        "signed": (load(base + u64(i64(s) * 4), u32), "device_load"),
        "unsigned shift": (load(base + (u64(a) << 4), u32), "device_load"),
        "signed shift": (load(base + (u64(s) << 1), u16), "device_load"),
        "bytes": (load(base + u64(a), u8), "device_load"),
        "signed bytes": (load(base + u64(s), u8), "device_load"),
        "bytes past a sum": (load(base + (u64(a) + more), u8), "iadd64 device_load"),
        "signed bytes past a sum": (load(base + (u64(s) + more), u8), "iadd64 device_load"),
        "constant in the index": (load(base + (u64(a) + 7) * 4, u32), "iadd64 device_load"),
        "wide and signed index": (load(base + (more + u64(s)) * 4, u32), "iadd64 device_load"),
        "two wide indices": (load(base + (more + (most + u64(a))) * 4, u32), "iadd64 iadd64 device_load"),
        "unsigned, no load": (base + u64(a) * 8, "iadd64"),
        "signed, no load": (base + u64(s) * 8, "iadd64"),
    },
}
CASES = {f"{family}: {name}": case for family, cases in FAMILIES.items() for name, case in cases.items()}


def cost_of(instructions):
    return max(sum(SLOTS_AND_IC[name][pipe] for name in instructions.split()) for pipe in (0, 1))


@pytest.mark.parametrize("name", CASES)
def test_costs_no_more_than_mesa(name):
    before, mesa = CASES[name]
    after = sat.optimize(before, target="agx")
    assert after.cost <= cost_of(mesa), after.asm
    assert after.verify().status == "proved"


def test_a_product_that_may_wrap_stays_out_of_the_addressing_mode():
    result = sat.optimize(load(base + u64(a * 4), u32), target="agx")
    assert result.cost > cost_of("device_load")
    assert result.verify().status == "proved"


def test_a_funnel_shift_by_nothing_is_no_extr():
    result = sat.optimize(a >> 0 | b << 32, target="agx")
    assert [line.split()[0] for line in result.instructions] == ["or"]


def test_a_field_at_any_offset_keeps_the_shift_mask():
    result = sat.optimize(a >> b & 0x1F, target="agx")
    assert result.instructions[0].startswith("and") and result.instructions[0].endswith("31")
    assert result.verify().status == "proved"


def test_a_wide_value_is_truncated_before_its_conversion():
    result = sat.optimize(f32(u32(base)), target="agx")
    assert result.cost == cost_of("convert")
    assert result.verify().status == "proved"
