"""The fewest operators, for no target."""

import time
from collections.abc import Iterable
from functools import partial

from saturate.egraph.rulebook import rulebook_of
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.passes.driver import drive
from saturate.passes.effort import Effort, effort_named
from saturate.passes.guards import without_new_traps
from saturate.passes.shortening import Shortening
from saturate.passes.vectors.simplify import ATTEMPTS, needs_lanes, size, through_lanes
from saturate.passes.vetting import vetted_program
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.rule import Ruleset, has_unproved
from saturate.system.deadline import deadline_of, seconds_until


def simplify(
    program: ProgramLike,
    *,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
) -> Program:
    """An equal program with the fewest operators found, and the same name, inputs and output types.

    It is never longer than the program given, and no division in it traps where the given one's don't. The
    options are those of `optimize`.
    """
    program, budget, deadline = as_program(program), effort_named(effort), deadline_of(time_limit)
    families = chosen_rulesets(rules)
    attempt = partial(_simplified, program, families, budget)
    return vetted_program(program, attempt, math, has_unproved(families), deadline)


def _simplified(
    program: Program,
    families: tuple[Ruleset, ...],
    effort: Effort,
    licences: frozenset[str],
    deadline: float | None,
) -> Program:
    rulebook, share = rulebook_of(families, licences), seconds_until(deadline) / ATTEMPTS

    def driven(scalars: Program, by: float | None) -> Program:
        return drive(Shortening(scalars, rulebook), effort, by).best.program

    def in_one_attempt(scalars: Program) -> Program:
        return driven(scalars, deadline and min(deadline, time.monotonic() + share))

    def shortened(each: Program) -> Program:
        if needs_lanes(each):
            return through_lanes(each, in_one_attempt)
        return driven(each, deadline)

    return min(without_new_traps(program, shortened), program, key=lambda each: size(each)[0])
