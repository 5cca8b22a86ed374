"""The matcher's index: a bottom-up tree automaton that says which patterns are worth trying at a term.

A term's state is the set of subpatterns whose shape fits it. It follows from the opcode and the operands'
states by one look-up, however many patterns there are. With the patterns `x * c + y` and `x * c`, the state
of `a * 3` holds "anything times a constant", so that of `a * 3 + b` holds the first pattern.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import lru_cache

from saturate.ir.expr import Expr, postorder
from saturate.ir.opcode import Opcode
from saturate.ir.types import DType

type Item = int
"""The number of a subpattern, with the names of its variables forgotten."""
type State = frozenset[Item]

ANY: Item = 0
ANY_CONSTANT: Item = 1
UNKNOWN: State = frozenset({ANY})
"""The state of a variable, or of a term that patterns may not look into."""
CONSTANT: State = frozenset({ANY, ANY_CONSTANT})
REMEMBERED_STATES = 1 << 15


class Automaton[T]:
    def __init__(self, patterns: Iterable[tuple[T, Expr, Container[Expr]]]) -> None:
        """Each pattern comes as what to report for it, its expression, and its constant variables."""
        self._items: dict[tuple[object, ...], Item] = {(ANY,): ANY, (ANY_CONSTANT,): ANY_CONSTANT}
        self._literals: dict[tuple[DType, int], State] = {}
        self._next_operands: dict[tuple[Opcode, tuple[Item, ...]], set[Item]] = defaultdict(set)
        """For an opcode and its first few operands, what some subpattern has as the next one."""
        self._rooted_at: dict[Item, list[tuple[int, T]]] = defaultdict(list)
        for number, (owner, root, constants) in enumerate(patterns):
            self._rooted_at[self._add(root, constants)].append((number, owner))
        self.state = lru_cache(REMEMBERED_STATES)(self._state)
        self.candidates = lru_cache(REMEMBERED_STATES)(self._candidates)

    def _add(self, root: Expr, constants: Container[Expr]) -> Item:
        items: dict[Expr, Item] = {}
        for node in postorder([root]):
            if node.name is not None:
                items[node] = ANY_CONSTANT if node in constants else ANY
                continue
            operands = tuple([items[arg] for arg in node.args])
            items[node] = self._items.setdefault((node.op, node.bits, operands), len(self._items))
            if node.bits is not None:
                self._literals[node.type.signless, node.bits] = CONSTANT | {items[node]}
            for count, operand in enumerate(operands):
                self._next_operands[node.op, operands[:count]].add(operand)
        return items[root]

    def of_leaf(self, type_: DType, bits: int | None) -> State:
        """The state of a constant, or of a variable if `bits` is None."""
        return UNKNOWN if bits is None else self._literals.get((type_, bits), CONSTANT)

    def _state(self, op: Opcode, *operands: State) -> State:
        fitting = {ANY}
        orders = [operands, (operands[1], operands[0], *operands[2:])] if op.commutative else [operands]
        for order in orders:
            rows: list[tuple[Item, ...]] = [()]
            for operand in order:
                rows = [
                    (*row, item)
                    for row in rows
                    for item in operand & self._next_operands.get((op, row), set())
                ]
            fitting.update([self._items[op, None, row] for row in rows])
        return frozenset(fitting)

    def _candidates(self, state: State) -> list[T]:
        """The patterns whose shape fits, in order. Repeated variables and conditions are yet to be tested."""
        numbered = [entry for item in state for entry in self._rooted_at.get(item, ())]
        return [owner for _, owner in sorted(numbered, key=lambda entry: entry[0])]
