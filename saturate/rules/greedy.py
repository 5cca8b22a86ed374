"""The ordered greedy rewriter: bottom-up, the first rule that applies wins, and the old form is gone."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from saturate.analysis.facts import facts_of
from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import number, ordered
from saturate.rules.automaton import Automaton, State
from saturate.rules.pattern import operands_of
from saturate.rules.rewrite import Rewrite

FOLDING = "constant_folding"
"""The reason given where the facts leave a node only one value."""
STEPS_PER_NODE = 5_000
"""Rules that never stop growing an expression are cut off here. Lowering a division takes hundreds."""


class Step(NamedTuple):
    """One rewrite that was made."""

    reason: str
    before: Expr
    after: Expr


type Procedure = Callable[[Expr], Step | None]
"""A computed rewrite. It is tried at a node where no rule applies."""


_bits = attrgetter("bits")


class GreedyRewriter:
    def __init__(self, rewrites: Sequence[Rewrite], procedure: Procedure | None = None) -> None:
        self._automaton = Automaton(rewrites)
        self._procedure = procedure

    def run(
        self, roots: Iterable[Expr], trace: list[Step] | None = None, done: dict[Expr, Expr] | None = None
    ) -> list[Expr]:
        """Rewrites signless expressions until no rule applies. `done` receives what each node became."""
        roots, done = list(roots), {} if done is None else done
        states: dict[Expr, State] = {}
        for node in postorder(roots):
            self._normalize(node, done, states, [] if trace is None else trace)
        return [done[root] for root in roots]

    def _normalize(
        self, root: Expr, done: dict[Expr, Expr], states: dict[Expr, State], trace: list[Step]
    ) -> None:
        stack, budget = [root], STEPS_PER_NODE
        replacing: dict[Expr, Expr] = {}
        while stack:
            node = stack[-1]
            if node in done:
                stack.pop()
            elif node in replacing and replacing[node] in done:
                done[node] = done[replacing[node]]
            elif missing := [arg for arg in node.args if arg not in done]:
                stack += reversed(missing)
            else:
                current = ordered(node.op, [done[arg] for arg in node.args]) if node.args else node
                if current is node:
                    states[node] = self._automaton.state(node, [states[arg] for arg in node.args])
                    # Meeting a node again on the way to its replacement means that rules loop.
                    if not budget or node in replacing or not (step := self._step(node, states[node])):
                        done[node] = node
                        continue
                    budget, current = budget - 1, step.after
                    trace.append(step)
                replacing[node] = current
                stack.append(current)

    def _step(self, node: Expr, state: State) -> Step | None:
        if node.bits is None and (bits := facts_of(node).constant) is not None:
            return Step(FOLDING, node, number(bits, node.type))
        for rewrite in state.candidates:
            slots = rewrite.pattern.slots
            for row in rewrite.pattern.match(node, operands_of, _bits):
                bindings = [row[slots[variable]] for variable in rewrite.variables]
                facts = list(map(facts_of, bindings))
                if rewrite.guard.holds(facts):
                    after = rewrite.build(bindings, facts, ordered, number)
                    if after is not None and after is not node:
                        return Step(rewrite.name, node, after)
        return self._procedure(node) if self._procedure and node.args else None
