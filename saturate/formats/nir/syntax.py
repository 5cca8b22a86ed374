"""Reads the tuples and strings of a NIR rule into trees."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass

from saturate.errors import RuleError
from saturate.ir.types import Number

SIZES = (1, 8, 16, 32, 64)
MAX_DEPTH, MAX_TERMS = 64, 20_000
INEXACT = "~"

_TAIL = r"(?:\((?P<conditions>[^()]+)\))?(?P<swizzle>\.[a-pw-z]+)?"
_OPERATION = re.compile(r"(?P<mark>[~!])?(?P<name>\w+)(?:@(?P<size>\d{1,3}))?" + _TAIL)
_VARIABLE = re.compile(
    r"(?P<mark>#)?(?!True\b|False\b)(?P<name>[A-Za-z]\w*)"
    r"(?:@(?=\w)(?P<type>bool|u?int|float)?(?P<size>\d{1,3})?)?" + _TAIL
)


class Untranslatable(Exception):
    """The rule is well formed, but has no meaning as an equality of ours. The message says why."""


@dataclass(frozen=True, eq=False)
class Term:
    """One place in a rule: an operation if it has operands, a literal if it has a value, else a variable."""

    source: object
    name: str = ""
    operands: tuple[Term, ...] = ()
    value: Number | None = None
    size: int | None = None
    conditions: tuple[str, ...] = ()
    is_constant: bool = False
    is_swizzled: bool = False

    @property
    def is_variable(self) -> bool:
        return not self.operands and self.value is None

    def walk(self) -> Iterator[Term]:
        """Every term from here down, operands first."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def __str__(self) -> str:
        return reprlib.repr(self.source)


@dataclass(frozen=True, eq=False)
class Transform:
    search: Term
    replace: Term
    condition: str
    """A C expression over the driver's options."""

    @property
    def terms(self) -> list[Term]:
        return [*self.search.walk(), *self.replace.walk()]


def parse_transform(entry: object) -> Transform:
    match entry:
        case [search, replace]:
            condition = "true"
        case [search, replace, str(condition)] | [search, replace, str(condition), _]:
            pass  # a fourth item tells Mesa's own tests what to expect
        case _:
            raise RuleError(f"expected (search, replace[, condition]), not {reprlib.repr(entry)}")
    reader = _Reader()
    transform = Transform(reader.term(search), reader.term(replace), condition)
    if not transform.search.operands:
        raise RuleError(f"the search must be an operation, not {transform.search}")
    bound = {term.name for term in transform.search.walk() if term.is_variable}
    for term in transform.replace.walk():
        if term.is_variable and term.name not in bound:
            raise RuleError(f"the replacement's variable {term.name!r} does not occur in the search")
    return transform


class _Reader:
    def __init__(self) -> None:
        self._count = 0

    def term(self, source: object, depth: int = 0) -> Term:
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_TERMS:
            raise RuleError(f"a rule may be {MAX_DEPTH} levels deep and hold {MAX_TERMS:,} terms at most")
        match source:
            case bool():
                return Term(source, value=source, size=1)
            case int() | float():
                return Term(source, value=source)
            case str() if found := _VARIABLE.fullmatch(source):
                return _named(source, found, ())
            case [str(head), _, *_] if found := _OPERATION.fullmatch(head):
                return _named(source, found, tuple(self.term(part, depth + 1) for part in source[1:]))
        raise RuleError(f"{reprlib.repr(source)} is no variable, number or (opcode, operand, ...) tuple")


def _named(source: object, found: re.Match[str], operands: tuple[Term, ...]) -> Term:
    size = int(found["size"]) if found["size"] else 1 if found.groupdict().get("type") == "bool" else None
    if size is not None and size not in SIZES:
        raise RuleError(f"{found[0]!r} has {size} bits; the sizes are {', '.join(map(str, SIZES))}")
    conditions = [part.strip() for part in found["conditions"].split(",")] if found["conditions"] else []
    conditions += [INEXACT] * (found["mark"] == INEXACT)
    return Term(
        source,
        found["name"],
        operands,
        None,
        size,
        tuple(conditions),
        found["mark"] == "#",
        bool(found["swizzle"]),
    )
