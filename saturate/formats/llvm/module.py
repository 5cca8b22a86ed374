"""A verified LLVM module: its syntax tree, and what the importer looks up in it."""

from contextlib import suppress

from saturate.errors import UnsupportedError
from saturate.formats.llvm.constants import constant
from saturate.formats.llvm.layout import TypeSizer
from saturate.formats.llvm.source_text import LlvmSource
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.entities import parse_module

_PRIVATE_LINKAGES = {"internal", "private", "linkonce", "linkonce_odr", "available_externally"}
_REPLACEABLE = {"externally_initialized", "weak", "linkonce"}
"""The host or the linker may give such a constant another value."""


class ParsedModule:
    """Parses a module as LLVM prints it, and so has checked it, into `tree`. Errors call it by `name`."""

    def __init__(self, printed: str, name: str) -> None:
        try:
            self.tree = parse_module(printed)
        except UnsupportedError as error:
            raise UnsupportedError(f"{name}: {error}") from None
        layout = getattr(self.tree.by_name.get("target datalayout"), "value", "")
        if layout.startswith("E"):
            raise UnsupportedError(f"{name}: big-endian targets are not supported")
        self.sized = TypeSizer(self.tree, layout).sized
        self.functions = {f.name: f for f in self.tree.all_of(tree.LlvmFunction) if f.blocks}
        """Those that are defined here."""

    def entry_points(self) -> list[tree.LlvmFunction]:
        """The functions, but for those that are private to the module and called in it."""
        blocks = (block for function in self.functions.values() for block in function.blocks)
        callees = (i.operands[0] for block in blocks for i in block.instructions if i.opcode == "call")
        called = {callee.name for callee in callees if isinstance(callee, tree.GlobalName)}
        return [
            f for f in self.functions.values() if not (f.name in called and _PRIVATE_LINKAGES & {*f.head})
        ]

    def constant_value(self, name: str) -> tree.LlvmValue | None:
        """What a global holds, if that is given here and can't change."""
        match self.tree.by_name.get(name):
            case tree.LlvmGlobal(keywords=keywords, initializer=initializer) if "constant" in keywords:
                return initializer if _REPLACEABLE.isdisjoint(keywords) else None
        return None

    def small_table(self, name: str) -> bytes | None:
        """The bytes of a constant global of at most 16 words."""
        with suppress(UnsupportedError):
            if (value := self.constant_value(name)) and (type_ := self.sized(value.type)).size <= 64:
                contents = bytearray(type_.size)
                for (offset, scalar), x in zip(type_.scalars, constant(type_, value), strict=True):
                    contents[offset : offset + scalar.size] = (x.bits or 0).to_bytes(scalar.size, "little")
                return bytes(contents)
        return None

    def error_bound(self, instruction: tree.LlvmInstruction) -> tree.FloatConstant | None:
        """The error in ulps that an instruction's `!fpmath` allows."""
        match instruction.attachments.arguments("!fpmath"):
            case [tree.MetadataName(name=name)]:
                match self.tree.by_name[name]:
                    case tree.MetadataDefinition(
                        node=tree.MetadataNode(arguments=[tree.FloatConstant() as ulps])
                    ):
                        return ulps
        return None


class VerifiedModule(ParsedModule):
    """Has the bundled LLVM check a source, and parses its print."""

    def __init__(self, source: LlvmSource) -> None:
        super().__init__(source.printed(), source.name)
