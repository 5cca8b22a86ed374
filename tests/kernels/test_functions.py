"""Kernels gain the instructions for functions, and keep the functions that LLVM computes precisely."""

from kernels.cpu import assert_same
from kernels.launches import retarget

import saturate as sat

KERNEL = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {{
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = urem i32 %i, 64
  %to = getelementptr float, ptr addrspace(1) %out, i32 %slot
  %from = getelementptr float, ptr addrspace(1) %in, i32 %slot
  %loaded = load float, ptr addrspace(1) %from
  %quotient = udiv i32 %i, 7
  %biased = add i32 %quotient, 127
  %bits = shl i32 %biased, 23
  %power = bitcast i32 %bits to float
  %x = fmul float %loaded, %power
  {body}
  store float %r, ptr addrspace(1) %to
  ret void
}}
attributes #0 = {{ "target-cpu"="gfx1100" "amdgpu-flat-work-group-size"="64,64" }}
"""
BUFFERS = [{"buffer": "f32", "count": 64, "fill": "normal"}] * 2
LAUNCH = {"grid": [1, 1, 1], "block": [64, 1, 1], "shared_bytes": 0, "args": BUFFERS}


def optimized(body, processor="gfx1100"):
    text = retarget(KERNEL.format(body=body), processor)
    result = sat.optimize_kernel(text)
    assert_same(text, result.code, LAUNCH, edges=True)
    assert result.verify().status == "proved" and result.cost < result.baseline_cost
    return result


def test_a_power_of_two_from_an_exponent_is_an_ldexp():
    assert "v_ldexp_f32" in optimized("%r = fneg float %x").kernels[0].asm


def test_precise_functions_stay_as_they_are():
    result = optimized(
        """%scaled = call float @llvm.ldexp.f32.i32(float %x, i32 %quotient)
        %above = call float @llvm.maxnum.f32(float %scaled, float 1.0)
        %clamped = call float @llvm.minnum.f32(float %above, float 6.0)
        %e = call float @llvm.exp.f32(float %clamped)
        %l = call float @llvm.log.f32(float %e)
        %r = call float @llvm.cos.f32(float %l)""",
        "gfx942",
    )
    assert all(f"call float @llvm.{name}.f32(float %" in result.code for name in ("exp", "log", "cos"))
    assert "amdgcn.exp2" not in result.code


def test_packing_and_dot_products_are_read_and_written_again():
    result = optimized("""%word = bitcast float %x to i32
        %packed = call <2 x i16> @llvm.amdgcn.cvt.pk.u16(i32 %word, i32 %quotient)
        %halves = bitcast <2 x i16> %packed to <2 x half>
        %r = call float @llvm.amdgcn.fdot2(<2 x half> %halves, <2 x half> %halves, float %x, i1 false)""")
    assert "v_dot2" in result.kernels[0].asm
