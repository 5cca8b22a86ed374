"""Spells e-classes as expressions, for the computed rewrites, which read those."""

import os
from collections import defaultdict
from collections.abc import Sequence

from extract.space import Space
from saturate.egraph.graph import Graph, Node
from saturate.ir.expr import Expr
from saturate.ir.signless import number, ordered

NOVELTY = 1 / 64
"""What a node of a later round weighs extra, so a class keeps its spelling until it has a shorter one."""
H = int(os.environ.get("H", 1))


def changed_terms(graph: Graph, roots: Sequence[int], iteration: int) -> list[Expr]:
    """The shortest spelling of each root, and beside it the forms that rules gave its parts in that round.

    The shortest is the most telling: it has `x % 7` where the class also holds `x - (x * m >> s) * 7`. What
    has not changed comes out as the same expression as before, which a computed rewrite skips.
    """
    nodes = graph.distinct_nodes()
    terms, chosen = _shortest(graph, nodes, roots)
    found, users = [terms[root] for root in roots], defaultdict[int, list[Node]](list)
    if H == 0:
        return found
    reached = list(dict.fromkeys(roots))
    for eclass in reached:
        for arg in dict.fromkeys(chosen[eclass].args) if eclass in chosen else ():
            reached += [] if arg in users else [arg]
            users[arg].append(chosen[eclass])
    needed = set(reached)
    kinds = {(node.eclass, node.op) for node in nodes if node.cause.iteration < iteration}
    for node in nodes:
        is_new = (
            node.cause.bindings and node.cause.iteration == iteration and (node.eclass, node.op) not in kinds
        )
        if is_new and node.eclass in needed and chosen.get(node.eclass, node) is not node:
            form = ordered(node.op, [terms[arg] for arg in node.args])
            graph.note(form, node.eclass)
            kinds.add((node.eclass, node.op))
            found.append(form)
            for user in users.get(node.eclass, ()) if H > 1 else ():
                found.append(ordered(user.op, [form if x == node.eclass else terms[x] for x in user.args]))
    return found


def _shortest(
    graph: Graph, nodes: list[Node], roots: Sequence[int]
) -> tuple[dict[int, Expr], dict[int, Node]]:
    """For each class, the expression with the fewest operators as a tree, and the node at its top."""
    leaves = [(leaf, graph.find(eclass)) for leaf, eclass in graph.leaves]
    classes = [node.eclass for node in nodes] + [eclass for _, eclass in leaves]
    children = [tuple(dict.fromkeys(node.args)) for node in nodes] + [()] * len(leaves)
    weights = [1 + NOVELTY * (node.cause.iteration + bool(node.cause.reason)) for node in nodes] + [0] * len(
        leaves
    )
    space = Space(len(graph.types), classes, children, range(len(classes)), roots)
    terms, chosen = dict[int, Expr](), dict[int, Node]()
    for eclass, index in space.cheapest_trees(weights).items():
        if (bits := graph.constants[eclass]) is not None:
            terms[eclass] = number(bits, graph.types[eclass])
        elif index >= len(nodes):
            terms[eclass] = leaves[index - len(nodes)][0]
        else:
            node = chosen[eclass] = nodes[index]
            terms[eclass] = ordered(node.op, [terms[arg] for arg in node.args])
            graph.note(terms[eclass], eclass)
    return terms, chosen
