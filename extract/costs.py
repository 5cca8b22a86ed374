"""Node costs in the forms that the extractors compute with."""

import math
from collections.abc import Iterable
from fractions import Fraction
from operator import mul

from extract.graph import Graph

type Score = tuple[int, int]
"""The use of the busiest resource in units, then the count of paid nodes. Less is better."""

type Mix = tuple[int, ...]
"""A share of `PARTS` for each resource. The mean by any mix is at most the maximum."""

PARTS = 12


class Costs:
    """Costs as whole multiples of one unit, so that sums, comparisons and bounds are exact."""

    def __init__(self, graph: Graph) -> None:
        self.resources = range(graph.resource_count)
        self._of_node = [node.cost for node in graph.nodes]
        self._distinct = set(self._of_node)
        finite = {use for cost in self._distinct for use in cost if 0 < use < math.inf}
        self._least = float(min(finite, default=1))
        self._weights: dict[Mix | None, list[float]] = {}

        # Read as decimals, 0.1 and 0.001 have the unit 1/1000 instead of a tiny power of two.
        decimals = {use: Fraction(repr(float(use))) for use in finite}
        self.unit = Fraction(
            math.gcd(*(decimal.numerator for decimal in decimals.values())) or 1,
            math.lcm(*(decimal.denominator for decimal in decimals.values())),
        )
        whole = {use: decimal // self.unit for use, decimal in decimals.items()}
        units = {cost: tuple(whole.get(use, 0) for use in cost) for cost in self._distinct}
        self.units = [units[cost] for cost in self._of_node]

        # A field for the paid count and one for each resource: a single addition updates them all.
        width = (max(whole.values(), default=1) * (graph.class_count + 1)).bit_length()
        self._mask = (1 << width) - 1
        self._shifts = [width * (resource + 1) for resource in self.resources]
        packed = {
            cost: any(uses) + sum(use << shift for use, shift in zip(uses, self._shifts, strict=True))
            for cost, uses in units.items()
        }
        self.packed = [packed[cost] for cost in self._of_node]

    def total(self, nodes: Iterable[int]) -> int:
        """The packed sum over nodes of different classes."""
        return sum(map(self.packed.__getitem__, nodes))

    def usage(self, total: int) -> list[int]:
        return [total >> shift & self._mask for shift in self._shifts]

    def score(self, total: int) -> Score:
        return max(self.usage(total)), total & self._mask

    def only(self, resource: int) -> Mix:
        return tuple([PARTS * (other == resource) for other in self.resources])

    def only_busiest(self, total: int) -> Mix:
        usage = self.usage(total)
        return self.only(usage.index(max(usage)))

    def weights(self, mix: Mix | None = None) -> list[float]:
        """One number a node to steer heuristics: the plain sum, or by `mix`. It is 0 only for free nodes."""
        if len(self.resources) == 1:
            mix = None
        if mix not in self._weights:
            shares = [share / PARTS + 1 / 64 for share in mix] if mix else [1.0] * len(self.resources)
            tie_break = self._least / 1024
            weight = {cost: sum(map(mul, cost, shares)) + any(cost) * tie_break for cost in self._distinct}
            self._weights[mix] = [weight[cost] for cost in self._of_node]
        return self._weights[mix]
