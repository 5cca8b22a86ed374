"""The ordered greedy rewriter: bottom-up, the first rule that applies wins, and the old form is gone."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import facts_of
from saturate.ir.signless import number, ordered, with_ordered_args
from saturate.rules.automaton import Automaton, State
from saturate.rules.pattern import operands_of
from saturate.rules.rewrite import Rewrite
from saturate.rules.rule import Rule
from saturate.rules.uses import Uses
from saturate.system.deadline import checkpoint

FOLDING = "constant_folding"
"""The reason given where the facts leave a node only one value."""
STEPS_PER_NODE = 5_000
"""More than this means that rules never stop growing an expression. Lowering a division takes hundreds."""


@dataclass(frozen=True, eq=False, repr=False)
class OrderedRule(Rule):
    """A rule that was written for a greedy rewriter, with the advice that only such a rewriter needs."""

    is_greedy: bool = True
    """Whether `rewrite` runs it. Its stage is for the optimizer."""
    unshared: frozenset[Expr] = frozenset()
    """The signless nodes of its left sides that match only what has a single use."""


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
        self.automaton, self.procedure = Automaton(rewrites), procedure
        advised = [(each, each.rule) for each in rewrites if isinstance(each.rule, OrderedRule)]
        self.unshared = {
            each: [slot for node, slot in each.pattern.slots.items() if node in rule.unshared]
            for each, rule in advised
            if rule.unshared
        }
        self.self_matching = {
            each
            for each, _ in advised
            if each.right.op is each.left.op and each.pattern.match(each.right, operands_of, _bits)
        }
        """Rules such as `x << n` to `x << (n & 31)`. They aren't tried on what they have just made."""

    def run(
        self, roots: Iterable[Expr], trace: list[Step] | None = None, done: dict[Expr, Expr] | None = None
    ) -> list[Expr]:
        """Rewrites signless expressions until no rule applies. `done` receives what each node became.

        Rules that undo each other stop where they come round. One that never stops is set aside for the run.
        """
        return _Run(self, list(roots), [] if trace is None else trace, {} if done is None else done).results()


class _Run:
    def __init__(
        self, rewriter: GreedyRewriter, roots: list[Expr], trace: list[Step], done: dict[Expr, Expr]
    ) -> None:
        self._rewriter, self._roots, self._trace, self._done = rewriter, roots, trace, done
        self._states: dict[Expr, State] = {}
        self._uses = self._counted_uses()
        self._makers: dict[Expr, Rewrite] = {}
        self._set_aside: set[str] = set()

    def results(self) -> list[Expr]:
        done, trace = self._done, self._trace
        for node in postorder(self._roots):
            if node in done:
                continue
            checkpoint()
            finished, steps = len(done), len(trace)
            while not self._normalize(node):
                reasons = Counter(step.reason for step in trace[steps:] if step.reason != FOLDING)
                self._set_aside.add(reasons.most_common(1)[0][0])
                del trace[steps:]
                while len(done) > finished:
                    done.popitem()
                self._uses = self._counted_uses()
        return [done[root] for root in self._roots]

    def _counted_uses(self) -> Uses | None:
        if not self._rewriter.unshared:
            return None
        uses = Uses(self._roots)
        for old, new in self._done.items():
            uses.replace(old, new)
        return uses

    def _normalize(self, root: Expr) -> bool:
        """Says whether the rules came to an end."""
        done, states, state_of = self._done, self._states, self._rewriter.automaton.state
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
                current = with_ordered_args(node, [done[arg] for arg in node.args])
                if current is node:
                    states[node] = state_of(node, [states[arg] for arg in node.args])
                    # Meeting a node again on the way to its replacement means that rules loop.
                    if node in replacing or not (step := self._step(node, states[node])):
                        done[node] = node
                        continue
                    if not budget:
                        return False
                    budget, current = budget - (step.reason != FOLDING), step.after
                    self._trace.append(step)
                elif node in self._makers:
                    self._makers[current] = self._makers[node]
                if self._uses:
                    self._uses.replace(node, current)
                replacing[node] = current
                stack.append(current)
        return True

    def _step(self, node: Expr, state: State) -> Step | None:
        if node.bits is None and (bits := facts_of(node).constant) is not None:
            return Step(FOLDING, node, number(bits, node.type))
        for rewrite in state.candidates:
            if rewrite.name in self._set_aside or self._makers.get(node) is rewrite:
                continue
            slots = rewrite.pattern.slots
            for row in rewrite.pattern.match(node, operands_of, _bits):
                if self._uses and any(
                    self._uses[row[k]] > 1 for k in self._rewriter.unshared.get(rewrite, ())
                ):
                    continue
                bindings = [row[slots[variable]] for variable in rewrite.variables]
                facts = list(map(facts_of, bindings))
                if rewrite.guard.holds(facts):
                    after = rewrite.build(bindings, facts, ordered, number)
                    if after is not None and after is not node:
                        if rewrite in self._rewriter.self_matching and after.op is node.op:
                            self._makers[after] = rewrite
                        return Step(rewrite.name, node, after)
        procedure = self._rewriter.procedure
        step = procedure(node) if procedure and node.args else None
        return step if step and step.reason not in self._set_aside else None
