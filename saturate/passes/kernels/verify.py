"""Proves a rewritten kernel against the one that was read, step by step.

Each pass has said what must be true for its change. The last step reads the result's text again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from saturate.formats.llvm.kernels.module import KernelModule
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.signless import build, with_ordered_args
from saturate.ir.types import KEEPS_SUBNORMALS
from saturate.passes.kernels.reading_back import Mismatch, claims_about
from saturate.passes.kernels.search import Candidate
from saturate.passes.kernels.steps import Claim, Edit
from saturate.prove import testing
from saturate.prove.budget import Budget
from saturate.prove.cuts import cuts, known_bits
from saturate.prove.goal import Goal
from saturate.prove.portfolio import decide
from saturate.prove.programs import equivalent
from saturate.prove.verdict import Counterexample, Verdict, combined

QUICK_LANES, THOROUGH_LANES = 256, 1 << 14
QUOTIENTS = {"rem": "div", "mod": "floordiv"}


def verify(module: KernelModule, symbol: str, candidate: Candidate, seconds: float) -> Verdict:
    """`module` is the result, in which the function `symbol` was written from the candidate."""
    kernel = candidate.setting.kernel
    try:
        steps = [
            *candidate.log,
            Edit("instructions", "", claims_about(module, module.functions[symbol], kernel)),
        ]
    except Mismatch as error:
        return Verdict(kernel.name, "refuted", f"the text is not what was chosen: {error}")
    steps = _without_definitions(steps)
    budget, token = Budget.of(seconds, seconds), KEEPS_SUBNORMALS.set(True)
    try:
        parts = [x for step in steps for x in _verdicts(step, candidate.setting.target.licences, budget)]
    finally:
        KEEPS_SUBNORMALS.reset(token)
    verdict = combined(kernel.name, parts, sum(part.inputs_tested for part in parts))
    caveats = dict.fromkeys([*verdict.caveats, *(step.caveat for step in steps if step.caveat)])
    return replace(verdict, caveats=tuple(caveats))


def _without_definitions(steps: list[Edit]) -> list[Edit]:
    """Drops the claims that only spell a remainder out. `remainder_from_quotient` is proved to say that."""

    def is_open(claim: Claim) -> bool:
        done: dict[Expr, Expr] = {}
        for node in postorder(claim[:2]):
            done[node] = with_ordered_args(node, args := [done[arg] for arg in node.args])
            if node.op.name in QUOTIENTS:
                type_ = node.op.operands[0]
                multiple = build("mul", type_, build(QUOTIENTS[node.op.name], type_, *args), args[1])
                done[node] = build("sub", type_, args[0], multiple)
        return done[claim.left] is not done[claim.right]

    return [x._replace(claims=list(filter(is_open, x.claims))) if x.name == "remainder" else x for x in steps]


def _verdicts(step: Edit, licences: frozenset[str], budget: Budget) -> Iterator[Verdict]:
    values = {(x.left, x.right): None for x in step.claims if not x.conditions and x.left is not x.right}
    found = [_guarded(claim, budget.part(budget.left / 4)) for claim in step.claims if claim.conditions]
    if values:
        left, right = zip(*values, strict=True)
        share = 1 if step.name == "instructions" else 1 / 3
        found.append(equivalent(left, right, (), licences, max(share * budget.left, 0.05)))
    for verdict in found:
        named = f"{step.name}: {verdict.method.replace(', ', ' and ')}"
        yield verdict if verdict.status == "proved" else replace(verdict, method=named)


def _guarded(claim: Claim, budget: Budget) -> Verdict:
    """First tries with variables in place of all that lies deep below the claim."""
    goal = Goal.of(claim.left, claim.right, _relevant(claim))
    for cut in [*cuts(goal.roots, set(goal.roots)), {}]:
        smaller = goal.replacing(cut, *known_bits(cut))
        if cut and testing.counterexample(smaller, testing.draw(smaller.nodes, QUICK_LANES)):
            continue
        outcome = decide(smaller, budget.part(budget.left / (2 if cut else 1)))
        if isinstance(outcome, str):
            return Verdict("", "proved", outcome)
    whole = Goal.of(claim.left, claim.right, claim.conditions)
    if found := testing.counterexample(whole, testing.draw(whole.nodes, THOROUGH_LANES)):
        inputs = {x: found[x] for x in whole.variables}
        example = Counterexample.of(inputs, found[whole.left], found[whole.right], whole.left.type, "")
        return Verdict("", "refuted", "counterexample", THOROUGH_LANES, example)
    return Verdict("", "tested", "no proof in time", THOROUGH_LANES)


def _relevant(claim: Claim) -> Sequence[Expr]:
    """The conditions that share a variable with the claim, or with another that does."""
    wanted, found = set(variables(claim[:2])), dict[Expr, None]()
    leaves = {condition: set(variables([condition])) for condition in claim.conditions}
    while new := [x for x, own in leaves.items() if x not in found and (not own or own & wanted)]:
        found |= dict.fromkeys(new)
        wanted.update(*(leaves[x] for x in new))
    return list(found)
