"""Conditions on one value as sets of intervals, and choices by them as clamps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby, islice, pairwise, product

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.conditions import joined_by
from saturate.algebra.families.pieces import Functions, Piecewise, Stretch
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.numerics import bits_of
from saturate.ir.signless import build, convert, number
from saturate.ir.types import DType, bool_, f64, i32, u32, u64
from saturate.system.deadline import checkpoint

MOST_OFFERS, MOST_CHANGES = 3, 6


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
    if not 0 < len(changes) <= MOST_CHANGES or not (type_.is_float or type_ is u32):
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
    yield from _two_values(function) if type_ is u32 else ()


def _word_tests(x: Expr, changes: Sequence[tuple[int, int]]) -> Iterator[Expr]:
    for name, (_, first) in product(("eq", "ne"), changes):
        yield build(name, u32, x, first)
    for view, (last, first) in product((u32, i32), changes):
        yield from (build("lt", view, x, first), build("lt", view, last, x))
    for (_, first), (last, _) in [changes, changes[::-1]] if len(changes) == 2 else ():
        yield build("lt", u32, build("add", u32, x, -first), last - first + 1)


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
                yield build(name, u32, build("or", u32, function.subject, bit), second)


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
