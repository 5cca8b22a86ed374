"""A verified LLVM module: its functions, its constants and the layout of its types."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import llvmlite.binding as llvm

from saturate.errors import InputError, UnsupportedError
from saturate.formats.llvm import syntax
from saturate.formats.llvm.syntax import Function, Phrase
from saturate.ir.types import DType, bool_, dtype

MAX_NESTING = 100
MAX_ELEMENTS = 4096
"""Scalars in one vector, struct or constant table."""

_FLOATS = {"half": "f16", "float": "f32", "double": "f64"}
_DEBUG_RECORD = re.compile(r"^ +#dbg_.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Type:
    text: str
    size: int
    """The bytes between two of them in an array."""
    bits: int = 0
    members: tuple[tuple[int, Type], ...] = ()
    """A struct's fields with their offsets, or the element of an array or vector."""
    length: int | None = None

    def member(self, index: int) -> tuple[int, Type]:
        if self.length is None:
            return self.members[index]
        element = self.members[0][1]
        return index * element.size, element

    @cached_property
    def count(self) -> int:
        """How many scalars a value holds."""
        if self.bits or self.text.startswith("ptr"):
            return 1
        return (1 if self.length is None else self.length) * sum(type_.count for _, type_ in self.members)

    @cached_property
    def scalars(self) -> list[tuple[int, Type]]:
        """The scalars in a value, in order, with their offsets."""
        if self.count > MAX_ELEMENTS:
            raise UnsupportedError(f"{self.text} is not supported: it has more than {MAX_ELEMENTS} elements")
        if not (self.members and self.count):
            return [(0, self)] * self.count
        members = map(self.member, range(self.length or len(self.members)))
        return [(start + offset, scalar) for start, type_ in members for offset, scalar in type_.scalars]

    @property
    def element(self) -> Type:
        """A vector's element, or the scalar itself."""
        return self.scalars[0][1]

    @cached_property
    def dtype(self) -> DType:
        """What holds this scalar. An integer of an odd width is held zero-extended in the next wider type."""
        if self.text in _FLOATS:
            return dtype(_FLOATS[self.text])
        if not self.text.startswith("i") or self.bits > 64:
            raise UnsupportedError(f"a value of type {self.text} is not supported")
        return bool_ if self.bits == 1 else holder(self.bits)


def holder(bits: int) -> DType:
    return dtype(f"u{max(8, 1 << (bits - 1).bit_length())}")


@cache
def _configure() -> None:
    # Otherwise LLVM aborts the process on an invalid module that has debug information.
    llvm.set_option("saturate", "-disable-auto-upgrade-debug-info")


class Module:
    def __init__(self, text: str, source: str) -> None:
        self._original = text
        module = _parse(text, source)
        if module.data_layout.startswith("E"):
            raise UnsupportedError(f"{source}: big-endian targets are not supported")
        self._layout = llvm.create_target_data(module.data_layout)
        printed = _DEBUG_RECORD.sub("", str(module))
        self._structs = "\n".join(re.findall(r"^%.* = type .*$", printed, re.MULTILINE))
        self._types = {"void": Type("void", 0)}
        bodies = re.findall(r"^define .*?^}$", printed, re.MULTILINE | re.DOTALL)
        self.functions = {function.symbol: function for function in map(syntax.parse_function, bodies)}
        nodes = re.findall(r"^(!\d+) = (?:distinct )?!\{float (\S+)\}$", printed, re.MULTILINE)
        self.float_nodes: dict[str, str] = dict(nodes)
        """The metadata nodes that hold one float, as `!fpmath` does."""
        self.constants: dict[str, Phrase] = {}
        for line in re.findall(r"^@.* constant .*$", printed, re.MULTILINE):
            words = syntax.phrases(line)[0]
            if "constant" in words and not {"external", "extern_weak", "externally_initialized"} & set(words):
                self.constants[words[0]] = words[words.index("constant") + 1 :]

    def entry_points(self) -> list[Function]:
        """The functions, but for those that are private to the module and called in it."""
        blocks = (block for function in self.functions.values() for block in function.blocks.values())
        calls = (syntax.split_call(i.operands[0]) for block in blocks for i in block if i.opcode == "call")
        called = {call[1] for call in calls if call}
        private = {"internal", "private", "linkonce", "linkonce_odr", "available_externally"}
        return [f for f in self.functions.values() if not (f.symbol in called and private & set(f.head))]

    def type(self, phrase: Phrase) -> Type:
        """The type that a phrase names, laid out by LLVM."""
        text = syntax.type_word(phrase)
        if text not in self._types:
            try:
                probe = llvm.parse_assembly(
                    f"{self._structs}\n@0 = global {text} undef", llvm.create_context()
                )
            except RuntimeError:
                raise UnsupportedError(f"a value of type {text} is not supported") from None
            self._types[text] = self._laid_out(next(probe.global_variables).global_value_type, 0)
        return self._types[text]

    def _laid_out(self, type_: Any, depth: int) -> Type:
        text = f"%{type_.name}" if type_.is_struct and type_.name else str(type_)
        is_opaque = type_.is_struct and type_.is_opaque_struct
        if depth > MAX_NESTING or is_opaque or "vscale" in text or text.startswith("target("):
            raise UnsupportedError(f"a value of type {text} is not supported")
        if text not in self._types:
            is_aggregate = type_.is_struct or type_.is_array or type_.is_vector
            parts = [self._laid_out(part, depth + 1) for part in type_.elements] if is_aggregate else []
            offsets = [
                self._layout.get_element_offset(type_, k) if type_.is_struct else 0 for k in range(len(parts))
            ]
            self._types[text] = Type(
                text,
                self._layout.get_abi_size(type_),
                0 if is_aggregate else type_.type_width,
                tuple(zip(offsets, parts, strict=True)),
                type_.element_count if type_.is_array or type_.is_vector else None,
            )
        return self._types[text]

    def line_of(self, function: Function, instruction: str | None) -> int:
        """The instruction's line in the user's text if it stands there as printed, else the function's."""
        pattern = rf"^\s*?define [^\n]*{re.escape(function.symbol)}\s*\("
        found = re.search(pattern, self._original, re.MULTILINE)
        start = found.end() if found else 0
        if instruction:
            within = self._original[start:].partition("\n}")[0]
            start += max(0, within.find(instruction))
        return self._original.count("\n", 0, start) + 1


def _parse(text: str, source: str) -> Any:
    brackets = re.sub(r'"[^"]*"|;.*|[^()\[\]{}<>";]+', "", text)
    if max(itertools.accumulate(1 if c in "([{<" else -1 for c in brackets), default=0) > MAX_NESTING:
        raise InputError(f"{source}: brackets are nested more than {MAX_NESTING} deep")
    if "\0" in text:  # llvmlite would stop reading there
        raise InputError(f"{source}:{text.count('\n', 0, text.index('\0')) + 1}: the text holds a null byte")
    _configure()
    try:
        module = llvm.parse_assembly(text, llvm.create_context())
        module.verify()
    except RuntimeError as error:
        if found := re.search(r":(\d+):\d+: error: (.*)", str(error)):
            raise InputError(f"{source}:{found[1]}: {found[2]}") from None
        raise InputError(f"{source}: invalid LLVM IR: {' '.join(str(error).split())[:200]}") from None
    except UnicodeError:
        raise InputError(f"{source}: invalid LLVM IR") from None
    return module
