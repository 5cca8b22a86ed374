"""Other ways to compute a program's sums, with partial sums shared between them.

Associativity and distributivity in the raw blow an e-graph up. Instead each sum is read as a linear form, a
few good plans are written for it, and all expressions with the same form are declared equal.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from saturate.algebra.sums import subnormal
from saturate.algebra.sums.forms import Form, Forms, form
from saturate.algebra.sums.plans import Sum, Term, plans
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import u32
from saturate.machine.targets.model import Machine
from saturate.rules.greedy import Step
from saturate.system.deadline import checkpoint

REASON = "linear_sum"
FLOAT_REASON = "subnormal_arithmetic"
NEIGHBOURS = 12
"""How many other sums over the same atom a sum is compared with."""


class Sums:
    def __init__(self, machine: Machine, breadth: int) -> None:
        """`breadth` is how many ways of sharing to offer for each sum."""
        self.forms = Forms()
        self._machine, self._breadth = machine, breadth
        self._first: dict[Form, Expr] = {}
        self._steps: list[Step] = []
        self._by_atom: dict[int, list[Form]] = defaultdict(list)
        self._planned: set[Form] = set()
        self._pending: list[Form] = []

    def alternatives(self, roots: Sequence[Expr]) -> list[Step]:
        goals, shared = self._goals(roots)
        # Sums that differ by a constant are one sum and some adds.
        families: dict[Form, list[Form]] = defaultdict(list)
        for goal in goals:
            families[Form(goal.terms)].append(goal)
        heads = [members[0] for members in families.values()]
        for part in [*heads, *shared] if self._breadth else ():
            self._offer(part)
        common = [part for head in heads for part in self._common_parts(head)]
        for part in dict.fromkeys(common):
            self._offer(part)

        for variable_part, members in families.items():
            self._plan(members[0])
            if len(members) > 1:
                self._plan(variable_part)
            for member in members[1:]:
                for base in dict.fromkeys([members[0], variable_part]):
                    if base != member:
                        self._state(
                            member, build("add", u32, self._expr(base), member.constant - base.constant)
                        )
        for goal in goals:
            if expanded := self._without_remainders(goal):
                self._plan(expanded, self._expr(goal))
        while self._pending:
            self._plan(self._pending.pop())
        if self._machine.subnormal_integers:
            self._float_quotients(roots)
        return self._steps

    def _read(self, roots: Sequence[Expr]) -> None:
        """Reads new expressions, and equates those whose form was seen before."""
        for node in postorder(roots, self.forms.of):
            if node.type.signless is not u32:
                self.forms.of[node] = Form()
            elif (first := self._first.setdefault(self.forms.read(node), node)) is not node:
                self._steps.append(Step(REASON, first, node))

    def _is_sum(self, node: Expr) -> bool:
        terms = self.forms.of[node].terms
        return bool(node.args and terms) and self.forms.atoms[terms[0][0]].expr is not node

    def _goals(self, roots: Sequence[Expr]) -> tuple[list[Form], list[Form]]:
        """The sums that something other than a sum needs, and those that may be worth keeping whole."""
        self._read(roots)
        needed, uses = dict.fromkeys(roots), Counter[Expr]()
        for node in postorder(roots):
            uses.update(node.args)
            if not self._is_sum(node):
                needed |= dict.fromkeys(node.args)
        goals = dict.fromkeys(self.forms.of[node] for node in needed if self._is_sum(node))
        # An `or` of disjoint fields is a sum too, but often one instruction, such as a rotate.
        whole = (node for node, count in uses.items() if count > 1 or node.op.name == "or")
        shared = [self.forms.of[node] for node in whole if self._is_sum(node)]
        return list(goals), [part for part in shared if part not in goals]

    def _expr(self, sum_: Form) -> Expr:
        if sum_ not in self._first:
            self._read([self.forms.write(sum_, u32)])
        return self._first[sum_]

    def _state(self, sum_: Form, expr: Expr, goal: Expr | None = None) -> None:
        goal = self._expr(sum_) if goal is None else goal
        self._read([expr])
        if self.forms.of[expr] != self.forms.of[goal]:
            self._steps.append(Step(FLOAT_REASON if self.forms.of[expr] != sum_ else REASON, goal, expr))

    # Sharing

    def _offer(self, part: Form) -> None:
        for atom, _ in part.terms:
            if part not in self._by_atom[atom][-NEIGHBOURS:]:
                self._by_atom[atom].append(part)

    def _neighbours(self, sum_: Form) -> list[Form]:
        found: dict[Form, None] = {}
        for atom, _ in sum_.terms:
            others = self._by_atom[atom]
            found |= dict.fromkeys(
                others if len(others) <= 2 * NEIGHBOURS else others[:NEIGHBOURS] + others[-NEIGHBOURS:]
            )
        return [other for other in found if other.terms != sum_.terms]

    def _common_parts(self, sum_: Form) -> Iterator[Form]:
        """The sets of terms that stand in the same proportion here and in another sum."""
        checkpoint()
        mine = dict(sum_.terms)
        for other in self._neighbours(sum_):
            by_ratio: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
            for atom, k in other.terms:
                if atom in mine:
                    common = math.gcd(k, mine[atom]) * (1 if k > 0 else -1)
                    by_ratio[k // common, mine[atom] // common].append((atom, k))
            for ratio, terms in by_ratio.items():
                if len(terms) > 1:
                    factor = math.gcd(*(k for _, k in terms)) * (
                        1 if min(terms, key=lambda t: abs(t[1]))[1] > 0 else -1
                    )
                    yield form((atom, k // factor) for atom, k in terms)
                    if ratio == (1, 1) and factor != 1:
                        yield form(terms)

    def _substitutions(self, sum_: Form) -> list[tuple[float, Form, int, Form]]:
        """Ways to write the sum as a multiple of a known one and a rest, the shortest first."""
        mine, found = dict(sum_.terms), []
        for part in self._neighbours(sum_):
            for scale in {mine[atom] // k for atom, k in part.terms if atom in mine and not mine[atom] % k}:
                rest = sum_.plus(part, -scale).wrapped(u32)
                saving = self._length(sum_) - self._length(rest) - self._price(scale)
                if saving > 0:
                    found.append((-saving, part, scale, rest))
        return sorted(found)

    def _price(self, k: int) -> float:
        is_free_shift = abs(k).bit_count() == 1 and abs(k) <= 1 << self._machine.shift_add
        return 1 if abs(k) == 1 else 1.1 if is_free_shift or not self._machine.shift_add else 1.6

    def _length(self, sum_: Form) -> float:
        return sum(self._price(k) for _, k in sum_.terms) + 0.8 * bool(sum_.constant)

    def _plan(self, sum_: Form, goal: Expr | None = None) -> None:
        if sum_ in self._planned or not sum_.terms:
            return
        checkpoint()
        self._planned.add(sum_)
        goal = self._expr(sum_) if goal is None else goal
        ways: list[tuple[list[tuple[Form, int]], Form]] = [([], sum_)]
        for _, part, scale, rest in islice(self._substitutions(sum_), self._breadth):
            parts = [(part, scale)]
            while further := self._substitutions(rest):
                _, part, scale, rest = further[0]
                parts.append((part, scale))
            ways.append((parts, rest))
        for parts, rest in ways:
            terms: list[Term] = [(self._expr(part), scale) for part, scale in parts]
            terms += [(self.forms.atoms[atom].expr, k) for atom, k in rest.terms]
            for expr in plans(
                Sum(terms, rest.constant, bits_known(goal)[:2]), self._machine, self._breadth > 1
            ):
                self._state(sum_, expr, goal)
            self._pending += [part for part, _ in parts]

    def _without_remainders(self, sum_: Form) -> Form | None:
        """The sum with each x % c as x - c * (x // c), where terms merge enough to pay for that."""
        expanded, count = sum_, 0
        for atom, k in sum_.terms:
            expr = self.forms.atoms[atom].expr
            if expr.op.name == "mod" and (c := expr.args[1].bits):
                quotient = build("floordiv", expr.op.operands[0], *expr.args)
            elif (
                expr.op.name == "and"
                and (mask := expr.args[1].bits)
                and mask & mask + 1 == 0
                and mask < u32.max
            ):
                c, quotient = mask + 1, build("shr", u32, expr.args[0], mask.bit_length())
            else:
                continue
            if quotient in self.forms.of:
                definition = self.forms.of[expr.args[0]].plus(self.forms.of[quotient], -c)
                candidate = expanded.plus(Form(((atom, k),)), -1).plus(definition, k).wrapped(u32)
                if len(candidate.terms) <= len(expanded.terms) + (expr.op.name == "mod"):
                    expanded, count = candidate, count + 1
        return expanded if count and len(expanded.terms) < len(sum_.terms) + count else None

    def _float_quotients(self, roots: Sequence[Expr]) -> None:
        for node in postorder(roots):
            if (
                node.op.name in ("floordiv", "shr")
                and node.type.signless is u32
                and (bits := node.args[1].bits)
            ):
                dividend, c = node.args[0], 1 << bits % 32 if node.op.name == "shr" else bits
                if bits_known(dividend).signed_low < 0 or c >= subnormal.MANTISSA or c == 1 << 16:
                    continue
                ways = [(dividend, 1, 0)]
                sum_ = self.forms.of[dividend]
                if (
                    self._is_sum(dividend)
                    and len(sum_.terms) == 1
                    and self.forms.interval(sum_)[1] <= u32.signed.max
                ):
                    ways.append((self.forms.atoms[sum_.terms[0][0]].expr, sum_.terms[0][1], sum_.constant))
                self._steps += [
                    Step(FLOAT_REASON, node, q) for way in ways for q in subnormal.quotients(*way, c)
                ]
