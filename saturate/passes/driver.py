"""The one driver. `optimize` and `simplify` are settings of it.

A run prepares the program, saturates an e-graph and extracts from it. `drive` decides which runs to make
within a time limit, and keeps the best.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

from saturate.algebra.computed import Context
from saturate.algebra.prices import Prices
from saturate.algebra.recognition import Recognition
from saturate.egraph.computing import ComputedRewrites
from saturate.egraph.graph import Graph, seeded
from saturate.egraph.rulebook import Rulebook
from saturate.egraph.saturation import Limits, saturate
from saturate.egraph.stats import Stats
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder
from saturate.machine.patterns import Selected
from saturate.passes.effort import FAST, Effort
from saturate.rules.rule import Change
from saturate.system.deadline import OutOfTime, abandoning_at, seconds_until, share_of

GRACE = 0.15
"""The share of its time by which a run may overstay to finish, before it is given up."""
LEAST_SECONDS = 1.0
"""What the baseline gets under any limit, since the last resort that replaces it can be far dearer."""
PRICING_SHARE = 0.5
"""Of the time that the baseline takes, how much goes on finding its cost. The rest goes on writing it out."""


@dataclass(eq=False)
class Draft:
    """What an e-graph starts from."""

    roots: list[Expr]
    terms: list[Expr]
    """The expressions that the computed rewrites look at first."""
    equalities: list[Change] = field(default_factory=list)
    """Forms that the e-graph should hold side by side."""
    trace: list[Change] = field(default_factory=list)
    """The rewrites that led to the roots, each replacing one form by another."""


class Search(NamedTuple):
    """A saturated e-graph, and how it came about."""

    graph: Graph
    roots: list[int]
    stats: Stats
    trace: Sequence[Change]
    tiles: Sequence[tuple[int, Selected]] = ()
    """The instructions that were found by their behaviour, each with the class that it computes."""


class Solution(Protocol):
    @property
    def rank(self) -> tuple[float, int]:
        """The cost, then the number of steps. Less is better."""

    @property
    def is_cut(self) -> bool:
        """Whether the time limit ended the search for it."""

    @property
    def fits(self) -> bool:
        """Whether it can be used, as a listing can't that needs too many registers."""

    @property
    def is_stuck(self) -> bool:
        """Whether the extractor gave up far above its own bound."""


class Setting[S: Solution](Protocol):
    """One program, and what is to be made of it."""

    rulebook: Rulebook
    prices: Prices

    def prepared(self, computed: ComputedRewrites) -> Draft: ...

    def level(self, value: Expr) -> float:
        """As `Context.level`."""

    def extracted(self, search: Search, effort: Effort, deadline: float | None) -> S | None:
        """None if the e-graph holds no solution, as when a user's rule led to what the target lacks."""

    def baseline_cost(self) -> float:
        """The cost without any search. No result is dearer."""

    def baseline(self) -> S: ...

    def last_resort(self) -> S:
        """For when there is no time even for the baseline."""

    def might_fit(self) -> bool:
        """Whether a solution that doesn't fit is worth another try."""


class Outcome[S](NamedTuple):
    best: S
    last: S
    """That of the most thorough run, whose e-graph the bound and the statistics are about."""
    baseline_cost: float
    is_cut: bool


def run[S: Solution](
    setting: Setting[S], effort: Effort, deadline: float | None, is_plain: bool = False
) -> S | None:
    """One way through. `is_plain` leaves out the computed rewrites that a result can do without."""
    rulebook = setting.rulebook
    context = Context(setting.prices, tidy=rulebook.equate.remembering(), level=setting.level)
    wanted = (x for x in rulebook.computed if x.name not in effort.skips)
    computed = ComputedRewrites([x for x in wanted if x.stage == "lower" or not is_plain], context)
    draft = setting.prepared(computed)

    if is_plain or all(rule.name != Recognition.name for rule in rulebook.computed):
        effort = effort._replace(searching=None)
    effort = effort.tapered(sum(bool(node.args) for node in postorder(draft.roots)))
    context.breadth, context.spare_work = effort.breadth, effort.spare_work
    graph, roots = seeded(draft.roots, draft.equalities)
    limits = Limits(effort.iterations, effort.growth, effort.spare_nodes, deadline)
    stats = saturate(graph, roots, draft.terms, rulebook, computed, limits)
    computed.close()
    stats.applications.update(change.reason for change in (*draft.trace, *draft.equalities))

    return setting.extracted(
        Search(graph, list(map(graph.find, roots)), stats, draft.trace), effort, deadline
    )


def drive[S: Solution](setting: Setting[S], effort: Effort, deadline: float | None) -> Outcome[S]:
    if deadline is not None:
        last_moment = time.monotonic() + max((1 + GRACE) * seconds_until(deadline), LEAST_SECONDS)
        with suppress(OutOfTime):
            return _best_of_runs(setting, effort, deadline, last_moment)
        with suppress(UnsupportedError):
            resort = setting.last_resort()
            return Outcome(resort, resort, resort.rank[0], is_cut=True)
    return _best_of_runs(setting, effort, deadline, None)


def _best_of_runs[S: Solution](
    setting: Setting[S], effort: Effort, deadline: float | None, baseline_deadline: float | None
) -> Outcome[S]:
    """Raises OutOfTime if even the baseline misses its deadline."""
    start = time.monotonic()
    with abandoning_at(share_of(PRICING_SHARE, baseline_deadline)):
        baseline_cost = setting.baseline_cost()
    last_moment = None
    if deadline is not None:
        deadline -= time.monotonic() - start  # writing a result out takes about as long
        last_moment = deadline + GRACE * max(deadline - start, 0)
    has_computed = any(rule.stage != "lower" for rule in setting.rulebook.computed)

    @cache
    def attempt(each: Effort, is_plain: bool) -> list[S]:
        with abandoning_at(last_moment):
            solution = run(setting, each, deadline, is_plain)
        return [solution] if solution else []

    # Quick runs stand by in case time runs out. Otherwise they don't count, so that a limit changes nothing.
    reserves, found, is_cut = list[S](), list[S](), True
    with suppress(OutOfTime):
        for is_plain in dict.fromkeys([True, not has_computed]) if deadline is not None else ():
            reserves += attempt(FAST, is_plain)
        for each in filter(None, [effort.builds_on, effort]):
            found += attempt(each, not has_computed)
        if has_computed and all(solution.rank[0] > baseline_cost for solution in found):
            found += attempt(effort, True)  # the other forms misled the extractor, or replaced a better one
        if effort.iterations and found and found[-1].is_stuck:  # the smaller e-graph of round 0 may be easier
            found[:0] = attempt(effort._replace(iterations=0), not has_computed)
        is_cut = any(solution.is_cut for solution in found)
    found = reserves + found if is_cut else found

    best = min(reversed(found), key=lambda solution: solution.rank, default=None)
    if best is None or best.rank[0] > baseline_cost:
        with abandoning_at(baseline_deadline):
            best = setting.baseline()
    if not best.fits and setting.might_fit():
        # Sharing saves instructions but keeps values alive, and a dearer listing beats none.
        with suppress(OutOfTime), abandoning_at(last_moment):
            best = next((x for x in attempt(FAST, True) if x.rank[0] <= baseline_cost and x.fits), best)
    return Outcome(best, found[-1] if found else best, baseline_cost, is_cut)
