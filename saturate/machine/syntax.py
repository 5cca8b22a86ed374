"""Parses assembly text by the syntax of a target's entries.

One text can fit several entries: `v_and_b32 v0, 0xffff, v1` is both an `and` and the extension of a short.
The parser gives every fit, and `reading.py` chooses among them.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from saturate.errors import TypingError
from saturate.ir.expr import Expr, const, from_bits
from saturate.ir.types import DType
from saturate.machine.targets.model import DESTINATION, Definition, Machine, OperandKind
from saturate.machine.targets.target import Target
from saturate.machine.targets.template import OPTIONAL, Hole, Template
from saturate.prove.bitvectors import BitVectorSolver
from saturate.prove.budget import Budget
from saturate.prove.goal import normalized

SOLVER_SECONDS = 5.0
_HEX = re.compile(r"0x[0-9a-fA-F]+")
_INTEGER = re.compile(r"0x[0-9a-fA-F]+|-?\d+")
_FLOAT = re.compile(r"-?(\d+\.\d+(e[-+]\d+)?|\d+e[-+]\d+|inf|nan)")
_FIELD = re.compile(r"\w+")


class Register(NamedTuple):
    is_mask: bool
    number: int


type Place = dict[int, Register]
"""The register of each word of a value."""
type Operand = Place | Expr | list[Fit]
"""Registers, a constant, or the forms that fit an operand's text."""


class Fit(NamedTuple):
    """An entry or form, and what the text gives for each of its operands, destination and temporaries."""

    definition: Definition
    operands: dict[str, Operand]
    modifiers: tuple[Definition, ...] = ()


def _lending(forms: list[Fit], field: str, text: str) -> list[Fit]:
    """The forms that lend this text, themselves or through the first form inside. The default is 0."""
    found = []
    for form in forms:
        own = form.definition.fields.get(field)
        inner = [
            (p.name, x)
            for p in form.definition.parameters
            if isinstance(x := form.operands.get(p.name), list)
        ]
        if own or not inner:
            found += [form] if (own or "0") == text else []
        elif narrowed := _lending(inner[0][1], field, text):
            found.append(form._replace(operands=form.operands | {inner[0][0]: narrowed}))
    return found


@dataclass(frozen=True)
class _Spelling:
    """An entry's syntax under one choice of modifiers."""

    definition: Definition
    modifiers: tuple[Definition, ...]
    literals: list[str]
    """The text before each hole, and that after the last."""
    holes: list[Hole]
    types: dict[str, DType]
    """Of the destination and the temporaries."""
    implied: dict[str, Expr]
    """The constant operands that the text doesn't show."""


def _implied_constants(definition: Definition) -> dict[str, Expr]:
    """An entry may ask for one constant and spell it in its own way, as the form `neg(0)` does for -0.0."""
    shown = {hole.name for hole in definition.syntax.holes}
    hidden = {p.name: p.variable for p in definition.parameters if p.is_constant and p.name not in shown}
    if not hidden:
        return {}
    solver = BitVectorSolver(
        normalized(definition.requirements), Budget.of(SOLVER_SECONDS), [*hidden.values()]
    )
    if not solver.is_satisfiable():
        return {}
    return {name: from_bits(solver.bits(x), x.type) for name, x in hidden.items()}


def _spelling(machine: Machine, definition: Definition, modifiers: tuple[Definition, ...] = ()) -> _Spelling:
    lent = {name: "" for modifier in definition.modifiers for name in modifier.fields}
    lent |= {name: text for modifier in modifiers for name, text in modifier.fields.items() if text}
    types = {f"t{k}": type_ for k, type_ in enumerate(definition.temporaries)}
    types[DESTINATION] = (modifiers[-1] if modifiers else definition).type
    part = modifiers[-1].part if modifiers else None
    holes = []

    def text_of(hole: Hole) -> str:
        if hole.name not in definition.positions and hole.name not in types:
            return lent[hole.name]
        holes.append(hole._replace(style=hole.style or part) if hole.name == DESTINATION else hole)
        return "\0"

    literals = machine.with_its_hex(definition.syntax.fill(text_of)).split("\0")
    return _Spelling(definition, modifiers, literals, holes, types, _implied_constants(definition))


def _modifier_chains(instruction: Definition) -> Iterator[tuple[Definition, ...]]:
    """Each sequence of modifiers that the instruction can be written with."""
    chains: list[tuple[Definition, ...]] = [()]
    for modifier in instruction.modifiers:
        for chain in chains.copy():
            result = (chain[-1] if chain else instruction).type
            if modifier.parameters[0].variable.type.signless is result and modifier.can_follow(chain):
                chains.append((*chain, modifier))
    return (chain for chain in chains if not instruction.needs_modifier or (chain and chain[-1].part))


def _numbered(syntax: str) -> re.Pattern[str]:
    """A pattern for a setting such as `v[{n}:{m}]`, with a group for each hole."""
    return re.compile(re.sub(r"\\\{(\w)\\\}", r"(?P<\1>\\d+)(?!\\d)", re.escape(syntax)))


class Grammar:
    """A target's syntax, ready for parsing. Get it from `target.derived(Grammar)`."""

    def __init__(self, target: Target) -> None:
        self.machine = machine = target.machine
        settings = ("word", "low", "high", "pair", "mask")
        self.registers = {name: _numbered(getattr(machine, name)) for name in settings}
        self.nop = _numbered(machine.nop) if machine.nop else None
        self.copy = _numbered(
            Template(machine.copy).fill(lambda hole: machine.word.replace("{n}", f"{{{hole.name}}}"))
        )
        self.forms: dict[OperandKind, list[_Spelling]] = defaultdict(list)
        self.instructions: dict[str, list[_Spelling]] = defaultdict(list)
        """By the first word of their syntax, or under the empty string if that has a hole."""
        self.most_lines = 1
        for entry in target.definitions:
            if entry.kind:
                self.forms[entry.kind].append(_spelling(machine, entry))
            elif entry.role == "instruction" and entry.licences <= target.licences:
                self.most_lines = max(self.most_lines, 1 + entry.syntax.text.count("\n"))
                for chain in _modifier_chains(entry):
                    spelling = _spelling(machine, entry, chain)
                    word, space, _ = spelling.literals[0].partition(" ")
                    self.instructions[word if space else ""].append(spelling)

    def fits(self, lines: Sequence[str]) -> dict[int, list[Fit]]:
        """The instructions that the lines begin with, by how many lines they take."""
        parser, found = _Parser(self, "\n".join(lines)), defaultdict(list)
        for first_word in {lines[0].partition(" ")[0], ""}:
            for spelling in self.instructions.get(first_word, ()):
                for end, fit in parser.fits(spelling, 0):
                    if parser.text[end : end + 1] in ("", "\n"):
                        found[1 + parser.text.count("\n", 0, end)].append(fit)
        return found


class _Parser:
    """Each method takes a position in the text, and gives what fits there along with where that ends."""

    def __init__(self, grammar: Grammar, text: str) -> None:
        self._grammar, self.text = grammar, text
        self._operands: dict[tuple[OperandKind, int], dict[int, list[Fit]]] = {}

    def fits(self, spelling: _Spelling, start: int) -> Iterator[tuple[int, Fit]]:
        states: list[tuple[int, dict[str, Any]]] = [(start, dict(spelling.implied))]
        for literal, hole in itertools.zip_longest(spelling.literals, spelling.holes):
            states = [(at + len(literal), found) for at, found in states if self.text.startswith(literal, at)]
            if not states:
                return
            if hole:
                states = [state for at, found in states for state in self._filled(spelling, hole, at, found)]
        for end, operands in states:
            for name, field, _ in spelling.holes:
                if field:
                    operands[name] = _lending(operands[name], field, operands[f"{name}.{field}"])
            if all(operand is not None and not _is_empty(operand) for operand in operands.values()):
                yield end, Fit(spelling.definition, operands, spelling.modifiers)

    def _filled(
        self, spelling: _Spelling, hole: Hole, at: int, found: dict[str, Any]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """What is found with one more hole filled. A name that comes again must stand for the same."""
        name, position = hole.name, spelling.definition.positions.get(hole.name)
        parameter = None if position is None else spelling.definition.parameters[position]
        if hole.field:
            key, word = f"{name}.{hole.field}", _FIELD.match(self.text, at)
            if word and found.get(key, word[0]) == word[0]:
                yield word.end(), found | {key: word[0]}
        elif parameter and parameter.kind:
            for end, forms in self._forms(parameter.kind, at).items():
                if found.get(f"text of {name}", text := self.text[at:end]) == text:
                    yield end, found | {name: forms, f"text of {name}": text}
        elif parameter and parameter.is_constant:
            for end, value in self._constant(parameter.variable.type, hole.style or "", at):
                if found.get(name, value) is value:
                    yield end, found | {name: value}
        else:
            type_ = parameter.variable.type if parameter else spelling.types[name]
            for end, place in self._place(type_, hole.style, at):
                earlier = found.get(name, {})
                if all(earlier.get(word, register) == register for word, register in place.items()):
                    yield end, found | {name: earlier | place}

    def _forms(self, kind: OperandKind, at: int) -> dict[int, list[Fit]]:
        if (kind, at) not in self._operands:
            self._operands[kind, at] = {}  # ends kinds that contain themselves
            found = defaultdict(list)
            for spelling in (each for inner in kind.closure for each in self._grammar.forms.get(inner, ())):
                for end, fit in self.fits(spelling, at):
                    found[end].append(fit)
            self._operands[kind, at] = found
        return self._operands[kind, at]

    def _constant(self, type_: DType, style: str, at: int) -> Iterator[tuple[int, Expr]]:
        if style.startswith(OPTIONAL):
            yield at, from_bits(0, type_)
            if not self.text.startswith(prefix := style.removeprefix(OPTIONAL), at):
                return
            at += len(prefix)
        number = (_HEX if style == "hex" else _FLOAT if type_.is_float else _INTEGER).match(self.text, at)
        if not number or number[0] != self._grammar.machine.with_its_hex(number[0]):
            return
        try:
            if _HEX.match(number[0]):
                yield number.end(), from_bits(type_.unsigned.encode(int(number[0], 16)), type_)
            else:
                yield number.end(), const(float(number[0]) if type_.is_float else int(number[0]), type_)
        except TypingError:  # it doesn't fit the type
            return

    def _place(self, type_: DType, style: str | None, at: int) -> Iterator[tuple[int, Place]]:
        machine = self._grammar.machine
        setting = machine.style_of(type_, style)
        if not (found := self._grammar.registers[setting].match(self.text, at)):
            return
        number = int(found["n"])
        if int(found.groupdict().get("m", number + 1)) != number + 1:
            return
        if setting == "mask":
            if not number % machine.mask_words:
                yield found.end(), {0: Register(True, number // machine.mask_words)}
        elif setting == "pair":
            if not number % machine.pair_alignment:
                yield found.end(), {0: Register(False, number), 1: Register(False, number + 1)}
        else:
            yield found.end(), {int(style == "1"): Register(False, number)}


def _is_empty(operand: object) -> bool:
    return isinstance(operand, list) and not operand
