"""The immutable syntax tree of an LLVM module.

Names are spelled as in the print, with their sigils and quotes: `%x`, `@"a b"`, `!3`, `#0`. Labels are locals
too, as in `%entry`. A `span` is a slice of the module's `text`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

# Types and keywords


@dataclass(frozen=True)
class LlvmType:
    """A type. Two are equal if they are spelled alike, as in `<4 x i8>` or `ptr addrspace(1)`."""

    text: str
    kind: Literal["integer", "float", "pointer", "array", "vector", "struct", "named", "function", "other"]
    members: tuple[LlvmType, ...] = ()
    """The element, the fields, or a function's result and parameters. For a name, see its `NamedType`."""
    length: int | None = None
    is_scalable: bool = False
    address_space: int = 0


VOID, LABEL, METADATA, TOKEN = (LlvmType(text, "other") for text in ("void", "label", "metadata", "token"))

type KeywordArgument = LlvmType | LlvmValue | LlvmKeyword | int | str | tuple[KeywordArgument, ...]


class LlvmKeyword(NamedTuple):
    """A flag, attribute, attachment or field: `nsw`, `align 4`, `"key"="value"`, `!dbg !3`, `line: 7`.

    A name keeps its quotes, so that `"nsw"` is not `nsw`. Strings among the arguments lose theirs.
    """

    name: str
    arguments: tuple[KeywordArgument, ...] = ()


@dataclass(frozen=True)
class LlvmKeywords:
    """Keywords in their order. Iterating gives their names, so `"nsw" in flags` works."""

    entries: tuple[LlvmKeyword, ...] = ()

    def __iter__(self) -> Iterator[str]:
        return (entry.name for entry in self.entries)

    def arguments(self, name: str) -> tuple[KeywordArgument, ...]:
        """Those of the first keyword with this name, or none: `(4,)` for the name `align` in `align 4`."""
        return next((entry.arguments for entry in self.entries if entry.name == name), ())


# Values


@dataclass(frozen=True)
class LlvmValue:
    """Whatever can be an operand. It has its type also where the print leaves that out."""

    type: LlvmType


@dataclass(frozen=True)
class LocalName(LlvmValue):
    name: str


@dataclass(frozen=True)
class GlobalName(LlvmValue):
    name: str


@dataclass(frozen=True)
class IntegerConstant(LlvmValue):
    value: int
    """Signed, as printed, but `true` is 1."""


@dataclass(frozen=True)
class FloatConstant(LlvmValue):
    bits: int
    """In the type's own format."""


@dataclass(frozen=True)
class WordConstant(LlvmValue):
    word: str
    """`zeroinitializer`, `undef`, `poison`, `null` or `none`."""


@dataclass(frozen=True)
class StringConstant(LlvmValue):
    """An array of bytes, `c"…"`, or a string of metadata, `!"…"`."""

    data: bytes


@dataclass(frozen=True)
class AggregateConstant(LlvmValue):
    elements: tuple[LlvmValue, ...]


@dataclass(frozen=True)
class InlineAssembly(LlvmValue):
    flags: LlvmKeywords
    template: str
    constraints: str


@dataclass(frozen=True)
class MetadataName(LlvmValue):
    name: str


@dataclass(frozen=True)
class MetadataNode(LlvmValue):
    kind: str
    """`!` for `!{…}`, `!DILocation` and the like, or `metadata` for a value as in `metadata i32 %x`."""
    arguments: tuple[KeywordArgument, ...]


@dataclass(frozen=True)
class LlvmOperation(LlvmValue):
    """An instruction, or a constant expression such as `splat (i8 1)`. `type` is that of its result."""

    opcode: str
    flags: LlvmKeywords
    """Every keyword, as in `tail`, `nsw`, `ult`, `seq_cst`, `align 4`, a result's `range(…)` and `#0`."""
    operands: tuple[LlvmValue, ...]
    """All the values that it uses, with labels and the callee, in the order of the print.

    So a `phi` has values and labels by turns, and so has a `switch`.
    """
    stated_type: LlvmType | None
    """A type that stands alone, such as what a `getelementptr` steps over or an `alloca` holds."""
    text: str = field(compare=False)


# Functions


@dataclass(frozen=True)
class CallSite:
    """The roles of the operands of a `call`, `invoke` or `callbr`."""

    callee: LlvmValue
    arguments: tuple[LlvmValue, ...]
    argument_attributes: tuple[LlvmKeywords, ...]
    bundles: LlvmKeywords


@dataclass(frozen=True)
class DebugRecord:
    kind: str
    """As in `#dbg_value`."""
    arguments: tuple[KeywordArgument, ...]
    span: slice


@dataclass(frozen=True)
class LlvmInstruction(LlvmOperation):
    result: str | None
    indices: tuple[int, ...]
    """Those of `extractvalue` and `insertvalue`."""
    call: CallSite | None
    attachments: LlvmKeywords
    debug_records: tuple[DebugRecord, ...]
    """Those that stand before it, outside its span."""
    span: slice
    operand_spans: tuple[slice, ...]
    """Those of the operands, without their types."""

    @property
    def predicate(self) -> str:
        """That of an `icmp` or `fcmp`, which follows the other flags."""
        return self.flags.entries[-1].name

    @property
    def labels(self) -> list[str]:
        """The blocks that it names, in order."""
        return [x.name for x in self.operands if isinstance(x, LocalName) and x.type == LABEL]


@dataclass(frozen=True)
class LlvmBlock:
    label: str
    instructions: tuple[LlvmInstruction, ...]
    span: slice


@dataclass(frozen=True)
class LlvmParameter:
    name: str
    """Empty in a declaration."""
    type: LlvmType
    attributes: LlvmKeywords


# Modules


@dataclass(frozen=True)
class LlvmEntity:
    """Whatever stands at the top level of a module."""

    name: str
    span: slice


@dataclass(frozen=True)
class LlvmFunction(LlvmEntity):
    head: LlvmKeywords
    """The keywords before the name: linkage, calling convention and the result's attributes."""
    result_type: LlvmType
    parameters: tuple[LlvmParameter, ...]
    is_variadic: bool
    attributes: LlvmKeywords
    """The keywords after the parameters, such as `#0`."""
    attachments: LlvmKeywords
    blocks: tuple[LlvmBlock, ...]
    """The entry block is the first. A declaration has none."""


@dataclass(frozen=True)
class LlvmGlobal(LlvmEntity):
    keywords: LlvmKeywords
    """One of them is `global`, `constant`, `alias` or `ifunc`."""
    value_type: LlvmType
    initializer: LlvmValue | None
    """Or what an alias stands for."""
    attachments: LlvmKeywords


@dataclass(frozen=True)
class NamedType(LlvmEntity):
    body: LlvmType | None
    """None if it is opaque."""


@dataclass(frozen=True)
class AttributeGroup(LlvmEntity):
    attributes: LlvmKeywords


@dataclass(frozen=True)
class MetadataDefinition(LlvmEntity):
    is_distinct: bool
    node: LlvmValue


@dataclass(frozen=True)
class ModuleSetting(LlvmEntity):
    """Any other line, such as `target triple = "…"`, `module asm "…"` or `$name = comdat any`."""

    value: str


@dataclass(frozen=True)
class LlvmModule:
    text: str
    entities: tuple[LlvmEntity, ...]

    def all_of[E: LlvmEntity](self, kind: type[E]) -> list[E]:
        return [entity for entity in self.entities if isinstance(entity, kind)]

    @cached_property
    def by_name(self) -> Mapping[str, LlvmEntity]:
        """The sigils keep the kinds apart: `@f`, `%struct.S`, `#0`, `!0`, `target triple`."""
        return {entity.name: entity for entity in self.entities}
