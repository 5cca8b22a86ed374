"""How hard to try. Every budget here is counted, not timed, so that results repeat."""

from __future__ import annotations

from typing import NamedTuple

import extract
from saturate.errors import InputError, unknown
from saturate.machine.search.breadth import Breadth
from saturate.system.deadline import seconds_until

SMALL_PROBLEM = 2000
"""Tiles that an effort's `work` is meant for. The budget grows in proportion beyond that, ..."""
MOST_WORK = 25
"""... up to this many times."""
LARGEST_EXACT_PROBLEM = 8000
"""Beyond this many tiles the solver finds nothing in its time that local search doesn't."""
TAPER = ((40_000, 0, 1.0, 0), (5_000, 2, 1.15, 0), (1_000, 3, 1.4, 1))
"""Above so many operators: at most these iterations, this growth and this breadth."""
MAX_STRETCH = 3
"""The highest effort tapers this many times later."""


class Searching(NamedTuple):
    """The budget of the search by behaviour."""

    work: float
    """For a short listing, in about CPU seconds."""
    short: float
    """A listing that costs more than this gets less."""
    least_part: float
    """Of a listing that costs twice as much, the share that a window must cover."""
    shares: tuple[float, ...]
    """Of the work that is left, what each stage may take before the next has a turn."""
    breadth: Breadth
    proof_steps: int
    remembers: bool = False
    """Whether it keeps what it finds on disk."""

    def work_for(self, cost: float, inputs: int) -> float:
        """In the search's unit. A slot is a large share of a short listing, and a long function of one
        value is often a classic that collapses, so those get the most."""
        cost = cost if inputs > 1 else cost / 3
        return 1e9 * self.work * self.short / max(cost, self.short)


class Effort(NamedTuple):
    iterations: int
    growth: float
    """The e-graph may reach this many times its first size, ..."""
    spare_nodes: int
    """... plus this many nodes."""
    breadth: int
    """Ways of sharing partial sums that are offered for each sum."""
    spare_work: int
    """What a computed rewrite's search may do in a round, beyond one visit to each new node."""
    work: float
    """The extractor's budget for each resource, in about CPU seconds. With none, it doesn't search."""
    searching: Searching | None = None
    builds_on: Effort | None = None
    """An effort whose result is kept unless this one finds better."""
    skips: frozenset[str] = frozenset()
    """The names of computed rewrites that don't run."""

    def tapered(self, operators: int) -> Effort:
        """Less for each operator of a large program, so that time and memory stay in bounds."""
        for size, iterations, growth, breadth in TAPER:
            if operators > size * (MAX_STRETCH if self.builds_on else 1):
                return self._replace(
                    iterations=min(self.iterations, iterations),
                    growth=min(self.growth, growth),
                    breadth=min(self.breadth, breadth),
                    searching=None,
                )
        return self

    def extraction(
        self, problem: extract.Graph, deadline: float | None, extractor: extract.Extractor | None = None
    ) -> extract.Extraction:
        """By default, with the best extractor that this effort affords for a problem of that size."""
        if not extractor and not self.work and problem.resource_count == 1:
            extractor = extract.quick  # with nothing to balance, local search buys 2% for as much time
        is_exact = self.work and len(problem.nodes) <= LARGEST_EXACT_PROBLEM
        work = self.work * problem.resource_count * min(max(len(problem.nodes) / SMALL_PROBLEM, 1), MOST_WORK)
        limits = extract.Limits(work, None if deadline is None else seconds_until(deadline))
        return (extractor or (extract.exact if is_exact else extract.greedy))(problem, limits)


FAST = Effort(iterations=0, growth=1, spare_nodes=1, breadth=0, spare_work=60, work=0)
DEFAULT = Effort(
    iterations=5,
    growth=2.3,
    spare_nodes=400,
    breadth=3,
    spare_work=250,
    work=0.1,
    searching=Searching(0.24, 4, 0.6, (0.25, 0.55, 0.5), Breadth(150, 300, 80_000, 3, 8), 60_000),
)
MAX = Effort(
    iterations=8,
    growth=5,
    spare_nodes=3000,
    breadth=6,
    spare_work=3000,
    work=4.0,
    searching=Searching(
        8, 8, 0, (0.25, 0.55, 0.5, 1), Breadth(1000, 5000, 2_000_000, 16, 100), 600_000, remembers=True
    ),
    builds_on=DEFAULT,
)
EFFORTS = {"fast": FAST, "default": DEFAULT, "max": MAX}
FOR_KERNELS = {
    DEFAULT: DEFAULT._replace(
        iterations=3, growth=2, spare_work=400, searching=None, skips=frozenset({"linear_proof"})
    )
}
"""Where it differs. What more search would gain there is less than what llc's own choices vary by."""


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise InputError(unknown("effort", name, EFFORTS))
    return EFFORTS[name]
