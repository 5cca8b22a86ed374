"""Compares machine code with the program that it was selected for."""

from collections.abc import Sequence
from dataclasses import replace

from saturate.api.optimize import deadline_of
from saturate.backend import convention
from saturate.backend.code import Code
from saturate.ir.expr import Expr, from_bits, postorder, substitute, with_args
from saturate.ir.functions import select
from saturate.ir.opcode import fold
from saturate.ir.program import Program
from saturate.ir.signless import signless
from saturate.ir.types import bool_, u32
from saturate.pipeline.prepare import Layout
from saturate.prove import Verdict, equivalent
from saturate.rules.library import lowerings
from saturate.rules.rule import licences_of
from saturate.vectors.words import in_lanes, leaving_types, unpacked


def _as_targets_approximate(roots: Sequence[Expr]) -> list[Expr]:
    """Spells out the operators that mean "the target's approximation", such as a / b as a * rcp(b)."""
    natives = (rule for family in lowerings() for rule in family.rules if "native" in rule.licences)
    spelled = {instance.left.op: instance for rule in natives for instance in rule.instances}
    done: dict[Expr, Expr] = {}
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        if instance := spelled.get(node.op):
            [done[node]] = substitute([instance.right], dict(zip(instance.left.args, args, strict=True)))
        else:
            done[node] = with_args(node, args)
    return _with_constants_folded([done[root] for root in roots])


def _with_constants_folded(roots: Sequence[Expr]) -> list[Expr]:
    done: dict[Expr, Expr] = {}
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        constants = [arg.bits for arg in args]
        is_foldable = node.op.operator.approximate and node.type.is_float and None not in constants
        bits = fold(node.op, *constants) if is_foldable else None
        done[node] = with_args(node, args) if bits is None else from_bits(bits, node.type)
    return [done[root] for root in roots]


def verify(program: Program, layout: Layout, code: Code, math: str, time_limit: float) -> Verdict:
    deadline_of(time_limit)
    values, obligations = code.meaning()
    types = [x.type for x in program.outputs]
    leaving = [each for type_ in types for each in leaving_types(type_)]
    outputs = unpacked(convention.gather([values[value] for value in code.outputs], leaving), types)
    arrived = {word: value for word, value in layout.inputs.items() if word is not value}
    candidate = signless(substitute([*outputs, *obligations], arrived))
    # A bool must leave as exactly 0 or 1.
    expected = [select(x, u32(1), 0) if x.type is bool_ else x for x in in_lanes(program).outputs]
    reference, count = signless(_as_targets_approximate(expected)), len(outputs)
    verdict = equivalent(reference, candidate[:count], candidate[count:], licences_of(math), time_limit)
    return replace(verdict, name=program.name)
