"""Local search: single changes first, then kicks that each end with a repair of their surroundings."""

from random import Random

from extract.costs import Costs, Mix
from extract.limits import Budget
from extract.selection import Selection
from extract.space import Choices, Space

MAX_REPAIRS = 8
MAX_RIPPED_USERS = 6
UPHILL_CHANCE = 0.05


class Search:
    """Improves a choice for `space`. The seed is fixed, so runs repeat."""

    def __init__(self, space: Space, costs: Costs, start: Choices, mix: Mix, budget: Budget) -> None:
        self._balanced = costs.weights(mix)
        self._space, self._costs, self._budget = space, costs, budget
        self._random = Random(0)
        self._now = Selection(space, costs, start, budget, self._random)
        self._open = [eclass for eclass in reversed(space.classes) if len(space.members[eclass]) > 1]
        self._best = self._now.choice.copy()
        self.score = costs.score(self._now.total)
        self._round: list[int] = []  # the classes yet to be kicked in this round
        self._idle_rounds = 0

    def best(self) -> Choices:
        return self._space.reached(self._best)

    def descend(self, reserve: float) -> None:
        """Takes single changes that pay, until there is none."""
        now, costs = self._now, self._costs
        before = None
        while before != self.score:
            before = self.score
            weights = costs.weights(costs.only_busiest(now.total))
            for eclass in self._open:
                if not now.references[eclass]:
                    continue
                if not self._budget.above(reserve):
                    break
                if change := now.cheapest_change(eclass, weights, 0.0):
                    now.apply(eclass, change)
                    if (score := costs.score(now.total)) <= self.score:
                        self.score = score
                        now.commit()
                    else:
                        now.undo()
                    weights = costs.weights(costs.only_busiest(now.total))
        self._best = now.choice.copy()

    def explore(self, reserve: float, patience: int) -> None:
        """Kicks each live class in turn, until `patience` such rounds in a row have brought nothing.

        A later call goes on where this one stopped, as if there had been no break.
        """
        now, costs, random = self._now, self._costs, self._random.random
        score = costs.score(now.total)
        while self._idle_rounds < patience and self._budget.above(reserve):
            if not self._round:
                self._round = [eclass for eclass in self._open if now.references[eclass]]
                self._random.shuffle(self._round)
                self._budget.steps -= len(self._round) + len(self._open) // 8
                self._idle_rounds += 1
                continue
            eclass = self._round.pop()
            if not now.references[eclass]:
                continue
            # Staying within one node of the record keeps a large graph from drifting uphill everywhere.
            ceiling = self.score[0] + max(costs.units[now.choice[eclass]])
            if self._kick(eclass):
                after = costs.score(now.total)
                if after <= score or (after[0] <= ceiling and random() < UPHILL_CHANCE):
                    now.commit()
                    score = after
            now.undo()
            if score < self.score:
                self.score, self._best, self._idle_rounds = score, now.choice.copy(), 0

    def _kick(self, eclass: int) -> bool:
        """Forces a change at a live class, or rips out one of its children. False if nothing came of it."""
        now, space, random = self._now, self._space, self._random.random
        self._budget.steps -= 12
        weights = self._balanced
        if len(self._costs.resources) > 1 and random() < 0.5:
            weights = self._costs.weights(self._costs.only_busiest(now.total))
        node = now.choice[eclass]
        tops, banned = [eclass], -1
        if space.children[node] and random() < 0.5:
            banned = self._random.choice(space.children[node])
            if now.references[banned] <= MAX_RIPPED_USERS:
                tops = self._live_users(banned)
                self._random.shuffle(tops)

        touched: list[int] = []
        for top in tops:
            if now.references[top]:
                old = now.choice[top]
                typical = max(weights[old], weights[self._random.choice(space.members[top])])
                change = now.cheapest_change(top, weights, typical * (0.1 + 2 * random() ** 2), banned)
                if not change:
                    return False
                touched += [child for child in now.apply(top, change) if child in change]
                touched += space.children[old]
        self._repair(touched, tops, weights, banned)
        return True

    def _repair(self, touched: list[int], kicked: list[int], weights: list[float], banned: int) -> None:
        """Lets others share a class that has just come to life, or let go of one that few still use."""
        now, space = self._now, self._space
        references, tried, left = now.references, set(kicked), MAX_REPAIRS
        for shared in touched:
            if references[shared] != 1:
                continue
            self._budget.steps -= 2 + len(space.users[shared]) // 3
            for user in space.users[shared]:
                top = space.eclass[user]
                if references[top] and top not in tried and len(space.members[top]) > 1:
                    tried.add(top)
                    old = now.choice[top]
                    if change := now.cheapest_change(top, weights, -1e-9 * weights[old], banned):
                        touched += [child for child in now.apply(top, change) if child in change]
                        touched += space.children[old]
                    if not (left := left - 1):
                        return

    def _live_users(self, eclass: int) -> list[int]:
        now, space = self._now, self._space
        self._budget.steps -= len(space.users[eclass]) // 3
        return [
            parent
            for user in space.users[eclass]
            if now.references[parent := space.eclass[user]] and now.choice[parent] == user
        ]
