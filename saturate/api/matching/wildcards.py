"""The open parts of a pattern: wildcards, and types of any width or any number of lanes."""

from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr, generated
from saturate.ir.types import ANY, DType, dtype


def wild(type: DType | str, name: str | None = None) -> Expr:
    """A wildcard for any expression of a type, which may be open, as `"i*"` and `"f32x*"` are.

    With a name it stands for one expression wherever it occurs. Without one, each occurrence binds anew.
    """
    if name is not None and not (isinstance(name, str) and name):
        raise InputError(f"a wildcard's name must be a string that is not empty, not {name!r}")
    return generated("wildcard", ANY + (name or ""), dtype(type))


def wildcard_name(node: Expr) -> str | None:
    """Empty for a positional wildcard, and None for what is no wildcard."""
    return node.name[1:] if node.name and node.role == "wildcard" else None


def has_width(pattern: DType, actual: DType) -> bool:
    return pattern.element.is_wild or pattern.bits == actual.bits


def fits(pattern: DType, actual: DType) -> bool:
    return pattern.kind == actual.kind and has_width(pattern, actual) and pattern.lanes in (0, actual.lanes)


def bits_at(constant: Expr, type_: DType) -> int | None:
    """The bits that a pattern's constant has at a type; None if that type can't hold it."""
    if not constant.type.is_wild:
        return constant.bits
    try:
        return type_.encode(constant.value)
    except TypingError:
        return None
