"""Other ways to write an integer comparison, or two that are joined by `and` or `or`."""

import math
from collections.abc import Iterator
from contextlib import suppress

from saturate.algebra.sums.divisions import Division, TooWide
from saturate.algebra.sums.forms import Form, divided, form, single
from saturate.algebra.sums.terms import Branch, Terms
from saturate.algebra.sums.variants import shared_part, variants
from saturate.ir.expr import Expr
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_


def alternatives(terms: Terms, node: Expr) -> Iterator[Expr]:
    name = node.op.name
    if (excess := _excess(terms, node)) is not None:
        yield from _inequalities(terms, _lowest_terms(excess))
    elif name in ("eq", "ne") and node.args[0].type.is_integer:
        type_ = terms.focus(node)
        yield from _equations(terms, name, terms.of[node.args[0]].plus(terms.of[node.args[1]], -1), type_)
    elif name in ("and", "or"):
        a, b = (_excess(terms, arg) for arg in node.args)
        if a and b and node.args[0].op.operands[0] is node.args[1].op.operands[0]:
            yield from _both(terms, name, _lowest_terms(a), _lowest_terms(b))
        for nested, other in (node.args, node.args[::-1]):
            if nested.op is node.op:  # brings together two comparisons that stand apart
                for alone, paired in (nested.args, nested.args[::-1]):
                    yield build(name, bool_, alone, build(name, bool_, paired, other))


def _excess(terms: Terms, node: Expr) -> Form | None:
    """The form that is negative just where an inequality of integers holds."""
    if node.op.name not in ("lt", "le") or not node.args[0].type.is_integer:
        return None
    type_ = terms.focus(node)
    left, right = (terms.exact(arg, type_) for arg in node.args)
    return left.plus(right, -1).offset(-(node.op.name == "le"))


def _lowest_terms(excess: Form) -> Form:
    return divided(excess, math.gcd(*[k for _, k in excess.terms]) or 1)


def _sides(difference: Form) -> Iterator[tuple[Form, Form]]:
    """Pairs whose difference is the form."""
    positive = form([term for term in difference.terms if term[1] > 0])
    lefts = [positive, Form(difference.terms), Form()]
    for atom, k in difference.terms:
        if abs(k) == 1:
            lefts.append(single(atom) if k > 0 else Form(difference.terms).plus(single(atom)))
    for left in dict.fromkeys(lefts):
        for constant in dict.fromkeys((0, difference.constant)):
            yield left.offset(constant), left.offset(constant).plus(difference, -1)


def _spellings(terms: Terms, excess: Form) -> Iterator[Expr]:
    excess = _lowest_terms(excess)
    low, high = terms.interval(excess)
    if high < 0 or low >= 0:
        yield number(high < 0, bool_)
        return
    for name, difference in [("lt", excess), ("le", excess.offset(1))][: 1 + (excess.constant == -1)]:
        for left, right in _sides(difference):
            with suppress(TooWide):
                type_ = terms.type_holding(left, right)
                yield build(name, type_, terms.write(left, type_), terms.write(right, type_))


def _negative(terms: Terms, excess: Form) -> Expr:
    shortest = min(_spellings(terms, excess), key=terms.size, default=None)
    if shortest is None:
        raise TooWide
    return shortest


def _inequalities(terms: Terms, excess: Form) -> Iterator[Expr]:
    yield from _spellings(terms, excess)
    for variant in variants(terms, excess):
        with suppress(TooWide):
            yield _negative(terms, variant)
    for atom, k in excess.terms:
        rest, division = excess.plus(single(atom), -k), terms.divisions.get(atom)
        with suppress(TooWide):
            if division and not division.is_remainder and abs(k) == 1:
                _, dividend, c = division
                yield _negative(terms, rest.times(c).plus(dividend, k).offset(c - 1 if k < 0 else 0))
            elif branch := terms.branches.get(atom):
                name, first, second, condition = branch.mapped(k, rest)
                arms = _negative(terms, first), _negative(terms, second)
                if condition is None:
                    yield build("or" if name == "min" else "and", bool_, *arms)
                else:
                    yield build("select", bool_, condition, *arms)


def _both(terms: Terms, name: str, a: Form, b: Form) -> Iterator[Expr]:
    """Two bounds on the same terms are one bound."""
    if (common := shared_part(a, b)).terms:
        extreme = Branch("max" if name == "and" else "min", a, b).mapped(1, common.times(-1))
        for sign in (1, -1):
            with suppress(TooWide):
                yield _negative(terms, common.plus(terms.branch(extreme.mapped(sign, Form())), sign))


def _equations(terms: Terms, name: str, gap: Form, type_: DType) -> Iterator[Expr]:
    """`gap` stands for the difference of the two sides, so it may be rearranged even where it wraps."""

    def spellings(gap: Form) -> Iterator[Expr]:
        for signed in (gap, gap.times(-1)):
            for left, right in _sides(signed):
                yield build(name, type_, terms.write(left, type_), terms.write(right, type_))

    gap = gap.wrapped(type_)
    if gap.terms and max(map(abs, terms.interval(gap))) <= type_.mask:
        if gap.constant % math.gcd(*[k for _, k in gap.terms]):
            yield number(name == "ne", bool_)
            return
        gap = _lowest_terms(gap)
    yield from spellings(gap)
    for variant in variants(terms, gap):
        yield min(spellings(variant), key=terms.size)
    for atom, k in gap.terms:
        branch, division = terms.branches.get(atom), terms.divisions.get(atom)
        if branch and branch.condition is not None:
            arms = branch.mapped(k, gap.plus(single(atom), -k))[1:3]
            yield build("select", bool_, branch.condition, *[min(spellings(x), key=terms.size) for x in arms])
        elif division and division.is_remainder and len(gap.terms) == 1 and abs(k) == 1:
            _, dividend, c = division
            if 0 <= (residue := -k * gap.constant) < c:
                with suppress(TooWide):
                    for sign in (1, -1):
                        bare = terms.verbatim(Division(True, Form(dividend.terms).times(sign), c))
                        yield min(
                            spellings(bare.offset(-(sign * (residue - dividend.constant) % c))),
                            key=terms.size,
                        )
