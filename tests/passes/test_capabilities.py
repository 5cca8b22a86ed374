"""Before and after: what each capability is worth on RDNA3 and on AGX."""

import pytest

import saturate as sat

# parameters, outputs, cost on rdna3, cost on agx
CASES = {
    "recombine": ("i: u32", "i // 12 * 12 + i % 12", 0, 0),
    "nested divisions": ("a: u32[0, 9], b: u32[0, 6], c: u32[0, 4]", "(a * 35 + b * 5 + c) // 5 % 7", 0, 0),
    "compare by range": ("i: i32[0, 99], j: i32[0, 5]", "i < i + j + 1", 0, 0),
    "shared partial sum": ("a: i32, b: i32, c: i32", "a + b + c + 1, c + a + b + 2, b + c + a + 3", 4, 5),
    "short division": ("i: u32[0, 999]", "i // 10", 2, 1),
    "high half division": ("i: u32[0, 999999]", "i // 1000", 1, 3),
    "full division": ("i: u32", "i // 7", 5, 12),
    "selected divisor": (
        "x: u32, k: u32[0, 2]",
        "x // select(k == 0, u32(1), select(k == 1, u32(4), 16))",
        2,
        4,
    ),
    "narrowed long": ("i: u64[0, 9999]", "i * 3 + 1", 1, 2),
    "shift-add": ("x: u32", "x * 9", 1, 1),
    "rotate": ("x: u32", "x << 7 | x >> 25", 1, 4),
    "disjoint add": ("x: u32, y: u32[0, 15]", "x << 4 | y", 1, 1),
    "byte swap": ("x: u32", "x << 24 | (x & 0xFF00) << 8 | x >> 8 & 0xFF00 | x >> 24", 1, 6),
    "high half": ("x: u32, y: u32", "(x >> 16) + y", 1, 1),
    "dot product": ("x: u32", "(x & 255) * 3 + (x >> 8 & 255) * 5 + (x >> 16 & 255) * 7", 1, 7),
    "dot product with an addend": ("x: u32", "(x & 255) * 3 + (x >> 8 & 255) * 5 + 128 >> 8", 2, 7),
    "variable rotate": ("x: u32, n: u32", "x >> n | x << -n", 1, 4),
    "reversed nibble": ("x: u32", "(x & 1) << 3 | (x & 2) << 1 | x >> 1 & 2 | x >> 3 & 1", 2, 4),
    "carry": ("a: u32, b: u32, c: u32, d: u32", "a + c, b + d + u32(a + c < a)", 2, 3),
    "long compare": ("a: i64, b: i64", "select(a < b, 1.5, 2.5)", 3, 3),
    "byte distance": (
        "a: u32, b: u32",
        "abs(i32(a >> 24) - i32(b >> 24)) + abs(i32(a & 255) - i32(b & 255))",
        3,
        11,
    ),
    "idle extension": ("a: u8, b: u8", "(a + b) ^ 5", 2, 2),
    "window": ("x: i32", "(2 < x) & (x < 30)", 3, 2),
    "clamp": ("x: i32", "select(x < -5, -5, select(x > 9, 9, x))", 1, 2),
    "saturating add": ("a: u32, b: u32", "select(a + b < a, u32(0xFFFFFFFF), a + b)", 1, 1),
    "small integer to half": ("x: u32[0, 1]", "f16(i32(x * 2) - 1)", 2, 2),
    "free modifiers": ("x: f32, y: f32", "min(max(-abs(x) * y, 0.0), 1.0)", 1, 1),
    "mixed precision": ("a: f16, b: f16, c: f32", "f32(a) * f32(b) + c", 1, 1),
    "inexact product": ("a: f32, b: f32, c: f32", "a * b + c", 2, 2),
}


def program(parameters, outputs):
    return sat.parse(f"def case({parameters}):\n    return {outputs}")


@pytest.mark.parametrize("name", CASES)
def test_capability(name, assert_right):
    parameters, outputs, *costs = CASES[name]
    for target, least in zip(("rdna3", "agx"), costs, strict=True):
        result = sat.optimize(program(parameters, outputs), target)
        assert result.cost == least, result
        assert_right(result, lanes=2048)


@pytest.mark.parametrize(
    ("outputs", "mode", "target", "mnemonics"),
    [
        ("a * b + c", "contract", "rdna3", ["v_fma_f32"]),
        ("a * b + c", "contract", "agx", ["fmadd32"]),
        ("1.0 / sqrt(a)", "fast", "rdna3", ["v_rsq_f32"]),
        ("1.0 / sqrt(a)", "fast", "agx", ["rsqrt"]),
        ("a * b + a * c + 0.0", "fast", "rdna3", ["v_add_f32", "v_mul_f32"]),
        ("a * b + a * c + 0.0", "fast", "agx", ["fadd32", "fmul32"]),
    ],
)
def test_licences_buy_something(outputs, mode, target, mnemonics):
    source = program("a: f32, b: f32, c: f32", outputs)
    relaxed = sat.optimize(source, target, math=mode)
    assert relaxed.cost < sat.optimize(source, target).cost
    assert [line.split()[0] for line in relaxed.instructions if "mov" not in line] == mnemonics
    assert relaxed.verify().status == "proved"


def test_agx_balances_its_pipes():
    products = [sat.var(f"x{k}", sat.u32) * 45 for k in range(8)]
    usage = sat.optimize(products, "agx").usage
    assert usage["ic"] > 0
    assert max(usage.values()) < 16  # what either pipe would take alone, or more


def test_f64_on_agx_is_refused():
    with pytest.raises(sat.UnsupportedError, match="agx has no f64"):
        sat.optimize(sat.var("x", sat.f64) + 1, "agx")


def test_both_words_of_a_product_come_from_one_multiply():
    x = sat.var("x", sat.u32)
    result = sat.optimize([sat.mulhi(x, 0xD2511F53), x * 0xD2511F53], "rdna3")
    assert (result.cost, result.verify().status) == (4, "proved")
