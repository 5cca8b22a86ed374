"""Proves two expressions equal, by showing that each way for them to differ is contradictory.

It knows linear arithmetic, division by constants, min, max, select and logic. Anything else is an unknown
function. Leaving a fact out only makes a proof fail, so every limit here is safe.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from saturate.algebra.guessing.inequalities import are_contradictory
from saturate.algebra.sums.forms import Form, single
from saturate.algebra.sums.terms import Terms
from saturate.ir.expr import Expr
from saturate.ir.types import bool_

MAX_FACTS = 120
"""How many claims one case may unfold, nearest first."""
MAX_ATOMS = 14
"""Atoms that a case meets after this many are known only by their ranges."""
MAX_WORK = 250
"""For one proof. A unit is a case with a few atoms."""


@dataclass(frozen=True, eq=False)
class Holds:
    condition: Expr
    truth: bool = True


@dataclass(frozen=True, eq=False)
class Differ:
    a: Expr
    b: Expr


@dataclass(frozen=True)
class Sign:
    """A form is at least zero, or is zero."""

    sum: Form
    is_zero: bool = False


@dataclass(frozen=True)
class Either:
    cases: list[list[Claim]]


type Claim = Holds | Differ | Sign | Either


@dataclass
class Scenario:
    zeros: list[Form] = field(default_factory=list)
    naturals: list[Form] = field(default_factory=list)
    truths: dict[Expr, bool] = field(default_factory=dict)
    atoms: set[int] = field(default_factory=set)
    splits: list[Either] = field(default_factory=list)
    facts: int = 0

    def copy(self) -> Scenario:
        return Scenario(
            self.zeros[:], self.naturals[:], {**self.truths}, {*self.atoms}, self.splits[:], self.facts
        )


class LinearSolver:
    def __init__(self, terms: Terms, work: int) -> None:
        self.terms = terms
        self.work_left = work
        """For all proofs together. Work is counted, so that results repeat."""
        self._quotients: dict[tuple[Form, int], Form] = {}

    def are_equal(self, a: Expr, b: Expr) -> bool:
        """True only if they are equal for all inputs within range."""
        waiting: list[tuple[Scenario, list[Claim]]] = [(Scenario(), [Differ(a, b)])]
        reserve = max(self.work_left - MAX_WORK, 0)
        while self.work_left > reserve:
            case, claims = waiting.pop()
            known = len(case.zeros), len(case.naturals)
            is_possible = self._assume(case, claims)
            self.work_left -= 1 + len(case.atoms) ** 2 // 20
            if is_possible and (
                known == (len(case.zeros), len(case.naturals))
                or not are_contradictory(case.zeros, case.naturals)
            ):
                if not case.splits:
                    return False
                split = case.splits.pop(0)
                waiting += [(case.copy(), claims) for claims in split.cases]
            if not waiting:
                return True
        return False

    def _assume(self, case: Scenario, claims: Iterable[Claim]) -> bool:
        """Adds claims and what follows from them. False if that is plainly impossible."""
        queue = deque(claims)
        while queue and case.facts < MAX_FACTS:
            case.facts += 1
            match queue.popleft():
                case Either([only]):
                    queue += only
                case Either() as split:
                    case.splits.append(split)
                case Differ(a, b):
                    if a is b:
                        return False
                    queue += self._difference(a, b)
                case Holds(condition, truth):
                    known = case.truths.get(condition, condition.bits)
                    if known is None:
                        case.truths[condition] = truth
                        queue += self._meaning(condition, truth)
                    elif known != truth:
                        return False
                case Sign(sum_, is_zero):
                    (case.zeros if is_zero else case.naturals).append(sum_)
                    for atom, _ in sum_.terms:
                        if atom >= 0 and atom not in case.atoms:
                            case.atoms.add(atom)
                            _, low, high = self.terms.atoms[atom]
                            case.naturals += [single(atom).offset(-low), single(atom, -1).offset(high)]
                            queue += self._definition(atom) if len(case.atoms) <= MAX_ATOMS else []
        return True

    def _difference(self, a: Expr, b: Expr) -> list[Claim]:
        claims: list[Claim] = []
        if a.op is b.op and a.op.name == "select" and a.args[0] is b.args[0]:
            return [_by(a.args[0], Differ(a.args[1], b.args[1]), Differ(a.args[2], b.args[2]))]
        if a.op is b.op and a.args:
            pairs = zip(a.args, b.args, strict=True)
            claims.append(Either([[Differ(x, y)] for x, y in pairs if x is not y]))
        if a.type is bool_:
            claims.append(_by(a, Holds(b, False), Holds(b)))
        elif a.type.is_integer:
            claims.append(_nonzero(self._gap(a, b)))
        elif a.op.name == "select":
            claims.append(_by(a.args[0], Differ(a.args[1], b), Differ(a.args[2], b)))
        return claims

    def _gap(self, a: Expr, b: Expr) -> Form:
        """A form that is zero just where two integers have the same bits."""
        self.terms.focus(b)
        type_ = self.terms.focus(a)
        gap = self.terms.of[a].plus(self.terms.of[b], -1).wrapped(type_)
        if max(map(abs, self.terms.interval(gap))) <= type_.mask:
            return gap
        return self.terms.exact(a, type_).plus(self.terms.exact(b, type_), -1)

    def _meaning(self, node: Expr, truth: bool) -> list[Claim]:
        name, args = node.op.name, node.args
        if name == "not":
            return [Holds(args[0], not truth)]
        if name in ("and", "or"):
            parts: list[Claim] = [Holds(arg, truth) for arg in args]
            return parts if truth == (name == "and") else [Either([[part] for part in parts])]
        if name == "select":
            return [_by(args[0], Holds(args[1], truth), Holds(args[2], truth))]
        if name in ("xor", "ne", "eq") and args[0].type is bool_:
            same = truth == (name == "eq")
            return [_by(args[0], Holds(args[1], same), Holds(args[1], not same))]
        if name in ("eq", "ne") and args[0].type.is_integer:
            gap = self._gap(*args)
            return [Sign(gap, True) if truth == (name == "eq") else _nonzero(gap)]
        if name in ("lt", "le") and args[0].type.is_integer:
            type_ = self.terms.focus(node)
            left, right = (self.terms.exact(arg, type_) for arg in args)
            room = right.plus(left, -1).offset(-(name == "lt"))
            return [Sign(room if truth else room.times(-1).offset(-1))]
        return []

    def _definition(self, atom: int) -> list[Claim]:
        terms, value = self.terms, single(atom)
        if division := terms.divisions.get(atom):
            # The quotient and the remainder of a dividend share one unknown, numbered below the atoms.
            is_remainder, dividend, divisor = division
            quotient = self._quotients.setdefault((dividend, divisor), single(~len(self._quotients)))
            remainder = dividend.plus(quotient, -divisor)
            same = Sign(value.plus(remainder if is_remainder else quotient, -1), True)
            return [same, Sign(remainder), Sign(remainder.times(-1).offset(divisor - 1))]
        if branch := terms.branches.get(atom):
            first, second = branch.first.plus(value, -1), branch.second.plus(value, -1)
            if branch.condition is not None:
                return [_by(branch.condition, Sign(first, True), Sign(second, True))]
            sign = 1 if branch.name == "min" else -1
            either = Either([[Sign(first, True)], [Sign(second, True)]])
            return [Sign(first.times(sign)), Sign(second.times(sign)), either]
        node = terms.atoms[atom].expr
        if node.op.name == "cast" and (source := node.op.operands[0]) is bool_:
            return [_by(node.args[0], Sign(value.offset(-1), True), Sign(value, True))]
        if node.op.name == "cast" and source.is_integer:
            terms.focus(node)
            operand = terms.exact(node.args[0], source)
            ends = *terms.interval(operand), *terms.interval(value)
            if max(ends) - min(ends) <= node.type.mask:  # congruent, and too near to be different
                return [Sign(value.plus(operand, -1), True)]
        return []


def _by(condition: Expr, if_true: Claim, if_false: Claim) -> Either:
    return Either([[Holds(condition), if_true], [Holds(condition, False), if_false]])


def _nonzero(sum_: Form) -> Either:
    return Either([[Sign(sum_.offset(-1))], [Sign(sum_.times(-1).offset(-1))]])
