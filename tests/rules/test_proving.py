"""Right rules are proved, and the wrong ones that other compilers shipped are refuted."""

import warnings

import numpy as np
import pytest
from support import corpus

from saturate.errors import RuleError
from saturate.ir.evaluate import run
from saturate.ir.expr import var
from saturate.ir.signless import signless
from saturate.ir.types import u32
from saturate.passes.proving import prove_rules
from saturate.rules.checking import check_user_rules
from saturate.rules.parser import parse_rules
from saturate.rules.proving import prove_rule
from saturate.rules.rule import Instance, Rule

HEADER = """
a, b, k, n = var(u32)
i, j, m, t = var(i32)
long, base = var(u64)
s, r = var(i64)
x, y, z = var(f32)
half = var(f16)
double = var(f64)
c, d = const(u32)
p = var(bool)
"""


def rule(text, stage="simplify"):
    [only] = parse_rules(f"{HEADER}with {stage}:\n    example: {text}\n").rules
    return only


def assert_refuted(wrong):
    verdict = prove_rule(wrong)
    assert verdict.status == "refuted"
    example, instance = verdict.counterexample, wrong.instances[0]
    given = {
        x: np.array([example.values[x.name.removeprefix("#")]], x.type.numpy) for x in instance.variables
    }
    left, right, *conditions = run([instance.left, instance.right, *instance.conditions], given)
    assert all(conditions)
    assert [repr(left.item()), repr(right.item())] == [repr(example.left), repr(example.right)]
    assert repr(example.left) != repr(example.right)


TRAPS = {
    "report_tinygrad_16779": "i8(i) < 0 = i < 0, when(0 <= i, i <= 255)",
    "report_tinygrad_8806": "x * rcp(1.0 + x) = 1.0 - rcp(1.0 + x)",
    "report_tinygrad_14716": "max(x, y) = select(x < y, y, x)",
    "report_tvm_2173": "div(i * 3 + j, 3) = i + div(j, 3), when(exact(i * 3 + j))",
    "report_tvm_19669": "i * 2 < j * 16 + m = i < j * 8, when(0 <= i, i < 4, 0 <= j, j < 4, 0 <= m, m < 8)",
    "report_llvm-project_214544": "f16(x * y) = f16(fma(x, y, 0.0))",
    "report_wasmtime_7450": "a << c << d = a << c + d",
    "report_wasmtime_13204": "(i - j) - (i - t) = j - t",
    "report_egg_334": "i * (i + j) + -(i * j) = i",
    "report_Halide_1525": "-16 < i - 1 = i < -15",
}


@pytest.mark.parametrize("name", [record["name"] for record in corpus("traps")])
def test_the_rewrite_behind_a_trap_is_refuted(name):
    assert_refuted(rule(TRAPS[name]))


# Mesa's AGX rewrites, and the side condition that each lacks. `select` spells out shifts that don't wrap.
MESA = {
    "extr": ("a >> k | b << 32 - k = u32(pair(a, b) >> u64(k))", "1 <= k, k <= 31"),
    "bfeil": ("a >> b & 31 = select(b & 127 < 32, a >> b, 0) & 31", "b & 127 < 32"),
    "u2f32": ("f32(u32(long)) = f32(long)", "long <= u32.max"),
    "i2f32": ("f32(i32(s)) = f32(s)", "i32.min <= s, s <= i32.max"),
    "variable_extract": ("u16(u32(u16(a)) & (1 << (n & 31)) - 1) = u16(a) & (1 << u16(n)) - 1", "n < 16"),
    "ulea": ("base + u64(b * 2) = base + (u64(b) << 1)", "exact(b * 2)"),
    "ulea_product": (
        "base + u64(u32(i * (j * 16))) = base + (u64(u32(i * j)) << 4)",
        "i >= 0, j >= 0, exact(i * (j * 16))",
    ),
    "ulea_sum": (
        "base + u64(u32(t * 16 + i * 16)) = base + (u64(u32(t + i)) << 4)",
        "exact(t * 16 + i * 16), t + i >= 0",
    ),
    "lea_shift": ("base + select(long < 64, u64(a) << long, 0) = base + (u64(a) << long)", "long < 64"),
}


@pytest.mark.parametrize(("rewrite", "condition"), MESA.values(), ids=MESA)
def test_a_rewrite_of_mesa_needs_its_side_condition(rewrite, condition):
    assert_refuted(rule(rewrite))
    assert prove_rule(rule(f"{rewrite}, when({condition})")).status == "proved"


def test_mesas_signed_extract_is_for_words_only():
    assert_refuted(rule("s << -r >> -r = (s & (1 << r) - 1) << 32 - r >> 32 - r, when(r == 63)"))
    assert (
        prove_rule(rule("i << -j >> -j = (i & (1 << j) - 1) << 32 - j >> 32 - j, when(0 < j, j < 32)")).status
        == "proved"
    )


def test_converting_through_16_bits_only_refines():
    assert prove_rule(rule("u8(x) = u8(u16(x))")).status == "refuted"
    assert prove_rule(rule("u8(x) = u8(u16(x))", "lower")).status == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "i32(i8(i)) = i",
        "a + 1 > a = True",
        "(a + b) // 2 = a // 2 + b // 2",
        "i // 4 = div(i, 4)",
        "div(i, 4) = i >> 2",
        "rem(i, 4) = i & 3",
        "min(i, j) * m = min(i * m, j * m), when(exact(i * m), exact(j * m))",
        "i * m < j * m = i < j, when(m != 0, exact(i * m), exact(j * m))",
        "-i < -j = j < i",
        "a << b = 0, when(b >= 32)",
        "a >> c >> d = a >> c + d, when(c < 32, d < 32)",
        "x + 0.0 = x",
        "x * 0.0 = 0.0, needs(nsz, ninf)",
        "x - x = 0.0, needs(nsz), when(x > 0)",
        "-(x - y) = y - x",
        "~(x < y) = y <= x",
        "min(x, y) = select(x < y, x, y), needs(nsz)",
        "min(max(x, 0.0), 1.0) = max(min(x, 1.0), 0.0), needs(nsz)",
        "fma(x, y, 0.0) = x * y",
        "x * y + z = fma(x, y, z)",
        "f16(f32(double)) = f16(double)",
        "f32(f64(long)) = f32(long)",
        "rcp(sqrt(x)) = rsqrt(x)",
        "x * y - z = fma(x, y, z), needs(contract)",
        "x * y - z = -fma(-x, y, z), needs(contract)",
        "(x + y) * z = x * z + y, needs(reassoc)",
        "x / y = y * rcp(x), needs(native)",
        "a * 0x9E3779B1 == 0x12345678 = False",
    ],
)
def test_a_whole_kind_of_fault_is_refuted(text):
    assert_refuted(rule(text))


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("div(s, r) * r + rem(s, r) = s, when(r != 0)", "integers"),
        ("a // c // d = a // (c * d), when(c > 0, d > 0, exact(c * d))", "integers"),
        ("a % c % d = a % d, when(c > 0, d > 0, c % d == 0)", "integers"),
        ("a // 7 = (a - mulhi(a, 0x24924925) >> 1) + mulhi(a, 0x24924925) >> 2", "integers"),
        ("long * base = pair(u32(long * base), high_word(long * base))", None),
        ("a // c = a >> ctz(c), when(popcount(c) == 1)", None),
        ("x * y + z = fma(x, y, z), when(exact(x * y))", "rounding"),
        ("f64(long) = fma(f64(high_word(long)), 2.0**32, f64(u32(long)))", "rounding"),
        ("x * y + z = fma(x, y, z), needs(contract)", "normal form"),
        ("rcp(sqrt(x)) = rsqrt(x), needs(afn)", "reals"),
        ("exp2(x) * exp2(y) = exp2(x + y), needs(reassoc)", "reals"),
        ("x / y = x * rcp(y), needs(native)", "reals"),
        ("x + 0.0 = x, needs(nsz)", None),
        ("x * 0.0 = 0.0, needs(nsz, nnan)", None),
        ("min(x, y) = min(y, x)", None),
        ("bitcast(bitcast(a, f32), u32) = a", None),
        ("sin(-(-x)) = sin(x)", None),
        ("(a + 0) // b = a // b", None),
    ],
)
def test_a_right_rule_is_proved(text, method):
    verdict = prove_rule(rule(text))
    assert verdict.status == "proved"
    assert method in (None, verdict.method)


@pytest.mark.parametrize(
    "text",
    [
        "a // a = 1",
        "a % b = a - a // b * b",
        "max(x, 0.0) = select(x > 0, x, 0.0)",
        "bitcast(-x, u32) = bitcast(x, u32) ^ 0x80000000",
        "u8(half) = u8(u32(half))",
    ],
)
def test_only_a_lowering_may_settle_what_is_unspecified(text):
    assert prove_rule(rule(text)).status == "refuted"
    assert prove_rule(rule(text, "lower")).status == "proved"


@pytest.mark.parametrize(
    "text", ["a + 0 = a + a // a - 1", "x * 1.0 = x * 2.0**-20 * 2.0**20, when(x == 2.0**-120)"]
)
def test_a_lowering_may_not_lean_on_what_is_unspecified(text):
    assert prove_rule(rule(text, "lower")).status == "refuted"


def test_an_approximation_is_neither_trusted_nor_blamed():
    verdict = prove_rule(rule("sin(-x) = -sin(x)"), seconds=1)
    assert verdict.status == "tested"
    assert verdict.inputs_tested > 10_000
    assert "tested on" in str(verdict)


def test_a_rule_that_fails_at_one_type_is_refuted_there():
    [wrong] = parse_rules("for T in ints:\n    x = var(T)\n    example: T(u32(x + 1)) = x + 1").rules
    assert prove_rule(wrong).counterexample.types["x"].bits == 64


def test_signless_sides_are_read_by_their_operators():
    left, right = signless([var("i", "i32") >> 31, -(var("i", "i32") < 0).astype("i32")])
    assert prove_rule(Rule("sign", (Instance(left, right),))).status == "proved"
    assert prove_rule(Rule("sign", (Instance(left, var("i", "i32") * 0),))).status == "refuted"


def test_a_variable_keeps_to_its_range():
    index = var("index", u32, (0, 7))
    assert prove_rule(Rule("small", (Instance(index & 7, index),))).status == "proved"


def test_a_condition_that_never_holds_is_an_error():
    never = rule("a + c = a, when(c & 1 == 1, c % 2 == 0)")
    assert str(prove_rule(never)) == "example: refuted: its condition can never hold"
    with pytest.raises(RuleError, match="can never hold"):
        check_user_rules(parse_rules("a = var(u8)\nnever: a + 1 = a, when(a < a)"))


def test_verdicts_come_in_order_across_processes():
    rules = [rule("a + b = b + a"), rule("a - b = b - a"), rule("a * 2 = a + a")]
    verdicts = list(prove_rules(rules, jobs=2))
    assert [verdict.status for verdict in verdicts] == ["proved", "refuted", "proved"]
    assert verdicts[1].counterexample.types == {"a": u32, "b": u32}


def test_a_users_wrong_rule_is_refused_with_its_values():
    ruleset = parse_rules("x = var(u8)\nc = const(u8)\nmine: x + c < c = False", source="mine.rules")
    message = r"mine.rules:3: the rule mine is wrong: with x: u8 = \d+, c: u8 = \d+, the left side is True"
    with pytest.raises(RuleError, match=message):
        check_user_rules(ruleset)


def test_a_users_undecided_rule_warns_and_a_right_one_does_not():
    with pytest.warns(UserWarning, match="odd is not proved"):
        check_user_rules(parse_rules("x = var(f32)\nodd: sin(-x) = -sin(x)"))
    with warnings.catch_warnings(action="error"):
        check_user_rules(parse_rules("x = var(u32)\ntwice: x * 2 = x + x"))


def test_native_is_only_for_targets():
    text = "x, y = var(f32)\nspelled: x / y = x * rcp(y), needs(native)"
    with pytest.raises(RuleError, match="only a target file"):
        check_user_rules(parse_rules(text, source="mine.rules"))
    check_user_rules(parse_rules(text, source="mine.target"))
