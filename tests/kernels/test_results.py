"""Kernels run on the CPU before and after."""

import pytest
from kernels.cpu import assert_same
from kernels.launches import LAUNCHES, can_retarget, corpus_kernel, retarget
from kernels.random_kernels import optimized_by_llvm, random_kernel

import saturate as sat

PROCESSORS = ["gfx1100", "gfx1201", "gfx942"]
SAMPLE = ["hip_strided_copy_i64", "hip_maxpool_indices", "hip_transpose", "tg_maxpool", "tg_gelu"]
SAMPLE += [name for name in LAUNCHES if name.startswith("trap_")]


def check(before, launch, **options):
    result = sat.optimize_kernel(before, **options)
    assert_same(before, result.code, launch)
    [kernel] = result.kernels
    assert kernel.cost <= kernel.baseline_cost
    assert kernel.occupancy >= kernel.baseline_occupancy
    return result


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("name", SAMPLE)
def test_a_result_leaves_the_same_memory_and_is_proved(name, processor):
    text, launch = corpus_kernel(name)
    result = check(retarget(text, processor), launch)
    assert result.cost < result.baseline_cost or name.startswith("trap_")
    assert result.verify().status == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("processor", PROCESSORS)
def test_every_kernel_of_the_benchmark(processor):
    kernels = [x for x in map(corpus_kernel, LAUNCHES) if can_retarget(x[0], processor)]
    results = [check(retarget(text, processor), launch, effort="fast") for text, launch in kernels]
    # A kernel that stays as it is would test nothing.
    assert sum(x.cost < x.baseline_cost for x in results) > len(results) / 2


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_with_loops_guards_and_aliases(seed):
    text, launch = random_kernel(seed)
    text = retarget(optimized_by_llvm(text) if seed % 2 else text, PROCESSORS[seed % 3])
    check(text, launch, effort="fast")


@pytest.mark.parametrize("lean", [-1, 1])
def test_quotients_hold_whichever_way_the_reciprocal_errs(lean):
    text, launch = corpus_kernel("hip_strided_copy_i64")
    code = sat.optimize_kernel(text, effort="fast").code
    assert "amdgcn.rcp" in code
    assert_same(text, code, launch, rcp_lean=lean)
