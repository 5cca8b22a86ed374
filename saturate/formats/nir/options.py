"""Evaluates a rule's third item, a C expression over the driver's options."""

import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from saturate.errors import RuleError

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

GRAMMAR = r"""
?any: all | any "||" all -> any
?all: union | all "&&" union -> all
?union: common | union "|" common -> or_
?common: equality | common "&" equality -> and_
?equality: order | equality "==" order -> eq | equality "!=" order -> ne
?order: unary | order "<" unary -> lt | order "<=" unary -> le
      | order ">" unary -> gt | order ">=" unary -> ge
?unary: "!" unary -> not_ | "~" unary -> invert | "(" any ")" | NUMBER -> number | NAME -> constant
      | (NAME ("->" | "."))+ NAME -> field | NAME "(" [any ("," any)*] ")" -> call
NAME: /[A-Za-z_]\w*/
NUMBER: /0x[0-9a-fA-F]+|0|[1-9]\d*/
%ignore /\s+/
"""
_LOGIC: dict[str, Callable[..., Any]] = {"any": lambda *x: any(x), "all": lambda *x: all(x)}


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(GRAMMAR, start="any", parser="lalr")


class CompilerOptions:
    """A field or function that isn't given is 0, and an enumeration's constant is a bit of its own."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = {"true": 1, "false": 0, **values}
        self._constants: dict[str, int] = {}

    def satisfy(self, condition: str) -> bool:
        from lark import UnexpectedInput

        try:
            tree = _parser().parse(condition)
        except UnexpectedInput as error:
            raise RuleError(f"can't read the condition {condition!r} at column {error.column}") from None
        values: dict[int, int] = {}
        for node in tree.iter_subtrees():
            values[id(node)] = self._value(node, values)
        return bool(values[id(tree)])

    def _value(self, node: "Tree[Token]", values: Mapping[int, int]) -> int:
        match node.data, node.children:
            case "number", [str(digits)]:
                return int(digits, 0)
            case ("field", [*_, str(name)]) | ("call", [str(name), *_]):
                return self._values.get(name, 0)
            case "constant", [str(name)]:
                return self._values.get(
                    name, self._constants.setdefault(name, 1 << 64 + len(self._constants))
                )
        function = _LOGIC.get(node.data) or getattr(operator, node.data)
        return int(function(*[values[id(child)] for child in node.children]))
