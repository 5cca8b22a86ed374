"""Kernels of any size, for measuring how time grows with it."""

import random

import saturate as sat
from saturate.ir.expr import postorder


def unrolled_kernel(operators: int, seed: int = 0) -> sat.Program:
    """Like an unrolled quantised convolution: indexing, unpacking and accumulating, with few values alive."""
    rng = random.Random(seed)
    pixel, tap = sat.var("pixel", sat.i32, (0, 4095)), sat.var("tap", sat.i32, (0, 26))
    word, scale = sat.var("word", sat.u32), sat.var("scale", sat.f32)
    total, check = scale, word
    seen: set[sat.Expr] = set()
    count = 0
    while count < operators:
        width, index = rng.randrange(3, 200), pixel + count
        row, column = index // width + tap // 3, index % width + tap % 3
        address = row * rng.randrange(3, 500) + column
        inside = (column > 0) & (column < width)
        nibble = sat.i32((check >> 4 * rng.randrange(8)) & 15) - 8
        total = total + sat.select(inside, sat.f32(nibble) * scale, 0.0)
        check = (check << 5 | check >> 27) ^ sat.u32(address)
        new = postorder([total, check], seen)
        seen.update(new)
        count += sum(bool(node.args) for node in new)
    return sat.Program([total, check], name=f"unrolled_{operators}")


def unrolled_module(instructions: int, seed: int = 0) -> str:
    """Such work as a whole kernel in LLVM IR, with guarded loads and a size that arrives at run time."""
    rng, steps = random.Random(seed), instructions // _STEP.count("\n")
    body = "".join(
        _STEP.format(k=k, last=k - 1, width=rng.randrange(3, 200), shift=4 * rng.randrange(8))
        for k in range(1, steps + 1)
    )
    return _MODULE.format(body=body)


_MODULE = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @unrolled(ptr addrspace(1) %out, ptr addrspace(1) %in, float %by, i32 %pitch) #0 {{
done0:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 6
  %pixel = add i32 %first, %item
  %total0 = fadd float %by, 1.0
{body}  ret void
}}
attributes #0 = {{ "target-cpu"="gfx1100" "amdgpu-flat-work-group-size"="64,64" }}
"""
_STEP = """  %index{k} = add i32 %pixel, {k}
  %row{k} = udiv i32 %index{k}, {width}
  %column{k} = urem i32 %index{k}, {width}
  %inside{k} = icmp ne i32 %column{k}, 0
  br i1 %inside{k}, label %read{k}, label %done{k}
read{k}:  %start{k} = mul i32 %row{k}, %pitch
  %offset{k} = add i32 %start{k}, %column{k}
  %address{k} = getelementptr i32, ptr addrspace(1) %in, i32 %offset{k}
  %loaded{k} = load i32, ptr addrspace(1) %address{k}, align 4
  br label %done{k}
done{k}:  %word{k} = phi i32 [ %loaded{k}, %read{k} ], [ 0, %done{last} ]
  %shifted{k} = lshr i32 %word{k}, {shift}
  %nibble{k} = and i32 %shifted{k}, 15
  %signed{k} = add i32 %nibble{k}, -8
  %value{k} = sitofp i32 %signed{k} to float
  %product{k} = fmul float %value{k}, %by
  %total{k} = fadd float %total{last}, %product{k}
  %place{k} = getelementptr [1000 x float], ptr addrspace(1) %out, i32 {k}, i32 %pixel
  store float %total{k}, ptr addrspace(1) %place{k}, align 4
"""
