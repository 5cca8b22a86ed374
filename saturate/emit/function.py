"""What the languages share: a function's names, its heading, and the way from and to registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from saturate.backend.convention import gather
from saturate.emit.names import Names
from saturate.emit.structure import extracted, plain
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, substitute
from saturate.ir.signless import build, signless
from saturate.ir.types import bool_, u32

if TYPE_CHECKING:
    from saturate.api.result import Result


class Function:
    def __init__(self, result: Result, language: str) -> None:
        self.result, self.language, self.program = result, language, result.program
        self.code = result._run.code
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
        result = self.result
        lines = [
            f"{self.program.name!a}, optimized by saturate for {result.target.name!a} in {result.math} math: "
            f"modelled cost {result.cost:g}.",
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
        inputs = self.result._layout.inputs
        return signless(substitute(words, {word: x for word, x in inputs.items() if word is not x}))

    def departed(self, words: Sequence[Expr]) -> list[Expr]:
        """The program's outputs, from what the output registers hold."""
        outputs = zip(gather(words, self.types), self.types, strict=True)
        return signless(build("ne", u32, x, 0) if type_ is bool_ else x for x, type_ in outputs)

    def structure(self) -> list[Expr]:
        """The outputs as the optimized operators on the program's inputs."""
        values = extracted(self.result._run)
        return plain(self.arrived(self.departed([values[value] for value in self.code.outputs])))
