"""The encoding in which a float operator is exact arithmetic and then a rounding, as IEEE 754 defines it.

Rounding is an unknown function of which little is assumed: it is monotone and keeps what a type can hold.
So this proves, at any width, that two sides round the same exact value, which is hard for circuits.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.types import DType
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal
from saturate.prove.integers import IntegerEncoding
from saturate.prove.polynomial import rational

MAX_ORDERED = 8
RELATIONS = {"eq": "=", "lt": "<", "le": "<="}


class FloatTerms(NamedTuple):
    """A float or an unrounded result, as SMT-LIB terms."""

    is_nan: str
    is_infinite: str
    is_negative: str
    magnitude: str
    """That of an infinite float is 2**ceiling of its format."""
    digits: int
    """If finite, it has at most this many significant bits, and is a multiple of 2**grain."""
    grain: int

    @property
    def signed(self) -> str:
        return f"(ite {self.is_negative} (- {self.magnitude}) {self.magnitude})"

    @property
    def is_special(self) -> str:
        return f"(or {self.is_nan} {self.is_infinite})"

    def negated(self) -> FloatTerms:
        return self._replace(is_negative=f"(not {self.is_negative})")


def _power(exponent: int) -> str:
    return rational(Fraction(2) ** exponent)


class RoundingEncoding(IntegerEncoding):
    def __init__(self, goal: Goal) -> None:
        self.values: dict[Expr, FloatTerms] = {}
        self._roundings: dict[DType, dict[str, None]] = defaultdict(dict)
        super().__init__(goal)
        for type_, magnitudes in self._roundings.items():
            if len(magnitudes) <= MAX_ORDERED:
                for a, b in itertools.permutations(magnitudes, 2):
                    self.facts.append(f"(=> (<= {a} {b}) (<= (round_{type_} {a}) (round_{type_} {b})))")

    def _round(self, magnitude: str, type_: DType) -> str:
        """A term for the magnitude rounded to the type's precision, as if nothing overflowed."""
        if type_ not in self._roundings:
            self.declarations.append(f"(declare-fun round_{type_} (Real) Real)")
            self.facts.append(f"(= (round_{type_} 0.0) 0.0)")
        self._roundings[type_][magnitude] = None
        self.facts.append(f"(<= 0.0 (round_{type_} {magnitude}))")
        return f"(round_{type_} {magnitude})"

    def _named(self, value: FloatTerms) -> FloatTerms:
        nan, infinite, negative = map(self.named, value[:3])
        return FloatTerms(nan, infinite, negative, self.named(value.magnitude, "Real"), *value[4:])

    def _rounded(self, exact: FloatTerms, type_: DType) -> FloatTerms:
        digits, grain, top = type_.format.digits, type_.format.grain, type_.format.ceiling
        near = magnitude = exact.magnitude
        if exact.digits > digits or exact.grain < grain:
            near = self._round(magnitude, type_)
            holds = f"(<= {_power(grain + digits - 1)} {magnitude})" if exact.digits <= digits else "false"
            if exact.grain >= grain:
                holds = f"(<= {magnitude} {_power(exact.grain + digits)})"
            self.facts.append(f"(=> (and {holds} (not {exact.is_special})) (= {near} {magnitude}))")
            for step, _, is_inside in _ladders(magnitude, type_):
                if exact.grain < step:
                    rung, half = f"(* {_power(step)} (to_real {self.declare('Int')}))", _power(step - 1)
                    is_nearest = f"(and (= {near} {rung}) (<= (- {half}) (- {near} {magnitude}) {half}))"
                    self.facts.append(f"(=> {is_inside} {is_nearest})")
        is_infinite = self.named(f"(or {exact.is_infinite} (<= {_power(top)} {near}))")
        near = f"(ite {is_infinite} {_power(top)} {near})"
        return FloatTerms(
            exact.is_nan,
            is_infinite,
            exact.is_negative,
            near,
            min(exact.digits, digits),
            max(exact.grain, grain),
        )

    def _product(self, a: FloatTerms, b: FloatTerms) -> FloatTerms:
        invalid = " ".join(f"(and {x.is_infinite} (= {y.magnitude} 0.0))" for x, y in ((a, b), (b, a)))
        return self._named(
            FloatTerms(
                f"(or {a.is_nan} {b.is_nan} {invalid})",
                f"(or {a.is_infinite} {b.is_infinite})",
                f"(xor {a.is_negative} {b.is_negative})",
                f"(* {' '.join(sorted([a.magnitude, b.magnitude]))})",
                a.digits + b.digits - (min(a.digits, b.digits) == 1),
                a.grain + b.grain,
            )
        )

    def _sum(self, a: FloatTerms, b: FloatTerms) -> FloatTerms:
        total = self.named(f"(+ {a.signed} {b.signed})", "Real")
        invalid = f"(and {a.is_infinite} {b.is_infinite} (xor {a.is_negative} {b.is_negative}))"
        if_finite = f"(ite (= {total} 0.0) (and {a.is_negative} {b.is_negative}) (< {total} 0.0))"
        return self._named(
            FloatTerms(
                f"(or {a.is_nan} {b.is_nan} {invalid})",
                f"(or {a.is_infinite} {b.is_infinite})",
                f"(ite {a.is_infinite} {a.is_negative} (ite {b.is_infinite} {b.is_negative} {if_finite}))",
                f"(abs {total})",
                1 << 16,
                min(a.grain, b.grain),
            )
        )

    def _unrounded(self, node: Expr) -> FloatTerms | None:
        name, source = node.op.name.removesuffix("_fits"), node.op.operands[0]
        if name == "cast" and not source.is_float:
            number = self.read(node.args[0], source)
            text, length = self.text(number), max(-number.low, number.high, 1).bit_length()
            return self._named(
                FloatTerms("false", "false", f"(< {text} 0)", f"(to_real (abs {text}))", length, 0)
            )
        match name, [self.values[arg] for arg in node.args if arg in self.values]:
            case "cast", [a]:
                return a
            case "add" | "sub", [a, b]:
                return self._sum(a, b if name == "add" else b.negated())
            case "mul", [a, b]:
                return self._product(a, b)
            case "fma", [a, b, c]:
                return self._sum(self._product(a, b), c)
        return None

    def _value(self, node: Expr) -> FloatTerms:
        name, type_ = node.op.name, node.type
        digits, grain, top = type_.format.digits, type_.format.grain, type_.format.ceiling
        if (number := node.value) is not None:
            size = Fraction(abs(number)) if math.isfinite(number) else Fraction(2) ** top
            if size:
                zeros = (size.numerator & -size.numerator).bit_length() - 1
                digits, grain = size.numerator.bit_length() - zeros, zeros + 1 - size.denominator.bit_length()
            flags = math.isnan(number), math.isinf(number), math.copysign(1, number) < 0
            nan, infinite, negative = (str(flag).lower() for flag in flags)
            return FloatTerms(nan, infinite, negative, rational(size), digits, grain)
        if name in ("neg", "abs"):
            a = self.values[node.args[0]]
            return a.negated() if name == "neg" else a._replace(is_negative="false")
        if name == "select":
            test, a, b = self.formulas[node.args[0]], self.values[node.args[1]], self.values[node.args[2]]
            nan, infinite, negative, magnitude = (
                f"(ite {test} {x} {y})" for x, y in zip(a[:4], b[:4], strict=True)
            )
            return FloatTerms(
                nan, infinite, negative, magnitude, max(a.digits, b.digits), min(a.grain, b.grain)
            )
        if name == "bitcast" and (bits := self.read(node.args[0], type_.unsigned)).high < 1 << digits:
            magnitude = f"(* {_power(grain)} (to_real {self.text(bits)}))"
            return FloatTerms("false", "false", "false", magnitude, max(bits.high.bit_length(), 1), grain)
        if node.args and (exact := self._unrounded(node)):
            return self._rounded(exact, type_)
        magnitude = self.declare("Real")
        value = FloatTerms(
            self.declare("Bool"),
            f"(= {magnitude} {_power(top)})",
            self.declare("Bool"),
            magnitude,
            digits,
            grain,
        )
        self.facts.append(
            f"(and (<= 0.0 {magnitude} {_power(top)}) (= {_label(value)} {self.function(node)}))"
        )
        return value

    def float_term(self, node: Expr) -> str:
        value = self.values[node] = self._named(self._value(node))
        is_kept = f"(= {self._round(value.magnitude, node.type)} {value.magnitude})"
        self.facts.append(f"(or {value.is_nan} {is_kept})")
        return _label(value)

    def from_floats(self, node: Expr) -> str:
        name = node.op.name
        if name in (*RELATIONS, "ne"):
            a, b = (self.values[arg] for arg in node.args)
            holds = (
                f"(and (not {a.is_nan}) (not {b.is_nan}) ({RELATIONS.get(name, '=')} {a.signed} {b.signed}))"
            )
            return f"(not {holds})" if name == "ne" else holds
        if name.endswith("_fits") and (exact := self._unrounded(node)):
            near = self._rounded(exact, node.op.operands[0])
            is_kept = f"(and (not {near.is_infinite}) (= {near.magnitude} {exact.magnitude}))"
            return f"(or {exact.is_special} {is_kept})"
        result = self.function(node)
        if name == "bitcast":
            self._count_steps(result, self.values[node.args[0]], node.args[0].type)
        return result

    def _count_steps(self, bits: str, value: FloatTerms, type_: DType) -> None:
        """Ties a float's bits to its magnitude, in the ranges of `_ladders`."""
        unsigned = f"(- {bits} (ite {value.is_negative} {1 << (type_.bits - 1)} 0))"
        for step, offset, is_inside in _ladders(value.magnitude, type_):
            counts = f"(= (* {_power(step)} (to_real (- {unsigned} {offset}))) {value.magnitude})"
            self.facts.append(f"(=> (and (not {value.is_nan}) {is_inside}) {counts})")


def _ladders(magnitude: str, type_: DType) -> Iterator[tuple[int, int, str]]:
    """The two ranges of evenly spaced floats that code uses as integers, as (step, offset, is_inside).

    Where the formula `is_inside` holds, the magnitude is `(bits - offset) * 2**step`. For f32 the ranges are
    0 to 2**-125, where the subnormals are, and 2**23 to 2**24, where the step is 1.
    """
    digits, grain = type_.format.digits, type_.format.grain
    yield grain, 0, f"(<= {magnitude} {_power(grain + digits)})"
    first = 1 << (digits - 1)
    yield 0, type_.encode(first) - first, f"(<= {_power(digits - 1)} {magnitude} {_power(digits)})"


def _label(value: FloatTerms) -> str:
    """A real number that identifies a float: it differs for -0 and +0, and is the same for all NaNs."""
    size = f"(+ {value.magnitude} 1.0)"
    return f"(ite {value.is_nan} 0.0 (ite {value.is_negative} (- {size}) {size}))"


def by_rounding(goal: Goal, budget: Budget, seed: int = 0) -> bool:
    problem = RoundingEncoding(goal)
    return problem.is_impossible(problem.violation, budget, False, seed)
