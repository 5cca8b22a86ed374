"""Reads a kernel from LLVM IR, in the form that LLVM prints it."""

import re
import struct
from dataclasses import dataclass, field

import llvmlite.binding as llvm

from .values import FLOATS, I1, Type, Unsupported, integer, pointer

TOKEN = re.compile(r'[c%@!]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
TYPE_START = re.compile(r"(i\d+|half|bfloat|float|double|ptr|void|metadata|label|[<\[{]|%.*)$")
CASTS = {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
CASTS |= {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
BINARY = {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
BINARY |= {"fadd", "fsub", "fmul", "fdiv", "frem"}


@dataclass(eq=False)
class Operand:
    """`source` is a name, `poison`, `undef`, a number's bits, a list of operands or an instruction."""

    type: Type
    source: object


@dataclass(eq=False)
class Instruction:
    opcode: str
    type: Type | None = None
    operands: list = field(default_factory=list)
    words: set = field(default_factory=set)  # flags, predicates and attributes of the result
    labels: list = field(default_factory=list)
    subject: object = None  # the callee, the type that is indexed or allocated, or a member's number
    align: int = 1
    ranges: list = field(default_factory=list)  # half-open, and may wrap
    name: str | None = None
    text: str = ""


@dataclass
class Variable:
    type: Type
    space: int
    contents: Operand | None


@dataclass
class Kernel:
    parameters: list  # as instructions, which carry the attributes
    blocks: dict  # by label, the entry first
    variables: dict
    attributes: dict


class Reader:
    """The tokens of one line."""

    def __init__(self, line, structures):
        self.tokens = [*TOKEN.findall(line), ""]
        self.position = 0
        self.structures = structures

    def peek(self, ahead=0):
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def take(self):
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token):
        return self.peek() == token and self.take()

    def until(self, closing, read):
        items = []
        while not self.accept(closing):
            items.append(read())
            self.accept(",")
        return items

    def attributes(self, into, stop):
        while self.peek() and not stop(self.peek()):
            word = self.take()
            into.words.add(word)
            if word == "align":
                self.take()
            elif word not in ("inbounds", "nusw", "nuw", "nsw") and self.accept("("):
                inside = self.until(")", self.take)
                if word == "range":
                    into.ranges.append((int(inside[1]), int(inside[2])))

    def type(self):
        token = self.take()
        if token == "<" and self.accept("{"):
            members = self.until("}", self.type)
            self.take()
            return Type("packed", members=tuple(members))
        if token in ("<", "["):
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            return element.times(count) if token == "<" else Type("array", count=count, members=(element,))
        if token == "{":
            return Type("struct", members=tuple(self.until("}", self.type)))
        if token == "ptr":
            return pointer(self.address_space())
        if token in FLOATS:
            return Type(token, FLOATS[token].itemsize * 8)
        if token in self.structures:
            return Reader(self.structures[token], self.structures).type()
        return integer(int(token[1:])) if token[0] == "i" else Type(token)

    def address_space(self):
        if not self.accept("addrspace"):
            return 0
        self.take()
        return int(self.until(")", self.take)[0])

    def operand(self):
        type_ = self.type()
        self.attributes(Instruction(""), starts_value)
        return self.value(type_)

    def value(self, type_):
        if self.peek() in CASTS | BINARY | {"getelementptr"}:
            return Operand(type_, self.instruction())
        token = self.take()
        if token == "<" and self.accept("{"):
            source = self.until("}", self.operand)
            self.take()
        elif token in ("<", "[", "{"):
            source = self.until({"<": ">", "[": "]", "{": "}"}[token], self.operand)
        elif token == "splat":
            self.take()
            source = self.until(")", self.operand) * type_.count
        elif token.startswith('c"'):
            characters = re.findall(r"\\[0-9A-F]{2}|\\\\|.", token[2:-1])
            source = [Operand(integer(8), int(c[1:], 16) if len(c) == 3 else ord(c[0])) for c in characters]
        elif token in ("false", "true", "null", "zeroinitializer"):
            source = int(token == "true")
        elif token[0] in "-0123456789":
            source = float_bits(token, type_) if type_.kind in FLOATS else int(token) % 2**type_.width
        else:
            source = token
        return Operand(type_, source)

    def instruction(self):
        while self.peek() in ("tail", "notail", "musttail"):
            self.take()
        result = Instruction(opcode := self.take())
        if opcode in ("fence", "unreachable", "ret"):
            return result
        self.attributes(result, lambda token: token == "(" or TYPE_START.match(token))
        is_constant = self.accept("(")
        if opcode == "call":
            self.call(result)
        elif opcode in ("br", "switch"):
            self.branch(result)
        elif opcode == "phi":
            result.type = self.type()
            while self.accept("["):
                result.operands.append(self.value(result.type))
                result.labels.append(self.until("]", self.take)[-1])
                self.accept(",")
        elif opcode in BINARY | {"icmp", "fcmp"} and not is_constant:
            left, _ = self.operand(), self.take()
            result.operands = [left, self.value(left.type)]
            result.type = left.type if opcode in BINARY else I1.times(left.type.count)
        else:
            if opcode in ("load", "getelementptr", "alloca"):
                result.type = result.subject = self.type()
                self.accept(",")
            while TYPE_START.match(self.peek()):
                result.operands.append(self.operand())
                self.accept(",")
            if self.accept("to"):
                result.type = self.type()
            elif opcode in ("extractvalue", "insertvalue"):
                result.subject = int(self.take())
        if is_constant:
            self.take()
        return result

    def call(self, result):
        result.type = self.type()
        result.subject = self.take().lstrip("@")
        if result.subject == "asm":
            result.subject += " " + self.until("(", self.take)[-2]
        else:
            self.take()
        if "metadata" not in self.tokens:
            result.operands = self.until(")", self.operand)

    def branch(self, result):
        """A conditional branch's labels are for true and false; a switch's begin with its default."""
        while self.peek() and not self.peek().startswith("!"):
            if self.accept("label"):
                result.labels.append(self.take())
            elif self.peek() in ",[]":
                self.take()
            else:
                result.operands.append(self.operand())


def starts_value(token):
    keywords = ("true", "false", "null", "zeroinitializer", "undef", "poison", "splat", "getelementptr")
    return token[0] in "%@<[{-0123456789" or token[:2] == 'c"' or token in keywords or token in CASTS | BINARY


def float_bits(token, type_):
    if token.startswith(("0xH", "0xR")):
        return int(token[3:], 16)
    # A float is printed as the double of the same value.
    double = bytes.fromhex(token[2:].zfill(16)) if token.startswith("0x") else struct.pack(">d", float(token))
    return int.from_bytes(double if type_.width == 64 else struct.pack(">f", *struct.unpack(">d", double)))


def read_instruction(line, structures, module):
    reader = Reader(line, structures)
    name = reader.take() if reader.peek(1) == "=" else None
    reader.accept("=")
    result = reader.instruction()
    result.name, result.text = name, line
    if found := re.search(r", align (\d+)", line):
        result.align = int(found[1])
    if found := re.search(r"!range (!\d+)", line):
        node = re.search(rf"^{found[1]} = (.*)", module, re.MULTILINE)[1]
        bounds = [int(bound) for bound in re.findall(r"i\d+ (-?\d+)", node)]
        result.ranges = list(zip(bounds[::2], bounds[1::2], strict=True))
    if "!noundef" in line:
        result.words.add("noundef")
    return result


def read_parameters(header, structures):
    reader = Reader(header[header.index("(", header.index("@")) + 1 :], structures)

    def parameter():
        result = Instruction("parameter", reader.type())
        reader.attributes(result, lambda token: token[0] == "%" and reader.peek(1) in ",)")
        result.name = result.text = reader.take()
        return result

    return reader.until(")", parameter)


def read_variable(line, structures):
    reader = Reader(line, structures)
    while reader.peek() not in ("addrspace", "global", "constant"):
        reader.take()
    space, _, type_ = reader.address_space(), reader.take(), reader.type()
    return Variable(type_, space, None if reader.peek() in "," else reader.value(type_))


def read_kernel(text, name=None):
    """The module's only kernel, or the one of that name. Raises RuntimeError if LLVM rejects the text."""
    parsed = llvm.parse_assembly(text, llvm.create_context())
    parsed.verify()
    module = str(parsed)
    structures = dict(re.findall(r"^(%.*) = type (.*)", module, re.MULTILINE))
    kernels = re.findall(r"^(define [^\n]*amdgpu_kernel [^\n]*)\n(.*?)^}", module, re.MULTILINE | re.DOTALL)
    kernels = [kernel for kernel in kernels if len(kernels) == 1 or f"@{name}(" in kernel[0]]
    if not kernels:
        raise Unsupported(f"there is no kernel named {name}")
    [(header, body)] = kernels

    parameters, blocks = read_parameters(header, structures), {}
    label = f"%{sum(parameter.name[1:].isdigit() for parameter in parameters)}"
    for line in filter(None, re.sub(r"\n    (?=i\d)|\n  (?=])", " ", body).splitlines()):
        if not line.startswith(" "):
            label = "%" + TOKEN.match(line)[0]
        elif not line.lstrip().startswith("#dbg"):
            blocks.setdefault(label, []).append(read_instruction(line.strip(), structures, module))

    lines = re.findall(r"^(@\S+) = (.*)", module, re.MULTILINE)
    variables = {name: read_variable(line, structures) for name, line in lines if "llvm.metadata" not in line}
    group = re.search(r" (#\d+)", header)
    attributes = re.search(rf"^attributes {group[1]} = (.*)", module, re.MULTILINE)[1] if group else ""
    return Kernel(parameters, blocks, variables, dict(re.findall(r'"([^"]+)"(?:="([^"]*)")?', attributes)))
