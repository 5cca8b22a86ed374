"""Reads a result's text again, and pairs it with the skeleton that it was written from."""

import re
from collections.abc import Iterator
from dataclasses import replace

from saturate.errors import SaturateError
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.kernels.poison import first_hazard
from saturate.formats.llvm.kernels.reading import read_kernel
from saturate.formats.llvm.kernels.writing import FALLBACK, label_of
from saturate.formats.llvm.syntax.lexer import NEWLINE, tokenize
from saturate.formats.llvm.syntax.tree import LlvmFunction
from saturate.ir.expr import Expr, from_bits, substitute
from saturate.ir.kernel.skeleton import IDS, Block, Effect, Kernel, KernelValue, is_handle
from saturate.passes.kernels.addressing import total
from saturate.passes.kernels.steps import Claim

_NUMBERED = re.compile(r", ![\w.]+ !\d+| #\d+|!\d+")
"""LLVM numbers attachments and attribute groups anew in each print."""


class Mismatch(SaturateError):
    """The text has another skeleton."""


def claims_about(module: KernelModule, function: LlvmFunction, meant: Kernel) -> list[Claim]:
    """What must hold for the function to be that kernel: each operand in its skeleton has the same value."""
    function = _without_fallback(module, function, meant)
    if hazard := first_hazard(function, meant.names.prefix):
        raise Mismatch(f"`{hazard}` may be poison")
    read, pairing = read_kernel(module, function, meant.names, meant.launch.wave), _Comparison()
    if set(read.blocks) != {label_of(meant, label) for label in meant.flow.order}:
        raise Mismatch("it has other blocks")
    for mine, theirs in zip(meant.arguments.values(), read.arguments.values(), strict=True):
        pairing.define(mine, theirs)
    for label in meant.flow.order:
        pairing.pair_blocks(meant, meant.blocks[label], read.blocks[label_of(meant, label)])
    return list(pairing.claims())


def _without_fallback(module: KernelModule, function: LlvmFunction, meant: Kernel) -> LlvmFunction:
    """The fallback must be the original, word for word. It is cut out, and its block goes straight on."""
    label, effect = next((x for x in meant.effects() if x[1].name == FALLBACK), (None, None))
    if not (label and effect):
        return function
    labels = [block.label for block in function.blocks]
    first, last = labels.index(label_of(meant, label)), labels.index(f"{meant.names.prefix}done")
    start, end = function.blocks[first].instructions[0], function.blocks[last].instructions[-1]
    if _words(module.tree.text[start.span.start : end.span.start]) != _words(effect.text[0]):
        raise Mismatch("its fallback is not the original")
    stub = replace(function.blocks[first], instructions=(end,))
    return replace(function, blocks=(*function.blocks[:first], stub, *function.blocks[last + 1 :]))


def _words(text: str) -> list[object]:
    """With each local as the number of its first mention."""
    tokens = (
        f"%{x[:-1]}" if x.endswith(":") else x for x in tokenize(_NUMBERED.sub("", text))[0] if x != NEWLINE
    )
    seen: dict[str, int] = {}
    return [seen.setdefault(token, len(seen)) if token.startswith("%") else token for token in tokens]


def _outline(effect: Effect) -> tuple[object, ...]:
    """All of an effect but its operands' values."""
    types = [value and value.type for value in (effect.result, *effect.operands)]
    name = "" if effect.kind == "view" else effect.name
    return effect.kind, name, effect.alignment, types, _NUMBERED.sub("", "\0".join(effect.text))


def _compared(block: Block) -> list[Effect]:
    """Ids have no operands and no order."""
    effects = (x for x in block.effects if x.kind != "assume" and x.name != FALLBACK)
    return sorted(effects, key=lambda x: x.name if x.name in IDS else "~")


class _Comparison:
    def __init__(self) -> None:
        self._leaves: dict[Expr, Expr] = {}
        self._operands: list[tuple[KernelValue, KernelValue]] = []

    def define(self, mine: KernelValue, theirs: KernelValue) -> None:
        self._leaves |= zip(theirs.parts, mine.parts, strict=True)

    def pair_blocks(self, meant: Kernel, mine: Block, theirs: Block) -> None:
        effects = list(map(_compared, (mine, theirs)))
        if list(map(_outline, effects[0])) != list(map(_outline, effects[1])):
            raise Mismatch("a block has other effects")
        targets = tuple(label_of(meant, label) for label in mine.exit.targets)
        if (mine.exit.opcode, targets, mine.exit.cases) != (
            theirs.exit.opcode,
            theirs.exit.targets,
            theirs.exit.cases,
        ):
            raise Mismatch("a block ends otherwise")
        if [phi.result.type for phi in mine.phis] != [phi.result.type for phi in theirs.phis]:
            raise Mismatch("a block has other phis")
        for phi, other in zip(mine.phis, theirs.phis, strict=True):
            self.define(phi.result, other.result)
            self._operands += [(x, other.incoming[label_of(meant, k)]) for k, x in phi.incoming.items()]
        for effect, twin in zip(*effects, strict=True):
            if effect.result and twin.result:
                self.define(effect.result, twin.result)
            is_intrinsic = effect.operands and str(effect.operands[0].parts[0].name).startswith("@llvm.")
            self._operands += list(zip(effect.operands, twin.operands, strict=True))[bool(is_intrinsic) :]
        if mine.exit.operand is not None and theirs.exit.operand is not None:
            self._operands.append(
                (KernelValue("", (mine.exit.operand,)), KernelValue("", (theirs.exit.operand,)))
            )

    def claims(self) -> Iterator[Claim]:
        parts = iter(
            substitute([part for _, theirs in self._operands for part in theirs.parts], self._leaves)
        )
        for mine, theirs in self._operands:
            left, right = mine.parts, tuple(next(parts) for _ in theirs.parts)
            if is_handle(left[0]) or is_handle(right[0]):
                if left[0] is not right[0] and _NUMBERED.sub("", str(left[0].name)) != _NUMBERED.sub(
                    "", str(right[0].name)
                ):
                    raise Mismatch("an effect has another operand")
                if right[1:]:
                    yield Claim(total((*left[1:], from_bits(0, right[1].type)), right[1].type), right[1])
            else:
                yield from map(Claim, left, right)
