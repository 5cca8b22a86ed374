import shutil
import subprocess
import sys

import pytest
from support import ROOT, require_tool, require_uv, scene_in

HOOKS = """
import runpy, saturate as sat, tinygrad
with sat.enable("triton", effort="fast"), sat.enable("tinygrad", effort="fast"):
    runpy.run_path("examples/hooks/triton_kernel.py")["compiled"]()
    with tinygrad.Context(DEV="NULL:AMDLLVM:gfx1100"):
        tinygrad.Tensor.empty(5, 7, 9).sum(1).realize()
"""


def test_solvers_and_viewers_load_only_when_needed():
    script = """
import sys, saturate as sat
assert "numpy" not in sys.modules
sat.optimize(sat.var("i", sat.u32) // 3, effort="fast").asm
heavy = {"egglog", "ortools", "z3", "bitwuzla", "networkx", "pandas", "anywidget", "lark"}
print(*heavy.intersection(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_elsewhere(source, tmp_path):
    uv = require_uv()

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    if source == "wheel":
        run(uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
        [requirement] = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{ROOT.as_uri()}"
    run(uv, "venv", "--quiet", "--python", sys.executable, "env")
    run(uv, "pip", "install", "--quiet", "--python", "env/bin/python", requirement)
    shutil.copy(ROOT / "examples" / "row_col.sat", tmp_path)
    assert "row_col: proved" in run("env/bin/saturate", "optimize", "row_col.sat", "-t", "agx", "--verify")
    run("env/bin/saturate", "view", "row_col.sat", "-t", "rdna3", "-o", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert scene_in(page)["targets"][0]["cost"] == "3" and "class Viewer" in page and "image/svg" in page
    assert next(tmp_path.glob("env/lib/*/site-packages/saturate/py.typed"))
    if source == "wheel":
        run(uv, "pip", "install", "--quiet", "--python", "env/bin/python", f"{requirement}[tinygrad,triton]")
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
        device = ["--offload-arch=gfx1100", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O3", "-S"]
        run(
            "env/bin/saturate",
            "cc",
            "--effort",
            "fast",
            require_tool("clang-19"),
            *device,
            "examples/nhwc.hip",
        )
        run("env/bin/python", "-c", HOOKS)
        assert "rewrote 3 of 3 kernels" in run("env/bin/saturate", "report", "-o", "report.html")
