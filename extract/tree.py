"""Tree extraction: quick, and blind to sharing."""

from extract.graph import Extraction, Graph
from extract.limits import DEFAULT_LIMITS, Limits
from extract.problem import Problem


def tree(graph: Graph, limits: Limits = DEFAULT_LIMITS) -> Extraction:
    """Gives each class its cheapest tree, with the resources added up. One pass, so `limits` never bind."""
    problem = Problem(graph)
    return problem.result(problem.first, 0, "heuristic")
