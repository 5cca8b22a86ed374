"""What the languages share: a function's names, its heading, and the way from and to registers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

from saturate.errors import UnsupportedError
from saturate.formats.emit.names import Names
from saturate.formats.emit.structure import extracted, plain
from saturate.ir.expr import Expr, substitute
from saturate.ir.program import Program
from saturate.ir.signless import build, signless
from saturate.ir.types import bool_, u32
from saturate.machine.code import Code
from saturate.machine.convention import gather
from saturate.machine.targets.target import Target


class Optimized(NamedTuple):
    """A program and the machine code that was chosen for it."""

    program: Program
    math: str
    code: Code
    inputs: Mapping[Expr, Expr]
    """The variable of each input register, and its value in terms of the program's inputs."""
    constants: Sequence[int | None]
    """For each e-class that the code refers to, its bits if it is a constant."""
    for_target: Callable[[Target], Optimized]
    """Optimizes the program again, with the same options."""


class Function:
    def __init__(self, optimized: Optimized, language: str) -> None:
        self.optimized, self.language = optimized, language
        self.program, self.code = optimized.program, optimized.code
        self.types = [output.type for output in self.program.outputs]
        if vector := next(
            (t for t in (*(x.type for x in self.program.inputs), *self.types) if t.is_vector), None
        ):
            self.refuse(f"an input or output of type {vector}; pass its lanes as scalars, or emit asm")
        self.name, self.names = Names().take(self.program.name), Names()
        self.inputs = {x: self.names.take(str(x.name)) for x in self.program.inputs}

    def refuse(self, what: str) -> NoReturn:
        raise UnsupportedError(f"can't write {self.program.name!r} as {self.language}: it has {what}")

    def heading(self, mark: str, notes: Sequence[str]) -> list[str]:
        """Comment lines. Users' names are quoted, so that none can end a comment."""
        target, math = self.code.target.name, self.optimized.math
        lines = [
            f"{self.program.name!a}, optimized by saturate for {target!a} in {math} math: "
            f"modelled cost {self.code.cost:g}.",
            *notes,
        ]
        for variable, name in self.inputs.items():
            if name != variable.name:
                lines.append(f"{name} is the input {variable.name!a}.")
            if variable.range:
                lines.append(f"Valid only for {variable.range[0]} <= {name} <= {variable.range[1]}.")
        return [f"{mark} {line}" for line in lines]

    def arrived(self, words: Sequence[Expr]) -> list[Expr]:
        """Expressions over the input registers, in terms of the program's inputs."""
        inputs = self.optimized.inputs
        return signless(substitute(words, {word: x for word, x in inputs.items() if word is not x}))

    def departed(self, words: Sequence[Expr]) -> list[Expr]:
        """The program's outputs, from what the output registers hold."""
        outputs = zip(gather(words, self.types), self.types, strict=True)
        return signless(build("ne", u32, x, 0) if type_ is bool_ else x for x, type_ in outputs)

    def structure(self) -> list[Expr]:
        """The outputs as the optimized operators on the program's inputs."""
        values = extracted(self.code, self.optimized.constants)
        return plain(self.arrived(self.departed([values[value] for value in self.code.outputs])))
