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
    """Bounds on one unknown are kept apart, and settle most other rows without any elimination."""
    tightest: dict[tuple[tuple[int, int], ...], int] = {}
    lows, highs = dict[int, int](), dict[int, int]()
    while True:
        for row in new:
            if not row.terms:
                if row.constant < 0:
                    return True
                continue
            factor = math.gcd(*[k for _, k in row.terms])
            terms, constant = row if factor == 1 else divided(row, factor)
            if terms[1:]:
                tightest[terms] = min(constant, tightest.get(terms, constant))
                continue
            [(atom, k)] = terms
            if k > 0:
                lows[atom] = max(-constant, lows.get(atom, -constant))
            else:
                highs[atom] = min(constant, highs.get(atom, constant))
            if lows.get(atom, -math.inf) > highs.get(atom, math.inf):
                return True
        bounds: dict[int, tuple[list[tuple[int, Form]], list[tuple[int, Form]]]] = {}
        for terms, constant in list(tightest.items()):
            if _least(terms, constant, lows, highs) >= 0:
                del tightest[terms]
                continue
            row = Form(terms, constant)
            for atom, k in terms:
                bounds.setdefault(atom, ([], []))[k < 0].append((abs(k), row))
        if not 0 < len(tightest) <= MAX_ROWS:
            return False
        atom, (lower, upper) = min(bounds.items(), key=lambda entry: _difficulty(entry[1]))
        for _, row in lower + upper:
            del tightest[row.terms]
        lower += [(1, single(atom).offset(-lows.pop(atom)))] if atom in lows else []
        upper += [(1, single(atom, -1).offset(highs.pop(atom)))] if atom in highs else []
        if len(lower) * len(upper) > MAX_ROWS:
            return False
        new = [low.times(k).plus(high, j) for j, low in lower for k, high in upper]


def _least(terms: Iterable[tuple[int, int]], total: int, lows: dict[int, int], highs: dict[int, int]) -> int:
    """What a row is at least within the bounds, or -1 if one is missing."""
    for atom, k in terms:
        if (bound := (lows if k > 0 else highs).get(atom)) is None:
            return -1
        total += k * bound
    return total


def _difficulty(sides: tuple[list[tuple[int, Form]], list[tuple[int, Form]]]) -> tuple[bool, int]:
    """Elimination loses nothing over the integers if one side's coefficients are all 1."""
    return all(any(k > 1 for k, _ in side) for side in sides), (len(sides[0]) + 1) * (len(sides[1]) + 1)
