"""An AMDGPU module as text in which one kernel's body can be exchanged."""

import itertools
import re
from collections.abc import Callable, Mapping

import llvmlite.binding as llvm

from saturate.errors import InputError, UnsupportedError
from saturate.formats.llvm.kernels import attributes
from saturate.formats.llvm.module import VerifiedModule
from saturate.formats.llvm.source_text import LlvmSource
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.lexer import tokenize
from saturate.system.files import decoded

BITCODE_MARKS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_ASSEMBLY = re.compile(r'(\basm (?:\w+ )*")[^"]*(")')


def text_of(data: bytes, name: str) -> str:
    """That of a file with a module as text or bitcode."""
    if not data.startswith(BITCODE_MARKS):
        return decoded(data, name)
    try:
        return str(llvm.parse_bitcode(data, llvm.create_context()))
    except RuntimeError as error:
        raise InputError(f"{name}: invalid LLVM bitcode: {' '.join(str(error).split())[:200]}") from None


def has_kernels(data: bytes, name: str) -> bool:
    """Whether a file holds whole kernels, and not programs."""
    return "amdgpu_kernel" in text_of(data, name)


class KernelModule(VerifiedModule):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(LlvmSource(text, name))
        self.source_text = text
        triple = getattr(self.tree.by_name.get("target triple"), "value", "")
        if not triple.startswith("amdgcn"):
            found = f"is for {triple}" if triple else "has no target triple"
            raise UnsupportedError(f"{name}: the module {found}; only amdgcn kernels are supported")
        self.kernels = [function for function in self.functions.values() if "amdgpu_kernel" in function.head]
        prefixes = (f"%sat{k or ''}." for k in itertools.count())
        self.prefix = next(prefix for prefix in prefixes if prefix[1:] not in self.tree.text)
        """No name in the module begins so."""

    def processor_of(self, kernel: tree.LlvmFunction) -> str:
        return attributes.setting(self.tree, kernel, "target-cpu")

    def wave_of(self, kernel: tree.LlvmFunction) -> int | None:
        """The lanes that the kernel asks for, if it does."""
        found = re.search(r"\+wavefrontsize(\d+)", attributes.setting(self.tree, kernel, "target-features"))
        return int(found[1]) if found else None

    def with_bodies(self, bodies: Mapping[str, str]) -> str:
        """The module's text, with other blocks in the functions of those names."""
        text = self.tree.text
        for function in reversed(self.kernels):
            if function.name in bodies:
                span = _body_span(function)
                text = text[: span.start] + bodies[function.name] + text[span.stop :]
        return text

    def for_pricing(self, kernel: tree.LlvmFunction, body: str) -> str:
        """A module with no other kernel. llvmlite has no assembler, so inline assembly is left empty."""
        pieces = []
        for entity in self.tree.entities:
            text = self.tree.text[entity.span]
            if entity is kernel:
                text = f"{self.tree.text[entity.span.start : _body_span(kernel).start]}{body}\n}}"
            elif isinstance(entity, tree.LlvmFunction) and "amdgpu_kernel" in entity.head:
                text = f"declare amdgpu_kernel void {entity.name}()"
            pieces.append("" if entity.name == "module asm" else _ASSEMBLY.sub(r"\1\2", text))
        return "\n".join(pieces)

    def body(self, kernel: tree.LlvmFunction, label_of: Callable[[str], str] = str) -> str:
        """The kernel's own blocks, each with a label."""
        labels = {block.label: label_of(block.label) for block in kernel.blocks}
        blocks = []
        for block in kernel.blocks:
            first = block.instructions[0]
            text = self.tree.text[(first.debug_records or (first,))[0].span.start : block.span.stop]
            for token, start in reversed(list(zip(*tokenize(text), strict=True))):
                if labels.get(token, token) != token:
                    text = text[:start] + labels[token] + text[start + len(token) :]
            blocks.append(f"{labels[block.label][1:]}:\n  {text}")
        return "\n".join(blocks)

    def as_fallback(self, kernel: tree.LlvmFunction) -> str | None:
        """Instructions and blocks that run the kernel and then end the wave; None if it can't be copied.

        Ending the wave there makes the fallback a plain `if`, which costs the other waves two instructions.
        After a second `ret`, llc would keep a flag and test it.
        """
        for instruction in (x for block in kernel.blocks for x in block.instructions):
            is_foreign = instruction.call and not attributes.callee_of(instruction).startswith("@llvm.")
            if is_foreign or instruction.opcode in ("alloca", "unreachable"):
                return None
        done = f"{self.prefix}done"
        body = re.sub(r"(?m)^  ret void", f"  br label {done}", self.body(kernel))
        return f"  br label {kernel.blocks[0].label}\n{body}\n{done[1:]}:\n  call void @llvm.amdgcn.endpgm()"


def _body_span(function: tree.LlvmFunction) -> slice:
    return slice(function.blocks[0].span.start, function.blocks[-1].span.stop)


def printed(text: str) -> str:
    """The module as LLVM prints it, which declares the intrinsics that it calls."""
    return re.sub(
        r"\A; ModuleID = .*\n(source_filename = \"<string>\"\n)?",
        "",
        str(LlvmSource(text, "<result>").verified()),
    )
