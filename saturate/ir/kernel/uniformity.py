"""Which values are the same in all lanes of a wave. Only costs depend on the answer, and no result."""

from collections.abc import Iterable
from itertools import takewhile

from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Kernel


class Uniformity:
    """`value in uniformity` says whether it is uniform."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._per_lane = kernel, set[Expr]()
        self._known: dict[Expr, bool] = {}
        count = -1
        while count < len(self._per_lane):  # what comes back around a loop may spoil its phis
            count, self._known = len(self._per_lane), {}
            for label in kernel.flow.order:
                self._visit(label)

    def __contains__(self, value: object) -> bool:
        assert isinstance(value, Expr)
        known = self._known
        for node in () if value in known else postorder([value], known):
            known[node] = node not in self._per_lane and all(map(known.__getitem__, node.args))
        return known[value]

    def _all(self, values: Iterable[Expr | None]) -> bool:
        return all(value is None or value in self for value in values)

    def _visit(self, label: str) -> None:
        kernel, flow = self._kernel, self._kernel.flow
        block = kernel.blocks[label]
        sources = [x for x in flow.predecessors[label] if flow.rank[x] < flow.rank[label]]
        deciders = [flow.parents[label]] if sources[1:] and block.phis else []
        for source in sources if deciders else ():
            deciders += takewhile(deciders[0].__ne__, flow.dominators(source))
        arrive_together = self._all(kernel.blocks[x].exit.operand for x in deciders)
        for phi in block.phis:
            if not (arrive_together and self._all(x for value in phi.incoming.values() for x in value.parts)):
                self._per_lane.add(phi.leaf)
        for effect in block.effects:
            if effect.lanes == "differ" or (effect.lanes != "same" and not self._all(effect.uses)):
                self._per_lane.update(effect.results)
