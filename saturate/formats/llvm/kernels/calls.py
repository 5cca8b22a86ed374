"""Calls of intrinsics as effects, in the form in which they would have been read."""

from collections.abc import Sequence

from saturate.ir.kernel.skeleton import Effect, KernelValue, handle


def call_effect(name: str, result: KernelValue | None, operands: Sequence[KernelValue]) -> Effect:
    """LLVM works out which types belong in the name."""
    listed = "(" + ", ".join(f"{operand.type} \0" for operand in operands) + ")"
    text = (f"call {result.type if result else 'void'} ", *listed.split("\0"))
    return Effect("other", result, (KernelValue("ptr", (handle(f"@llvm.{name}"),)), *operands), name, text)
