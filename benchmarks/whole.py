"""Whole kernels. A wave's slots are those of LLVM's assembly, by how often it ran each block on the CPU."""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from kernels import cpu
from kernels.launches import CORPUS, LAUNCHES
from synthetic import unrolled_module

import saturate as sat
from saturate.formats.llvm.kernels import back_end
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.ir.kernel.flow import Flow
from saturate.machine.assembly import Assembly, Price

GROUPS = 32
"""The workgroups of a launch that are run."""
PATHS = [CORPUS / f"{name}.ll" for name in LAUNCHES]


class Score(NamedTuple):
    ratio: float
    loses_occupancy: bool
    is_proved: bool


def executed(text: str, launch: dict[str, Any]) -> Price:
    module = KernelModule(text, launch["name"])
    [function] = module.kernels
    labels = {block.label: f"%block{k}" for k, block in enumerate(function.blocks)}
    visits = dict(zip(labels, cpu.run(text, launch, groups=GROUPS).visits, strict=True))
    flow = Flow({block.label: block.instructions[-1].labels for block in function.blocks})
    weights = {}
    for label, count in visits.items():
        trips = visits[flow.innermost[label].header] if label in flow.innermost else 1
        weights[labels[label]] = count / (trips or 1), trips
    named = module.for_pricing(
        function, module.definition(function, module.body(function, labels.__getitem__))
    )
    return Assembly(
        back_end.assembly(back_end.BUNDLED, named, "gfx1100"), sat.target("rdna3").for_kernels
    ).price(weights.get)


def _optimized(*options: str) -> Iterator[dict[str, Any]]:
    command = [sys.executable, "-m", "saturate", "kernel", *PATHS, "--json", *options]
    return map(json.loads, subprocess.run(command, check=True, capture_output=True).stdout.splitlines())


def scores(effort: str) -> dict[str, list[Score]]:
    """By origin. Each result, those for the traps too, is first run against its input."""
    found = defaultdict[str, list[Score]](list)
    for path, record in zip(PATHS, _optimized("--effort", effort, "--verify"), strict=True):
        text, launch = path.read_text(), LAUNCHES[path.stem]
        cpu.assert_same(text, record["code"], launch)
        if launch["origin"] != "trap":
            before, after = executed(text, launch), executed(record["code"], launch)
            is_lower, is_proved = after.occupancy < before.occupancy, record["verified"] == "proved"
            found[launch["origin"]].append(Score(after.slots / before.slots, is_lower, is_proved))
    return {**found, "all": [score for each in found.values() for score in each]}


def rows() -> Iterator[tuple[object, ...]]:
    fast = scores("fast")
    for origin, each in scores("default").items():
        means = [statistics.geometric_mean(x.ratio for x in group) for group in (fast[origin], each)]
        counts = (sum(x.ratio > 1.01 for x in each), sum(x.loses_occupancy for x in each))
        yield origin, len(each), *means, *counts, sum(x.is_proved for x in each)


def speed(effort: str) -> float:
    start = time.perf_counter()
    _optimized("--effort", effort, "--jobs", "1")
    middle = time.perf_counter()
    for path in PATHS:
        text = path.read_bytes()
        for command in (["opt-22", "-O3", "-S"], ["llc-22", "-O3"]):
            text = subprocess.run(command, input=text, check=True, capture_output=True).stdout
    return (middle - start) / (time.perf_counter() - middle)


def scale() -> tuple[float, ...]:
    sat.optimize_kernel(unrolled_module(40))  # loads the rules
    small, large = (sat.optimize_kernel(unrolled_module(size)) for size in (2_000, 20_000))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return large.seconds / small.seconds, *(x.cost / x.baseline_cost for x in (small, large)), peak
