"""Conditions on one value as sets of intervals, and choices by them as clamps."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import reduce
from itertools import groupby, islice, pairwise, product

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality, Tidy
from saturate.algebra.conditions import joined_by
from saturate.algebra.families.pieces import Functions, Piecewise, Stretch
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.numerics import bits_of
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import build, convert, number
from saturate.ir.types import DType, bool_, f64, i32, u32, u64
from saturate.system.deadline import checkpoint

MOST_OFFERS, MOST_CHANGES, MOST_SELECTS = 3, 6, 4


def _size(node: Expr, subject: Expr) -> int:
    return sum(bool(x.args) for x in postorder([node], {subject}))


def _is_worth_a_look(node: Expr) -> bool:
    return bool(node.args) and (node.args[0].type is f64 or any(x.args for x in node.args))


class IntervalSet(Computed):
    """Tests of one value as one test, through any arithmetic that keeps order; choices by them as clamps."""

    name, needs_machine, reads_offers = "interval_set", True, False
    example = (
        "def f(x: u32, a: f32): return (x + 1 < x) | (x + 1 < 10), (a * 2.0 < 6.0) & (-3.0 < a), "
        "select(x < 1, 1.0, select(255 < x, 255.0, f32(x)))"
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._functions = Functions()

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in self.unseen(roots):
            if (node.type is bool_ or node.op.name in ("select", "min", "max")) and _is_worth_a_look(node):
                checkpoint()
                yield from ((node, simpler) for simpler in islice(self._simpler(node), MOST_OFFERS))

    def _simpler(self, node: Expr) -> Iterator[Expr]:
        function = self._functions.of(node)
        if function.subject is node:
            yield from self._regrouped(node) if node.op.name in ("and", "or") else ()
            yield from self._by_thresholds(node) if node.op.name == "select" else ()
        elif (size := _size(node, function.subject) + MOST_CHANGES * (function.subject.type is f64)) > 1:
            forms = _tests(function, node) if node.type is bool_ else self._choices(function, node)
            yield from (x for x in forms if x is not node and _size(x, function.subject) <= size)

    def _regrouped(self, node: Expr) -> Iterator[Expr]:
        """A chain of conditions, with those on the same value merged."""

        def chain(tests: Sequence[Expr]) -> Expr:
            return reduce(lambda a, b: build(node.op.name, bool_, a, b), tests)

        groups, tests = defaultdict[Expr, list[Expr]](list), joined_by(node.op.name, node)
        for test in tests:
            groups[self._functions.of(test).subject].append(test)
        merged = list[Expr]()
        for group in groups.values():
            one = (
                next(self._simpler(chain(group)), None)
                if 1 < len(group) < len(tests) and len(groups) > 1 and self._functions.of(chain(group)).depth
                else None
            )
            merged += group if one is None else [one]
        if len(merged) < len(tests):
            yield chain(merged)

    def _by_thresholds(self, node: Expr) -> Iterator[Expr]:
        """Selects that test one value, among arms that may be anything: as a chain from low to high.

        An arm becomes a constant if it is one wherever it is chosen.
        """
        subject, arms, count = self._functions.of(node.args[0]).subject, dict[Expr, int](), 0

        def numbered(x: Expr) -> Expr:
            nonlocal count
            if (
                x.op.name == "select"
                and count < MOST_SELECTS
                and self._functions.of(x.args[0]).subject is subject
            ):
                count += 1
                return build("select", u32, x.args[0], *map(numbered, x.args[1:]))
            return number(arms.setdefault(x, len(arms)), u32)

        if subject.type is bool_ or (labels := self._functions.of(numbered(node))).subject is not subject:
            return
        values = {
            k: self._constant_on(arm, [x for x in labels.pieces if x.value.bits == k], subject)
            for arm, k in arms.items()
        }
        if constants := {arm: values[k] for arm, k in arms.items() if values[k] is not arm}:
            yield _with_arms(node, constants, count)
        for view in (i32, u32) if subject.type.signless is u32 and count > 1 else ():
            ordered = sorted(labels.pieces, key=lambda piece: view.wrap(piece.low))
            *lower, last = [next(run) for _, run in groupby(reversed(ordered), lambda x: x.value.bits)][::-1]
            if len(lower) <= count:
                chain = values[last.value.bits or 0]
                for piece in reversed(lower):
                    is_below = build("lt", view, subject, piece.high + 1)
                    chain = build("select", node.type, is_below, values[piece.value.bits or 0], chain)
                yield chain

    def _constant_on(self, arm: Expr, pieces: Sequence[Stretch], subject: Expr) -> Expr:
        function = self._functions.of(arm)
        if not arm.args or function.subject is not subject or _reads_bits(arm, subject):
            return arm
        values = {
            function.piece(max(a.low, b.low), min(a.high, b.high), b.value).value
            for a, b in product(pieces, function.pieces)
            if max(a.low, b.low) <= min(a.high, b.high)
        }
        return only if len(values) == 1 and (only := values.pop()).value == only.value is not None else arm

    def _choices(self, function: Piecewise, node: Expr) -> Iterator[Expr]:
        subject, pieces = function.subject, function.pieces
        values = list(dict.fromkeys(piece.value for piece in pieces))
        if not subject.type.is_float and subject.type.bits < 32:
            return
        if subject.type.is_float and _reads_bits(node, subject):
            return  # a float instruction may flush what these bits keep
        if len(values) == 1:
            yield values[0]
        yield from (x for x in _clamps(function, values) if self._functions.of(x).equals(function))
        if len(values) == 2:
            is_first = [x._replace(value=number(x.value is values[0], bool_)) for x in pieces]
            for test in islice(_tests(function._replace(pieces=is_first), node), 1):
                yield build("select", node.type, test, *values)


class EarlyIntervals(IntervalSet):
    """The same for tests of long, short and converted integers, before lowering hides what they say."""

    name = "early_intervals"
    example = "def f(x: i64, y: u32): return div(x, 5) == -1, f64(y) < 2.5, (0 < x) & (x != 1)"

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        nodes = postorder(roots)
        tests = (x for x in nodes if x.type is bool_ and _is_worth_a_look(x))
        if not (offers := {x: single for x in tests if (single := self._as_one_test(x)) is not x}):
            return roots
        uses, kept = Counter(arg for node in nodes for arg in node.args), set(postorder(roots, offers))
        simpler = {}
        for node, test in offers.items():
            subject = self._functions.of(node).subject
            if _size(test, subject) < _freed(node, subject, uses, kept):
                simpler[node] = test
        return tidy(substitute(roots, simpler)) if simpler else roots

    def _as_one_test(self, node: Expr) -> Expr:
        """The node itself if there is none, or if lowering would hide nothing."""
        subject = (function := self._functions.of(node)).subject
        inner = postorder([node], {subject})
        is_hidden = subject.type.is_integer and any(x.type.signless not in (u32, bool_) for x in inner)
        return next(_tests(function, node), node) if is_hidden else node


def _freed(test: Expr, subject: Expr, uses: Counter[Expr], kept: Container[Expr]) -> float:
    """The operators that go with a test. One that tests share counts in part, and a dear one twice."""
    shares, freed = defaultdict[Expr, float](float, {test: 1}), 0.0
    for node in reversed(postorder([test], {subject})):
        if node.args and node not in kept:
            freed += shares[node] * (2 if node.op.name in DIVISIONS or node.type.is_float else 1)
            for arg in node.args:
                shares[arg] += shares[node] / uses[arg]
    return freed


def _with_arms(node: Expr, arms: dict[Expr, Expr], depth: int) -> Expr:
    if node in arms or not depth or node.op.name != "select":
        return arms.get(node, node)
    return build("select", node.type, node.args[0], *(_with_arms(x, arms, depth - 1) for x in node.args[1:]))


def _reads_bits(node: Expr, subject: Expr) -> bool:
    return any(x.op.name == "bitcast" for x in postorder([node], {subject}))


def _changes(pieces: Sequence[Stretch]) -> list[tuple[int, int]]:
    """The last point before each change of value and the first after it. The ends of the range meet."""
    return [(a.high, b.low) for a, b in pairwise([*pieces, pieces[0]]) if a.value is not b.value]


def _tests(function: Piecewise, node: Expr) -> Iterator[Expr]:
    """Single comparisons with that truth. They can change only where it does, so they are tried there."""
    subject, type_, changes = function.subject, function.subject.type.signless, _changes(function.pieces)
    if not changes:
        yield function.pieces[0].value
    if not 0 < len(changes) <= MOST_CHANGES or not (type_.is_float or type_.is_integer):
        return
    if type_ is f64:
        yield from _on_bits(function)
    points = {end for piece in function.pieces for end in piece[:2]}
    if type_.is_float:
        sign, least_normal = 1 << (type_.bits - 1), 1 << type_.format.mantissa_bits
        points |= {least_normal - 1} | {x ^ sign for x in (*points, least_normal - 1)}
        bounds = [
            x for x in dict.fromkeys(x for pair in changes for x in pair) if not 0 < x % sign < least_normal
        ]
        candidates = list(_float_tests(subject, [number(x, type_) for x in bounds]))
    else:
        candidates = list(_word_tests(subject, changes))
    tried = sorted(points)
    truths = np.array(
        [next(x.value.bits for x in function.pieces if point <= x.high) for point in tried], bool
    )
    if type_.is_float and _reads_bits(node, subject):
        tiny = truths[[point % sign < least_normal for point in tried]]
        if tiny.any() != tiny.all():
            return  # a float comparison may take a subnormal for zero
    results = run(candidates, {subject: function.points(tried).view(subject.type.numpy)})
    yield from (x for x, result in zip(candidates, results, strict=True) if (result == truths).all())
    yield from _two_values(function) if type_.is_integer else ()


def _word_tests(x: Expr, changes: Sequence[tuple[int, int]]) -> Iterator[Expr]:
    type_ = x.type.unsigned
    for name, (_, first) in product(("eq", "ne"), changes):
        yield build(name, type_, x, first)
    for view, (last, first) in product((type_, type_.signed), changes):
        yield from (build("lt", view, x, first), build("lt", view, last, x))
    for (_, first), (last, _) in [changes, changes[::-1]] if len(changes) == 2 else ():
        yield build("lt", type_, build("add", type_, x, -first), last - first + 1)


def _on_bits(function: Piecewise) -> Iterator[Expr]:
    """As tests of a double's bits. An integer comparison can take far fewer slots than one of doubles."""
    bits = convert(function.subject, f64, u64, "bitcast")
    for truth in (1, 0):
        runs = [
            list(run) for value, run in groupby(function.pieces, lambda x: x.value.bits) if value == truth
        ]
        spans = [(run[0].low, run[-1].high) for run in runs]
        if len(spans) <= 2:
            tests = [
                build("le", u64, build("add", u64, bits, -low) if low else bits, high - low)
                for low, high in spans
            ]
            either = reduce(lambda a, b: build("or", bool_, a, b), tests)
            yield either if truth else build("not", bool_, either)
            return


def _two_values(function: Piecewise) -> Iterator[Expr]:
    """Two values that differ in one bit are one test with that bit set."""
    for truth, name in ((1, "eq"), (0, "ne")):
        points = [x for x in function.pieces if x.value.bits == truth]
        if len(points) == 2 and all(x.low == x.high for x in points):
            first, second = points[0].low, points[1].low
            if (bit := first ^ second).bit_count() == 1:
                type_ = function.subject.type.unsigned
                yield build(name, type_, build("or", type_, function.subject, bit), second)


def _float_tests(x: Expr, bounds: Sequence[Expr]) -> Iterator[Expr]:
    type_, numbers = x.type, [bound for bound in bounds if bound.value == bound.value]
    tests = [build(name, type_, x, x) for name in ("eq", "ne")]
    for side, bound in product((x, build("abs", type_, x)), numbers):
        tests += [build(name, type_, side, bound) for name in ("eq", "ne", "lt", "le")]
        tests += [build(name, type_, bound, side) for name in ("lt", "le")]
    yield from tests
    yield from (build("not", bool_, test) for test in tests if test.op.name in ("lt", "le"))


def _clamps(function: Piecewise, values: Sequence[Expr]) -> Iterator[Expr]:
    """What it might be: its one varying value, limited before or after, or the greater or lesser of two."""
    subject, type_ = function.subject, values[0].type.signless
    varying = [x for x in values if x.bits is None]
    if len(varying) == 2 and type_ is u32:
        yield from (build(name, view, *varying) for name in ("min", "max") for view in (u32, i32))
    if len(varying) != 1:
        return
    [value] = varying
    levels = [x for x in values if x.bits is not None and x.value == x.value]
    if type_ is u32 or type_.is_float:
        yield from _limited(value, levels)
    if subject.type.signless is u32 and value is not subject:
        pairs = pairwise([*function.pieces, function.pieces[0]])
        ends = [(a.high, b.low) for a, b in pairs if (a.value is value) != (b.value is value)]
        points = [x for pair in ends for x in pair]
        reached = bits_of(function.at(value, function.points(points)).copy()).tolist()
        bounds = {
            y: number(x, u32)
            for x, y in zip(points, reached, strict=True)
            if any(y == z.bits for z in levels)
        }
        yield from (substitute([value], {subject: x})[0] for x in _limited(subject, list(bounds.values())))


def _limited(x: Expr, bounds: Sequence[Expr]) -> Iterator[Expr]:
    """The value between the least and the greatest of the bounds, or on one side of either."""
    views: Sequence[DType] = [x.type] if x.type.is_float else [u32, i32]
    for view in views if bounds else ():
        low, *_, high = sorted([*bounds, bounds[0]], key=lambda bound: view.decode(bound.bits or 0))
        if view.is_float:  # as selects, these say which zero wins and where a NaN goes
            below = build("select", view, build("lt", view, x, high), x, high)
            yield build("select", view, build("lt", view, low, x), below, low)
        yield from (build("max", view, x, low), build("min", view, x, high))
        yield build("min", view, build("max", view, x, low), high)
        yield build("max", view, build("min", view, x, high), low)
