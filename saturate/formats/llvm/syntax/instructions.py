"""Parses instructions, and works out the types of their results."""

from collections.abc import Callable, Mapping

from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.lexer import NEWLINE
from saturate.formats.llvm.syntax.tree import LlvmKeywords, LlvmType, LlvmValue
from saturate.formats.llvm.syntax.values import POINTER, OperationParts, ValueParser

type StructBodies = Mapping[str, LlvmType | None]

_BOOL = LlvmType("i1", "integer")
_BINARY = ("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor")
_FLOAT_BINARY = ("fadd", "fsub", "fmul", "fdiv", "frem")
_TAIL_MARKS = ("tail", "notail", "musttail")
_CONTINUATIONS = ("to", "cleanup", "catch", "filter")
"""The words with which an `invoke`, `callbr` or `landingpad` goes on in a new line."""


def parse_instruction(parser: ValueParser, structs: StructBodies) -> tree.LlvmInstruction:
    """The next instruction, with the debug records before it. `structs` has the module's named types."""
    records = []
    while parser.token.startswith("#"):
        start = parser.index
        records.append(tree.DebugRecord(*parser.keyword(), parser.span_from(start)))
        parser.expect(NEWLINE)

    start, parts, result = parser.index, OperationParts(), None
    if parser.token.startswith("%"):
        result = parser.take()
        parser.expect("=")
    if parser.token in _TAIL_MARKS:
        parts.keywords.append(parser.keyword())
    opcode = parser.take()
    if shape := _SHAPES.get(opcode):
        shape(parser, parts)
    parser.parts(parts)
    while parser.peek() in _CONTINUATIONS:
        parser.expect(NEWLINE)
        parser.parts(parts)

    return tree.LlvmInstruction(
        type=_result_type(opcode, parts, structs) if result else tree.VOID,
        opcode=opcode,
        flags=LlvmKeywords(tuple(parts.keywords)),
        operands=tuple(parts.operands),
        stated_type=parts.stated_type,
        text=parser.text_from(start),
        result=result,
        indices=tuple(parts.indices),
        call=parts.call,
        attachments=LlvmKeywords(tuple(parts.attachments)),
        debug_records=tuple(records),
        span=parser.span_from(start),
        operand_spans=tuple([parser.spans[id(operand)] for operand in parts.operands]),
    )


# The beginnings that `ValueParser.parts` can't read, because of a value without its type or a line break.


def _flags(parser: ValueParser, parts: OperationParts) -> None:
    while parser.is_at_keyword():  # also `true`, which is a predicate here
        parts.keywords.append(parser.keyword())


def _binary(parser: ValueParser, parts: OperationParts) -> None:
    _flags(parser, parts)
    first = parser.typed_value()
    parser.expect(",")
    parts.operands += first, parser.value(first.type)


def _phi(parser: ValueParser, parts: OperationParts) -> None:
    _flags(parser, parts)
    parts.stated_type = type_ = parser.type()
    while parser.accept("["):
        parts.operands.append(parser.value(type_))
        parser.expect(",")
        parts.operands.append(parser.value(tree.LABEL))
        parser.expect("]")
        parser.accept(",")


def _switch(parser: ValueParser, parts: OperationParts) -> None:
    while parser.token != "]":
        parser.parts(parts)
        parser.expect(NEWLINE)


def _call(parser: ValueParser, parts: OperationParts) -> None:
    def argument() -> tuple[LlvmValue, LlvmKeywords] | None:
        if parser.accept("..."):  # a `musttail` call hands on its caller's further arguments
            return None
        start, type_, attributes = parser.index, parser.type(), parser.keywords()
        return parser.value(type_, start), attributes

    _flags(parser, parts)
    parts.stated_type, callee = parser.type(), parser.value(POINTER)
    passed = list(filter(None, parser.listed(argument)))
    _flags(parser, parts)
    bundles = parser.listed(parser.keyword) if parser.token == "[" else ()
    arguments = tuple(value for value, _ in passed)
    parts.call = tree.CallSite(callee, arguments, tuple(a for _, a in passed), LlvmKeywords(bundles))
    parts.operands += callee, *arguments
    parts.operands += (x for bundle in bundles for x in bundle.arguments if isinstance(x, LlvmValue))


_SHAPES: dict[str, Callable[[ValueParser, OperationParts], None]] = {
    **dict.fromkeys((*_BINARY, *_FLOAT_BINARY, "icmp", "fcmp"), _binary),
    **dict.fromkeys(("call", "invoke", "callbr"), _call),
    "phi": _phi,
    "switch": _switch,
}


# The types of results


def _result_type(opcode: str, parts: OperationParts, structs: StructBodies) -> LlvmType:
    """Unless the table has another rule, it is the stated type, or else that of the first operand."""
    if rule := _RESULT_TYPES.get(opcode):
        return rule([operand.type for operand in parts.operands], parts, structs)
    type_ = parts.stated_type or parts.operands[0].type
    return type_.members[0] if type_.kind == "function" else type_


def _lanes_of(element: LlvmType, *shapes: LlvmType) -> LlvmType:
    """A vector as long as the first vector among the shapes, or the element if there is none."""
    for shape in shapes:
        if shape.kind == "vector":
            text = f"<{'vscale x ' * shape.is_scalable}{shape.length} x {element.text}>"
            return LlvmType(text, "vector", (element,), shape.length, shape.is_scalable)
    return element


def _extracted(types: list[LlvmType], parts: OperationParts, structs: StructBodies) -> LlvmType:
    type_ = types[0]
    for index in parts.indices:
        type_ = (structs.get(type_.text) or type_).members[0 if type_.kind == "array" else index]
    return type_


def _allocated(_: list[LlvmType], parts: OperationParts, __: StructBodies) -> LlvmType:
    match LlvmKeywords(tuple(parts.keywords)).arguments("addrspace"):
        case [int(space)] if space:
            return LlvmType(f"ptr addrspace({space})", "pointer", address_space=space)
    return POINTER


_RESULT_TYPES: dict[str, Callable[[list[LlvmType], OperationParts, StructBodies], LlvmType]] = {
    **dict.fromkeys(("icmp", "fcmp"), lambda types, *_: _lanes_of(_BOOL, types[0])),
    **dict.fromkeys(("select", "atomicrmw"), lambda types, *_: types[1]),
    "getelementptr": lambda types, *_: types[0] if types[0].members else _lanes_of(*types),
    "extractelement": lambda types, *_: types[0].members[0],
    "shufflevector": lambda types, *_: _lanes_of(types[0].members[0], types[2]),
    "cmpxchg": lambda types, *_: LlvmType(f"{{ {types[1].text}, i1 }}", "struct", (types[1], _BOOL)),
    "extractvalue": _extracted,
    "alloca": _allocated,
}
