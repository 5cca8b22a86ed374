"""The extractors by name."""

from typing import Protocol

from extract.exact import exact
from extract.graph import Extraction, Graph
from extract.greedy import greedy
from extract.limits import Limits
from extract.tree import tree


class Extractor(Protocol):
    def __call__(self, graph: Graph, limits: Limits = ...) -> Extraction: ...


EXTRACTORS: dict[str, Extractor] = {"tree": tree, "greedy": greedy, "exact": exact}
