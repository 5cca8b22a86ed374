"""Brings a kernel's expressions into the normal forms that the passes over its skeleton read."""

from functools import lru_cache

from saturate.egraph.rulebook import Rulebook
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Kernel
from saturate.passes.kernels.cleaning import cleaned
from saturate.passes.kernels.steps import Claim, Edit, Log
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.rewrite import Rewrite
from saturate.rules.rule import Change


def _stays_plain(rewrite: Rewrite) -> bool:
    """Whether a lowering only moves integer arithmetic into words, and so hides no sum."""
    nodes = postorder([rewrite.left, rewrite.right])
    return all(x.op.operator.scope == "core" and not x.type.is_float for x in nodes)


@lru_cache(maxsize=16)
def _rewriter(rulebook: Rulebook) -> GreedyRewriter:
    lowerings = filter(_stays_plain, rulebook.rewrites("lower"))
    return GreedyRewriter([*rulebook.rewrites("simplify", "prepare"), *lowerings])


class Tidier:
    """For the versions of one kernel, which share most of their expressions."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._run = _rewriter(rulebook).resuming()

    def __call__(self, kernel: Kernel, log: Log) -> Kernel:
        images, trace = dict[Expr, Expr](), list[Change]()
        roots = self._run(kernel.roots, trace, images)
        claims = [Claim(old, new) for old, new in zip(kernel.roots, roots, strict=True) if old is not new]
        if claims:
            log.append(Edit("simplify", ", ".join(dict.fromkeys(change.reason for change in trace)), claims))
        return cleaned(kernel.mapped(images))
