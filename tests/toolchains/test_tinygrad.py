"""With the real tinygrad, whose NULL device compiles for AMD and runs nothing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from kernels.cpu import assert_same
from support import require_tool
from tinygrad import Context, Device, Tensor, Variable, dtypes
from tinygrad.codegen import to_program
from tinygrad.device import Buffer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support.elf import elf_loader
from tinygrad.uop import Ops

import saturate as sat
from saturate.api.kernel import priced
from saturate.formats.llvm.kernels.dialects import for_bundled
from saturate.formats.llvm.source_text import LlvmSource
from saturate.formats.tinygrad.compilers import halves_of
from saturate.formats.tinygrad.kernels import for_each_graph, source_of
from saturate.toolchains.tinygrad.timing import likeness

LLVM, HIP = "NULL:AMDLLVM:gfx1100", "NULL:HIP:gfx1100"


@pytest.fixture(autouse=True)
def for_amd(request):
    require_tool("llc-19")  # tinygrad loads its library
    if (device := getattr(request, "param", LLVM)) == HIP:
        require_tool("comgr", os.environ.get("COMGR_PATH"))
    with Context(DEV=device, CACHELEVEL=0):
        yield


both = pytest.mark.parametrize("for_amd", [LLVM, HIP], indirect=True)


def convolution():
    return Tensor.empty(1, 2, 9, 9).conv2d(Tensor.empty(3, 2, 3, 3), padding=1)


def program_of(tensor, renderer=None):
    [kernel] = [call.src[0] for call in tensor.linear_with_vars()[0].src if call.src[0].op is Ops.SINK]
    return to_program(kernel, renderer or Device.default.renderer)


def code_of(binary):
    return next(section.content for section in elf_loader(binary)[1] if section.name == ".text")


def assert_computes_the_same(before, after, counts, *scalars):
    halves = halves_of(Device.default.renderer.compiler)
    texts = halves.middle_end(before.src[2].arg), after.src[2].arg
    grid, block = before.arg.launch_dims(dict(zip((x.expr for x in before.arg.vars), scalars, strict=True)))
    arguments = [{"buffer": "f32", "count": count, "fill": "normal"} for count in counts]
    arguments += [{"scalar": "i32", "value": value} for value in scalars]
    launch = {"grid": grid, "block": block, "shared_bytes": 0, "args": arguments}
    assert_same(*(LlvmSource(for_bundled(text), "k").printed() for text in texts), launch)


@both
def test_it_is_on_inside_the_block_only_and_the_kernel_computes_the_same():
    plain = program_of(convolution())
    with sat.enable("tinygrad") as handle:
        ours = program_of(convolution())
    assert program_of(convolution()) is plain
    assert code_of(ours.src[3].arg) != code_of(plain.src[3].arg)
    [gain] = handle.kernels
    assert gain.verdict == "proved"
    assert gain.cost < 0.85 * gain.baseline_cost
    assert_computes_the_same(plain, ours, (243, 162, 54))


@both
def test_the_two_halves_are_tinygrads_own_compiler():
    plain, halves = program_of(convolution().exp()), halves_of(Device.default.compiler)
    assert code_of(halves.binary(halves.middle_end(plain.src[2].arg))) == code_of(plain.src[3].arg)


def test_a_launch_is_known_up_to_the_range_of_its_variables():
    def rows():
        return (Tensor.empty(40, 9, 7)[: Variable("n", 1, 40).bind(3)].permute(0, 2, 1) + 1).contiguous()

    plain = program_of(rows())
    with sat.enable("tinygrad"):
        ours = program_of(rows(), AMDLLVMRenderer(Device.default.renderer.target))
    (grid, group), source = plain.arg.launch_dims({"n": 40}), ours.src[2].arg
    assert f'"amdgpu-max-num-workgroups"="{",".join(map(str, grid))}"' in source
    assert f"!reqd_work_group_size !{{{', '.join(f'i32 {size}' for size in group)}}}" in source
    for count in (1, 40):
        assert_computes_the_same(plain, ours, (2520, 2520), *[count] * len(plain.arg.vars))


def test_a_late_kernel_is_tinygrads_own_with_one_warning():
    with (
        pytest.warns(RuntimeWarning, match="time ran out") as warned,
        sat.enable("tinygrad", time_limit=1e-3),
    ):
        kept, _ = program_of(convolution()), program_of(convolution().relu())
    assert len(warned) == 1
    assert code_of(kept.src[3].arg) == code_of(program_of(convolution()).src[3].arg)


def test_other_devices_and_beams_trials_are_left_alone():
    with sat.enable("tinygrad") as handle:
        with Context(DEV="PYTHON"):
            assert (Tensor([1, 2]) * 3).tolist() == [3, 6]
        with Context(BEAM=1, PARALLEL=0):
            Tensor.empty(6, 5).T.contiguous().realize()
    assert len(handle.kernels) == 1


SCRIPT = """from tinygrad import Tensor
def run():
    x = Tensor.empty(5, 7, 9)
    Tensor.realize(x.permute(2, 0, 1).contiguous(), x.sum(1))
"""


def python(*arguments):
    variables = os.environ | {"DEV": LLVM, "PARALLEL": "1"}
    return subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, check=False
    )


def test_kernels_from_tinygrads_workers_are_reported_in_the_run_and_after_it():
    lines = ["import saturate as sat, tinygrad.engine.worker as w", "gains = sat.enable('tinygrad')", "run()"]
    Path("train.py").write_text(SCRIPT + "\n".join([*lines, "assert w.worker_pool", "print(gains)"]))
    done = python("train.py")
    assert (done.stderr, "rewrote 2 of 2 kernels" in done.stdout) == ("", True)
    after = python("-m", "saturate", "report", "train.py").stdout
    assert after.splitlines()[:3] == done.stdout.splitlines()[:3]


def test_time_launches_both_versions_and_says_that_this_is_no_gpu():
    """The stand-in for a GPU takes half as long for any binary that is not tinygrad's own."""
    stand_in = """
from tinygrad.codegen import to_program_cache
from tinygrad.runtime.ops_null import NullAllocator, NullProgram
def load(self, device, elf): self.is_own = any(x.src[-1].arg == elf.lib for x in to_program_cache.values())
NullProgram.__init__, NullProgram.__call__ = load, lambda self, *_, **__: 2e-3 if self.is_own else 1e-3
NullAllocator._copyout = lambda *_: None
run()
print("the script's own")
"""
    Path("train.py").write_text(SCRIPT + stand_in)
    done = python("-m", "saturate", "time", "--repeats", "2", "train.py")
    assert len(re.findall(r"2000.00 +1000.00 +0.50 +0\.\d\d +same +proved", done.stdout)) == 2, done.stderr
    assert "which is no GPU" in done.stdout
    assert "has not run on hardware" in done.stdout
    records = python("-m", "saturate", "time", "--json", "train.py").stdout.splitlines()
    assert [json.loads(line)["measured"] for line in records] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("type_", "before", "after", "expected"),
    [
        ("float32", [1, np.nan, 0], [1, np.nan, 0], "same"),
        ("float32", [1, np.nan, 0], [1 + 2**-22, np.nan, -0.0], "close"),
        ("float32", [1, 2, 3], [1, 2, 3.001], "DIFFERENT"),
        ("float16", [1, 2, np.inf], [1, 2, np.nan], "DIFFERENT"),
        ("int32", [1, 2, 1 << 30], [1, 2, (1 << 30) + 1], "DIFFERENT"),
    ],
)
def test_outputs_are_compared(type_, before, after, expected):
    contents = ([memoryview(np.array(values, type_).tobytes())] for values in (before, after))
    assert likeness([Buffer("PYTHON", 3, getattr(dtypes, type_))], *contents) == expected


def test_simplify_uops_changes_a_kernel_only_if_that_compiles_to_less():
    renderer, changed = Device.default.renderer, []
    halves = halves_of(renderer.compiler)

    def slots(kernel):
        return priced(halves.middle_end(source_of(kernel, renderer)), "gfx1100", halves).price.slots

    pooled = Tensor.empty(2, 8, 28, 28).max_pool2d(2)
    for tensor in (pooled, Tensor.empty(2, 28, 28, 3, dtype="uint8").permute(0, 3, 1, 2).float() / 255):
        [before] = for_each_graph(tensor.contiguous(), renderer, lambda kernel: kernel)
        after = sat.simplify_uops(before, renderer=renderer)
        assert after is before or slots(after) < slots(before)
        assert sat.simplify_uops(before) is after
        changed.append(after is not before)
    assert changed == [True, False]
