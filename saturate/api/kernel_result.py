"""What `optimize_kernel` returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.machine.targets.target import Target
from saturate.passes.kernels.blocks import BlockPair, paired_blocks
from saturate.passes.kernels.pricing import Priced, Pricing
from saturate.passes.kernels.promises import Promises
from saturate.passes.kernels.search import Candidate, KernelSearch
from saturate.system.deadline import TOO_LATE, deadline_of, seconds_until
from saturate.views.egraph import EGraph
from saturate.views.subjects import ViewSubject

if TYPE_CHECKING:
    from saturate.passes.kernels.explain import KernelExplanation
    from saturate.passes.kernels.offers import Offer
    from saturate.prove.verdict import Verdict

VERIFY_SECONDS = 60.0
NO_GAIN = "nothing cheaper was found"


class KernelReport:
    """One kernel of a module. Costs are issue slots of a wave, counted in LLVM's assembly and not timed."""

    def __init__(
        self,
        target: Target,
        pricing: Pricing,
        baseline: Priced,
        search: KernelSearch | None = None,
        best: Candidate | None = None,
        reason: str = "",
    ) -> None:
        self._made_for: Callable[[Target], KernelResult]
        """Optimizes its module with the same options for another target. `optimize_kernel` sets it."""
        self.name, self.target = plain_name(pricing.function.name), target
        self._pricing, self._search, self._best, self._before = pricing, search, best, baseline
        self._chosen = best if best and best.compiled.beats(baseline) else None
        self._after = self._chosen.compiled if self._chosen else baseline
        self.cost, self.registers, self.occupancy = self._after.price
        self.baseline_cost, self.baseline_registers, self.baseline_occupancy = baseline.price
        failure = (search and search.complaint) or TOO_LATE
        self.reason = "" if self._chosen else reason or (NO_GAIN if best else failure)
        """Why it was left as it is; empty if it was rewritten."""

    @property
    def asm(self) -> str:
        """LLVM's assembly for the result."""
        return self._after.assembly.text

    @property
    def baseline_asm(self) -> str:
        """The same for the input."""
        return self._before.assembly.text

    @cached_property
    def offers(self) -> list[Offer]:
        """The promises that would make it cheaper, each with the slots that it would save."""
        from saturate.passes.kernels.offers import offers

        return offers(self._search, self.cost) if self._search else []

    def _savings(self) -> list[tuple[str, float, str]]:
        from saturate.passes.kernels.savings import savings_of

        return savings_of(self._search, self._chosen) if self._search and self._chosen else []

    @property
    def egraph(self) -> EGraph:
        """That of the cheapest candidate, even if the input was kept. It shows itself in a notebook."""
        return EGraph(self._subject())

    def _subject(self) -> ViewSubject:
        from saturate.views.kernel_subject import KernelSubject

        def made_for(target: Target) -> ViewSubject:
            return next(x for x in self._made_for(target).kernels if x.name == self.name)._subject()

        if not (best := self._best):
            raise UnsupportedError(f"{self.name} has no e-graph: {self.reason}")
        common = (
            self.name,
            self.target,
            best.setting.layout,
            best.run,
            self.cost,
            self.baseline_cost,
            made_for,
        )
        return KernelSubject(*common, self._pricing, best, self._before)

    @property
    def _blocks(self) -> list[BlockPair]:
        return paired_blocks(self._before.blocks(), self._after.blocks())

    def explain(self) -> KernelExplanation:
        """The changes to its skeleton and the rules that led to its instructions, with their source lines."""
        from saturate.passes.kernels.explain import KernelChange, KernelExplanation, changes_of

        changes = changes_of(self.name, self._pricing.module, self._chosen) if self._chosen else []
        outcome = (
            ("selected", "other instructions for the same operators")
            if self._chosen
            else ("kept", self.reason)
        )
        return KernelExplanation(tuple(changes or [KernelChange(self.name, *outcome)]))

    @property
    def summary(self) -> str:
        before = f"{self.baseline_cost:g} issue slots, {self.baseline_registers} registers"
        if self.reason:
            return f"{self.name} on {self._pricing.processor}: kept at {before}: {self.reason}"
        after = (
            f"{self.cost:g} issue slots, {self.registers} registers ({self.cost / self.baseline_cost:.2f})"
        )
        return f"{self.name} on {self._pricing.processor}: before {before}; after {after}"

    def __repr__(self) -> str:
        return f"KernelReport({self.summary})"

    def _repr_html_(self) -> str:
        from saturate.views.notebook import kernel_html

        return kernel_html(self.summary, self._blocks)


class KernelResult:
    """A module with its kernels rewritten. Costs are counted in LLVM's assembly, not measured on a GPU."""

    def __init__(
        self, module: KernelModule, kernels: Sequence[KernelReport], promises: Promises, seconds: float
    ) -> None:
        self.kernels, self.seconds, self._promises = tuple(kernels), seconds, promises
        self._chosen = {x._pricing.function.name: x._chosen for x in kernels if x._chosen}
        self._is_own_text = module.is_own_text
        self._definitions = {
            k: module.definition(module.functions[k], x.body) for k, x in self._chosen.items()
        }
        self.code = module.with_definitions(self._definitions) if self._chosen else module.source_text
        """LLVM IR: the same module, with its kernels rewritten."""

    @property
    def cost(self) -> float:
        """Issue slots that a wave executes, summed over the kernels. It is never above `baseline_cost`."""
        return round(sum(kernel.cost for kernel in self.kernels), 1)

    @property
    def baseline_cost(self) -> float:
        """The same for the input."""
        return round(sum(kernel.baseline_cost for kernel in self.kernels), 1)

    @property
    def egraph(self) -> EGraph:
        """That of the dearest kernel. Each of `kernels` has its own."""
        if not self.kernels:
            raise UnsupportedError("the module has no kernel")
        return max(self.kernels, key=lambda kernel: kernel.baseline_cost).egraph

    def verify(self, time_limit: float = VERIFY_SECONDS) -> Verdict:
        """Reads `code` back and proves it against the input: `proved`, `tested` or `refuted`."""
        from saturate.passes.kernels.verify import verify
        from saturate.prove.verdict import Verdict, combined

        deadline, module = deadline_of(time_limit), KernelModule(self.code, "<result>", self._is_own_text)
        parts = [
            verify(module, symbol, candidate, seconds_until(deadline) / (len(self._chosen) - done))
            for done, (symbol, candidate) in enumerate(self._chosen.items())
        ]
        name = ", ".join(kernel.name for kernel in self.kernels) or "the module"
        verdict = combined(
            name, parts or [Verdict(name, "proved", "unchanged")], sum(x.inputs_tested for x in parts)
        )
        promised = ", ".join(f"{name}={low}..{high}" for name, (low, high) in self._promises.items())
        return replace(
            verdict, caveats=(*verdict.caveats, *[f"it assumes {promised}"] * bool(promised and parts))
        )

    def explain(self) -> KernelExplanation:
        """That of each kernel."""
        from saturate.passes.kernels.explain import KernelExplanation

        return KernelExplanation(tuple(x for kernel in self.kernels for x in kernel.explain().changes))

    def to_json(self) -> dict[str, Any]:
        """The record that `saturate kernel --json` prints, without the file's name."""
        figures = ("cost", "registers", "occupancy")
        keys = ("name", *figures, *(f"baseline_{key}" for key in figures), "reason")
        kernels = [{key: getattr(kernel, key) for key in keys} for kernel in self.kernels]
        costs = {"cost": self.cost, "baseline_cost": self.baseline_cost}
        return {"code": self.code, **costs, "seconds": round(self.seconds, 4), "kernels": kernels}

    @property
    def summary(self) -> str:
        """A line for each kernel."""
        return "\n".join(kernel.summary for kernel in self.kernels) or "the module has no kernel"

    def __repr__(self) -> str:
        return f"KernelResult({self.summary})"

    def __str__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return "".join(kernel._repr_html_() for kernel in self.kernels) or self.summary
