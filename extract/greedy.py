"""Greedy DAG extraction with local improvement. It needs no solver."""

from extract.graph import Extraction, Graph
from extract.incumbent import Incumbent, Start
from extract.limits import DEFAULT_LIMITS, Budget, Limits
from extract.problem import Problem
from extract.prune import prune
from extract.search import Search

DESCENT_STEPS_PER_NODE = 12  # granted even when the work is spent, so that large graphs still gain


def greedy(graph: Graph, limits: Limits = DEFAULT_LIMITS, start: Start = None) -> Extraction:
    """Never worse than `tree` or `start`. Stops early at a proved optimum, or when kicks stop paying."""
    budget = Budget(limits)
    return improve(graph, budget, start).result("time_limit" if budget.late else "heuristic")


def improve(graph: Graph, budget: Budget, start: Start) -> Incumbent:
    problem = Problem(graph)
    costs = problem.costs
    budget.steps -= 20 * len(graph.nodes)
    space = prune(problem, budget, rounds=1 if budget.steps < 200 * len(graph.nodes) else 4)
    best = Incumbent(problem, space, start)
    if budget.late:
        return best

    weights = costs.weights(costs.busiest(costs.total(best.choices.values())))
    first = min(space.reached(space.cheapest_trees(weights)), best.in_space(), key=problem.score)
    allowance = DESCENT_STEPS_PER_NODE * len(space.nodes)
    search = Search(space, costs, first, budget)
    search.descend(min(0, budget.steps - allowance))
    best.offer(search.best())
    best.raise_bound(budget, budget.steps - max(allowance / 2, budget.steps / 3))
    if not best.settled:
        search.explore(0, patience=100)
        best.offer(search.best())
    return best
