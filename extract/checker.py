"""The judge of a choice. It shares no code with the extractors."""

import graphlib
import math
from collections.abc import Mapping

from extract.graph import ExtractionError, Graph


def check(graph: Graph, choices: Mapping[int, int]) -> tuple[float, ...]:
    """The use of each resource. Raises ExtractionError unless `choices` cover the roots without a cycle."""
    children: dict[int, tuple[int, ...]] = {}
    waiting = list(graph.roots)
    while waiting:
        eclass = waiting.pop()
        if eclass in children:
            continue
        if eclass not in choices:
            raise ExtractionError(f"class {eclass} is needed, but has no choice")
        index = choices[eclass]
        if not 0 <= index < len(graph.nodes) or graph.nodes[index].eclass != eclass:
            raise ExtractionError(f"node {index} is not in class {eclass}")
        if math.inf in graph.nodes[index].cost:
            raise ExtractionError(f"node {index} has infinite cost")
        children[eclass] = graph.nodes[index].children
        waiting += children[eclass]
    try:
        graphlib.TopologicalSorter(children).prepare()
    except graphlib.CycleError as error:
        raise ExtractionError(f"the choices form a cycle through class {error.args[1][0]}") from None
    costs = [graph.nodes[choices[eclass]].cost for eclass in children]
    return tuple(math.fsum(cost[resource] for cost in costs) for resource in range(graph.resource_count))
