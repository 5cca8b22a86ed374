"""Tables in registers, the short way for usual floats, and narrowings that must round as they did."""

import random

import numpy as np
import pytest
from kernels.cpu import assert_same
from kernels.test_rewrites import HEAD, TAIL, count, optimized

import saturate as sat

LEVELS = np.random.default_rng(0).integers(0, 256, 16)


def looked_up(keywords, mask=15):
    entries = ", ".join(f"i8 {x}" for x in LEVELS.astype(np.uint8).view(np.int8))
    head = f"@levels = {keywords} constant [16 x i8] [{entries}]\n"
    lines, word = ["%codes = load i32, ptr %from"], "0"
    for k in range(4):
        lines += [
            f"%moved{k} = lshr i32 %codes, {8 * k}\n %code{k} = and i32 %moved{k}, {mask}",
            f"%at{k} = getelementptr i8, ptr addrspace(4) @levels, i32 %code{k}",
            f"%level{k} = load i8, ptr addrspace(4) %at{k}\n %wide{k} = zext i8 %level{k} to i32",
            f"%placed{k} = shl i32 %wide{k}, {8 * k}\n %word{k} = or i32 %placed{k}, {word}",
        ]
        word = f"%word{k}"
    body = "\n".join([*lines, f"store i32 {word}, ptr %to"])
    return optimized(body, head=HEAD.replace("define", f"{head}define"))


@pytest.mark.parametrize(("mask", "permutes"), [(15, 2), (7, 1)])
def test_a_constant_table_is_read_by_permutes(mask, permutes):
    result = looked_up("internal addrspace(4)", mask)
    assert (count(result, "global_load"), count(result, "v_perm")) == (1, permutes)


@pytest.mark.parametrize("keywords", ["weak addrspace(4)", "linkonce addrspace(4)"])
def test_a_table_that_may_be_replaced_is_loaded(keywords):
    assert count(looked_up(keywords), "global_load") == 5


def on_eight(operation, element="float"):
    """A kernel that loads eight floats as `%x`, and stores `%y`."""
    return f"""%place = shl i32 %i, 5
        %source = getelementptr i8, ptr %in, i32 %place
        %sink = getelementptr i8, ptr %out, i32 %place
        %x = load <8 x float>, ptr %source, align 4
        {operation}
        store <8 x {element}> %y, ptr %sink, align 4"""


# The flag lets the comparison accept llc's second rounding of a subnormal.
EXPONENTIAL = "%y = call contract <8 x float> @llvm.exp2.v8f32(<8 x float> %x)"
SCALED = """%scale = sitofp i32 %n to float
    %one = insertelement <8 x float> poison, float %scale, i32 0
    %all = shufflevector <8 x float> %one, <8 x float> poison, <8 x i32> zeroinitializer
    %y = fdiv <8 x float> %x, %all"""


@pytest.mark.parametrize("fill", ["normal", [-160, -120]])
def test_exponentials_are_scaled_only_if_one_is_subnormal(fill):
    result = optimized(on_eight(EXPONENTIAL), element="f32", fill=fill)
    assert "usual" in result.explain().rules
    assert result.cost < 0.85 * result.baseline_cost


def test_quotients_by_a_common_scale_share_its_reciprocal():
    result = optimized(on_eight(SCALED), sizes=(37, 3, 0, -5), element="f32", status="tested")
    assert result.cost < 0.7 * result.baseline_cost
    assert "usual" in result.verify().method


def test_a_divisor_of_either_sign_keeps_the_careful_way():
    result = optimized(on_eight("%y = fdiv <8 x float> splat (float 1.0), %x"), element="f32")
    assert "usual" not in result.explain().rules


def test_rounding_to_bfloat_looks_for_nans_once():
    body = on_eight("%y = fptrunc <8 x float> %x to <8 x bfloat>", "bfloat")
    result = optimized(body, element="bf16")
    assert "usual" in result.explain().rules
    assert result.cost < 0.85 * result.baseline_cost


def narrowed(operation):
    result = optimized(
        f"""%half = load half, ptr %from
        %single = load float, ptr %to
        %wide = fpext half %half to float
        %exact = {operation}
        %narrow = fptrunc float %exact to half
        %slow = udiv i32 %i, %n
        %at = getelementptr half, ptr %to, i32 1
        store half %narrow, ptr %at
        store i32 %slow, ptr %from""",
        element="f16",
    )
    assert result.cost < result.baseline_cost
    return [line.split(", ")[-1] for line in result.kernels[0].asm.splitlines() if "v_fma_mixlo" in line]


def test_a_sum_is_not_merged_with_its_narrowing():
    """`v_fma_mixlo_f16` would round it once where the kernel says twice."""
    assert narrowed("fadd float %wide, %single") == []


def test_a_product_that_llc_merges_with_its_narrowing_gives_the_bits_that_it_gave():
    assert {addend.split()[0] for addend in narrowed("fmul float %wide, %single")} == {"0"}


def test_a_clamp_to_the_last_index_needs_no_sign():
    result = optimized(
        """%last = add i32 %n, -1
        %index = call i32 @llvm.smin.i32(i32 %i, i32 %last)
        %row = mul i32 %index, %n
        %at = getelementptr i8, ptr %in, i32 %row
        %x = load i8, ptr %at
        store i8 %x, ptr %to""",
        sizes=(37, 1, 0),
    )
    assert "+ 0xFFFFFFFF < 2**" in str(result.explain())


def careful_loop(seed):
    """Exponentials, quotients and roundings that feed each other, around a loop, with guards and stores."""
    rng, values = random.Random(seed), ["%sum"]
    lines = ["br label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %latch]"]
    lines += ["%sum = phi float [1.0, %entry], [%carried, %latch]\n%row = shl i32 %i, 7"]
    for k in range(4):
        lines += [f"%o{k} = add i32 %row, {4 * k}\n%p{k} = getelementptr i8, ptr %in, i32 %o{k}"]
        lines += [f"%v{k} = load float, ptr %p{k}"]
        values.append(f"%v{k}")
    lines += ["%sink = getelementptr i8, ptr %out, i32 %row\n%goes = icmp ne i32 %item, %trip"]
    lines += ["br i1 %goes, label %body, label %latch\nbody:"]
    for k in range(4, 28):
        kind = rng.choice(["exp", "exp", "quotient", "quotient", "round", "round", "store"])
        # As the upper half of a float, any NaN compares equal to any other.
        a, place = rng.choice(values), 4 * k + 2 * (kind == "round")
        at = f"%q{k} = getelementptr i8, ptr %sink, i32 {place}\n"
        lines.append(
            {
                "exp": f"%m{k} = fmul float {a}, 0.25\n%v{k} = call float @llvm.exp2.f32(float %m{k})",
                "quotient": f"%v{k} = fdiv float {a}, {rng.choice(['%sum', '%v0'])}",
                "round": f"{at}%b{k} = fptrunc float {a} to bfloat\nstore bfloat %b{k}, ptr %q{k}",
                "store": f"{at}store float {a}, ptr %q{k}",
            }[kind]
        )
        values += [f"%v{k}"] * (kind in ("exp", "quotient"))
    lines += [f"br label %latch\nlatch:\n%carried = phi float [%sum, %loop], [{values[-1]}, %body]"]
    lines += ["%next = add i32 %trip, 1\n%more = icmp ult i32 %next, 2\nbr i1 %more, label %loop, label %end"]
    return "\n".join([*lines, "end:\nstore float %carried, ptr %sink"])


@pytest.mark.parametrize("seed", [1, 2, 3, 7])
def test_the_short_ways_in_a_loop_give_the_same_bits(seed):
    text = HEAD + careful_loop(seed).replace("ptr %", "ptr addrspace(1) %") + TAIL
    result = sat.optimize_kernel(text, effort="fast")
    buffers = [{"buffer": "f32", "count": 1 << 17, "fill": "normal"}] * 2
    launch = {"grid": [64, 1, 1], "block": [64, 1, 1], "shared_bytes": 0}
    launch["args"] = [*buffers, {"scalar": "i32", "value": 1}]
    assert_same(text, result.code, launch, edges=True, rcp_lean=seed % 3 - 1)
    assert "usual" in result.explain().rules
