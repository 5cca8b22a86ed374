"""Integer arithmetic as SMT-LIB text for z3, kept in a polynomial normal form."""

import math
from collections import Counter
from collections.abc import Callable

from saturate.prove.budget import Budget, charge
from saturate.prove.polynomial import Monomial, Polynomial, Terms, collected, numeral
from saturate.prove.solvers import ask_z3

MAX_TERMS = 64
STEPS_A_SECOND = 2_000_000
"""Turns a budget into z3's own count of work, which is the same on every machine."""


def negation(formula: str) -> str:
    return {"true": "false", "false": "true"}.get(formula) or f"(not {formula})"


def equivalence(a: str, b: str) -> str:
    return str(a == b).lower() if {a, b} <= {"true", "false"} else f"(= {a} {b})"


class IntegerProblem:
    """Unknowns, and facts about them that hold for every input which meets the assumptions."""

    def __init__(self) -> None:
        self.declarations = [f"(declare-fun {name} (Int Int) Int)" for name in ("times", "over")]
        self.facts: list[str] = []
        self.products: dict[Monomial, str] = {}
        """A name for each product of unknowns. Without their definitions the problem is linear."""
        self.congruences: dict[str, None] = {}
        """Linear stand-ins for those definitions: equal operands give equal products and quotients."""
        self._bounds: dict[Terms, tuple[int, int]] = {}
        self._unknowns: dict[object, Polynomial] = {}
        self._quotients: dict[Monomial, tuple[Polynomial, int]] = {}
        self._fractions: dict[Terms, tuple[Polynomial, Polynomial]] = {}
        self._formulas: dict[str, str] = {}
        self._stated: set[Polynomial] = set()

    def declare(self, sort: str) -> str:
        name = f"v{len(self.declarations)}"
        self.declarations.append(f"(declare-const {name} {sort})")
        return name

    def named(self, formula: str, sort: str = "Bool") -> str:
        """A short text for a formula, so that sharing is never written out."""
        if not formula.startswith("("):
            return formula
        if formula not in self._formulas:
            name = self._formulas[formula] = f"v{len(self.declarations)}"
            self.declarations.append(f"(define-fun {name} () {sort} {formula})")
        return self._formulas[formula]

    def text(self, value: Polynomial | int) -> str:
        parts = []
        for monomial, coefficient in Polynomial.of(value).terms:
            if len(monomial) > 1 and monomial not in self.products:
                self.products[monomial] = self.declare("Int")
                if len(monomial) == 2:
                    for x, y in (monomial, monomial[::-1]):
                        self.congruences[f"(= {self.products[monomial]} (times {x} {y}))"] = None
            name = self.products.get(monomial) or "".join(monomial)
            factor = numeral(coefficient)
            parts.append(factor if not name else name if coefficient == 1 else f"(* {factor} {name})")
        return f"(+ {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "0"

    def unknown(
        self, key: object, low: int, high: int, fact: Callable[[str], str] | None = None
    ) -> Polynomial:
        """The unknown for this key, declared on first use. `fact` makes a formula about it from its name."""
        if key not in self._unknowns:
            name = self.declare("Int")
            self._unknowns[key] = self.state(Polynomial.unknown(name, low, high))
            if fact:
                self.facts.append(fact(name))
        return self.tightened(self._unknowns[key].between(low, high))

    def defined(self, text: str, low: int, high: int) -> Polynomial:
        return self.unknown(text, low, high, lambda name: f"(= {name} {text})")

    def state(self, value: Polynomial) -> Polynomial:
        """Tells the solver the value's bounds, and remembers them."""
        if (value := self.tightened(value)) not in self._stated:
            self._stated.add(value)
            self.facts.append(f"(<= {numeral(value.low)} {self.text(value)} {numeral(value.high)})")
            terms, sign, offset = _shape(value)
            ends = (value.low - offset) * sign, (value.high - offset) * sign
            self._bounds[terms] = ends if sign > 0 else (ends[1], ends[0])
        return value

    def tightened(self, value: Polynomial) -> Polynomial:
        """The same value, with its bounds narrowed by what `state` has remembered."""
        terms, sign, offset = _shape(value)
        if not terms:
            return Polynomial.of(offset)
        if bounds := self._bounds.get(terms):
            low, high = bounds if sign > 0 else (-bounds[1], -bounds[0])
            return value.between(low + offset, high + offset)
        return value

    def from_terms(self, terms: Terms) -> Polynomial:
        total = Polynomial.of(0)
        for monomial, coefficient in terms:
            product = Polynomial.of(coefficient)
            for name in monomial:
                product *= Polynomial.unknown(name, *self._bounds[(((name,), 1),)])
            total += product
        return self.tightened(total)

    def small(self, value: Polynomial, terms: int = MAX_TERMS) -> Polynomial:
        """The same value, under a name of its own if it has grown too long."""
        if len(value.terms) <= terms and all(len(monomial) <= 4 for monomial, _ in value.terms):
            return value
        return self.defined(self.text(value), value.low, value.high)

    def product(self, a: Polynomial, b: Polynomial) -> Polynomial:
        for known, other in ((a, b), (b, a)):
            if known.constant is not None:
                return other * known.constant
        a, b = self.small(a, 12), self.small(b, 12)
        for factor in (a, b):
            self.state(factor)
        return self.state(a * b)

    def at_most(self, a: Polynomial | int, b: Polynomial | int) -> str:
        gap = self.tightened(Polynomial.of(b) - a)
        return "true" if gap.low >= 0 else "false" if gap.high < 0 else self.named(f"(<= 0 {self.text(gap)})")

    def equal(self, a: Polynomial, b: Polynomial | int) -> str:
        gap = self.tightened(a - b)
        if gap.low > 0 or gap.high < 0 or gap.constant == 0:
            return "true" if gap.constant == 0 else "false"
        return self.named(f"(= 0 {self.text(gap)})")

    def choose(self, condition: str, if_true: Polynomial | int, if_false: Polynomial | int) -> Polynomial:
        a, b = Polynomial.of(if_true), Polynomial.of(if_false)
        if condition in ("true", "false") or a.terms == b.terms:
            return b if condition == "false" else a
        low, high = min(a.low, b.low), max(a.high, b.high)
        if (step := self.tightened(a - b).constant) is not None:
            return (b + self.defined(f"(ite {condition} 1 0)", 0, 1) * step).between(low, high)
        return self.defined(f"(ite {condition} {self.text(a)} {self.text(b)})", low, high)

    def floor_divide(self, value: Polynomial, divisor: int) -> Polynomial:
        """`value // divisor`, for a divisor above 0. Equal quotients mostly get the same unknown."""
        value = self.tightened(value)
        low, high = value.low // divisor, value.high // divisor
        if low == high:
            return Polynomial.of(low)
        whole = self.from_terms(
            collected((m, c // divisor) for m, c in value.terms if not m or c % divisor == 0)
        )
        rest = value - whole * divisor
        rest = self.from_terms(rest.terms).between(rest.low, rest.high)
        return self.tightened((whole + self._quotient(rest, divisor)).between(low, high))

    def _quotient(self, value: Polynomial, divisor: int) -> Polynomial:
        inner = [m for m, coefficient in value.terms if coefficient == 1 and m in self._quotients]
        if value.low // divisor == value.high // divisor:
            return Polynomial.of(value.low // divisor)
        common = math.gcd(divisor, *(coefficient for m, coefficient in value.terms if m))
        if common > 1:
            terms = collected((m, coefficient // common) for m, coefficient in value.terms)
            value, divisor = Polynomial(terms, value.low // common, value.high // common), divisor // common
        elif len(inner) == 1 and sum(1 for m, _ in value.terms if m) == 1:
            dividend, first = self._quotients[inner[0]]
            value, divisor = dividend + dict(value.terms).get((), 0) * first, divisor * first
        text = self.text(value)

        def fact(name: str) -> str:
            self._quotients[name,] = value, divisor
            return f"(<= 0 (- {text} (* {divisor} {name})) {divisor - 1})"

        return self.unknown((value.terms, divisor), value.low // divisor, value.high // divisor, fact)

    def quotient(self, a: Polynomial, b: Polynomial) -> Polynomial:
        """`a // b`, where `b` is known to be positive."""
        if b.constant is not None:
            return self.floor_divide(a, max(b.constant, 1))
        a, b = self.small(a, 12), self.small(b, 1)
        [(factors, scale)] = b.terms
        parts = [(_without(monomial, factors), monomial, c) for monomial, c in a.terms]
        whole = self.from_terms(
            collected((m, c // scale) for m, _, c in parts if m is not None and c % scale == 0)
        )
        part = self.from_terms(tuple((monomial, c) for m, monomial, c in parts if m is None or c % scale))
        result = self.state((whole + self._proper_quotient(part, b)).between(*_quotient_bounds(a, b)))
        rest = a - self.product(result, b)
        if a.low >= 0:
            self.state(rest.between(0, a.high))
            self.state((a - rest).between(0, a.high))
        return result

    def _proper_quotient(self, a: Polynomial, b: Polynomial) -> Polynomial:
        low, high = _quotient_bounds(a, b)
        if low == high:
            return Polynomial.of(low)
        if a.terms in self._fractions:
            a, first = self._fractions[a.terms]
            b = self.product(first, b)
        quotient = self.unknown((a.terms, b.terms), low, high)
        self.congruences[f"(= {self.text(quotient)} (over {self.text(a)} {self.text(b)}))"] = None
        self._fractions[quotient.terms] = a, b
        rest = a - self.product(quotient, b)
        self.facts.append(f"(and (<= 0 {self.text(rest)}) (< {self.text(rest)} {self.text(b)}))")
        self.state(rest.between(0, b.high - 1))
        return quotient

    def modulo(self, value: Polynomial, divisor: int) -> Polynomial:
        """`value % divisor`, for a divisor above 0."""
        value = self.tightened(value)
        if value.low // divisor == value.high // divisor:
            return value - value.low // divisor * divisor
        half = divisor // 2
        reduced = collected(
            (m, (c + half) % divisor - half if abs(c) >= divisor else c) for m, c in value.terms
        )
        value = value if reduced == value.terms else self.from_terms(reduced)
        step = math.gcd(divisor, *(coefficient for _, coefficient in value.terms))
        quotient = self.floor_divide(value, divisor)
        return self.tightened((value - quotient * divisor).between(0, divisor - step))

    def is_impossible(self, formula: str, budget: Budget, is_linear: bool, seed: int = 0) -> bool:
        """Whether z3 shows that the formula contradicts the facts."""
        if formula == "false":
            return True
        exact = (
            list(self.congruences)
            if is_linear
            else [f"(= {name} (* {' '.join(m)}))" for m, name in self.products.items()]
        )
        lines = self.declarations + [f"(assert {fact})" for fact in (*self.facts, *exact, formula)]
        return is_unsatisfiable("\n".join(lines), budget, seed)


def is_unsatisfiable(script: str, budget: Budget, seed: int) -> bool:
    """Whether z3 shows that within the budget. An odd seed lets it choose its tactics."""
    steps = min(int(max(budget.left, 0.001) * STEPS_A_SECOND), 2**31)
    answer, seconds = ask_z3(script, steps, budget.patience, seed)
    charge(seconds)
    return answer


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    have, wanted = Counter(monomial), Counter(factors)
    return tuple((have - wanted).elements()) if wanted <= have else None


def _quotient_bounds(a: Polynomial, b: Polynomial) -> tuple[int, int]:
    corners = [x // max(y, 1) for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)


def _shape(value: Polynomial) -> tuple[Terms, int, int]:
    """The value as `sign * terms + offset`, so that `x - y` and `y - x + 3` find the same stored bounds."""
    terms = tuple(term for term in value.terms if term[0])
    sign = -1 if terms and terms[0][1] < 0 else 1
    offset = value.terms[0][1] if len(terms) < len(value.terms) else 0
    return (terms if sign > 0 else tuple((m, -c) for m, c in terms)), sign, offset
