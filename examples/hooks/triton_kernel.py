"""A Triton kernel that is compiled for an AMD GPU, which takes none. On one, a launch compiles it."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scale_rows(x, scales, out, count, width, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < count) * tl.load(scales + i // width, i < count)
    tl.store(out + i, value + i % width, i < count)


def compiled(arch="gfx1100", **options):
    """Specialised as for a launch with aligned tensors and sizes that 16 divides."""
    signature = dict.fromkeys(("x", "scales", "out"), "*fp32") | {"count": "i32", "width": "i32"}
    multiples = {(position,): [["tt.divisibility", 16]] for position in range(5)}
    source = ASTSource(scale_rows, signature | {"BLOCK": "constexpr"}, {"BLOCK": 512}, multiples)
    return triton.compile(source, GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32), options)
