"""The rules of a run, sorted into the phases that use them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from saturate.algebra import multipliers as division
from saturate.egraph.query import Query, queries_by_root
from saturate.ir.expr import Expr, postorder
from saturate.ir.opcode import Opcode
from saturate.rules.greedy import GreedyRewriter, Step
from saturate.rules.library import licensed, lowerings
from saturate.rules.rewrite import Rewrite, compile_rules
from saturate.rules.rule import Ruleset, Stage, is_lone_operator


def _long_division(node: Expr) -> Step | None:
    if node.type.bits == 64 and division.divides_by_constant(node):
        return Step(division.REASON, node, next(division.alternatives(node)))
    return None


class Phases:
    def __init__(
        self, families: Sequence[Ruleset], licences: frozenset[str], native: frozenset[Opcode] = frozenset()
    ) -> None:
        """`native` are the opcodes that the target has an instruction for."""
        self._families, self._licences, self._native = families, licences, native

    def __reduce__(self) -> tuple[object, ...]:
        return Phases, (self._families, self._licences, self._native)

    @cached_property
    def _chosen(self) -> list[Rewrite]:
        rules = licensed(self._families, self._licences)
        return compile_rules(rule for rule in rules if rule.stage != "select")

    @cached_property
    def legalizing(self) -> list[Rewrite]:
        rewrites = compile_rules(licensed(lowerings(), self._licences))
        return [rewrite for rewrite in rewrites if not self._is_needless(rewrite)]

    def _is_needless(self, rewrite: Rewrite) -> bool:
        """Whether it is the last resort for an operator that the target has."""
        is_general = is_lone_operator(rewrite.left) and not (rewrite.conditions or rewrite.constants)
        return is_general and rewrite.rule.stage == "lower" and rewrite.left.op in self._native

    def _of(self, *stages: Stage) -> list[Rewrite]:
        needs_lowerings = "lower" in stages or "expand" in stages
        rewrites = self._chosen + self.legalizing if needs_lowerings else self._chosen
        return [rewrite for stage in stages for rewrite in rewrites if rewrite.rule.stage == stage]

    @cached_property
    def lowering_names(self) -> frozenset[str]:
        """The rules that may settle an unspecified result, and so are no equalities."""
        return frozenset(rewrite.name for rewrite in self._of("lower", "prepare"))

    @cached_property
    def expansions(self) -> frozenset[str]:
        return frozenset(rewrite.name for rewrite in self._of("expand"))

    @cached_property
    def simplify(self) -> GreedyRewriter:
        return GreedyRewriter(self._of("simplify", "prepare"))

    @cached_property
    def lower(self) -> GreedyRewriter:
        return GreedyRewriter(self._of("simplify", "prepare", "lower"), _long_division)

    @cached_property
    def expand(self) -> GreedyRewriter:
        return GreedyRewriter(self._of("simplify", "prepare", "lower", "expand"), _long_division)

    @cached_property
    def expanded(self) -> frozenset[Opcode]:
        """The opcodes that `expand` may have more to do about than `lower`."""
        return frozenset(rewrite.left.op for rewrite in self._of("expand"))

    @cached_property
    def small(self) -> frozenset[Opcode]:
        """The operators on 8- and 16-bit integers that `simplify` has rules for."""
        nodes = postorder(rewrite.left for rewrite in self._of("simplify", "prepare"))
        arithmetic = (
            node.op
            for node in nodes
            if node.args and not node.op.operator.converts and node.op.name != "select"
        )
        return frozenset(op for op in arithmetic if op.operands[-1].is_integer and op.operands[-1].bits < 32)

    @cached_property
    def lowered(self) -> frozenset[Opcode]:
        """The opcodes that `legalize` may do something about."""
        return frozenset(rewrite.left.op for rewrite in self._of("lower", "expand"))

    @cached_property
    def legalize(self) -> GreedyRewriter:
        """Only what is needed for a listing."""
        return GreedyRewriter(self._of("lower", "expand"), _long_division)

    @cached_property
    def queries(self) -> dict[Opcode, list[Query]]:
        return queries_by_root(self._of("simplify", "explore"))


phases_of = lru_cache(maxsize=16)(Phases)
