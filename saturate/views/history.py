"""The e-graph as it stood after an iteration, replayed from its log."""

from collections import defaultdict
from collections.abc import Iterable

from networkx.utils import UnionFind

from saturate.egraph.graph import Graph, Node
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode

type Key = tuple[Opcode, tuple[int, ...]]


def key_of(op: Opcode, args: Iterable[int]) -> Key:
    """The same for two nodes that differ only in the order of commuting operands."""
    args = tuple(args)
    return op, (*sorted(args[:2]), *args[2:]) if op.commutative else args


class Snapshot:
    """As in the graph, a class goes by the least number that was merged into it."""

    def __init__(self, graph: Graph, roots: list[int], iteration: int) -> None:
        nodes = [node for node in graph.nodes if node.cause.iteration <= iteration]
        merges = [merge for merge in graph.merges if merge.cause.iteration <= iteration]
        sets: UnionFind[int] = UnionFind()
        for merge in merges:
            sets.union(merge.first, merge.second)
        self._names: dict[int, int] = {}
        for members in sets.to_sets():
            self._names |= dict.fromkeys(members, min(members))
        self.graph, self.iteration, self.roots = graph, iteration, list(map(self.find, roots))

        # Leaves have no date, but classes are numbered in the order they were made.
        newest = max([*roots, *(node.eclass for node in nodes), *(merge.second for merge in merges)])
        self.leaves: dict[int, list[Expr]] = defaultdict(list)
        for leaf, eclass in graph.leaves:
            if eclass <= newest:
                self.leaves[self.find(eclass)].append(leaf)

        self.nodes: dict[int, list[Node]] = defaultdict(list)
        seen: set[tuple[int, Key]] = set()
        for op, args, eclass, cause in nodes:
            node = Node(op, tuple(map(self.find, args)), self.find(eclass), cause)
            if (key := (node.eclass, key_of(op, node.args))) not in seen:
                seen.add(key)
                self.nodes[node.eclass].append(node)

        self.classes = sorted({*self.leaves, *self.nodes})
        self.node_count = len(seen) + sum(map(len, self.leaves.values()))

    def find(self, eclass: int) -> int:
        return self._names.get(eclass, eclass)

    def constant(self, eclass: int) -> Expr | None:
        return next((leaf for leaf in self.leaves.get(eclass, ()) if leaf.bits is not None), None)

    def leaf(self, eclass: int) -> Expr | None:
        """The constant or else the input that the class is equal to, if any."""
        constant = self.constant(eclass)
        return next(iter(self.leaves.get(eclass, ())), None) if constant is None else constant
