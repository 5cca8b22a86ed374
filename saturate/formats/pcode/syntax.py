"""From pseudocode text to syntax trees."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from saturate.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from lark import Lark, Tree

type Node = Tree[Any]

_CLOSERS = {"ENDIF": "endif", "ENDFOR": "endfor", "THEN": "then", "DO": "do"}
_CLOSERS |= {"RPAR": ")", "RSQB": "]", "RBRACE": "}"}


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark.open("grammar.lark", __file__, parser="lalr", start="block", propagate_positions=True)


@lru_cache(maxsize=64)
def parse(text: str) -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        return _parser().parse(text)
    except UnexpectedCharacters as error:
        if re.match(r"\d+x\d+", text[error.pos_in_stream :]):
            raise UnsupportedError(f"line {error.line}: matrix operations are not supported") from None
        raise InputError(f"line {error.line}, column {error.column}: unexpected {error.char!r}") from None
    except UnexpectedToken as error:
        found = "end of the text" if error.token.type == "$END" else repr(str(error.token))
        missing = [word for name, word in _CLOSERS.items() if name in (error.accepts or ())]
        advice = f"; is {missing[0]!r} missing?" if missing else ""
        raise InputError(f"line {error.line}, column {error.column}: unexpected {found}{advice}") from None


def name_of(node: Node) -> str | None:
    """The name, if the node is nothing more."""
    return str(node.children[0]) if node.data == "name" else None
