"""The setting of `simplify`: the fewest operators, counted once the program has its types again."""

from typing import NamedTuple

import extract
from saturate.algebra.prices import OperatorCount, Prices
from saturate.egraph.computing import ComputedRewrites
from saturate.egraph.graph import Graph, Node
from saturate.egraph.rulebook import Rulebook
from saturate.ir.expr import Expr, make, postorder
from saturate.ir.operators import Operator
from saturate.ir.program import Program
from saturate.ir.signless import ordered, signless, typed
from saturate.ir.types import DType
from saturate.passes.driver import Draft, Search
from saturate.passes.effort import Effort
from saturate.rules.rule import Change

GREEDY = "greedy_rewriting"
OPERATOR = 64
"""An operator's weight in extraction. It dwarfs the few points by which style breaks ties."""
BIT_TRICKS = ("shl", "shr", "and", "or", "not")


class Shortened(NamedTuple):
    program: Program
    is_cut: bool = False
    fits: bool = True
    is_stuck: bool = False

    @property
    def rank(self) -> tuple[float, int]:
        return (length := _length(self.program)), length


def _length(program: Program) -> int:
    return len(program.nodes)


class Shortening:
    """The result gains no operator from outside the core, and keeps the program's style if it can."""

    prices: Prices = OperatorCount()

    def __init__(self, program: Program, rulebook: Rulebook) -> None:
        self.rulebook, roots = rulebook, signless(program.outputs)
        self._program = program
        equal = self._typed(rulebook.equate.run(roots))
        prepared = self._typed(rulebook.simplify.run(roots))
        # What the `prepare` rules make can't share a class with the original, so it is one or the other.
        if _length(prepared) < min(_length(equal), _length(program)):
            self._program = prepared
        self._greedy = min(self._program, equal, key=_length)

    def _typed(self, roots: list[Expr]) -> Program:
        return self._program.with_outputs(typed(roots, [x.type for x in self._program.outputs]))

    def level(self, value: Expr) -> float:
        return 0

    def prepared(self, computed: ComputedRewrites) -> Draft:
        roots = signless(self._program.outputs)
        terms = self.rulebook.equate.run(roots, done=(done := dict[Expr, Expr]()))
        return Draft(roots, terms, [Change(GREEDY, old, new) for old, new in done.items() if old is not new])

    def extracted(self, search: Search, effort: Effort, deadline: float | None) -> Shortened | None:
        graph, used = search.graph, {node.op.operator for node in self._program.nodes}
        nodes = [x for x in graph.distinct_nodes() if x.op.operator.scope == "core" or x.op.operator in used]
        leaves = [(leaf, graph.find(eclass)) for leaf, eclass in graph.leaves]
        signs, choices = _signs(graph, nodes, self._program), [extract.Node(k, (), (0,)) for _, k in leaves]
        for node in nodes:
            weight = OPERATOR * (1 + _casts(node, signs)) + _strangeness(graph, node, used)
            choices.append(extract.Node(node.eclass, node.args, (weight,)))
        # Local search nearly always finds the fewest operators, and the solver takes a second to import.
        extractor = None if effort.builds_on else extract.greedy
        try:
            extraction = effort.extraction(extract.Graph(choices, search.roots), deadline, extractor)
        except extract.NoChoiceError:
            return None

        exprs: dict[int, Expr] = {}
        for eclass, index in extraction.choices.items():
            if index < len(leaves):
                exprs[eclass] = leaves[index][0]
            else:
                node = nodes[index - len(leaves)]
                args = [exprs[arg] for arg in node.args]
                has_constant = any(arg.bits is not None for arg in args)
                exprs[eclass] = ordered(node.op, args) if has_constant else make(node.op, *args)
        program = min(self._program, self._typed([exprs[root] for root in search.roots]), key=_length)
        return Shortened(program, "time_limit" in (search.stats.stop_reason, extraction.stop_reason))

    def baseline_cost(self) -> float:
        return _length(self._greedy)

    def baseline(self) -> Shortened:
        return Shortened(self._greedy)

    last_resort = baseline

    def might_fit(self) -> bool:
        return True


def _strangeness(graph: Graph, node: Node, used: set[Operator]) -> int:
    """Ties go to the program as it was written, then to `x * 8` over `x << 3` and `x - 1` over `x + -1`."""
    if not node.cause.reason:
        return 0
    op = node.op
    if not op.type.is_integer:
        return 1
    adds_negative = op.name in ("add", "sub") and any(
        (graph.constants[x] or 0) > op.type.signed.max for x in node.args
    )
    return 1 + (adds_negative or (op.name in BIT_TRICKS and op.operator not in used))


def _signs(graph: Graph, nodes: list[Node], program: Program) -> dict[int, set[DType]]:
    """The types at which each integer class is to be had without a cast. A class that is absent has both."""
    signs: dict[int, set[DType]] = {}
    given = [node for node in postorder(program.outputs) if node.type.is_integer]
    for node, plain in zip(given, signless(given), strict=True):
        if (eclass := graph.class_of(plain)) is not None and graph.constants[eclass] is None:
            signs.setdefault(eclass, set()).add(node.type)
    for new in nodes:
        if new.op.type.is_integer and new.eclass not in signs and graph.constants[new.eclass] is None:
            inherited = [signs[arg] for arg in new.args if arg in signs and not new.op.operator.converts]
            if inherited:
                signs[new.eclass] = inherited[0]
    return signs


def _casts(node: Node, signs: dict[int, set[DType]]) -> int:
    """How many casts between signed and unsigned the node would bring."""
    op = node.op
    if op.operator.signless or op.operator.converts:
        return 0
    uses = {*zip(node.args, op.operands, strict=True), (node.eclass, op.type)}
    return sum(type_ not in signs[eclass] for eclass, type_ in uses if eclass in signs)
