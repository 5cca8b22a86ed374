"""The order, dominators and loops of a graph of blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx


@dataclass(eq=False)
class Loop:
    header: str
    latches: list[str]
    """The blocks that go back to the header."""
    blocks: set[str]
    outer: Loop | None


class Flow:
    """Only the blocks that the first one reaches count."""

    def __init__(self, successors: Mapping[str, Sequence[str]]) -> None:
        self.entry = next(iter(successors))
        # Backwards, so that the order below has a branch's first target first.
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_nodes_from(successors)
        self._graph.add_edges_from((x, to) for x, targets in successors.items() for to in reversed(targets))
        self.order: list[str] = list(nx.dfs_postorder_nodes(self._graph, self.entry))[::-1]
        """Each block comes before its successors, but for the way back to a loop's header."""
        self.rank = {label: rank for rank, label in enumerate(self.order)}
        self.predecessors: dict[str, list[str]] = {label: [] for label in self.order}
        for label in self.order:
            for target in dict.fromkeys(successors[label]):
                self.predecessors[target].append(label)

    @cached_property
    def parents(self) -> dict[str, str]:
        """Each block's immediate dominator. The entry has none."""
        found = nx.immediate_dominators(self._graph, self.entry)
        return {label: parent for label, parent in found.items() if label != self.entry}

    def dominators(self, label: str) -> Iterator[str]:
        """The block, and then those above it."""
        yield label
        while label != self.entry:
            yield (label := self.parents[label])

    def common_dominator(self, first: str, second: str) -> str:
        rank, parents = self.rank, self.parents
        while first != second:
            first, second = (
                (parents[first], second) if rank[first] > rank[second] else (first, parents[second])
            )
        return first

    def dominates(self, above: str, below: str) -> bool:
        return self.common_dominator(above, below) == above

    def _latches(self, header: str) -> list[str]:
        return [source for source in self.predecessors[header] if self.rank[source] >= self.rank[header]]

    @property
    def is_reducible(self) -> bool:
        """Whether each cycle is entered at one block."""
        return all(self.dominates(label, latch) for label in self.order for latch in self._latches(label))

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer ones first."""
        loops: list[Loop] = []
        for header in self.order:
            if latches := self._latches(header):
                blocks, waiting = {header}, list(latches)
                while waiting:
                    if (label := waiting.pop()) not in blocks:
                        blocks.add(label)
                        waiting += self.predecessors[label]
                outer = next((loop for loop in reversed(loops) if header in loop.blocks), None)
                loops.append(Loop(header, latches, blocks, outer))
        return loops

    @cached_property
    def innermost(self) -> dict[str, Loop]:
        return {label: loop for loop in self.loops for label in loop.blocks}

    def loops_around(self, label: str) -> Iterator[Loop]:
        loop = self.innermost.get(label)
        while loop:
            yield loop
            loop = loop.outer
