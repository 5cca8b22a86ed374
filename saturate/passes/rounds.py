"""Simplifies in rounds of rewriting, saturation and extraction, each starting from the last one's result."""

import time
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

import rulesets
from saturate.algebra.sums.rearranging import Search
from saturate.egraph.saturation import Limits, Stats, saturate
from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.signless import signless, typed
from saturate.passes.effort import SMALL_PROBLEM, Effort, effort_named
from saturate.passes.phases import Phases
from saturate.passes.select import seeded
from saturate.passes.shortest import shortest
from saturate.rules.greedy import GreedyRewriter, Step
from saturate.rules.parser import parse_rules
from saturate.rules.rule import Ruleset

GREEDY = "greedy_rewriting"
MIN_SPARE_WORK = 60
LEAST_GAIN = 10
"""In a large program, another round follows only one that removed more than one in this many operators."""
PASSES_PER_ROUND = 8
"""What a round takes at the least, in passes of the greedy rewriter. It isn't begun with less time left."""
SEARCH_SHARE, SATURATION_SHARE = 0.25, 0.2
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
        start, roots = time.monotonic(), signless(program.outputs)
        plain, prepared = (
            program.with_outputs(typed(rewriter.run(roots), [x.type for x in program.outputs]))
            for rewriter in (self._equalities, self.simplify)
        )
        pace = (time.monotonic() - start) / 2 / max(_length(program), SMALL_PROBLEM)
        # A round repeats the plain rewriting, and keeps the style of the program that it starts from.
        best = min(program, prepared, key=_length) if _length(prepared) < _length(plain) else program
        for each in [effort_named(effort.builds_on), effort] if effort.builds_on else [effort]:
            for _ in range(1 + each.iterations // 2):
                length = _length(best)
                if not length or (
                    deadline and time.monotonic() + PASSES_PER_ROUND * length * pace > deadline
                ):
                    break
                best = min(best, self._round(best, each, deadline), key=_length)
                if length - _length(best) <= (length // LEAST_GAIN if length > each.spare_nodes else 0):
                    break
        return min(best, plain, key=_length)

    def _round(self, program: Program, effort: Effort, deadline: float | None) -> Program:
        roots, done = signless(program.outputs), dict[Expr, Expr]()
        rewritten = self._equalities.run(roots, done=done)
        steps = [Step(GREEDY, before, after) for before, after in done.items() if before is not after]
        if self._is_symbolic:
            search = Search(max(effort.spare_nodes, MIN_SPARE_WORK), _share(SEARCH_SHARE, deadline))
            steps += search.equalities(rewritten)
        graph, classes = seeded(roots, steps)
        if deadline is not None and time.monotonic() > deadline:
            return program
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
