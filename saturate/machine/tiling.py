"""Instruction selection as an extraction problem.

A class of the problem is an e-class held in a register, or a choice among ways to write an operand. A node is
a tile: an instruction, with its modifiers, that computes the e-class from the registers of others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import le
from typing import NamedTuple

import extract
from saturate.egraph.graph import Graph
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode
from saturate.ir.packed import ON_HALVES
from saturate.machine.costs import CostModel, Usage
from saturate.machine.patterns import Owner, Patterns, Position, Selected, Selector
from saturate.machine.targets.model import Bank, Definition, OperandKind
from saturate.machine.targets.target import Target
from saturate.rules.automaton import State
from saturate.system.deadline import checkpoint

MAX_MODIFIERS = 3


@dataclass(frozen=True)
class InBank:
    eclass: int
    bank: Bank


@dataclass(frozen=True)
class SharedLine:
    node: int


type Need = int | InBank | tuple[tuple[int, ...], ...] | SharedLine
"""A class of the problem: an e-class in its per-lane bank or in another, one of several sets of those, or an
instruction with two results."""
type Tile = tuple[Selected, ...]
"""An instruction, then its modifiers from the inside out."""


def class_in(need: Need) -> int:
    """The e-class that is needed; -1 for a choice among several."""
    return need.eclass if isinstance(need, InBank) else need if isinstance(need, int) else -1


class Spelling(NamedTuple):
    """One way to write an operand."""

    match: Selected
    args: tuple[Spelling | int | Expr, ...]
    registers: tuple[int, ...]
    """The e-classes that it needs in registers."""
    literal: int | None
    """The bits of the literal that it holds, if any."""


class Options(NamedTuple):
    """The spellings of an operand, one for each set of registers."""

    spellings: list[Spelling]
    without_literal: Spelling | None


class _Rivals(dict[frozenset[Need], list[Usage]]):
    """The costs of one class's tiles so far, by what they need."""

    def beat(self, needs: frozenset[Need] | None, cost: Usage) -> bool:
        """Whether a tile with the same needs uses no more of any resource."""
        return needs is not None and needs in self and any(all(map(le, other, cost)) for other in self[needs])

    def admit(self, needs: frozenset[Need], cost: Usage) -> bool:
        if is_new := not self.beat(needs, cost):
            self.setdefault(needs, []).append(cost)
        return is_new


class _NoRivals(_Rivals):
    def beat(self, needs: frozenset[Need] | None, cost: Usage) -> bool:
        return False


class Tiling:
    def __init__(
        self,
        graph: Graph,
        costs: CostModel,
        inputs: Sequence[Expr],
        roots: Sequence[int],
        opaque: Container[int] = (),
        given: Iterable[tuple[int, Selected]] = (),
        keeps_beaten: bool = False,
    ) -> None:
        """No tile reaches into a class in `opaque`, so that operators there stay apart.

        `given` are instructions that are known to compute a class, whether or not their patterns match.
        `keeps_beaten` adds the tiles that no extractor would choose, to show what they would cost.
        """
        self._new_rivals = _NoRivals if keeps_beaten else _Rivals
        self._given = defaultdict[int, list[Selected]](list)
        for eclass, match in (x for x in given if x[1].definition in costs.target.instructions):
            operands = (graph.find(x) if type(x) is int else x for x in match.operands)
            self._given[graph.find(eclass)].append(match._replace(operands=tuple(operands)))
        self.graph, self.costs, self.inputs, self._opaque = graph, costs, inputs, opaque
        self.target = target = costs.target
        self._patterns = target.derived(Patterns)
        self._states = graph.states(self._patterns.automaton, opaque)
        self._inner = self._open_nodes if opaque else graph.operands
        self._free = (0,) * len(target.machine.resources)
        self._instructions: dict[int, list[Tile]] = {}
        self._options: dict[tuple[int, OperandKind, bool], Options] = {}
        self.classes: dict[Need, int] = {}
        self.keys: list[Need] = []
        """What each class of the problem stands for; `classes` is the way back."""
        self.tiles: list[Tile | None] = []
        """The tile behind each node of the problem; None for an input or a choice of operand form."""
        self._nodes: list[extract.Node] = []
        self.roots = list(map(graph.find, roots))

        numbers = list(map(self._class, self.roots))
        arrived = set(map(graph.class_of, inputs))
        for number, key in enumerate(self.keys):  # it grows as tiles ask for operands
            checkpoint()
            if isinstance(key, InBank):
                if key.eclass in arrived:
                    self._add(number, (), self._free, None)
                else:
                    self._cover_scalar(number, key.eclass)
            elif isinstance(key, tuple):
                for registers in key:
                    self._add(number, tuple(map(self._class, registers)), self._free, None)
            elif isinstance(key, SharedLine):
                continue
            elif key in costs.uniform:
                self._add(number, (self._class(InBank(key, Bank.SCALAR)),), costs.moving(key), None)
                if not costs.is_scalar_forced or self._has_floats(key):
                    self._cover(number, key)
            elif key in arrived and graph.constants[key] is None:
                self._add(number, (), self._free, None)
            else:
                self._cover(number, key)
        self._join_twins()
        self.problem = extract.Graph(self._nodes, numbers)

    def _join_twins(self) -> None:
        """A line that gives two results becomes a class, which pays. Each result is then free, given that."""
        leading = {x.twin for x in self.target.derived(_twins)}
        lines = {k: tile[0] for k, tile in enumerate(self.tiles) if tile and tile[0].definition in leading}
        if not lines:
            return
        others = {
            _line_of(match.definition.twin, match): (number, match)
            for key, number in self.classes.items()
            if isinstance(key, int)
            for match in self._matches(Position.WHOLE, key)
            if match.definition.twin
        }
        for node, own in lines.items():
            if other := others.get(_line_of(own.definition, own)):
                (number, children, cost), line = self._nodes[node], self._class(SharedLine(node))
                self._nodes[node] = extract.Node(number, (line,), self._free)
                self._add(line, tuple(children), tuple(cost), None)
                self._add(other[0], (line,), self._free, (other[1],))

    def _open_nodes(self, eclass: int, op: Opcode) -> Sequence[tuple[int, ...]]:
        return () if eclass in self._opaque else self.graph.operands(eclass, op)

    def _class(self, key: Need) -> int:
        if (number := self.classes.get(key)) is None:
            number = self.classes[key] = len(self.keys)
            self.keys.append(key)
        return number

    def _add(
        self, number: int, children: tuple[int, ...], cost: tuple[float, ...], tile: Tile | None
    ) -> None:
        if tile and (ready := self.costs.ready):
            now = ready.get(class_in(self.keys[number]), 0)
            if any(ready.get(class_in(self.keys[child]), 0) > now for child in children):
                return
        self._nodes.append(extract.Node(number, children, cost))
        self.tiles.append(tile)

    def _state(self, eclass: int) -> State:
        if eclass < len(self._states):
            return self._states[eclass]
        # Selection has just made this constant, for an operand that is worked out from others.
        return self._patterns.automaton.of_leaf(self.graph.types[eclass], self.graph.constants[eclass])

    def _selectors(self, owner: Owner, eclass: int) -> list[Selector]:
        return self._patterns.candidates(owner, self.graph.types[eclass], self._state(eclass))

    def _matches(self, owner: Owner, eclass: int, is_open: bool = True) -> list[Selected]:
        found: list[Selected] = []
        nodes = self.graph.operands if is_open else self._inner
        for selector in self._selectors(owner, eclass):
            selector.collect(found, self.graph, eclass, nodes, self._inner)
        return found

    def _tiles_of(self, eclass: int, depth: int) -> list[Tile]:
        """All tiles that give a class, with at most `depth` modifiers, even those that need one more."""
        if eclass not in self._instructions:
            matches = self._matches(Position.WHOLE, eclass) + self._matches(Position.HALF, eclass)
            self._instructions[eclass] = [(match,) for match in matches]
        return self._instructions[eclass] + self._modified(eclass, depth)

    def _modified(self, eclass: int, depth: int) -> list[Tile]:
        """The tiles that end in a modifier, such as a clamp around an add."""
        tiles = []
        for modifier in self._matches(Position.MODIFIER, eclass) if depth else ():
            inner = modifier.operands[0]
            assert isinstance(inner, int)
            is_too_early = depth < MAX_MODIFIERS and modifier.definition.part
            if is_too_early or inner in self._opaque or self.graph.constants[inner] is not None:
                continue
            if modifier.definition.type.is_float or not self._has_fixed_nan(inner):
                for tile in self._tiles_of(inner, depth - 1):
                    allowed = tile[0].definition.modifiers
                    later = allowed[allowed.index(tile[-1].definition) + 1 :] if len(tile) > 1 else allowed
                    earlier = [match.definition for match in tile[1:]]
                    if modifier.definition in later and modifier.definition.can_follow(earlier):
                        tiles.append((*tile, modifier))
        return tiles

    def _has_fixed_nan(self, eclass: int) -> bool:
        """Whether a class is a float that may be a NaN with given bits, which no float instruction keeps."""
        graph = self.graph
        if not getattr(graph.facts[eclass], "may_be_nan", False):
            return False
        is_input = any(graph.class_of(x) == eclass for x in self.inputs if x.type.is_float)
        return is_input or any(op.name == "bitcast" for op in graph.tables.get(eclass, ()))

    def _cover(self, number: int, eclass: int) -> None:
        """Adds the tiles that leave a class in a per-lane register, but for those that another makes useless.

        `x * 5 + y` may get a multiply-add that needs the registers of x and y, and an add that needs those of
        `x * 5` and y. A second tile that needs the same registers is added only if it is cheaper somehow.
        """
        graph, rivals = self.graph, self._new_rivals()
        is_constant = graph.constants[eclass] is not None

        def consider(tile: Tile, cost: Usage) -> None:
            needs = self._needs(tile, eclass)
            if needs is not None and rivals.admit(frozenset(needs), cost):
                self._add(
                    number, tuple(map(self._class, needs)), self.costs.usage(tile[0].definition, eclass), tile
                )

        # Spelling out a tile's operands takes long, and it can often be ruled out from its plain operands.
        tables = graph.tables.get(eclass, {})
        needs_by_op = {op: self._plain_needs(rows[0]) for op, rows in tables.items() if is_one_node(rows)}
        may_be_moved = is_constant or self._patterns.has_forms(self._state(eclass))
        for selector in self._selectors(Position.WHOLE, eclass):
            if selector.is_bare and not may_be_moved and selector.definition.role != "alias":
                continue
            if selector.is_flat and rivals.beat(needs_by_op.get(selector.left.op) or None, selector.cost):
                continue
            found: list[Selected] = []
            selector.collect(found, graph, eclass, graph.operands, self._inner)
            for match in found:
                if not (rivals and rivals.beat(self._plain_needs(match.operands) or None, selector.cost)):
                    consider((match,), selector.cost)
            if is_constant and rivals.beat(frozenset(), self._free):
                return
        for tile in [*((x,) for x in self._given.get(eclass, ())), *self._modified(eclass, MAX_MODIFIERS)]:
            if tile[-1].definition.part or not tile[0].definition.needs_modifier:
                consider(tile, self.target.cost_of(tile[0].definition).usage)

    def _has_floats(self, eclass: int) -> bool:
        """Whether a class is a float or is computed from one, for which the scalar unit has nothing."""
        ops = self.graph.tables.get(eclass, ())
        return self.graph.types[eclass].is_float or any(
            op.operands[0].is_float or op.name in ON_HALVES for op in ops
        )

    def _cover_scalar(self, number: int, eclass: int) -> None:
        """Adds the scalar instructions for a uniform class. Their operands must be uniform or constant."""
        constants, uniform = self.graph.constants, self.costs.uniform
        aliases = [x for x in self._matches(Position.WHOLE, eclass) if x.definition.role == "alias"]
        for match in self._matches(Position.SCALAR, eclass) + aliases:
            varying = [x for x in match.operands if type(x) is int and constants[x] is None]
            if eclass not in varying and all(x in uniform for x in varying):
                needs = tuple([self._class(InBank(x, Bank.SCALAR)) for x in varying])
                self._add(number, needs, self.costs.usage(match.definition, eclass), (match,))
        if self._has_floats(eclass):
            self._add(number, (self._class(eclass),), self.costs.reading(eclass), None)

    def _plain_needs(self, operands: Sequence[int | Expr]) -> frozenset[Need] | None:
        """The registers of the operands, if none of them could come from another's."""
        constants = self.graph.constants
        varying = [x for x in operands if type(x) is int and constants[x] is None]
        return None if any(map(self._has_open_forms, varying)) else frozenset(varying)

    def _has_open_forms(self, eclass: int) -> bool:
        """Whether an operand form might get the class from the register of another, as a negation does."""
        return eclass not in self._opaque and self._patterns.has_forms(self._state(eclass))

    def _needs(self, tile: Tile, eclass: int) -> list[Need] | None:
        """The problem's classes that a tile depends on; None if an operand can't be written."""
        needs: list[Need] = []
        constants, patterns, first = self.graph.constants, self._patterns, 0
        for definition, operands, _, _ in tile:
            for kind, operand in zip(definition.kinds[first:], operands[first:], strict=True):
                if type(operand) is not int:
                    continue
                is_constant = constants[operand] is not None
                is_plain = patterns.has_free_constants if is_constant else not self._has_open_forms(operand)
                if kind and (operand == eclass or not is_plain):
                    choices = [
                        each.registers for each in self.options_of(operand, kind, operand == eclass).spellings
                    ]
                    if not choices:
                        return None
                    needs += choices[0] if len(choices) == 1 else [tuple(choices)]
                elif operand == eclass or (kind and not self._is_of_kind(operand, kind)):
                    return None
                elif not (is_constant and is_plain):
                    needs.append(operand)
            first = 1
        return needs

    def _is_of_kind(self, eclass: int, kind: OperandKind) -> bool:
        """For a constant or a class that only its own register gives, where the facts alone decide."""
        if kind in self._patterns.plain_forms:
            return True
        known, key = self._patterns.fitting, (kind, self.graph.facts[eclass])
        if (answer := known.get(key)) is None:
            answer = known.remember(key, bool(self.options_of(eclass, kind, False).spellings))
        return answer

    def plain_form(self, eclass: int, kind: OperandKind) -> Definition | None:
        """The form for an operand that can only be its own register, if the kind takes any register."""
        is_plain = self.graph.constants[eclass] is None and not self._has_open_forms(eclass)
        return self._patterns.plain_forms.get(kind) if is_plain else None

    def options_of(self, eclass: int, kind: OperandKind, is_result: bool) -> Options:
        """`is_result`: the operand is the very value being computed, so its own register won't do."""
        key = (eclass, kind, is_result)
        if (options := self._options.get(key)) is None:
            self._options[key] = Options([], None)  # ends kinds that contain themselves
            by_registers: dict[tuple[int, ...], Spelling] = {}
            plain = None
            for spelling in self._spellings(eclass, kind, is_result):
                known = by_registers.setdefault(spelling.registers, spelling)
                if spelling.literal is None:
                    plain = spelling if plain is None or not spelling.registers else plain
                    if known.literal is not None:
                        by_registers[spelling.registers] = spelling
            spellings = [by_registers[()]] if () in by_registers else list(by_registers.values())
            if self.graph.constants[eclass] is not None:
                spellings = spellings[:1]
            options = self._options[key] = Options(spellings, plain)
        return options

    def _spellings(self, eclass: int, kind: OperandKind, is_result: bool) -> Iterator[Spelling]:
        for match in self._matches(kind, eclass, is_result):
            definition, operands, _, _ = match
            choices: list[Sequence[Spelling | int | Expr]] = []
            for parameter, operand in zip(definition.parameters, operands, strict=True):
                if isinstance(operand, Expr):
                    choices.append([operand])
                elif parameter.kind is None:
                    choices.append([] if is_result and operand == eclass else [operand])
                else:
                    inner = self.options_of(operand, parameter.kind, is_result and operand == eclass)
                    choices.append([*inner.spellings, *filter(None, [inner.without_literal])])
            for args in product(*choices):
                registers, literal = list[int](), None
                for arg in args:
                    if isinstance(arg, Spelling):
                        registers += arg.registers
                        literal = arg.literal
                    elif isinstance(arg, int):
                        registers.append(arg)
                    elif definition.is_literal:
                        literal = arg.bits
                yield Spelling(match, args, tuple(registers), literal)

    def loader(self, constant: int) -> Tile:
        """The cheapest tile for a constant that extraction took as free, or that was one literal too many."""
        tiles = [
            (match,)
            for match in self._matches(Position.WHOLE, constant)
            if constant not in [x for x in match.operands if type(x) is int]
        ]
        if not tiles:
            raise UnsupportedError(
                f"{self.target.name} has no instruction that loads a {self.graph.types[constant]}"
            )
        return min(tiles, key=lambda tile: self.target.cost_of(tile[0].definition).usage)


def _twins(target: Target) -> list[Definition]:
    return [x for x in target.instructions if x.twin]


def _line_of(definition: Definition, match: Selected) -> tuple[object, ...]:
    return definition, *(x if type(x) is int else ~id(x) for x in match.operands)


def is_one_node(rows: Sequence[tuple[int, ...]]) -> bool:
    """Whether the rows are those of one node, which has two if its operator commutes."""
    return len(rows) == 1 or (len(rows) == 2 and rows[0][:2] == rows[1][1::-1] and rows[0][2:] == rows[1][2:])
