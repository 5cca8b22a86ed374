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
from saturate.egraph.graph import Graph
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode
from saturate.machine.patterns import HALF, MODIFIER, WHOLE, Match, Owner, Shape, patterns_of
from saturate.machine.targets.model import Definition, OperandKind
from saturate.machine.targets.target import Target
from saturate.rules.pattern import Edge
from saturate.system.deadline import checkpoint

MAX_MODIFIERS = 3
REMEMBERED_OPERANDS = 1 << 14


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
        self._with_forms: dict[int, bool] = {}
        self._shapes: dict[int, Shape] = {}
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
        if (number := self.classes.get(key)) is None:
            number = self.classes[key] = len(self.keys)
            self.keys.append(key)
        return number

    def _add(
        self, number: int, children: tuple[int, ...], cost: tuple[float, ...], tile: Tile | None
    ) -> None:
        self._nodes.append(extract.Node(number, children, cost))
        self.tiles.append(tile)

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

    def _tiles_of(self, eclass: int, depth: int) -> list[Tile]:
        """All tiles that give a class, with at most `depth` modifiers, even those that need one more."""
        if eclass not in self._instructions:
            matches = self._matches(WHOLE, eclass) + self._matches(HALF, eclass)
            self._instructions[eclass] = [(match,) for match in matches]
        return self._instructions[eclass] + self._modified(eclass, depth)

    def _modified(self, eclass: int, depth: int) -> list[Tile]:
        tiles = []
        for modifier in self._matches(MODIFIER, eclass) if depth else ():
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
        graph, shape = self.graph, self._shape(eclass)
        kept: dict[frozenset[Need], list[tuple[float, ...]]] = {}

        def is_beaten(needs: frozenset[Need], cost: tuple[float, ...]) -> bool:
            return needs in kept and any(other <= cost and all(map(le, other, cost)) for other in kept[needs])

        def consider(tile: Tile, cost: tuple[float, ...]) -> None:
            if (needs := self._needs(tile, eclass)) is not None and not is_beaten(
                key := frozenset(needs), cost
            ):
                kept.setdefault(key, []).append(cost)
                self._add(number, tuple(map(self._class, needs)), cost, tile)

        # Most tiles only repeat another at no less cost, which often shows before they are spelled out.
        alone = {
            op: self._plain_needs(rows[0])
            for op, rows in graph.tables.get(eclass, {}).items()
            if is_one_node(rows)
        }
        may_be_bare = shape[1] or self._patterns.has_forms(shape)
        for matcher in self._patterns.candidates(WHOLE, shape):
            cost = matcher.cost
            if matcher.is_bare and not may_be_bare and matcher.definition.role != "alias":
                continue
            if matcher.is_flat and (least := alone.get(matcher.left.op)) and is_beaten(least, cost):
                continue
            found: list[Match] = []
            matcher.collect(found, graph, eclass, graph.operands, self._inner)
            for match in found:
                if not (kept and (least := self._plain_needs(match.operands)) and is_beaten(least, cost)):
                    consider((match,), cost)
            if shape[1] and is_beaten(frozenset(), self._free):
                return
        for tile in self._modified(eclass, MAX_MODIFIERS):
            if tile[-1].definition.part or not tile[0].definition.needs_modifier:
                consider(tile, self.target.cost_of(tile[0].definition).usage)

    def _plain_needs(self, operands: Sequence[int | Expr]) -> frozenset[Need] | None:
        """The registers of the operands, if none of them could come from another's."""
        constants = self.graph.constants
        varying = [x for x in operands if type(x) is int and constants[x] is None]
        return None if any(map(self._has_open_forms, varying)) else frozenset(varying)

    def _has_open_forms(self, eclass: int) -> bool:
        if (answer := self._with_forms.get(eclass)) is None:
            is_open = eclass in self.graph.tables and eclass not in self._opaque
            answer = self._with_forms[eclass] = is_open and self._patterns.has_forms(self._shape(eclass))
        return answer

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
            if len(known) >= REMEMBERED_OPERANDS:
                known.clear()
            answer = known[key] = bool(self.options_of(eclass, kind, False).spellings)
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
            for match in self._matches(WHOLE, constant)
            if constant not in [x for x in match.operands if type(x) is int]
        ]
        if not tiles:
            raise UnsupportedError(
                f"{self.target.name} has no instruction that loads a {self.graph.types[constant]}"
            )
        return min(tiles, key=lambda tile: self.target.cost_of(tile[0].definition).usage)


def is_one_node(rows: Sequence[tuple[int, ...]]) -> bool:
    return len(rows) == 1 or (len(rows) == 2 and rows[0][:2] == rows[1][1::-1] and rows[0][2:] == rows[1][2:])
