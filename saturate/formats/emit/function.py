"""What the languages share: a function's names, its heading, and the way from and to registers."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple, NoReturn

from saturate.errors import UnsupportedError
from saturate.formats.emit.names import Names
from saturate.formats.emit.ports import Port
from saturate.formats.emit.structure import Spelling, extracted, plain
from saturate.ir.expr import Expr, generated, substitute
from saturate.ir.lanes import lane_variables
from saturate.ir.program import Program
from saturate.ir.signless import build, signless
from saturate.ir.types import bool_, u32
from saturate.machine.code import Code
from saturate.machine.convention import gather, leaving_types, parts_of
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
        self.results = [Port.of(output.type) for output in self.program.outputs]
        self.name, self.names = Names().take(self.program.name), Names()
        self.inputs = {x: self.names.take(str(x.name)) for x in self.program.inputs}
        self.lanes = {x: _held_lanes(x) for x in self.program.inputs}
        """The scalars that the body reads of each parameter: the lanes of its port's `held` type."""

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
            if (port := Port.of(variable.type)).declared is not port.type:
                lines.append(f"{name} holds the bits of an {port.type}.")
            if variable.range:
                lines.append(f"Valid only for {variable.range[0]} <= {name} <= {variable.range[1]}.")
        for k, port in enumerate(self.results):
            if port.declared is not port.type:
                lines.append(f"Output {k} holds the bits of an {port.type}.")
        return [f"{mark} {line}" for line in lines]

    def arrived(self, words: Sequence[Expr]) -> list[Expr]:
        """Expressions over the input registers, in terms of `lanes`."""
        inputs = {word: x for word, x in self.optimized.inputs.items() if word is not x}
        parts = {
            part: value
            for x, lanes in self.lanes.items()
            for part, value in zip(parts_of(x), Port.of(x.type).arriving(lanes), strict=True)
        }
        return signless(substitute(substitute(words, inputs), parts))

    def departed(self, words: Sequence[Expr]) -> list[Expr]:
        """The lanes of each result's `held` type in turn, from what the output registers hold."""
        types = [leaving_types(port.type) for port in self.results]
        flat = [type_ for each in types for type_ in each]
        pairs = zip(gather(words, flat), flat, strict=True)
        scalars = iter(signless(build("ne", u32, x, 0) if type_ is bool_ else x for x, type_ in pairs))
        groups = zip(self.results, ([next(scalars) for _ in each] for each in types), strict=True)
        return signless(lane for port, group in groups for lane in port.leaving(group))

    def structure(self, spelled: Spelling = lambda *_: None, kept: Container[str] = ()) -> list[Expr]:
        """What `departed` gives, as the optimized operators on `lanes`. The options are `structure.py`'s."""
        values = extracted(self.code, self.optimized.constants, spelled)
        return plain(self.arrived(self.departed([values[value] for value in self.code.outputs])), kept)


def _held_lanes(variable: Expr) -> list[Expr]:
    held = Port.of(variable.type).held
    return lane_variables(
        variable if held is variable.type else generated("part", "bits", held, source=variable)
    )
