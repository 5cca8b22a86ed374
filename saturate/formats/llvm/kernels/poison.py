"""When an instruction's result is not poison.

A flag such as `nsw` promises nothing by itself: an overflow only makes the result poison. It becomes a fact
where that poison would be undefined behaviour, which is at an address, a branch or a divisor.
"""

from collections.abc import Iterator, Sequence

from saturate.formats.llvm.syntax.tree import (
    IntegerConstant,
    LlvmFunction,
    LlvmInstruction,
    LlvmValue,
    LocalName,
)
from saturate.ir.expr import Expr, apply, cast
from saturate.ir.types import DType

PROPAGATING = {"add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "udiv", "sdiv", "urem", "srem"}
PROPAGATING |= {"trunc", "zext", "sext", "icmp", "getelementptr", "fptoui", "fptosi"}
"""These give poison if an operand is."""
SHIFTS = ("shl", "lshr", "ashr")
FLAGS = frozenset(
    {"nuw", "nsw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nnan", "ninf", "fast"}
)
"""These make poison of some results."""


def conditions(instruction: LlvmInstruction, operands: Sequence[Expr], result: DType) -> Iterator[Expr]:
    """Those of the instruction itself, on one lane of its operands."""
    opcode, first, type_ = instruction.opcode, operands[0], operands[0].type
    if opcode in SHIFTS:
        yield operands[1] < type_.bits
    if opcode == "zext" and "nneg" in instruction.flags:
        yield cast(first, type_.signed) >= 0
    for flag, sign in (("nuw", type_.unsigned), ("nsw", type_.signed)):
        if flag not in instruction.flags:
            continue
        if opcode in ("add", "sub", "mul"):
            yield apply(f"{opcode}_fits", *(cast(x, sign) for x in operands))
        elif opcode == "shl" and (amount := operands[1].bits) is not None and amount < type_.bits - 1:
            yield apply("mul_fits", cast(first, sign), 1 << amount)
        elif opcode == "trunc" and result.is_integer:
            narrow = result.signed if sign.is_signed else result.unsigned
            yield (cast(first, sign) >= narrow.min) & (cast(first, sign) <= narrow.max)


def first_hazard(function: LlvmFunction, prefix: str) -> str | None:
    """Of the instructions that were written from expressions, one that isn't plainly free of poison."""
    instructions = [x for block in function.blocks for x in block.instructions]
    by_name = {x.result: x for x in instructions}

    def source(value: LlvmValue) -> LlvmInstruction | None:
        return by_name.get(value.name) if isinstance(value, LocalName) else None

    def is_ours(instruction: LlvmInstruction) -> bool:
        return str(instruction.result).startswith(f"{prefix}t")

    def is_below(value: LlvmValue, limit: int) -> bool:
        masked = source(value)
        bound = masked.operands[1] if masked and masked.opcode == "and" else value
        return isinstance(bound, IntegerConstant) and 0 <= bound.value < limit

    for instruction in instructions:
        converted = any(
            x and x.opcode in ("fptoui", "fptosi") and is_ours(x) for x in map(source, instruction.operands)
        )
        is_shift = instruction.opcode in SHIFTS and instruction.type.kind == "integer"
        is_long_shift = is_shift and not is_below(instruction.operands[1], int(instruction.type.text[1:]))
        if (converted and instruction.opcode != "freeze") or (
            is_ours(instruction) and (is_long_shift or not FLAGS.isdisjoint(instruction.flags))
        ):
            return instruction.text
    return None
