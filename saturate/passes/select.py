"""One whole run: a program in, machine code out."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import extract
from saturate.egraph.graph import Cause, Graph
from saturate.egraph.saturation import Limits, Stats, saturate
from saturate.ir.expr import Expr, postorder
from saturate.machine.code import Code
from saturate.machine.decoding import decode
from saturate.machine.registers import Listing, allocate
from saturate.machine.targets.target import Target
from saturate.machine.tiling import Tiling
from saturate.passes.alternatives import divisions, offer_alternatives
from saturate.passes.effort import Effort
from saturate.passes.phases import Phases
from saturate.passes.prepare import Layout, prepare
from saturate.rules.greedy import Step
from saturate.system.deadline import checkpoint

SATURATION_SHARE = 0.3
"""Of the time that is left. Tiling the graph takes about as long as growing it."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a run found, and how."""

    graph: Graph
    roots: list[int]
    extraction: extract.Extraction
    code: Code
    stats: Stats
    trace: list[Step]
    """The rewrites that were made before the e-graph."""

    @cached_property
    def listing(self) -> Listing:
        return allocate(self.code)

    @property
    def is_cut(self) -> bool:
        return "time_limit" in (self.stats.stop_reason, self.extraction.stop_reason)


def seeded(roots: Iterable[Expr], equalities: Iterable[Step]) -> tuple[Graph, list[int]]:
    graph = Graph()
    classes = [graph.insert(root) for root in roots]
    for reason, before, after in equalities:
        checkpoint()
        graph.cause = Cause(reason, 0, before)
        graph.merge(graph.insert(before), graph.insert(after))
    return graph, classes


def optimized(
    layout: Layout, target: Target, phases: Phases, effort: Effort, is_plain: bool, deadline: float | None
) -> Run | None:
    """None if the user's rules led to something that the target has no instruction for.

    `is_plain` leaves out the computed rewrites that a listing can do without.
    """
    draft = prepare(layout, phases, is_plain)
    effort = effort.tapered(sum(bool(node.args) for node in postorder(draft.roots)))
    if is_plain:
        draft.offer(divisions(draft.expressions(), most=1))
    else:
        offer_alternatives(draft, target, effort.breadth)
    graph, roots = seeded(draft.roots, draft.equalities)

    stats, now = Stats(), time.monotonic()
    stats.applications.update(step.reason for step in (*draft.trace, *draft.equalities))
    share = None if deadline is None else now + SATURATION_SHARE * (deadline - now)
    limits = Limits(effort.iterations, int(graph.size * effort.growth) + effort.spare_nodes, share)
    saturate(graph, phases.queries if effort.iterations else {}, limits, stats)

    tiling = Tiling(graph, target, list(layout.inputs), roots)
    extractor = effort.extractor_for(tiling.problem)
    seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
    try:
        extraction = extractor(tiling.problem, effort.extraction_limits(len(tiling.problem.nodes), seconds))
    except extract.NoChoiceError:
        return None
    code = decode(tiling, extraction.choices)
    return Run(graph, list(map(graph.find, roots)), extraction, code, stats, draft.trace)
