"""Instruction selection as an extraction problem.

A class of the problem is an e-class held in a register, or a choice among ways to write an operand. A node is
a tile: an instruction, with its modifiers, that computes the e-class from the registers of others.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import product
from operator import le
from typing import NamedTuple

import extract
from saturate.backend.code import Code, Step, Use, Value
from saturate.backend.patterns import HALF, MODIFIER, WHOLE, Match, Owner, Shape, patterns_of
from saturate.engine.graph import Graph
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode
from saturate.rules.pattern import Edge
from saturate.targets.model import OperandKind
from saturate.targets.target import Target

MAX_MODIFIERS = 3


type Need = int | tuple[tuple[int, ...], ...]
"""A class of the problem: an e-class in a register, or any one of several sets of those."""
type Tile = tuple[Match, ...]
"""An instruction, then its modifiers from the inside out."""


class Spelling(NamedTuple):
    """One way to write an operand."""

    match: Match
    args: tuple[Spelling | int | Expr, ...]
    registers: tuple[int, ...]
    """The e-classes that it needs in registers."""
    literal: int | None
    """The bits of the literal that it holds, if any."""


class Options(NamedTuple):
    """The spellings of an operand, one for each set of registers."""

    spellings: list[Spelling]
    without_literal: Spelling | None


class Tiling:
    def __init__(
        self,
        graph: Graph,
        target: Target,
        inputs: Sequence[Expr],
        roots: Sequence[int],
        opaque: Container[int] = (),
    ) -> None:
        """No tile reaches into a class in `opaque`, so that operators there stay apart."""
        self.graph, self.target, self.inputs, self._opaque = graph, target, inputs, opaque
        self._patterns = patterns_of(target)
        self._inner = self._open_nodes if opaque else graph.operands
        self._free = (0,) * len(target.machine.resources)
        self._instructions: dict[int, list[Tile]] = {}
        self._shapes: dict[int, Shape] = {}
        self._options: dict[tuple[int, OperandKind, bool], Options] = {}
        self._classes: dict[Need, int] = {}
        self._keys: list[Need] = []
        self._tiles: list[Tile | None] = []
        self._nodes: list[extract.Node] = []
        self._roots = list(map(graph.find, roots))

        numbers = list(map(self._class, self._roots))
        arrived = set(map(graph.class_of, inputs))
        for number, key in enumerate(self._keys):  # it grows as tiles ask for operands
            if isinstance(key, tuple):
                for registers in key:
                    self._add(number, tuple(map(self._class, registers)), self._free, None)
            elif key in arrived and graph.constants[key] is None:
                self._add(number, (), self._free, None)
            else:
                self._cover(number, key)
        self.problem = extract.Graph(self._nodes, numbers)

    def _open_nodes(self, eclass: int, op: Opcode) -> Sequence[tuple[int, ...]]:
        return () if eclass in self._opaque else self.graph.operands(eclass, op)

    def _class(self, key: Need) -> int:
        if (number := self._classes.get(key)) is None:
            number = self._classes[key] = len(self._keys)
            self._keys.append(key)
        return number

    def _add(
        self, number: int, children: tuple[int, ...], cost: tuple[float, ...], tile: Tile | None
    ) -> None:
        self._nodes.append(extract.Node(number, children, cost))
        self._tiles.append(tile)

    def _shape(self, eclass: int) -> Shape:
        if (shape := self._shapes.get(eclass)) is None:
            graph, parts = self.graph, set[Opcode | Edge]()
            for op, rows in graph.tables.get(eclass, {}).items():
                parts.add(op)
                for arg in set().union(*rows):
                    if (bits := graph.constants[arg]) is not None:
                        parts.update([(op, None), (op, bits if bits in self._patterns.literals else None)])
                    elif arg not in self._opaque:
                        parts.update([(op, inner) for inner in graph.tables.get(arg, ())])
            is_constant = graph.constants[eclass] is not None
            shape = self._shapes[eclass] = graph.types[eclass], is_constant, frozenset(parts)
        return shape

    def _matches(self, owner: Owner, eclass: int, is_open: bool = True) -> list[Match]:
        found: list[Match] = []
        nodes = self.graph.operands if is_open else self._inner
        for matcher in self._patterns.candidates(owner, self._shape(eclass)):
            matcher.collect(found, self.graph, eclass, nodes, self._inner)
        return found

    def _tiles_of(self, eclass: int, depth: int = MAX_MODIFIERS) -> list[Tile]:
        """The tiles that give a class. Below a modifier, those that need one count too."""
        if eclass not in self._instructions:
            self._instructions[eclass] = [(match,) for match in self._matches(WHOLE, eclass)]
        tiles = list(self._instructions[eclass])
        if 0 < depth < MAX_MODIFIERS:
            tiles += [(match,) for match in self._matches(HALF, eclass)]
        for modifier in self._matches(MODIFIER, eclass) if depth else ():
            inner = modifier.operands[0]
            assert isinstance(inner, int)
            is_last = depth < MAX_MODIFIERS and modifier.definition.part
            if not is_last and inner not in self._opaque and self.graph.constants[inner] is None:
                for tile in self._tiles_of(inner, depth - 1):
                    allowed = tile[0].definition.modifiers
                    later = allowed[allowed.index(tile[-1].definition) + 1 :] if len(tile) > 1 else allowed
                    if modifier.definition in later:
                        tiles.append((*tile, modifier))
        return tiles

    def _cover(self, number: int, eclass: int) -> None:
        kept: dict[frozenset[Need], list[tuple[float, ...]]] = {}

        def is_beaten(needs: frozenset[Need], cost: tuple[float, ...]) -> bool:
            return any(all(map(le, other, cost)) for other in kept.get(needs, ()))

        for tile in self._tiles_of(eclass):
            instruction = tile[0].definition
            if instruction.needs_modifier and not tile[-1].definition.part:
                continue
            cost = self.target.cost_of(instruction).usage
            if kept and len(tile) == 1 and (plain := self._plain_needs(tile[0])) and is_beaten(plain, cost):
                continue
            needs = self._needs(tile, eclass)
            if needs is not None and not is_beaten(key := frozenset(needs), cost):
                kept.setdefault(key, []).append(cost)
                self._add(number, tuple(map(self._class, needs)), cost, tile)
                if not needs and cost == self._free:
                    return

    def _plain_needs(self, match: Match) -> frozenset[Need] | None:
        """The least that an instruction needs, if no operand of it could come from another's register."""
        operands = [x for x in match.operands if type(x) is int and self.graph.constants[x] is None]
        is_plain = all(x in self._opaque or not self._patterns.has_forms(self._shape(x)) for x in operands)
        return frozenset(operands) if is_plain else None

    def _needs(self, tile: Tile, eclass: int) -> list[Need] | None:
        """The problem's classes that a tile depends on; None if an operand can't be written."""
        needs: list[Need] = []
        for layer, (definition, operands, _, _) in enumerate(tile):
            for parameter, operand in zip(
                definition.parameters[bool(layer) :], operands[bool(layer) :], strict=True
            ):
                if isinstance(operand, Expr):
                    continue
                if parameter.kind is None:
                    if operand == eclass:
                        return None
                    needs.append(operand)
                    continue
                if (
                    operand == eclass
                    and not self._patterns.has_forms(self._shape(eclass))
                    and not self._shape(eclass)[1]
                ):
                    return None
                spellings = self._options_of(operand, parameter.kind, operand == eclass).spellings
                if not spellings:
                    return None
                if len(spellings) == 1:
                    needs += spellings[0].registers
                else:
                    needs.append(tuple([spelling.registers for spelling in spellings]))
        return needs

    def _options_of(self, eclass: int, kind: OperandKind, is_result: bool) -> Options:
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
                    inner = self._options_of(operand, parameter.kind, is_result and operand == eclass)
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

    def code(self, choices: dict[int, int]) -> Code:
        """The machine code of an extraction's choices."""
        return _Decoder(self, choices).code()


class _Decoder:
    def __init__(self, tiling: Tiling, choices: dict[int, int]) -> None:
        self._tiling, self._choices, self._graph = tiling, choices, tiling.graph
        self._steps: list[Step] = []
        self._values: dict[int, Value] = {}
        self._literals: set[int] = set()

    def code(self) -> Code:
        tiling, inputs = self._tiling, {}
        for variable in tiling.inputs:
            eclass = self._graph.class_of(variable)
            value = Value(variable.type.signless, -1 if eclass is None else eclass)
            inputs[value] = variable
            if eclass is not None and self._graph.constants[eclass] is None:
                self._values[eclass] = value
        for number, node in self._choices.items():
            key, tile = tiling._keys[number], tiling._tiles[node]
            if tile and isinstance(key, int) and key not in self._values:
                self._emit(key, tile)
        return Code(tiling.target, inputs, self._steps, [self._values[root] for root in tiling._roots])

    def _emit(self, eclass: int, tile: Tile) -> None:
        outer, self._literals = self._literals, set()
        inner: tuple[Use, ...] = ()
        for match in tile:
            pairs = list(zip(match.definition.parameters, match.operands, strict=True))[len(inner) :]
            args = [self._operand(operand, parameter.kind, eclass) for parameter, operand in pairs]
            inner = (_use(match, (*inner, *args)),)
        self._values[eclass] = Value(self._graph.types[eclass], eclass)
        self._steps.append(Step(self._values[eclass], inner[0]))
        self._literals = outer

    def _operand(self, operand: int | Expr, kind: OperandKind | None, result: int) -> Use | Value | Expr:
        if kind is None or isinstance(operand, Expr):
            return self._spelled(operand)
        tiling = self._tiling
        options = tiling._options_of(operand, kind, operand == result)
        spelling = options.spellings[0]
        if len(options.spellings) > 1:
            number = tiling._classes[tuple(each.registers for each in options.spellings)]
            chosen = tuple(tiling._keys[child] for child in tiling._nodes[self._choices[number]].children)
            spelling = next(each for each in options.spellings if each.registers == chosen)
        if spelling.literal is not None:
            if len(self._literals | {spelling.literal}) <= tiling.target.machine.literals:
                self._literals.add(spelling.literal)
            elif options.without_literal:
                spelling = options.without_literal
        return self._spelled(spelling)

    def _spelled(self, arg: Spelling | int | Expr) -> Use | Value | Expr:
        if isinstance(arg, Spelling):
            return _use(arg.match, tuple(map(self._spelled, arg.args)))
        if isinstance(arg, Expr):
            return arg
        if arg not in self._values:  # a constant that was one literal too many
            tiles = self._tiling._tiles_of(arg, 0)
            self._emit(
                arg, min(tiles, key=lambda tile: self._tiling.target.cost_of(tile[0].definition).usage)
            )
        return self._values[arg]


def _use(match: Match, args: tuple[Use | Value | Expr, ...]) -> Use:
    return Use(match.definition, args, tuple(match.pattern.covered(match.row)))
