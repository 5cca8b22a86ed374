"""Turns parsed syntax into expressions. It knows a closed set of names and can reach nothing else."""

import ast
import math
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from saturate.errors import InputError, SaturateError, unknown
from saturate.ir.expr import Expr, apply, bitcast, const, node_of
from saturate.ir.opaque import load
from saturate.ir.operators import OPERATORS, Operator
from saturate.ir.packed import PACKED
from saturate.ir.text.symbols import SYMBOLS
from saturate.ir.types import SPELLINGS, DType, bool_, find_type

type Scope = dict[str, Any]

MAX_STEPS = 5_000_000
"""Syntax nodes evaluated in one file, loops and calls included."""
MAX_CALL_DEPTH = 32
MAX_LITERAL_BITS = 4096
TYPE_ATTRIBUTES = ("bits", "min", "max", "mask", "signed", "unsigned", "is_signed", "is_float", "name")


class SourceError(InputError):
    """An error whose message already begins with its file and line."""


@dataclass(frozen=True, eq=False)
class Macro:
    """A `def` of assignments and one `return`. A call stands for the returned expression."""

    definition: ast.FunctionDef
    scope: Scope


def _apply_packed(entry: Operator, *operands: Any) -> Expr:
    return node_of(entry, operands)


def builtins() -> Scope:
    functions = {name: partial(apply, name) for name, op in OPERATORS.items() if op.arity and not op.converts}
    functions |= {name: partial(_apply_packed, op) for name, op in PACKED.items()}
    return {**functions, **SPELLINGS, "bitcast": bitcast, "load": load, "inf": math.inf, "nan": math.nan}


class Interpreter:
    """Evaluates expressions, assignments, loops over tuples and macros.

    Subclasses add the statements of their own kind of file by overriding `declare`.
    """

    wraps_negative_literals = False
    """Whether -1 beside an unsigned operand means all ones, as rules that are generic over signs need."""
    has_vectors = False

    def __init__(self, source: str) -> None:
        self.source = source
        self._steps = 0
        self._depth = 0

    def parse(self, text: str) -> list[ast.stmt]:
        try:
            return ast.parse(text).body
        except SyntaxError as error:
            raise SourceError(f"{self.source}:{error.lineno or 1}: {error.msg}") from None
        except (RecursionError, MemoryError):
            raise SourceError(f"{self.source}: an expression is nested too deeply; name its parts") from None
        except ValueError as error:
            raise SourceError(f"{self.source}: {error}") from None

    def place(self, node: ast.stmt | ast.expr) -> str:
        return f"{self.source}:{node.lineno}"

    @contextmanager
    def blaming(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """Puts the node's place before the message of what goes wrong inside."""
        try:
            yield
        except SourceError:
            raise
        except (SaturateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise SourceError(f"{self.place(node)}: {error}") from None
        except RecursionError:
            raise SourceError(f"{self.place(node)}: this is nested too deeply") from None

    # Statements

    def execute(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            with self.blaming(statement):
                self._count(1)
                if not self.declare(statement, scope):
                    self._execute(statement, scope)

    def declare(self, statement: ast.stmt, scope: Scope) -> bool:
        """Handles a statement that is particular to one kind of file, and says whether it did."""
        return False

    def _execute(self, statement: ast.stmt, scope: Scope) -> None:
        match statement:
            case ast.Expr(ast.Constant(str())) | ast.Pass():
                pass
            case ast.Assign(targets, value):
                result = self.evaluate(value, scope)
                for target in targets:
                    self.bind(target, result, scope)
            case ast.AugAssign(ast.Name(name) as target, symbol, value):
                scope[name] = self._operate(symbol, *(self.evaluate(x, scope) for x in (target, value)))
            case ast.For(target, items, body, []):
                for item in self.sequence(self.evaluate(items, scope)):
                    self.bind(target, item, scope)
                    self.execute(body, scope)
            case ast.If(test, body, orelse):
                self.execute(body if self.evaluate(test, scope) else orelse, scope)
            case ast.FunctionDef(name, decorator_list=[]):
                scope[name] = Macro(statement, dict(scope))
            case _:
                raise InputError(f"this kind of statement ({type(statement).__name__}) is not allowed here")

    def bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets):
                values = self.sequence(value)
                if len(values) != len(targets):
                    raise InputError(f"{len(values)} values can't be assigned to {len(targets)} names")
                for inner, item in zip(targets, values, strict=True):
                    self.bind(inner, item, scope)
            case _:
                raise InputError("only names can be assigned to")

    def sequence(self, value: object) -> tuple[Any, ...]:
        if not isinstance(value, tuple):
            raise InputError(f"expected a tuple, not {reprlib.repr(value)}")
        return value

    def result_of(self, body: Sequence[ast.stmt], scope: Scope) -> Any:
        """Runs a function's body and gives what its last line returns."""
        *statements, last = body
        self.execute(statements, scope)
        with self.blaming(last):
            if not isinstance(last, ast.Return) or last.value is None:
                raise InputError("the last line of a def must return a value")
            return self.evaluate(last.value, scope)

    # Expressions

    def evaluate(self, root: ast.expr, scope: Scope) -> Any:
        order, waiting = [], [root]
        while waiting:
            node = waiting.pop()
            parts = _parts(node)
            order.append((node, len(parts)))
            waiting += parts
        self._count(len(order))
        values: list[Any] = []
        for node, count in reversed(order):
            start = len(values) - count
            values[start:] = [self._combine(node, values[start:], scope)]
        return values[0]

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise InputError(f"the file expands to more than {MAX_STEPS:,} steps")

    def _counted(self, value: Any) -> Any:
        """Charges a step for each item of nested tuples, or repeating `t = (t, t)` would evade MAX_STEPS."""
        waiting = [value]
        while waiting:
            if type(items := waiting.pop()) is tuple:
                self._count(len(items))
                waiting += items
        return value

    def _combine(self, node: ast.expr, parts: list[Any], scope: Scope) -> Any:
        match node:
            case ast.Name(name):
                if name in scope:
                    return scope[name]
                if not (type_ := find_type(name)):
                    raise InputError(unknown("name", name, scope))
                if type_.is_vector and not self.has_vectors:
                    raise InputError(f"{type_} is a vector; write this for one lane, and it applies to each")
                return type_
            case ast.Constant(bool() | int() | float() | str() as value):
                return value
            case ast.BinOp(op=symbol):
                return self._operate(symbol, *parts)
            case ast.Call(keywords=keywords) if all(keyword.arg for keyword in keywords):
                split = len(parts) - len(keywords)
                named = {str(keyword.arg): x for keyword, x in zip(keywords, parts[split:], strict=True)}
                return self._counted(self.call(parts[0], parts[1:split], named))
            case ast.Compare(ops=symbols):
                return reduce(lambda a, b: a & b, map(self._operate, symbols, parts, parts[1:]))
            case ast.UnaryOp(ast.Not()):
                return not parts[0]
            case ast.UnaryOp(symbol):
                return self._operate(symbol, *parts)
            case ast.BoolOp(symbol):
                return (all if isinstance(symbol, ast.And) else any)(parts)
            case ast.Tuple() | ast.List():
                return self._counted(tuple(parts))
            case ast.IfExp():
                return parts[1] if parts[0] else parts[2]
            case ast.Attribute(attr=name) if isinstance(parts[0], DType):
                if name not in TYPE_ATTRIBUTES:
                    raise InputError(unknown("attribute", name, TYPE_ATTRIBUTES))
                return getattr(parts[0], name)
            case ast.Subscript() if isinstance(parts[0], DType | tuple | Expr):
                return parts[0][parts[1]]
        raise InputError(f"this kind of expression ({type(node).__name__}) is not allowed here")

    def _operate(self, symbol: ast.AST, *operands: Any) -> Any:
        if type(symbol) not in SYMBOLS:
            raise InputError(f"this operator ({type(symbol).__name__}) is not allowed here")
        python = SYMBOLS[type(symbol)].python
        if any(isinstance(operand, Expr) for operand in operands):
            if isinstance(symbol, ast.Pow):
                raise InputError("** is for plain numbers; multiply, or use pow or ldexp")
            if not all(isinstance(operand, Expr | int | float) for operand in operands):
                raise InputError(f"{SYMBOLS[type(symbol)].text} needs numbers or expressions")
            return python(*self._literals(operands))
        if not isinstance(symbol, ast.Eq | ast.NotEq):
            if not all(isinstance(operand, int | float) for operand in operands):
                raise InputError(f"{SYMBOLS[type(symbol)].text} needs numbers or expressions")
            is_growing = isinstance(symbol, ast.Pow | ast.LShift) and abs(operands[1]) > MAX_LITERAL_BITS
            if is_growing or any(isinstance(x, int) and x.bit_length() > MAX_LITERAL_BITS for x in operands):
                raise InputError("this number is too large for any type")
        if isinstance(symbol, ast.Invert) and isinstance(operands[0], bool):
            return not operands[0]
        return python(*operands)

    def _literals(self, operands: Sequence[Any]) -> Sequence[Any]:
        if not self.wraps_negative_literals:
            return operands
        peer = next((x.type for x in operands if isinstance(x, Expr) and x.type is not bool_), None)
        return [self.literal(x, peer) if peer and type(x) is int else x for x in operands]

    def literal(self, value: Any, type_: DType) -> Expr:
        """A number as a constant of the type; an expression stays as it is."""
        if isinstance(value, Expr):
            return value
        wraps = self.wraps_negative_literals and type_.kind == "uint" and type(value) is int
        return const(value & type_.mask if wraps and type_.signed.min <= value < 0 else value, type_)

    def call(self, function: Any, args: Sequence[Any], named: dict[str, Any]) -> Any:
        if isinstance(function, Macro):
            return self._expand(function, args, named)
        if isinstance(function, DType) and len(args) == 1 and not named:
            return function(self.literal(args[0], function))
        if not callable(function):
            raise InputError(f"{reprlib.repr(function)} can't be called")
        builtin: Callable[..., Any] = function
        return builtin(*(self._literals(args) if isinstance(function, partial) else args), **named)

    def _expand(self, macro: Macro, args: Sequence[Any], named: dict[str, Any]) -> Any:
        definition = macro.definition
        names = [parameter.arg for parameter in definition.args.args]
        if named or len(args) != len(names):
            raise InputError(f"{definition.name} takes {len(names)} positional arguments")
        if self._depth >= MAX_CALL_DEPTH:
            raise InputError(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        self._depth += 1
        try:
            return self.result_of(definition.body, macro.scope | dict(zip(names, args, strict=True)))
        finally:
            self._depth -= 1


def _parts(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Name() | ast.Constant():
            return []
        case ast.BinOp(left, _, right) | ast.Subscript(left, right):
            return [left, right]
        case ast.Call(function, args, keywords):
            return [function, *args, *(keyword.value for keyword in keywords)]
        case ast.Compare(left, _, rest):
            return [left, *rest]
        case ast.UnaryOp(_, operand) | ast.Attribute(operand):
            return [operand]
        case ast.Tuple(items) | ast.List(items) | ast.BoolOp(_, items):
            return items
        case ast.IfExp(test, if_true, if_false):
            return [test, if_true, if_false]
    return []
