"""Translates a table, has the prover check each rule, and says what became of it."""

import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Literal, NamedTuple

from saturate.errors import InputError, RuleError
from saturate.formats.nir import conditions
from saturate.formats.nir.matchable import spellings
from saturate.formats.nir.opcodes import OPCODES
from saturate.formats.nir.options import CompilerOptions
from saturate.formats.nir.syntax import Transform, Untranslatable, parse_transform
from saturate.formats.nir.translate import translations
from saturate.ir.expr import postorder
from saturate.ir.signless import signless
from saturate.prove.verdict import Counterexample, Verdict
from saturate.rules.checking import USER_RULE_SECONDS
from saturate.rules.greedy import OrderedRule
from saturate.rules.proving import prove_rule
from saturate.rules.rule import Instance, Rule, Ruleset

GUARDED = "only where no operation is undefined"
RELAXED = "only under fast math"


@dataclass(frozen=True)
class NirOutcome:
    """What became of one entry of a table."""

    index: int
    entry: object
    status: Literal["proved", "tested", "refuted", "skipped"]
    reason: str
    """Why it was skipped or refuted, or how it was checked."""
    rule: Rule | None = None
    """The rule in the ruleset, if it is proved or tested."""
    counterexample: Counterexample | None = None
    restriction: str | None = None
    """What was added because the rule doesn't hold without it."""

    def __str__(self) -> str:
        restriction = f", {self.restriction}" if self.restriction else ""
        return f"rule {self.index}: {self.status}{restriction} ({self.reason})"

    __repr__ = __str__


@dataclass(frozen=True, eq=False, repr=False)
class NirRuleset(Ruleset):
    """The rules of a table that the prover did not refute, and an outcome for each of the table's entries."""

    outcomes: tuple[NirOutcome, ...] = ()

    @property
    def skipped(self) -> list[NirOutcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "skipped"]

    @property
    def refuted(self) -> list[NirOutcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "refuted"]

    def __repr__(self) -> str:
        counts = Counter(outcome.status for outcome in self.outcomes)
        parts = [f"{counts[status]} {status}" for status in ("proved", "tested", "refuted", "skipped")]
        return f"NirRuleset({self.name!r}, {', '.join(parts)})"


def is_identity(instance: Instance) -> bool:
    """Whether both sides are one expression, as when a rule only spells out an opcode that we lack."""
    left, right = signless([instance.left, instance.right])
    return left is right


class _Reading(NamedTuple):
    """One way to understand an entry."""

    instances: tuple[Instance, ...]
    licences: frozenset[str]
    restriction: str | None = None

    def verdict(self, seconds: float) -> Verdict:
        claims = tuple(instance for instance in self.instances if not is_identity(instance))
        if not claims:
            return Verdict("", "proved", "both sides are one expression")
        return prove_rule(Rule("", claims, licences=self.licences), seconds)


class _Candidate:
    """An entry that translates."""

    def __init__(self, index: int, entry: object, table: str, options: CompilerOptions) -> None:
        self._index, self._entry, self._table = index, entry, table
        self._transform: Transform = parse_transform(entry)
        self._words = {word for term in self._transform.search.walk() for word in term.conditions}
        self._is_greedy = options.satisfy(self._transform.condition) and self._words.isdisjoint(
            conditions.HINTS
        )
        self._translations = translations(self._transform)

    def outcome(self, seconds: float) -> NirOutcome:
        """Raises Untranslatable for a rule that can never apply."""
        outcome, refutations = partial(NirOutcome, self._index, self._entry), []
        for reading in self._readings():
            verdict = reading.verdict(seconds)
            if verdict.status != "refuted":
                rule = replace(self._rule(reading), is_unproved=verdict.status == "tested")
                return outcome(verdict.status, verdict.method, rule, None, reading.restriction)
            refutations.append(verdict)
        # The most lenient reading's counterexample holds against the others too.
        found = next((each.counterexample for each in reversed(refutations) if each.counterexample), None)
        if found is None:
            raise Untranslatable(f"matches nothing: {refutations[0].method}")
        return outcome("refuted", str(found), counterexample=found)

    def _readings(self) -> Iterator[_Reading]:
        """The rule as written, then under each allowance that NIR makes and we don't."""
        plain = tuple(each.instance(is_guarded=False) for each in self._translations)
        has_floats = any(node.type.is_float for node in postorder(each.left for each in plain))
        licences = frozenset(
            x for word in self._words for x in conditions.LICENSING.get(word, ()) if has_floats
        )
        yield _Reading(plain, licences)
        guarded = tuple(each.instance(is_guarded=True) for each in self._translations)
        has_guards = any(len(a.conditions) > len(b.conditions) for a, b in zip(guarded, plain, strict=True))
        if has_guards:
            yield _Reading(guarded, licences, GUARDED)
        is_loose = any(OPCODES[term.name].is_loose for term in self._transform.terms if term.operands)
        # NIR's `contract` allows more than fusing a product into a sum.
        if (is_loose or "contract" in licences) and licences != conditions.FAST_MATH:
            yield _Reading(plain, conditions.FAST_MATH, RELAXED)
            if has_guards:
                yield _Reading(guarded, conditions.FAST_MATH, f"{RELAXED} and {GUARDED}")

    def _rule(self, reading: _Reading) -> Rule:
        pairs = zip(reading.instances, self._translations, strict=True)
        spelled = [
            each for instance, translation in pairs for each in spellings(instance, translation.unshared)
        ]
        unshared = frozenset(node for _, nodes in spelled for node in nodes)
        # Tables hold lowerings and their inverses, so only a rule that leaves no operator is sure to pay.
        only_removes = not any(right.args for right in signless(each.right for each in reading.instances))
        search, replacement = self._transform.search, self._transform.replace
        return OrderedRule(
            f"{self._table}_{self._index}_{search.name}",
            tuple(instance for instance, _ in spelled),
            "simplify" if only_removes and not unshared else "explore",
            reading.licences,
            f"{self._table}[{self._index}]",
            f"{search.source!r} -> {replacement.source!r}",
            self._is_greedy,
            unshared,
        )


def _or_skipped[T](index: int, entry: object, attempt: Callable[[], T]) -> T | NirOutcome:
    try:
        return attempt()
    except Untranslatable as reason:
        return NirOutcome(index, entry, "skipped", str(reason))


def rules_from_nir(
    table: Iterable[object],
    name: str = "nir",
    *,
    options: Mapping[str, int] | None = None,
    seconds_per_rule: float = USER_RULE_SECONDS,
) -> NirRuleset:
    """A ruleset from `(search, replace[, condition])` tuples as Mesa's `nir_algebraic` takes them.

    The result's `skipped` and `refuted` list the entries left out, with reasons and counterexamples.
    `options` gives the values that conditions such as `options->lower_bitops` read; they decide only which
    rules `rewrite` runs. Raises RuleError for an entry that is malformed or whose bit sizes clash.
    """
    if isinstance(table, str | bytes | Mapping) or not isinstance(table, Iterable):
        raise InputError(f"a table is a list of (search, replace) tuples, not {reprlib.repr(table)}")
    if not (isinstance(seconds_per_rule, Real) and seconds_per_rule > 0):
        raise InputError(f"seconds_per_rule must be a number above 0, not {seconds_per_rule!r}")
    values = {} if options is None else options
    if not isinstance(values, Mapping) or not all(isinstance(value, int) for value in values.values()):
        raise InputError(f"options must map names to bools or integers, not {reprlib.repr(options)}")

    # Every entry is read before any is proved, so that a malformed one is reported at once.
    driver, read = CompilerOptions(values), []
    for index, entry in enumerate(table):
        try:
            read.append((entry, _or_skipped(index, entry, partial(_Candidate, index, entry, name, driver))))
        except RuleError as error:
            raise RuleError(f"{name}[{index}]: {error}") from None
    outcomes = tuple(
        each
        if isinstance(each, NirOutcome)
        else _or_skipped(index, entry, partial(each.outcome, seconds_per_rule))
        for index, (entry, each) in enumerate(read)
    )
    rules = tuple(outcome.rule for outcome in outcomes if outcome.rule)
    return NirRuleset(name, rules, "Imported from a NIR table.", outcomes)
