"""A target's selection patterns, indexed and compiled for matching against an e-graph."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from saturate.engine.graph import Graph
from saturate.ir.expr import Expr, from_bits, variables
from saturate.ir.opcode import Opcode
from saturate.ir.signless import signless
from saturate.ir.types import DType
from saturate.rules.pattern import Nodes, Pattern
from saturate.rules.rewrite import Formula, Guard
from saturate.rules.rule import matchable_left
from saturate.targets.model import Definition, OperandKind, Role, Selection
from saturate.targets.target import Target

type Owner = OperandKind | Role
"""Who asks: an operand of some kind, a register (`instruction`), or a result to be modified (`modifier`)."""
type Operands = tuple[int | Expr, ...]
"""A class for each operand, or a constant where the definition wants one."""


class Match(NamedTuple):
    definition: Definition
    operands: Operands
    pattern: Pattern
    row: tuple[int, ...]


class Matcher:
    def __init__(self, selection: Selection) -> None:
        self.definition = selection.definition
        self._selection = selection
        left, self._same, self._constants = matchable_left(selection.left, selection.constants)
        [self.left] = signless([left])

    @cached_property
    def _compiled(self) -> tuple[Pattern, list[int], Guard, list[int | Formula]]:
        pattern, given = Pattern(self.left, self._constants), variables([self.left])
        guard = Guard(signless([*self._same, *self._selection.conditions]), given)
        sources: list[int | Formula] = []
        for parameter, arg in zip(self.definition.parameters, signless(self._selection.args), strict=True):
            is_bound = arg in pattern.slots and not parameter.is_constant
            sources.append(pattern.slots[arg] if is_bound else Formula([arg], given))
        return pattern, [pattern.slots[x] for x in given], guard, sources

    def matches(self, graph: Graph, eclass: int, nodes: Nodes[int], inner: Nodes[int]) -> Iterator[Match]:
        pattern, slots, guard, sources = self._compiled
        for row in pattern.match(eclass, nodes, graph.constants.__getitem__, inner):
            facts = [graph.facts[row[slot]] for slot in slots]
            if not guard.holds(facts):
                continue
            operands: list[int | Expr] = []
            for parameter, source in zip(self.definition.parameters, sources, strict=True):
                if isinstance(source, int):
                    operands.append(row[source])
                elif (bits := source.facts(facts)[0].constant) is None:
                    break
                elif parameter.is_constant:
                    operands.append(from_bits(bits, parameter.variable.type))
                else:
                    operands.append(graph.constant(bits, parameter.variable.type))
            else:
                yield Match(self.definition, tuple(operands), pattern, row)


class Patterns:
    def __init__(self, target: Target) -> None:
        self._index: dict[tuple[Owner, Opcode | DType], list[tuple[int, Matcher]]] = defaultdict(list)
        self._cache: dict[tuple[object, ...], list[Matcher]] = {}
        for number, selection in enumerate(target.selections):
            matcher, definition = Matcher(selection), selection.definition
            owner: Owner = definition.kind or ("modifier" if definition.role == "modifier" else "instruction")
            root = matcher.left.op if matcher.left.args else matcher.left.type.signless
            self._index[owner, root].append((number, matcher))

    def candidates(self, owner: Owner, type_: DType, opcodes: tuple[Opcode, ...]) -> list[Matcher]:
        """The matchers worth trying on a class of that type and those opcodes, in the target file's order."""
        key = (owner, type_, *opcodes)
        if (found := self._cache.get(key)) is None:
            owners = owner.closure if isinstance(owner, OperandKind) else (owner,)
            roots: tuple[Opcode | DType, ...] = (type_, *opcodes)
            numbered = [
                entry for each in owners for root in roots for entry in self._index.get((each, root), ())
            ]
            found = self._cache[key] = [
                matcher for _, matcher in sorted(numbered, key=lambda entry: entry[0])
            ]
        return found


patterns_of = lru_cache(maxsize=32)(Patterns)
