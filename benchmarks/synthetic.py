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
