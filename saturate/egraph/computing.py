"""Gives the computed rewrites of a run their turns, and checks all that they claim."""

import math
from collections.abc import Sequence
from itertools import batched

from saturate.algebra.check import Checker
from saturate.algebra.computed import Computed, Context, Tidy
from saturate.algebra.rewrites import COMPUTED
from saturate.egraph.graph import Graph
from saturate.egraph.stats import Stats
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import build
from saturate.rules.rule import Change, Rule, Stage
from saturate.system.deadline import checkpoint

PASSES = 2
"""In one round. The second shows each rewrite what those after it made in the first."""
BATCH = 64
"""Equalities that are checked together."""


class ComputedRewrites:
    def __init__(self, rules: Sequence[Rule], context: Context) -> None:
        self.nodes_left = math.inf
        self._graph = Graph()
        self._backlog: dict[Computed, list[Expr]] = {}
        self._has_floats: dict[Expr, bool] = {}
        context.class_of = self._class_of
        self._context, self._checker = context, Checker()
        self._members = [(rule.stage, COMPUTED[rule.name](context)) for rule in rules]

    def close(self) -> None:
        """Frees the rewrites' memory now. They refer to each other, so Python would do that much later."""
        self._context.clear()
        vars(self).clear()

    def _class_of(self, expr: Expr) -> int | None:
        """None for what is computed from floats: the members of its class may differ in rounding or NaNs."""
        known = self._has_floats
        for node in postorder([expr], known):
            known[node] = node.type.is_float or any(known[arg] for arg in node.args)
        return None if known[expr] else self._graph.class_of(expr)

    def _of(self, *stages: Stage) -> list[Computed]:
        return [rewrite for stage, rewrite in self._members if stage in stages]

    def improve(
        self,
        roots: Sequence[Expr],
        tidy: Tidy,
        trace: list[Change],
        demands: Sequence[int] | None = None,
        stages: Sequence[Stage] = ("simplify", "prepare"),
    ) -> list[Expr]:
        """The roots, replaced wherever a rewrite has plainly better ones. `demands` are as in `Context`."""
        self._context.demands = demands
        for rewrite in self._of(*stages):
            better, changes = rewrite.improved(roots, tidy), []
            for k, sides in enumerate(zip(roots, better, strict=True)):
                if sides[0] is not sides[1]:
                    before, after = (_demanded(side, demands[k]) if demands else side for side in sides)
                    changes.append(Change(rewrite.name, before, after))
            self._checker.check(rewrite.name, [(x.before, x.after) for x in changes], rewrite.refines)
            trace += changes
            roots = better
        return list(roots)

    def take_turn(self, graph: Graph, terms: Sequence[Expr], iteration: int, stats: Stats) -> None:
        """Each rewrite sees the terms and what the others have made of them.

        For a machine, round 0 is all that the lowest effort does, so those under `explore` wait for round 1.
        """
        self._graph = graph
        inboxes = {each: list(terms) for each in self._of("simplify", "shorten", "explore")}
        for rewrite in self._of("explore") if self._context.prices.is_of_a_machine else ():
            if iteration:
                inboxes[rewrite] += self._backlog.pop(rewrite, ())
            else:
                self._backlog[rewrite] = inboxes.pop(rewrite)
        for rewrite in list(inboxes) * PASSES:
            given, inboxes[rewrite] = inboxes[rewrite], []
            made = self._add(graph, rewrite, given, iteration, stats) if given and self.nodes_left > 0 else []
            for other in () if rewrite.is_final else inboxes:
                inboxes[other] += made if other.reads_offers and other is not rewrite else ()

    def lower(self, graph: Graph, terms: Sequence[Expr], stats: Stats) -> None:
        """Runs the rewrites without which there might be no listing."""
        for rewrite in self._of("lower"):
            self._add(graph, rewrite, terms, 0, stats)

    def _add(
        self, graph: Graph, rewrite: Computed, terms: Sequence[Expr], iteration: int, stats: Stats
    ) -> list[Expr]:
        """Adds the rewrite's equalities to the graph, and gives their new sides."""
        made = list[Expr]()
        for batch in batched((pair for pair in rewrite.equalities(terms) if pair[0] is not pair[1]), BATCH):
            checkpoint()
            self._checker.check(rewrite.name, batch, rewrite.refines)
            for before, after in batch:
                size = graph.size
                if graph.equate(before, after, rewrite.name, iteration):
                    stats.applications[rewrite.name] += 1
                    stats.nodes_added[rewrite.name] += graph.size - size
                self.nodes_left -= graph.size - size
                made.append(after)
            if self.nodes_left <= 0:
                break
        return made


def _demanded(root: Expr, bits: int) -> Expr:
    return (
        root
        if (bits & root.type.mask) == root.type.mask or root.type.is_float
        else build("and", root.type, root, bits)
    )
