"""Reproduces the figures of docs/benchmarks.md. It needs LLVM and clang 19 and 22."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import egglog_ways
import hooks
import llvm_peer
import whole
from synthetic import unrolled_kernel

import saturate as sat
from saturate.api.optimize import Optimizer
from saturate.egraph.session import Session
from saturate.rules.rule import licences_of

HERE = Path(__file__).parent
STEPS = {"baseline": "#b8bcc4", "fast": "#9ecae1", "no rounds": "#4292c6", "default": "#08457e"}
"""Their colours. `no rounds` is the default effort with nothing changed but that it doesn't saturate."""
REPEATS = 3


CORPORA = ("kernels", "idioms", "reports", "large")


def _corpus(name: str) -> Path:
    return HERE / "corpus" / f"{name}.jsonl"


def _row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


def _groups() -> dict[str, list[dict[str, Any]]]:
    """tinygrad's movement operations before its own simplifier stand apart: no compiler is handed those."""
    groups: dict[str, list[dict[str, Any]]] = {name: [] for name in (*CORPORA, "presym")}
    for name in CORPORA:
        for record in map(json.loads, _corpus(name).read_text().splitlines()):
            groups["presym" if record["name"].startswith("tg_presym_") else name].append(record)
    return groups


class Measured(NamedTuple):
    """One program's costs. Each pair is ours, then the peer's."""

    steps: list[tuple[float, float]]
    greedy: tuple[float, float]
    """The default effort, with local search in place of exact extraction."""
    stricter: tuple[float, float]
    """On AMD with constants and copies charged, and on AGX without integers in f16 subnormals."""
    seconds: float


@cache
def _agx_without_subnormals() -> sat.Target:
    return sat.target("agx").extended("machine(subnormal_integers=False)")


def _without_rounds(program: sat.Program, target: str) -> float:
    optimizer = Optimizer(target, "default", "strict", None)
    optimizer.effort = optimizer.effort._replace(iterations=0, searching=None)
    return optimizer.attempt(program, licences_of("strict"), None).cost


def _measured(record: dict[str, Any], target: str) -> Measured:
    program = sat.from_json(record)
    best, fast = sat.optimize(program, target), sat.optimize(program, target, effort="fast")
    [greedy] = sat.compare(program, [target], extractors=["greedy"]).rows
    if target == "rdna3":
        peer, peer_charged = llvm_peer.cost(program)
        stricter = llvm_peer.price("\n".join(best.instructions)).charged, peer_charged
    else:
        peer = record["peers"]["mesa"]
        stricter = sat.optimize(program, _agx_without_subnormals()).cost, peer
    steps = (best.baseline_cost, fast.cost, _without_rounds(program, target), best.cost)
    return Measured([(cost, peer) for cost in steps], (greedy.cost, peer), stricter, best.seconds)


def _ratio(pairs: Iterable[tuple[float, float]]) -> float:
    return statistics.geometric_mean(max(ours, 1) / max(theirs, 1) for ours, theirs in pairs)


def costs(chart: Path | None) -> None:
    bars = {}
    for target, peer, stricter in (("rdna3", "LLVM", "All charged"), ("agx", "Mesa", "No subnormals")):
        columns = ("Rounds save", "Greedy", stricter, "Cheaper", "Equal", "More expensive", "Longest (s)")
        _heading(f"`{target}` / {peer}", "Programs", *STEPS, *columns)
        for name, records in _groups().items():
            rows = [_measured(x, target) for x in records if target == "rdna3" or "mesa" in x["peers"]]
            if not rows:
                continue
            means = list(map(_ratio, zip(*(row.steps for row in rows), strict=True)))
            signs = [(ours > theirs) - (ours < theirs) for ours, theirs in (row.steps[-1] for row in rows)]
            saving, longest = f"{1 - means[-1] / means[-2]:.0%}", max(row.seconds for row in rows)
            others = _ratio(row.greedy for row in rows), _ratio(row.stricter for row in rows)
            _row(name, len(rows), *means, saving, *others, *map(signs.count, (-1, 0, 1)), longest)
            bars[f"{name}\n{target} / {peer}"] = means
    if chart:
        _draw(bars, chart)


def _draw(bars: dict[str, Sequence[float]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    axes = figure.subplots()
    for step, (label, colour) in enumerate(STEPS.items()):
        places = [group + (step - 1.5) * 0.21 for group in range(len(bars))]
        drawn = axes.bar(places, [means[step] for means in bars.values()], 0.2, label=label, color=colour)
        axes.bar_label(drawn, fmt="%.2f", fontsize=7)
    axes.axhline(1, color="black", linewidth=0.8, zorder=0)
    axes.set_xticks(range(len(bars)), list(bars))
    axes.set_ylabel("modelled cost / the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(ncols=len(STEPS), loc="outside upper center", frameon=False)
    with rc_context({"svg.hashsalt": "saturate", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def speed() -> None:
    peer = sum(map(llvm_peer.seconds, sat.load_all(_corpus("kernels"))))
    _heading("Effort", "Time / LLVM's")
    for effort in ("fast", "default"):
        options = ["--target", "rdna3", "--effort", effort, "--jobs", "1", "--json"]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "saturate", "optimize", _corpus("kernels"), *options],
            check=True,
            capture_output=True,
        )
        _row(f"`{effort}`", (time.perf_counter() - start) / peer)


def egglog() -> None:
    programs = list(map(sat.from_json, _groups()["kernels"]))
    egglog_ways.measure(programs, Session)  # loads the rules and fills the caches, for both ways
    ratios = []
    for _ in range(REPEATS):
        matching, applying = (
            egglog_ways.measure(programs, x) for x in (Session, egglog_ways.ApplyingSession)
        )
        cost = _ratio(zip(applying[2], matching[2], strict=True))
        ratios.append((applying[0] / matching[0], applying[1] / matching[1], cost))
    _heading("egglog", "Time of the rules' turns", "Time of `optimize`", "Cost")
    _row("applies / only matches", *map(statistics.median, zip(*ratios, strict=True)))


def scale() -> None:
    times = ("Time for 20,000 operators / for 2,000", "Time of `simplify` / of `optimize` at 20,000")
    _heading("Target", *times, "Cost / baseline at 2,000", "At 20,000", "Peak GiB")
    start = time.monotonic()
    sat.simplify(unrolled_kernel(20_000))
    simplifying = time.monotonic() - start
    for target in ("rdna3", "agx"):
        sat.optimize(unrolled_kernel(20), target)  # loads the rules
        figures = []
        for operators in (2_000, 20_000):
            result = sat.optimize(unrolled_kernel(operators), target)
            figures.append((result.seconds, result.cost / result.baseline_cost))
            del result
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        (short, small), (long, large) = figures
        _row(f"`{target}`", long / short, simplifying / long, small, large, peak)


def kernels() -> None:
    _heading(
        "Slots / LLVM's",
        "Kernels",
        "fast",
        "default",
        "Over 1% more expensive",
        "At lower occupancy",
        "Proved",
    )
    for row in whole.rows():
        _row(*row)
    _heading("Effort", "Time / LLVM's")
    for effort in ("fast", "default"):
        _row(f"`{effort}`", whole.speed(effort))
    _heading("Time for 20,000 instructions / for 2,000", "Slots / LLVM's at 2,000", "At 20,000", "Peak GiB")
    _row(*whole.scale())


def switched_on() -> None:
    _heading(
        "Model", "tinygrad's compiler", "Kernels", "Rewritten", "Proved", "Slots before", "After", "Saved"
    )
    for row in hooks.models():
        _row(*row)
    _heading("Compiler", "Sources", "Slots / clang's", "Time / clang's, at first", "From the cache")
    for compiler in ("clang-19", "clang-22"):
        _row(f"`{compiler}`", *hooks.launcher(compiler))


def views() -> None:
    import pages

    columns = (
        "Classes",
        "MB",
        "Time to make / to optimize",
        "Time to open / plain text's",
        "Time to open (s)",
    )
    _heading("Lines of the listing", *columns)
    for row in pages.pages():
        _row(*row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        choices=["kernels", "hooks", "costs", "speed", "egglog", "scale", "views"],
        help="default: all",
    )
    parser.add_argument("--chart", type=Path, help="where to draw the costs, as SVG")
    args = parser.parse_args()
    parts = {
        "kernels": kernels,
        "hooks": switched_on,
        "costs": lambda: costs(args.chart),
        "speed": speed,
        "egglog": egglog,
        "scale": scale,
        "views": views,
    }
    for name in args.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
