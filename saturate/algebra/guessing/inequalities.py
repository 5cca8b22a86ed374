"""Whether linear constraints have no integer solution: Fourier-Motzkin elimination, rounding as it goes."""

import math
from collections.abc import Iterable

from saturate.algebra.sums.forms import Form, divided, single

MAX_ROWS = 80
"""Elimination can square the number of inequalities. Past this many, the answer is "not known"."""


def are_contradictory(zeros: Iterable[Form], naturals: Iterable[Form]) -> bool:
    """True only if no integers make every one of `zeros` 0 and every one of `naturals` at least 0."""
    equations, rows = list(zeros), list(naturals)
    while equations:
        equation = equations.pop()
        factor = math.gcd(*[k for _, k in equation.terms])
        if equation.constant % factor if factor else equation.constant:
            return True
        if factor:
            equation = divided(equation, factor)
            unknown, k = min(equation.terms, key=lambda term: abs(term[1]))
            # With k = 1 or -1 this eliminates the unknown. Otherwise it is a step of Euclid's algorithm.
            change = divided(equation, k)
            if abs(k) > 1:
                change = change.plus(single(unknown), -1)
                equations.append(equation)
            equations = [_substituted(row, unknown, change) for row in equations]
            rows = [_substituted(row, unknown, change) for row in rows]
    return _eliminate(rows)


def _substituted(row: Form, unknown: int, change: Form) -> Form:
    """The row with `unknown - change` in place of the unknown."""
    for atom, k in row.terms:
        if atom == unknown:
            return row.plus(change, -k)
    return row


def _eliminate(new: list[Form]) -> bool:
    tightest: dict[tuple[tuple[int, int], ...], int] = {}
    while True:
        for row in new:
            if row.terms:
                factor = math.gcd(*[k for _, k in row.terms])
                terms, constant = row if factor == 1 else divided(row, factor)
                tightest[terms] = min(constant, tightest.get(terms, constant))
            elif row.constant < 0:
                return True
        if not 0 < len(tightest) <= MAX_ROWS:
            return False
        bounds: dict[int, tuple[list[tuple[int, Form]], list[tuple[int, Form]]]] = {}
        for terms, constant in tightest.items():
            row = Form(terms, constant)
            for atom, k in terms:
                bounds.setdefault(atom, ([], []))[k < 0].append((abs(k), row))
        lower, upper = min(bounds.values(), key=_difficulty)
        if len(lower) * len(upper) > MAX_ROWS:
            return False
        for _, row in lower + upper:
            del tightest[row.terms]
        new = [low.times(k).plus(high, j) for j, low in lower for k, high in upper]


def _difficulty(sides: tuple[list[tuple[int, Form]], list[tuple[int, Form]]]) -> tuple[bool, int]:
    """Elimination loses nothing over the integers if one side's coefficients are all 1."""
    return all(any(k > 1 for k, _ in side) for side in sides), len(sides[0]) * len(sides[1])
