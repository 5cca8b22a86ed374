"""Spells the e-classes that have changed as expressions, which is what computed rewrites read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from extract.space import Space
from saturate.egraph.graph import Graph, Node
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import number, ordered

NOVELTY = 1 / 64
"""What another node weighs extra, so that a class keeps its spelling until it has a shorter one."""
REACH = 6
"""How many users above a changed class are spelled anew. Those further up keep their old spelling."""


class Speller:
    """Keeps one expression for each class that the roots need: the one with the fewest operators.

    That is the most telling one. It is `x % 7` where the class also holds `x - (x * m >> s) * 7`.
    """

    def __init__(self, graph: Graph, roots: Sequence[int], terms: Sequence[Expr]) -> None:
        """The computed rewrites have seen the `terms` already."""
        self._graph, self._roots, self._shown, self._merges = graph, roots, postorder(terms), 0

    def changes(self, iteration: int) -> list[Expr]:
        """What is new since the last call: shorter spellings, and new forms from that round's rules."""
        graph = self._graph
        if self._merges == len(graph.merges):
            return []
        roots, nodes = list(map(graph.find, self._roots)), graph.distinct_nodes()
        spelling = _Choice(graph, nodes, roots, self._shown)
        for root in roots:
            spelling.term(root)
        terms, changed = dict(spelling.terms), spelling.changed()
        self._merges, self._shown = len(graph.merges), list(terms.values())

        chosen, users = dict(spelling.chosen), defaultdict[int, list[Node]](list)
        for node in chosen.values():
            for arg in dict.fromkeys(node.args):
                users[arg].append(node)
        outermost = (k for k in changed if not users[k] or any(x.eclass not in changed for x in users[k]))
        found = [terms[k] for k in dict.fromkeys([*outermost, *filter(changed.__contains__, roots)])]

        for node in _new_kinds(nodes, iteration):
            if chosen.get(node.eclass, node) is not node:
                found.append(form := spelling.noted(node, list(map(spelling.term, node.args))))
                for user in users[node.eclass]:
                    found.append(
                        spelling.noted(user, [form if x == node.eclass else terms[x] for x in user.args])
                    )
        return found


class _Choice:
    """One round's choice of an expression for each class, worked out as classes are asked for."""

    def __init__(self, graph: Graph, nodes: list[Node], roots: list[int], shown: list[Expr]) -> None:
        self.terms: dict[int, Expr] = {}
        self.chosen: dict[int, Node] = {}
        self._graph, self._nodes = graph, nodes
        self._before = {graph.class_of(expr): expr for expr in reversed(shown)}
        self._merged = {k for k, count in Counter(map(graph.class_of, shown)).items() if count > 1}
        tops = {(k, x.op, frozenset(map(graph.class_of, x.args))) for k, x in self._before.items()}
        self._is_as_before = [(node.eclass, node.op, frozenset(node.args)) in tops for node in nodes]
        self._leaves = {graph.find(eclass): leaf for leaf, eclass in reversed(graph.leaves)}
        self._choices = self._shortest(roots)
        self._distances: dict[int, int] = {}
        """How far above the nearest change each class lies."""

    def _shortest(self, roots: list[int]) -> dict[int, int]:
        """For each class, the position of its best node. Positions past the last node are leaves."""
        nodes, leaves = self._nodes, list(self._leaves)
        classes = [node.eclass for node in nodes] + leaves
        children = [tuple(dict.fromkeys(node.args)) for node in nodes] + [()] * len(leaves)
        weights = [1 if is_old else 1 + NOVELTY for is_old in self._is_as_before] + [0] * len(leaves)
        uses = Counter(
            arg for node, is_old in zip(nodes, self._is_as_before, strict=True) if is_old for arg in node.args
        )
        space = Space(len(self._graph.types), classes, children, range(len(classes)), roots)
        return space.cheapest_sharing(weights, {eclass for eclass, count in uses.items() if count > 1})

    def term(self, root: int) -> Expr:
        waiting, terms = [root], self.terms
        while waiting:
            if (eclass := waiting[-1]) in terms:
                waiting.pop()
            elif eclass in self._leaves:
                bits, before = self._graph.constants[eclass], self._before.get(eclass)
                terms[eclass] = (
                    self._leaves[eclass] if bits is None else number(bits, self._graph.types[eclass])
                )
                self._distances[eclass] = (
                    0 if eclass in self._merged or (before is not None and before.args) else REACH
                )
            elif missing := [arg for arg in self._nodes[self._choices[eclass]].args if arg not in terms]:
                waiting += missing
            else:
                self._spell(eclass, self._choices[eclass])
        return terms[root]

    def _spell(self, eclass: int, position: int) -> None:
        node = self.chosen[eclass] = self._nodes[position]
        has_changed = eclass in self._merged or not self._is_as_before[position]
        distance = self._distances[eclass] = (
            0 if has_changed else 1 + min(self._distances[x] for x in node.args)
        )
        is_far = distance > REACH
        self.terms[eclass] = (
            self._before[eclass] if is_far else self.noted(node, [self.terms[x] for x in node.args])
        )

    def noted(self, node: Node, args: list[Expr]) -> Expr:
        self._graph.note(term := ordered(node.op, args), node.eclass)
        return term

    def changed(self) -> dict[int, None]:
        """The classes that were spelled anew, operands first."""
        return {eclass: None for eclass in self.chosen if self._distances[eclass] <= REACH}


def _new_kinds(nodes: list[Node], iteration: int) -> Iterator[Node]:
    """The nodes by which that round's rules gave a class an operator that it didn't have.

    A select that turns out to be a product may open up a sum. One more order of the same sum does not.
    """
    kinds = {(node.eclass, node.op) for node in nodes if node.cause.iteration < iteration}
    for node in nodes:
        if node.cause.bindings and (node.eclass, node.op) not in kinds:
            kinds.add((node.eclass, node.op))
            yield node
