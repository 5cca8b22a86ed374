"""A whole kernel as the subject of an e-graph."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from saturate.egraph.graph import Graph
from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.locations import SourceFile, line_in, location_of, source_file
from saturate.formats.llvm.kernels.writing import body_of
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import Kernel
from saturate.ir.text.printer import Marked
from saturate.machine.code import Value
from saturate.machine.costs import CostModel
from saturate.machine.registers import Line
from saturate.passes.driver import Search
from saturate.passes.kernels.blocks import paired_blocks
from saturate.passes.kernels.pricing import Priced, Pricing
from saturate.passes.kernels.search import Candidate
from saturate.passes.run import Run
from saturate.views.assembly import blocks_html
from saturate.views.labels import class_prefix
from saturate.views.subjects import Listed, Remark, SourceText, ViewSubject

EFFECT_NAMES = {"load": "a load", "store": "a store", "view": "a renaming that records a range"}


@dataclass(eq=False)
class KernelSubject(ViewSubject):
    pricing: Pricing
    candidate: Candidate
    baseline: Priced

    baseline_name = "LLVM alone"
    method = (
        "The kernel's slots are counted in LLVM's assembly, not timed on a GPU. "
        "A class's cost is modelled, and counts each trip of the loops around it."
    )

    @cached_property
    def _file(self) -> SourceFile | None:
        return source_file(self.pricing.module.tree, self.pricing.function)

    @cached_property
    def _places(self) -> dict[str, int]:
        """By location: its line of the source file, or else a number for its lines of the IR."""
        tree, function = self.pricing.module.tree, self.pricing.function
        located = (location_of(function, x) for block in function.blocks for x in block.instructions)
        locations = list(dict.fromkeys(filter(None, located)))
        if not (file := self._file):
            return {location: place for place, location in enumerate(locations)}
        return {x: line for x in locations if (line := line_in(tree, x, file.name))}

    @property
    def source(self) -> SourceText:
        if file := self._file:
            used = {file.first_line, *self._places.values()}
            numbers = range(min(used), min(max(used), len(file.lines)) + 1)
            title = "Source" if file.is_cell else file.name
            return SourceText(title, [[(k, [file.lines[k - 1]])] for k in numbers], numbers.start)
        function, text, lines = self.pricing.function, self.pricing.module.tree.text, list[Marked]()
        for block in function.blocks:
            lines.append([f"{block.label[1:]}:"])
            for instruction in block.instructions:
                line = "  " + " ".join(text[instruction.span].split())
                place = self._places.get(location_of(function, instruction))
                lines.append([line if place is None else (place, [line])])
        return SourceText("LLVM IR", lines)

    def costs(self, graph: Graph) -> CostModel:
        return self.candidate.setting.costs(graph)

    def listed(self, run: Run) -> Listed:
        """The chosen instructions stand on classes, since it is LLVM that gives out registers."""
        inputs = dict(zip(run.code.inputs, self.layout.inputs, strict=True))
        graph, prefix = run.search.graph, class_prefix(run.search.graph)

        def name(value: Value, _: str | None) -> str:
            return str(inputs[value].name) if value in inputs else f"{prefix}{graph.find(value.eclass)}"

        steps = (step for step in run.code.steps if step.definition.role != "alias")
        lines = [Line(text, step) for step in steps for text in step.render(name).split("\n")]
        try:
            compiled = self._compiled(run)
        except UnsupportedError:
            return Listed(None, lines)
        pairs = paired_blocks(self.baseline.blocks(), compiled.blocks())
        return Listed(compiled.price.slots, lines, blocks_html(pairs, self._line_of))

    def _compiled(self, run: Run) -> Priced:
        if run is self.run:
            return self.candidate.compiled
        setting = self.candidate.setting
        return self.pricing.of(
            body_of(setting.result(run, self.candidate.has_fences)), setting.kernel, None
        )()

    def _line_of(self, remark: str) -> int | None:
        """The place of an instruction of the assembly, from a remark such as `./nhwc.hip:6:41`."""
        found = self._file and re.search(rf"{re.escape(self._file.name.removeprefix('./'))}:(\d+):", remark)
        return int(found[1]) or None if found else None

    def classes(self, search: Search) -> dict[int, list[int]]:
        found = defaultdict[int, list[int]](list)
        for eclass, location in self.candidate.setting.locations(search).items():
            if location in self._places and search.graph.constants[eclass] is None:
                found[self._places[location]].append(eclass)
        return found

    def remarks(self, search: Search) -> dict[int, list[Remark]]:
        setting = self.candidate.setting
        held, found = setting.held(search), defaultdict[int, list[Remark]](list)
        for name, value in setting.kernel.arguments.items():
            for eclass in (k for part in value.parts for k in held.get(part, ())):
                found[eclass].append(Remark(f"The kernel's argument {name}", []))
        for what, uses, results in _joints(setting.kernel):
            used, made = ([k for x in values for k in held.get(x, ())] for values in (uses, results))
            for eclass in made:
                found[eclass].append(Remark(f"Comes from {what}" + ", which takes" * bool(used), used))
            for eclass in dict.fromkeys(used):
                found[eclass].append(Remark(f"Goes into {what}" + ", which gives" * bool(made), made))
        return found


def _joints(kernel: Kernel) -> Iterator[tuple[str, Sequence[Expr], Sequence[Expr]]]:
    """Each part of the skeleton in words, with its operands and its results."""
    for block in kernel.blocks.values():
        for phi in block.phis:
            yield "a phi", [x for value in phi.incoming.values() for x in value.parts], [phi.leaf]
        for effect in block.effects:
            yield EFFECT_NAMES.get(effect.kind, effect.name), effect.uses, effect.results
        if block.exit.operand is not None:
            yield "a branch", [block.exit.operand], []
