"""The computed rewrites that seed the e-graph with other forms of the prepared expressions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from saturate.algebra import conditions, tables
from saturate.algebra import multipliers as division
from saturate.algebra.provenance import Provenance
from saturate.algebra.sums.sharing import Sums
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build
from saturate.ir.types import u32
from saturate.machine.targets.target import Target
from saturate.passes.prepare import Draft
from saturate.rules.greedy import Step
from saturate.system.deadline import checkpoint


def divisions(roots: Sequence[Expr], most: int | None = None) -> list[Step]:
    """At least one way, and at most `most`, to do each division by a constant without dividing."""
    steps: list[Step] = []
    seen: set[Expr] = set()
    divisors: dict[Expr, list[int]] = defaultdict(list)
    while nodes := postorder(roots, seen):
        checkpoint()
        seen.update(nodes)
        found = [node for node in nodes if node.type.bits == 32 and division.divides_by_constant(node)]
        new = [Step(division.REASON, n, way) for n in found for way in islice(division.alternatives(n), most)]
        if most != 1:
            new += _regrouped([node for node in found if node.op.label == "floordiv_u32"], divisors)
        steps += new
        roots = [step.after for step in new]
    return steps


def _regrouped(quotients: list[Expr], divisors: dict[Expr, list[int]]) -> Iterator[Step]:
    """x // a // b is x // (a * b): each may be the cheaper, or the one that another output needs too."""
    for node in quotients:
        x, c = node.args[0], node.args[1].bits or 1
        if x.op is node.op and (inner := x.args[1].bits) and inner * c <= bits_known(x.args[0]).high:
            yield Step(division.REASON, node, build("floordiv", u32, x.args[0], inner * c))
        for other in divisors[x][-4:]:
            small, large = sorted((c, other))
            if small < large and large % small == 0:
                stepwise = build("floordiv", u32, build("floordiv", u32, x, small), large // small)
                yield Step(division.REASON, build("floordiv", u32, x, large), stepwise)
        divisors[x].append(c)


def offer_alternatives(draft: Draft, target: Target, breadth: int) -> None:
    draft.offer(divisions(draft.expressions()))
    draft.offer(list(conditions.range_tests(draft.roots)))
    sums = Sums(target.machine, breadth)
    offered = [step.after for step in draft.equalities if step.after.type.bits <= 32]
    draft.offer(sums.alternatives([*draft.roots, *offered]))
    draft.offer(list(Provenance(sums.forms, target.knows).alternatives(draft.roots)))
    draft.offer([*tables.lookups(draft.roots), *tables.mapped_chains(draft.roots)])
