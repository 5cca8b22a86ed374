"""Greedy rewriting before the e-graph, which leaves expressions that a machine can compute."""

from collections.abc import Sequence

from saturate.egraph.computing import ComputedRewrites
from saturate.egraph.rulebook import Rulebook
from saturate.ir.expr import Expr, postorder
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import convert
from saturate.ir.types import bool_, f16, f64, u8, u32, u64
from saturate.machine import convention
from saturate.passes.driver import Draft
from saturate.rules.rule import Change

DEAR = (*DIVISIONS, "sqrt")
"""Lowering these leaves a long sequence, which no rule would see through."""


def prepare(roots: Sequence[Expr], rulebook: Rulebook, computed: ComputedRewrites) -> Draft:
    """Simplifies, lowers what no target has, and expands what is wider than a word.

    All this comes before saturation, so that a limit that is hit early still leaves a legal listing.
    """
    trace, nodes = list[Change](), postorder(roots)
    ops = {node.op for node in nodes}
    # Lowering would hide the shapes that rules for 64-bit types, and users' rules for small ones, look for.
    is_wide = any(op.type.is_integer and op.type.bits == 64 for op in ops)
    if rulebook.has_own_refinements or any(_may_be_refined(node, is_wide) for node in nodes):
        roots = computed.improve(
            rulebook.refine.run(roots, trace), rulebook.refine.run, trace, stages=["refine"]
        )
    elif is_wide or not ops.isdisjoint(rulebook.small):
        roots = rulebook.simplify.run(roots, trace)
    if is_wide:
        roots = computed.improve(roots, rulebook.simplify.run, trace)

    lowered = rulebook.lower.run(roots, trace)
    demands = [u8.mask if root.type.signless is u8 else u32.mask for root in lowered]
    words = [convention.in_register(root) for root in lowered]
    words = computed.improve(words, rulebook.lower.run, trace, demands)
    return _expanded(words, rulebook, trace)


def _may_be_refined(node: Expr, is_wide: bool) -> bool:
    """Whether the shipped `refine` rules are worth their time."""
    is_long_test = is_wide and node.type is bool_
    return is_long_test or node.type in (f16, f64) or (node.op.name in DEAR and node.args[-1].bits is None)


def _expanded(roots: list[Expr], rulebook: Rulebook, trace: list[Change]) -> Draft:
    """The roots with each 64-bit operator as operators on words.

    A target may have an instruction that beats such an expansion, as a 64-bit multiply-add does. So each form
    on the way stays, as an equality with what it finally became. Lowerings are left out of that: they may
    settle an unspecified result, and so are no equalities.
    """
    if rulebook.expanded.isdisjoint(node.op for node in postorder(roots)):
        return Draft(roots, roots, trace=trace)
    changes, final = list[Change](), dict[Expr, Expr]()
    roots = rulebook.expand.run(roots, changes, final)
    equalities = [
        change._replace(after=final[change.before])
        for change in changes
        if change.stage == "expand" or (change.stage == "simplify" and _is_wide(change.before))
    ]
    words = [change.after for change in equalities if change.after.type.bits <= 32]
    return Draft(roots, [*roots, *words], equalities + _low_words(roots), trace + changes)


def _low_words(roots: list[Expr]) -> list[Change]:
    """One instruction may give both words of a product. No rule's left side shows that both are wanted."""
    nodes = postorder(roots)
    products = {frozenset(x.args): x for x in nodes if x.op.name == "mul" and x.type is u32}
    return [
        Change("low_word_of_product", products[factors], convert(node, u64, u32))
        for node in nodes
        if node.op.name.endswith("mul_wide") and (factors := frozenset(node.args)) in products
    ]


def _is_wide(node: Expr) -> bool:
    return any(type_.bits == 64 for type_ in (node.type, *node.op.operands))
