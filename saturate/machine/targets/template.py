"""Assembly syntax with holes: `{name}`, `{name.field}` and `{name:style}`."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from saturate.ir.expr import Expr

_HOLE = re.compile(r"\{(\w+)(?:\.(\w+))?(?::([^{}]*))?\}")
REGISTER_STYLES = ("word", "low", "high", "0", "1")
"""A register as a whole word, as either half of it, and either word of a pair."""
CONSTANT_STYLES = ("hex",)
OPTIONAL = "?"
"""`{s:?, lsl }` writes `, lsl 3`, or nothing if the constant is 0."""
CPP_STYLES = HIDDEN_CONSTANT, HIDDEN_VALUE = "hide_constant", "hide_value"
"""In C++, they keep the compiler from folding a constant operand, or from merging with a computed one."""


class Hole(NamedTuple):
    name: str
    field: str | None
    style: str | None


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        self.holes = [Hole(*hole.groups()) for hole in _HOLE.finditer(self.text)]
        self._parts = [""] * (2 * len(self.holes) + 1)
        self._parts[::2] = _HOLE.split(self.text)[::4]
        self.mnemonic = re.split(r"[\s{]", self.text.rpartition("\n")[2])[0]

    def fill(self, text_of: Callable[[Hole], str]) -> str:
        parts = self._parts.copy()
        parts[1::2] = map(text_of, self.holes)
        return "".join(parts)


def filled_from(scope: Mapping[str, object], text: str) -> str:
    """The text with the holes filled that name a string or an integer."""
    return _HOLE.sub(
        lambda hole: str(value) if isinstance(value := scope.get(hole[1]), str | int) else hole[0], text
    )


def constant_text(constant: Expr, style: str | None) -> str:
    """Small numbers in decimal, others as hexadecimal bits."""
    value = constant.value
    assert value is not None
    if style and style.startswith(OPTIONAL):
        return style[1:] + constant_text(constant, None) if value else ""
    if style == "hex" or (constant.type.is_integer and abs(value) > 255):
        return f"{constant.bits:#x}"
    return repr(value if constant.type.is_float else int(value))
