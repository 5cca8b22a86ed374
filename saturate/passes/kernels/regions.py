"""Gives large regions of a fixed grid their own copies of a kernel, where guards and clamps are decided.

The interior of a stencil needs no clamps, and most workgroups of a concatenation read only one of its parts.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from saturate.formats.llvm.kernels.calls import call_effect
from saturate.ir.evaluate import value_of
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import END, Block, Exit, Kernel, carried, id_name, jump, rebuilt, view
from saturate.ir.numerics import Array
from saturate.ir.sampling import bounds
from saturate.ir.signless import build
from saturate.ir.types import u32
from saturate.passes.kernels.narrowing import before_the_test
from saturate.passes.kernels.steps import Edit, Log, in_range_of

LARGEST_AXIS = 1 << 16
SAMPLED_ITEMS = 6
MOST_CHANGES = 12
"""A decision that changes more often along an axis has no regions."""
MOST_COPIES, LEAST_SHARE = 6, 0.06
LEAST_DECISIONS = 2
"""For each axis that is tested. Fewer don't pay for the test."""


class Span(NamedTuple):
    """Some workgroups along one axis."""

    name: str
    id: Expr
    low: int
    high: int
    decisions: int
    """How many compares, minima and maxima go the same way for all of their work-items."""

    @property
    def share(self) -> float:
        return (self.high - self.low + 1) / (bounds(self.id)[1] + 1)

    @property
    def test(self) -> Expr:
        return build("le", u32, build("sub", u32, self.id, self.low), self.high - self.low)


type Region = tuple[Span, ...]


def regions_of(kernel: Kernel) -> list[Region]:
    """The largest first. They are found on samples: what a copy may assume is only the range of its ids."""
    axes = [
        spans for x in kernel.blocks[kernel.entry].effects if (spans := _spans(kernel, x.name, x.results))
    ]
    regions = sorted(itertools.product(*axes), key=lambda region: -_share(region)) if axes else []
    paying = (x for x in regions if sum(span.decisions for span in x) >= LEAST_DECISIONS * len(x))
    chosen = [region for region in paying if _share(region) >= LEAST_SHARE][:MOST_COPIES]
    return chosen if sum(map(_share, chosen)) > 0.5 else []


def _share(region: Region) -> float:
    return math.prod(span.share for span in region)


def _spans(kernel: Kernel, intrinsic: str, results: tuple[Expr, ...]) -> list[Span]:
    if not intrinsic.startswith("amdgcn.workgroup.id") or (count := bounds(results[0])[1] + 1) > LARGEST_AXIS:
        return []
    outcomes = [
        x for x in _outcomes(kernel, results[0], count) if 0 < np.count_nonzero(np.diff(x)) <= MOST_CHANGES
    ]
    if not outcomes:
        return []
    table = np.array(outcomes)
    starts = [0, *(np.flatnonzero(np.diff(table).any(0)) + 1).tolist(), count]
    spans = [
        Span(id_name(intrinsic), results[0], low, end - 1, int(np.count_nonzero(table[:, low])))
        for low, end in itertools.pairwise(starts)
    ]
    return (
        spans
        if sum(span.share for span in spans if span.share >= 2 * LEAST_SHARE and span.high > span.low) > 0.7
        else []
    )


def _outcomes(kernel: Kernel, group_id: Expr, count: int) -> Iterator[Array]:
    """Of each decision on this id and the work-item's, by workgroup: 1 or -1 if all items agree, else 0."""
    random, values = (
        np.random.default_rng(0),
        {group_id: np.arange(count, dtype=np.uint32).repeat(SAMPLED_ITEMS)},
    )
    for effect in kernel.blocks[kernel.entry].effects:
        if effect.name.startswith("amdgcn.workitem.id"):
            low, high = bounds(effect.results[0])
            items = [low, high, *random.integers(low, high + 1, SAMPLED_ITEMS - 2)]
            values[effect.results[0]] = np.tile(np.array(items, np.uint32), count)
        elif effect.kind == "view" and effect.uses[0] in values:
            values[effect.results[0]] = values[effect.uses[0]]
    nodes, known = [], set(values)
    for node in postorder(kernel.roots, values):
        if node.name is None and not node.type.is_float and known.issuperset(node.args):
            known.add(node)
            nodes += [node] * (node.op.name in ("lt", "le", "eq", "ne", "min", "max", "abs"))
    for node in postorder(nodes, values):
        values[node] = value_of(node, values)
    for node in nodes:
        ways = [values[node], ~values[node]] if node.type.bits == 1 else _ways(node, values)
        first, second = (np.broadcast_to(x, count * SAMPLED_ITEMS).reshape(count, -1).all(1) for x in ways)
        yield np.where(first, 1, -second.astype(int))


def _ways(node: Expr, values: dict[Expr, Array]) -> list[Array]:
    """Where a minimum, a maximum or the like goes one way, and where the other."""
    type_ = node.op.operands[0].numpy
    a, b = (
        (np.asarray(values[x]).astype(type_) for x in node.args)
        if node.args[1:]
        else (values[node.args[0]].astype(type_), 0)
    )
    return [a <= b, a >= b]


def with_regions(kernel: Kernel, regions: list[Region], log: Log) -> Kernel:
    """Each copy ends its waves, so the tests are plain `if`s. Other workgroups run the whole kernel."""
    first = before_the_test(kernel, [span.id for span in regions[0]])
    kernel = kernel.with_effects(lambda _, effect: [] if effect in first else [effect])
    whole, following, blocks = kernel, kernel.entry, dict[str, Block]()
    for region in reversed(regions):
        leaves = {span.id: kernel.names.like(span.id, (span.low, span.high)) for span in region}
        copy = _copy(kernel, leaves, following)
        blocks, label = blocks | dict(copy.blocks), copy.entry
        for span in region:  # a view between two tests also keeps llc from joining them, which costs more
            passed, test = kernel.names.new("passed"), kernel.names.new("test")
            blocks[passed] = Block((), (replace(view(leaves[span.id], span.id), name="hidden"),), jump(label))
            blocks[test], label = Block((), (), Exit("br", (passed, following), span.test)), test
        whole = replace(whole, notes={**copy.notes, **whole.notes}, trips={**whole.trips, **copy.trips})
        what = " and ".join(f"{span.name} in {span.low}..{span.high}" for span in region)
        claims = [in_range_of(leaves[span.id], span.id, [span.test]) for span in region]
        log.append(Edit("region", f"a copy for {what}", claims))
        following = label
    entry = {kernel.names.new("test"): Block((), tuple(first), jump(following))}
    return replace(whole, blocks=entry | blocks | dict(kernel.blocks))


def _copy(kernel: Kernel, replacements: dict[Expr, Expr], following: str) -> Kernel:
    """With new labels and results. In place of returning it ends the wave, on a way to `following`."""
    names, end = kernel.names, kernel.names.new("end")
    labels = {label: names.label_from(label, "copy") for label in kernel.blocks}
    images = {leaf: names.like(leaf) for block in kernel.blocks.values() for leaf in block.leaves}
    images = rebuilt(
        [x for block in kernel.blocks.values() for x in block.expressions], images | replacements
    )
    blocks = {}
    for label, block in kernel.blocks.items():
        block = block.mapped(images.__getitem__).entered_from(labels)
        exit_ = replace(block.exit, targets=tuple(labels[x] for x in block.exit.targets))
        blocks[labels[label]] = replace(block, exit=jump(end) if exit_.opcode == "ret" else exit_)
    blocks[end] = Block((), (replace(call_effect(END, None, []), writes=True),), jump(following))
    trips = {labels[header]: count for header, count in kernel.trips.items() if header in labels}
    return replace(kernel, blocks=blocks, notes=carried(kernel.notes, images), trips=trips)
