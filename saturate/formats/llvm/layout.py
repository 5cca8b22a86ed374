"""The sizes of LLVM's types, and where their scalars lie in memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm

from saturate.errors import UnsupportedError
from saturate.formats.llvm.syntax.lexer import MAX_NESTING
from saturate.formats.llvm.syntax.tree import LlvmModule, LlvmType, NamedType
from saturate.ir.types import DType, bf16, bool_, dtype, f16, f32, f64

MAX_ELEMENTS = 4096
"""Scalars in one vector, struct or constant table."""

FLOAT_TYPES = {"half": f16, "bfloat": bf16, "float": f32, "double": f64}


@dataclass(frozen=True)
class SizedType:
    """A type as the target lays it out."""

    text: str
    size: int
    """The bytes between two of them in an array."""
    bits: int = 0
    members: tuple[tuple[int, SizedType], ...] = ()
    """A struct's fields with their offsets, or the element of an array or vector."""
    length: int | None = None

    def member(self, index: int) -> tuple[int, SizedType]:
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
    def scalars(self) -> list[tuple[int, SizedType]]:
        """The scalars in a value, in order, with their offsets."""
        if self.count > MAX_ELEMENTS:
            raise UnsupportedError(f"{self.text} is not supported: it has more than {MAX_ELEMENTS} elements")
        if not (self.members and self.count):
            return [(0, self)] * self.count
        members = map(self.member, range(self.length or len(self.members)))
        return [(start + offset, scalar) for start, type_ in members for offset, scalar in type_.scalars]

    @property
    def element(self) -> SizedType:
        """A vector's element, or the scalar itself."""
        return self.scalars[0][1]

    @cached_property
    def dtype(self) -> DType:
        """What holds this scalar. An integer of an odd width is held zero-extended in the next wider type."""
        if self.text in FLOAT_TYPES:
            return FLOAT_TYPES[self.text]
        if not self.text.startswith("i") or self.bits > 64:
            raise UnsupportedError(f"a value of type {self.text} is not supported")
        return bool_ if self.bits == 1 else holder(self.bits)


def holder(bits: int) -> DType:
    return dtype(f"u{max(8, 1 << (bits - 1).bit_length())}")


class TypeSizer:
    """Asks LLVM how the types of one module are laid out."""

    def __init__(self, module: LlvmModule, data_layout: str) -> None:
        self._layout = llvm.create_target_data(data_layout)
        self._structs = "\n".join(module.text[named.span] for named in module.all_of(NamedType))
        self._types = {"void": SizedType("void", 0)}

    def sized(self, type_: LlvmType) -> SizedType:
        text = type_.text
        if text not in self._types:
            try:
                probe = llvm.parse_assembly(
                    f"{self._structs}\n@0 = global {text} undef", llvm.create_context()
                )
            except RuntimeError:
                raise UnsupportedError(f"a value of type {text} is not supported") from None
            self._types[text] = self._laid_out(next(probe.global_variables).global_value_type, 0)
        return self._types[text]

    def _laid_out(self, type_: Any, depth: int) -> SizedType:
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
            self._types[text] = SizedType(
                text,
                self._layout.get_abi_size(type_),
                0 if is_aggregate else type_.type_width,
                tuple(zip(offsets, parts, strict=True)),
                type_.element_count if type_.is_array or type_.is_vector else None,
            )
        return self._types[text]
