"""Simplifies in rounds of rewriting, saturation and extraction, each starting from the last one's result."""

import time
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

import rulesets
from saturate.engine.saturation import Limits, Stats, saturate
from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.signless import signless, typed
from saturate.pipeline.effort import Effort, effort_named
from saturate.pipeline.phases import Phases
from saturate.pipeline.select import seeded
from saturate.rules.greedy import GreedyRewriter, Step
from saturate.rules.parser import parse_rules
from saturate.rules.rule import Ruleset
from saturate.symbolic.search import Search
from saturate.symbolic.shortest import shortest

GREEDY = "greedy_rewriting"
MIN_SPARE_WORK = 60
SEARCH_SHARE, SATURATION_SHARE = 0.3, 0.3
"""Of the time that is left. What follows each takes time in proportion to what it found."""


@cache
def _symbolic_rulesets() -> list[Ruleset]:
    return [parse_rules(path.read_text("utf-8"), path.stem, path.name) for path in rulesets.SYMBOLIC.values()]


class Simplifier(Phases):
    def __init__(self, families: Sequence[Ruleset], licences: frozenset[str]) -> None:
        # As in `optimize`, the computed rewrites are part of the algebraic family.
        self._is_symbolic = any(family.name == "algebraic" for family in families)
        super().__init__([*families, *(_symbolic_rulesets() if self._is_symbolic else ())], licences)

    @cached_property
    def _equalities(self) -> GreedyRewriter:
        """Without the `prepare` rules, whose two sides may not share a class."""
        return GreedyRewriter(self._of("simplify"))

    def run(self, program: Program, effort: Effort, deadline: float | None) -> Program:
        if effort.builds_on:
            best = self.run(program, effort_named(effort.builds_on), deadline)
        else:
            prepared = self.simplify.run(signless(program.outputs))
            rewritten = program.with_outputs(typed(prepared, [x.type for x in program.outputs]))
            best = min(program, rewritten, key=_length)
        for _ in range(1 + effort.iterations // 2):
            if not best.nodes or (deadline is not None and time.monotonic() > deadline):
                break
            result = self._round(best, effort, deadline)
            if _length(result) >= _length(best):
                break
            best = result
        return best

    def _round(self, program: Program, effort: Effort, deadline: float | None) -> Program:
        roots, done = signless(program.outputs), dict[Expr, Expr]()
        rewritten = self._equalities.run(roots, done=done)
        steps = [Step(GREEDY, before, after) for before, after in done.items() if before is not after]
        if self._is_symbolic:
            search = Search(max(effort.spare_nodes, MIN_SPARE_WORK), _share(SEARCH_SHARE, deadline))
            steps += search.equalities(rewritten)
        graph, classes = seeded(roots, steps)
        nodes = graph.size + int(_length(program) * (effort.growth - 1)) + effort.spare_nodes
        saturate(
            graph, self.queries, Limits(effort.iterations, nodes, _share(SATURATION_SHARE, deadline)), Stats()
        )
        return shortest(graph, classes, program, effort, deadline)


simplifier_of = lru_cache(maxsize=16)(Simplifier)


def _length(program: Program) -> int:
    return len(program.nodes)


def _share(share: float, deadline: float | None) -> float | None:
    now = time.monotonic()
    return None if deadline is None else now + share * (deadline - now)
