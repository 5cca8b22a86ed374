"""Calls of intrinsics as effects, in the form in which they would have been read."""

from collections.abc import Sequence

from saturate.ir.kernel.skeleton import Effect, Value, handle


def call_effect(name: str, result: Value | None, operands: Sequence[Value], suffix: str = "") -> Effect:
    """LLVM works out which types belong in the name."""
    first, *rest = (f"{operand.type} " for operand in operands)
    text = (f"call {result.type if result else 'void'} ", f"({first}", *(f", {x}" for x in rest), ")")
    return Effect("other", result, (Value("ptr", (handle(f"@llvm.{name}{suffix}"),)), *operands), name, text)
