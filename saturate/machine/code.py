"""Machine code before registers are given out: instructions on numbered values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode
from saturate.ir.types import DType
from saturate.machine.targets.model import Definition
from saturate.machine.targets.parser import DESTINATION
from saturate.machine.targets.target import Target
from saturate.machine.targets.template import Hole, constant_text

type Covered = tuple[int, Opcode, tuple[int, ...]]
"""An e-node: its class, opcode and operands' classes."""

KEPT = "keep"
"""The name of the operand whose register an instruction writes only half of."""


@dataclass(frozen=True, eq=False)
class Value:
    """What one register, pair of registers or lane mask holds."""

    type: DType
    eclass: int
    """Its class in the e-graph that it was selected from; -1 for a temporary or an unused input."""


@dataclass(frozen=True, eq=False)
class Use:
    """A definition applied to operands: values in registers, constants, and uses of forms."""

    definition: Definition
    args: tuple[Use | Value | Expr, ...]
    covers: tuple[Covered, ...]
    """The e-nodes that its pattern matched."""

    def all_uses(self) -> Iterator[Use]:
        """This one, and those inside it."""
        yield self
        for arg in self.args:
            if isinstance(arg, Use):
                yield from arg.all_uses()

    def all_covered(self) -> Iterator[Covered]:
        return (node for use in self.all_uses() for node in use.covers)

    def operands(self) -> tuple[object, ...]:
        """Equal for two uses whose operands are written the same."""
        return tuple((x.definition, x.operands()) if isinstance(x, Use) else id(x) for x in self.args)

    def values(self) -> Iterator[Value]:
        for arg in self.args:
            if isinstance(arg, Use):
                yield from arg.values()
            elif isinstance(arg, Value):
                yield arg

    def arg(self, name: str) -> Use | Value | Expr | None:
        position = self.definition.positions.get(name)
        return None if position is None else self.args[position]

    def field(self, name: str) -> str:
        """The text that this form, or one inside it, lends under that name; else 0."""
        inner = (arg.field(name) for arg in self.args if isinstance(arg, Use))
        return self.definition.fields.get(name) or next(inner, "0")

    def meaning(self, known: dict[Value, Expr], obligations: list[Expr]) -> Expr:
        args = [
            arg.meaning(known, obligations)
            if isinstance(arg, Use)
            else known[arg]
            if isinstance(arg, Value)
            else arg
            for arg in self.args
        ]
        result, *requirements = self.definition.instantiate(args)
        obligations += requirements
        return result


type Namer = Callable[[Value, str | None], str]
"""Writes a value's register in a style, such as `high`."""


@dataclass(frozen=True, eq=False)
class Step:
    result: Value
    use: Use
    """The instruction or alias, inside any modifiers."""

    @cached_property
    def layers(self) -> list[Use]:
        """The instruction, then its modifiers from the inside out."""
        layers = [self.use]
        while layers[0].definition.role == "modifier":
            inner = layers[0].args[0]
            assert isinstance(inner, Use)
            layers.insert(0, inner)
        return layers

    @property
    def definition(self) -> Definition:
        return self.layers[0].definition

    @cached_property
    def sources(self) -> list[Value]:
        return list(dict.fromkeys(self.use.values()))

    @cached_property
    def kept(self) -> Value | None:
        """The value that must be in the destination beforehand."""
        kept = self.use.arg(KEPT) if self.use.definition.role == "modifier" else None
        return kept if isinstance(kept, Value) else None

    @cached_property
    def temporaries(self) -> list[Value]:
        return [Value(type_, -1) for type_ in self.definition.temporaries]

    def render(self, name: Namer) -> str:
        """The assembly text, which may be several lines."""
        instruction, *modifiers = self.layers
        lent = {key: text for use in modifiers for key, text in use.definition.fields.items() if text}
        part = next((use.definition.part for use in modifiers if use.definition.part), None)
        temporaries = {f"t{k}": value for k, value in enumerate(self.temporaries)}

        def text_of(hole: Hole) -> str:
            if hole.name in instruction.definition.positions:
                return _operand_text(instruction, hole, name)
            if hole.name == DESTINATION:
                return name(self.result, hole.style or part)
            return (
                name(temporaries[hole.name], hole.style)
                if hole.name in temporaries
                else lent.get(hole.name, "")
            )

        return self.definition.syntax.fill(text_of)


def _operand_text(use: Use, hole: Hole, name: Namer) -> str:
    arg = use.arg(hole.name)
    if isinstance(arg, Use):
        if hole.field:
            return arg.field(hole.field)
        return arg.definition.syntax.fill(lambda inner: _operand_text(arg, inner, name))
    if isinstance(arg, Value):
        return name(arg, hole.style)
    assert isinstance(arg, Expr)
    return constant_text(arg, hole.style)


@dataclass(frozen=True, eq=False)
class Code:
    target: Target
    inputs: dict[Value, Expr]
    """One value for each input register, in order, with the variable that stands for it."""
    steps: list[Step]
    """Operands first."""
    outputs: list[Value]
    """One value for each output register, in order."""

    @cached_property
    def twins(self) -> dict[Step, Step]:
        """For each step whose result the line of another step gives too, that step."""
        if not (following := [step for step in self.steps if step.use.definition.twin]):
            return {}
        leading: dict[object, Step] = {
            (step.use.definition, step.use.operands()): step for step in self.steps
        }
        found = {x: leading.pop((x.use.definition.twin, x.use.operands()), None) for x in following}
        return {step: twin for step, twin in found.items() if twin}

    @cached_property
    def usage(self) -> tuple[float, ...]:
        """The use of each of the target's resources."""
        nothing = (0,) * len(self.target.machine.resources)
        costs = [self.target.cost_of(step.definition).usage for step in self.steps if step not in self.twins]
        return tuple(map(sum, zip(nothing, *costs, strict=True)))

    @property
    def cost(self) -> float:
        return max(self.usage)

    def _paid_lines(self, step: Step) -> int:
        is_free = not any(self.target.cost_of(step.definition).usage)
        copy = self.target.machine.copy.split()[0]
        lines = step.definition.syntax.text.split("\n")
        return 0 if is_free else max(sum(not line.startswith(copy) for line in lines), 1)

    @cached_property
    def instruction_count(self) -> int:
        """Instructions that cost something."""
        return sum(self._paid_lines(step) for step in self.steps if step not in self.twins)

    @cached_property
    def depth(self) -> int:
        """The longest chain of such instructions."""
        depths = dict.fromkeys(self.inputs, 0)
        for step in self.steps:
            depths[step.result] = self._paid_lines(step) + max((depths[x] for x in step.sources), default=0)
        return max(depths[value] for value in self.outputs)
