"""What the program costs if nothing is rewritten or fused."""

from functools import lru_cache

import extract
from saturate.egraph.saturation import Stats
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder
from saturate.machine import convention
from saturate.machine.decoding import decode
from saturate.machine.targets.target import Target
from saturate.machine.tiling import Tiling, is_one_node
from saturate.passes.alternatives import divisions
from saturate.passes.phases import Phases
from saturate.passes.prepare import Layout
from saturate.passes.select import Run, seeded
from saturate.rules.greedy import Step

REMEMBERED_OPERATORS = 1 << 13


@lru_cache(maxsize=32)
def _known_prices(target: Target) -> dict[tuple[object, ...], list[tuple[tuple[float, ...], list[int]]]]:
    return {}


class _Pricing(Tiling):
    """Costs without the tiles. An operator on its own costs the same wherever its operands' facts are."""

    def _cover(self, number: int, eclass: int) -> None:
        graph, known = self.graph, _known_prices(self.target)
        nodes = [(op, rows[0]) for op, rows in graph.tables.get(eclass, {}).items() if is_one_node(rows)]
        op, args = nodes[0] if nodes else (None, ())
        is_apart = all(arg in self._opaque or graph.constants[arg] is not None for arg in args)
        if not (op and is_apart and len(graph.tables[eclass]) == 1):
            return super()._cover(number, eclass)
        key = (op, graph.facts[eclass], *[graph.facts[arg] for arg in args], *map(args.index, args))
        if (prices := known.get(key)) is not None:
            for cost, positions in prices:
                self._add(number, tuple([self._class(args[k]) for k in positions]), cost, None)
            return None
        start = len(self._nodes)
        super()._cover(number, eclass)
        tiles = [(node.cost, [self.keys[child] for child in node.children]) for node in self._nodes[start:]]
        if all(need in args for _, needs in tiles for need in needs):
            if len(known) >= REMEMBERED_OPERATORS:
                known.clear()
            known[key] = [(cost, list(map(args.index, needs))) for cost, needs in tiles]
        return None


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
        self._problem = graph, target, list(layout.inputs), self._classes, opaque
        pricing = _Pricing(*self._problem)
        try:
            self.cost = extract.tree(pricing.problem).cost
        except extract.NoChoiceError:
            raise UnsupportedError(
                f"{target.name} has no instruction for {_uncovered(pricing, roots)}"
            ) from None

    def run(self) -> Run:
        tiling = Tiling(*self._problem)
        extraction = extract.tree(tiling.problem)
        code = decode(tiling, extraction.choices)
        return Run(tiling.graph, self._classes, extraction, code, Stats("iteration_limit"), self._trace)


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
