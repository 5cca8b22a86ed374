"""A target's selection patterns, indexed and compiled for matching against an e-graph."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

from saturate.egraph.graph import Graph
from saturate.ir.expr import Expr, from_bits, variables
from saturate.ir.facts.known import Facts
from saturate.ir.opcode import Opcode
from saturate.ir.signless import signless
from saturate.ir.types import DType
from saturate.machine.targets.model import Definition, OperandKind, Selection
from saturate.machine.targets.target import Target
from saturate.rules.pattern import Edge, Nodes, Pattern, edges_of
from saturate.rules.rewrite import Formula, Guard
from saturate.rules.rule import matchable_left

type Owner = OperandKind | str
"""Who asks: an operand of some kind, or one of the three below."""
WHOLE, HALF, MODIFIER = "whole instruction", "instruction that needs a modifier", "modifier"

type Shape = tuple[DType, bool, frozenset[Opcode | Edge]]
"""A class at a glance: its type, whether it is constant, its opcodes and the edges below those."""


class Match(NamedTuple):
    definition: Definition
    operands: tuple[int | Expr, ...]
    """A class for each operand, or a constant where the definition wants one."""
    pattern: Pattern
    row: tuple[int, ...]


class Matcher:
    def __init__(self, selection: Selection, cost: tuple[float, ...]) -> None:
        self.definition, self.cost = selection.definition, cost
        self._selection = selection
        left, self._same, self._constants = matchable_left(selection.left, selection.constants)
        [self.left] = signless([left])
        self.is_bare = not self.left.args
        self.is_flat = not self.is_bare and not any(arg.args for arg in self.left.args)
        """One operator, where `is_bare` is none."""
        self._edges = edges_of(self.left, self._constants)

    def can_fit(self, shape: Shape) -> bool:
        if not self.left.args:
            return shape[1] or self.left not in self._constants
        return shape[2].issuperset(self._edges)

    @cached_property
    def _compiled(self) -> tuple[Pattern, list[int], Guard | None, list[int], list[tuple[int, Formula]]]:
        pattern, given = Pattern(self.left, self._constants), variables([self.left])
        conditions = signless([*self._same, *self._selection.conditions])
        bound, computed = [], []
        for position, arg in enumerate(signless(self._selection.args)):
            bound.append(pattern.slots.get(arg, 0))
            if arg not in pattern.slots or self.definition.parameters[position].is_constant:
                computed.append((position, Formula([arg], given)))
        guard = Guard(conditions, given) if conditions else None
        return pattern, [pattern.slots[x] for x in given], guard, bound, computed

    def collect(
        self, found: list[Match], graph: Graph, eclass: int, nodes: Nodes[int], inner: Nodes[int]
    ) -> None:
        """Adds the matches at a class whose shape can fit."""
        pattern, slots, guard, bound, computed = self._compiled
        rows = (
            pattern.match(eclass, nodes, graph.constants.__getitem__, inner)
            if self.left.args
            else [(eclass,)]
        )
        for row in rows:
            if guard or computed:
                facts = [graph.facts[row[slot]] for slot in slots]
                if guard and not guard.holds(facts):
                    continue
            operands: list[int | Expr] = [row[slot] for slot in bound]
            for position, formula in computed:
                if (bits := formula.facts(facts)[0].constant) is None:
                    break
                parameter = self.definition.parameters[position]
                make = from_bits if parameter.is_constant else graph.constant
                operands[position] = make(bits, parameter.variable.type)
            else:
                found.append(Match(self.definition, tuple(operands), pattern, row))


class Patterns:
    def __init__(self, target: Target) -> None:
        self._index: dict[tuple[Owner, Opcode | DType], list[tuple[int, Matcher]]] = defaultdict(list)
        self._forms: dict[Opcode, list[Matcher]] = defaultdict(list)
        self.literals: set[int] = set()
        """The constants that patterns name."""
        for number, selection in enumerate(target.selections):
            definition = selection.definition
            matcher = Matcher(selection, target.cost_of(definition).usage)
            role = MODIFIER if definition.role == "modifier" else HALF if definition.needs_modifier else WHOLE
            root = matcher.left.op if matcher.left.args else matcher.left.type.signless
            self._index[definition.kind or role, root].append((number, matcher))
            self.literals.update(arg.bits for arg in matcher.left.args if arg.bits is not None)
            if definition.kind and matcher.left.args:
                self._forms[matcher.left.op].append(matcher)
        loaders = [entry for entry in target.instructions if all(p.is_constant for p in entry.parameters)]
        self.has_free_constants = not any(any(target.cost_of(entry).usage) for entry in loaders)
        kinds = {p.kind for entry in target.definitions for p in entry.parameters if p.kind}
        plain = [entry for entry in reversed(target.definitions) if _is_plain_register(entry)]
        self.plain_forms = {kind: entry for kind in kinds for entry in plain if entry.kind in kind.closure}
        """For each operand kind that takes whatever is in a register, the first form that does."""
        self.fitting: dict[tuple[OperandKind, Facts], bool] = {}
        """Whether a value with those facts can be an operand of that kind, as far as it has been asked."""
        self.candidates = lru_cache(maxsize=1 << 14)(self._candidates)
        self.has_forms = lru_cache(maxsize=1 << 12)(self._has_forms)

    def _candidates(self, owner: Owner, shape: Shape) -> list[Matcher]:
        """The matchers worth trying on a class of that shape, in the target file's order."""
        owners = owner.closure if isinstance(owner, OperandKind) else (owner,)
        roots: list[Opcode | DType] = [shape[0], *(part for part in shape[2] if isinstance(part, Opcode))]
        numbered = [entry for each in owners for root in roots for entry in self._index.get((each, root), ())]
        return [
            matcher for _, matcher in sorted(numbered, key=lambda entry: entry[0]) if matcher.can_fit(shape)
        ]

    def _has_forms(self, shape: Shape) -> bool:
        """Whether an operand form might get such a class from the register of another."""
        opcodes = (part for part in shape[2] if isinstance(part, Opcode))
        return any(matcher.can_fit(shape) for op in opcodes for matcher in self._forms.get(op, ()))


def _is_plain_register(entry: Definition) -> bool:
    if not entry.kind or entry.requirements or len(entry.parameters) != 1:
        return False
    [only] = entry.parameters
    return entry.meaning is only.variable and not only.kind and not only.is_constant


patterns_of = lru_cache(maxsize=32)(Patterns)
