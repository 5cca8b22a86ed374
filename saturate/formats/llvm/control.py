"""Turns the branches of a loop-free function into selects."""

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping

from saturate.errors import UnsupportedError
from saturate.formats.llvm.syntax.tree import LlvmFunction, LlvmInstruction
from saturate.ir.expr import Expr
from saturate.ir.functions import select

EXIT = "exit"
"""The label of the block that every `ret` goes to. Real labels begin with %."""

type GuardedTargets = list[tuple[Expr | None, str]]
"""Conditions that exclude each other and their targets; the last has none and is taken otherwise."""

_TARGETS: dict[str, Callable[[list[str]], list[str]]] = {
    "br": lambda labels: labels,
    "switch": lambda labels: [*labels[1:], labels[0]],
    "ret": lambda _: [EXIT],
    "unreachable": lambda _: [],
}


def targets(terminator: LlvmInstruction) -> list[str]:
    """The blocks that may follow, with the default last."""
    if terminator.opcode not in _TARGETS:
        raise UnsupportedError(f"the instruction {terminator.opcode} is not supported")
    return _TARGETS[terminator.opcode](terminator.labels)


class ControlFlow:
    def __init__(self, function: LlvmFunction) -> None:
        self.blocks = {block.label: block.instructions for block in function.blocks}
        self.predecessors: dict[str, dict[str, None]] = defaultdict(dict)
        self.branches: dict[str, GuardedTargets] = {}
        waiting = [function.blocks[0].label]
        self.predecessors[waiting[0]] = {}
        while waiting:
            label = waiting.pop()
            for target in targets(self.blocks[label][-1]):
                if target not in self.predecessors and target != EXIT:
                    waiting.append(target)
                self.predecessors[target][label] = None
        try:
            self.order = list(graphlib.TopologicalSorter(self.predecessors).static_order())
        except graphlib.CycleError as error:
            loop = f"the loop through block {error.args[1][0]}"
            raise UnsupportedError(f"{loop} is not supported; unroll it, as with #pragma unroll") from None
        self._rank = {label: rank for rank, label in enumerate(self.order)}

    def is_unavoidable(self, block: str) -> bool:
        """True only if every run that returns passes through the block."""
        rank, ranks = self._rank[block], self._rank
        edges = ((source, target) for target, sources in self.predecessors.items() for source in sources)
        return rank < ranks[EXIT] and not any(
            ranks[source] < rank < ranks[target] for source, target in edges
        )

    def choose(self, block: str, incoming: Mapping[str, Expr]) -> Expr:
        """The value that comes in with control, as nested selects. A path that brings none doesn't matter.

        A condition is asked only where its branch is reached, so one that is unspecified off its path,
        as after a guarded division, does no harm.
        """
        if len(set(incoming.values())) == 1:
            return next(iter(incoming.values()))
        onward: dict[str, Expr] = {}
        seen = set(incoming)
        waiting = sorted(-self._rank[label] for label in incoming)
        while True:
            label = self.order[-heapq.heappop(waiting)]
            arms = [
                (c, incoming.get(label) if to == block else onward.get(to)) for c, to in self.branches[label]
            ]
            onward[label] = _nested([(condition, value) for condition, value in arms if value is not None])
            if not waiting:  # every path passes through this block
                return onward[label]
            for earlier in self.predecessors[label].keys() - seen:
                seen.add(earlier)
                heapq.heappush(waiting, -self._rank[earlier])


def _nested(arms: list[tuple[Expr | None, Expr]]) -> Expr:
    *cases, (_, default) = arms
    result = default
    for condition, value in reversed(cases):
        if condition is not None and value is not default:
            result = select(condition, value, result)
    return result
