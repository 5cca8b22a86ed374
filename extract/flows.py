"""A first choice in which the users of a class share its cost, as area flow does in logic synthesis.

Trees miss a node that pays only if several take it at once, such as one instruction for two halves.
"""

import math
from collections.abc import Sequence
from itertools import islice

from extract.space import Choices, Space

MAX_VIEWS = 6


def _sharers(space: Space, used: Choices, eclass: int) -> int:
    """The used classes that use it, or else those that could, also through nodes with no other operand."""
    if eclass in used:
        return sum(used.get(space.eclass[user]) == user for user in space.users[eclass])
    below, tops = [eclass], set[int]()
    for each in islice(below, MAX_VIEWS):
        for user in space.users[each]:
            if (top := space.eclass[user]) in used:
                tops.add(top)
            elif len(space.children[user]) == 1 and top not in below:
                below.append(top)
    return len(tops)


def cheapest_flows(space: Space, weights: Sequence[float], used: Choices) -> Choices | None:
    """`used` is an earlier choice, which says how many share a class. None if cycles are in the way."""
    flows, choices = dict[int, float](), dict[int, int]()
    stack = space.roots[::-1]
    while stack:
        top = stack.pop()
        if top < 0:
            flow, node = min(
                (weights[node] + sum(map(flows.__getitem__, space.children[node])), node)
                for node in space.members[~top]
            )
            if flow < math.inf:
                flows[~top], choices[~top] = flow / max(_sharers(space, used, ~top), 1), node
        elif top not in flows:
            flows[top] = math.inf  # for the classes below it, which keeps the choice free of cycles
            stack += [~top] if space.members[top] else []
            stack += [child for node in space.members[top] for child in space.children[node]]
    return space.reached(choices) if all(root in choices for root in space.roots) else None
