"""The computed rewrites that plan how a machine adds up each sum."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.sums import subnormal
from saturate.algebra.sums.forms import Form, Forms
from saturate.algebra.sums.plans import Sum, Term, float_plans, integer_plans
from saturate.algebra.sums.sharing import Parts
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import u32
from saturate.system.deadline import checkpoint


class Grouping(NamedTuple):
    """An expression, and its value as a sum of atoms and shared partial sums."""

    goal: Expr
    sum: Sum


class Planner:
    """Reads the sums of words in a run, and works out which terms and partial sums each could be made of."""

    def __init__(self, context: Context) -> None:
        self.forms = Forms(class_of=context.class_of)
        self.groupings: list[Grouping] = []
        self.sums: set[Expr] = set()
        """The nodes that are more than an atom or a constant."""
        self._context, self._parts = context, Parts(context.prices)
        self._first: dict[Form, Expr] = {}
        self._equalities: list[Equality] = []
        self._visited: set[Expr] = set()
        self._families: dict[Form, list[Form]] = defaultdict(list)
        """Sums that differ only by a constant, by their other terms. They are one sum and some adds."""
        self._grouped: set[Form] = set()
        self._pending: list[Form] = []

    def take_equalities(self) -> list[Equality]:
        """Those between expressions of one form that have turned up since the last call."""
        found, self._equalities = self._equalities, []
        return found

    def visit(self, roots: Sequence[Expr]) -> None:
        """Adds the groupings of the sums below the roots that have none yet."""
        goals, shared = self._goals(roots)
        heads = []
        for goal in goals:
            members = self._families[Form(goal.terms)]
            heads += [] if members else [goal]
            members.append(goal)
        for part in [*heads, *shared] if self._context.breadth else ():
            self._parts.add(part)
        for part in dict.fromkeys([part for head in heads for part in self._parts.common(head)]):
            self._parts.add(part)
        for goal in goals:
            variable_part = Form(goal.terms)
            head = self._families[variable_part][0]
            self._group(head)
            for base in dict.fromkeys([head, variable_part]) if goal != head else ():
                self._group(base)
                if base != goal:
                    self.state(
                        self._expr(goal), build("add", u32, self._expr(base), goal.constant - base.constant)
                    )
        for goal in goals:
            if expanded := self._without_remainders(goal):
                self._group(expanded, self._expr(goal))
        while self._pending:
            self._group(self._pending.pop())

    def state(self, goal: Expr, plan: Expr) -> None:
        """Notes that the two are equal, and so is each part of the plan to what else has its form."""
        self._read([plan])
        if self.forms.of[plan] != self.forms.of[goal]:
            self._equalities.append((goal, plan))

    def _read(self, roots: Sequence[Expr], are_given: bool = False) -> None:
        """An equality starts from what was given, and leads to what was planned: explanations follow it."""
        forms = self.forms
        for node in postorder(roots, forms.of):
            if node.type.signless is not u32:
                forms.of[node] = Form()
                continue
            linear = forms.linear(node)
            forms.of[node] = linear or forms.atom(node)
            if linear and linear.terms:
                self.sums.add(node)
            if (first := self._first.setdefault(forms.of[node], node)) is not node:
                self._equalities.append((node, first) if are_given else (first, node))

    def _goals(self, roots: Sequence[Expr]) -> tuple[list[Form], list[Form]]:
        """The forms of the new sums: first those that must be computed, then those that may be worth it.

        In `(a + b + c) // 3`, the division needs `a + b + c`. Nothing needs `a + b`, but if it has another
        user too, it is a candidate for sharing.
        """
        self._read(roots, are_given=True)
        needed, uses = dict.fromkeys(roots), Counter[Expr]()
        for node in (nodes := postorder(roots, self._visited)):
            uses.update(node.args)
            if node not in self.sums:
                needed |= dict.fromkeys(node.args)
        self._visited.update(nodes)
        wanted = dict.fromkeys(self.forms.of[node] for node in needed if node in self.sums)
        goals = [goal for goal in wanted if goal not in self._families.get(Form(goal.terms), ())]
        # An `or` of disjoint fields is a sum too, but often one instruction, such as a rotate.
        whole = (node for node, count in uses.items() if count > 1 or node.op.name == "or")
        shared = [self.forms.of[node] for node in whole if node in self.sums]
        return goals, [part for part in shared if part not in wanted]

    def _expr(self, sum_: Form) -> Expr:
        if sum_ not in self._first:
            self._read([written := self.forms.write(sum_, u32)])
            self._first.setdefault(sum_, written)
        return self._first[sum_]

    def _group(self, sum_: Form, goal: Expr | None = None) -> None:
        """One grouping from atoms alone, and up to `breadth` that start from a shared part."""
        if sum_ in self._grouped or not sum_.terms:
            return
        checkpoint()
        self._grouped.add(sum_)
        goal = self._expr(sum_) if goal is None else goal
        ways: list[tuple[list[tuple[Form, int]], Form]] = [([], sum_)]
        for _, part, scale, rest in self._parts.substitutions(sum_, u32)[: self._context.breadth]:
            parts = [(part, scale)]
            while further := self._parts.substitutions(rest, u32):
                _, part, scale, rest = further[0]
                parts.append((part, scale))
            ways.append((parts, rest))
        ways += [([(part, 1)], sum_.plus(part, -1)) for part in self._outer_parts(sum_)]
        for parts, rest in ways:
            terms: list[Term] = [(self._expr(part), scale) for part, scale in parts]
            terms += [(self.forms.atoms[atom].expr, k) for atom, k in rest.terms]
            terms.sort(key=lambda term: (abs(term[1]), term[1] < 0))
            self.groupings.append(Grouping(goal, Sum(terms, rest.constant, bits_known(goal)[:2])))
            self._pending += [part for part, _ in parts]

    def _outer_parts(self, sum_: Form) -> Iterator[Form]:
        """The terms below the sum's highest level, which can be added up outside the loop or the lane."""
        levels = {atom: self._context.level(self.forms.atoms[atom].expr) for atom, _ in sum_.terms}
        highest = max(levels.values())
        uniform = tuple(term for term in sum_.terms if not levels[term[0]] % 1)
        outer = tuple(term for term in sum_.terms if levels[term[0]] < highest // 1)
        for terms in dict.fromkeys([outer, uniform]):
            if 0 < len(terms) < len(sum_.terms):
                yield Form(terms, sum_.constant)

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
                and (mask & (mask + 1)) == 0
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


class _FromGroupings(Computed):
    needs_machine = is_final = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._planner, self._planned = context.shared(Planner), 0

    def _plans(self, sum_: Sum) -> Iterator[Expr]:
        raise NotImplementedError

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        planner = self._planner
        planner.visit(roots)
        yield from planner.take_equalities()
        for goal, sum_ in planner.groupings[self._planned :]:
            self._planned += 1
            for plan in self._plans(sum_):
                planner.state(goal, plan)
            yield from planner.take_equalities()


class LinearSum(_FromGroupings):
    """Multiply-add and shift-add plans for each sum, with partial sums shared between sums."""

    name = "linear_sum"
    example = "def f(a: u32, b: u32, c: u32): return a * 45 + b * 9 + c + 1, (b + a * 5) * 9 + c + 2"

    def _plans(self, sum_: Sum) -> Iterator[Expr]:
        return integer_plans(sum_, self.context.prices, self.context.breadth > 1)


class SubnormalArithmetic(_FromGroupings):
    """Small multiplies and divisions as one fma each, if the target sets `subnormal_integers`."""

    name = "subnormal_arithmetic"
    example = "def f(i: u32[0, 999], j: u32[0, 20]): return i // 10, j * 45 + 3"

    def _plans(self, sum_: Sum) -> Iterator[Expr]:
        return float_plans(sum_, self.context.prices.shift_add)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        if self.context.prices.subnormal_integers:
            yield from super().equalities(roots)
            for node in self.unseen(roots):
                if node.op.name in ("floordiv", "shr") and node.type.signless is u32 and node.args[1].bits:
                    yield from ((node, quotient) for quotient in self._quotients(node))

    def _quotients(self, node: Expr) -> Iterator[Expr]:
        dividend, bits, forms = node.args[0], node.args[1].bits or 0, self._planner.forms
        divisor = 1 << (bits % 32) if node.op.name == "shr" else bits
        is_free = divisor == 1 << 16  # the high half of a register
        if bits_known(dividend).signed_low < 0 or divisor >= subnormal.MANTISSA or is_free:
            return
        yield from subnormal.quotients(dividend, 1, 0, divisor)
        sum_ = forms.of[dividend]
        if (
            dividend in self._planner.sums
            and len(sum_.terms) == 1
            and forms.interval(sum_)[1] <= u32.signed.max
        ):
            [(atom, scale)] = sum_.terms
            yield from subnormal.quotients(forms.atoms[atom].expr, scale, sum_.constant, divisor)
