"""One greedy pass, with no e-graph."""

from collections.abc import Iterable
from functools import partial

from saturate.egraph.rulebook import rulebook_of
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.signless import signless, typed
from saturate.passes.guards import without_new_traps
from saturate.passes.vectors.one_lane import OneLane
from saturate.passes.vectors.simplify import needs_lanes
from saturate.passes.vetting import vetted_program
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.rule import has_unproved


def rewrite(
    program: ProgramLike, rules: RulesetLike | Iterable[RulesetLike] | None = None, *, math: str = "strict"
) -> Program:
    """An equal program, rewritten bottom-up by the first rule that applies until none does.

    Nothing is weighed, so the result depends on the order of `rules` and may be larger than the input. Rules
    under `with explore:` don't run. The name, inputs and output types stay as they are, and so does a
    guard against a zero divisor.
    """
    program, families = as_program(program), chosen_rulesets(rules)

    def attempt(licences: frozenset[str], _: float | None) -> Program:
        return without_new_traps(program, partial(_rewritten, rulebook_of(families, licences).as_listed))

    return vetted_program(program, attempt, math, has_unproved(families))


def _rewritten(rewriter: GreedyRewriter, program: Program) -> Program:
    if needs_lanes(program):
        one_lane = OneLane(program)
        return one_lane.restored(_rewritten(rewriter, one_lane.program).outputs)
    roots = rewriter.run(signless(program.outputs))
    return program.with_outputs(typed(roots, [output.type for output in program.outputs]))
