"""A valid choice that can be edited in place, with reference counts to price each edit."""

import math
from random import Random

from extract.costs import Costs
from extract.limits import Budget
from extract.space import Choices, Space

# These keep the time of one edit, and the depth of its calls, independent of the graph's size.
MAX_RELEASED = 48
MAX_NEW_DEPTH = 16
MAX_STEPS = 2000


class Selection:
    """A class is live while it has references. `choice` means nothing for the others."""

    def __init__(self, space: Space, costs: Costs, choices: Choices, budget: Budget, random: Random) -> None:
        self.choice = [-1] * space.class_count
        self.references = [0] * space.class_count
        self.total = 0
        self._space, self._packed, self._budget, self._random = space, costs.packed, budget, random
        self._journal: list[tuple[int, Choices]] = []
        for eclass, node in choices.items():
            self.choice[eclass] = node
        self._acquire(space.roots.copy())

    def cheapest_change(self, top: int, weights: list[float], slack: float, banned: int = -1) -> Choices:
        """Another node for the live class `top`, and nodes for the classes that it brings to life.

        Live classes are free, save those that only `top` keeps alive. The change closes no cycle, does
        not add a use of `banned` and adds less than `slack` in weight. It is empty if none was found.
        """
        choice, references, random = self.choice, self.references, self._random.random
        members, children, component = self._space.members, self._space.children, self._space.component
        current, cycle = choice[top], component[top]

        released, saved = list(children[current]), weights[current]
        for eclass in released:
            references[eclass] -= 1
            if not references[eclass]:
                saved += weights[choice[eclass]]
                if len(released) < MAX_RELEASED:
                    released += children[choice[eclass]]

        change: Choices = {}
        known = {banned: math.inf}  # what a class adds
        failed: dict[int, float] = {}  # a limit that the class cannot stay under
        above_top = {top: True}
        steps = 0

        def added_weight(eclass: int, limit: float, depth: int) -> float:
            nonlocal steps
            if depth > MAX_NEW_DEPTH or steps > MAX_STEPS:
                return math.inf
            known[eclass] = math.inf  # while open, so that nothing below leads back here
            options, best = members[eclass], -1
            steps += 5 + len(options)
            first = int(random() * len(options))  # the first of equals wins, so vary it
            for node in options[first:] + options[:first]:
                weight = weights[node]
                if weight >= limit or node == current:
                    continue
                for child in children[node]:
                    if child in known:
                        weight += known[child]
                    elif references[child]:
                        if component[child] == cycle and self._leads_to(child, top, above_top):
                            break
                        continue
                    elif failed.get(child, 0) >= limit - weight:
                        break
                    else:
                        weight += added_weight(child, limit - weight, depth + 1)
                    if weight >= limit:
                        break
                else:
                    best, limit = node, weight
            if best < 0:
                del known[eclass]
                failed[eclass] = limit
                return math.inf
            change[eclass], known[eclass] = best, limit
            return limit

        added_weight(top, saved + slack, 0)
        for eclass in released:
            references[eclass] += 1
        self._budget.steps -= 12 + steps + len(released)
        return change if top in change else {}

    def apply(self, top: int, change: Choices) -> list[int]:
        """Returns the classes that gained a reference."""
        self._journal.append((top, {eclass: self.choice[eclass] for eclass in change}))
        return self._assign(top, change)

    def commit(self) -> None:
        self._journal.clear()

    def undo(self) -> None:
        """Takes back all changes since the last commit."""
        while self._journal:
            self._assign(*self._journal.pop())

    def _leads_to(self, start: int, top: int, verdicts: dict[int, bool]) -> bool:
        """Whether the live class `start` depends on `top`. `verdicts` holds the answers so far."""
        children, component = self._space.children, self._space.component
        path = [] if start in verdicts else [start]
        while path:
            self._budget.steps -= 2
            for child in children[self.choice[path[-1]]]:
                if component[child] != component[top]:
                    continue
                if child not in verdicts:
                    path.append(child)
                    break
                if verdicts[child]:
                    verdicts.update(dict.fromkeys(path, True))
                    return True
            else:
                verdicts[path.pop()] = False
        return verdicts[start]

    def _assign(self, top: int, change: Choices) -> list[int]:
        choice, references, children = self.choice, self.references, self._space.children
        self.total += self._packed[change[top]] - self._packed[choice[top]]
        released = list(children[choice[top]])
        for eclass in released:
            references[eclass] -= 1
            if not references[eclass]:
                self.total -= self._packed[choice[eclass]]
                released += children[choice[eclass]]
        for eclass, node in change.items():
            choice[eclass] = node
        acquired = self._acquire(list(children[choice[top]]))
        self._budget.steps -= 8 + len(released) + len(acquired)
        return acquired

    def _acquire(self, classes: list[int]) -> list[int]:
        for eclass in classes:
            self.references[eclass] += 1
            if self.references[eclass] == 1:
                self.total += self._packed[self.choice[eclass]]
                classes += self._space.children[self.choice[eclass]]
        return classes
