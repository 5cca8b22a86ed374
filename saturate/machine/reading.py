"""Reads a listing back: from its text to expressions for what it leaves in the output registers.

It knows only the text and the target, and shares no step with scheduling, allocation or printing. So a proof
about these expressions covers all three.

A register holds bits, which one instruction may take as an integer and the next as a float. It is kept as a
view for each type that its last writer can be read as giving, and converted only where none fits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from saturate.ir.expr import Expr, apply, generated
from saturate.ir.facts.known import facts_of
from saturate.ir.signless import build, convert
from saturate.ir.types import DType, bool_, u32, u64
from saturate.machine.syntax import Fit, Grammar, Operand, Place, Register
from saturate.machine.targets.model import DESTINATION, Definition
from saturate.machine.targets.target import Target

# What makes one reading of a text less apt than another. All are true; the aptest is the easiest to prove.
LITERAL, KEPT_HALF, CONVERSION, DOUBT = 1, 2, 4, 1000


class ListingError(Exception):
    """The text is not code that the target can run."""


class Meaning(NamedTuple):
    outputs: list[Expr]
    obligations: list[Expr]
    """The operand limits that must hold for the instructions to mean that."""


@dataclass(frozen=True, eq=False)
class _View:
    value: Expr
    penalty: int = 0
    obligations: Sequence[Expr] = ()
    sources: Sequence[_View] = ()
    literals: frozenset[int | None] = frozenset()
    """The literals in the text of an operand."""

    def converted(self, value: Expr, penalty: int = CONVERSION, obligations: Sequence[Expr] = ()) -> _View:
        return _View(value, self.penalty + penalty, obligations, (self,))


type _Views = dict[DType, _View]


@dataclass(frozen=True, eq=False)
class _Content:
    views: _Views
    whole: _Views = field(default_factory=dict)
    """The 64-bit value of which it is a word, if any, ..."""
    word: int = 0
    """... and which word."""


def read_listing(
    lines: Sequence[str], target: Target, inputs: Iterable[Expr], types: Sequence[DType]
) -> Meaning:
    """What the first registers hold in the end, as these types, if they start with the inputs."""
    lane = _Lane(target, inputs)
    lane.run(lines)
    outputs = [lane.read({0: Register(False, k)}, type_.signless) for k, type_ in enumerate(types)]
    used, waiting = dict.fromkeys(outputs), outputs.copy()
    while waiting:
        new = [source for source in dict.fromkeys(waiting.pop().sources) if source not in used]
        used |= dict.fromkeys(new)
        waiting += new
    obligations = dict.fromkeys(limit for view in used for limit in view.obligations)
    return Meaning([view.value for view in outputs], list(obligations))


class _Lane:
    """The registers of one thread."""

    def __init__(self, target: Target, inputs: Iterable[Expr]) -> None:
        self._target, self._grammar = target, target.derived(Grammar)
        self._held = {Register(False, k): _Content({x.type.signless: _View(x)}) for k, x in enumerate(inputs)}
        self._unknowns = 0

    def run(self, lines: Sequence[str]) -> None:
        nop = self._grammar.nop
        numbers = [k for k, line in enumerate(lines) if not (nop and nop.fullmatch(line))]
        code, at = [lines[k] for k in numbers], 0
        while at < len(code):
            if not (taken := self._step(code[at : at + self._grammar.most_lines])):
                raise ListingError(
                    f"line {numbers[at] + 1}, {code[at]!r}, is no instruction that {self._target.name} allows"
                )
            at += taken

    def _step(self, lines: Sequence[str]) -> int:
        """Runs the entry that the lines begin with. Gives how many lines it took, or 0 if there is none."""
        fits = self._grammar.fits(lines)
        for count in sorted(fits.keys() - {1}, reverse=True):
            if self._run_sequence(lines[:count], list(filter(_writes_apart, fits[count]))):
                return count
        if copy := self._grammar.copy.fullmatch(lines[0]):
            self._held[Register(False, int(copy["d"]))] = self._content(Register(False, int(copy["s"])))
            return 1
        groups = ([x for x in fits[1] if bool(x.definition.twin) is is_twin] for is_twin in (False, True))
        if results := [_contents(place, views) for place, views in map(self._results, groups) if views]:
            self._forget(fits[1])
        for contents in results:
            self._held |= contents
        return int(bool(results))

    def _run_sequence(self, lines: Sequence[str], fits: list[Fit]) -> bool:
        """An entry of several lines. They may also be unrelated instructions that only look like it."""
        place, views = self._results(fits)
        if not views:
            return False
        before = self._held.copy()
        if not all(self._step([line]) for line in lines):
            self._held = before
            self._forget(fits)
        for register, content in _contents(place, views).items():
            line_by_line = self._held[register].views if register in self._held else {}
            merged = content.views | line_by_line if content.whole else line_by_line | content.views
            self._held[register] = replace(content, views=merged)
        return True

    def _forget(self, fits: list[Fit]) -> None:
        for register in (register for fit in fits for register in _written(fit)):
            self._held.pop(register, None)

    def _results(self, fits: list[Fit]) -> tuple[Place, _Views]:
        """The destination, and the aptest view of it for each type."""
        place, views = dict[int, Register](), dict[DType, _View]()
        for fit in fits:
            destination = fit.operands[DESTINATION]
            assert isinstance(destination, dict)
            view = self._applied(fit) if destination == (place or destination) else None
            for modifier in fit.modifiers:
                view = view and self._modified(modifier, view, destination)
            if view and len(view.literals) <= self._target.machine.literals:
                place, type_ = destination, view.value.type.signless
                if type_ not in views or view.penalty < views[type_].penalty:
                    views[type_] = view
        least = min((view.penalty for view in views.values()), default=0)
        return place, {
            type_: replace(view, penalty=view.penalty - least, literals=frozenset())
            for type_, view in views.items()
        }

    def _modified(self, modifier: Definition, result: _View, destination: Place) -> _View | None:
        kept = [
            self.read(destination, parameter.variable.type.signless) for parameter in modifier.parameters[1:]
        ]
        return _instance(modifier, [result, *kept], KEPT_HALF * len(kept))

    def _applied(self, fit: Fit) -> _View | None:
        """The meaning of an entry or form; None if an operand is outside its limits."""
        args = []
        for parameter in fit.definition.parameters:
            type_ = parameter.variable.type.signless
            if not (arg := self._operand(fit.operands.get(parameter.name, {}), type_)):
                return None
            args.append(arg)
        view = _instance(fit.definition, args, LITERAL * fit.definition.is_literal)
        if view and fit.definition.is_literal:
            return replace(view, literals=frozenset(arg.value.bits for arg in args))
        return view

    def _operand(self, operand: Operand, type_: DType) -> _View | None:
        if isinstance(operand, Expr):
            return _View(operand)
        if isinstance(operand, dict):
            return self.read(operand, type_)
        return min(filter(None, map(self._applied, operand)), key=lambda view: view.penalty, default=None)

    def _unknown(self, what: str, type_: DType) -> _View:
        self._unknowns += 1
        return _View(generated("unknown", f"{what} ({self._unknowns})", type_), DOUBT)

    def _content(self, register: Register | None) -> _Content:
        if register in self._held:
            return self._held[register]
        type_ = bool_ if register and register.is_mask else u32
        content = _Content({type_: self._unknown("what an unwritten register holds", type_)})
        return self._held.setdefault(register, content) if register else content

    def read(self, place: Place, type_: DType) -> _View:
        if type_.bits < 64:
            return self._as_type(self._content(place.get(0)).views, type_)
        low, high = self._content(place.get(0)), self._content(place.get(1))
        if low.whole and low.whole is high.whole and (low.word, high.word) == (0, 1):
            return self._as_type(low.whole, type_)
        words = [self._as_type(content.views, u32) for content in (low, high)]
        pair = apply("pair", *(u32(word.value) for word in words))
        joined = _View(pair, CONVERSION + sum(word.penalty for word in words), (), words)
        return self._as_type({u64: joined}, type_)

    def _as_type(self, views: _Views, type_: DType) -> _View:
        if type_ in views:
            return views[type_]

        def distance(held: DType) -> int:
            return (
                views[held].penalty
                + CONVERSION * (held.bits != type_.bits)
                + DOUBT * (1 < held.bits < type_.bits)
            )

        held = min(views, key=distance)
        view, word = views[held], held.unsigned
        if held is bool_:
            view, word = view.converted(build("select", u32, view.value, 1, 0), 0), u32
        elif held.is_float:
            view = view.converted(convert(view.value, held, word, "bitcast"), 0)
        if type_ is bool_:
            is_bool = build("le", word, view.value, 1)
            return view.converted(build("ne", word, view.value, 0), DOUBT, [is_bool])
        bits = convert(view.value, word, type_.unsigned)
        if word.bits < type_.bits:
            rest = self._unknown("the bits above a narrow value", type_.unsigned)
            bits = build("or", type_.unsigned, bits, build("shl", type_.unsigned, rest.value, word.bits))
            view = view.converted(bits, DOUBT)
        return view.converted(convert(bits, type_.unsigned, type_, "bitcast"))


def _instance(definition: Definition, args: Sequence[_View], penalty: int) -> _View | None:
    value, *limits = definition.instantiate([arg.value for arg in args])
    known = [facts_of(limit).constant for limit in limits]
    if 0 in known:
        return None
    penalty += sum(arg.penalty for arg in args) + DOUBT * known.count(None)
    return _View(value, penalty, limits, args, frozenset().union(*(arg.literals for arg in args)))


def _contents(place: Place, views: _Views) -> dict[Register, _Content]:
    if next(iter(views)).bits < 64:
        return {place[0]: _Content(views)}
    whole = views.get(u64) or next(iter(views.values()))
    bits = u64(convert(whole.value, whole.value.type.signless, u64, "bitcast"))
    words = u32(bits), apply("high_word", bits)
    return {
        register: _Content({u32: whole.converted(words[k], 0)}, views, k) for k, register in place.items()
    }


def _registers(operand: Operand) -> Iterator[Register]:
    if isinstance(operand, dict):
        yield from operand.values()
    elif isinstance(operand, list):
        yield from (register for inner in operand[0].operands.values() for register in _registers(inner))


def _written(fit: Fit) -> list[Register]:
    """The destination's and the temporaries' registers."""
    names = fit.operands.keys() - fit.definition.positions.keys()
    return [register for name in names for register in _registers(fit.operands[name])]


def _writes_apart(fit: Fit) -> bool:
    """Whether no line of an entry can overwrite what a later one reads."""
    written = _written(fit)
    read = {
        register for name in fit.definition.positions for register in _registers(fit.operands.get(name, {}))
    }
    return len(set(written)) == len(written) and read.isdisjoint(written)
