"""Machine code that was extracted from an e-graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import extract
from saturate.egraph.stats import Stats
from saturate.ir.expr import Expr
from saturate.machine.code import Code
from saturate.machine.costs import CostModel
from saturate.machine.decoding import decode
from saturate.machine.registers import Listing, allocate
from saturate.machine.tiling import Tiling
from saturate.machine.unfused import Unfused
from saturate.passes.driver import Search

STUCK = 1.3
"""A cost of so many times the bound is more likely the extractor's failing than the bound's."""


@dataclass(frozen=True, eq=False)
class Run:
    search: Search
    extraction: extract.Extraction
    code: Code

    @staticmethod
    def of(unfused: Unfused, stats: Stats) -> "Run":
        extraction = extract.tree((tiling := unfused.tiling()).problem)
        search = Search(unfused.graph, unfused.roots, stats, unfused.trace)
        return Run(search, extraction, decode(tiling, extraction.choices))

    @staticmethod
    def extracted(
        search: Search,
        costs: CostModel,
        inputs: Sequence[Expr],
        solve: Callable[[extract.Graph], extract.Extraction],
    ) -> "Run":
        tiling = Tiling(search.graph, costs, inputs, search.roots, given=search.tiles)
        extraction = solve(tiling.problem)
        return Run(search, extraction, decode(tiling, extraction.choices))

    @cached_property
    def listing(self) -> Listing:
        return allocate(self.code)

    @property
    def rank(self) -> tuple[float, int]:
        return self.code.cost, self.code.instruction_count

    @property
    def is_cut(self) -> bool:
        return "time_limit" in (self.stats.stop_reason, self.extraction.stop_reason)

    @property
    def fits(self) -> bool:
        return self.listing.fits

    @property
    def is_stuck(self) -> bool:
        return self.extraction.stop_reason == "work_limit" and self.code.cost > STUCK * self.lower_bound

    @property
    def stats(self) -> Stats:
        return self.search.stats

    @property
    def lower_bound(self) -> float:
        return self.extraction.lower_bound

    @property
    def pieces(self) -> list[Code]:
        return [self.code]

    @property
    def whole(self) -> "Run":
        return self
