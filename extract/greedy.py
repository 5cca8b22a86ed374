"""Greedy DAG extraction with local improvement. It needs no solver."""

from extract.balance import balance
from extract.flows import cheapest_flows
from extract.graph import Extraction, Graph
from extract.incumbent import Incumbent, Start
from extract.limits import DEFAULT_LIMITS, Budget, Limits
from extract.problem import Problem
from extract.prune import prune
from extract.search import Search

SETUP_STEPS_PER_NODE, FLOW_STEPS_PER_NODE = 6, 2
DESCENT_STEPS_PER_NODE = 12  # granted even when the work is spent, so that large graphs still gain
PATIENCE = 150


def greedy(graph: Graph, limits: Limits = DEFAULT_LIMITS, start: Start = None) -> Extraction:
    """Never worse than `tree` or `start`. Stops early at a proved optimum, or when kicks stop paying."""
    return _greedy(Problem(graph), limits, start)


def quick(graph: Graph, limits: Limits = DEFAULT_LIMITS) -> Extraction:
    """`tree`, unless shared values build on each other, which misleads it. Then `greedy`."""
    problem = Problem(graph)
    return (
        _greedy(problem, limits, None)
        if problem.is_chained
        else problem.result(problem.first, 0, "heuristic")
    )


def _greedy(problem: Problem, limits: Limits, start: Start) -> Extraction:
    run = GreedyRun(problem, limits, start)
    run.explore()
    return run.best.result("time_limit" if run.budget.late else "heuristic")


class GreedyRun:
    """Takes half of the work, so that `exact` can contain the whole run and give the solver the rest."""

    def __init__(self, problem: Problem, limits: Limits, start: Start) -> None:
        self.budget = budget = Budget(limits.work / 2, limits.seconds)
        budget.steps -= SETUP_STEPS_PER_NODE * len(problem.graph.nodes)
        space = prune(problem, budget)
        self.best = best = Incumbent(problem, space, start)
        self._search: Search | None = None
        if budget.late:
            return

        mix, first = balance(problem, space, budget)
        if best.score <= problem.score(first):
            first = min(best.in_space(), first, key=problem.score)
        if len(problem.costs.resources) == 1:  # with several, it spoils the balance that was just found
            budget.steps -= FLOW_STEPS_PER_NODE * len(space.nodes)
            shared = cheapest_flows(space, problem.costs.weights(mix), first)
            first = min(first, shared or first, key=problem.score)
        allowance = DESCENT_STEPS_PER_NODE * len(space.nodes)
        self._search = Search(space, problem.costs, first, mix, budget)
        self._search.descend(min(0, budget.steps - allowance))
        best.offer(self._search.best())
        best.raise_bound(mix, budget, budget.steps * 0.7)

    def explore(self, reserve: float = 0, patience: int = PATIENCE) -> None:
        if self._search and not self.best.settled and self.budget.above(reserve):
            self._search.explore(reserve, patience)
            self.best.offer(self._search.best())
