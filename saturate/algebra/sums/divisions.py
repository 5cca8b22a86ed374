"""A normal form for index arithmetic: linear forms whose atoms may be quotients and remainders of forms."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from saturate.algebra.sums.forms import MAX_TERMS, Form, Forms, form
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import DType, u32


class Division(NamedTuple):
    """What an atom is the rounded-down quotient, or the remainder, of."""

    is_remainder: bool
    dividend: Form
    divisor: int


class Reduced(NamedTuple):
    """f // c = whole + rest // divisor, and f % c = scale * (rest % divisor) + leftover."""

    whole: Form
    rest: Form
    divisor: int
    scale: int
    leftover: Form


class TooWide(Exception):
    """A dividend has grown beyond the type that it would be computed in."""


class DivisionForms(Forms):
    """Reads `(6 * a + b) // 6` as a + (b // 6), and `x // 4 * 4 + x % 4` as x."""

    def __init__(self, narrows: bool = True) -> None:
        super().__init__(narrows)
        self.divisions: dict[int, Division] = {}
        self._results: dict[tuple[Division, int], Form] = {}
        self._type = u32
        """The type of the node at hand, which bounds the dividends that may be written."""

    def at_type(self, type_: DType) -> None:
        """Says in which type the dividends of the next node may be written."""
        self._type = type_

    def interpreted(self, node: Expr) -> Form | None:
        try:
            plain = self.linear(node)
            result = self._recombined(plain) if plain else self._nonlinear(node)
        except TooWide:
            return None
        return result.wrapped(node.type) if result and len(result.terms) <= MAX_TERMS else None

    def _nonlinear(self, node: Expr) -> Form | None:
        name, type_ = node.op.name, node.op.operands[0] if node.args else node.type
        if name == "cast" and type_.is_integer and self.narrows and max(type_.bits, node.type.bits) == 64:
            return self.exact(node.args[0], type_) if type_.bits < node.type.bits else self.of[node.args[0]]
        if len(node.args) != 2 or (bits := node.args[1].bits) is None:
            return None
        if name == "shr":
            return self.quotient(self.exact(node.args[0], type_), 1 << (bits % type_.bits))
        if name == "and" and (bits & (bits + 1)) == 0:  # wrapping doesn't disturb the low bits
            return self.remainder(self.of[node.args[0]], bits + 1)
        if name in ("floordiv", "mod") and (divisor := type_.wrap(bits)) > 0:
            return (self.remainder if name == "mod" else self.quotient)(
                self.exact(node.args[0], type_), divisor
            )
        return None

    # Quotients and remainders

    def quotient(self, dividend: Form, divisor: int) -> Form:
        return self._divided(Division(False, dividend, divisor))

    def remainder(self, dividend: Form, divisor: int) -> Form:
        return self._divided(Division(True, dividend, divisor))

    def _divided(self, division: Division) -> Form:
        if (key := (division, self._type.bits)) not in self._results:
            whole, rest, divisor, scale, leftover = self._reduced(division.dividend, division.divisor)
            inner = self._irreducible(Division(division.is_remainder, rest, divisor))
            self._results[key] = leftover.plus(inner, scale) if division.is_remainder else whole.plus(inner)
        return self._results[key]

    def _reduced(self, dividend: Form, c: int) -> Reduced:
        """Takes out of a division all that doesn't need it: multiples of c, and factors shared with c."""

        def split(residues: Form) -> Form:
            difference = dividend.plus(residues, -1)
            return form([(atom, k // c) for atom, k in difference.terms], difference.constant // c)

        kept = form((atom, k if abs(k) < c else k % c) for atom, k in dividend.terms)
        nearest = form((atom, (k + c // 2) % c - c // 2) for atom, k in dividend.terms)
        for residues in (dividend, kept, form((atom, k % c) for atom, k in dividend.terms), nearest):
            low, high = self.interval(residues := Form(residues.terms, dividend.constant))
            if low // c == high // c:
                residues = residues.offset(-(low // c) * c)
                return Reduced(split(residues), Form(), 1, 0, residues)

        rest = Form(kept.terms, dividend.constant % c)
        if (low := self.interval(rest)[0]) < 0 <= self.interval(dividend)[0]:
            rest = rest.offset(-(low // c) * c)  # a natural dividend divides faster
        factors = {math.gcd(c, k) for _, k in rest.terms}
        for factor in sorted({math.gcd(a, b) for a in factors for b in factors} - {1}, reverse=True):
            small = form([term for term in rest.terms if term[1] % factor], rest.constant)
            low, high = self.interval(small)
            if low // factor == high // factor:
                large = form([(a, k // factor) for a, k in rest.terms if not k % factor], low // factor)
                inner = self._reduced(large, c // factor)
                leftover = small.offset(-(low // factor) * factor).plus(inner.leftover, factor)
                return Reduced(
                    split(rest).plus(inner.whole), inner.rest, inner.divisor, inner.scale * factor, leftover
                )
        return Reduced(split(rest), rest, c, 1, Form())

    def _irreducible(self, division: Division) -> Form:
        """The form of a division that `_reduced` leaves: mostly a new atom."""
        is_remainder, rest, c = division
        if not rest.terms:
            return Form()
        if len(rest.terms) == 1:
            [(atom, k)] = rest.terms
            low, high = self.atoms[atom][1:]
            if high == low + 1:  # a line runs through any two points
                first, second = (divmod(k * x + rest.constant, c)[is_remainder] for x in (low, high))
                return form([(atom, second - first)], first - (second - first) * low)
            if k == 1 and (inner := self.divisions.get(atom)) and (nested := self._nested(division, inner)):
                return nested

        low, high = self.interval(rest)
        type_ = self._type_for(low, high, c, is_remainder and c.bit_count() == 1)
        dividend = self.write(rest, type_)
        if c.bit_count() == 1:
            expr = (
                build("and", type_, dividend, c - 1)
                if is_remainder
                else build("shr", type_, dividend, c.bit_length() - 1)
            )
        else:
            expr = build("mod" if is_remainder else "floordiv", type_, dividend, c)
        least, most = (0, c - 1) if is_remainder else (low // c, high // c)
        known = bits_known(expr).interval(type_)
        result = self.atom(expr, (max(least, known[0]), min(most, known[1])))
        if result.terms:
            self.divisions.setdefault(result.terms[0][0], division)
        return result

    def _nested(self, outer: Division, inner: Division) -> Form | None:
        """A division of a division as one, such as x // 4 // 3 as x // 12."""
        offset, c = outer.dividend.constant, outer.divisor
        if not inner.is_remainder and not outer.is_remainder:
            return self.quotient(inner.dividend.offset(offset * inner.divisor), inner.divisor * c)
        if inner.is_remainder and inner.divisor % c == 0:
            if outer.is_remainder:
                return self.remainder(inner.dividend.offset(offset), c)
            if not offset:
                return self.remainder(self.quotient(inner.dividend, c), inner.divisor // c)
        return None

    def _types_to_try(self) -> Iterable[DType]:
        """Narrow and unsigned divisions are the cheaper ones."""
        widths = [u32, self._type] if self.narrows and self._type.bits > 32 else [self._type]
        return [type_ for width in widths for type_ in (width.unsigned, width.signed)]

    def _type_for(self, low: int, high: int, divisor: int, may_wrap: bool) -> DType:
        for type_ in self._types_to_try():
            if divisor <= type_.max and (may_wrap or (type_.min <= low and high <= type_.max)):
                return type_
        raise TooWide

    def _recombined(self, sum_: Form) -> Form:
        """Joins x % c with the x // c, or the x // c % d, that stands c times higher."""
        for _ in sum_.terms:
            remainders = [
                (atom, k, d) for atom, k in sum_.terms if (d := self.divisions.get(atom)) and d.is_remainder
            ]
            for atom, k, (_, dividend, c) in remainders:
                quotient = self.quotient(dividend, c)
                sizes = [other.divisor for number_, _, other in remainders if number_ != atom]
                if sum_.contains(upper := quotient.times(k * c)):
                    whole = dividend
                elif size := next(
                    (d for d in sizes if sum_.contains(self.remainder(quotient, d).times(k * c))), 0
                ):
                    upper, whole = (
                        self.remainder(quotient, size).times(k * c),
                        self.remainder(dividend, c * size),
                    )
                else:
                    continue
                sum_ = sum_.plus(Form(((atom, k),)), -1).plus(upper, -1).plus(whole, k)
                break
            else:
                break
        return sum_
