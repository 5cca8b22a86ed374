"""Finds the cheapest version of one kernel. The passes offer candidates, and LLVM has the last word."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from saturate.egraph.rulebook import Rulebook
from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.writing import body_of
from saturate.ir.kernel.skeleton import Kernel
from saturate.machine.targets.target import Target
from saturate.passes import driver
from saturate.passes.effort import FAST, Effort
from saturate.passes.kernels.addressing import with_split_addresses
from saturate.passes.kernels.buffers import with_buffers
from saturate.passes.kernels.cleaning import cleaned, with_offset_phis
from saturate.passes.kernels.divisions import with_cheap_divisions, with_remainders
from saturate.passes.kernels.exponentials import with_exponentials
from saturate.passes.kernels.flattening import flattened
from saturate.passes.kernels.floats import contracted
from saturate.passes.kernels.hints import with_ids_per_lane, with_likely_guards
from saturate.passes.kernels.loops import unrolled, with_counters
from saturate.passes.kernels.merging import merged
from saturate.passes.kernels.narrowing import Widths, narrowed
from saturate.passes.kernels.pairing import paired
from saturate.passes.kernels.pricing import Compiled, Pricing
from saturate.passes.kernels.promises import Promises, with_promises
from saturate.passes.kernels.ranges import with_ranges
from saturate.passes.kernels.scoping import with_views
from saturate.passes.kernels.selecting import KernelSelecting
from saturate.passes.kernels.shuffles import with_butterflies
from saturate.passes.kernels.sizes import Sizes
from saturate.passes.kernels.steps import Log
from saturate.passes.kernels.tidying import tidied
from saturate.passes.run import Run
from saturate.system.deadline import OutOfTime, abandoning_at

UNROLLED_SIZES = (600, 300)
"""The operators that an unrolled loop may have. The second is for when the first takes too many registers."""


class Plan(NamedTuple):
    """The choices that only compiling can settle."""

    narrows: bool = True
    guards_accesses: bool = True
    unrolled_size: int = 0


@dataclass(eq=False)
class Candidate:
    plan: Plan
    setting: KernelSelecting
    run: Run
    log: Log
    body: str
    compiled: Compiled


@dataclass(eq=False)
class KernelSearch:
    pricing: Pricing
    kernel: Kernel
    target: Target
    rulebook: Rulebook
    promises: Promises
    effort: Effort
    deadline: float | None

    @cached_property
    def baseline(self) -> Compiled:
        return self.pricing.of_input(self.kernel)

    @cached_property
    def prepared(self) -> tuple[Kernel, Log]:
        log: Log = []
        kernel = with_promises(contracted(self.kernel, self.target.licences, log), self.promises)
        kernel = with_offset_phis(cleaned(kernel))
        kernel = with_counters(with_remainders(kernel, log), log)
        kernel = with_butterflies(with_exponentials(kernel, log), self.target.machine, log)
        return tidied(with_ids_per_lane(kernel), self.rulebook, log), log

    @cached_property
    def widths(self) -> Widths:
        return Sizes(self.prepared[0]).widths()

    @cached_property
    def _fallback(self) -> str | None:
        return self.pricing.module.as_fallback(self.pricing.function)

    def skeleton(self, plan: Plan) -> tuple[Kernel, Log]:
        kernel, log = self.prepared[0], list(self.prepared[1])
        rulebook, machine = self.rulebook, self.target.machine
        if plan.narrows and self._fallback and self.widths:
            kernel = tidied(narrowed(kernel, self.widths, self._fallback, log), rulebook, log)
            kernel = with_counters(kernel, log)
        kernel = tidied(with_ranges(kernel, log), rulebook, log)
        kernel = flattened(kernel, plan.guards_accesses, log)
        kernel = unrolled(kernel, plan.unrolled_size, log)
        kernel = with_cheap_divisions(with_views(kernel, log), log)
        kernel = paired(tidied(merged(kernel, log), rulebook, log), log)
        kernel = with_split_addresses(with_buffers(kernel, machine, log), machine, log)
        return with_likely_guards(cleaned(kernel)), log

    def _candidate(self, plan: Plan, effort: Effort) -> Iterator[Candidate]:
        """The plan's kernel with fences and without, as far as LLVM compiles those."""
        kernel, log = self.skeleton(plan)
        setting = KernelSelecting(kernel, self.target, self.rulebook)
        run = driver.run(setting, effort, self.deadline)
        for has_fences in (True, False) if isinstance(run, Run) else ():
            with suppress(UnsupportedError):
                body = body_of(setting.result(run, has_fences))
                yield Candidate(plan, setting, run, log, body, self.pricing.of(body, kernel, self.deadline))

    def _tried(self, effort: Effort) -> Iterator[Candidate]:
        found: list[Candidate] = []

        def best_plan() -> Plan:
            return min(found, key=self._rank).plan if found else Plan()

        def attempt(plan: Plan, each: Effort, count: int) -> list[Candidate]:
            new = list(islice(self._candidate(plan, each), count))
            found.extend(new)
            return new

        yield from attempt(Plan(), FAST, 1)
        names = {step.name for candidate in found for step in candidate.log}
        if not effort.iterations and found and found[0].compiled.beats(self.baseline):
            return
        if "narrow" in names:
            yield from attempt(best_plan()._replace(narrows=False), FAST, 1)
        if any(step.name == "buffers" and step.what for candidate in found for step in candidate.log):
            yield from attempt(best_plan()._replace(guards_accesses=False), FAST, 1)
        if effort.iterations:
            for size in UNROLLED_SIZES if self.prepared[0].trips else ():
                if not best_plan().unrolled_size:
                    yield from attempt(best_plan()._replace(unrolled_size=size), FAST, 1)
            yield from attempt(best_plan(), effort, 2)

    def _rank(self, candidate: Candidate) -> tuple[bool, float]:
        return not candidate.compiled.beats(self.baseline), candidate.compiled.rank

    def best(self) -> Candidate | None:
        """The cheapest candidate, which may still be dearer than the input. None if time ran out before any."""
        found = list[Candidate]()
        with suppress(OutOfTime), abandoning_at(self.deadline):
            for candidate in self._tried(self.effort):
                found.append(candidate)
        return min(reversed(found), key=self._rank, default=None)
