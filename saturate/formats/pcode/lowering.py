"""From pseudocode to a program: its inputs, outputs and their order."""

from collections.abc import Iterable
from typing import Any

from saturate.errors import InputError, SaturateError, UnsupportedError
from saturate.formats.pcode.isa import architecture, opcode_name, opcode_text, opcodes
from saturate.formats.pcode.statements import StatementRunner
from saturate.formats.pcode.storage import INSTRUCTION_FIELDS, LANE, REGISTERS, Fields
from saturate.ir.expr import Expr, bitcast, cast, substitute, var, variables
from saturate.ir.program import Program
from saturate.ir.text.entries import Failure
from saturate.ir.types import bool_, dtype

_INPUT_ORDER = (*REGISTERS, *INSTRUCTION_FIELDS, "laneId")
_OUTPUT_ORDER = sorted(REGISTERS, key=lambda name: name[1].isdigit() and name[0] == "S")


class PcodeProgram(Program):
    """A program lowered from pseudocode."""

    destinations: tuple[str, ...]
    """The register that each output is written to, such as `D0` or `VCC`."""

    def __init__(
        self, outputs: Iterable[Expr], inputs: Iterable[Expr], name: str, destinations: Iterable[str]
    ) -> None:
        super().__init__(outputs, inputs, name)
        object.__setattr__(self, "destinations", tuple(destinations))

    def __reduce__(self) -> tuple[Any, ...]:
        return PcodeProgram, (self.outputs, self.inputs, self.name, self.destinations)


def from_pcode(text: str, name: str = "pcode", arch: str = "rdna3", *, ieee: bool = False) -> PcodeProgram:
    """The program for one lane of some AMD pseudocode.

    `ieee` is `WAVE_MODE.IEEE`. Floats round to nearest even. A call such as `v_min_f32(a, b)` runs that
    opcode of `arch`, and only that needs tinygrad.
    """
    if not isinstance(text, str):
        raise InputError(f"pseudocode is text, not {type(text).__name__}")
    arch = architecture(arch)
    interpreter = StatementRunner(lambda opcode: opcode_text(opcode, arch), ieee)
    names = interpreter.run(text, {})
    written = {
        key: held
        for register in _OUTPUT_ORDER
        for key in (register, register + LANE)
        if isinstance(held := names.get(key), Fields) and held.pieces
    }
    if not written:
        raise InputError("the pseudocode assigns no destination, such as D0")
    outputs = [interpreter.fold(fields.whole().expr) for fields in written.values()]
    reads = variables(outputs)
    used = {*written, *(str(read.name) for read in reads)}
    if mixed := sorted(key for key in used if key + LANE in used):
        raise UnsupportedError(f"{mixed[0]} as both a lane mask and a number is not supported")
    inputs, replacements = _inputs(reads)
    outputs = [interpreter.fold(output) for output in substitute(outputs, replacements)]
    return PcodeProgram(outputs, inputs, name, [key.removesuffix(LANE) for key in written])


def _inputs(reads: list[Expr]) -> tuple[list[Expr], dict[Expr, Expr]]:
    """One input for each register, and each of its typed reads in terms of that."""
    inputs, replacements = [], {}
    for register in _INPUT_ORDER:
        views = [read for read in reads if str(read.name).removesuffix(LANE) == register]
        if len(views) == 1 or (views and views[0].type is bool_):
            inputs.append(var(register, views[0].type, views[0].range))
            replacements[views[0]] = inputs[-1]
        elif views:
            inputs.append(var(register, dtype(f"u{max(view.type.bits for view in views)}")))
            replacements |= {v: bitcast(cast(inputs[-1], v.type.unsigned), v.type) for v in views}
    return inputs, replacements


def opcode_program(opcode: str, arch: str = "rdna3", *, ieee: bool = False) -> PcodeProgram:
    """The program for an opcode of `rdna3`, `rdna4` or `cdna`, from AMD's pseudocode. Needs tinygrad."""
    return from_pcode(opcode_text(opcode, arch), opcode_name(opcode, arch), arch, ieee=ieee)


def lower_opcodes(names: Iterable[str] = (), arch: str = "rdna3") -> list[PcodeProgram | Failure]:
    """A program or a failure for each opcode, in order; with no names, for every vector ALU opcode."""
    every = opcodes(arch)  # a wrong architecture or a missing tinygrad is one error, not one an opcode
    results: list[PcodeProgram | Failure] = []
    for name in ([names] if isinstance(names, str) else list(names)) or every:
        try:
            name = opcode_name(name, arch)
            results.append(opcode_program(name, arch))
        except SaturateError as error:
            results.append(Failure(name, str(error)))
    return results
