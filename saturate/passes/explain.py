"""Which rules led from a program to its instructions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

from saturate.algebra.rewrites import COMPUTED
from saturate.egraph.graph import Cause, Graph, Node
from saturate.egraph.terms import REACH
from saturate.ir.expr import Expr, make, postorder, substitute, variables
from saturate.ir.text.printer import describe
from saturate.machine.code import Step
from saturate.passes.layout import Layout
from saturate.passes.run import Run
from saturate.passes.selecting import Compiled
from saturate.passes.stitched import Stitched

WIDTH = 100


class Rewritten(NamedTuple):
    rule: str
    before: str
    after: str


class Fused(NamedTuple):
    instruction: str
    computes: str
    operators: tuple[str, ...]
    """The operators that it stands for."""


@dataclass(frozen=True)
class Explanation:
    """The rewrites in the order they were made, and the instructions that cost something."""

    rewrites: tuple[Rewritten, ...]
    instructions: tuple[Fused, ...]

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(step.rule for step in self.rewrites))

    def __repr__(self) -> str:
        lines = ["rewrites:" if self.rewrites else "no rewrite was needed"]
        for rule, before, after in self.rewrites:
            lines.append(f"  {rule}: {before}  ->  {after}" + "  (computed)" * (rule in COMPUTED))
        lines.append("instructions:" if self.instructions else "no instruction is needed")
        for instruction, computes, operators in self.instructions:
            fuses = f"  (fuses {', '.join(operators)})" if len(operators) > 1 else ""
            lines += [*(f"  {line}" for line in instruction.split("\n")), f"      = {computes}{fuses}"]
        return "\n".join(lines)


def _made_by_rules(graph: Graph, term: Expr) -> Iterator[Node]:
    """The e-nodes near the top of a term that came from rules. A computed rewrite built on those."""
    parts = [term]
    for _ in range(REACH):
        parts = list(dict.fromkeys(arg for part in parts for arg in part.args if arg.args))
        for part in parts:
            node = graph.lookup(part.op, [graph.class_of(arg) or 0 for arg in part.args])
            if node and node.cause.bindings:
                yield node


def _matched_nodes(graph: Graph, cause: Cause) -> Iterator[Node]:
    """The e-nodes of what a rewrite started from."""
    if cause.left is None:
        return
    if not cause.bindings and cause.iteration:
        yield from _made_by_rules(graph, cause.left)
    classes: dict[Expr, int | None] = dict(zip(variables([cause.left]), cause.bindings, strict=False))
    for part in postorder([cause.left]) if cause.bindings else cause.left.args:
        if part not in classes and (part.bits is not None or not cause.bindings):
            classes[part] = graph.class_of(part)
    for part in postorder([cause.left], set(classes)):
        args = [classes[arg] for arg in part.args]
        node = None if None in args else graph.lookup(part.op, [arg or 0 for arg in args])
        classes[part] = node and node.eclass
        if node:
            yield node


def _derivation(run: Run, firsts: list[Expr]) -> list[tuple[str, Expr, Expr]]:
    """The rewrites in the e-graph that the chosen instructions rest on, as (name, before, after), in order.

    It starts from the nodes that the instructions cover. Each merge of their classes has a cause, each cause
    matched other nodes, and so on back to the program. `firsts` has an expression for each class number.
    """
    graph = run.search.graph
    first_merges = {id(merge.cause): merge for merge in reversed(graph.merges)}
    merges_into = defaultdict(list)
    for merge in graph.merges:
        merges_into[merge.second].append(merge)

    def merged_on_the_way(eclass: int) -> Iterator[Cause]:
        while merges_into.get(eclass):
            yield merges_into[eclass][0].cause
            eclass = merges_into[eclass][0].first

    covered = (graph.lookup(op, args) for step in run.code.steps for _, op, args in step.use.all_covered())
    waiting, seen, causes = [node for node in covered if node], set[int](), dict[int, Cause]()
    pending = [cause for root in run.search.roots for cause in _causes_of_leaf(graph, root)]
    while waiting or pending:
        if pending:
            cause = pending.pop()
            if cause.left is not None and id(cause) not in causes:
                causes[id(cause)] = cause
                waiting += _matched_nodes(graph, cause)
        elif (node := waiting.pop()).eclass not in seen:
            seen.add(node.eclass)
            pending += [cause for k in (node.eclass, *node.args) for cause in merged_on_the_way(k)]

    steps = []
    for merge in graph.merges:
        cause = merge.cause
        if id(cause) in causes and first_merges[id(cause)] is merge and cause.left is not None:
            bound = dict(zip(variables([cause.left]), (firsts[k] for k in cause.bindings), strict=False))
            [before] = substitute([cause.left], bound)
            steps.append((cause.reason, before, firsts[merge.outcome]))
    return steps


def _causes_of_leaf(graph: Graph, root: int) -> Iterator[Cause]:
    """For an output that needs no instruction, the merges that made it an input or a constant."""
    if any(graph.find(eclass) == root for _, eclass in graph.leaves):
        yield from (merge.cause for merge in graph.merges if graph.find(merge.first) == root)


def _computed(step: Step, firsts: list[Expr]) -> Expr:
    nodes = {eclass: (op, args) for eclass, op, args in reversed(list(step.use.all_covered()))}

    def tree(eclass: int) -> Expr:
        if eclass not in nodes:
            return firsts[eclass]
        op, args = nodes.pop(eclass)
        return make(op, *map(tree, args))

    return tree(step.result.eclass)


@singledispatch
def explain(compiled: Compiled, layout: Layout) -> Explanation:
    raise NotImplementedError


@explain.register
def _explain_stitched(stitched: Stitched, _: Layout) -> Explanation:
    paid = ((node, piece.listing.text) for node, piece in stitched.by_operator.items() if piece.code.cost)
    return Explanation((), tuple(Fused(text, describe(x, WIDTH), (x.op.name,)) for x, text in paid))


def rewrites_of(run: Run, firsts: list[Expr]) -> list[tuple[str, Expr, Expr]]:
    """Those before the e-graph and those in it, as for `_derivation`."""
    return [*(change[:3] for change in run.search.trace), *_derivation(run, firsts)]


@explain.register
def _explain_run(run: Run, layout: Layout) -> Explanation:
    firsts = run.search.graph.first_expressions()
    steps = rewrites_of(run, firsts)
    lines: dict[Step, list[str]] = defaultdict(list)
    for text, step in run.listing.lines:
        if step and any(run.code.target.cost_of(step.definition).usage):
            lines[step].append(text)

    exprs = [side for _, before, after in steps for side in (before, after)]
    exprs += [_computed(step, firsts) for step in lines]
    halves = {word: value for word, value in layout.inputs.items() if word.role == "part"}
    texts = iter([describe(expr, WIDTH) for expr in substitute(exprs, halves)])
    rewrites = [Rewritten(reason, next(texts), next(texts)) for reason, _, _ in steps]
    fused = [
        Fused("\n".join(text), next(texts), tuple(op.name for _, op, _ in step.use.all_covered()))
        for step, text in lines.items()
    ]
    return Explanation(
        tuple(dict.fromkeys(step for step in rewrites if step.before != step.after)), tuple(fused)
    )
