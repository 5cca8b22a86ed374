"""An AMDGPU module as text in which one kernel's body can be exchanged."""

import itertools
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial

import llvmlite.binding as llvm

from saturate.errors import InputError, UnsupportedError
from saturate.formats.llvm.kernels import attributes, dialects
from saturate.formats.llvm.kernels.programs import BUNDLED_VERSION, disassembled, installed
from saturate.formats.llvm.kernels.splicing import alone, spliced
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.source_text import LlvmSource
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.entities import parse_module
from saturate.formats.llvm.syntax.lexer import tokenize
from saturate.system.files import decoded

BITCODE_MARKS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
UNSAFE_MATH = "unsafe-fp-math"
"""Up to LLVM 21 this attribute lets the back end regroup floats that carry no flag."""
_ASSEMBLY = re.compile(r'(\basm (?:\w+ )*")[^"]*(")')


def text_of(data: bytes, name: str) -> str:
    """That of a file with a module as text or bitcode. Bitcode is printed by the LLVM that wrote it."""
    if not data.startswith(BITCODE_MARKS):
        return decoded(data, name)
    text = _upgraded(data, name)
    version = dialects.writer_of(text) or BUNDLED_VERSION
    if version == BUNDLED_VERSION or "amdgpu_kernel" not in text:
        return text
    if program := installed(version, "llvm-dis", "clang"):
        return disassembled(data, program)
    warnings.warn(
        f"{name}: llvm-dis-{version} is not on PATH, so the result is for LLVM {BUNDLED_VERSION}; "
        "pass the module as text to keep it readable by its own",
        stacklevel=2,
    )
    return text


def _upgraded(bitcode: bytes, name: str) -> str:
    try:
        return str(llvm.parse_bitcode(bitcode, llvm.create_context()))
    except RuntimeError as error:
        raise InputError(f"{name}: invalid LLVM bitcode: {' '.join(str(error).split())[:200]}") from None


def has_kernels(data: bytes, name: str) -> bool:
    """Whether a file holds whole kernels, and not programs."""
    read = _upgraded if data.startswith(BITCODE_MARKS) else decoded
    return "amdgpu_kernel" in read(data, name)


def _checked(text: str, name: str) -> tuple[str, bool]:
    """The text to parse, and whether that is still the user's own. It is if another LLVM has printed it."""
    own = dialects.with_plain_floats(text)
    if own == text and not dialects.is_foreign(text):
        return LlvmSource(text, name).printed(), False
    anew = LlvmSource(dialects.for_bundled(own), name).printed()
    with suppress(UnsupportedError, ValueError, AssertionError):  # it is typed, and not printed
        functions, read_by_llvm = _definitions(own), iter(_outline(_definitions(anew)))
        edges = ((own[x.span.start - 1], own[x.span.stop - 2]) for x in functions)
        if all(x == ("\n", "\n") for x in edges) and all(x in read_by_llvm for x in _outline(functions)):
            return own, True
    return anew, False


def _definitions(text: str) -> list[tree.LlvmFunction]:
    return [function for function in parse_module(text).all_of(tree.LlvmFunction) if function.blocks]


def _outline(functions: list[tree.LlvmFunction]) -> list[object]:
    """What all versions print alike: blocks and their instructions, but for calls, which LLVM upgrades."""
    return [
        (block.label, x.result, x.opcode, x.type, x.flags.arguments("align"), *map(_spelling, x.operands))
        for function in functions
        for block in function.blocks
        for x in block.instructions
        if not x.call
    ]


def _spelling(value: tree.LlvmValue) -> object:
    return value.type if isinstance(value, tree.AggregateConstant | tree.LlvmOperation) else value


class KernelModule(ParsedModule):
    def __init__(self, text: str, name: str, is_print: bool = False, processor: str = "") -> None:
        """`is_print` says that some LLVM has just printed the text, or has read it. `processor` is
        for kernels that name none."""
        self._processor = processor
        parsed, self.is_own_text = (
            (dialects.with_plain_floats(text), True) if is_print else _checked(text, name)
        )
        super().__init__(parsed, name)
        self._alone = lru_cache(1)(partial(alone, parsed))
        self.source_text, self.buffer_size_type = text, dialects.buffer_size_type(parsed)
        triple = getattr(self.tree.by_name.get("target triple"), "value", "")
        if not triple.startswith(("amdgcn", "amdgpu")):
            found = f"is for {triple}" if triple else "has no target triple"
            raise UnsupportedError(f"{name}: the module {found}; only amdgcn kernels are supported")
        self.kernels = [function for function in self.functions.values() if "amdgpu_kernel" in function.head]
        prefixes = (f"%sat{k or ''}." for k in itertools.count())
        self.prefix = next(prefix for prefix in prefixes if prefix[1:] not in self.tree.text)
        """No name in the module begins so."""

    def processor_of(self, kernel: tree.LlvmFunction) -> str:
        return attributes.setting(self.tree, kernel, "target-cpu") or self._processor

    def wave_of(self, kernel: tree.LlvmFunction) -> int | None:
        """The lanes that the kernel asks for, if it does."""
        found = re.search(r"\+wavefrontsize(\d+)", attributes.setting(self.tree, kernel, "target-features"))
        return int(found[1]) if found else None

    def head(self, kernel: tree.LlvmFunction) -> str:
        """From `define` to the first block."""
        return self.tree.text[kernel.span.start : kernel.blocks[0].span.start]

    def head_with(self, kernel: tree.LlvmFunction, settings: Mapping[str, str]) -> str:
        """With other values for some string attributes. A group would override them, so it is spelled out."""
        head, group = self.head(kernel), next((x for x in kernel.attributes if x.startswith("#")), None)
        listed = self.tree.text[self.tree.by_name[group].span].partition("{")[2][:-1] if group else ""
        start = re.search(rf" {group}(?= )" if group else r"(?= ![\w.]+ !| \{\n)", head)
        assert start
        parts = [head[: start.start()] + listed.rstrip(), head[start.end() :]]
        for key, value in settings.items():
            parts[0] = re.sub(rf' "{key}"="[^"]*"', "", parts[0]) + f' "{key}"="{value}"'
        return "".join(parts)

    def definition(self, kernel: tree.LlvmFunction, body: str) -> str:
        """The kernel with a body of ours, whose float instructions must be compiled as they stand."""
        is_unsafe = attributes.setting(self.tree, kernel, UNSAFE_MATH) == "true"
        head = self.head_with(kernel, {UNSAFE_MATH: "false"}) if is_unsafe else self.head(kernel)
        return f"{head}{body}\n}}"

    def with_definitions(self, definitions: Mapping[str, str]) -> str:
        """The module's text, in which the kernels of those symbols are defined so."""
        if self.is_own_text:
            return spliced(self.source_text, definitions)
        printed = LlvmSource(spliced(self.tree.text, definitions), "<result>").printed()
        return re.sub(r"\A; ModuleID = .*\n(source_filename = \"<string>\"\n)?", "", printed)

    def for_pricing(self, kernel: tree.LlvmFunction, definition: str) -> str:
        """A module with no other kernel. llvmlite has no assembler, so inline assembly is left empty."""
        text = spliced(self._alone(kernel.name), {kernel.name: definition})
        return _ASSEMBLY.sub(r"\1\2", text)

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
