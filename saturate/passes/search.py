"""Which runs to make within a time limit, and which of them to keep."""

import time
from contextlib import suppress
from typing import NamedTuple

from saturate.errors import UnsupportedError
from saturate.machine.patterns import patterns_of
from saturate.machine.targets.target import Target
from saturate.passes.baseline import Baseline
from saturate.passes.effort import EFFORTS, Effort
from saturate.passes.phases import Phases
from saturate.passes.prepare import Layout
from saturate.passes.select import Run, optimized
from saturate.passes.stitched import Stitched
from saturate.system.deadline import OutOfTime, abandoning_at, seconds_until, share_of

GRACE = 0.15
"""The share of its time by which a run may overstay to finish its listing, before it is given up."""
LEAST_SECONDS = 1.0
"""What the baseline gets under any limit, since the stitched listing that replaces it can be far dearer."""
PRICING_SHARE = 0.5
"""Of the time that the baseline takes, how much goes on finding its cost. The rest goes on its listing."""
FAST = EFFORTS["fast"]


class Outcome(NamedTuple):
    best: Run | Stitched
    last: Run | None
    """The most thorough run, whose e-graph the bound and the statistics are about."""
    baseline_cost: float
    is_cut: bool
    """Whether the time limit ended the search."""


def search(
    layout: Layout, target: Target, phases: Phases, effort: Effort, is_plain: bool, deadline: float | None
) -> Outcome:
    """`is_plain` leaves out the computed rewrites that a listing can do without."""
    if deadline is not None:
        patterns_of(target)  # loading is no sign of a large program
        last_moment = time.monotonic() + max((1 + GRACE) * seconds_until(deadline), LEAST_SECONDS)
        with suppress(OutOfTime):
            return _selected(layout, target, phases, effort, is_plain, deadline, last_moment)
        with suppress(UnsupportedError):
            stitched = Stitched(layout, target, phases)
            return Outcome(stitched, None, stitched.cost, is_cut=True)
    return _selected(layout, target, phases, effort, is_plain, deadline, None)


def _selected(
    layout: Layout,
    target: Target,
    phases: Phases,
    effort: Effort,
    is_plain: bool,
    deadline: float | None,
    baseline_deadline: float | None,
) -> Outcome:
    """Raises OutOfTime if even the baseline misses its deadline."""
    start = time.monotonic()
    with abandoning_at(share_of(PRICING_SHARE, baseline_deadline)):
        baseline = Baseline(layout, target, phases)
    last_moment = None
    if deadline is not None:
        deadline -= time.monotonic() - start  # what a listing will take
        last_moment = deadline + GRACE * max(deadline - start, 0)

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
        if all(run.code.cost > baseline.cost for run in runs) and not is_plain:
            # The other forms misled the extractor, or replaced a better one.
            runs += attempt(effort, plainly=True)
        is_cut = any(run.is_cut for run in runs)
    found = reserves + runs if is_cut else runs

    best = min(reversed(found), key=lambda run: (run.code.cost, run.code.instruction_count), default=None)
    if best is None or best.code.cost > baseline.cost:
        with abandoning_at(baseline_deadline):
            best = baseline.run()
            _ = best.listing
    if not best.listing.fits and max(len(layout.inputs), len(layout.roots)) < target.machine.registers:
        # Sharing saves instructions but keeps values alive, and a dearer listing beats none.
        with suppress(OutOfTime), abandoning_at(last_moment):
            modest = reserves[:1] or attempt(FAST, plainly=True)
            best = next((run for run in modest if run.code.cost <= baseline.cost and run.listing.fits), best)
    return Outcome(best, found[-1] if found else best, baseline.cost, is_cut)
