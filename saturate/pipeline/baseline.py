"""What the program costs if nothing is rewritten or fused."""

import extract
from saturate.backend import convention
from saturate.backend.decoding import decode
from saturate.backend.tiling import Tiling
from saturate.engine.saturation import Stats
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder
from saturate.pipeline.alternatives import divisions
from saturate.pipeline.phases import Phases
from saturate.pipeline.prepare import Layout
from saturate.pipeline.select import Run, seeded
from saturate.rules.greedy import Step
from saturate.targets.target import Target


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
        self.cost = self._extraction.cost

    def run(self) -> Run:
        code = decode(self._tiling, self._extraction.choices)
        return Run(
            self._tiling.graph, self._classes, self._extraction, code, Stats("iteration_limit"), self._trace
        )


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
