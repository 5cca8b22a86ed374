"""What patterns are matched against. A term is a node of an expression, or a class of an e-graph."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Protocol

from saturate.api.matching.wildcards import bits_at, fits, has_width
from saturate.egraph.graph import Graph
from saturate.errors import TypingError
from saturate.ir.expr import Expr, distinct_names, from_bits, postorder
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.signless import signless, typed
from saturate.ir.types import TYPES, DType


class Subject[T: Hashable](Protocol):
    def has_type(self, term: T, pattern: DType) -> bool: ...

    def operands(self, term: T, pattern: Expr) -> Sequence[Sequence[T]]:
        """Each way in which the term has the pattern's root. A leaf that matches has one, an empty one."""

    def term(self, expr: Expr) -> T | None: ...

    def expression(self, term: T, pattern: DType) -> Expr: ...


class Expressions:
    """Matching goes by structure, so operands don't commute."""

    def has_type(self, term: Expr, pattern: DType) -> bool:
        return fits(pattern, term.type)

    def operands(self, term: Expr, pattern: Expr) -> Sequence[Sequence[Expr]]:
        if pattern.op.name in ("broadcast", "ramp") and not term.type.is_vector:
            # Any number of lanes includes one, where a broadcast is its scalar.
            return [(term,)] * (pattern.op.name == "broadcast")
        if term.op.operator is not pattern.op.operator or term.name != pattern.name:
            return []
        return [term.args] if pattern.bits is None or bits_at(pattern, term.type) == term.bits else []

    def term(self, expr: Expr) -> Expr:
        return expr

    def expression(self, term: Expr, pattern: DType) -> Expr:
        return term


class Classes:
    """An e-graph holds single lanes, and values without signs: only operators such as `<` have those."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        names = distinct_names(leaf for leaf, _ in graph.leaves if leaf.name)
        self._variables = {names[leaf]: graph.find(eclass) for leaf, eclass in graph.leaves if leaf.name}

    def every_term(self) -> list[int]:
        return [k for k in range(len(self._graph.types)) if self._graph.find(k) == k]

    def has_type(self, term: int, pattern: DType) -> bool:
        actual = self._graph.types[term]
        return pattern.signless.kind == actual.kind and has_width(pattern, actual)

    def operands(self, term: int, pattern: Expr) -> Sequence[Sequence[int]]:
        graph = self._graph
        if pattern.name is not None:
            return [()] * (self._variables.get(pattern.name) == term)
        if pattern.bits is not None:
            bits = bits_at(pattern, _like(pattern.type, graph.types[term]))
            return [()] * (bits is not None and bits == graph.constants[term])
        if pattern.op.name == "broadcast" or _changes_only_sign(pattern.op):
            return [(term,)]
        table = graph.tables.get(term, {})
        return [args for op, rows in table.items() if _stands_for(op, pattern.op) for args in rows]

    def term(self, expr: Expr) -> int | None:
        graph, classes = self._graph, dict[Expr, int]()
        leaves = dict(graph.leaves)
        for node in postorder(signless([expr])):
            if node.args:
                known = graph.lookup(node.op, [classes[arg] for arg in node.args])
                found = known.eclass if known else None
            else:
                found = self._variables.get(node.name) if node.name else leaves.get(node)
            if found is None:
                return None
            classes[node] = graph.find(found)
        return classes[node]

    @cached_property
    def _first(self) -> list[Expr]:
        return self._graph.first_expressions()

    def expression(self, term: int, pattern: DType) -> Expr:
        """The expression that the class was first made for, or its constant."""
        type_, bits = _like(pattern, self._graph.types[term]), self._graph.constants[term]
        return typed([self._first[term]], [type_])[0] if bits is None else from_bits(bits, type_)


def _like(pattern: DType, actual: DType) -> DType:
    """The scalar type of the pattern's kind and the actual width."""
    return TYPES.get(f"{pattern.name[0]}{actual.bits}", pattern.element)


def _changes_only_sign(op: Opcode) -> bool:
    source, result = op.operands[0].element, op.type.element
    return (
        op.operator.converts and not (source.is_wild or result.is_wild) and source.signless is result.signless
    )


def _stands_for(op: Opcode, pattern: Opcode) -> bool:
    if op.operator is not pattern.operator:
        return False
    try:
        operands = tuple(map(_like, pattern.operands, op.operands))
        return opcode(op.operator, operands, _like(pattern.type, op.type)).signless is op
    except TypingError:
        return False
