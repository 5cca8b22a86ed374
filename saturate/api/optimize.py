"""The main job."""

import time
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real

from saturate.api.result import Outcome, Result
from saturate.deadline import OutOfTime, abandoning_at
from saturate.errors import InputError
from saturate.ir.program import ProgramLike, as_program
from saturate.pipeline.baseline import Baseline
from saturate.pipeline.effort import Effort, effort_named
from saturate.pipeline.phases import phases_of
from saturate.pipeline.prepare import lay_out
from saturate.pipeline.select import Run, optimized
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.parser import Extent
from saturate.rules.rule import licences_of
from saturate.targets.target import TargetLike
from saturate.targets.target import target as find_target

GRACE = 0.15
"""The share of a time limit by which a run may overstay to finish its listing, before it is given up."""


def deadline_of(time_limit: float | None) -> float | None:
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"the time limit must be a number of seconds above 0, not {time_limit!r}")
    return None if time_limit is None else time.monotonic() + time_limit


def _rounds(effort: Effort) -> list[Effort]:
    return [*_rounds(effort_named(effort.builds_on)), effort] if effort.builds_on else [effort]


def optimize(
    program: ProgramLike,
    target: TargetLike = "rdna3",
    *,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
) -> Result:
    """The cheapest instructions found for a program, an expression or a list of them.

    `effort` is `fast`, `default` or `max`. `math` is `strict` (bit-exact), `contract` or `fast`. `rules`
    lists rulesets by name or file in place of the shipped ones, for which `"default"` stands. With a
    `time_limit` in seconds the best so far is returned; without one, the same input gives the same result.
    """
    start, deadline = time.monotonic(), deadline_of(time_limit)
    program, gpu = as_program(program), find_target(target)
    rounds = _rounds(effort_named(effort))
    families = chosen_rulesets(rules, Extent(small_types=False, exploration=rounds[-1].iterations > 0))
    phases = phases_of((*families, gpu.ruleset), licences_of(math))
    layout = lay_out(program, gpu)

    baseline = Baseline(layout, gpu, phases)
    is_plain = "algebraic" not in [family.name for family in families]  # the computed rewrites belong to it

    def attempt(each: Effort, is_plain: bool = is_plain) -> Run | None:
        with abandoning_at(None if deadline is None else deadline + GRACE * (deadline - start)):
            return optimized(layout, gpu, phases, each, is_plain, deadline)

    runs: list[Run | None] = []
    reserve, is_cut = None, False
    try:
        if deadline is not None and effort != "fast":
            reserve = attempt(effort_named("fast"))
        for each in rounds:
            runs.append(attempt(each))
    except OutOfTime:
        is_cut = True
    is_cut = is_cut or any(run and run.is_cut for run in runs)
    found = [run for run in [reserve if is_cut else None, *runs] if run]
    best = min(reversed(found), key=lambda run: (run.code.cost, run.code.instruction_count), default=None)
    if best is None or best.code.cost > baseline.cost:
        best = baseline.run()
    if not best.listing.fits and max(len(layout.inputs), len(layout.roots)) < gpu.machine.registers:
        # Sharing saves instructions but keeps values alive, and a dearer listing beats none.
        with suppress(OutOfTime):
            modest = attempt(effort_named("fast"), is_plain=True)
            best = modest if modest and modest.code.cost <= baseline.cost and modest.listing.fits else best
    outcome = Outcome(best, found[-1] if found else best, baseline.cost, is_cut)
    return Result(program, math, layout, outcome, time.monotonic() - start)
