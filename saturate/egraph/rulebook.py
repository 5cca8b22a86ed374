"""The rules of a run, sorted by the step that uses them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import rulesets
from saturate.algebra.dividing import LowerConstantDivisor
from saturate.algebra.rewrites import COMPUTED
from saturate.egraph.query import Query, queries_of
from saturate.ir.expr import Expr, postorder
from saturate.ir.opcode import Opcode
from saturate.rules.automaton import Automaton
from saturate.rules.greedy import GreedyRewriter, OrderedRule
from saturate.rules.library import licensed
from saturate.rules.rewrite import Rewrite, compile_rules
from saturate.rules.rule import Change, Rule, Ruleset, Stage, is_lone_operator
from saturate.rules.shipped import shipped_lowerings


def _long_division(node: Expr) -> Change | None:
    after = LowerConstantDivisor.lowered(node)
    return None if after is None else Change(LowerConstantDivisor.name, node, after)


class Rulebook:
    """Get one from `rulebook_of`. Each part is compiled when it is first needed."""

    def __init__(
        self, families: Sequence[Ruleset], licences: frozenset[str], native: frozenset[Opcode] | None = None
    ) -> None:
        """`native` are the opcodes of the target's instructions. With no target, nothing is lowered."""
        self._arguments, self._native = (families, licences, native), native
        self._named, self._licences = licensed(families, licences), licences

    def __reduce__(self) -> tuple[object, ...]:
        return Rulebook, self._arguments

    @cached_property
    def _rules(self) -> list[Rule]:
        if self._native is None:
            return self._named
        named = [rule for rule in self._named if rule.stage != "shorten"]
        return named + licensed(shipped_lowerings(), self._licences)

    @cached_property
    def _rewrites(self) -> list[Rewrite]:
        rewrites = compile_rules(rule for rule in self._rules if rule.stage != "select")
        own = set(self._named)
        return [each for each in rewrites if each.rule in own or not self._is_needless(each)]

    def _is_needless(self, rewrite: Rewrite) -> bool:
        """Whether it is the last resort for an operator that the target has."""
        is_general = is_lone_operator(rewrite.left) and not (rewrite.conditions or rewrite.constants)
        return is_general and rewrite.rule.stage == "lower" and rewrite.left.op in (self._native or ())

    def rewrites(self, *stages: Stage) -> list[Rewrite]:
        return [each for stage in stages for each in self._rewrites if each.rule.stage == stage]

    @cached_property
    def computed(self) -> list[Rule]:
        """The computed rewrites, in the order of their turns."""
        named = {rule.name: rule for rule in self._rules if rule.is_computed}
        usable = (
            name for name, kind in COMPUTED.items() if self._native is not None or not kind.needs_machine
        )
        return [named[name] for name in usable if name in named]

    @cached_property
    def queries(self) -> Automaton[Query]:
        """What the e-graph runs."""
        return queries_of(self.rewrites("simplify", "explore", "shorten"))

    # The greedy rewriters

    @cached_property
    def equate(self) -> GreedyRewriter:
        """Without the `prepare` rules, whose two sides may not share a class."""
        return GreedyRewriter(self.rewrites("simplify"))

    @cached_property
    def simplify(self) -> GreedyRewriter:
        return GreedyRewriter(self.rewrites("simplify", "prepare"))

    @cached_property
    def refine(self) -> GreedyRewriter:
        return GreedyRewriter(self.rewrites("simplify", "prepare", "refine"))

    @cached_property
    def lower(self) -> GreedyRewriter:
        return GreedyRewriter(self.rewrites("simplify", "prepare", "lower"), _long_division)

    @cached_property
    def expand(self) -> GreedyRewriter:
        return GreedyRewriter(self.rewrites("simplify", "prepare", "lower", "expand"), _long_division)

    @cached_property
    def legalize(self) -> GreedyRewriter:
        """Only what a listing needs."""
        return GreedyRewriter(self.rewrites("lower", "expand"), _long_division)

    @cached_property
    def as_listed(self) -> GreedyRewriter:
        """For `rewrite`, where the order of the rules counts and not their stage."""

        def is_greedy(rule: Rule) -> bool:
            return rule.is_greedy if isinstance(rule, OrderedRule) else rule.stage in ("simplify", "prepare")

        return GreedyRewriter(compile_rules(filter(is_greedy, self._named)))

    # Which operators make a greedy pass worth its time

    @cached_property
    def has_own_refinements(self) -> bool:
        """Whether it has `refine` rules beyond those that come with saturate, which may be about anything."""
        files = {path.name for path in rulesets.RULESETS.values()}
        return any(x.stage == "refine" and x.place.rpartition(":")[0] not in files for x in self._rules)

    @cached_property
    def expanded(self) -> frozenset[Opcode]:
        """The opcodes that `expand` may have more to do about than `lower`."""
        return frozenset(rewrite.left.op for rewrite in self.rewrites("expand"))

    @cached_property
    def lowered(self) -> frozenset[Opcode]:
        """The opcodes that `legalize` may do something about."""
        return self.expanded.union(rewrite.left.op for rewrite in self.rewrites("lower"))

    @cached_property
    def small(self) -> frozenset[Opcode]:
        """The operators on 8- and 16-bit integers that `simplify` has rules for."""
        nodes = postorder(rewrite.left for rewrite in self.rewrites("simplify", "prepare"))
        arithmetic = (x.op for x in nodes if x.args and not x.op.operator.converts and x.op.name != "select")
        return frozenset(op for op in arithmetic if op.operands[-1].is_integer and op.operands[-1].bits < 32)


rulebook_of = lru_cache(maxsize=16)(Rulebook)
