"""The driver's setting for a kernel: its pure values in one e-graph, priced by where they are computed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from saturate.egraph.graph import Graph
from saturate.egraph.rulebook import Rulebook
from saturate.formats.emit.structure import extracted, plain
from saturate.formats.llvm.kernels.spelling import (
    fenced,
    hidden,
    in_scalar_registers,
    rounded_twice,
    spelled_step,
)
from saturate.ir.expr import Expr, postorder, substitute, variables
from saturate.ir.kernel.levels import Levels, leaf_levels
from saturate.ir.kernel.skeleton import Effect, Kernel, Note, debug_attachment
from saturate.ir.signless import build, signless
from saturate.ir.types import bool_
from saturate.machine import convention
from saturate.machine.costs import CostModel
from saturate.machine.targets.checks import words_in
from saturate.machine.targets.target import Target
from saturate.passes.driver import Search
from saturate.passes.kernels.buffers import offset_position
from saturate.passes.kernels.floats import MERGES
from saturate.passes.layout import Layout
from saturate.passes.run import Run
from saturate.passes.selecting import Selecting


class KernelSelecting(Selecting):
    def __init__(self, kernel: Kernel, target: Target, rulebook: Rulebook) -> None:
        self.kernel = kernel
        self._free = _with_free_constants(kernel)
        needed = (x.args[0] if x in self._free else x for x in kernel.roots)
        self._values = [x for x in dict.fromkeys(needed) if x.args]
        leaves = variables(self._values)
        arrivals = {x: convention.arrival(x) for x in leaves if x.type is not bool_}
        self._arrivals = {x: each.value for x, each in arrivals.items()}
        values = substitute(self._values, self._arrivals)
        self._leaves = {word: x for x in leaves for word in (arrivals[x].words if x in arrivals else [x])}
        """The leaf of the kernel that each input register holds."""
        inputs = {word: arrivals[x].words[word] if x in arrivals else x for word, x in self._leaves.items()}
        roots = [word for x in values for word in ([x] if x.type is bool_ else convention.departure(x))]
        super().__init__(Layout(inputs, signless(roots)), target, rulebook)
        self.parts = {word: value for word, value in inputs.items() if word is not value}
        """The input registers that hold a part of a leaf or more than it, as expressions of that leaf."""
        self._positions = {leaf: position for position, leaf in enumerate(kernel.homes, 1)}
        levels = leaf_levels(kernel)
        self._levels = Levels({word: levels[leaf] for word, leaf in self._leaves.items()})

    def level(self, value: Expr) -> float:
        return self._levels(value)

    def costs(self, graph: Graph) -> CostModel:
        def by_class(of_word: Callable[[Expr], float]) -> dict[int, int]:
            return _least_of_most(
                graph, {graph.find(k): int(of_word(x)) if x.name else 0 for x, k in graph.leaves}
            )

        counts, per_lane = by_class(self.level), by_class(lambda word: self.level(word) % 1 > 0)
        uniform = {k for k, differs in per_lane.items() if not differs and graph.constants[k] is None}
        frequencies = {k: count for k, count in counts.items() if count > 1}
        return CostModel(
            self.target,
            frequencies,
            uniform,
            by_class(lambda word: self._positions[self._leaves[word]]),
            None,
            True,
        )

    def _small_words(self) -> list[Expr]:
        """The loaded bytes and shorts, on which llc would compute in 16 bits and then extend each result."""
        signed = {
            x.args[0]
            for x in postorder(self.layout.roots)
            if x.op.name == "shl" and x.args[1].bits in (16, 24)
        }
        loaded = {
            leaf for _, effect in self.kernel.effects() if effect.kind == "load" for leaf in effect.results
        }
        small = (
            word
            for word, leaf in self._leaves.items()
            if leaf in loaded and leaf.type.is_integer and leaf.type.bits < 32
        )
        return [word for word in small if word not in signed and self.level(word) % 1]

    @property
    def _has_debug_locations(self) -> bool:
        noted = (note.location for note in self.kernel.notes.values())
        return any(map(debug_attachment, [*noted, *(x.location for _, x in self.kernel.effects())]))

    def held(self, search: Search) -> dict[Expr, list[int]]:
        """For the operands and results of the skeleton, the classes of their words."""
        graph, words = search.graph, iter(search.roots)
        held = {x: list(islice(words, words_in(x.type))) for x in self._values}
        held |= {x: held.get(x.args[0], []) for x in self._free}
        for word, leaf in self._leaves.items():
            held.setdefault(leaf, []).extend(k for k in [graph.class_of(word)] if k is not None)
        return held

    def locations(self, search: Search) -> dict[int, str]:
        """By class, its location: that of an expression in it, or else of the nearest user with one."""
        kernel, graph, held = self.kernel, search.graph, self.held(search)
        effects = [effect for _, effect in kernel.effects()]
        used = {x: effect.location for effect in effects for x in effect.uses if x.args and effect.location}
        made = {x: effect.location for effect in effects for x in effect.results if effect.location}
        noted = {x: note.location for x, note in kernel.notes.items() if note.location}
        found = {k: location for x, location in (used | made | noted).items() for k in held.get(x, ())}
        classes = map(graph.class_of, signless(substitute(list(noted), self._arrivals)))
        found |= {k: location for k, location in zip(classes, noted.values(), strict=True) if k is not None}

        operands = defaultdict[int, list[int]](list)
        for _, args, eclass, _ in graph.distinct_nodes():
            operands[eclass] += args
        for effect in effects:
            for eclass in (k for leaf in effect.results for k in held.get(leaf, ())):
                operands[eclass] += (k for value in effect.uses for k in held.get(value, ()))
        for eclass in (waiting := list(found)):
            new = dict.fromkeys((k for k in operands[eclass] if k not in found), found[eclass])
            found |= new
            waiting += new
        return found

    def result(self, run: Run, has_fences: bool) -> Kernel:
        """The kernel with the run's instructions, as expressions that can be written for llc."""
        values = extracted(run.code, run.search.graph.constants, spelled_step)
        merging = [x for x, note in self.kernel.notes.items() if note.flags == MERGES]
        classes = set(map(run.search.graph.class_of, signless(substitute(merging, self._arrivals))))
        values = rounded_twice(run.code, values, classes)
        if has_fences:
            values = fenced(run.code, values, self._small_words())
        words = [values[value] for value in run.code.outputs]
        outputs = convention.gather(words, [x.type.signless for x in self._values])
        locations = self.locations(run.search) if self._has_debug_locations else {}
        noted = {expr: locations[value.eclass] for value, expr in values.items() if value.eclass in locations}
        final = plain(signless(substitute([*outputs, *noted], self.parts)))
        images = dict(zip(self._values, final, strict=False))
        images |= {
            x: build("add", x.type, hidden(images.get(x.args[0], x.args[0])), x.args[1]) for x in self._free
        }
        notes = {x: Note(location=at) for x, at in zip(final[len(outputs) :], noted.values(), strict=True)}
        return replace(self.kernel.mapped(images), notes=notes).with_effects(_with_hidden_bias)


def _with_hidden_bias(_: str, effect: Effect) -> list[Effect]:
    """llc would add a constant that it can see to the address last, in each lane, and not to the base."""
    match effect.pointer.parts if effect.is_access else ():
        case base, bias, narrow, free if bias.bits and narrow.type.bits < bias.type.bits:
            pointer = effect.pointer._replace(parts=(base, in_scalar_registers(bias), narrow, free))
            return [replace(effect, operands=(*effect.operands[:-1], pointer))]
    return [effect]


def _with_free_constants(kernel: Kernel) -> set[Expr]:
    """The offsets of buffer accesses that end in a constant, which the access adds itself."""
    offsets = (x.operands[k].parts[0] for _, x in kernel.effects() if (k := offset_position(x)))
    return {x for x in offsets if x.op.name == "add" and x.args[1].bits is not None}


def _least_of_most(graph: Graph, known: dict[int, int]) -> dict[int, int]:
    """Extends figures from leaves to classes: a node has its operands' most, and a class its nodes' least."""
    nodes, has_changed = graph.distinct_nodes(), True
    while has_changed:
        has_changed = False
        for _, args, eclass, _ in nodes:
            figure = max([known.get(arg, 1 << 62) for arg in args])
            if figure < known.get(eclass, 1 << 62):
                known[eclass], has_changed = figure, True
    return known
