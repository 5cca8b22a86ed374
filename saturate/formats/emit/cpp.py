"""Expressions as C++ statements, one an operator, so that nothing is contracted or computed twice."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from saturate.formats.emit.function import Function
from saturate.formats.emit.ports import Port
from saturate.formats.emit.structure import plain
from saturate.ir.expr import Expr, generated, postorder
from saturate.ir.operators import OPERATORS
from saturate.ir.types import DType, bool_, f32, u32

INDENT = "    "
NAMESPACE = "optimized"
"""Keeps a program named `min` or `main` apart from the language's own."""
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<="}


class Dialect(NamedTuple):
    types: Mapping[str, str]
    vector: Callable[[str, DType], str | None]
    """From the name of an element and a vector type, the vector's name; None if the language has none."""
    bitcast: str
    pointer: str
    """To constant global memory that holds the type `{}`."""
    reference: str
    qualifiers: str
    functions: Mapping[str, str]
    """Formats of the operands. The key is the first that there is of `min_f32`, `min_float` and `min`."""
    pragmas: Sequence[str]
    """They keep the compiler's options from changing a float result."""
    typedef: str = ""
    """Declares a vector, from its element's name, its own and its lanes."""


def calls(spelling: str, operators: str, suffix: str = "", **renamed: str) -> dict[str, str]:
    """Entries of `Dialect.functions` for operators whose function has their name, or the one given."""
    names = {name: name for name in operators.split()} | renamed
    return {
        name + suffix: f"{spelling}{called}({', '.join(f'{{{k}}}' for k in range(OPERATORS[name].arity))})"
        for name, called in names.items()
    }


class Writer:
    def __init__(self, function: Function, dialect: Dialect) -> None:
        self._function, self._dialect = function, dialect
        self.lines: list[str] = []
        self.texts: dict[Expr, str] = {}
        self._has_floats, self._typedefs = False, dict[str, None]()
        for variable, name in function.inputs.items():
            port = Port.of(variable.type)
            if port.held is not port.declared:
                name = self.declare(f"const {self.type(port.held)}", self._bitcast(name, port.held))
            for k, lane in enumerate(function.lanes[variable]):
                # A lane needs a name of its own, because clang's bit cast of any lane reads lane 0.
                element = f"const {self.type(port.held.element)}"
                self.texts[lane] = self.declare(element, f"{name}[{k}]") if port.held.is_vector else name

    def type(self, type_: DType) -> str:
        dialect = self._dialect
        element = dialect.types.get(type_.element.name)
        name = dialect.vector(element, type_) if element and type_.is_vector else element
        if not name:
            self._function.refuse(f"a value of type {type_}, which the language lacks")
        if type_.is_vector and dialect.typedef:
            self._typedefs[dialect.typedef.format(element, name, type_.lanes)] = None
        self._has_floats |= type_.is_float
        return name

    def declare(self, type_: str, text: str) -> str:
        name = self._function.names.temporary()
        self.lines.append(f"{type_} {name} = {text};")
        return name

    def standing_for(self, text: str, type_: DType) -> Expr:
        """A variable that is written as this text."""
        variable = generated("part", text, type_)
        self.texts[variable] = text
        return variable

    def named(self, expression: Expr, type_: DType) -> Expr:
        """Writes an expression, and gives a variable for its value."""
        return self.standing_for(self.value(expression, type_), type_)

    def computed(self, text: str, type_: DType) -> Expr:
        """Writes a statement that computes this text, and gives a variable for its value."""
        return self.standing_for(self.declare(f"const {self.type(type_)}", text), type_)

    def value(self, expression: Expr, type_: DType) -> str:
        """Writes what is still needed to compute an expression, and gives it as that type."""
        [root] = plain([expression], self._dialect.functions)
        for node in postorder([root], self.texts):
            if node.args:
                self.texts[node] = self.declare(f"const {self.type(node.type)}", self._operation(node))
        return self._read(root, type_)

    def definition(self, outputs: Sequence[Expr]) -> list[str]:
        """The whole function. One output is returned; several are written through references."""
        function, dialect = self._function, self._dialect
        parameters = [f"{self.type(Port.of(x.type).declared)} {name}" for x, name in function.inputs.items()]
        lanes, types = iter(outputs), [port.declared for port in function.results]
        results = [self._result(port, lanes) for port in function.results]
        if len(results) == 1:
            returned, ending = self.type(types[0]), [f"return {results[0]};"]
        else:
            returned, ending = "void", []
            for k, (type_, result) in enumerate(zip(types, results, strict=True)):
                name = function.names.take(f"out{k}")
                parameters.append(f"{dialect.reference.format(self.type(type_))} {name}")
                ending.append(f"{name} = {result};")
        return [
            f"namespace {NAMESPACE} {{",
            *self._typedefs,
            f"{dialect.qualifiers} {returned} {function.name}({', '.join(parameters)}) {{",
            *(dialect.pragmas if self._has_floats else ()),
            *(INDENT + line for line in (*self.lines, *ending)),
            "}",
            "}",
        ]

    def _result(self, port: Port, lanes: Iterator[Expr]) -> str:
        text = ", ".join([self.value(next(lanes), port.held.element) for _ in range(port.held.lanes)])
        if port.held.is_vector:
            text = self.declare(f"const {self.type(port.held)}", f"{{{text}}}")
        return text if port.held is port.declared else self._bitcast(text, port.declared)

    def _bitcast(self, text: str, type_: DType) -> str:
        return self._dialect.bitcast.format(self.type(type_), text)

    def _cast(self, text: str, type_: DType) -> str:
        return f"({self.type(type_)}){text}"

    def _read(self, node: Expr, type_: DType) -> str:
        if node.bits is not None:
            return self._constant(node.bits, type_)
        return self.texts[node] if node.type is type_ else self._cast(self.texts[node], type_)

    def _constant(self, bits: int, type_: DType) -> str:
        value = type_.decode(bits)
        if type_ is bool_:
            return "true" if bits else "false"
        if type_.is_float:
            if not math.isfinite(value):
                return self._bitcast(self._constant(bits, type_.unsigned), type_)
            text = f"{float(value)!r}f" if type_.bits < 64 else repr(float(value))
            return text if type_ is f32 else self._cast(text, type_)
        if type_.bits == 32 and type_.is_signed and value != type_.min:
            return str(value)
        text = (f"{bits}u" if bits < 1 << 16 else f"{bits:#x}u") + "l" * (type_.bits == 64)
        return text if type_ is u32 else self._cast(text, type_)

    def _operation(self, node: Expr) -> str:
        name, type_ = node.op.name, node.op.operands[-1]
        args = list(map(self._read, node.args, node.op.operands))
        for key in (f"{name}_{type_}", f"{name}_{type_.kind}", name):
            if key in self._dialect.functions:
                return self._dialect.functions[key].format(*args)
        if (
            type_.is_integer and type_.bits < 32 and name in ("mul", "shl")
        ):  # promoted to int, it could overflow
            args[0] = self._cast(args[0], u32)
        match name:
            case "load":
                return f"*({self._dialect.pointer.format(self.type(node.type))}){args[0]}"
            case "cast":
                return self._cast(args[0], node.type)
            case "bitcast":
                return self._bitcast(args[0], node.type)
            case "select":
                return f"{args[0]} ? {args[1]} : {args[2]}"
            case "neg":
                return f"-{args[0]}"
            case "not":
                return f"!{args[0]}" if type_ is bool_ else f"~{args[0]}"
            case "shl" | "shr":
                bits, last = node.args[1].bits, type_.bits - 1
                amount = f"({args[1]} & {last})" if bits is None else bits & last
                return f"{args[0]} {'<<' if name == 'shl' else '>>'} {amount}"
        if symbol := (SYMBOLS | COMPARISONS).get(name):
            return f"{args[0]} {symbol} {args[1]}"
        self._function.refuse(f"the operator {name} on {type_}, which has no spelling there")
