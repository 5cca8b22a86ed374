"""Parses a module: its functions, globals, named types, attribute groups and metadata."""

from collections.abc import Callable

from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.instructions import parse_instruction
from saturate.formats.llvm.syntax.lexer import END, NEWLINE, unquoted
from saturate.formats.llvm.syntax.tree import LlvmKeywords
from saturate.formats.llvm.syntax.values import POINTER, OperationParts, ValueParser


def parse_module(printed: str) -> tree.LlvmModule:
    """The tree of a module as LLVM prints it.

    For `@g = global i8 7`, `parse_module(printed).by_name["@g"].initializer.value` is 7.
    """
    return tree.LlvmModule(printed, _EntityParser(printed).entities())


class _EntityParser(ValueParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._structs: dict[str, tree.LlvmType | None] = {}

    def entities(self) -> tuple[tree.LlvmEntity, ...]:
        by_word_or_sigil: dict[str, Callable[[int], tree.LlvmEntity]] = {
            "define": self._function,
            "declare": self._function,
            "attributes": self._attribute_group,
            "@": self._global,
            "%": self._named_type,
            "!": self._metadata_definition,
        }
        entities = []
        while self.token != END:
            if not self.accept(NEWLINE):
                key = self.token if self.token.isalpha() else self.token[0]
                entities.append(by_word_or_sigil.get(key, self._setting)(self.index))
                self.expect(NEWLINE)
        return tuple(entities)

    def _defined_name(self) -> str:
        name = self.take()
        self.expect("=")
        return name

    def _setting(self, start: int) -> tree.ModuleSetting:
        words = []
        while self.token != NEWLINE:
            words.append(self.take())
        name = " ".join(words[: words.index("=") if "=" in words else -1])
        return tree.ModuleSetting(name, self.span_from(start), unquoted(words[-1]))

    def _named_type(self, start: int) -> tree.NamedType:
        name = self._defined_name()
        self.expect("type")
        body = self._structs[name] = None if self.accept("opaque") else self.type()
        return tree.NamedType(name, self.span_from(start), body)

    def _attribute_group(self, start: int) -> tree.AttributeGroup:
        self.expect("attributes")
        name, attributes = self._defined_name(), LlvmKeywords(self.listed(self.keyword))
        return tree.AttributeGroup(name, self.span_from(start), attributes)

    def _metadata_definition(self, start: int) -> tree.MetadataDefinition:
        name, is_distinct, node = self._defined_name(), self.accept("distinct"), self.metadata()
        return tree.MetadataDefinition(name, self.span_from(start), is_distinct, node)

    def _global(self, start: int) -> tree.LlvmGlobal:
        name, head = self._defined_name(), self.keywords()
        parts, type_start, type_ = OperationParts(list(head.entries)), self.index, self.type()
        if self.is_at_value():
            parts.operands.append(self.value(type_, type_start))
        elif self.accept(",") and self.is_at_value():  # an alias of a constant expression, which has no type
            parts.operands.append(self.value(POINTER))
        self.parts(parts)
        keywords, attachments = LlvmKeywords(tuple(parts.keywords)), LlvmKeywords(tuple(parts.attachments))
        initializer = next(iter(parts.operands), None)
        return tree.LlvmGlobal(name, self.span_from(start), keywords, type_, initializer, attachments)

    def _function(self, start: int) -> tree.LlvmFunction:
        self.take()
        attachments = self.attachments()  # a declaration has them here, and a definition before its body
        head, result_type, name = self.keywords(), self.type(), self.take()
        listed = self.listed(lambda: None if self.accept("...") else self._parameter())
        parameters, attributes = tuple(filter(None, listed)), self.keywords()
        attachments += self.attachments()
        blocks = []
        if self.accept("{"):
            # An entry block without a label takes the first number that no parameter has.
            entry = f"%{sum(parameter.name[1:].isdigit() for parameter in parameters)}"
            while not self.accept("}"):
                if not self.accept(NEWLINE):
                    blocks.append(self._block(entry))
        return tree.LlvmFunction(
            name=name,
            span=self.span_from(start),
            head=head,
            result_type=result_type,
            parameters=parameters,
            is_variadic=None in listed,
            attributes=attributes,
            attachments=LlvmKeywords(tuple(attachments)),
            blocks=tuple(blocks),
        )

    def _parameter(self) -> tree.LlvmParameter:
        type_, attributes = self.type(), self.keywords()
        return tree.LlvmParameter(self.take() if self.token.startswith("%") else "", type_, attributes)

    def _block(self, default_label: str) -> tree.LlvmBlock:
        start, label = self.index, default_label
        if self.token.endswith(":"):
            label = f"%{self.take().removesuffix(':')}"
            self.expect(NEWLINE)
        instructions = [parse_instruction(self, self._structs)]
        while self.peek() not in (NEWLINE, "}") and not self.peek().endswith(":"):
            self.expect(NEWLINE)
            instructions.append(parse_instruction(self, self._structs))
        return tree.LlvmBlock(label, tuple(instructions), self.span_from(start))
