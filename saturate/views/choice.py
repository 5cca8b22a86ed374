"""The program that one target extracts from an e-graph, in terms of the e-graph's nodes and classes."""

from __future__ import annotations

from functools import cached_property

import extract
from extract.problem import Problem
from saturate.errors import UnsupportedError
from saturate.machine.code import Code, Step
from saturate.machine.decoding import decode
from saturate.machine.registers import Line, allocate
from saturate.machine.tiling import Tiling
from saturate.views.history import Key, key_of

LIMITS = extract.Limits(work=0.5)


class Choice:
    def __init__(self, tiling: Tiling, code: Code | None = None, lines: list[Line] | None = None) -> None:
        """Without `code`, it is extracted here. Without `lines`, it is given registers."""
        self.tiling, self.target = tiling, tiling.target
        self.code = code or self._extracted()
        self.steps = {step.result.eclass: step for step in self.code.steps}
        self.lines = allocate(self.code).lines if lines is None else lines
        self.mnemonics = {step: text.split()[0] for text, step in self.lines if step}
        """Of each step's last line; a step that only renames a register has none."""
        self.covering: dict[Key, Step] = {}
        """The instruction that computes each chosen e-node: its own, else one that fuses it."""
        self.classes = {value.eclass for value in self.code.outputs}
        for step in self.code.steps:
            for eclass, op, args in step.use.all_covered():
                self.classes.update([eclass, *args])
                if eclass == step.result.eclass or key_of(op, args) not in self.covering:
                    self.covering[key_of(op, args)] = step
        self._costs: dict[int, float | None] = {}

    def _extracted(self) -> Code:
        try:
            return decode(self.tiling, extract.exact(self.tiling.problem, LIMITS).choices)
        except extract.NoChoiceError:
            raise UnsupportedError(f"{self.target.name} lacks instructions for this e-graph") from None

    def cost(self, eclass: int) -> float | None:
        """Of the class with all that it needs: as extracted, or else by its cheapest tree.

        None if no instruction that could be part of the program leaves it in a register.
        """
        if eclass not in self._costs:
            usages = self._as_extracted(eclass) if eclass in self.steps else self._as_tree(eclass)
            self._costs[eclass] = max(map(sum, zip(*usages, strict=True)), default=None)
        return self._costs[eclass]

    def _as_extracted(self, eclass: int) -> list[tuple[float, ...]]:
        needed, usages = {self.steps[eclass].result}, []
        for step in reversed(self.code.steps):
            if step.result in needed:
                needed.update(step.sources)
                usages.append(self.target.cost_of(step.definition).usage)
        return usages

    def _as_tree(self, eclass: int) -> list[tuple[float, ...]]:
        needed, usages = {self.tiling.classes.get(eclass)}, []
        for number, index in reversed(self._trees.items()):
            if number in needed:
                node = self.tiling.problem.nodes[index]
                needed.update(node.children)
                usages.append(node.cost)
        return usages

    @cached_property
    def _trees(self) -> dict[int, int]:
        return Problem(self.tiling.problem).trees
