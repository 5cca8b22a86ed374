"""The fewest operators, for no target."""

from collections.abc import Iterable
from functools import partial

from saturate.api.optimize import deadline_of
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.pipeline.effort import effort_named
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.rule import licences_of
from saturate.symbolic.rounds import simplifier_of
from saturate.vectors.simplify import ATTEMPTS, needs_lanes, through_lanes


def simplify(
    program: ProgramLike,
    *,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
) -> Program:
    """An equal program with the fewest operators found, and the same name, inputs and output types.

    It is never longer than the program given. The options are those of `optimize`.
    """
    program, budget, deadline = as_program(program), effort_named(effort), deadline_of(time_limit)
    if needs_lanes(program):
        scalar = partial(simplify, effort=effort, math=math, rules=chosen_rulesets(rules))
        return through_lanes(program, partial(scalar, time_limit=time_limit and time_limit / ATTEMPTS))
    return simplifier_of(chosen_rulesets(rules), licences_of(math)).run(program, budget, deadline)
