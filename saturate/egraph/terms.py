"""Spells the e-classes that have changed as expressions, which is what computed rewrites read."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from extract.space import Space
from saturate.egraph.graph import Graph, Node
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import number, ordered

NOVELTY = 1 / 64
"""What another node weighs extra, so that a class keeps its spelling until it has a shorter one."""
REACH = int(os.environ.get("R", 6))
"""How many users above a changed class are spelled anew. Those further up keep their old spelling."""
H = int(os.environ.get("H", 2))


class Speller:
    """Keeps one expression for each class that the roots need: the one with the fewest operators.

    That is the most telling one. It is `x % 7` where the class also holds `x - (x * m >> s) * 7`.
    """

    def __init__(self, graph: Graph, roots: Sequence[int], terms: Sequence[Expr]) -> None:
        """The computed rewrites have seen the `terms` already."""
        self._graph, self._roots = graph, roots
        self._program = postorder(terms)
        self._merges = 0

    def changes(self, iteration: int) -> list[Expr]:
        """What is new since the last call: shorter spellings, and new forms from that round's rules."""
        graph = self._graph
        if self._merges == len(graph.merges):
            return []
        self._merges, nodes = len(graph.merges), graph.distinct_nodes()
        spelled = {graph.class_of(expr): expr for expr in reversed(self._program)}
        tops = {(eclass, *self._top(expr)) for eclass, expr in spelled.items() if expr.args}
        is_kept = [_key(node) in tops for node in nodes]
        space, choices = self._shortest(nodes, is_kept)
        leaves = {graph.find(eclass): leaf for leaf, eclass in reversed(graph.leaves)}
        terms, distances = dict[int, Expr](), dict[int, int]()

        def spell(root: int) -> Expr:
            for eclass in _below(root, space, choices, terms):
                if (bits := graph.constants[eclass]) is not None:
                    terms[eclass] = number(bits, graph.types[eclass])
                elif choices[eclass] >= len(nodes):
                    terms[eclass] = leaves[eclass]
                else:
                    node = nodes[choices[eclass]]
                    distance = 1 + min(distances.get(arg, REACH) for arg in node.args)
                    distances[eclass] = distance if is_kept[choices[eclass]] else 0
                    is_far = distances[eclass] > REACH
                    terms[eclass] = (
                        spelled[eclass] if is_far else self._noted(node, [terms[x] for x in node.args])
                    )
                    continue
                distances[eclass] = 0 if eclass in spelled and spelled[eclass].args else REACH
            return terms[root]

        roots = list(map(graph.find, self._roots))
        for root in roots:
            spell(root)
        self._program, users = list(terms.values()), defaultdict[int, list[Node]](list)
        for node in (nodes[choices[eclass]] for eclass, term in terms.items() if term.args):
            for arg in dict.fromkeys(node.args):
                users[arg].append(node)
        changed = {
            eclass for eclass, distance in distances.items() if distance <= REACH and terms[eclass].args
        }
        found = [
            term
            for eclass, term in terms.items()
            if eclass in changed and (eclass in roots or any(x.eclass not in changed for x in users[eclass]))
        ]

        needed = {eclass for eclass, term in terms.items() if term.args}
        for node in _new_kinds(nodes, iteration) if H else ():
            if node.eclass in needed and nodes[choices[node.eclass]] is not node:
                found.append(form := self._noted(node, list(map(spell, node.args))))
                for user in users[node.eclass] if H > 1 else ():
                    found.append(
                        self._noted(user, [form if x == node.eclass else terms[x] for x in user.args])
                    )
        return found

    def _noted(self, node: Node, args: list[Expr]) -> Expr:
        self._graph.note(term := ordered(node.op, args), node.eclass)
        return term

    def _top(self, expr: Expr) -> tuple[object, ...]:
        return expr.op, *sorted([self._graph.class_of(arg) or 0 for arg in expr.args])

    def _shortest(self, nodes: list[Node], is_kept: list[bool]) -> tuple[Space, dict[int, int]]:
        """For each class, the position of its best node. Positions past the end of `nodes` are leaves."""
        graph = self._graph
        classes = [node.eclass for node in nodes] + [graph.find(eclass) for _, eclass in graph.leaves]
        children = [tuple(dict.fromkeys(node.args)) for node in nodes] + [()] * len(graph.leaves)
        weights = [1 if kept else 1 + NOVELTY for kept in is_kept] + [0] * len(graph.leaves)
        uses = Counter(arg for node, kept in zip(nodes, is_kept, strict=True) if kept for arg in node.args)
        space = Space(len(graph.types), classes, children, range(len(classes)), map(graph.find, self._roots))
        return space, space.cheapest_sharing(weights, {eclass for eclass, count in uses.items() if count > 1})


def _key(node: Node) -> tuple[object, ...]:
    return node.eclass, node.op, *sorted(node.args)


def _below(root: int, space: Space, choices: dict[int, int], done: dict[int, Expr]) -> Iterator[int]:
    """The classes that the root's choice needs, operands first. The caller adds each one to `done`."""
    waiting = [root]
    while waiting:
        if missing := [x for x in space.children[choices[waiting[-1]]] if x not in done]:
            waiting += missing
        elif (eclass := waiting.pop()) not in done:
            yield eclass


def _new_kinds(nodes: list[Node], iteration: int) -> Iterator[Node]:
    """The nodes by which that round's rules gave a class an operator that it didn't have.

    A select that turns out to be a product may open up a sum. One more order of the same sum does not.
    """
    kinds = {(node.eclass, node.op) for node in nodes if node.cause.iteration < iteration}
    for node in nodes:
        if node.cause.bindings and (node.eclass, node.op) not in kinds:
            kinds.add((node.eclass, node.op))
            yield node
