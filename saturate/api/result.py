"""What `optimize` returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from saturate.api.pickling import reduce_result
from saturate.egraph.stats import Stats
from saturate.errors import UnsupportedError
from saturate.formats.emit.languages import ASSEMBLY, as_function, language_named
from saturate.ir.program import Program
from saturate.machine.registers import Listing
from saturate.machine.targets.model import amount
from saturate.machine.targets.target import Target
from saturate.passes.driver import Outcome
from saturate.passes.layout import Layout
from saturate.passes.selecting import Compiled
from saturate.views.egraph import EGraph
from saturate.views.subjects import ProgramSubject, ViewSubject

if TYPE_CHECKING:
    from saturate.formats.emit.function import Optimized
    from saturate.passes.explain import Explanation
    from saturate.prove.verdict import Verdict

VERIFY_SECONDS = 20.0


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number


class Result:
    """The instructions chosen for one program on one target. Costs are modelled, not measured on a GPU."""

    def __init__(
        self, program: Program, math: str, layout: Layout, outcome: Outcome[Compiled], seconds: float
    ) -> None:
        self._made_for: Callable[[Target], Result]
        """Optimizes the program with the same options for another target. `optimize` sets it."""
        self.program = program
        """The program that was given."""
        self.math = math
        self.seconds = seconds
        self._layout = layout
        self._best, self._last, self._baseline, self._is_cut = outcome
        self._code = self._best.code

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def target(self) -> Target:
        return self._code.target.strict

    @property
    def cost(self) -> float:
        """The use of the target's busiest resource."""
        return self._code.cost

    @property
    def baseline_cost(self) -> float:
        """The cost of our own expansion, an operator at a time: no compiler's. `cost` is never more."""
        return _plain(self._baseline)

    @property
    def lower_bound(self) -> float:
        """Nothing in the e-graph that was built costs less. It is no bound on all equal programs."""
        return _plain(min(self._last.lower_bound, self.cost))

    @property
    def stop_reason(self) -> str:
        """Why the search ended: `saturated`, `iteration_limit`, `node_limit` or `time_limit`."""
        if self._is_cut:
            return "time_limit"
        # A listing that doesn't come from the saturated e-graph has its own reason.
        return (
            self._best.stats.stop_reason if self.stats.stop_reason == "saturated" else self.stats.stop_reason
        )

    @property
    def stats(self) -> Stats:
        """Growth and time by iteration, and matches by rule. It prints as a table."""
        return self._last.stats

    @property
    def usage(self) -> dict[str, float]:
        """The use of each of the target's resources."""
        return dict(zip(self.target.machine.resources, self._code.usage, strict=True))

    @property
    def instruction_count(self) -> int:
        """Instructions that cost something, so without copies and loads of constants."""
        return self._code.instruction_count

    @property
    def depth(self) -> int:
        """The longest chain of dependent instructions that cost something."""
        return self._code.depth

    @property
    def _listing(self) -> Listing:
        return self._best.listing

    @property
    def registers(self) -> int:
        """How many 32-bit registers the listing uses."""
        return self._listing.registers

    @property
    def instructions(self) -> list[str]:
        """The lines of the listing, with as many registers as they need."""
        return [line.text for line in self._listing.lines]

    @property
    def asm(self) -> str | None:
        """The listing; None if the target has too few registers for it, which `message` then explains."""
        return self._listing.text if self._listing.fits else None

    @property
    def message(self) -> str | None:
        """Why there is no listing, if there is none."""
        listing, machine = self._listing, self.target.machine
        if listing.fits:
            return None
        is_wide = listing.registers > machine.registers
        needs, has = (listing.registers, machine.registers) if is_wide else (listing.masks, machine.masks)
        what = "registers" if is_wide else "lane masks"
        return f"no listing: it needs {needs} {what} and {self.target.name} has {has}; split the program"

    @property
    def egraph(self) -> EGraph:
        """The e-graph that the instructions were extracted from. It shows itself in a notebook."""
        return EGraph(self._subject())

    def _subject(self) -> ViewSubject:
        def made_for(target: Target) -> ViewSubject:
            return self._made_for(target)._subject()

        figures = self.cost, self.baseline_cost
        return ProgramSubject(
            self.name, self.target, self._layout, self._best.whole, *figures, made_for, self.program
        )

    def verify(self, time_limit: float = VERIFY_SECONDS) -> Verdict:
        """Reads the listing's text back and compares it with the program: `proved`, `tested` or `refuted`."""
        from saturate.passes.verify import verify

        return verify(self.program, self._layout, self._code.target, self.instructions, time_limit)

    def explain(self) -> Explanation:
        """The named rules that led from the program to the instructions, and what each instruction fuses."""
        from saturate.passes.explain import explain

        return explain(self._best, self._layout)

    def emit(self, language: str) -> str:
        """Code to paste: `asm`, or a function in `hip`, `metal` or `llvm` with this structure."""
        if (language := language_named(language)) != ASSEMBLY:
            return as_function(self._optimized(), language)
        if self.asm is None:
            raise UnsupportedError(str(self.message))
        return self.asm + "\n" * bool(self.asm)

    def _optimized(self) -> Optimized:
        from saturate.formats.emit.function import Optimized

        def for_target(target: Target) -> Optimized:
            return self._made_for(target)._optimized()

        run = self._best.whole
        return Optimized(
            self.program, self.math, run.code, self._layout.inputs, run.search.graph.constants, for_target
        )

    def to_json(self) -> dict[str, Any]:
        """The record that `saturate optimize --json` prints."""
        keys = ("cost", "baseline_cost", "lower_bound", "stop_reason", "usage", "instruction_count", "depth")
        record = {"name": self.name, "target": self.target.name} | {key: getattr(self, key) for key in keys}
        record |= {"registers": self.registers, "asm": self.asm, "seconds": round(self.seconds, 4)}
        return (
            record | {"message": self.message, "instructions": self.instructions} if self.message else record
        )

    @property
    def summary(self) -> str:
        """The costs in one line."""
        return (
            f"modelled cost {amount(self.cost, self.target.machine.unit)} "
            f"(saturate's own unoptimized expansion: {self.baseline_cost:g}); "
            f"nothing in this e-graph costs less than {self.lower_bound:g} ({self.stop_reason})"
        )

    def __repr__(self) -> str:
        return f"Result({self.name!r} on {self.target.name}: {self.summary})"

    def __str__(self) -> str:
        return "\n".join([*self.instructions, *filter(None, [self.message]), self.summary])

    def _repr_html_(self) -> str:
        from saturate.views.notebook import result_html

        record = self.to_json() | {"instructions": self.instructions}
        return result_html(self.program, self.target.machine, record, self.summary)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_result(self, self.target)
