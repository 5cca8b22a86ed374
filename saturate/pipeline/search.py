"""Which runs to make within a time limit, and which of them to keep."""

import time
from contextlib import suppress
from typing import NamedTuple

from saturate.deadline import OutOfTime, abandoning_at
from saturate.pipeline.baseline import Baseline
from saturate.pipeline.effort import EFFORTS, Effort
from saturate.pipeline.phases import Phases
from saturate.pipeline.prepare import Layout
from saturate.pipeline.select import Run, optimized
from saturate.targets.target import Target

GRACE = 0.15
"""The share of its time by which a run may overstay to finish its listing, before it is given up."""
FAST = EFFORTS["fast"]


class Outcome(NamedTuple):
    best: Run
    last: Run
    """The most thorough run, whose e-graph the bound and the statistics are about."""
    baseline_cost: float
    is_cut: bool
    """Whether the time limit ended the search."""


def search(
    layout: Layout, target: Target, phases: Phases, effort: Effort, is_plain: bool, deadline: float | None
) -> Outcome:
    """`is_plain` leaves out the computed rewrites that a listing can do without."""
    last_moment = None if deadline is None else deadline + GRACE * max(deadline - time.monotonic(), 0)
    baseline = Baseline(layout, target, phases)

    def attempt(each: Effort, plainly: bool) -> list[Run]:
        with abandoning_at(last_moment):
            run = optimized(layout, target, phases, each, plainly, deadline)
        return [run] if run else []

    # Quick runs stand by in case time runs out. Otherwise they don't count, so that a limit changes nothing.
    reserves: list[Run] = []
    runs: list[Run] = []
    is_cut = True
    with suppress(OutOfTime):
        if deadline is not None:
            reserves += attempt(FAST, plainly=True)
            reserves += [] if effort == FAST or is_plain else attempt(FAST, plainly=False)
        for each in [*([EFFORTS[effort.builds_on]] if effort.builds_on else []), effort]:
            runs += attempt(each, is_plain)
        is_cut = any(run.is_cut for run in runs)
    found = reserves + runs if is_cut else runs

    best = min(reversed(found), key=lambda run: (run.code.cost, run.code.instruction_count), default=None)
    if best is None or best.code.cost > baseline.cost:
        best = baseline.run()
    if not best.listing.fits and max(len(layout.inputs), len(layout.roots)) < target.machine.registers:
        # Sharing saves instructions but keeps values alive, and a dearer listing beats none.
        with suppress(OutOfTime):
            modest = reserves[:1] or attempt(FAST, plainly=True)
            best = next((run for run in modest if run.code.cost <= baseline.cost and run.listing.fits), best)
    return Outcome(best, found[-1] if found else best, baseline.cost, is_cut)
