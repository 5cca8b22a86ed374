"""The saturation loop: in each round the rules take a turn, then the computed rewrites see what changed."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from saturate.egraph.computing import ComputedRewrites
from saturate.egraph.graph import Graph
from saturate.egraph.rulebook import Rulebook
from saturate.egraph.scheduler import Scheduler
from saturate.egraph.stats import Iteration, Stats, StopReason
from saturate.egraph.terms import Speller
from saturate.ir.expr import Expr
from saturate.system.deadline import OutOfTime, abandoning_at, checkpoint, share_of

FIRST_SHARE, LATER_SHARE = 0.5, 0.3
"""Of the time that is left, for round 0 and for all others. Tiling a graph takes as long as growing it."""
COMPUTED_SHARE = 0.5
"""After round 0, computed rewrites may add this many nodes for each that the rules may add."""


class Limits(NamedTuple):
    iterations: int
    growth: float
    """Rules may grow the e-graph to this many times its size after round 0, ..."""
    spare_nodes: int
    """... plus this many nodes."""
    deadline: float | None = None
    """For the whole run, on the clock of `time.monotonic`. Saturation takes a share of the time."""


def saturate(
    graph: Graph,
    roots: Sequence[int],
    terms: Sequence[Expr],
    rulebook: Rulebook,
    computed: ComputedRewrites,
    limits: Limits,
) -> Stats:
    """Grows the graph until nothing changes or a limit is reached.

    Round 0 shows the `terms`, which the graph was seeded with, to the computed rewrites. No rule runs in it,
    so it needs no egglog.
    """
    stats = Stats()
    try:
        with abandoning_at(share_of(FIRST_SHARE, limits.deadline)):
            computed.take_turn(graph, terms, 0, stats)
    except OutOfTime:
        stats.stop_reason = "time_limit"
    computed.lower(graph, terms, stats)
    graph.refresh()
    _end_iteration(graph, roots, stats)
    if limits.iterations and stats.stop_reason != "time_limit":
        try:
            with abandoning_at(share_of(LATER_SHARE, limits.deadline)):
                stats.stop_reason = _rounds(graph, roots, terms, rulebook, computed, limits, stats)
        except OutOfTime:
            stats.stop_reason = "time_limit"
            graph.refresh()
            _end_iteration(graph, roots, stats)
    return stats


def _end_iteration(
    graph: Graph, roots: Sequence[int], stats: Stats, matches: int = 0, seconds: float = 0.0
) -> None:
    stats.iterations.append(Iteration(graph.size, graph.class_count, matches, seconds))
    graph.marks.append(graph.mark(roots))


def _rounds(
    graph: Graph,
    roots: Sequence[int],
    terms: Sequence[Expr],
    rulebook: Rulebook,
    computed: ComputedRewrites,
    limits: Limits,
    stats: Stats,
) -> StopReason:
    speller = Speller(graph, roots, terms)
    new_nodes = int(graph.size * (limits.growth - 1)) + limits.spare_nodes
    rules = Scheduler(graph, rulebook.queries, new_nodes, stats)
    computed.nodes_left = new_nodes * COMPUTED_SHARE
    is_saturated = False
    for iteration in range(1, limits.iterations + 1):
        checkpoint()
        start, merges = time.monotonic(), len(graph.merges)
        matches = rules.take_turn(iteration)
        rules.reconsider(graph.refresh())
        if computed.nodes_left > 0:
            computed.take_turn(graph, speller.changes(iteration), iteration, stats)
            rules.reconsider(graph.refresh())
        _end_iteration(graph, roots, stats, matches, time.monotonic() - start)
        if len(graph.merges) == merges and not rules.has_work:
            is_saturated = True
            break
    if rules.met_a_limit or computed.nodes_left <= 0:
        return "node_limit"
    return "saturated" if is_saturated else "iteration_limit"
