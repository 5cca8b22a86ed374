"""Listings keep to what the hardware and its assembler really do."""

import re

import numpy as np
import pytest
from random_programs import random_program

import saturate as sat

AMD = ["rdna3", "rdna4", "cdna3"]


def optimized(parameters, output, target, **options):
    return sat.optimize(sat.parse(f"def f({parameters}):\n    return {output}"), target, **options)


def test_agx_pairs_start_on_even_registers():
    results = [optimized("a: u32, b: u64", "b + u64(a)", "agx")]
    results += [sat.optimize(random_program(seed, doubles=False), "agx", effort="fast") for seed in range(80)]
    results += [
        optimized("a: u32, b: u64, c: i64", text, "agx")
        for text in ("b * u64(a), c + 1", "a + 1, c * c - i64(b)", "b // 7, a, c % 9")
    ]
    starts = [int(n) for result in results for n in re.findall(r"\br(\d+)_r\d+", result.asm)]
    assert len(starts) > 20
    assert not any(start % 2 for start in starts)


def test_agx_numbers_hold_nothing_that_reads_as_binary():
    assert "0x200B20" in optimized("a: u32", "a ^ 0x200b20", "agx").asm
    assert optimized("x: f32", "sin(x)", "agx").verify().status == "proved"


@pytest.mark.parametrize(("index", "is_immediate"), [(255, True), (256, False)])
def test_agx_load_indices_have_eight_bits(index, is_immediate):
    result = optimized("p: u64", f"load(p + {4 * index}, u32)", "agx")
    [load] = [line for line in result.instructions if line.startswith("device_load")]
    assert (f", {index}, " in load) == is_immediate


@pytest.mark.parametrize("target", AMD)
def test_a_product_is_rounded_before_it_is_narrowed(target, computes):
    result = optimized("x: f32", "f16(x * 0.9)", target)
    assert "v_fma_mixlo" not in result.asm
    assert computes(result, x=288.75) == [[float(np.float16(np.float32(288.75) * np.float32(0.9)))]]


def test_one_rounding_needs_an_exact_product_or_a_licence():
    assert "v_fma_mixlo" in optimized("a: f16, b: u32[0, 8191]", "f16(f32(a) * f32(b))", "rdna3").asm
    assert "v_fma_mixlo" in optimized("a: f32, b: f32", "f16(fma(a, b, a))", "rdna3", math="contract").asm
    assert "v_fma_mixlo" not in optimized("a: f32, b: f32", "f16(fma(a, b, a))", "rdna3").asm


@pytest.mark.parametrize("target", [*AMD, "agx"])
def test_no_float_instruction_carries_bits_that_are_observed(target):
    result = optimized("a: f16, b: f16", "u32(bitcast(a, u16)) | u32(bitcast(b, u16)) << 16", target)
    assert not re.search(r"_f16|fadd|fmul", result.asm), result.asm
    assert result.cost == 1
    assert result.verify().status == "proved"


def test_an_instruction_scales_its_result_once(computes):
    result = optimized("a: f32, b: f32", "((a + b) * 2.0 + 0.0) * 4.0 + 0.0", "rdna3")
    assert computes(result, a=1, b=2) == [[24.0]]


@pytest.mark.parametrize("target", [*AMD, "agx"])
def test_a_whole_quotient_is_not_just_missed(target, computes):
    assert computes(optimized("x: f32", "i32(x / 41.0)", target), x=41.0) == [[1]]
