"""Infers the bit size of every term of a rule, and which terms are floats."""

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from saturate.errors import RuleError
from saturate.formats.nir.conditions import FLOAT_TESTS, INTEGER_TESTS
from saturate.formats.nir.opcodes import OPCODES, Slot
from saturate.formats.nir.syntax import SIZES, Term, Transform, Untranslatable

MAX_INSTANCES = 256
FLOAT_SIZES, NUMBER_SIZES = frozenset({16, 32, 64}), frozenset({8, 16, 32, 64})


@dataclass(eq=False)
class _Size:
    """Terms that must have one size."""

    label: str
    bits: int | None = None
    is_matched: bool = False
    """The search decides it, so the replacement may not narrow it."""
    possible: frozenset[int] = frozenset(SIZES)

    def __str__(self) -> str:
        return f"{self.bits} bit{'s' * (self.bits != 1)}" if self.bits else f"the size of {self.label}"


@dataclass(eq=False)
class _Groups[T]:
    """A partition of a rule's terms, with a value for each part. A variable is one term everywhere."""

    values: dict[Hashable, T] = field(default_factory=dict)

    def __getitem__(self, term: Term) -> T:
        return self.values[_key(term)]

    def merge(self, kept: T, dropped: T) -> None:
        self.values.update({key: kept for key, value in self.values.items() if value is dropped})


def _key(term: Term) -> Hashable:
    return term.name if term.is_variable else term


def _slots(term: Term) -> list[tuple[Term, Slot]]:
    opcode = OPCODES[term.name]
    return [*zip(term.operands, opcode.operands, strict=True), (term, opcode.result)]


class Sizes:
    """Raises RuleError where two sizes clash, or the replacement needs one that the search doesn't give."""

    def __init__(self, transform: Transform) -> None:
        search, replace = transform.search, transform.replace
        self._terms, self._is_replacing = transform.terms, False
        self._groups = _Groups(
            {_key(term): _Size(repr(term.name) if term.is_variable else str(term)) for term in self._terms}
        )
        for term in self._terms:
            if term.size:
                self._unify(self._groups[term], _Size("", term.size), f"{term} has two sizes")
        self._constrain(search)
        for term in search.walk():
            self._groups[term].is_matched = True
        self._is_replacing = True
        self._constrain(replace)
        self._unify(
            self._groups[search], self._groups[replace], "the search and the replacement differ in size"
        )
        for term in replace.walk():
            if not (self._groups[term].bits or self._groups[term].is_matched):
                raise RuleError(f"nothing decides the size of {term} in the replacement; add one with @")

    def _constrain(self, root: Term) -> None:
        for term in root.walk():
            if isinstance(term.value, float) or not FLOAT_TESTS.keys().isdisjoint(term.conditions):
                self._groups[term].possible &= FLOAT_SIZES
            if not INTEGER_TESTS.keys().isdisjoint(term.conditions):
                self._groups[term].possible &= NUMBER_SIZES
            if term.operands:
                self._constrain_operation(term)

    def _constrain_operation(self, term: Term) -> None:
        opcode, first = OPCODES[term.name], None
        for part, slot in _slots(term):
            role = "result" if part is term else f"operand {part}"
            if slot.size:
                self._unify(
                    self._groups[part], _Size("", slot.size), f"the {role} of {term.name} has the wrong size"
                )
            elif first is None:
                first = part
            elif not opcode.converts:
                place = f"the operand {first} and the {role} of {term.name} differ in size"
                self._unify(self._groups[first], self._groups[part], place)
            if slot.kind in "fb":
                self._groups[part].possible &= FLOAT_SIZES if slot.kind == "f" else {1}
            elif not opcode.on_bits:
                self._groups[part].possible &= NUMBER_SIZES

    def _unify(self, a: _Size, b: _Size, complaint: str) -> None:
        if a is b:
            return
        if a.bits and b.bits and a.bits != b.bits:
            raise RuleError(f"{complaint}: {a} against {b}")
        are_decided = all(size.bits or size.is_matched for size in (a, b))
        if self._is_replacing and are_decided and not (a.bits and b.bits):
            raise RuleError(f"{complaint}: {a} against {b}; state the size in the search with @")
        kept, dropped = (b, a) if b.bits or (b.is_matched and not a.bits) else (a, b)
        kept.possible &= dropped.possible
        self._groups.merge(kept, dropped)

    def choices(self) -> Iterator[dict[Term, int]]:
        """Each way to give every term a size."""
        groups = list(dict.fromkeys(self._groups.values.values()))
        options = [[bits for bits in SIZES if bits in g.possible and g.bits in (None, bits)] for g in groups]
        if math.prod(map(len, options)) > MAX_INSTANCES:
            raise Untranslatable(f"too large: it has more than {MAX_INSTANCES} combinations of sizes")
        for choice in itertools.product(*options):
            chosen = dict(zip(groups, choice, strict=True))
            yield {term: chosen[self._groups[term]] for term in self._terms}


def float_choices(transform: Transform) -> list[frozenset[Term]]:
    """Which terms to take as floats. NIR's values are only bits, so the first use of each decides.

    If some are only passed on, as the arms of a select are, there is a second choice with those as floats.
    """
    terms = transform.terms
    groups = _Groups({_key(term): object() for term in terms})
    uses = [pair for term in terms if term.operands for pair in _slots(term)]
    for term in terms:
        for part, slot in _slots(term) if term.operands else ():
            if slot.kind == "x":
                groups.merge(groups[term], groups[part])
    groups.merge(groups[transform.search], groups[transform.replace])

    votes = [(part, slot.kind == "f") for part, slot in uses if slot.kind != "x"]
    votes += [
        (term, name in FLOAT_TESTS)
        for term in terms
        for name in term.conditions
        if name in FLOAT_TESTS | INTEGER_TESTS
    ]
    votes += [
        (term, isinstance(term.value, float)) for term in terms if term.value or isinstance(term.value, float)
    ]
    is_float = {groups[term]: vote for term, vote in reversed(votes)}
    choices = [frozenset(t for t in terms if is_float.get(groups[t], default)) for default in (False, True)]
    return list(dict.fromkeys(choices))
