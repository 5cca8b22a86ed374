"""The one normal form of sums: integer multiples of atoms, plus a constant, in unbounded arithmetic.

`(x + 2 * y) * 3 - x` has the form 2x + 6y, whose atoms are `x` and `y`. An atom is any expression that is not
read as a sum, taken as the one integer of its interval that has its bits. A form *stands for* an expression
if the two agree modulo the expression's width, and is *exact* if it is the very value.

`Forms` reads the linear operators. `DivisionForms` also sees into // and %, and `Terms` into products, min,
max and select.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, convert, number
from saturate.ir.types import DType, i32, u32

MAX_TERMS = 12
"""A longer sum becomes an atom, which keeps the work linear in the program's size."""


class Form(NamedTuple):
    terms: tuple[tuple[int, int], ...] = ()
    """An atom's number and its coefficient, by number."""
    constant: int = 0

    def plus(self, other: Form, scale: int = 1) -> Form:
        terms = dict(self.terms)
        for atom, coefficient in other.terms:
            terms[atom] = terms.get(atom, 0) + scale * coefficient
        return form(terms.items(), self.constant + scale * other.constant)

    def times(self, scale: int) -> Form:
        return Form(tuple([(a, k * scale) for a, k in self.terms]) if scale else (), self.constant * scale)

    def offset(self, amount: int) -> Form:
        return Form(self.terms, self.constant + amount)

    def wrapped(self, type_: DType) -> Form:
        """The same modulo the width, with the numbers nearest to zero."""
        signed = type_.signed
        if all(signed.min <= k <= signed.max for _, k in self.terms):
            return Form(self.terms, signed.wrap(self.constant))
        return form([(atom, signed.wrap(k)) for atom, k in self.terms], signed.wrap(self.constant))

    def contains(self, part: Form) -> bool:
        return bool(part.terms) and set(part.terms) <= set(self.terms)


def form(terms: Iterable[tuple[int, int]], constant: int = 0) -> Form:
    return Form(tuple(sorted([term for term in terms if term[1]])), constant)


def single(atom: int, coefficient: int = 1) -> Form:
    return Form(((atom, coefficient),))


def divided(sum_: Form, divisor: int) -> Form:
    """Each number of the form divided, rounding down."""
    return form([(atom, k // divisor) for atom, k in sum_.terms], sum_.constant // divisor)


class Atom(NamedTuple):
    expr: Expr
    low: int
    high: int


class Forms:
    """Reads signless integer expressions as forms, and writes forms back."""

    def __init__(self, narrows: bool = True, class_of: Callable[[Expr], int | None] = lambda _: None) -> None:
        """Expressions to which `class_of` gives one number are one atom."""
        self._class_of = class_of
        self.narrows = narrows
        """Whether to write 64-bit sums in 32 bits as far as their ranges allow."""
        self.atoms: list[Atom] = []
        self.of: dict[Expr, Form] = {}
        self.written: dict[tuple[Form, int], Expr] = {}
        """By form and width, the expression to reuse for it."""
        self._numbers: dict[tuple[Expr | int, bool], int] = {}

    def atom(self, expr: Expr, interval: tuple[int, int] | None = None) -> Form:
        if interval is None:
            facts = bits_known(expr)
            is_tie = facts.signed_high - facts.signed_low == facts.high - facts.low
            interval = facts.interval(expr.type) if is_tie else facts.tightest
        if interval[0] == interval[1]:
            return Form((), interval[0])
        eclass = self._class_of(expr)
        key = expr if eclass is None else eclass, interval[0] < 0
        if key not in self._numbers:
            self._numbers[key] = len(self.atoms)
            self.atoms.append(Atom(expr, *interval))
        return Form(((self._numbers[key], 1),))

    def interval(self, sum_: Form) -> tuple[int, int]:
        low = high = sum_.constant
        for number_, k in sum_.terms:
            _, least, most = self.atoms[number_]
            low, high = (low + k * least, high + k * most) if k > 0 else (low + k * most, high + k * least)
        return low, high

    def exact(self, expr: Expr, type_: DType) -> Form:
        """A form for the value that an expression has when it is read as that type."""
        sum_ = self.of[expr]
        low, high = self.interval(sum_)
        shift = type_.wrap(low) - low
        return (
            sum_.offset(shift)
            if high + shift <= type_.max
            else self.atom(expr, bits_known(expr).interval(type_))
        )

    def linear(self, node: Expr) -> Form | None:
        """The form of a linear operator, from the forms of its operands; None for any other node."""
        name, args, of = node.op.name, node.args, self.of
        if node.bits is not None:
            result = Form((), node.bits)
        elif name in ("add", "sub"):
            result = of[args[0]].plus(of[args[1]], 1 if name == "add" else -1)
        elif name in ("or", "xor") and args[1].bits is None and are_disjoint(*args):
            result = of[args[0]].plus(of[args[1]])
        elif name in ("neg", "not"):
            result = of[args[0]].times(-1).offset(-(name == "not"))
        elif name == "mul" and (args[0].bits is not None or args[1].bits is not None):
            other, factor = args if args[1].bits is not None else args[::-1]
            result = of[other].times(factor.bits or 0)
        elif name == "shl" and args[1].bits is not None:
            result = of[args[0]].times(1 << (args[1].bits % node.type.bits))
        else:
            return None
        return result.wrapped(node.type) if len(result.terms) <= MAX_TERMS else None

    def read(self, node: Expr) -> Form:
        """Records and gives the form of a node whose operands have been read."""
        result = self.of[node] = self.interpreted(node) or self.atom(node)
        return result

    def read_all(self, value: Expr) -> Form:
        """The same for a node and all below it."""
        for node in postorder([value], self.of):
            self.of[node] = self.read(node) if node.type.is_integer else Form()
        return self.of[value]

    def interpreted(self, node: Expr) -> Form | None:
        """None if the node is an atom."""
        return self.linear(node)

    def write(self, sum_: Form, type_: DType) -> Expr:
        """An expression that the form stands for."""
        type_ = type_.signless
        sum_ = sum_.wrapped(type_)
        if (key := (sum_, type_.bits)) not in self.written:
            self.written[key] = (
                self._write_wide(sum_, type_)
                if self.narrows and type_.bits > 32
                else self._write(sum_, type_)
            )
        return self.written[key]

    def _write(self, sum_: Form, type_: DType) -> Expr:
        if sum_.constant and any(
            k > 0 for _, k in sum_.terms
        ):  # sums that differ by a constant share the rest
            return build("add", type_, self.write(Form(sum_.terms), type_), sum_.constant)
        terms = [(self._resized(self.atoms[atom], type_), k) for atom, k in sum_.terms]
        return _grouped_sum(terms, sum_.constant, type_)

    def _resized(self, atom: Atom, type_: DType) -> Expr:
        source = atom.expr.type
        return convert(atom.expr, source.signed if atom.low < 0 else source.unsigned, type_)

    def _in_word(self, sum_: Form, type_: DType) -> Expr | None:
        low, high = self.interval(sum_)
        word = next((word for word in (u32, i32) if word.min <= low and high <= word.max), None)
        return convert(self.write(sum_, u32), word, type_) if word else None

    def _write_wide(self, sum_: Form, type_: DType) -> Expr:
        if not sum_.terms:
            return number(sum_.constant, type_)
        if (whole := self._in_word(sum_, type_)) is not None:
            return whole
        # The small terms make one word; the rest may too, once their common factor is taken out.
        small, parts = Form(), []
        for atom, k in sorted(
            sum_.terms, key=lambda term: abs(term[1]) * max(map(abs, self.atoms[term[0]][1:]))
        ):
            low, high = self.interval(grown := small.plus(Form(((atom, k),))))
            if any(word.min <= low and high <= word.max for word in (u32, i32)):
                small = grown
        large = Form(sum_.terms).plus(small, -1)
        constant = sum_.constant
        if small.terms:
            if (with_constant := self._in_word(small.offset(constant), type_)) is not None:
                parts, constant = [(with_constant, 1)], 0
            elif (without := self._in_word(small, type_)) is not None:
                parts = [(without, 1)]
        factor = math.gcd(*(k for _, k in large.terms))
        if (
            factor
            and (scaled := self._in_word(form((a, k // factor) for a, k in large.terms), type_)) is not None
        ):
            parts.append((scaled, factor))
        else:
            parts += [(self._resized(self.atoms[atom], type_), k) for atom, k in large.terms]
        return _grouped_sum(parts, constant, type_)


def are_disjoint(a: Expr, b: Expr) -> bool:
    return (bits_known(a).zeros | bits_known(b).zeros) == a.type.mask


def _grouped_sum(terms: Iterable[tuple[Expr, int]], constant: int, type_: DType) -> Expr:
    """One multiply for each size of coefficient, and a negation only where nothing is added."""
    groups: dict[int, list[tuple[Expr, int]]] = {}
    for expr, k in terms:
        groups.setdefault(abs(k), []).append((expr, k))
    parts = groups.pop(1, [])
    for scale, group in sorted(groups.items()):
        is_negative = all(k < 0 for _, k in group)
        inner = _signed_sum([(x, -k) for x, k in group] if is_negative else group, 0, type_)
        is_subtracted = is_negative and any(k > 0 for _, k in parts)
        factor = -scale if is_negative and not is_subtracted else scale
        parts.append((build("mul", type_, inner, factor), -1 if is_subtracted else 1))
    return _signed_sum(parts, constant, type_)


def _signed_sum(parts: list[tuple[Expr, int]], constant: int, type_: DType) -> Expr:
    added, subtracted = [x for x, k in parts if k > 0], [x for x, k in parts if k < 0]
    if not added:
        added, constant = [number(constant, type_)], 0
    total = reduce(lambda a, b: build("add", type_, a, b), added)
    for part in subtracted:
        total = build("neg", type_, part) if total.bits == 0 else build("sub", type_, total, part)
    return build("add", type_, total, constant) if constant else total
