"""Polynomials with integer coefficients over named unknowns, each with bounds on its value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

type Monomial = tuple[str, ...]
"""The names of the unknowns in a product, sorted: `("x", "x", "y")`. That of the constant term is empty."""
type Terms = tuple[tuple[Monomial, int], ...]


def collected(terms: Iterable[tuple[Monomial, int]]) -> Terms:
    sums = Counter[Monomial]()
    for monomial, coefficient in terms:
        sums[monomial] += coefficient
    return tuple(sorted(term for term in sums.items() if term[1]))


def numeral(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def rational(value: Fraction) -> str:
    size = (
        f"{abs(value.numerator)}.0"
        if value.denominator == 1
        else f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    )
    return size if value >= 0 else f"(- {size})"


@dataclass(frozen=True)
class Polynomial:
    terms: Terms
    low: int
    high: int

    @staticmethod
    def of(value: Polynomial | int) -> Polynomial:
        return Polynomial(collected([((), value)]), value, value) if isinstance(value, int) else value

    @staticmethod
    def unknown(name: str, low: int, high: int) -> Polynomial:
        return Polynomial((((name,), 1),), low, high)

    @property
    def constant(self) -> int | None:
        if any(monomial for monomial, _ in self.terms):
            return self.low if self.low == self.high else None
        return sum(coefficient for _, coefficient in self.terms)

    def between(self, low: int, high: int) -> Polynomial:
        return Polynomial(self.terms, max(self.low, low), min(self.high, high))

    def __add__(self, value: Polynomial | int) -> Polynomial:
        other = Polynomial.of(value)
        return Polynomial(collected(self.terms + other.terms), self.low + other.low, self.high + other.high)

    def __mul__(self, value: Polynomial | int) -> Polynomial:
        other = Polynomial.of(value)
        terms = collected((tuple(sorted(m + n)), a * b) for m, a in self.terms for n, b in other.terms)
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Polynomial(terms, min(corners), max(corners))

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, value: Polynomial | int) -> Polynomial:
        return self + -Polynomial.of(value)
