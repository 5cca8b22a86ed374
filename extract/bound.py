"""A lower bound by dual ascent, with no solver.

Take a zone: any set of classes that holds a root. In an acyclic choice, the lowest chosen node of the
zone has no child in it. So one of the zone's exits, the nodes with no child in the zone, is paid for.
The cheapest exit's price goes to the bound and comes off all exits, and the argument repeats.
"""

from collections.abc import Iterable
from heapq import heappop, heappush

from extract.limits import Budget
from extract.space import Space


def ascend(space: Space, prices: list[int], order: Iterable[int], budget: Budget, reserve: float) -> int:
    """A bound on the summed prices, valid whenever the budget ends. `order` has cheap classes first."""
    ascent = _Ascent(space, prices, order)
    ascent.run(budget, reserve)
    return ascent.bound


class _Ascent:
    """Every choice costs at least `bound` plus the `remaining` prices of its nodes."""

    def __init__(self, space: Space, prices: list[int], order: Iterable[int]) -> None:
        self.bound = 0
        self.remaining = prices.copy()
        self._space = space
        self._position = {eclass: position for position, eclass in enumerate(order)}
        self._free: set[int] = set()  # the classes that have a term with no price remaining
        self._unfree_children = list(map(len, space.children))

    def run(self, budget: Budget, reserve: float) -> None:
        for root in self._space.roots:  # zones of one class come first: much of the bound, at no expense
            least = min(self.remaining[node] for node in self._space.members[root])
            self.bound += least
            for node in self._space.members[root]:
                self.remaining[node] -= least
        waiting = sorted(self._space.roots, key=self._position.__getitem__, reverse=True)
        while waiting and budget.above(reserve):
            if waiting[-1] in self._free:
                waiting.pop()
            else:
                budget.steps -= self._grow_zone(waiting[-1])

    def _grow_zone(self, root: int) -> int:
        """Grows a zone through exits that are paid off, until one completes a term. Returns the steps."""
        space, remaining, children = self._space, self.remaining, self._space.children
        zone: set[int] = set()
        exits: dict[int, int] = {}  # node to the level at which it is paid off
        heap: list[tuple[int, int, int]] = []
        level, entering, steps = 0, root, 0
        while True:
            zone.add(entering)
            for user in space.users[entering]:
                if user in exits:
                    remaining[user] = exits.pop(user) - level
            for node in space.members[entering]:
                if zone.isdisjoint(children[node]):
                    exits[node] = level + remaining[node]
                    heappush(heap, (exits[node], self._unfree_children[node], node))
            steps += 10 + 2 * len(space.members[entering]) + len(space.users[entering]) // 4
            level, unfree, node = heappop(heap)
            while node not in exits:
                level, unfree, node = heappop(heap)
            if not unfree:
                break
            unpaid = [child for child in children[node] if child not in self._free]
            entering = max(unpaid, key=self._position.__getitem__)
        for other, paid_off in exits.items():
            remaining[other] = paid_off - level
        self.bound += level
        self._set_free(space.eclass[node])
        return steps

    def _set_free(self, first: int) -> None:
        freed = [first]
        for eclass in freed:
            if eclass not in self._free:
                self._free.add(eclass)
                for user in self._space.users[eclass]:
                    self._unfree_children[user] -= 1
                    if not self._unfree_children[user] and not self.remaining[user]:
                        freed.append(self._space.eclass[user])
