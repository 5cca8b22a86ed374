"""The ordered greedy rewriter: bottom-up, the first rule that applies wins, and the old form is gone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import facts_of
from saturate.ir.signless import number, with_ordered_args
from saturate.rules.automaton import State
from saturate.rules.pattern import bits_of, operands_of
from saturate.rules.rewrite import Rewrite, index_of
from saturate.rules.rule import Change, Rule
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


type Procedure = Callable[[Expr], Change | None]
"""A computed rewrite. It is tried at a node where no rule applies."""


class GreedyRewriter:
    def __init__(self, rewrites: Sequence[Rewrite], procedure: Procedure | None = None) -> None:
        self.automaton, self.procedure = index_of(rewrites), procedure
        advised = [(each, each.rule) for each in rewrites if isinstance(each.rule, OrderedRule)]
        self.unshared = {
            each: [slot for node, slot in each.pattern.slots.items() if node in rule.unshared]
            for each, rule in advised
            if rule.unshared
        }
        self.self_matching = {
            each
            for each, _ in advised
            if each.right.op is each.left.op and any(each.pattern.match(each.right, operands_of, bits_of))
        }
        """Rules such as `x << n` to `x << (n & 31)`. They aren't tried on what they have just made."""

    def run(
        self, roots: Iterable[Expr], trace: list[Change] | None = None, done: dict[Expr, Expr] | None = None
    ) -> list[Expr]:
        """Rewrites signless expressions until no rule applies. `done` receives what each node became.

        Rules that undo each other stop where they come round. One that never stops is set aside for the run.
        """
        return _Pass(self, [] if trace is None else trace, {} if done is None else done).results(roots)

    def remembering(self) -> Callable[[Iterable[Expr]], list[Expr]]:
        """As `run`, for many calls on expressions that overlap: no node is rewritten twice."""
        return _Pass(self, [], {}).results

    def resuming(self) -> Callable[[Iterable[Expr], list[Change], dict[Expr, Expr]], list[Expr]]:
        """As `run`, but it skips the nodes that an earlier call left as they were. No step goes untraced."""
        settled: dict[Expr, State] = {}

        def run(roots: Iterable[Expr], trace: list[Change], done: dict[Expr, Expr]) -> list[Expr]:
            done.update((node, node) for node in settled)
            results = (each := _Pass(self, trace, done, settled)).results(roots)
            settled.update((node, state) for node, state in each.states.items() if done.get(node) is node)
            return results

        return run


class _Pass:
    def __init__(
        self,
        rewriter: GreedyRewriter,
        trace: list[Change],
        done: dict[Expr, Expr],
        states: Mapping[Expr, State] | None = None,
    ) -> None:
        self._rewriter, self._trace, self._done = rewriter, trace, done
        self._roots: list[Expr] = []
        self.states = dict(states or {})
        self._uses: Uses | None = None
        self._makers: dict[Expr, Rewrite] = {}
        self._set_aside: set[str] = set()

    def results(self, roots: Iterable[Expr]) -> list[Expr]:
        done, trace, self._roots = self._done, self._trace, list(roots)
        self._uses = self._counted_uses()
        for node in postorder(self._roots, done):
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
        """Rewrites a node and its results until no rule applies. False if the steps ran out first."""
        done, states, automaton = self._done, self.states, self._rewriter.automaton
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
                    states[node] = (
                        automaton.state(node.op, *[states[arg] for arg in node.args])
                        if node.args
                        else automaton.of_leaf(node.type, node.bits)
                    )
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

    def _are_unshared(self, slots: list[int], row: tuple[Expr, ...]) -> bool:
        assert self._uses
        return all(self._uses[row[slot]] <= 1 for slot in slots)

    def _step(self, node: Expr, state: State) -> Change | None:
        if node.bits is None and (bits := facts_of(node).constant) is not None:
            return Change(FOLDING, node, number(bits, node.type))
        for rewrite in self._rewriter.automaton.candidates(state):
            if rewrite.name in self._set_aside or self._makers.get(node) is rewrite:
                continue
            single = self._rewriter.unshared.get(rewrite)
            if (
                after := rewrite.applied(node, partial(self._are_unshared, single) if single else None)
            ) is not None:
                if rewrite in self._rewriter.self_matching and after.op is node.op:
                    self._makers[after] = rewrite
                return Change(rewrite.name, node, after, rewrite.rule.stage)
        procedure = self._rewriter.procedure
        step = procedure(node) if procedure and node.args else None
        return step if step and step.reason not in self._set_aside else None
