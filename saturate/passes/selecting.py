"""The setting of `optimize`: the cheapest instructions for a target."""

from functools import cached_property, lru_cache, partial
from typing import Protocol

import extract
from saturate.algebra.prices import Prices
from saturate.egraph.computing import ComputedRewrites
from saturate.egraph.graph import Graph
from saturate.egraph.rulebook import Rulebook
from saturate.egraph.stats import Stats
from saturate.ir.expr import Expr
from saturate.ir.types import u8
from saturate.machine.code import Code
from saturate.machine.costs import CostModel
from saturate.machine.patterns import Patterns
from saturate.machine.registers import Listing
from saturate.machine.targets.target import Target
from saturate.machine.unfused import TargetPrices, Unfused
from saturate.passes.driver import Draft, Search, Solution
from saturate.passes.effort import Effort
from saturate.passes.layout import Layout
from saturate.passes.prepare import prepare
from saturate.passes.run import Run
from saturate.passes.stitched import Stitched, Totals

_prices_of = lru_cache(maxsize=16)(TargetPrices)


class Compiled(Solution, Protocol):
    """What this setting gives: a `Run`, or in a great hurry a `Stitched`."""

    @property
    def code(self) -> Code | Totals:
        """Its figures."""

    @property
    def listing(self) -> Listing: ...

    @property
    def stats(self) -> Stats: ...

    @property
    def lower_bound(self) -> float: ...

    @property
    def pieces(self) -> list[Code]:
        """The code that the listing was written from."""

    @property
    def whole(self) -> Run:
        """The same program from one e-graph, for what needs that."""


class Selecting:
    def __init__(self, layout: Layout, target: Target, rulebook: Rulebook) -> None:
        self.layout, self.target, self.rulebook = layout, target, rulebook
        self.prices: Prices = _prices_of(target, rulebook)
        target.derived(Patterns)  # now, so that the driver doesn't take loading for a sign of a large program

    def prepared(self, computed: ComputedRewrites) -> Draft:
        return prepare(self.layout.roots, self.rulebook, computed)

    def level(self, value: Expr) -> float:
        return 0

    def costs(self, graph: Graph) -> CostModel:
        return CostModel(self.target)

    def extracted(
        self,
        search: Search,
        effort: Effort,
        deadline: float | None,
        extractor: extract.Extractor | None = None,
    ) -> Run | None:
        def cheapest(search: Search) -> Run:
            solve = partial(effort.extraction, deadline=deadline, extractor=extractor)
            return Run.extracted(search, self.costs(search.graph), list(self.layout.inputs), solve)

        try:
            run = cheapest(search)
        except extract.NoChoiceError:
            return None
        if not effort.searching:
            return run
        from saturate.passes.recognising import recognised  # it takes long to load

        are_bytes = [root.type.signless is u8 for root in self.layout.roots]
        return recognised(run, cheapest, effort.searching, are_bytes, deadline)

    @cached_property
    def _unfused(self) -> Unfused:
        return Unfused(self.layout.roots, list(self.layout.inputs), self.target, self.rulebook)

    def baseline_cost(self) -> float:
        return self._unfused.cost()

    def baseline(self) -> Compiled:
        run = Run.of(self._unfused, Stats("iteration_limit"))
        _ = run.listing  # within the time that the baseline has
        return run

    def last_resort(self) -> Compiled:
        return Stitched(self.layout, self.target, self.rulebook)

    def might_fit(self) -> bool:
        return max(len(self.layout.inputs), len(self.layout.roots)) < self.target.machine.registers
