"""Conjunctions of range tests, with the two tests of each value merged into one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from saturate.algebra.computed import Computed, Equality
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import DType, bool_, u32

MAX_TESTS = 16


def _is_conjunction(node: Expr) -> bool:
    return node.op.name == "and" and node.type is bool_


def joined_by(name: str, root: Expr) -> list[Expr]:
    """The conditions in a chain of `and`, or of `or`."""
    tests, waiting = list[Expr](), [root]
    while waiting and len(tests) + len(waiting) <= MAX_TESTS:
        node = waiting.pop()
        if node.op.name == name:
            waiting += node.args
        else:
            tests.append(node)
    return list(dict.fromkeys(tests + waiting))


def _interval(test: Expr) -> tuple[Expr, DType, int, int] | None:
    """The word that a test confines, the type that it reads it as, and the inclusive bounds."""
    if test.op.name not in ("lt", "ne") or (type_ := test.op.operands[0]).signless is not u32:
        return None
    a, b = test.args
    if test.op.name == "ne":
        return (a, u32, 1, u32.max) if b.bits == 0 else None
    if b.bits is not None:
        return a, type_, type_.min, type_.wrap(b.bits) - 1
    return None if a.bits is None else (b, type_, type_.wrap(a.bits) + 1, type_.max)


def _merged(tests: list[Expr]) -> Iterator[Expr]:
    """Conjunctions of fewer tests: `low <= x <= high` is the unsigned `x - low < high - low + 1`."""
    groups: dict[tuple[int, DType], list[tuple[Expr, Expr, int, int]]] = defaultdict(list)
    others = []
    for test in tests:
        if found := _interval(test):
            x, type_, low, high = found
            is_natural = bits_known(x).signed_low >= 0 and high >= 0
            groups[x.serial, u32 if is_natural else type_].append(
                (test, x, max(low, 0) if is_natural else low, high)
            )
        else:
            others.append(test)
    by_size: dict[int, list[Expr]] = defaultdict(list)
    for group in groups.values():
        x, low, high = group[0][1], max(item[2] for item in group), min(item[3] for item in group)
        if (len(group) > 1 or (low == 0 and high < u32.max)) and 0 <= high - low < u32.max:
            by_size[high - low + 1].append(build("add", u32, x, -low) if low else x)
        else:
            others += [item[0] for item in group]
    apart = [build("lt", u32, x, size) for size, alike in by_size.items() for x in alike]
    together = [
        build("lt", u32, reduce(lambda a, b: build("max", u32, a, b), alike), size)
        for size, alike in by_size.items()
    ]
    for merged in (apart, together):
        if len(merged) + len(others) < len(tests):
            yield reduce(
                lambda a, b: build("and", bool_, a, b), sorted(merged + others, key=lambda test: test.digest)
            )


class RangeTests(Computed):
    """Two bounds on a value as one unsigned comparison, and values with the same bound as their maximum."""

    name, needs_machine = "range_tests", True
    example = "def f(x: i32, p: bool): return (2 < x) & p & (x < 30)"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        order = self.unseen(roots)
        uses = Counter([*roots, *(arg for node in order for arg in node.args)])
        inner = Counter(arg for node in order if _is_conjunction(node) for arg in node.args)
        for node in order:
            is_only_a_part = (uses[node], inner[node]) == (1, 1)
            if _is_conjunction(node) and not is_only_a_part:
                yield from ((node, merged) for merged in _merged(joined_by("and", node)))
