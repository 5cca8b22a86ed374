"""One instruction as a statement of inline assembly, for the entries that clang can't be led to.

The compiler sees no hazard through such a statement, so it waits for itself on both sides.
"""

import re
from collections.abc import Callable, Iterator

from saturate.formats.emit.cpp import Writer
from saturate.ir.expr import Expr, apply, bitcast, postorder
from saturate.ir.types import bool_, u32, u64
from saturate.machine.code import Step, Value
from saturate.machine.targets.target import Target

_SCALAR = re.compile(r"\b(s_|s\[?\d|vcc|exec|scc|m0)")


def can_be_asm(step: Step) -> bool:
    """Loads and scalar registers need waits in the code around the statement, so they are left to C++."""
    definition, values = step.definition, (step.result, *step.temporaries, *step.sources)
    styles = {(hole.name, hole.style in ("0", "1")) for hole in definition.syntax.holes}
    return not (
        not step.sources
        or any(value.type is bool_ for value in values)
        or any(node.op.is_opaque for node in postorder([definition.meaning]))
        or _SCALAR.search(definition.syntax.text)
        or len(styles) > len(dict(styles))  # an asm operand can't be both a pair and its words
    )


def assembled(step: Step, target: Target, writer: Writer, known: Callable[[Value], Expr]) -> Expr:
    """Writes the statement, and gives its result."""
    machine, written = target.machine, (step.result, *step.temporaries)
    operands: list[tuple[Value, str]] = []
    """Each with the part of it that is meant: the pair, or word 0 or 1."""

    def name(value: Value, style: str | None) -> str:
        setting = machine.style_of(value.type, style)
        operand = value, "pair" if setting == "pair" else "1" if style == "1" else "0"
        operands.extend([operand] * (operand not in operands))
        half = getattr(machine, setting).partition("{n}")[2] if setting in ("low", "high") else ""
        return f"%{operands.index(operand)}{half}"

    step.render(name)
    operands.sort(key=lambda operand: operand[0] not in written)
    lines = step.render(name).split("\n")

    def held(value: Value, part: str) -> str:
        bits = bitcast(known(value), value.type.unsigned)
        word = bits if part == "pair" else apply("high_word", bits) if part == "1" else u32(bits)
        return writer.value(word, word.type)

    outputs, inputs, results = [], [], {}
    for value, part in operands:
        if value not in written:
            inputs.append(f'"v"({held(value, part)})')
            continue
        type_, kept = u64 if part == "pair" else u32, step.kept if value is step.result else None
        variable = writer.declare(writer.type(type_), held(kept, part) if kept else "0")
        may_overlap = len(lines) == 1 and type_ is u32
        outputs.append(f'"{"+" if kept else "="}{"" if may_overlap else "&"}v"({variable})')
        if value is step.result:
            results[part] = writer.standing_for(variable, type_)

    text = "\\n\\t".join(_with_waits(lines, target))
    writer.lines.append(f'asm("{text}" : {", ".join(outputs)} : {", ".join(inputs)});')
    whole = apply("pair", results["0"], results["1"]) if "1" in results else next(iter(results.values()))
    return bitcast(step.result.type.unsigned(whole), step.result.type)


def _with_waits(lines: list[str], target: Target) -> Iterator[str]:
    machine = target.machine
    yield from machine.before_asm.splitlines()
    for line in lines:
        hazard = target.hazard_after(line)
        yield from filter(None, [line, hazard.wait, machine.idle(hazard.slots) if hazard.slots else ""])
    yield from machine.after_asm.splitlines()
