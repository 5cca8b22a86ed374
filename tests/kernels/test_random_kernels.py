"""The random kernels are well defined, and show up rewrites that are wrong."""

import re
import subprocess

import pytest
from kernels.cpu import assert_same, run
from kernels.launches import retarget, variants
from kernels.random_kernels import optimized_by_llvm, random_kernel
from support import require_tool


@pytest.mark.parametrize("seed", range(5))
def test_a_kernel_is_defined_and_survives_llvm(seed):
    text, launch = random_kernel(seed)
    assert (text, launch) == random_kernel(seed)
    for variant in variants(launch):
        outcome = run(text, variant, seed=seed, edges=True)
        assert not outcome.has_race
        assert not any(buffer.poison.any() for buffer in outcome.buffers.values())
    assert_same(text, optimized_by_llvm(text), launch | {"also": launch["also"][:1]})


@pytest.mark.parametrize("target", ["gfx1100", "gfx1201", "gfx942"])
def test_a_kernel_compiles(target):
    command = [require_tool("llc-22"), "-O3", f"-mcpu={target}"]
    subprocess.run(
        command, input=retarget(random_kernel(1)[0], target), text=True, capture_output=True, check=True
    )


WRONG_REWRITES = {
    "no sum wraps": (r"= add (i\d+)", r"= add nsw \1"),
    "no index is negative": (r"= sext i32", "= zext i32"),
    "every factor has 24 bits": (
        r"= mul[ nusw]* i32 (.*), (.*)",
        r"= call i32 @llvm.amdgcn.mul.i24(i32 \1, i32 \2)",
    ),
    "offsets have 32 bits": (
        r"(%v\d+) = getelementptr[ a-z]* i32, (ptr[^,]* %far), i64 (.*)",
        r"\1.n = trunc i64 \3 to i32\n\1.b = shl i32 \1.n, 2\n\1 = getelementptr i8, \2, i32 \1.b",
    ),
}


@pytest.mark.parametrize("name", WRONG_REWRITES)
def test_a_wrong_rewrite_is_found_soon(name):
    with pytest.raises(AssertionError):
        for seed in range(20):
            text, launch = random_kernel(seed)
            if (rewritten := re.sub(*WRONG_REWRITES[name], text)) != text:
                assert_same(text, rewritten, launch)
