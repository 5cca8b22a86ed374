"""Short chains of shift-adds that compute a * x + b * y."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from saturate.algebra.shifts import accumulate
from saturate.ir.expr import Expr

type Pair = tuple[int, int]
X: Pair = (1, 0)
Y: Pair = (0, 1)
ZERO: Pair = (0, 0)


class Link(NamedTuple):
    """One shift-add: the value `plain` plus `scale` times the value `shifted`."""

    result: Pair
    plain: Pair
    shifted: Pair
    scale: int


type Chain = tuple[Link, ...]


@cache
def _scales(max_shift: int) -> list[int]:
    return [sign << shift for shift in range(max_shift + 1) for sign in (1, -1)]


@cache
def _short_chains(max_shift: int) -> dict[Pair, Chain]:
    """Everything that two links reach."""
    table: dict[Pair, Chain] = {X: (), Y: ()}
    for _ in range(2):
        for last, chain in list(table.items()):
            for other in (X, Y, last, ZERO):
                for plain, shifted in ((last, other), (other, last)):
                    for scale in _scales(max_shift):
                        result = (plain[0] + scale * shifted[0], plain[1] + scale * shifted[1])
                        if result not in table and result != ZERO:
                            table[result] = (*chain, Link(result, plain, shifted, scale))
    return table


def _last_links(goal: Pair, max_shift: int) -> Iterator[tuple[Pair, Link]]:
    """The links that could end a chain, each with the smaller value that it starts from."""
    a, b = goal
    for scale in _scales(max_shift):
        for plain in (X, Y, ZERO) if b else (X, ZERO):
            if not (a - plain[0]) % scale and not (b - plain[1]) % scale and (scale != 1 or plain != ZERO):
                rest = ((a - plain[0]) // scale, (b - plain[1]) // scale)
                yield rest, Link(goal, plain, rest, scale)
        if abs(factor := 1 + scale) > 1 and not a % factor and not b % factor:
            rest = (a // factor, b // factor)
            yield rest, Link(goal, rest, rest, scale)
        if a == scale and b:
            yield (0, b), Link(goal, (0, b), X, scale)
        if b == scale and a:
            yield (a, 0), Link(goal, (a, 0), Y, scale)


@lru_cache(maxsize=1 << 14)
def shortest(goal: Pair, max_shift: int, limit: int) -> Chain | None:
    """A chain of at most `limit` links, or None if the search finds none."""
    if (known := _short_chains(max_shift).get(goal)) is not None:
        return known if len(known) <= limit else None
    if limit <= 2 or goal == ZERO or max(map(abs, goal)) > ((1 << max_shift) + 1) ** limit:
        return None
    if limit > 3 and (shorter := shortest(goal, max_shift, limit - 1)):
        return shorter
    table = _short_chains(max_shift)
    for rest, link in _last_links(goal, max_shift):
        start = table.get(rest) if limit == 3 else shortest(rest, max_shift, limit - 1)
        if start is not None:
            return (*start, link)
    return None


def follow(chain: Chain, x: Expr, y: Expr) -> Expr:
    """The expression at the end of a chain that is not empty."""
    values: dict[Pair, Expr] = {X: x, Y: y}
    for link in chain:
        plain = values.get(link.plain)
        values[link.result] = (
            accumulate(plain, values[link.shifted], link.scale)
            if plain is not None or link.scale > 0
            else _negated(values[link.shifted], link.scale)
        )
    return values[chain[-1].result]


def _negated(x: Expr, scale: int) -> Expr:
    return accumulate(None, accumulate(None, x, -scale), -1)
