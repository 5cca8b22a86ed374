"""Forms with exactly another's value: terms moved into and out of divisions, min, max and select."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations

from saturate.algebra.sums.divisions import Division, TooWide
from saturate.algebra.sums.forms import Form, divided, form, single
from saturate.algebra.sums.terms import OPPOSITE, Branch, Terms

MAX_MOVED_ATOMS = 3
"""Only the newest atoms of a long sum are moved. The older ones had their turn in its partial sums."""


def variants(terms: Terms, sum_: Form) -> list[Form]:
    """Each differs from the form by one move."""
    found: list[Form] = []

    def gather[**P](moves: Callable[P, Iterator[Form]], *args: P.args, **kwargs: P.kwargs) -> None:
        with suppress(TooWide):
            found.extend(moves(*args, **kwargs))

    movable = [term for term in sum_.terms if term[0] in terms.divisions or term[0] in terms.branches]
    movable = movable[-MAX_MOVED_ATOMS:]
    for atom, k in movable:
        rest = sum_.plus(single(atom), -k)
        if division := terms.divisions.get(atom):
            gather(_of_remainder if division.is_remainder else _of_quotient, terms, division, k, rest)
            gather(_divided_arms, terms, division, k, rest)
        elif branch := terms.branches.get(atom):
            for grouped in _groupings(terms, branch):
                gather(_pushed_in, terms, grouped, k, rest)
                gather(_pulled_out, terms, grouped, k, rest)
                gather(_hoisted_division, terms, grouped, k, rest)
    for (a, j), (b, k) in combinations([term for term in movable if term[0] in terms.branches], 2):
        rest = sum_.plus(Form(((a, j), (b, k))), -1)
        gather(_joined, terms, terms.branches[a].mapped(j, rest), terms.branches[b].mapped(k, Form()))
    return [variant for variant in dict.fromkeys(found) if variant != sum_]


def _movable_parts(terms: Terms, rest: Form, k: int, *others: Form) -> Iterator[Form]:
    """Multiples of k in `rest` that may be worth moving next to the other forms."""
    near = {atom for other in others for atom, _ in other.terms}
    multiples = [(atom, j) for atom, j in rest.terms if j % k == 0]
    related = [(atom, j) for atom, j in multiples if atom in near]
    constant = 0 if rest.constant % k else rest.constant
    parts = [form(chosen, c) for chosen in (multiples, related, []) for c in (constant, 0)]
    yield from dict.fromkeys(parts)


def _of_quotient(terms: Terms, division: Division, k: int, rest: Form) -> Iterator[Form]:
    _, dividend, c = division
    if k % c == 0:
        yield rest.plus(dividend.plus(terms.remainder(dividend, c), -1), k // c)
    for part in _movable_parts(terms, rest, k, dividend):
        grown, left = dividend.plus(divided(part, k), c), rest.plus(part, -1)
        yield left.plus(terms.verbatim(Division(False, grown, c)), k)
        yield left.plus(terms.verbatim(Division(False, grown.times(-1).offset(c - 1), c)), -k)
    mirrored = dividend.times(-1).offset(c - 1)
    yield rest.plus(terms.quotient(mirrored, c), -k)
    if any(j < 0 for _, j in dividend.terms):
        natural = form([(atom, j % c) for atom, j in dividend.terms], dividend.constant)
        yield rest.plus(divided(dividend.plus(natural, -1), c).plus(terms.quotient(natural, c)), k)


def _of_remainder(terms: Terms, division: Division, k: int, rest: Form) -> Iterator[Form]:
    _, dividend, c = division
    for same, scale, base in (
        (dividend, k, rest),
        (dividend.times(-1).offset(-1), -k, rest.offset(k * (c - 1))),
    ):
        for least in (0, -(c // 2), 1 - c):
            residues = form([(atom, (j - least) % c + least) for atom, j in same.terms], same.constant % c)
            yield base.plus(terms.verbatim(Division(True, residues, c)), scale)
    yield rest.plus(dividend.plus(terms.quotient(dividend, c), -c), k)


def _divided_arms(terms: Terms, division: Division, k: int, rest: Form) -> Iterator[Form]:
    """Dividing keeps order, so it can be done in the arms of a min or max. Anything can in a select's."""
    is_remainder, dividend, c = division
    divide = terms.remainder if is_remainder else terms.quotient
    for atom, j in dividend.terms:
        if (branch := terms.branches.get(atom)) and (branch.name == "select" or not is_remainder):
            name, first, second, condition = branch.mapped(j, dividend.plus(single(atom), -j))
            yield rest.plus(terms.branch(Branch(name, divide(first, c), divide(second, c), condition)), k)


def _groupings(terms: Terms, branch: Branch) -> list[Branch]:
    """The branch, and for min(min(a, b), c) the two other ways to pair the three."""
    found = [branch]
    for nested, other in ((branch.first, branch.second), (branch.second, branch.first)):
        for atom, k in nested.terms if branch.condition is None else ():
            inner = terms.branches.get(atom)
            if inner and (inner := inner.mapped(k, nested.plus(single(atom), -k))).name == branch.name:
                for alone, paired in ((inner.first, inner.second), (inner.second, inner.first)):
                    with suppress(TooWide):
                        pair = terms.branch(Branch(branch.name, paired, other))
                        found.append(Branch(branch.name, alone, pair))
    return found


def _pushed_in(terms: Terms, branch: Branch, k: int, rest: Form) -> Iterator[Form]:
    for scale in dict.fromkeys((1, -1, k)):
        outer = k // scale
        for part in _movable_parts(terms, rest, outer, branch.first, branch.second):
            yield rest.plus(part, -1).plus(terms.branch(branch.mapped(scale, divided(part, outer))), outer)


def shared_part(a: Form, b: Form) -> Form:
    return form(set(a.terms) & set(b.terms))


def _pulled_out(terms: Terms, branch: Branch, k: int, rest: Form) -> Iterator[Form]:
    first, second = branch.first, branch.second
    common = shared_part(first, second)
    parts = [common.offset(constant) for constant in (0, first.constant, second.constant)]
    if {atom for atom, _ in first.terms} & {atom for atom, _ in second.terms + rest.terms}:
        parts += [first, Form(first.terms)]
    if {atom for atom, _ in second.terms} & {atom for atom, _ in first.terms + rest.terms}:
        parts += [second, Form(second.terms)]
    for part in dict.fromkeys(parts):
        name, a, b, condition = branch.mapped(1, part.times(-1))
        factor = math.gcd(a.constant, b.constant, *[j for _, j in a.terms + b.terms]) or 1
        if all(j < 0 for _, j in a.terms + b.terms):
            name, factor = OPPOSITE[name], -factor
        inner = terms.branch(Branch(name, divided(a, factor), divided(b, factor), condition))
        yield rest.plus(part.plus(inner, factor), k)


def _hoisted_division(terms: Terms, branch: Branch, k: int, rest: Form) -> Iterator[Form]:
    arms = branch.first, branch.second
    divisions = [terms.divisions[atom] for arm in arms for atom, _ in arm.terms if atom in terms.divisions]
    for c in dict.fromkeys(division.divisor for division in divisions if not division.is_remainder):
        first, second = (_as_dividend(terms, arm, c) for arm in arms)
        inner = terms.branch(branch._replace(first=first, second=second))
        yield rest.plus(terms.verbatim(Division(False, inner, c)), k)


def _as_dividend(terms: Terms, sum_: Form, c: int) -> Form:
    """A form that gives this one when it is divided by c."""
    for atom, k in sum_.terms:
        division = terms.divisions.get(atom)
        if division and not division.is_remainder and division.divisor == c and abs(k) == 1:
            dividend = division.dividend if k > 0 else division.dividend.times(-1).offset(c - 1)
            return dividend.plus(sum_.plus(single(atom), -k), c)
    return sum_.times(c)


def _joined(terms: Terms, a: Branch, b: Branch) -> Iterator[Form]:
    """The sum of two branches that turn on the same thing."""
    if a.condition is not None or b.condition is not None:
        if a.condition is b.condition:
            yield terms.branch(a._replace(first=a.first.plus(b.first), second=a.second.plus(b.second)))
        return
    if a.name == b.name:
        return
    low, high = (a, b) if a.name == "min" else (b, a)
    for p, q in ((low.first, low.second), (low.second, low.first)):
        for r, s in ((high.first, high.second), (high.second, high.first)):
            # With d = p - q and r - s = d + e, the sum is q + s + min(d, 0) + max(d + e, 0).
            d = p.plus(q, -1)
            if (shift := r.plus(s, -1).plus(d, -1)).terms:
                continue
            e, base = shift.constant, q.plus(s)
            floor = terms.branch(Branch("max", d.offset(0), Form((), min(-e, 0))))
            clamped = terms.branch(Branch("min", floor, Form((), max(-e, 0))))
            yield base.plus(d).offset(e).plus(clamped, 1) if e > 0 else base.plus(d).plus(clamped, -1)
