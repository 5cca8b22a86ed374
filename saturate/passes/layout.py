"""How a program meets the registers: one signless expression for each output word."""

from collections.abc import Callable
from dataclasses import dataclass

from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.program import Program
from saturate.ir.signless import signless
from saturate.ir.types import f64
from saturate.machine import convention
from saturate.machine.targets.target import Target
from saturate.passes.vectors.words import in_words
from saturate.rules.greedy import GreedyRewriter


@dataclass(frozen=True, eq=False)
class Layout:
    """A program as it meets the registers."""

    inputs: dict[Expr, Expr]
    """A variable for each input register, and its value in terms of the program's inputs."""
    roots: list[Expr]
    """A signless expression over those variables for each output register."""


def lay_out(program: Program, target: Target, lane_rules: Callable[[], GreedyRewriter]) -> Layout:
    """`lane_rules` gives the rules that get a turn on 16-bit vectors before those are packed."""
    inputs, outputs = over_registers(program, target, lane_rules)
    return Layout(inputs, signless(word for output in outputs for word in convention.departure(output)))


def over_registers(
    program: Program, target: Target, lane_rules: Callable[[], GreedyRewriter]
) -> tuple[dict[Expr, Expr], list[Expr]]:
    """The inputs of its `Layout`, and over them the scalars that its outputs leave as."""
    inputs, outputs = in_words(program, target, lane_rules)
    if not any(instruction.type is f64 for instruction in target.instructions):
        doubles = (node for node in postorder([*outputs, *inputs]) if node.type is f64)
        if (double := next(doubles, None)) is not None:
            raise UnsupportedError(
                f"{target.name} has no f64, the type of {double!r}; compute in f32 instead"
            )
    arrivals = [convention.arrival(variable) for variable in inputs]
    changed = {x: each.value for x, each in zip(inputs, arrivals, strict=True) if each.value is not x}
    return {word: value for x in arrivals for word, value in x.words.items()}, substitute(outputs, changed)
