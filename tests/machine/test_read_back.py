"""`verify()` is about the listing's text, so it sees a fault of any step that leads there."""

import pytest
from random_programs import random_program

import rulesets
import saturate as sat
from saturate.machine import registers
from saturate.machine.reading import read_listing
from saturate.passes.verify import verify


def optimized(source, target, **options):
    return sat.optimize(sat.parse(source), target, **options)


def verdict_after(result, old, new):
    """The verdict on the listing with a piece of its text replaced."""
    text = "\n".join(result.instructions)
    assert old in text, text
    return verify(result.program, result._layout, result.target, text.replace(old, new).split("\n"), 5)


TWO_VALUES = "def f(a: u32, b: u32, c: u32):\n    return (a ^ b) * (a + c), b - c"


@pytest.mark.parametrize("target", rulesets.TARGETS)
def test_an_allocator_that_puts_everything_in_one_register(target, monkeypatch):
    assert optimized(TWO_VALUES, target).verify().status == "proved"
    write = registers._Allocator._write

    def write_in_register_zero(allocator, step, places):
        write(allocator, step, {value: [0] * len(words) for value, words in places.items()})

    monkeypatch.setattr(registers._Allocator, "_write", write_in_register_zero)
    assert optimized(TWO_VALUES, target).verify().counterexample


@pytest.mark.parametrize("target", rulesets.TARGETS)
def test_lines_in_the_wrong_order_or_missing(target):
    result = optimized(TWO_VALUES, target)
    lines = result.instructions
    for wrong in (lines[::-1], lines[1:], lines[:-1]):
        assert verify(result.program, result._layout, result.target, wrong, 5).status == "refuted"


@pytest.mark.parametrize(
    ("target", "parameters", "output", "old", "new"),
    [
        ("rdna3", "a: u32", "a ^ 0x12345", "0x12345", "0x12344"),
        ("rdna3", "a: f32, b: f32", "abs(a) * b", "|", ""),
        ("rdna3", "a: f32, b: f32", "min(max(a * b, 0.0), 1.0)", " clamp", ""),
        ("rdna3", "a: f16, b: f32, c: f32", "fma(-f32(a), b, c)", "op_sel_hi:[0,1", "op_sel_hi:[0,0"),
        ("rdna3", "a: u32, b: u32", "a * b", "v_mul_lo_u32", "v_mul_u32_u24"),
        ("agx", "a: u32", "a & 0xffff", "r0l", "r0h"),
        ("agx", "a: u32, b: u32", "a + (b << 3)", "lsl 3", "lsl 2"),
    ],
)
def test_a_misprint_has_a_counterexample(target, parameters, output, old, new):
    result = optimized(f"def f({parameters}):\n    return {output}", target)
    assert result.verify().status == "proved"
    assert verdict_after(result, old, new).counterexample


@pytest.mark.parametrize(
    ("target", "parameters", "output", "old", "new"),
    [
        ("agx", "a: u64, b: u64", "a + b", "r2_r3", "r1_r2"),
        ("cdna3", "a: f64, b: f64", "a + b", "v[2:3]", "v[1:2]"),
        ("agx", "a: u32", "a ^ 0x200B20", "0x200B20", "0x200b20"),
        ("agx", "a: u32", "a + 255", "255", "256"),
        ("rdna3", "a: u32, b: u32", "a * b", "v_mul_lo_u32", "v_mul_all_u32"),
        ("rdna3", "a: u32, b: u32", "(a & 0x12345) | b", "v1", "0x54321"),
    ],
)
def test_text_that_the_hardware_does_not_take_is_named(target, parameters, output, old, new):
    verdict = verdict_after(optimized(f"def f({parameters}):\n    return {output}", target), old, new)
    assert verdict.status == "refuted"
    assert f"is no instruction that {target} allows" in verdict.method


@pytest.mark.parametrize("target", rulesets.TARGETS)
def test_every_listing_can_be_read(target):
    for seed in range(900, 940):
        math = ("strict", "contract", "fast")[seed % 3]
        result = sat.optimize(random_program(seed, target != "agx", True), target, effort="fast", math=math)
        assert result.verify(time_limit=0.05).status != "refuted", result


def test_a_register_that_was_never_written_is_unknown():
    [value], _ = read_listing(["v_add_nc_u32 v0, 1, v7"], sat.target("rdna3"), [], [sat.u32])
    assert any(arg.role == "unknown" for arg in value.args)


@pytest.mark.parametrize(
    ("parameters", "output", "math", "status", "caveat"),
    [
        ("x: f32", "exp2(x) + 1.0", "strict", "proved", "approximations (exp2) count as unknown functions"),
        ("x: f32", "x + exp2(f32(0.3))", "strict", "proved", "as correctly rounded on constants"),
        ("x: f32, y: f32", "approx_div(x, y)", "strict", "proved", "is taken to mean"),
        ("x: f32", "x / 41.0", "strict", "tested", "rounds correctly is tested, not proved"),
        ("x: f32, y: f32", "x * y + y", "contract", "proved", "fused into a sum"),
        ("x: f32", "x * 5.0 + x", "fast", "proved", "over the reals"),
        ("x: f32", "x * 0.3 + x", "fast", "proved", "over the reals"),
        ("x: f32", "rcp(x) + x", "strict", "proved", "waits for hazards are not checked"),
    ],
)
def test_a_verdict_says_what_it_takes_for_granted(parameters, output, math, status, caveat):
    verdict = optimized(f"def f({parameters}):\n    return {output}", "rdna3", math=math).verify()
    assert verdict.status == status
    assert caveat in str(verdict)


@pytest.mark.parametrize("output", ["x * y + y", "x / 8.0"])
def test_a_plain_proof_has_no_caveat(output):
    verdict = optimized(f"def f(x: f32, y: f32):\n    return {output}", "rdna3").verify()
    assert (verdict.status, verdict.caveats) == ("proved", ())
