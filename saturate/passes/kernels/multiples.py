"""Neighbours share a division by a known multiple: if 4 divides x and n, then (x + 3) / n is x / n."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.guards import Guards
from saturate.ir.kernel.skeleton import Effect, Kernel, numbers, view
from saturate.ir.signless import build
from saturate.passes.kernels.divisions import is_defined, meaning_of, rest_of
from saturate.passes.kernels.steps import Claim, Edit, Log, holds


def with_shared_divisions(kernel: Kernel, log: Log) -> Kernel:
    divisions = [effect for _, effect in kernel.effects() if effect.kind == "divide"]
    if len(divisions) < 2:
        return kernel
    guards, done = Guards(kernel), dict[Expr, tuple[str, Expr]]()

    def shared(label: str, effect: Effect) -> Iterator[Effect]:
        if effect.kind != "divide":
            yield effect
            return
        (a, b), [result] = effect.uses, effect.results
        zeros, conditions = _zeros_of(b, guards.at_end[label])
        start, step = _split(a, zeros)
        first = replace(effect, operands=(numbers(start), numbers(b)))
        home, known = done.get(meant := meaning_of(first), ("", result))
        is_natural = effect.name[0] == "u" or bits_known(start).signed_low >= 0
        if not (step and is_natural and home and kernel.flow.dominates(home, label)):
            done.update({} if step else {meant: (label, result)})
            yield effect
            return
        log.extend(_edits(effect, first, step, [*conditions, *is_defined(effect)]))
        yield view(result, build("add", a.type, known, step * effect.name.endswith("rem")), effect.location)

    return kernel.with_effects(shared)


def _edits(effect: Effect, first: Effect, step: int, given: list[Expr]) -> Iterator[Edit]:
    """In steps that a solver can take: the remainder has room for the step, so the quotient stays."""
    (a, b), start, type_ = effect.uses, first.uses[0], effect.uses[0].type.unsigned
    own, shared = (meaning_of(replace(x, name=f"{x.name[0]}div")) for x in (effect, first))
    rest, mask = meaning_of(replace(first, name=f"{first.name[0]}rem")), (1 << step.bit_length()) - 1
    is_multiple = build("eq", type_, build("and", type_, rest, mask), 0)
    has_room = build(
        "lt",
        type_,
        build("add", type_, rest, step),
        b if effect.name[0] == "u" else build("abs", type_.signed, b),
    )
    claims = [
        holds(is_multiple, given),
        holds(has_room, [is_multiple, *given]),
        Claim(own, shared, [has_room, *given]),
    ]
    if effect.name.endswith("rem"):
        claims.append(Claim(rest_of(a, b, shared), build("add", type_, rest_of(start, b, shared), step)))
        pairs = (meaning_of(effect), rest_of(a, b, own)), (rest, rest_of(start, b, shared))
        yield Edit("remainder", "", [Claim(*pair, given) for pair in pairs])
    yield Edit("multiples", "neighbours share a division", claims, effect.location)


def _zeros_of(divisor: Expr, conditions: list[Expr]) -> tuple[int, list[Expr]]:
    """Its trailing zeros, with the condition that tells so if it takes one."""
    found: list[tuple[int, list[Expr]]] = [(bits_known(divisor).trailing_zeros, [])]
    for test in (x for x in conditions if x.op.name == "eq" and x.args[1].bits == 0):
        if (masked := test.args[0]).op.name == "and" and masked.args[0] is divisor:
            mask = masked.args[1].bits or 0
            found.append(((~mask & mask + 1).bit_length() - 1, [test]))
    return max(found, key=lambda each: each[0])


def _split(dividend: Expr, zeros: int) -> tuple[Expr, int]:
    """A multiple of some power of two up to 2**zeros, and a constant below that power."""
    if dividend.op.name not in ("add", "or") or not (constant := dividend.args[1].bits):
        return dividend, 0
    value = dividend.args[0]
    step = constant % (1 << min(zeros, bits_known(value).trailing_zeros))
    return value if step == constant else build(dividend.op.name, dividend.type, value, constant - step), step
