"""What the hooks gain, as their own reports count it. Each part starts with an empty cache."""

import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import saturate as sat

HERE = Path(__file__).parent
SOURCES = sorted((HERE / "kernels" / "sources").glob("*.hip"))
OPTIONS = ["--offload-arch=gfx1100", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O3", "-S"]
REPEATS = 3


@contextmanager
def _empty_cache() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, SATURATE_CACHE_DIR=folder):
        yield folder


def models() -> Iterator[tuple[object, ...]]:
    """Through LLVM, and through ROCm's comgr if `COMGR_PATH` names that."""
    from tinygrad import Context

    functions = runpy.run_path(str(HERE.parent / "examples/hooks/tinygrad_models.py"))["MODELS"]
    for renderer, compiler in [("AMDLLVM", "LLVM"), *[("HIP", "comgr")] * ("COMGR_PATH" in os.environ)]:
        reports = {}
        for model in functions:
            with (
                _empty_cache(),
                Context(DEV=f"NULL:{renderer}:gfx1100", PARALLEL=0),
                sat.enable("tinygrad") as on,
            ):
                model()[0].realize()
                reports[model.__name__.replace("_", " ")] = on.report()
        reports["both"] = sat.GainReport([x for each in reports.values() for x in each.kernels], "")
        for name, report in reports.items():
            verdicts, costs = [x.verdict for x in report.kernels], (report.baseline_cost, report.cost)
            counts = (
                len(verdicts),
                verdicts.count("proved") + verdicts.count("tested"),
                verdicts.count("proved"),
            )
            yield name, compiler, *counts, *map(round, costs), f"{1 - costs[1] / costs[0]:.0%}"


def launcher(compiler: str) -> tuple[object, ...]:
    with _empty_cache() as folder:

        def seconds(*prefix: str) -> float:
            start = time.perf_counter()
            for source in SOURCES:
                subprocess.run([*prefix, compiler, *OPTIONS, source], cwd=folder, check=True)
            return time.perf_counter() - start

        saturate = [sys.executable, "-m", "saturate"]
        first = seconds(*saturate, "cc")
        plain, again = map(
            min, zip(*[(seconds(), seconds(*saturate, "cc")) for _ in range(REPEATS)], strict=True)
        )
        report = subprocess.run([*saturate, "report", "--json", folder], capture_output=True, check=True)
    gains = list(map(json.loads, report.stdout.splitlines()))
    ratio = statistics.geometric_mean(gain["cost"] / gain["baseline_cost"] for gain in gains)
    print(f"a hit adds {(again - plain) / len(SOURCES):.2f} s", file=sys.stderr)
    return len(SOURCES), ratio, first / plain, again / plain
