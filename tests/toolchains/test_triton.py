"""With the real Triton, compiling for AMD without a GPU."""

import os
import re
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import ROOT, require_uv

import saturate as sat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")
EXAMPLE = str(ROOT / "examples/hooks/triton_kernel.py")


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(EXAMPLE))


def test_it_is_on_inside_the_block_only_whatever_tritons_cache_holds(example):
    plain = example.compiled()
    with sat.enable("triton") as first:
        ours = example.compiled()
    with sat.enable("triton") as second:
        assert example.compiled().asm["hsaco"] == ours.asm["hsaco"] != plain.asm["hsaco"]
    assert example.compiled().asm["hsaco"] == plain.asm["hsaco"]
    [gain] = first.kernels
    assert second.kernels == first.kernels
    assert (gain.name, gain.verdict) == ("scale_rows", "proved")
    assert gain.cost < 0.7 * gain.baseline_cost
    assert f".vgpr_count:     {gain.registers}\n" in ours.asm["amdgcn"]
    assert f".vgpr_count:     {gain.baseline_registers}\n" in plain.asm["amdgcn"]
    assert "scale_rows" in str(first)


def test_specialisations_are_facts(example):
    with sat.enable("triton") as handle:
        text = example.compiled("gfx942").asm["llir"]
    assert "multiples" in {saving.name for saving in handle.kernels[0].savings}
    assert "!reqd_work_group_size !{i32 256, i32 1, i32 1}" in text


@pytest.mark.parametrize("is_fused", [True, False])
def test_products_are_fused_only_where_triton_would(example, is_fused):
    with sat.enable("triton"):
        ours = example.compiled(enable_fp_fusion=is_fused)
    assert "%sat." in ours.asm["llir"]
    for kernel in (ours, example.compiled(enable_fp_fusion=is_fused)):
        assert bool(re.search(r"v_(dual_)?fmac?_f32", kernel.asm["amdgcn"])) is is_fused


def test_a_late_kernel_is_tritons_own_with_one_warning(example):
    with pytest.warns(RuntimeWarning, match="time ran out") as warned, sat.enable("triton", time_limit=1e-3):
        kept = example.compiled()
    assert len(warned) == 1
    assert kept.asm["hsaco"] == example.compiled().asm["hsaco"]


def test_earlier_hooks_still_run_and_come_back(example, monkeypatch):
    from triton import knobs

    seen = []

    def hook(backend=None, stages=None, *_):
        return seen.append("stages") if stages else ("theirs", "theirs")

    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", hook)
    monkeypatch.setattr(knobs.compilation, "listener", lambda **_: seen.append("listener"))
    outer = sat.enable("triton")
    with sat.enable("triton", without=["narrow"]) as inner:
        example.compiled()
    example.compiled()
    outer.disable()
    assert seen == ["stages", "listener"] * 2
    assert knobs.runtime.add_stages_inspection_hook is hook
    assert outer.report().cost < inner.report().cost


def check_a_launch():
    """The way of `kernel[grid](...)`, up to the launch itself."""
    import triton
    from triton.backends.compiler import GPUTarget

    target, kernel = GPUTarget("hip", "gfx1100", 32), runpy.run_path(EXAMPLE)["scale_rows"]
    stand_in = {"get_current_device": lambda: 0, "get_current_stream": lambda _: 0}
    triton.runtime.driver.set_active(SimpleNamespace(get_current_target=lambda: target, **stand_in))

    def is_rewritten():
        tensors = [triton.MockTensor(triton.language.float32)] * 3
        return "%sat." in kernel.warmup(*tensors, 4096, 48, BLOCK=512, grid=(1,)).asm["llir"]

    assert not is_rewritten()
    with sat.enable("triton") as handle:
        assert is_rewritten()
    assert not is_rewritten()
    assert handle.kernels[0].verdict == "proved"


@pytest.mark.parametrize("release", [None, pytest.param("3.6.0", marks=pytest.mark.slow)])
def test_a_kernel_in_memory_is_keyed_too(release, tmp_path):
    """3.6 is the first with the hook, and doesn't ask it for a key."""
    if release:
        options = ["--quiet", "--no-config", "--python", sys.executable, "--target", tmp_path / "older"]
        subprocess.run([require_uv(), "pip", "install", *options, f"triton=={release}"], check=True)
    script = f"import runpy; runpy.run_path({__file__!r})['check_a_launch']()"
    variables = os.environ | {"AMDGCN_USE_BUFFER_OPS": "0"}  # for those, 3.6 would import torch
    variables |= {"PYTHONPATH": f"{tmp_path / 'older'}{os.pathsep}{ROOT / 'tests'}"}
    subprocess.run([sys.executable, "-c", script], env=variables, check=True)
