"""Extremes of values whose order is known, which is how an argmax finds its index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import filterfalse

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.sums.forms import Form, Forms
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_, u32

LEAST_ENTRIES, MOST_ENTRIES, DEPTH = 3, 256, 150

type Entry = tuple[Expr | None, Expr]
"""A value that takes part, and the condition under which it does."""


class _Extreme:
    """Reads a value as the minimum or maximum of entries."""

    def __init__(self, name: str, type_: DType) -> None:
        self._name, self._type, self._known = name, type_, dict[Expr, list[Entry]]()

    def entries(self, node: Expr, depth: int = DEPTH) -> list[Entry]:
        if node not in self._known:
            found = list(dict.fromkeys(self._parts(node, depth - 1))) if depth else []
            self._known[node] = found if 0 < len(found) <= MOST_ENTRIES else [(None, node)]
        return self._known[node]

    def _parts(self, node: Expr, depth: int) -> list[Entry]:
        if node.op.name == self._name:
            if node.op.operands[0] is self._type or min(bits_known(x).signed_low for x in node.args) >= 0:
                return [entry for arg in node.args for entry in self.entries(arg, depth)]
        elif node.op.name == "select":
            test, yes, no = node.args
            for condition, taken, otherwise in ((test, yes, no), (build("not", bool_, test), no, yes)):
                kept, own = self.entries(otherwise, depth), self.entries(taken, depth)
                added = list(filterfalse(set(kept).__contains__, own))
                is_extension = len(own) - len(added) == len(kept) or self._wins(taken, otherwise)
                if is_extension and all(inner is None for inner, _ in added):
                    return [*kept, *((condition, value) for _, value in added)]
        return []

    def _wins(self, first: Expr, second: Expr) -> bool:
        lower, upper = (second, first) if self._name == "max" else (first, second)
        return bits_known(lower).interval(self._type)[1] <= bits_known(upper).interval(self._type)[0]


class PriorityChain(Computed):
    """A minimum or maximum of neighbouring numbers that count under conditions, as one select for each."""

    name, needs_machine, reads_offers = "priority_chain", True, False
    example = (
        "def f(p: bool, q: bool, r: bool, i: u32[0, 999], best: u32): "
        "return max(max(best, select(p, i + 3, 0)), max(select(q, i + 2, 0), select(r, i + 1, 0)))"
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._readers: dict[tuple[str, DType], _Extreme] = {}
        self._forms = Forms(narrows=False)

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        done = set[Entry]()
        for node in reversed(self.unseen(roots)):
            if node.op.name in ("min", "max") and node.type.signless is u32:
                key = node.op.name, node.op.operands[0]
                entries = self._readers.setdefault(key, _Extreme(*key)).entries(node)
                conditional = [entry for entry in entries if entry[0] is not None]
                if len(conditional) >= LEAST_ENTRIES and not done.issuperset(conditional):
                    done.update(conditional)
                    yield from ((node, chain) for chain in self._chains(*key, entries))

    def _chains(self, name: str, type_: DType, entries: Sequence[Entry]) -> Iterator[Expr]:
        forms, families = self._forms, defaultdict[Form, list[tuple[int, Expr]]](list)
        for condition, value in entries:
            if condition is not None:
                forms.read_all(value)
                exact = forms.exact(value, type_)
                families[Form(exact.terms)].append((exact.constant, condition))
        if min(map(len, families.values())) < LEAST_ENTRIES:
            return
        result = reduce(lambda a, b: build(name, type_, a, b), (x for test, x in entries if test is None))
        for base, members in families.items():
            # The best is asked last. A step of 0 says that none counts.
            members.sort(key=lambda member: member[0], reverse=name == "min")
            start, step = members[0][0] + (1 if name == "min" else -1), number(0, u32)
            for constant, condition in members:
                step = build("select", u32, condition, abs(constant - start), step)
            best = build("sub" if name == "min" else "add", u32, forms.write(base.offset(start), u32), step)
            result = build("select", u32, build("eq", u32, step, 0), result, build(name, type_, result, best))
        yield result
