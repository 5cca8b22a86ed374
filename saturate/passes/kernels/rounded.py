"""Correctly rounded `fdiv` and `sqrt`, where their operands' ranges allow a shorter sequence than llc's."""

from collections.abc import Iterator
from functools import lru_cache

from saturate.egraph.rulebook import Rulebook
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import Effect, Kernel, rebuilt
from saturate.ir.signless import build
from saturate.ir.types import f32
from saturate.passes.kernels.steps import Claim, Edit, Log
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.rule import Change

OPERATORS = {"fdiv": "div", "sqrt": "sqrt"}
RULES = ("lower_quotient_by_short_constant", "lower_moderate_quotient", "lower_moderate_root")
"""The lowerings whose conditions keep all values normal. The others may flush, which kernels don't."""


@lru_cache(maxsize=16)
def _rewriter(rulebook: Rulebook) -> GreedyRewriter:
    return GreedyRewriter([x for x in rulebook.rewrites("lower") if x.name in RULES])


def exact_meaning(effect: Effect) -> Expr | None:
    """That of a correctly rounded `fdiv` or `sqrt` on f32."""
    is_loose = any(word in text for text in effect.text for word in ("!fpmath", " afn ", " fast "))
    if effect.name not in OPERATORS or not effect.result or effect.result.type != "float" or is_loose:
        return None
    return build(OPERATORS[effect.name], f32, *(x for x in effect.uses if x.type is f32))


def short_sequence(exact: Expr, rulebook: Rulebook) -> tuple[Expr, str] | None:
    """With the name of its rule."""
    [sequence] = _rewriter(rulebook).run([exact], trace := list[Change]())
    return None if sequence is exact else (sequence, trace[-1].reason)


def with_short_sequences(kernel: Kernel, rulebook: Rulebook, log: Log) -> Kernel:
    images: dict[Expr, Expr] = {}

    def shortened(_: str, effect: Effect) -> Iterator[Effect]:
        if (exact := exact_meaning(effect)) is not None:
            exact = rebuilt([exact], images)[exact]
            if found := short_sequence(exact, rulebook):
                images[effect.results[0]], rule = found
                log.append(Edit("rounded", rule, [Claim(exact, found[0])], effect.location))
                return
        yield effect

    result = kernel.with_effects(shortened)
    return result.substituted(images)
