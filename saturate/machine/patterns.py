"""A target's selection patterns, indexed and compiled for matching against an e-graph."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from saturate.egraph.graph import Graph
from saturate.ir.expr import Expr, from_bits, variables
from saturate.ir.facts.known import Facts
from saturate.ir.signless import signless
from saturate.ir.types import DType
from saturate.machine.targets.model import Definition, OperandKind, Selection
from saturate.machine.targets.target import Target
from saturate.rules.automaton import Automaton, State
from saturate.rules.pattern import Operands, Pattern
from saturate.rules.rewrite import Formula, Guard
from saturate.rules.rule import matchable_left
from saturate.system.memo import Memo

REMEMBERED = 1 << 14


class Position(Enum):
    """Where in a tile a definition can stand, if it is no operand form."""

    WHOLE = auto()
    HALF = auto()
    """An instruction that needs a modifier to say which half it writes."""
    MODIFIER = auto()
    SCALAR = auto()
    """An instruction for uniform values."""


type Owner = OperandKind | Position
"""What is being looked for: an operand of some kind, or a part of a tile."""


def _owner(definition: Definition) -> Owner:
    if definition.kind:
        return definition.kind
    if definition.role == "modifier":
        return Position.MODIFIER
    return (
        Position.SCALAR
        if definition.is_scalar
        else Position.HALF
        if definition.needs_modifier
        else Position.WHOLE
    )


class Covering(Protocol):
    def covered(self, row: tuple[int, ...], /) -> Iterable[tuple[int, Any, tuple[int, ...]]]:
        """The e-nodes of a match."""


class Selected(NamedTuple):
    """A definition that fits at a class."""

    definition: Definition
    operands: tuple[int | Expr, ...]
    """A class for each operand, or a constant where the definition wants one."""
    pattern: Covering
    row: tuple[int, ...]


class _Compiled(NamedTuple):
    pattern: Pattern
    variable_slots: list[int]
    guard: Guard | None
    operand_slots: list[int]
    computed: list[tuple[int, Formula]]
    """The operands that are worked out from the match's constants, with their positions."""


class Selector:
    """Finds where one pattern of an instruction, form or modifier fits."""

    def __init__(self, selection: Selection, cost: tuple[float, ...]) -> None:
        self.definition, self.cost = selection.definition, cost
        self._selection = selection
        left, self._same, self.constants = matchable_left(selection.left, selection.constants)
        [self.left] = signless([left])
        self.is_bare = not self.left.args
        self.is_flat = not self.is_bare and not any(arg.args for arg in self.left.args)
        """One operator, where `is_bare` is none."""
        self.owner = _owner(self.definition)

    @cached_property
    def _compiled(self) -> _Compiled:
        pattern, given = Pattern(self.left, self.constants), variables([self.left])
        conditions = signless([*self._same, *self._selection.conditions])
        bound, computed = [], []
        for position, arg in enumerate(signless(self._selection.args)):
            bound.append(pattern.slots.get(arg, 0))
            if arg not in pattern.slots or self.definition.parameters[position].is_constant:
                computed.append((position, Formula([arg], given)))
        guard = Guard(conditions, given) if conditions else None
        return _Compiled(pattern, [pattern.slots[x] for x in given], guard, bound, computed)

    def collect(
        self, found: list[Selected], graph: Graph, eclass: int, nodes: Operands[int], inner: Operands[int]
    ) -> None:
        """Adds the matches at a class whose shape can fit."""
        pattern, slots, guard, bound, computed = self._compiled
        for row in (
            pattern.match(eclass, nodes, graph.constants.__getitem__, inner)
            if self.left.args
            else [(eclass,)]
        ):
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
                found.append(Selected(self.definition, tuple(operands), pattern, row))


class Patterns:
    """Get it from `target.derived(Patterns)`."""

    def __init__(self, target: Target) -> None:
        selectors = [Selector(each, target.cost_of(each.definition).usage) for each in target.selections]
        self.automaton = Automaton((each, each.left, each.constants) for each in selectors)
        loaders = [
            entry
            for entry in target.instructions
            if not entry.is_scalar and all(p.is_constant for p in entry.parameters)
        ]
        self.has_free_constants = not any(any(target.cost_of(entry).usage) for entry in loaders)
        kinds = {p.kind for entry in target.definitions for p in entry.parameters if p.kind}
        plain = [entry for entry in reversed(target.definitions) if _is_plain_register(entry)]
        self.plain_forms = {kind: entry for kind in kinds for entry in plain if entry.kind in kind.closure}
        """For each operand kind that takes whatever is in a register, the first form that does."""
        self.fitting = Memo[tuple[OperandKind, Facts], bool](REMEMBERED)
        """Whether a value with those facts can be an operand of that kind, as far as it has been asked."""
        self.candidates = lru_cache(REMEMBERED)(self._candidates)
        self.has_forms = lru_cache(REMEMBERED)(self._has_forms)

    def _candidates(self, owner: Owner, type_: DType, state: State) -> list[Selector]:
        """The selectors worth trying on a class of that type and state, in the target file's order."""
        owners = owner.closure if isinstance(owner, OperandKind) else (owner,)
        fitting = self.automaton.candidates(state)
        return [each for each in fitting if each.owner in owners and each.left.type.signless is type_]

    def _has_forms(self, state: State) -> bool:
        """Whether an operand form might get such a class from the register of another, as a negation does."""
        return any(each.definition.kind and not each.is_bare for each in self.automaton.candidates(state))


def _is_plain_register(entry: Definition) -> bool:
    if not entry.kind or entry.requirements or len(entry.parameters) != 1:
        return False
    [only] = entry.parameters
    return entry.meaning is only.variable and not only.kind and not only.is_constant
