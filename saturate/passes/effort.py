"""How hard to try. Every budget here is counted, not timed, so that results repeat."""

from __future__ import annotations

from typing import NamedTuple

import extract
from saturate.errors import InputError, unknown

SMALL_PROBLEM = 2000
"""Tiles that an effort's `work` is meant for. The budget grows in proportion beyond that, ..."""
MOST_WORK = 25
"""... up to this many times."""
LARGEST_EXACT_PROBLEM = 8000
"""Beyond this many tiles the solver finds nothing in its time that local search doesn't."""
TAPER = ((40_000, 0, 1.0, 0), (5_000, 2, 1.25, 0), (1_000, 3, 1.6, 1))
"""Above so many operators: at most these iterations, this growth and this breadth."""
MAX_STRETCH = 3
"""The highest effort tapers this many times later."""


class Effort(NamedTuple):
    iterations: int
    growth: float
    """The e-graph may reach this many times its first size, ..."""
    spare_nodes: int
    """... plus this many nodes."""
    breadth: int
    """Ways of sharing partial sums that are offered for each sum."""
    extractor: str
    work: float
    """The extractor's budget, in about CPU seconds, for a small program."""
    builds_on: str | None = None
    """An effort whose result is kept unless this one finds better."""

    def tapered(self, operators: int) -> Effort:
        """Less for each operator of a large program, so that time and memory stay in bounds."""
        for size, iterations, growth, breadth in TAPER:
            if operators > size * (MAX_STRETCH if self.builds_on else 1):
                return self._replace(
                    iterations=min(self.iterations, iterations),
                    growth=min(self.growth, growth),
                    breadth=min(self.breadth, breadth),
                )
        return self

    def extractor_for(self, problem: extract.Graph) -> extract.Extractor:
        if not self.work and problem.resource_count == 1:
            return extract.quick  # with nothing to balance, local search buys 2% for as much time
        return extract.EXTRACTORS[self.extractor if len(problem.nodes) <= LARGEST_EXACT_PROBLEM else "greedy"]

    def extraction_limits(self, tiles: int, seconds: float | None = None) -> extract.Limits:
        return extract.Limits(self.work * min(max(tiles / SMALL_PROBLEM, 1), MOST_WORK), seconds)


EFFORTS = {
    "fast": Effort(0, 1, 1, 0, "greedy", 0),
    "default": Effort(5, 3, 400, 3, "exact", 0.2),
    "max": Effort(8, 5, 3000, 6, "exact", 4.0, builds_on="default"),
}


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise InputError(unknown("effort", name, EFFORTS))
    return EFFORTS[name]
