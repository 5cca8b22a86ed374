"""One whole run: a program in, machine code out."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import extract
from saturate.backend import convention
from saturate.backend.code import Code
from saturate.backend.tiling import Tiling
from saturate.engine.graph import Cause, Graph
from saturate.engine.saturation import Limits, Stats, saturate
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder
from saturate.pipeline.alternatives import divisions, offer_alternatives
from saturate.pipeline.effort import Effort
from saturate.pipeline.phases import Phases
from saturate.pipeline.prepare import Layout, prepare
from saturate.rules.greedy import Step
from saturate.targets.target import Target

SMALL_PROBLEM = 2000
"""Tiles that an effort's `work` is meant for. The budget grows in proportion beyond that."""
LARGEST_EXACT_PROBLEM = 8000
"""Beyond this many tiles the solver finds nothing in its time that local search doesn't."""
SATURATION_SHARE = 0.4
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


def seeded(roots: Iterable[Expr], equalities: Iterable[Step]) -> tuple[Graph, list[int]]:
    graph = Graph()
    classes = [graph.insert(root) for root in roots]
    for reason, before, after in equalities:
        graph.cause = Cause(reason, 0, before)
        graph.merge(graph.insert(before), graph.insert(after))
    return graph, classes


class Baseline:
    """Each operator of the input lowered and selected on its own."""

    def __init__(self, layout: Layout, target: Target, phases: Phases) -> None:
        self._trace, nodes = list[Step](), postorder(layout.roots)
        done = dict(zip(nodes, nodes, strict=True))
        if not phases.lowered.isdisjoint(node.op for node in nodes):
            phases.legalize.run(layout.roots, self._trace, done := {})
        roots = [convention.in_register(done[root]) for root in layout.roots]
        graph, self._classes = seeded(roots, divisions(roots, most=1))
        graph.refresh()
        images = [done[node] for node in nodes]
        # A byte or short is the word that it was cut from.
        images += [
            x.args[0] for x in images if x.op.name == "cast" and x.type.is_integer and x.type.bits < 32
        ]
        opaque = {eclass for image in images if (eclass := graph.class_of(image)) is not None}
        self._tiling = Tiling(graph, target, list(layout.inputs), self._classes, opaque)
        try:
            self._extraction = extract.tree(self._tiling.problem)
        except extract.NoChoiceError:
            raise UnsupportedError(
                f"{target.name} has no instruction for {_uncovered(self._tiling, roots)}"
            ) from None
        self.cost = plain_number(self._extraction.cost)

    def run(self) -> Run:
        code = self._tiling.code(self._extraction.choices)
        return Run(
            self._tiling.graph, self._classes, self._extraction, code, Stats("iteration_limit"), self._trace
        )


def plain_number(value: float) -> float:
    return int(value) if value == int(value) else value


def _uncovered(tiling: Tiling, roots: list[Expr]) -> str:
    """The first operator whose operands can be computed while it can't."""
    graph = tiling.graph
    for node in postorder(roots):
        alone = Tiling(graph, tiling.target, [*tiling.inputs, *node.args], [graph.insert(node)])
        try:
            extract.tree(alone.problem)
        except extract.NoChoiceError:
            return f"{node.op.name} on {node.op.operands[-1] if node.args else node.type}, in {node!r}"
    return "the program"


def optimized(
    layout: Layout, target: Target, phases: Phases, effort: Effort, is_plain: bool, deadline: float | None
) -> Run | None:
    """None if the user's rules led to something that the target has no instruction for."""
    draft = prepare(layout, phases, is_plain)
    if is_plain or (deadline is not None and time.monotonic() > deadline):
        draft.offer(
            divisions([*draft.roots, *(side for step in draft.equalities for side in step[1:])], most=1)
        )
    else:
        offer_alternatives(draft, target, effort.breadth)
    graph, roots = seeded(draft.roots, draft.equalities)

    stats, now = Stats(), time.monotonic()
    stats.applications.update(step.reason for step in (*draft.trace, *draft.equalities))
    share = None if deadline is None else now + SATURATION_SHARE * (deadline - now)
    saturate(
        graph,
        phases.queries if effort.iterations else {},
        Limits(effort.iterations, int(graph.size * effort.growth) + effort.spare_nodes, share),
        stats,
    )

    tiling = Tiling(graph, target, list(layout.inputs), roots)
    size = len(tiling.problem.nodes)
    seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
    limits = extract.Limits(effort.work * max(size / SMALL_PROBLEM, 1), seconds)
    extractor = extract.EXTRACTORS[effort.extractor if size <= LARGEST_EXACT_PROBLEM else "greedy"]
    try:
        extraction = extractor(tiling.problem, limits)
    except extract.NoChoiceError:
        return None
    return Run(
        graph, list(map(graph.find, roots)), extraction, tiling.code(extraction.choices), stats, draft.trace
    )
