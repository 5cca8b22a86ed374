"""The fewest operators, for no target."""

from collections.abc import Iterable

import extract
from saturate.api.optimize import deadline_of
from saturate.computed import divmod
from saturate.engine.saturation import Limits, Stats, saturate
from saturate.ir.expr import Expr, make
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.signless import signless, typed
from saturate.pipeline.effort import effort_named
from saturate.pipeline.phases import phases_of
from saturate.pipeline.select import seeded
from saturate.rules.greedy import Step
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.rule import licences_of


def simplify(
    program: ProgramLike,
    *,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
) -> Program:
    """An equal program with the fewest operators found, and the same name, inputs and output types."""
    program, budget, deadline = as_program(program), effort_named(effort), deadline_of(time_limit)
    phases = phases_of(chosen_rulesets(rules), licences_of(math))
    roots = phases.simplify.run(signless(program.outputs))
    normal = divmod.Normalizer(narrows=False).normalize(roots)
    graph, classes = seeded(roots, [Step(divmod.REASON, a, b) for a, b in normal.items() if a is not b])
    limits = Limits(budget.iterations, int(graph.size * budget.growth) + budget.spare_nodes, deadline)
    saturate(graph, phases.queries, limits, Stats())

    given = {node.op.operator for node in program.nodes}
    leaves = [(leaf, graph.find(eclass)) for leaf, eclass in graph.leaves]
    nodes = [n for n in graph.distinct_nodes() if n.op.operator.scope == "core" or n.op.operator in given]
    tiles = [extract.Node(eclass, (), (0,)) for _, eclass in leaves]
    tiles += [extract.Node(node.eclass, node.args, (1,)) for node in nodes]
    try:
        choices = extract.EXTRACTORS[budget.extractor](
            extract.Graph(tiles, list(map(graph.find, classes))), extract.Limits(budget.work)
        ).choices
    except extract.NoChoiceError:
        return program
    exprs: dict[int, Expr] = {}
    for eclass, index in choices.items():
        node = nodes[index - len(leaves)] if index >= len(leaves) else None
        exprs[eclass] = make(node.op, *[exprs[arg] for arg in node.args]) if node else leaves[index][0]
    outputs = typed([exprs[graph.find(root)] for root in classes], [x.type for x in program.outputs])
    return min(program.with_outputs(outputs), program, key=lambda each: len(each.nodes))
