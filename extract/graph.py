"""What extractors take and what they return."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

MAX_COST = 1e290  # leaves room to add costs up without overflow


class ExtractionError(ValueError):
    """A graph, file or choice that cannot be used. The message names the place and the cause."""


class NoChoiceError(ExtractionError):
    """Every term of a root is cyclic, or needs a class that has no usable node."""

    def __init__(self, root: int | str) -> None:
        super().__init__(root)
        self.root = root

    def __str__(self) -> str:
        return f"root class {self.root!r} has no acyclic choice of nodes"


class Node(NamedTuple):
    """One way to compute a class. `cost` is its use of each resource; infinity forbids the node."""

    eclass: int
    children: tuple[int, ...]
    cost: tuple[float, ...]


class Graph:
    """An e-graph whose classes are numbered from 0. A class may have no node, or only cyclic ones."""

    def __init__(self, nodes: Sequence[Node], roots: Sequence[int]) -> None:
        self.nodes = tuple(nodes)
        self.roots = tuple(roots)
        self.resource_count = len(self.nodes[0].cost) if self.nodes else 1

        classes = {child for node in self.nodes for child in node.children}
        classes.update([node.eclass for node in self.nodes], self.roots)
        if min(classes, default=0) < 0:
            raise ExtractionError(f"class {min(classes)}: classes are numbered from 0")
        self.class_count = max(classes, default=-1) + 1

        for cost, index in {node.cost: index for index, node in enumerate(self.nodes)}.items():
            if fault := cost_fault(cost, self.resource_count):
                raise ExtractionError(f"node {index}: {fault}")


def cost_fault(cost: tuple[object, ...], resource_count: int) -> str | None:
    """Why `cost` is not a valid cost, or None if it is."""
    if not cost:
        return "cost names no resource"
    if len(cost) != resource_count:
        return f"cost has length {len(cost)}, but the first node's has length {resource_count}"
    for use in cost:
        if not (isinstance(use, Real) and (use == math.inf or 0 <= use <= MAX_COST)):  # type: ignore[operator]
            return f"cost must be a number from 0 to {MAX_COST:g}, or infinity, not {use!r}"
    return None


@dataclass(frozen=True)
class Extraction:
    """One node for each class that the roots reach."""

    choices: dict[int, int]
    """Class to index in `Graph.nodes`, children before parents."""
    cost: float
    """The largest entry of `usage`."""
    usage: tuple[float, ...]
    """The use of each resource, with every chosen node paid once."""
    lower_bound: float
    """No choice in this graph costs less."""
    stop_reason: str
    """`optimal`, `heuristic`, `work_limit` or `time_limit`."""
