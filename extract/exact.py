"""Exact extraction on CP-SAT."""

from extract.graph import Extraction, Graph
from extract.greedy import improve
from extract.incumbent import Start
from extract.limits import DEFAULT_LIMITS, Budget, Limits
from extract.model import Model

PARAMETERS = "optimize_with_core: true linearization_level: 0"


def exact(graph: Graph, limits: Limits = DEFAULT_LIMITS, start: Start = None) -> Extraction:
    """Never worse than `greedy` or `start`."""
    budget = Budget(limits)
    best = improve(graph, budget, start)
    budget.steps = Budget(limits).steps
    if not best.settled and budget.above(0):
        from extract.solver import solve  # OR-Tools is slow to import

        model = Model(best, best.in_space())
        answer = solve(model.text(), PARAMETERS, budget, budget.work)
        if answer.values:
            best.offer(model.choices(answer.values))
        best.price_bound = max(best.price_bound, (answer.bound or 0) * model.grain)
    return best.result("time_limit" if budget.late else "work_limit")
