"""The main job."""

import time
from collections.abc import Iterable
from functools import partial

from saturate.api.result import Result
from saturate.egraph.rulebook import Rulebook, rulebook_of
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.machine.code import Code
from saturate.machine.targets.target import Target, TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.passes.driver import drive
from saturate.passes.effort import effort_named
from saturate.passes.layout import lay_out
from saturate.passes.selecting import Selecting
from saturate.passes.vetting import vetted
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.library import RulesetLike, chosen_rulesets, loaded
from saturate.rules.parser import Extent
from saturate.rules.rule import UNPROVED, Stage, has_unproved
from saturate.rules.unproved import note_applied
from saturate.system.deadline import deadline_of


class Optimizer:
    """The options of `optimize`, checked and loaded."""

    def __init__(
        self, target: TargetLike, effort: str, math: str, rules: RulesetLike | Iterable[RulesetLike] | None
    ) -> None:
        self.target, self.effort, self.math = find_target(target), effort_named(effort), math
        self.rules = loaded(rules)
        unused: tuple[Stage, ...] = ("shorten",) if self.effort.iterations else ("shorten", "explore")
        self._families = (*chosen_rulesets(self.rules, Extent(False, unused)), self.target.ruleset)
        self.has_unproved = has_unproved(self._families)

    def setting(self, program: Program, licences: frozenset[str]) -> Selecting:
        def lane_rules() -> GreedyRewriter:
            return rulebook_of(chosen_rulesets(self.rules), licences).simplify

        target = self.target.under(licences)
        return Selecting(lay_out(program, target, lane_rules), target, self.rulebook(licences))

    def rulebook(self, licences: frozenset[str]) -> Rulebook:
        return rulebook_of(self._families, licences, self.target.under(licences).opcodes)

    def attempt(self, program: Program, licences: frozenset[str], deadline: float | None) -> Result:
        start, setting = time.monotonic(), self.setting(program, licences)
        outcome = drive(setting, self.effort, deadline)
        if UNPROVED in licences:
            self._note_selections(setting.target, outcome.best.pieces)
        return Result(program, self.math, setting.layout, outcome, time.monotonic() - start)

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
