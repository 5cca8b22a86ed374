"""Finds the cheapest version of one kernel. The passes offer candidates, and LLVM has the last word."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from saturate.egraph.rulebook import Rulebook
from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.writing import body_of
from saturate.ir.kernel.skeleton import Kernel
from saturate.machine.targets.target import Target
from saturate.passes import driver
from saturate.passes.effort import FAST, FOR_KERNELS, Effort
from saturate.passes.kernels.addressing import with_split_addresses
from saturate.passes.kernels.buffers import with_buffers
from saturate.passes.kernels.cleaning import cleaned, with_offset_phis
from saturate.passes.kernels.divisions import with_cheap_divisions, with_remainders
from saturate.passes.kernels.exponentials import with_bare_exponentials, with_scaled_exponentials
from saturate.passes.kernels.flattening import flattened
from saturate.passes.kernels.floats import contracted, with_spelled_bfloats, without_subnormal_factors
from saturate.passes.kernels.hints import per_lane, rotated_scalars, with_ids_per_lane, with_likely_guards
from saturate.passes.kernels.loops import with_counters
from saturate.passes.kernels.merging import merged
from saturate.passes.kernels.multiples import with_shared_divisions
from saturate.passes.kernels.narrowing import Widths, narrowed
from saturate.passes.kernels.pairing import paired
from saturate.passes.kernels.pricing import Pending, Priced, Pricing
from saturate.passes.kernels.promises import Promises, with_promises
from saturate.passes.kernels.ranges import with_ranges
from saturate.passes.kernels.regions import Region, regions_of, with_regions
from saturate.passes.kernels.rounded import with_short_sequences
from saturate.passes.kernels.scoping import with_views
from saturate.passes.kernels.selecting import KernelSelecting
from saturate.passes.kernels.shuffles import with_butterflies
from saturate.passes.kernels.sizes import SizeWishes
from saturate.passes.kernels.steps import Log
from saturate.passes.kernels.tables import with_tables
from saturate.passes.kernels.tidying import Tidier
from saturate.passes.kernels.unrolling import unrolled, with_fast_loops
from saturate.passes.kernels.usual import with_usual_cases
from saturate.passes.run import Run
from saturate.system.deadline import OutOfTime, abandoning_at

LARGE = 5000
"""Beyond so many instructions only the highest effort tries every plan, since LLVM then takes long."""
GUESSING, DOUBT = ("narrow", "region", "flatten", "usual"), 1.03
"""What these passes gain depends on which way branches go, so they must gain that much."""
UNROLLED_SIZES = (600, 300)
"""The operators that an unrolled loop may have. The second is for when the first takes too many registers."""


class Plan(NamedTuple):
    """The choices that only compiling can settle."""

    narrows: bool = True
    guards_accesses: bool = True
    unrolled_size: int = 0
    has_regions: bool = False
    rotates_per_lane: bool = False
    has_fast_loops: bool = False
    has_usual_cases: bool = True
    has_tables: bool = False


@dataclass(eq=False)
class Candidate:
    plan: Plan
    setting: KernelSelecting
    run: Run
    log: Log
    body: str
    has_fences: bool
    compiled: Priced
    is_quick: bool
    """Whether it was extracted without saturating."""


@dataclass(eq=False)
class KernelSearch:
    pricing: Pricing
    kernel: Kernel
    target: Target
    rulebook: Rulebook
    promises: Promises
    effort: Effort
    deadline: float | None
    baseline: Pending
    without: frozenset[str] = frozenset()
    """Those of `OPTIONAL_PASSES` that don't run."""
    complaint: str = field(init=False, default="")
    """Why the last version that was dropped could not be written or compiled."""
    candidates: list[Candidate] = field(init=False, default_factory=list)
    _settings: dict[Plan, tuple[KernelSelecting, Log]] = field(init=False, default_factory=dict)

    @property
    def size(self) -> int:
        return sum(len(block.instructions) for block in self.pricing.function.blocks)

    @cached_property
    def _tidied(self) -> Tidier:
        return Tidier(self.rulebook)

    def _optional(self, apply: Callable[..., Kernel], kernel: Kernel, log: Log, **means: Any) -> Kernel:
        """The pass's result, unless it makes an edit that is to be left out."""
        own: Log = []
        result = apply(kernel, log=own, **means)
        if any(edit.name in self.without for edit in own):
            return kernel
        log += own
        return result

    @cached_property
    def prepared(self) -> tuple[Kernel, Log]:
        log: Log = []
        kernel = with_promises(contracted(self.kernel, self.target.licences, log), self.promises)
        kernel = with_offset_phis(cleaned(self._optional(without_subnormal_factors, kernel, log)))
        kernel = with_bare_exponentials(with_counters(with_remainders(kernel, log), log), log)
        kernel = self._optional(with_butterflies, kernel, log, machine=self.target.machine)
        return self._tidied(with_ids_per_lane(kernel), log), log

    @cached_property
    def widths(self) -> Widths:
        return SizeWishes(self.prepared[0]).widths()

    @cached_property
    def _fallback(self) -> str | None:
        return self.pricing.module.as_fallback(self.pricing.function)

    @cached_property
    def _regions(self) -> list[Region]:
        return regions_of(self.prepared[0]) if self._fallback else []

    def _skeleton(self, plan: Plan) -> tuple[Kernel, Log]:
        kernel, log = self.prepared[0], list(self.prepared[1])
        rulebook, machine, optional = self.rulebook, self.target.machine, self._optional
        if plan.has_regions and "region" not in self.without:
            kernel = self._tidied(with_regions(kernel, self._regions, log), log)
        elif plan.narrows and "narrow" not in self.without and self._fallback and self.widths:
            kernel = self._tidied(narrowed(kernel, self.widths, self._fallback, log), log)
            kernel = with_counters(kernel, log)
        kernel = self._tidied(with_ranges(kernel, log), log)
        if "flatten" not in self.without:
            kernel = flattened(kernel, plan.guards_accesses and "buffers" not in self.without, log)
        kernel = unrolled(kernel, plan.unrolled_size * ("unroll" not in self.without), log)
        kernel = optional(with_fast_loops, kernel, log) if plan.has_fast_loops else kernel
        kernel = optional(with_shared_divisions, kernel, log)
        kernel = optional(with_cheap_divisions, with_views(kernel, log), log)
        kernel = optional(with_short_sequences, kernel, log, rulebook=rulebook)
        kernel = per_lane(kernel, rotated_scalars(kernel)) if plan.rotates_per_lane else kernel
        kernel = optional(merged, kernel, log)
        kernel = optional(with_tables, self._tidied(kernel, log), log) if plan.has_tables else kernel
        if plan.has_usual_cases:
            kernel = optional(with_usual_cases, with_spelled_bfloats(kernel, log), log, rulebook=rulebook)
        kernel = optional(paired, self._tidied(with_scaled_exponentials(kernel), log), log)
        kernel = with_buffers(kernel, machine, self.pricing.module.buffer_size_type, log)
        return with_likely_guards(cleaned(optional(with_split_addresses, kernel, log, machine=machine))), log

    def _try(self, plan: Plan, effort: Effort = FAST) -> None:
        """Adds the plan's kernel with fences, and without them if there is time or LLVM fails on those."""
        if plan not in self._settings:
            kernel, log = self._skeleton(plan)
            wanted = ["fast_loop"] * plan.has_fast_loops + ["tables"] * plan.has_tables
            if not self.without.union(edit.name for edit in log).issuperset(wanted):
                return
            self._settings[plan] = KernelSelecting(kernel, self.target, self.rulebook), log
        setting, log = self._settings[plan]
        if not isinstance(run := driver.run(setting, effort, self.deadline), Run):
            self.complaint = f"{self.target.name} has no instructions for one of its values"
            return

        def started(has_fences: bool) -> tuple[str, bool, Pending]:
            body = body_of(setting.result(run, has_fences))
            return body, has_fences, self.pricing.of(body, setting.kernel, self.deadline)

        doubt = DOUBT if any(edit.name in GUESSING for edit in log) else 1
        versions = map(started, (True, False))
        with self._noting_complaints():  # it can't be written
            for body, has_fences, pending in list(versions) if effort.iterations else versions:
                with self._noting_complaints():
                    compiled = pending()._replace(doubt=doubt)
                    self.candidates.append(
                        Candidate(plan, setting, run, log, body, has_fences, compiled, effort is FAST)
                    )
                    if not effort.iterations:
                        break

    @contextmanager
    def _noting_complaints(self) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self.complaint = str(error)

    def _try_instead(self, **choices: Any) -> None:
        self._try(self._best_plan._replace(**choices))

    @property
    def _best_plan(self) -> Plan:
        return min(self.candidates, key=self._rank).plan if self.candidates else Plan()

    def _did(self, name: str) -> bool:
        return any(step.name == name and step.what for x in self.candidates for step in x.log)

    def _search(self) -> None:
        """Settles one choice after the other with the quick extractor, and then gives the best its effort."""
        self._try(Plan())
        if not self.candidates:  # a vendor's LLVM may spell buffers otherwise than its version suggests
            self._try_instead(guards_accesses=False)
        if not self.effort.iterations or (self.size > LARGE and not self.effort.builds_on):
            return
        if self._did("narrow"):
            self._try_instead(narrows=False)
        if self._did("buffers"):
            self._try_instead(guards_accesses=False)
        if self._regions:
            self._try_instead(has_regions=True)
        if rotated_scalars(self.prepared[0]):
            self._try_instead(rotates_per_lane=True)
        for size in UNROLLED_SIZES if self.prepared[0].trips else ():
            if not self._best_plan.unrolled_size:
                self._try_instead(unrolled_size=size)
        if any(loop.header not in self.prepared[0].trips for loop in self.prepared[0].flow.loops):
            self._try_instead(has_fast_loops=True)
        if any(step.name in ("usual", "bfloat") for x in self.candidates for step in x.log):
            self._try_instead(has_usual_cases=False)
        if self.kernel.tables:
            self._try_instead(has_tables=True)
        for effort in filter(None, [self.effort.builds_on, self.effort]):
            self._try(self._best_plan, FOR_KERNELS.get(effort, effort))

    def _rank(self, candidate: Candidate) -> tuple[bool, float]:
        return not candidate.compiled.beats(self.baseline()), candidate.compiled.rank

    def best(self) -> Candidate | None:
        """The cheapest candidate, which may still be dearer than the input. None if there is none in time."""
        with suppress(OutOfTime), abandoning_at(self.deadline):
            self._search()
        return min(reversed(self.candidates), key=self._rank, default=None)

    def quick_price(self, plan: Plan, without: frozenset[str]) -> float | None:
        """The slots of a plan with the quick extractor, and without some more passes."""
        other = replace(self, without=self.without | without)
        other._tidied = self._tidied
        other._try(plan)
        return min((x.compiled.price.slots for x in other.candidates), default=None)
