"""Targets by name, from a file, or changed by a few lines."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import rulesets
from saturate.errors import InputError, RuleError, unknown
from saturate.ir.opcode import Opcode
from saturate.ir.signless import signless
from saturate.machine.targets.checks import check_spellings
from saturate.machine.targets.model import Cost, Definition, Hazard, Selection
from saturate.machine.targets.parser import TargetReader
from saturate.rules.rule import UNPROVED, Caveat, Ruleset, is_lone_operator, licences_of, with_caveats
from saturate.system.files import read_text

type TargetLike = Target | str | os.PathLike[str]
type Source = tuple[str, str]
"""A text in the syntax of target files, and the name to blame its faults on."""


class Target:
    """A GPU: its registers, instructions and modelled costs. Get one from `target()`."""

    def __init__(self, name: str, sources: tuple[Source, ...], caveats: tuple[Caveat, ...] = ()) -> None:
        reader = TargetReader()
        for text, source in sources:
            reader.add_file(text, source)
        if missing := [key for key in ("registers", "word", "copy") if not getattr(reader.machine, key)]:
            raise RuleError(
                f"{sources[-1][1]}:1: set {', '.join(missing)} with machine(), or include() a target"
            )
        check_spellings(reader.machine, reader.definitions)
        self.name, self.description, self._sources = name, reader.description, sources
        self.machine, self.hazards, self.prices = reader.machine, reader.hazards, reader.prices
        self.definitions = tuple(reader.definitions)
        self.in_cpp = frozenset(reader.in_cpp).union(entry for entry in self.definitions if entry.cpp)
        """The entries that HIP code gives as C++, and not as inline assembly."""
        self._caveats = caveats
        needs = {
            rule: licences | ({UNPROVED} if is_unproved else set()) for rule, licences, is_unproved in caveats
        }
        self._selections = tuple(
            replace(each, licences=each.licences | needs[each.name]) if each.name in needs else each
            for each in reader.selections
        )
        self.licences = licences_of("strict")
        self._derived: dict[object, Any] = {}
        self.strict = self
        """The target as it is in strict math, where this one came from `under`."""
        self.ruleset = with_caveats(Ruleset(name, reader.finished_rules(), reader.description), caveats)
        free = Cost((0,) * len(self.machine.resources), "free")
        self._costs = {entry: entry.cost or free for entry in self.definitions} | reader.costs

    def __repr__(self) -> str:
        return f"Target({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.strict is not self:
            return _under, (self.strict, self.licences)
        return _built, (self.name, self._sources, self._caveats)

    def under(self, licences: frozenset[str]) -> Target:
        """The same target, with the patterns and instructions that these licences allow."""
        return _under(self.strict, licences)

    @property
    def selections(self) -> tuple[Selection, ...]:
        return tuple(each for each in self._selections if each.licences <= self.licences)

    @cached_property
    def instructions(self) -> tuple[Definition, ...]:
        return tuple(entry for entry in self.definitions if entry.role == "instruction")

    @cached_property
    def _operators(self) -> frozenset[str]:
        patterns = [selection.left for selection in self.selections]
        patterns += [each.left for rule in self.ruleset.rules for each in rule.instances[:1]]
        return frozenset(pattern.op.name for pattern in patterns)

    @cached_property
    def opcodes(self) -> frozenset[Opcode]:
        """The signless opcodes that one of its instructions computes, whatever the operands."""
        plain = (each for each in self.selections if not (each.conditions or each.constants))
        lefts = signless(
            each.left
            for each in plain
            if each.definition.role == "instruction" and not each.definition.is_scalar
        )
        return frozenset(left.op for left in lefts if is_lone_operator(left))

    @property
    def for_kernels(self) -> Target:
        """With the part that whole kernels need."""
        return _built(
            self.name, (*self._sources, (f"include({self.machine.kernels!r})", "<kernels>")), self._caveats
        )

    def derived[T](self, make: Callable[[Target], T]) -> T:
        """What `make` builds from this target, such as an index of its patterns. It is built once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        found: T = self._derived[make]
        return found

    def knows(self, operator: str) -> bool:
        """Whether an instruction or a rule of this target can deal with that operator."""
        return operator in self._operators

    def cost_of(self, definition: Definition) -> Cost:
        """The use of each resource, and where that figure comes from."""
        return self._costs[definition]

    def hazard_after(self, line: str) -> Hazard:
        """What a use of the result of that line of assembly must wait for."""
        return next((hazard for start, hazard in self.hazards.items() if line.startswith(start)), Hazard())

    def with_cost(self, mnemonic: str, *usage: float, name: str | None = None) -> Target:
        """A copy in which that instruction has another cost: one number for each resource."""
        if not usage or not all(isinstance(amount, Real) for amount in usage):
            raise InputError(f"a cost is one number for each of: {', '.join(self.machine.resources)}")
        amounts = ", ".join(repr(float(amount)).removesuffix(".0") for amount in usage)
        text = f"set_cost({mnemonic!r}, {amounts}, source='set by the user')"
        return _built(name or self.name, (*self._sources, (text, "<with_cost>")), self._caveats)

    def extended(self, text: str, name: str | None = None) -> Target:
        """A copy with more instructions, rules or settings, in the syntax of target files."""
        if not isinstance(text, str):
            raise InputError(f"extended() takes the text of a target file, not {text!r}")
        return _checked(_built(name or self.name, (*self._sources, (text, "<text>"))))


@lru_cache(maxsize=32)
def _built(name: str, sources: tuple[Source, ...], caveats: tuple[Caveat, ...] = ()) -> Target:
    return Target(name, sources, caveats)


@lru_cache(maxsize=32)
def _under(strict: Target, licences: frozenset[str]) -> Target:
    if licences == strict.licences:
        return strict
    licensed = object.__new__(Target)
    cached = [name for name, member in vars(Target).items() if isinstance(member, cached_property)]
    vars(licensed).update({key: x for key, x in vars(strict).items() if key not in cached})
    licensed.licences, licensed._derived = licences, {}
    return licensed


@lru_cache(maxsize=32)
def _checked(target: Target) -> Target:
    """Refuses a target in which a user's rule is false, and marks those that are not proved as written."""
    shipped = {path.name for path in (rulesets.TARGETS | rulesets.TARGET_PARTS).values()}
    own = tuple(rule for rule in target.ruleset.rules if rule.place.rpartition(":")[0] not in shipped)
    if own:
        from saturate.rules.checking import check_user_rules

        if caveats := check_user_rules(Ruleset(target.name, own)):
            return _built(target.name, target._sources, caveats)
    return target


def target(which: TargetLike) -> Target:
    """The shipped target of that name, or the one that a file describes."""
    if isinstance(which, Target):
        return which
    if not isinstance(which, str | os.PathLike):
        raise InputError(f"a target is a name, a path or a Target, not {which!r}")
    if isinstance(which, str) and which.lower() in rulesets.TARGETS:
        return _built(which.lower(), ((f"include({which.lower()!r})", which),))
    path = Path(which)
    if isinstance(which, str) and not path.suffix and not path.is_file():
        raise InputError(unknown("target", which, rulesets.TARGETS))
    return _checked(_built(path.stem, ((read_text(path), os.path.abspath(path)),)))


def labelled(targets: Iterable[TargetLike]) -> dict[str, Target]:
    """By what a table calls them: a changed copy of a target may have kept its name, and is `rdna3 (2)`."""
    seen, found = Counter[str](), {}
    for each in dict.fromkeys(map(target, targets)):
        seen[each.name] += 1
        found[each.name if seen[each.name] == 1 else f"{each.name} ({seen[each.name]})"] = each
    return found
