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


def with_short_sequences(kernel: Kernel, rulebook: Rulebook, log: Log) -> Kernel:
    images: dict[Expr, Expr] = {}

    def shortened(_: str, effect: Effect) -> Iterator[Effect]:
        is_loose = any(word in text for text in effect.text for word in ("!fpmath", " afn ", " fast "))
        if effect.name in OPERATORS and effect.result and effect.result.type == "float" and not is_loose:
            operands = [rebuilt([x], images)[x] for x in effect.uses if x.type is f32]
            exact, trace = build(OPERATORS[effect.name], f32, *operands), list[Change]()
            if (sequence := _rewriter(rulebook).run([exact], trace)[0]) is not exact:
                images[effect.results[0]] = sequence
                log.append(Edit("rounded", trace[-1].reason, [Claim(exact, sequence)], effect.location))
                return
        yield effect

    result = kernel.with_effects(shortened)
    return result.substituted(images)
