"""Shrinks a problem and keeps a choice of least cost and paid count.

A choice for the pruned space, laid over the problem's cheapest trees, is a choice for the whole graph
with the same score.
"""

from operator import le

from extract.costs import Costs
from extract.limits import Budget
from extract.problem import Problem
from extract.space import Space

MAX_BITSET_CLASSES = 30_000  # the sets of needed classes take memory quadratic in this
MAX_RIVALS = 24  # a node is compared with this many others, so that huge classes take linear time
MAX_SWEEPS = 12
MAX_ROUNDS = 4
STEPS_PER_NODE = 10


def prune(problem: Problem, budget: Budget) -> Space:
    """Each round can open the way for the next, as a class with fewer nodes has more sure needs."""
    space = _without_trivial(problem)
    order = list(problem.trees)
    for _ in range(MAX_ROUNDS):
        order = [eclass for eclass in order if eclass in space.users]
        before = len(space.nodes)
        budget.steps -= STEPS_PER_NODE * len(space.nodes)
        if len(order) > MAX_BITSET_CLASSES or not (needs := _needs(space, order, budget)):
            break
        space = _without_dominated(_with_forced_roots(space, order, needs), order, needs, problem.costs)
        if len(space.nodes) > 0.97 * before or not budget.above(4 * STEPS_PER_NODE * before):
            break
    return space


def _without_trivial(problem: Problem) -> Space:
    """Drops nodes with no term and classes with a free one, and skips classes that only rename another."""
    space, packed = problem.space, problem.costs.packed
    feasible = set(problem.trees)
    members = space.members
    if len(feasible) < len(space.classes):
        members = {
            eclass: [node for node in members[eclass] if feasible.issuperset(space.children[node])]
            for eclass in problem.trees
        }
    stands_for: dict[int, int] = {}  # free classes are absent
    for eclass, node in problem.trees.items():
        if not packed[node]:
            paid = {stands_for[child] for child in space.children[node] if child in stands_for}
            if not paid:
                continue
            if len(paid) == len(members[eclass]) == 1:
                stands_for[eclass] = paid.pop()
                continue
        stands_for[eclass] = eclass

    children, nodes = list(space.children), []
    for eclass, target in stands_for.items():
        if eclass == target:
            for node in members[eclass]:
                below = {stands_for[child] for child in children[node] if child in stands_for}
                if eclass not in below:
                    children[node] = tuple(below)
                    nodes.append(node)
    roots = [stands_for[root] for root in space.roots if root in stands_for]
    return Space(space.class_count, space.eclass, children, nodes, roots)


def _needs(space: Space, order: list[int], budget: Budget) -> dict[int, int] | None:
    """For each class, the classes in every one of its terms, as bits by position in `order`.

    The sets shrink from "all" to a fixed point and are wrong before it, so giving up returns None.
    """
    needs = dict.fromkeys(order, -1)
    stale = set(order)
    for _ in range(MAX_SWEEPS):
        if budget.late:
            break
        for position, eclass in enumerate(order):
            if eclass not in stale:
                continue
            stale.remove(eclass)
            common = -1
            for node in space.members[eclass]:
                below = 0
                for child in space.children[node]:
                    below |= needs[child]
                common &= below
            if common >= 0 and (common := common | 1 << position) != needs[eclass]:
                needs[eclass] = common
                stale.update([space.eclass[user] for user in space.users[eclass]])
        if not stale:
            return needs
    return None


def _with_forced_roots(space: Space, order: list[int], needs: dict[int, int]) -> Space:
    """Makes roots of the classes in every choice. Edges to them matter only if they can close a cycle."""
    bits = 0
    for root in space.roots:
        bits |= needs[root]
    roots = [eclass for eclass, bit in zip(order, reversed(f"{bits:b}"), strict=False) if bit == "1"]
    if len(roots) == len(space.roots) and not any(space.users[root] for root in roots):
        return space
    children, component = list(space.children), space.component
    for root in roots:
        for user in space.users[root]:
            if component[space.eclass[user]] != component[root]:
                children[user] = tuple([child for child in children[user] if child != root])
    return Space(space.class_count, space.eclass, children, space.nodes, roots)


def _without_dominated(space: Space, order: list[int], needs: dict[int, int], costs: Costs) -> Space:
    """Drops a node that needs its own class, or that costs and needs all that another in its class does."""
    kept: list[int] = []
    weights, units = costs.weights(), costs.units
    for position, eclass in enumerate(order):
        members = space.members[eclass]
        if len(members) == 1:
            kept += members
            continue
        candidates = []
        for node in members:
            below = 0
            for child in space.children[node]:
                below |= needs[child]
            if not below >> position & 1:
                candidates.append((weights[node], below.bit_count(), node, below))
        rivals: list[tuple[int, int]] = []
        for _, _, node, below in sorted(candidates):
            for rival, rival_below in rivals:
                if rival_below & below == rival_below and all(map(le, units[rival], units[node])):
                    break
            else:
                kept.append(node)
                if len(rivals) < MAX_RIVALS:
                    rivals.append((node, below))
    return space if len(kept) == len(space.nodes) else space.restricted(kept)
