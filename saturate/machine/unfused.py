"""What expressions cost as they are written: the baseline of a result, and the prices for rewrites."""

from collections.abc import Iterator, Sequence

import extract
from saturate.algebra.computed import Context
from saturate.algebra.dividing import LowerConstantDivisor
from saturate.algebra.prices import OperatorCount, Prices
from saturate.egraph.graph import seeded
from saturate.egraph.rulebook import Rulebook
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder, substitute, variables
from saturate.ir.signless import signless
from saturate.ir.types import DType
from saturate.machine import convention
from saturate.machine.costs import CostModel, Usage
from saturate.machine.targets.target import Target
from saturate.machine.tiling import Tiling, is_one_node
from saturate.rules.rule import Change
from saturate.system.memo import Memo

REMEMBERED_OPERATORS = 1 << 13
UNAVAILABLE = 1e6
"""The price of what a target can't compute. It is finite, so that sums of prices still compare."""


def _known_tiles(_: Target) -> Memo[tuple[object, ...], list[tuple[Usage, list[int]]]]:
    """By opcode and facts, each tile's cost and the positions of the operands that it needs."""
    return Memo(REMEMBERED_OPERATORS)


class _Pricing(Tiling):
    """Finds costs, but keeps no tiles. So a lone operator can take them from another with the same facts."""

    def _cover(self, number: int, eclass: int) -> None:
        graph, known = self.graph, self.target.derived(_known_tiles)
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
            known.remember(key, [(cost, list(map(args.index, needs))) for cost, needs in tiles])
        return None


class Unfused:
    """Each operator lowered and selected on its own, with no rewriting."""

    def __init__(
        self, roots: Sequence[Expr], inputs: Sequence[Expr], target: Target, rulebook: Rulebook
    ) -> None:
        self.trace, nodes = list[Change](), postorder(roots)
        done = dict(zip(nodes, nodes, strict=True))
        if not rulebook.lowered.isdisjoint(node.op for node in nodes):
            rulebook.legalize.run(roots, self.trace, done := {})
        self._words = [convention.in_register(done[root]) for root in roots]
        quotients = LowerConstantDivisor(Context(OperatorCount())).equalities(self._words)
        self.graph, self.roots = seeded(
            self._words, (Change(LowerConstantDivisor.name, *x) for x in quotients)
        )
        self.graph.refresh()

        images = [done[node] for node in nodes]
        # A byte or short is the word that it was cut from.
        images += [
            x.args[0] for x in images if x.op.name == "cast" and x.type.is_integer and x.type.bits < 32
        ]
        self._opaque = {eclass for image in images if (eclass := self.graph.class_of(image)) is not None}
        self._costs, self._inputs = CostModel(target), inputs

    def tiling(self) -> Tiling:
        return Tiling(self.graph, self._costs, self._inputs, self.roots, self._opaque)

    def cost(self) -> float:
        pricing = _Pricing(self.graph, self._costs, self._inputs, self.roots, self._opaque)
        try:
            return extract.tree(pricing.problem).cost
        except extract.NoChoiceError:
            missing = _uncovered(pricing, self._words)
            raise UnsupportedError(f"{self._costs.target.name} has no instruction for {missing}") from None


class TargetPrices(Prices):
    """Answers from the target's own instructions, by selecting some for the expression."""

    is_of_a_machine = True

    def __init__(self, target: Target, rulebook: Rulebook) -> None:
        super().__init__()
        self._target, self._rulebook = target, rulebook
        self.shift_add, self.subnormal_integers = target.machine.shift_add, target.machine.subnormal_integers

    def has(self, operator: str) -> bool:
        return self._target.knows(operator)

    def _formulas(self, type_: DType) -> Iterator[tuple[Expr, float]]:
        for each in self._target.selections:
            entry = each.definition
            is_plain = not (each.conditions or each.constants or entry.is_scalar or entry.needs_modifier)
            if is_plain and entry.role == "instruction" and entry.type is type_:
                yield signless([each.left])[0], max(self._target.cost_of(entry).usage)

    def usage(self, expr: Expr) -> Usage:
        arrivals = {x: convention.arrival(x) for x in variables([expr])}
        inputs = [word for each in arrivals.values() for word in each.words]
        [value] = substitute([expr], {x: each.value for x, each in arrivals.items()})
        words = [value] if value.type.bits < 64 else convention.departure(value)
        lowered = Unfused(signless(words), inputs, self._target, self._rulebook)
        try:
            return extract.tree(
                Tiling(lowered.graph, CostModel(self._target), inputs, lowered.roots).problem
            ).usage
        except extract.NoChoiceError:
            return (UNAVAILABLE,)


def _uncovered(tiling: Tiling, roots: list[Expr]) -> str:
    """The first operator whose operands can be computed while it can't."""
    graph = tiling.graph
    for node in postorder(roots):
        alone = Tiling(graph, tiling.costs, [*tiling.inputs, *node.args], [graph.insert(node)])
        try:
            extract.tree(alone.problem)
        except extract.NoChoiceError:
            return f"{node.op.name} on {node.op.operands[-1] if node.args else node.type}, in {node!r}"
    return "the program"
