"""What each pass does to a small kernel, and where it must hold back."""

import re

import pytest
from kernels.cpu import assert_same

import saturate as sat

HEAD = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) #0
    !reqd_work_group_size !0 {
entry:
  %group = call noundef range(i32 0, 64) i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 6
  %i = add i32 %first, %item
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %i
"""
TAIL = """
  ret void
}
attributes #0 = { "target-cpu"="gfx1100" "amdgpu-flat-work-group-size"="64,64" }
!0 = !{i32 64, i32 1, i32 1}
"""


def optimized(body, sizes=(37,), element="u32", head=HEAD, status="proved", fill="normal", **options):
    """The result, once it has run like the input for each `n` and is proved."""
    text = head + body.replace("ptr %", "ptr addrspace(1) %") + TAIL
    result = sat.optimize_kernel(text, **options)
    buffers = [{"buffer": element, "count": 1 << 16, "fill": "bits" if element == "u32" else fill}] * 2
    for n in sizes:
        arguments = [*buffers, {"scalar": "i32", "value": n}]
        launch = {"grid": [64, 1, 1], "block": [64, 1, 1], "shared_bytes": 0, "args": arguments}
        assert_same(text, result.code, launch, groups=[0, 1, 20, 31, 32, 63], edges=True)
    assert result.verify().status == status
    return result


def count(result, mnemonic):
    return len(re.findall(rf"^\t{mnemonic}", result.kernels[0].asm, re.MULTILINE))


DIVISION = "%q = sdiv i32 %i, %n\n store i32 %q, ptr %to"


def test_sizes_are_tested_once_and_the_original_is_the_fallback():
    result = optimized(DIVISION, sizes=(1, 37, (1 << 23) - 1, 1 << 23, -5))
    assert {"narrow", "small_quotient"} <= {*result.explain().rules}
    assert "sdiv" in result.code
    assert result.cost < 0.7 * result.baseline_cost


def test_a_promise_saves_the_test_and_what_its_offer_said():
    [offer] = optimized(DIVISION).kernels[0].offers
    promised = optimized(DIVISION, assume=offer.assume)
    assert (promised.cost, list(offer.assume)) == (offer.cost, ["n"])
    assert "sdiv" not in promised.code
    assert "it assumes n=0.." in str(promised.verify())


def test_a_fact_from_a_guard_stays_behind_it():
    result = optimized(
        """%x = load i32, ptr %from
        %small = icmp ult i32 %x, 1000
        br i1 %small, label %inside, label %after
        inside: %near = udiv i32 %x, 7
        store volatile i32 %near, ptr %from
        br label %after
        after: %far = udiv i32 %x, 7
        store i32 %far, ptr %to"""
    )
    assert "guard" in result.explain().rules
    assert result.cost < result.baseline_cost


@pytest.mark.parametrize(("stated", "is_narrow"), [("call void @llvm.assume(i1 %small)", True), ("", False)])
def test_an_assumption_narrows_a_division(stated, is_narrow):
    body = f"""%wide = load i32, ptr %from
        %x = urem i32 %wide, 900
        store i32 %x, ptr %to
        %y = load volatile i32, ptr %to
        %small = icmp ult i32 %y, 1000
        {stated}
        %q = udiv i32 %y, 7
        store i32 %q, ptr %from"""
    assert ("guard" in optimized(body).explain().rules) == is_narrow


def test_an_overflow_that_only_gives_unused_poison_promises_nothing():
    result = optimized(
        """%x = load i32, ptr %from
        %twice = shl nuw i32 %x, 20
        %fits = icmp ult i32 %x, 4096
        %chosen = select i1 %fits, i32 %twice, i32 0
        %q = udiv i32 %x, 3
        %sum = add i32 %q, %chosen
        store i32 %sum, ptr %to"""
    )
    assert "guard" not in result.explain().rules


def test_guarded_loads_lose_their_branches():
    body, last = "", "entry"
    for k in range(4):
        body += f"""%lane{k} = urem i32 %i, {k + 3}
        %ok{k} = icmp ne i32 %lane{k}, 0
        br i1 %ok{k}, label %read{k}, label %done{k}
        read{k}: %at{k} = getelementptr i32, ptr %from, i32 {100 * k - 1}
        %got{k} = load i32, ptr %at{k}
        br label %done{k}
        done{k}: %x{k} = phi i32 [ %got{k}, %read{k} ], [ 0, %{last} ]
        """
        last = f"done{k}"
    result = optimized(
        body + "%a = xor i32 %x0, %x1\n%b = xor i32 %x2, %x3\n%c = add i32 %a, %b\nstore i32 %c, ptr %to"
    )
    assert (count(result, "buffer_load"), count(result, "s_cbranch")) == (4, 0)


@pytest.mark.parametrize(
    ("between", "promise", "loads"),
    [
        ("", "", 1),
        ("store i32 5, ptr %to", "", 2),
        ("store i32 5, ptr %to", "noalias", 1),
        (
            "%k = and i32 %n, 3\n %odd = getelementptr i8, ptr %from, i32 %k\n store i8 5, ptr %odd",
            "noalias",
            2,
        ),
    ],
)
def test_loads_merge_unless_a_store_may_change_them(between, promise, loads):
    result = optimized(
        f"""%a = load i8, ptr %from
        {between}
        %next = getelementptr i8, ptr %from, i32 1
        %b = load i8, ptr %next
        %x = zext i8 %a to i32
        %y = zext i8 %b to i32
        %z = mul i32 %x, %y
        store i32 %z, ptr %to""",
        sizes=(1, 2),
        head=HEAD.replace("%in, i32 %n", f"{promise} %in, i32 %n"),
    )
    assert count(result, "global_load") == loads


def test_regions_of_the_grid_get_their_own_copies():
    result = optimized(
        """%low = icmp ult i32 %i, 2000
        %j = call i32 @llvm.umin.i32(i32 %i, i32 1999)
        %k = call i32 @llvm.umax.i32(i32 %i, i32 2000)
        %p = getelementptr i32, ptr %in, i32 %j
        %q = getelementptr i32, ptr %in, i32 %k
        br i1 %low, label %left, label %right
        left: %a = load volatile i32, ptr %p
        br label %done
        right: %b = load volatile i32, ptr %q
        br label %done
        done: %x = phi i32 [ %a, %left ], [ %b, %right ]
        store i32 %x, ptr %to"""
    )
    copies = [x.what for x in result.explain().changes if x.name == "region"]
    assert sorted(copies) == ["a copy for workgroup_id_x in 0..30", "a copy for workgroup_id_x in 32..63"]


def test_a_counted_loop_is_unrolled_and_its_offsets_become_constants():
    result = optimized(
        """br label %loop
        loop: %k = phi i32 [ 0, %entry ], [ %next, %loop ]
        %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
        %at = getelementptr i32, ptr %from, i32 %k
        %x = load i32, ptr %at
        %more = add i32 %sum, %x
        %next = add i32 %k, 64
        %again = icmp ult i32 %next, 512
        br i1 %again, label %loop, label %done
        done: store i32 %more, ptr %to"""
    )
    assert (count(result, "global_load"), count(result, "s_cbranch"), count(result, "v_add_co")) == (8, 0, 0)


@pytest.mark.parametrize(
    ("flags", "fused"), [(("contract", "contract"), 1), (("", "contract"), 0), (("", ""), 0)]
)
def test_a_product_fuses_only_if_both_instructions_allow_it(flags, fused):
    result = optimized(
        f"""%x = load float, ptr %from
        %y = load float, ptr %to
        %product = fmul {flags[0]} float %x, %y
        %sum = fadd {flags[1]} float %product, %x
        store float %sum, ptr %to
        %seventh = udiv i32 %i, 7
        store i32 %seventh, ptr %from""",
        element="f32",
    )
    assert result.cost < result.baseline_cost
    assert count(result, "v_fma") == fused


@pytest.mark.parametrize(
    ("operand", "steps"), [("uitofp i8 %byte to float", 0), ("load float, ptr %from", 1)]
)
def test_a_rounded_quotient_is_shortened_only_where_its_range_allows(operand, steps):
    body = f"%byte = load i8, ptr %from\n%x = {operand}\n%q = fdiv float %x, 255.0\nstore float %q, ptr %to"
    assert count(optimized(body, element="f32"), "v_div_fixup") == steps


def test_a_zero_divisor_is_never_reached_before_its_guard():
    result = optimized(
        """%x = load i32, ptr %from
        %d = and i32 %x, 1
        %ok = icmp ne i32 %d, 0
        br i1 %ok, label %divide, label %done
        divide: %by = mul i32 %d, %n
        %q = udiv i32 %x, %by
        br label %done
        done: %r = phi i32 [ %q, %divide ], [ 0, %entry ]
        store i32 %r, ptr %to"""
    )
    assert count(result, "s_cbranch") >= 1


REDUCTION = """%start = and i32 %item, 7
    %count = and i32 %n, 1023
    br label %loop
    loop: %k = phi i32 [%start, %entry], [%next, %loop]
    %sum = phi i32 [0, %entry], [%more, %loop]
    %row = mul nuw nsw i32 %k, 9
    %at = getelementptr i32, ptr %in, i32 %row
    %x = load i32, ptr %at
    %more = xor i32 %sum, %x
    %next = add nuw nsw i32 %k, 8
    %again = icmp ult i32 %next, %count
    br i1 %again, label %loop, label %after
    after: %both = add i32 %more, %next
    %odd = or i32 %count, 1
    %column = urem i32 %i, %odd
    %line = udiv i32 %both, 641
    %plane = urem i32 %group, %odd
    %place = mul i32 %column, %plane
    %cell = add i32 %line, %place
    %all = add i32 %both, %cell
    store i32 %all, ptr %to"""


def test_a_reduction_of_unknown_length_makes_several_trips_at_once():
    result = optimized(REDUCTION, sizes=(0, 1, 9, 32, 33, 36, 41, 64, 65, 70, 200))
    assert "fast_loop" in result.explain().rules
    assert count(result, "global_load") == 5


def test_no_trip_is_made_ahead_where_the_counter_may_wrap():
    body = REDUCTION.replace("and i32 %n, 1023", "or i32 %n, 0").replace("add nuw nsw i32 %k", "add i32 %k")
    body = body.replace("%row = mul nuw nsw i32 %k, 9", "%row = and i32 %k, 255")
    assert "fast_loop" not in optimized(body, sizes=(0, 50)).explain().rules


def test_rotations_of_a_loaded_scalar_move_to_the_lanes():
    rounds = "".join(
        f"%r{k} = call i32 @llvm.fshl.i32(i32 %h{k}, i32 %h{k}, i32 {k + 3})\n"
        f"%s{k} = add i32 %h{k}, %n\n %h{k + 1} = xor i32 %r{k}, %s{k}\n"
        for k in range(10)
    )
    result = optimized(f"%h0 = load i32, ptr %in\n {rounds} %x = add i32 %h10, %i\n store i32 %x, ptr %to")
    assert (count(result, "v_alignbit"), count(result, "s_lshr_b64")) == (10, 0)


def test_a_decoder_of_small_floats_works_on_two_at_once():
    decoders = "".join(
        f"""%b{k} = lshr i32 %x, {8 * k}
        %m{k} = and i32 %b{k}, 127
        %u{k} = shl i32 %m{k}, 20
        %f{k} = bitcast i32 %u{k} to float
        %g{k} = fmul float %f{k}, 0x4770000000000000
        %w{k} = bitcast float %g{k} to i32
        %t{k} = shl i32 %b{k}, 24
        %s{k} = and i32 %t{k}, -2147483648
        %o{k} = or i32 %w{k}, %s{k}
        %v{k} = bitcast i32 %o{k} to float
        %nan{k} = icmp eq i32 %m{k}, 127
        %r{k} = select i1 %nan{k}, float 0x7FF8000000000000, float %v{k}
        %to{k} = getelementptr i32, ptr %to, i32 {4096 * k}
        store float %r{k}, ptr %to{k}
        """
        for k in range(4)
    )
    result = optimized("%x = load i32, ptr %from\n" + decoders)
    assert "small_floats" in result.explain().rules
    assert count(result, "v_pk_mul_f16") == 2


@pytest.mark.slow
def test_an_instruction_that_only_the_search_brings_in_is_read_back():
    smear = "".join(f"%s{k} = lshr i32 %v{k}, {1 << k}\n%v{k + 1} = or i32 %v{k}, %s{k}\n" for k in range(5))
    ones = "%ones = call i32 @llvm.ctpop.i32(i32 %v5)\nstore i32 %ones, ptr %to"
    assert count(optimized(f"%v0 = load i32, ptr %from\n{smear}{ones}", effort="max"), "v_clz") == 1


NEIGHBOURS = """%low = and i32 %n, {mask}
  %is_multiple = icmp eq i32 %low, 0
  call void @llvm.assume(i1 %is_multiple)
  %loaded = load i32, ptr %from
  %a = shl i32 %loaded, 2
  %b = or i32 %a, 3
  %first_rest = {sign}rem i32 %a, %n
  %second_rest = {sign}rem i32 %b, %n
  %both = mul i32 %first_rest, %second_rest
  store i32 %both, ptr %to"""


@pytest.mark.parametrize(("sign", "mask", "is_shared"), [("u", 3, True), ("u", 1, False), ("s", 3, False)])
def test_neighbours_share_a_division_by_a_multiple(sign, mask, is_shared):
    result = optimized(NEIGHBOURS.format(sign=sign, mask=mask), sizes=(mask + 1, 12, -8), effort="fast")
    assert ("multiples" in result.explain().rules) is is_shared


def test_a_pass_can_be_left_out():
    assert "narrow" not in optimized(DIVISION, without=["narrow"], effort="fast").explain().rules


def test_halves_that_all_lanes_share_may_be_paired():
    body = """%pair = load <2 x half>, ptr %in
      %a = extractelement <2 x half> %pair, i32 0
      %b = extractelement <2 x half> %pair, i32 1
      %aa = fmul half %a, %a
      %bb = fmul half %b, %b
      %x = fpext half %aa to float
      %y = fpext half %bb to float
      %sum = fadd float %x, %y
      store float %sum, ptr %to"""
    assert optimized(body, element="f16", effort="fast").kernels[0].reason in (
        "",
        "nothing cheaper was found",
    )
