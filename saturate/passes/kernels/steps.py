"""What a pass records: what it did, for `explain`, and what must be true for that, for `verify`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.signless import build, number
from saturate.ir.types import bool_

TRUE = number(1, bool_)


class Claim(NamedTuple):
    """Two signless expressions are equal wherever the conditions hold."""

    left: Expr
    right: Expr
    conditions: Sequence[Expr] = ()


class Edit(NamedTuple):
    name: str
    what: str
    claims: Sequence[Claim] = ()
    location: str = ""
    """The debug location of what it changed."""
    caveat: str = ""
    """What it takes for granted beyond its claims."""


type Log = list[Edit]


def holds(conclusion: Expr, conditions: Iterable[Expr] = ()) -> Claim:
    return Claim(TRUE, conclusion, tuple(conditions))


def in_range_of(leaf: Expr, value: Expr, conditions: Iterable[Expr]) -> Claim:
    """That the value lies in the leaf's range."""
    assert leaf.range
    low, high = leaf.range
    return holds(
        build("and", bool_, build("le", leaf.type, low, value), build("le", leaf.type, value, high)),
        conditions,
    )
