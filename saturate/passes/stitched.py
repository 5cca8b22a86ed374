"""A listing for a program that is too large to select instructions for within the time limit.

Each kind of operator is compiled once, as a program of its own. Its text is then repeated wherever the
operator stands, between copies to and from the first registers. So the time goes by operators, not by
instructions.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import extract
from saturate.egraph.graph import seeded
from saturate.egraph.rulebook import Rulebook
from saturate.egraph.stats import Stats
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder, var, with_args
from saturate.ir.opcode import Opcode
from saturate.ir.signless import number, signless
from saturate.ir.types import u32
from saturate.machine import convention
from saturate.machine.code import Code
from saturate.machine.costs import CostModel, Usage
from saturate.machine.decoding import decode
from saturate.machine.registers import Line, Listing
from saturate.machine.schedule import depth_first
from saturate.machine.targets.checks import words_in
from saturate.machine.targets.target import Target
from saturate.machine.tiling import Tiling
from saturate.machine.unfused import Unfused
from saturate.passes.layout import Layout
from saturate.passes.run import Run

TAILORED_PIECES = 24
"""So many of the most frequent pairs of an operator and its constants get a piece of their own."""

type Key = tuple[Opcode, tuple[Expr | None, ...]]
"""An operator, and those of its operands that are built into its piece."""


class Piece(NamedTuple):
    code: Code
    listing: Listing


class Totals(NamedTuple):
    """The figures that `Code` has, added up over the pieces."""

    target: Target
    usage: Usage
    instruction_count: int
    depth: int

    @property
    def cost(self) -> float:
        return max(self.usage)


def _baseline(layout: Layout, target: Target, rulebook: Rulebook) -> Run:
    unfused = Unfused(layout.roots, list(layout.inputs), target, rulebook)
    unfused.cost()  # which names an operator that has no instruction
    return Run.of(unfused, Stats("time_limit"))


def _piece(node: Expr, built_in: Sequence[Expr | None], target: Target, rulebook: Rulebook) -> Piece:
    words, args = dict[Expr, Expr](), []
    for position, (arg, constant) in enumerate(zip(node.args, built_in, strict=True)):
        if constant is not None:
            args.append(constant)
            continue
        # The piece that made a byte or short left anything above it.
        is_narrow = arg.type.is_integer and arg.type.bits < 32
        arrival = convention.arrival(var(f"x{position}", u32 if is_narrow else arg.type))
        words |= arrival.words
        args.append(arg.type(arrival.value))
    roots = signless(convention.departure(with_args(node, args)))
    run = _baseline(Layout(words, roots), target, rulebook)
    lines, slots = run.listing.lines, max((hazard.slots for hazard in target.hazards.values()), default=0)
    if slots and any(target.hazard_after(line.text).slots for line in lines[-slots:]):
        lines = [*lines, Line(target.machine.idle(slots), None)]
    return Piece(run.code, run.listing._replace(lines=lines))


def _keys(operators: Sequence[Expr]) -> dict[Expr, Key]:
    keys = {x: (x.op, tuple(None if arg.bits is None else arg for arg in x.args)) for x in operators}
    with_constants = Counter(key for key in keys.values() if key[1].count(None) < len(key[1]))
    tailored = dict(with_constants.most_common(TAILORED_PIECES))
    return {x: key if key in tailored else (x.op, (None,) * len(x.args)) for x, key in keys.items()}


def _constant_words(node: Expr) -> list[int]:
    return [((node.bits or 0) >> (32 * k)) & u32.mask for k in range(words_in(node.type))]


class Stitched:
    """The driver's last resort. Raises UnsupportedError if an operator needs its context."""

    is_cut, is_stuck, lower_bound = True, False, 0

    def __init__(self, layout: Layout, target: Target, rulebook: Rulebook) -> None:
        self._problem, self.stats = (layout, target, rulebook), Stats("time_limit")
        heights = dict[Expr, int]()
        for node in postorder(layout.roots):
            heights[node] = 1 + max((heights[arg] for arg in node.args), default=0)
        order = depth_first({node: node.args for node in heights if node.args}, layout.roots, heights)
        keys = _keys(order)
        samples = {key: node for node, key in keys.items()}
        pieces = {key: _piece(node, key[1], target, rulebook) for key, node in samples.items()}
        self.by_operator = {node: pieces[key] for node, key in keys.items()}
        """In the order of the listing."""
        operands = {x: [a for a, c in zip(x.args, keys[x][1], strict=True) if c is None] for x in order}

        writer = _Writer(layout, target, operands, [piece.listing for piece in pieces.values()])
        for node, piece in self.by_operator.items():
            writer.call(node, piece.listing)
        self.listing = writer.finished()

        self.pieces, self.fits = [piece.code for piece in pieces.values()], self.listing.fits

        codes, depths = [piece.code for piece in self.by_operator.values()], dict[Expr, int]()
        for node, code in zip(self.by_operator, codes, strict=True):
            depths[node] = code.depth + max(depths.get(arg, 0) for arg in node.args)
        usages = [
            *(code.usage for code in codes),
            *writer.loading_costs,
            (0,) * len(target.machine.resources),
        ]
        usage, count = (
            tuple(map(sum, zip(*usages, strict=True))),
            sum(code.instruction_count for code in codes),
        )
        self.code = Totals(target, usage, count, max(depths.values(), default=0))
        self.rank = self.code.cost, count

    @cached_property
    def whole(self) -> Run:
        """The ordinary baseline. It takes the time that was saved."""
        return _baseline(*self._problem)


class _Writer:
    """Keeps values in registers above those that the pieces and the outputs use."""

    def __init__(
        self, layout: Layout, target: Target, operands: dict[Expr, list[Expr]], pieces: Sequence[Listing]
    ) -> None:
        self._target, self._roots, self._operands = target, layout.roots, operands
        self._uses = Counter(itertools.chain(layout.roots, *operands.values()))
        self._masks = max((piece.masks for piece in pieces), default=0)
        self._lines, self.loading_costs = list[Line](), list[tuple[float, ...]]()

        bits = list({word: None for x in self._uses if x.bits is not None for word in _constant_words(x)})
        graph, classes = seeded([number(word, u32) for word in bits])
        graph.refresh()
        tiling = Tiling(graph, CostModel(target), [], classes)
        code = decode(tiling, extract.tree(tiling.problem).choices)
        if any(step.sources or step.temporaries for step in code.steps):
            raise UnsupportedError(f"{target.name} has no one instruction that loads a constant")
        loaders = {step.result: step for step in code.steps}
        self._loaders = {word: loaders[value] for word, value in zip(bits, code.outputs, strict=True)}

        reserved = max([len(layout.roots), *(piece.registers for piece in pieces)])
        self._top, self._free = max(reserved, len(layout.inputs)), list[int]()
        self._homes: dict[Expr, list[int]] = {}
        for register, word in reversed(list(enumerate(layout.inputs))):
            if register < reserved and word in self._uses:
                self._keep(word, register)
            elif word in self._uses:
                self._homes[word] = [register]
            elif register >= reserved:
                heapq.heappush(self._free, register)

    def _copy(self, to: int, source: int) -> None:
        self._lines.append(Line(self._target.machine.copying(to, source), None))

    def _keep(self, node: Expr, start: int) -> None:
        self._homes[node] = []
        for source in range(start, start + words_in(node.type)):
            home = heapq.heappop(self._free) if self._free else self._top
            self._top = max(self._top, home + 1)
            self._homes[node].append(home)
            self._copy(home, source)

    def _load(self, register: int, word: int) -> None:
        machine, step = self._target.machine, self._loaders[word]
        text = step.render(lambda value, style: machine.naming(machine.style_of(value.type, style), register))
        self._lines += [Line(line, None) for line in machine.with_its_hex(text).split("\n")]
        self.loading_costs.append(self._target.cost_of(step.definition).usage)

    def _fetch(self, nodes: Sequence[Expr]) -> None:
        """Into the first registers."""
        registers = itertools.count()
        for node in nodes:
            if node.bits is not None:
                for word in _constant_words(node):
                    self._load(next(registers), word)
                continue
            self._uses[node] -= 1
            for home in self._homes[node]:
                self._copy(next(registers), home)
                if not self._uses[node]:
                    heapq.heappush(self._free, home)

    def call(self, node: Expr, piece: Listing) -> None:
        self._fetch(self._operands[node])
        self._lines += piece.lines
        self._keep(node, 0)

    def finished(self) -> Listing:
        self._fetch(self._roots)
        machine = self._target.machine
        fits = self._top <= machine.registers and self._masks <= machine.masks
        return Listing(self._lines, self._top, self._masks, fits)
