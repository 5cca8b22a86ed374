"""Gives the computed rewrites of a run their turns, and checks all that they claim."""

from collections.abc import Sequence

from saturate.algebra.check import Checker
from saturate.algebra.computed import Computed, Context, Equality, Tidy
from saturate.algebra.rewrites import COMPUTED
from saturate.egraph.graph import Graph
from saturate.egraph.stats import Stats
from saturate.ir.expr import Expr
from saturate.ir.signless import build
from saturate.rules.rule import Change, Rule, Stage
from saturate.system.deadline import checkpoint

PASSES = 2
"""In one round. The second shows each rewrite what those after it made in the first."""


class ComputedRewrites:
    def __init__(self, rules: Sequence[Rule], context: Context) -> None:
        self._graph = Graph()
        context.class_of = lambda expr: self._graph.class_of(expr)
        self._context, self._checker = context, Checker()
        self._members = [(rule.stage, COMPUTED[rule.name](context)) for rule in rules]

    def _of(self, *stages: Stage) -> list[Computed]:
        return [rewrite for stage, rewrite in self._members if stage in stages]

    def improve(
        self, roots: Sequence[Expr], tidy: Tidy, trace: list[Change], demands: Sequence[int] | None = None
    ) -> list[Expr]:
        """The roots, replaced wherever a rewrite has plainly better ones. `demands` are as in `Context`."""
        self._context.demands = demands
        for rewrite in self._of("simplify", "prepare"):
            better, changes = rewrite.improved(roots, tidy), []
            for k, sides in enumerate(zip(roots, better, strict=True)):
                if sides[0] is not sides[1]:
                    before, after = (_demanded(side, demands[k]) if demands else side for side in sides)
                    changes.append(Change(rewrite.name, before, after))
            self._checker.check(rewrite.name, [(change.before, change.after) for change in changes])
            trace += changes
            roots = better
        return list(roots)

    def take_turn(self, graph: Graph, terms: Sequence[Expr], iteration: int, stats: Stats) -> None:
        """Each rewrite sees the terms and what the others have made of them. `explore` waits for round 1."""
        self._graph = graph
        inboxes = {
            each: list(terms)
            for each in self._of("simplify", "shorten", "explore" if iteration else "simplify")
        }
        for rewrite in list(inboxes) * PASSES:
            given, inboxes[rewrite] = inboxes[rewrite], []
            made = self._add(graph, rewrite, given, iteration, stats) if given else []
            for other in () if rewrite.is_final else inboxes:
                inboxes[other] += () if other is rewrite else made

    def lower(self, graph: Graph, terms: Sequence[Expr], stats: Stats) -> None:
        """Runs the rewrites without which there might be no listing."""
        for rewrite in self._of("lower"):
            self._add(graph, rewrite, terms, 0, stats)

    def _add(
        self, graph: Graph, rewrite: Computed, terms: Sequence[Expr], iteration: int, stats: Stats
    ) -> list[Expr]:
        """Adds the rewrite's equalities to the graph, and gives their new sides."""
        found: list[Equality] = [pair for pair in rewrite.equalities(terms) if pair[0] is not pair[1]]
        self._checker.check(rewrite.name, found)
        for before, after in found:
            checkpoint()
            size = graph.size
            if graph.equate(before, after, rewrite.name, iteration):
                stats.applications[rewrite.name] += 1
                stats.nodes_added[rewrite.name] += graph.size - size
        return [after for _, after in found]


def _demanded(root: Expr, bits: int) -> Expr:
    return (
        root
        if bits & root.type.mask == root.type.mask or root.type.is_float
        else build("and", root.type, root, bits)
    )
