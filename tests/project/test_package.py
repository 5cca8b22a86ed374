import shutil
import subprocess
import sys

import pytest
from support import ROOT, require_tool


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
    bootstrapped = ROOT / ".uv" / "bin" / "uv"
    uv = bootstrapped if bootstrapped.exists() else require_tool("uv")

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
    assert "<svg" in (tmp_path / "page.html").read_text().replace("\\u003c", "<")
    assert next(tmp_path.glob("env/lib/*/site-packages/saturate/py.typed"))
