"""Finds the partial sums that several sums have in common."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from saturate.algebra.prices import Prices
from saturate.algebra.sums.forms import Form, form
from saturate.ir.types import DType
from saturate.system.deadline import checkpoint

NEIGHBOURS = 12
"""How many other sums over the same atom a sum is compared with."""
FACTOR, CONSTANT = 0.1, -0.2
"""These settle ties: a plain term fuses more often than one with a factor, and a constant most often."""


class Substitution(NamedTuple):
    """A sum as `scale` times `part`, plus `rest`."""

    price_change: float
    part: Form
    scale: int
    rest: Form


class Parts:
    """The sums that are computed anyway, by their atoms."""

    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self._by_atom: dict[int, list[Form]] = defaultdict(list)

    def add(self, part: Form) -> None:
        for atom, _ in part.terms:
            if part not in self._by_atom[atom][-NEIGHBOURS:]:
                self._by_atom[atom].append(part)

    def _neighbours(self, sum_: Form) -> list[Form]:
        found: dict[Form, None] = {}
        for atom, _ in sum_.terms:
            others = self._by_atom[atom]
            found |= dict.fromkeys(
                others if len(others) <= 2 * NEIGHBOURS else others[:NEIGHBOURS] + others[-NEIGHBOURS:]
            )
        return [other for other in found if other.terms != sum_.terms]

    def common(self, sum_: Form) -> Iterator[Form]:
        """The sets of terms that stand in the same proportion here and in another sum.

        2a + 4b + c and 3a + 6b + d have a + 2b in common.
        """
        checkpoint()
        mine = dict(sum_.terms)
        for other in self._neighbours(sum_):
            by_ratio: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
            for atom, k in other.terms:
                if atom in mine:
                    common = math.gcd(k, mine[atom]) * (1 if k > 0 else -1)
                    by_ratio[k // common, mine[atom] // common].append((atom, k))
            for ratio, terms in by_ratio.items():
                if len(terms) > 1:
                    factors = [k for _, k in terms]
                    factor = math.gcd(*factors) * (1 if min(factors, key=abs) > 0 else -1)
                    yield form((atom, k // factor) for atom, k in terms)
                    if ratio == (1, 1) and factor != 1:
                        yield form(terms)

    def substitutions(self, sum_: Form, type_: DType) -> list[Substitution]:
        """The ways to write the sum more cheaply with a known one, the cheapest first."""
        mine, price, found = dict(sum_.terms), self._price(sum_), []
        for part in self._neighbours(sum_):
            for scale in {mine[atom] // k for atom, k in part.terms if atom in mine and not mine[atom] % k}:
                rest = sum_.plus(part, -scale).wrapped(type_)
                if (change := self._price(rest) + self._term_price(scale) - price) < 0:
                    found.append(Substitution(change, part, scale, rest))
        return sorted(found)

    def _term_price(self, k: int) -> float:
        return self._prices.of_term(k) + FACTOR * (abs(k) != 1)

    def _price(self, sum_: Form) -> float:
        terms = sum([self._term_price(k) for _, k in sum_.terms])
        return terms + self._prices.of_term(1) + CONSTANT if sum_.constant else terms
