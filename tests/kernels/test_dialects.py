"""Modules from an older or newer LLVM come back in its own words."""

import re
import subprocess

import pytest
from kernels.cpu import assert_same
from kernels.launches import corpus_kernel
from support import ROOT, require_tool

import saturate as sat
from saturate.formats.llvm.kernels.dialects import for_bundled, with_plain_floats
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.kernels.reading import read_kernel
from saturate.formats.llvm.source_text import LlvmSource
from saturate.ir.kernel.skeleton import FreshNames

GUARDED = """extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 64)))
void k(float *out, float *in) {
  int i = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
  for (int k = -2; k < 3; k++) sum += i + k * 9 >= 0 && i + k * 9 < 64 ? in[i + k * 9] : 0;
  out[i] = sum;
}"""


def by_clang_19(source, *options):
    device = ["-xhip", "--offload-arch=gfx1100", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-emit-llvm"]
    command = [require_tool("clang-19"), *device, "-O3", *options, "-", "-o-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


def by_llc_19(text):
    command = [require_tool("llc-19"), "-O3"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def test_only_rewritten_kernels_change_and_llvm_19_reads_them():
    text = by_clang_19((ROOT / "tests/kernels/passed_through.hip").read_text(), "-S", "-g").decode()
    result = sat.optimize_kernel(text, effort="fast")
    by_llc_19(result.code)
    assert result.cost < result.baseline_cost
    assert result.verify().status == "proved"
    outside = [re.sub(r"(?ms)^define [^\n]*amdgpu_kernel.*?^}", "", x) for x in (text, result.code)]
    assert outside[0] == outside[1]


@pytest.mark.parametrize("form", ["-S", "-c"])
def test_the_users_llc_judges_and_gets_its_own_buffers(form):
    result = sat.optimize_kernel(by_clang_19(GUARDED, form), effort="fast")
    assert "i32 -2147483648, i32 822243328" in result.code
    assert re.findall(r"(?m)^\t\w+", result.kernels[0].asm) == re.findall(
        r"(?m)^\t\w+", by_llc_19(result.code)
    )


def test_without_the_users_tools_ours_judge(monkeypatch):
    text, bitcode = (by_clang_19(GUARDED, form) for form in ("-S", "-c"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        result = sat.optimize_kernel(text, effort="fast")
        with pytest.warns(UserWarning, match="llvm-dis-19 is not on PATH"):
            sat.optimize_kernel(bitcode, effort="fast")
        with pytest.raises(sat.InputError, match="llc-19: no such program"):
            sat.optimize_kernel(text, back_end="llc-19")
    assert "buffer_load" in by_llc_19(result.code)


def test_the_back_end_may_not_regroup_our_exact_floats():
    text = by_clang_19((ROOT / "examples/nhwc.hip").read_text(), "-S", "-ffast-math")
    head = re.search(r"define .*", sat.optimize_kernel(text, effort="fast", back_end="clang-19").code)[0]
    assert b'"unsafe-fp-math"="true"' in text
    assert re.findall(r'"unsafe-fp-math"="(\w+)"|#\d', head) == ["false"]


def test_typed_text_with_an_old_layout_is_read_as_llvm_reads_it():
    text = by_clang_19((ROOT / "examples/nhwc.hip").read_text(), "-S").decode()
    typed = re.sub(r", align 4(, !tbaa !\d+)?", "", text)
    indented = text.replace("\n}", "\n }")
    assert [KernelModule(x, "k").is_own_text for x in (text, typed, indented)] == [True, False, False]
    assert sat.optimize_kernel(typed, effort="fast").verify().status == "proved"


@pytest.mark.parametrize(
    ("newer", "plain"),
    [
        ("fmul float %f0x1, f0x3FB8AA3B", "fmul float %f0x1, 0x3FF7154760000000"),
        ("fmul float %1, 1.700000e+00", "fmul float %1, 0x3FFB333340000000"),
        ("float 7.038531e-26", "float 0x3AB5C87FA0000000"),  # by way of a double it would end in C0
        (
            "@f(half 3.000490e-01, bfloat -2.0, double 1.0e-01)",
            "@f(half 0xH34CD, bfloat 0xRC000, double 1.0e-01)",
        ),
        ("phi half [ -inf, %a ], [ +qnan, %b ]", "phi half [ 0xHFC00, %a ], [ 0xH7E00, %b ]"),
        ("float +nan(0x3F0000), float -snan(0x1)", "float 0x7FFFE00000000000, float 0xFFF0000020000000"),
        ('float -0.000000e+00, !"float 1.7" ; 1.7', 'float -0.000000e+00, !"float 1.7" ; 1.7'),
    ],
)
def test_newer_floats_keep_their_bits(newer, plain):
    assert with_plain_floats(newer) == plain


def newer(text):
    text = text.replace('"amdgcn-amd-amdhsa"', '"amdgpu11.00-amd-amdhsa"').replace(
        "0x3FF7154760000000", "f0x3FB8AA3B"
    )
    return text.replace('"uniform-work-group-size"="true"', '"uniform-work-group-size"')


def test_a_newer_module_keeps_its_spelling():
    text, launch = corpus_kernel("tr_swiglu")
    result = sat.optimize_kernel(newer(text), effort="fast")
    assert "amdgpu11.00" in result.code
    assert result.cost < result.baseline_cost
    assert_same(text, LlvmSource(for_bundled(with_plain_floats(result.code)), "k").printed(), launch)


@pytest.mark.parametrize(
    ("mode", "flushes"),
    [
        ("preservesign", True),
        ("float: preservesign", True),
        ("float: preservesign|ieee", True),
        ("preservesign, float: ieee", False),
        ("dynamic", False),
    ],
)
def test_the_newer_mode_for_subnormals_is_known(mode, flushes):
    text = newer(corpus_kernel("tr_cat")[0]).replace(
        '"denormal-fp-math-f32"="ieee"', f"denormal_fpenv({mode})"
    )
    module = KernelModule(text, "k")
    assert module.is_own_text
    assert read_kernel(module, module.kernels[0], FreshNames("%s."), 32).launch.flushes is flushes
    assert ("preserve-sign" in for_bundled(text)) is flushes
