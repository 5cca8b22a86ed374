"""The main job."""

import time
from collections.abc import Iterable
from functools import partial

from saturate.api.result import Result
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.machine.code import Code
from saturate.machine.targets.target import Target, TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.passes.effort import effort_named
from saturate.passes.phases import phases_of
from saturate.passes.prepare import lay_out
from saturate.passes.search import search
from saturate.passes.stitched import Stitched
from saturate.passes.vetting import vetted
from saturate.rules.library import RulesetLike, chosen_rulesets, loaded
from saturate.rules.parser import Extent
from saturate.rules.rule import UNPROVED, has_unproved
from saturate.rules.unproved import note_applied
from saturate.system.deadline import deadline_of


class Optimizer:
    """The options of `optimize`, checked and loaded."""

    def __init__(
        self, target: TargetLike, effort: str, math: str, rules: RulesetLike | Iterable[RulesetLike] | None
    ) -> None:
        self.target, self.effort, self.math = find_target(target), effort_named(effort), math
        self.rules = loaded(rules)
        families = chosen_rulesets(
            self.rules, Extent(small_types=False, exploration=self.effort.iterations > 0)
        )
        # The computed rewrites belong to that family.
        self._is_plain = "algebraic" not in [family.name for family in families]
        self._families = (*families, self.target.ruleset)
        self.has_unproved = has_unproved(self._families)

    def attempt(self, program: Program, licences: frozenset[str], deadline: float | None) -> Result:
        start, target = time.monotonic(), self.target.under(licences)
        phases, layout = phases_of(self._families, licences, target.opcodes), lay_out(program, target)
        outcome = search(layout, target, phases, self.effort, self._is_plain, deadline)
        if UNPROVED in licences:
            best = outcome.best
            codes = (
                {piece.code for piece in best.pieces.values()} if isinstance(best, Stitched) else {best.code}
            )
            self._note_selections(target, codes)
        return Result(program, self.math, layout, outcome, time.monotonic() - start)

    def _note_selections(self, target: Target, codes: Iterable[Code]) -> None:
        """A rule that selects an instruction counts as applied wherever that instruction is."""
        used = {use.definition for code in codes for step in code.steps for use in step.use.all_uses()}
        names = {selection.name for selection in target.selections if selection.definition in used}
        for rule in target.ruleset.rules:
            if rule.is_unproved and rule.name in names:
                note_applied(rule)


def optimize(
    program: ProgramLike,
    target: TargetLike = "rdna3",
    *,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
) -> Result:
    """The cheapest instructions found for a program, an expression or a list of them.

    `effort` is `fast`, `default` or `max`. `math` is `strict` (bit-exact), `contract` or `fast`. `rules`
    lists rulesets by name or file in place of the shipped ones, for which `"default"` stands. With a
    `time_limit` in seconds the best so far is returned; without one, the same input gives the same result.
    """
    start, deadline = time.monotonic(), deadline_of(time_limit)
    program, optimizer = as_program(program), Optimizer(target, effort, math, rules)
    attempt = partial(optimizer.attempt, program)
    result = vetted(program.name, attempt, Result.verify, math, optimizer.has_unproved, deadline)
    result._made_for = partial(
        optimize, program, effort=effort, math=math, rules=optimizer.rules, time_limit=time_limit
    )
    result.seconds = time.monotonic() - start
    return result
