"""The e-graph as Python sees it: numbered classes with their facts, and where each node came from."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from saturate.ir.expr import Expr, make, postorder
from saturate.ir.facts.known import Facts, facts_of, meet, transfer
from saturate.ir.opcode import Opcode
from saturate.ir.signless import number
from saturate.ir.types import DType
from saturate.rules.automaton import UNKNOWN, Automaton, State
from saturate.rules.greedy import FOLDING
from saturate.rules.pattern import both_orders
from saturate.rules.rule import Change
from saturate.system.deadline import checkpoint

CONGRUENCE = "congruence"
"""The reason given where classes merge because they hold the same operator on the same operands."""


class Cause(NamedTuple):
    """Why a node was added or two classes were merged."""

    reason: str
    """The name of a rule or computed rewrite; empty for the program itself."""
    iteration: int = 0
    left: Expr | None = None
    """What was rewritten: a pattern over `bindings`, or an expression if there are none."""
    bindings: tuple[int, ...] = ()
    """The classes of the pattern's variables, in order of first use."""


class Node(NamedTuple):
    op: Opcode
    args: tuple[int, ...]
    eclass: int
    cause: Cause


class Merge(NamedTuple):
    first: int
    second: int
    cause: Cause
    outcome: int
    """Which of the two holds what a rewrite led to."""


class Mark(NamedTuple):
    """A moment in a graph's life. Of the lists that only grow, the lengths are enough."""

    roots: tuple[int, ...]
    nodes: int
    leaves: int
    merges: int
    facts: tuple[Facts, ...]
    distinct: tuple[Node, ...]


class Graph:
    """Classes are numbered as they are made; `find` gives the number that a class goes by now.

    `nodes`, `leaves` and `merges` only grow, so a reader can pick up where it stopped or replay the history.
    """

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.leaves: list[tuple[Expr, int]] = []
        self.merges: list[Merge] = []
        self.types: list[DType] = []
        self.facts: list[Facts] = []
        self.constants: list[int | None] = []
        self.cause = Cause("")
        """The cause that is recorded with whatever happens next."""
        self.marks: list[Mark] = []
        """The end of each iteration."""
        self.tables: dict[int, dict[Opcode, list[tuple[int, ...]]]] = {}
        """As of the last `refresh`: by class and opcode, the operands in every order."""
        self._parents: list[int] = []
        self._known: dict[tuple[Opcode, tuple[int, ...]], Node] = {}
        self._inserted: dict[Expr, int] = {}
        self._origins: list[Expr | Node] = []
        self._sharpened: set[int] = set()
        self._merges_refreshed = self._nodes_tabulated = 0

    @property
    def size(self) -> int:
        return len(self._known) + len(self.leaves)

    @property
    def class_count(self) -> int:
        return len(self._parents) - len(self.merges)

    def find(self, eclass: int) -> int:
        parents = self._parents
        while (parent := parents[eclass]) != eclass:
            parents[eclass] = eclass = parents[parent]
        return eclass

    def _new_class(self, type_: DType, facts: Facts) -> int:
        self._parents.append(len(self._parents))
        self.types.append(type_.signless)
        self.facts.append(facts)
        self.constants.append(facts.constant)
        return self._parents[-1]

    def constant(self, bits: int, type_: DType) -> int:
        return self._leaf(number(bits, type_))

    def _leaf(self, leaf: Expr) -> int:
        if (eclass := self._inserted.get(leaf)) is None:
            eclass = self._inserted[leaf] = self._new_class(leaf.type, facts_of(leaf))
            self._origins.append(leaf)
            self.leaves.append((leaf, eclass))
        return self.find(eclass)

    def _key(self, op: Opcode, args: Iterable[int]) -> tuple[Opcode, tuple[int, ...]]:
        classes = tuple(map(self.find, args))
        if op.commutative and classes[0] > classes[1]:
            return op, (classes[1], classes[0], *classes[2:])
        return op, classes

    def add(self, op: Opcode, args: tuple[int, ...]) -> int:
        key = self._key(op, args)
        if (known := self._known.get(key)) is not None:
            return self.find(known.eclass)
        facts = transfer(op, *[self.facts[arg] for arg in key[1]])
        if facts.constant is not None:
            return self.constant(facts.constant, op.type)
        node = self._known[key] = Node(op, key[1], self._new_class(op.type, facts), self.cause)
        self._origins.append(node)
        self.nodes.append(node)
        return node.eclass

    def lookup(self, op: Opcode, args: Iterable[int]) -> Node | None:
        return self._known.get(self._key(op, args))

    def insert(self, root: Expr) -> int:
        """Adds a signless expression."""
        inserted = self._inserted
        for node in () if root in inserted else postorder([root], inserted):
            inserted[node] = (
                self.add(node.op, tuple([inserted[arg] for arg in node.args]))
                if node.args
                else self._leaf(node)
            )
        return self.find(inserted[root])

    def note(self, expr: Expr, eclass: int) -> None:
        """Records the class of an expression that was built from the graph's own nodes."""
        self._inserted.setdefault(expr, eclass)

    def equate(self, before: Expr, after: Expr, reason: str, iteration: int = 0) -> bool:
        """Adds two signless expressions as one class, and says whether that was news."""
        self.cause = Cause(reason, iteration, before)
        return self.merge(self.insert(before), self.insert(after))

    def class_of(self, expr: Expr) -> int | None:
        """The class of an expression that was inserted."""
        eclass = self._inserted.get(expr)
        return None if eclass is None else self.find(eclass)

    def merge(self, first: int, second: int) -> bool:
        """Makes two classes one, and says whether they were two. A rewrite leads from first to second."""
        kept, gone = sorted((self.find(first), outcome := self.find(second)))
        if kept == gone:
            return False
        self._parents[gone] = kept
        self.merges.append(Merge(kept, gone, self.cause, outcome))
        if self.facts[kept] != self.facts[gone]:
            self._sharpened.add(kept)
            self._learn(kept, self.facts[gone])
        return True

    def _learn(self, eclass: int, facts: Facts) -> None:
        sharper = meet(self.facts[eclass], facts, self.types[eclass])
        if sharper != self.facts[eclass]:
            self.facts[eclass], self.constants[eclass] = sharper, sharper.constant
            self._sharpened.add(eclass)
            if sharper.constant is not None:
                cause, self.cause = self.cause, Cause(FOLDING, self.cause.iteration)
                self.merge(eclass, self.constant(sharper.constant, self.types[eclass]))
                self.cause = cause

    def refresh(self) -> set[int]:
        """Renumbers operands after merges and carries facts upward, once. Gives the classes that gained some.

        One sweep a call bounds the work where a class contains itself and its interval creeps.
        """
        if self._merges_refreshed == len(self.merges):
            if self._nodes_tabulated < len(self.nodes):
                self._tabulate()
            return set()
        self._merges_refreshed = len(self.merges)
        nodes, self._known = self._known.values(), {}
        self.cause = Cause(CONGRUENCE, self.cause.iteration)
        sharpened = self._sharpened = set(map(self.find, self._sharpened))
        for node in nodes:
            key = self._key(node.op, node.args)
            if (twin := self._known.setdefault(key, node)) is not node:
                self.merge(twin.eclass, node.eclass)  # else its class might be left with no node
            if not sharpened.isdisjoint(key[1]):
                self._learn(self.find(node.eclass), transfer(node.op, *[self.facts[arg] for arg in key[1]]))
        self._sharpened = set()
        self._tabulate()
        return set(map(self.find, sharpened))

    def _tabulate(self) -> None:
        self.tables, constants, self._nodes_tabulated = {}, self.constants, len(self.nodes)
        for node in self._known.values():
            eclass, args = self.find(node.eclass), tuple(map(self.find, node.args))
            if constants[eclass] is None and eclass not in args:  # neither could ever be extracted
                rows = self.tables.setdefault(eclass, {}).setdefault(node.op, [])
                if not node.op.commutative:
                    rows.append(args)
                else:
                    rows += both_orders(args)[:: 1 if constants[args[0]] is None else -1]

    def operands(self, eclass: int, op: Opcode) -> Sequence[tuple[int, ...]]:
        """The `Operands` that patterns match against."""
        table = self.tables.get(eclass)
        return table.get(op, ()) if table else ()

    def states(self, automaton: Automaton[Any], opaque: Container[int] = ()) -> list[State]:
        """Each class's state, as of the last `refresh`. No pattern reaches into an `opaque` class."""
        tables, state_of = self.tables, automaton.state
        states = list(map(automaton.of_leaf, self.types, self.constants))
        as_operand, users = states.copy(), defaultdict[int, list[int]](list)
        waiting, pending = deque(tables), set(tables)
        while waiting:  # states only grow, so this ends even where a class contains itself
            pending.remove(eclass := waiting.popleft())
            is_first, state = states[eclass] is UNKNOWN, UNKNOWN
            for op, rows in tables[eclass].items():
                for args in rows:
                    found = state_of(op, *[as_operand[arg] for arg in args])
                    state = found if state is UNKNOWN else state if found <= state else state | found
                    for arg in args if is_first else ():
                        users[arg].append(eclass)
            has_grown, states[eclass] = len(state) > len(states[eclass]), state
            if has_grown and eclass not in opaque:
                as_operand[eclass] = state
                stale = [user for user in dict.fromkeys(users.get(eclass, ())) if user not in pending]
                waiting += stale
                pending.update(stale)
        return states

    def distinct_nodes(self) -> list[Node]:
        """The operator nodes as of the last `refresh`, with today's class numbers."""
        return [
            Node(node.op, tuple(map(self.find, node.args)), self.find(node.eclass), node.cause)
            for node in self._known.values()
        ]

    def mark(self, roots: Iterable[int]) -> Mark:
        """The present moment, to which `as_of` goes back."""
        counts = len(self.nodes), len(self.leaves), len(self.merges)
        return Mark(tuple(map(self.find, roots)), *counts, tuple(self.facts), tuple(self._known.values()))

    def as_of(self, mark: Mark) -> Graph:
        """A copy of the graph as it was, with the same class numbers and the facts that were known then."""
        old, count = Graph(), len(mark.facts)
        old.nodes, old.leaves = self.nodes[: mark.nodes], self.leaves[: mark.leaves]
        old.merges, old.types, old._origins = (
            self.merges[: mark.merges],
            self.types[:count],
            self._origins[:count],
        )
        old.facts, old.constants = list(mark.facts), [facts.constant for facts in mark.facts]
        old._parents = list(range(count))
        old._inserted = {expr: eclass for expr, eclass in self._inserted.items() if eclass < count}
        for merge in old.merges:
            old._parents[merge.second] = merge.first
        for node in mark.distinct:  # two may have become equal since the last refresh
            key = old._key(node.op, node.args)
            old._known[(node.op, (*key[1], ~node.eclass)) if key in old._known else key] = node
        old._tabulate()
        return old

    def first_expressions(self) -> list[Expr]:
        """For each class number, the signless expression that it was made for."""
        exprs: list[Expr] = []
        for origin in self._origins:
            exprs.append(
                origin if isinstance(origin, Expr) else make(origin.op, *[exprs[k] for k in origin.args])
            )
        return exprs


def seeded(roots: Iterable[Expr], equalities: Iterable[Change] = ()) -> tuple[Graph, list[int]]:
    """A graph of the roots and the equalities, and the roots' classes."""
    graph = Graph()
    classes = [graph.insert(root) for root in roots]
    for change in equalities:
        checkpoint()
        graph.equate(change.before, change.after, change.reason)
    return graph, classes
