"""Which of Python's symbols stands for which operator."""

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple


class Symbol(NamedTuple):
    text: str
    python: Callable[..., Any]
    precedence: int
    operator: str | None = None
    """The operator that is printed with this symbol."""


SYMBOLS: dict[type[ast.AST], Symbol] = {
    ast.Eq: Symbol("==", operator.eq, 1, "eq"),
    ast.NotEq: Symbol("!=", operator.ne, 1, "ne"),
    ast.Lt: Symbol("<", operator.lt, 1, "lt"),
    ast.LtE: Symbol("<=", operator.le, 1, "le"),
    ast.Gt: Symbol(">", operator.gt, 1),
    ast.GtE: Symbol(">=", operator.ge, 1),
    ast.BitOr: Symbol("|", operator.or_, 2, "or"),
    ast.BitXor: Symbol("^", operator.xor, 3, "xor"),
    ast.BitAnd: Symbol("&", operator.and_, 4, "and"),
    ast.LShift: Symbol("<<", operator.lshift, 5, "shl"),
    ast.RShift: Symbol(">>", operator.rshift, 5, "shr"),
    ast.Add: Symbol("+", operator.add, 6, "add"),
    ast.Sub: Symbol("-", operator.sub, 6, "sub"),
    ast.Mult: Symbol("*", operator.mul, 7, "mul"),
    ast.Div: Symbol("/", operator.truediv, 7, "div"),
    ast.FloorDiv: Symbol("//", operator.floordiv, 7, "floordiv"),
    ast.Mod: Symbol("%", operator.mod, 7, "mod"),
    ast.USub: Symbol("-", operator.neg, 8, "neg"),
    ast.UAdd: Symbol("+", operator.pos, 8),
    ast.Invert: Symbol("~", operator.invert, 8, "not"),
    ast.Pow: Symbol("**", operator.pow, 9),
}
