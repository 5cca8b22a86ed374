"""Parses what instructions and top-level entities are made of: types, keywords, values and metadata."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.lexer import CLOSING, NEWLINE, TokenCursor, string_bytes, unquoted
from saturate.formats.llvm.syntax.tree import KeywordArgument, LlvmKeyword, LlvmKeywords, LlvmType, LlvmValue

POINTER = LlvmType("ptr", "pointer")
_FLOATS = ("half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128")
_WORD_TYPES = {text: LlvmType(text, "float") for text in _FLOATS}
_WORD_TYPES |= {t.text: t for t in (POINTER, tree.VOID, tree.LABEL, tree.METADATA, tree.TOKEN)}
_WORD_TYPES |= {"x86_amx": LlvmType("x86_amx", "other")}

_WORD_CONSTANTS = {"zeroinitializer", "undef", "poison", "null", "none"}
_WRAPPERS_OF_GLOBALS = {"dso_local_equivalent", "no_cfi"}
_CONSTANT_OPCODES = {"add", "sub", "xor", "trunc", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast"}
_CONSTANT_OPCODES |= {"addrspacecast", "getelementptr", "extractelement", "insertelement", "shufflevector"}
_CONSTANT_OPCODES |= {"splat", "ptrauth", "blockaddress", *_WRAPPERS_OF_GLOBALS}
_VALUE_WORDS = {"true", "false", "asm", *_WORD_CONSTANTS, *_CONSTANT_OPCODES}
_VALUE_STARTS = frozenset("%@[{<-0123456789")

_BEFORE_ONE_ARGUMENT = {
    "align",
    "section",
    "partition",
    "code_model",
    "gc",
    "prefix",
    "prologue",
    "personality",
}
_BEFORE_TOKEN_VALUE = {"within", "from"}
_SEPARATORS = {",", "[", "]", "to"}


@dataclass
class OperationParts:
    """What has been read of an instruction, a constant expression or a global, sorted by kind."""

    keywords: list[LlvmKeyword] = field(default_factory=list)
    operands: list[LlvmValue] = field(default_factory=list)
    stated_type: LlvmType | None = None
    indices: list[int] = field(default_factory=list)
    attachments: list[LlvmKeyword] = field(default_factory=list)
    call: tree.CallSite | None = None


class ValueParser(TokenCursor):
    """Each method reads the thing that it is named after, from the next token on."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.spans: dict[int, slice] = {}
        """By a value's `id`, where it stands. Values that are equal may stand in different places."""

    def listed[T](self, item: Callable[[], T]) -> tuple[T, ...]:
        """A pair of brackets, and the items between them."""
        self.take()
        items = []
        while self.token not in CLOSING:
            items.append(item())
            self.accept(",")
        self.take()
        return tuple(items)

    # Types

    def is_at_type(self) -> bool:
        token = self.token
        if token == "[":  # it also opens lists, as of a switch's cases
            return self.peek().isdigit()
        return (
            token in _WORD_TYPES
            or _is_integer_type(token)
            or token[:1] == "%"
            or token in ("<", "{", "target")
        )

    def type(self) -> LlvmType:
        start = self.index
        type_ = self._type_without_parameters()
        if self.token != "(":
            return type_
        parameters = self.listed(lambda: None if self.accept("...") else self.type())
        return LlvmType(self.text_from(start), "function", (type_, *filter(None, parameters)))

    def _type_without_parameters(self) -> LlvmType:
        start, token = self.index, self.token
        if token == "{" or (token == "<" and self.peek() == "{"):
            fields = self._struct_or_sequence(self.type)
            return LlvmType(self.text_from(start), "struct", fields)
        if not self.is_at_type():
            raise self.unexpected()
        self.take()
        if token == "ptr" and self.accept("addrspace"):
            [space] = self.listed(self.take)
            return LlvmType(self.text_from(start), "pointer", address_space=int(space))
        if token in ("[", "<"):
            is_scalable = self.accept("vscale") and self.accept("x")
            length, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            text = self.text_from(start)
            return LlvmType(text, "array" if token == "[" else "vector", (element,), length, is_scalable)
        if token == "target":
            self.listed(self.argument)
            return LlvmType(self.text_from(start), "other")
        return _WORD_TYPES.get(token) or LlvmType(token, "named" if token[0] == "%" else "integer")

    def _struct_or_sequence[T](self, item: Callable[[], T]) -> tuple[T, ...]:
        """As `listed`, but also between the double brackets of a packed struct, `<{ … }>`."""
        is_packed = self.peek() == "{" and self.accept("<")
        items = self.listed(item)
        if is_packed:
            self.expect(">")
        return items

    # Keywords

    def is_at_keyword(self) -> bool:
        first = self.token[:1]
        return (first.isalpha() or first in ('"', "#")) and not self.is_at_type()

    def keywords(self) -> LlvmKeywords:
        """As many as stand before the next type, value or punctuation."""
        entries = []
        while self.is_at_keyword() and not self.is_at_value():
            entries.append(self.keyword())
        return LlvmKeywords(tuple(entries))

    def keyword(self) -> LlvmKeyword:
        if self.is_before_parenthesis():
            return LlvmKeyword(self.take(), self.listed(self.argument))
        name = self.take()
        has_argument = self.accept("=") or name in _BEFORE_ONE_ARGUMENT
        return LlvmKeyword(name, (self.argument(),) if has_argument else ())

    def attachments(self) -> list[LlvmKeyword]:
        found = []
        while self.token.startswith("!"):
            found.append(LlvmKeyword(self.take(), (self.metadata(),)))
        return found

    def argument(self) -> KeywordArgument:
        """An argument of a keyword, or of a metadata node."""
        token = self.token
        if token == "(":
            return self.listed(self.argument)
        if token.startswith("!"):
            return self.metadata()
        if token.endswith(":"):
            return self._field()
        if self.is_at_type():
            return self._type_or_value()
        return _integer(self.take()) if _is_integer(token) else unquoted(self.take())

    def _field(self) -> LlvmKeyword:
        """As in `line: 7`, `flags: DIFlagA | DIFlagB` or `operands: {!1, !2}`."""
        name = self.take().removesuffix(":")
        values = list(self.listed(self.argument)) if name == "operands" else [self.argument()]
        while self.accept("|"):
            values.append(self.argument())
        return LlvmKeyword(name, tuple(values))

    # Values

    def is_at_value(self) -> bool:
        return self.token[:1] in _VALUE_STARTS or self.token in _VALUE_WORDS or self.token.startswith('c"')

    def _type_or_value(self) -> LlvmType | LlvmValue:
        start, type_ = self.index, self.type()
        return self.value(type_, start) if self.is_at_value() or type_ is tree.METADATA else type_

    def typed_value(self) -> LlvmValue:
        start = self.index
        return self.value(self.type(), start)

    def value(self, type_: LlvmType, start: int | None = None) -> LlvmValue:
        """A value whose type is known. `start` is the index of the type's token, if it was printed."""
        first = self.index
        value = self._value(type_, start)
        self.spans[id(value)] = self.span_from(first)
        return value

    def _value(self, type_: LlvmType, start: int | None) -> LlvmValue:
        token = self.token
        if type_ is tree.METADATA:
            return self.metadata()
        if token.startswith(("%", "@")):
            return (tree.LocalName if token[0] == "%" else tree.GlobalName)(type_, self.take())
        if token in ("[", "{", "<"):
            return tree.AggregateConstant(type_, self._struct_or_sequence(self.typed_value))
        if token in _CONSTANT_OPCODES:
            return self._constant_expression(type_, self.index if start is None else start)
        if token == "asm":
            return self._inline_assembly(type_)
        if not self.is_at_value():
            raise self.unexpected()
        return _literal(type_, self.take())

    def _constant_expression(self, type_: LlvmType, start: int) -> tree.LlvmOperation:
        opcode, parts = self.take(), OperationParts()
        flags = self.keywords()
        if opcode in _WRAPPERS_OF_GLOBALS:
            parts.operands.append(self.value(type_))
        elif opcode == "blockaddress":
            function, label = self.listed(self.take)
            parts.operands += tree.GlobalName(type_, function), tree.LocalName(tree.LABEL, label)
        else:
            self.expect("(")
            self.parts(parts)
            self.expect(")")
        text = self.text_from(start)
        return tree.LlvmOperation(type_, opcode, flags, tuple(parts.operands), parts.stated_type, text)

    def _inline_assembly(self, type_: LlvmType) -> tree.InlineAssembly:
        self.expect("asm")
        flags = []
        while not self.token.startswith('"'):
            flags.append(self.keyword())
        template, _, constraints = unquoted(self.take()), self.take(), unquoted(self.take())
        return tree.InlineAssembly(type_, LlvmKeywords(tuple(flags)), template, constraints)

    def metadata(self) -> LlvmValue:
        if not self.token.startswith("!"):
            return tree.MetadataNode(tree.METADATA, "metadata", (self.typed_value(),))
        if self.token == "!" or self.is_before_parenthesis():
            return tree.MetadataNode(tree.METADATA, self.take(), self.listed(self.argument))
        if self.token.endswith('"'):
            return tree.StringConstant(tree.METADATA, string_bytes(self.take()))
        return tree.MetadataName(tree.METADATA, self.take())

    def parts(self, parts: OperationParts) -> None:
        """Adds all that stands before the end of the line, or before `)`.

        Most of LLVM's syntax is keywords and typed values in some order, so this needs no opcode.
        """
        while (token := self.token) not in (NEWLINE, ")"):
            if self.is_at_type():
                if isinstance(found := self._type_or_value(), LlvmType):
                    parts.stated_type = found
                else:
                    parts.operands.append(found)
            elif token in _SEPARATORS:
                self.take()
            elif token.startswith("!"):
                parts.attachments += self.attachments()
            elif token.isdigit():
                parts.indices.append(int(self.take()))
            elif token in _BEFORE_TOKEN_VALUE:
                self.take()
                parts.operands.append(self.value(tree.TOKEN))
            elif self.is_at_keyword():
                parts.keywords.append(self.keyword())
            else:
                raise self.unexpected()


def _is_integer_type(token: str) -> bool:
    return token[:1] == "i" and token[1:].isdigit()


def _is_integer(token: str) -> bool:
    return token.removeprefix("-").isdigit()


def _integer(token: str) -> int:
    return int(Decimal(token))  # `int` alone refuses more than 4,300 digits


def _literal(type_: LlvmType, token: str) -> LlvmValue:
    if token in _WORD_CONSTANTS:
        return tree.WordConstant(type_, token)
    if token.startswith('c"'):
        return tree.StringConstant(type_, string_bytes(token))
    if type_.kind == "float":
        return tree.FloatConstant(type_, _float_bits(type_, token))
    return tree.IntegerConstant(type_, _integer(token) if _is_integer(token) else int(token == "true"))


def _float_bits(type_: LlvmType, token: str) -> int:
    if type_.text not in ("float", "double"):
        digits = token[3:]  # after `0x` and a letter for the type
        return int(digits[16:] + digits[:16] if "128" in type_.text else digits, 16)  # the low half is first
    # In hexadecimal even a float is written as the bits of a double.
    double = bytes.fromhex(token[2:].zfill(16)) if token.startswith("0x") else struct.pack(">d", float(token))
    bits, [value] = int.from_bytes(double), struct.unpack(">d", double)
    if type_.text == "double":
        return bits
    if math.isnan(value):  # a conversion would make a signalling NaN quiet
        return bits >> 63 << 31 | bits >> 29 & 0x7FFFFFFF
    return int.from_bytes(struct.pack(">f", value))
