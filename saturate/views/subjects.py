"""The program or kernel that an e-graph was built for: its source, and how its code is listed and priced."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from saturate.egraph.graph import Graph
from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.text.printer import Marked, marked_lines
from saturate.machine.convention import leaving_types
from saturate.machine.costs import CostModel
from saturate.machine.registers import Line
from saturate.machine.targets.checks import words_in
from saturate.machine.targets.target import Target
from saturate.passes.driver import Search
from saturate.passes.layout import Layout
from saturate.passes.run import Run


class Listed(NamedTuple):
    """What extracted code comes to, in the figures that a result would give."""

    cost: float | None
    lines: Sequence[Line]
    assembly: str = ""
    """For a kernel, LLVM's assembly before and after, as HTML."""


class SourceText(NamedTuple):
    title: str
    lines: list[Marked]
    """The numbers in them are those of its *places*: the values of a program, or the lines of a kernel."""
    first_line: int = 1


class Remark(NamedTuple):
    """A sentence about a class, which may end in links to others."""

    text: str
    classes: list[int]


@dataclass(eq=False)
class ViewSubject(ABC):
    name: str
    target: Target
    layout: Layout
    run: Run
    cost: float
    baseline_cost: float
    made_for: Callable[[Target], ViewSubject]
    """Optimizes the same source with the same options for another target."""

    usual_targets: ClassVar[tuple[str, ...]] = ()
    baseline_name: ClassVar[str]
    method: ClassVar[str]
    """How its figures come about."""

    @property
    def unit(self) -> str:
        return self.target.machine.unit

    @property
    @abstractmethod
    def source(self) -> SourceText: ...

    @abstractmethod
    def costs(self, graph: Graph) -> CostModel: ...

    @abstractmethod
    def listed(self, run: Run) -> Listed: ...

    @abstractmethod
    def classes(self, search: Search) -> dict[int, list[int]]:
        """By place, the classes that hold what it computes."""

    def enclosing(self) -> dict[int, int]:
        """By place, another that uses its value."""
        return {}

    def remarks(self, search: Search) -> dict[int, list[Remark]]:
        """By class, where it comes from or goes outside the e-graph."""
        return {}


@dataclass(eq=False)
class ProgramSubject(ViewSubject):
    program: Program

    usual_targets = ("agx", "rdna3")
    baseline_name = "unoptimized"
    method = (
        "Costs are modelled, not measured on a GPU. Unoptimized is saturate's own expansion of each operator."
    )

    @cached_property
    def _places(self) -> dict[Expr, int]:
        program = self.program
        values = dict.fromkeys([*program.inputs, *program.nodes, *program.outputs])
        return {value: place for place, value in enumerate(values)}

    @property
    def source(self) -> SourceText:
        return SourceText("Program", marked_lines(self.program, self._places))

    def costs(self, graph: Graph) -> CostModel:
        return CostModel(self.run.code.target)

    def listed(self, run: Run) -> Listed:
        return Listed(run.code.cost, run.listing.lines)

    @cached_property
    def _first_classes(self) -> list[list[int]]:
        """As they were before the first iteration. The other iterations only merge them."""
        from saturate.passes.origins import classes_of
        from saturate.views.history import Snapshot

        start = Snapshot(self.run.search, 0).search
        return classes_of(list(self._places), self.program, self.run.code.target, start)

    def classes(self, search: Search) -> dict[int, list[int]]:
        find, roots = search.graph.find, iter(search.roots)
        found = defaultdict[int, list[int]](list)
        for output in self.program.outputs:
            words = sum(map(words_in, leaving_types(output.type)))
            found[self._places[output]] += [next(roots) for _ in range(words)]
        for place, classes in enumerate(self._first_classes):
            found[place] += map(find, classes)
        return {place: list(dict.fromkeys(found[place])) for place in sorted(found) if found[place]}

    def enclosing(self) -> dict[int, int]:
        places = self._places
        return {places[x]: places[node] for node in reversed(places) for x in node.args if x in places}
