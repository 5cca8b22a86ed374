"""A bottom-up tree automaton that says which patterns can match at a node.

A node's state is the set of subpatterns that fit it, and follows from its opcode and its operands' states
by one table look-up, however many rules there are. The table is filled as new combinations turn up, and
filling an entry visits only the subpatterns that fit the operands.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence

from saturate.ir.expr import Expr, postorder
from saturate.ir.opcode import Opcode
from saturate.rules.rewrite import Rewrite

type Item = int
"""A subpattern, with the names of its variables forgotten."""
ANY: Item = 0
ANY_CONSTANT: Item = 1


class State:
    def __init__(self, items: frozenset[Item], candidates: list[Rewrite]) -> None:
        self.items = items
        self.candidates = candidates
        """The rewrites whose shape fits, in order. Repeated variables and conditions are yet to be tested."""


class Automaton:
    def __init__(self, rewrites: Sequence[Rewrite]) -> None:
        self._rewrites = rewrites
        self._items: dict[tuple[object, ...], Item] = {("any",): ANY, ("constant",): ANY_CONSTANT}
        self._next_operands: dict[tuple[Opcode, tuple[Item, ...]], set[Item]] = defaultdict(set)
        """For an opcode and its first few operands, what some subpattern has as the next one."""
        self._rooted_at: dict[Item, list[int]] = defaultdict(list)
        self._states: dict[frozenset[Item], State] = {}
        self._table: dict[tuple[object, ...], State] = {}
        self._lock = threading.Lock()
        for number, rewrite in enumerate(rewrites):
            self._rooted_at[self._add(rewrite)].append(number)

    def _add(self, rewrite: Rewrite) -> Item:
        items: dict[Expr, Item] = {}
        for node in postorder([rewrite.left]):
            if node.name is not None:
                items[node] = ANY_CONSTANT if node in rewrite.constants else ANY
                continue
            operands = tuple(items[arg] for arg in node.args)
            items[node] = self._items.setdefault((node.op, node.bits, operands), len(self._items))
            for count, operand in enumerate(operands):
                self._next_operands[node.op, operands[:count]].add(operand)
        return items[rewrite.left]

    def state(self, node: Expr, operands: Sequence[State]) -> State:
        literal = None if node.bits is None else self._items.get((node.op, node.bits, ()), ANY_CONSTANT)
        key = (node.op, literal, *operands)
        if (state := self._table.get(key)) is None:
            with self._lock:
                state = self._table[key] = self._derive(node.op, literal, operands)
        return state

    def _derive(self, op: Opcode, literal: Item | None, operands: Sequence[State]) -> State:
        fitting = {ANY} if literal is None else {ANY, ANY_CONSTANT, literal}
        orders = [operands, [operands[1], operands[0], *operands[2:]]] if op.commutative else [operands]
        for order in orders if operands else ():
            rows: list[tuple[Item, ...]] = [()]
            for operand in order:
                rows = [
                    (*row, item)
                    for row in rows
                    for item in operand.items & self._next_operands.get((op, row), set())
                ]
            fitting.update(self._items[op, None, row] for row in rows)
        items = frozenset(fitting)
        if items not in self._states:
            numbers = sorted(number for item in items for number in self._rooted_at.get(item, ()))
            self._states[items] = State(items, [self._rewrites[number] for number in numbers])
        return self._states[items]
