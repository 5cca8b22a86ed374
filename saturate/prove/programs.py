"""Proving that a program computes what another does."""

from collections.abc import Sequence

from saturate.ir.expr import Expr
from saturate.prove import testing
from saturate.prove.budget import Budget
from saturate.prove.goal import TRUE, Goal, normalized
from saturate.prove.portfolio import decide
from saturate.prove.specified import specified, throughout
from saturate.prove.verdict import Counterexample, Verdict, combined


def equivalent(
    reference: Sequence[Expr],
    candidate: Sequence[Expr],
    obligations: Sequence[Expr] = (),
    licences: frozenset[str] = frozenset(),
    seconds: float = 10.0,
) -> Verdict:
    budget, verdicts = Budget.of(seconds, seconds), []
    given = throughout(normalized(reference), specified)
    goals = [Goal.of(a, b, [c]) for a, b, c in zip(reference, candidate, given, strict=True)]
    for goal in goals + [Goal.of(TRUE, obligation, given) for obligation in obligations]:
        found = testing.counterexample(goal, testing.draw(goal.nodes, 4096)) or decide(goal, budget.part(1))
        if isinstance(found, dict):
            inputs = {x: found[x] for x in goal.variables}
            example = Counterexample.of(
                inputs, found[goal.left], found[goal.right], goal.left.type, "an output"
            )
            return Verdict("program", "refuted", "testing", 4096, example)
        verdicts.append(Verdict("program", "proved" if found else "tested", found or "no proof"))
    return combined("program", verdicts, 4096)
