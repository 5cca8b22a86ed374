"""Machine code that was extracted from an e-graph."""

from dataclasses import dataclass
from functools import cached_property

import extract
from saturate.egraph.stats import Stats
from saturate.machine.code import Code
from saturate.machine.decoding import decode
from saturate.machine.registers import Listing, allocate
from saturate.machine.unfused import Unfused
from saturate.passes.driver import Search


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
