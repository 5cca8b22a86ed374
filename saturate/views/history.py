"""The e-graph as it stood after an iteration."""

from collections import defaultdict
from collections.abc import Iterable

from saturate.egraph.graph import Node
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode
from saturate.passes.driver import Search

type Key = tuple[Opcode, tuple[int, ...]]


def key_of(op: Opcode, args: Iterable[int]) -> Key:
    """The same for two nodes that differ only in the order of commuting operands."""
    args = tuple(args)
    return op, (*sorted(args[:2]), *args[2:]) if op.commutative else args


def last_iteration(search: Search) -> int:
    return max(len(search.stats.iterations) - 1, 0)


class Snapshot:
    """The last iteration includes what the search by behaviour added after it."""

    def __init__(self, search: Search, iteration: int) -> None:
        self.iteration, self.is_last = iteration, iteration == last_iteration(search)
        mark = search.graph.mark(search.roots) if self.is_last else search.graph.marks[iteration]
        self.graph = graph = search.graph.as_of(mark)
        self.roots = list(mark.roots)
        self.search = search._replace(
            graph=graph, roots=self.roots, tiles=search.tiles if self.is_last else ()
        )

        self.nodes: dict[int, list[Node]] = defaultdict(list)
        seen: set[tuple[int, Key]] = set()
        for op, args, eclass, cause in graph.nodes:
            node = Node(op, tuple(map(graph.find, args)), graph.find(eclass), cause)
            if (key := (node.eclass, key_of(op, node.args))) not in seen:
                seen.add(key)
                self.nodes[node.eclass].append(node)

        # Selection adds constants for operands that it works out. They are numbered after all that grew.
        newest = max(
            [-1, *self.roots, *(node.eclass for node in graph.nodes), *(x.second for x in graph.merges)]
        )
        self.leaves: dict[int, list[Expr]] = defaultdict(list)
        for leaf, eclass in graph.leaves:
            if eclass <= newest:
                self.leaves[graph.find(eclass)].append(leaf)

        self.classes = sorted({*self.leaves, *self.nodes})
        self.node_count = len(seen) + sum(map(len, self.leaves.values()))

    def constant(self, eclass: int) -> Expr | None:
        return next((leaf for leaf in self.leaves.get(eclass, ()) if leaf.bits is not None), None)

    def leaf(self, eclass: int) -> Expr | None:
        """The constant or else the input that the class is equal to, if any."""
        constant = self.constant(eclass)
        return next(iter(self.leaves.get(eclass, ())), None) if constant is None else constant
