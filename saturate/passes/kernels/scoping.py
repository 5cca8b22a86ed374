"""Makes use of what guards and assumptions say, each only where it holds.

Behind `if (i < 1000)`, a view of `i` with that range takes its place. It is another value to the e-graph,
so nothing that is concluded from it reaches the uses of `i` outside.
"""

from collections import defaultdict
from dataclasses import replace

from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.guards import Given, Guards
from saturate.ir.kernel.skeleton import Block, Effect, Kernel, Phi, rebuilt, view
from saturate.ir.text.printer import describe
from saturate.passes.kernels.cleaning import cleaned
from saturate.passes.kernels.steps import Edit, Log, in_range_of

NEAREST = 8
"""So many of the conditions above a guard may sharpen it."""
WORTHWHILE_BITS = 4
"""A view hides how its value is made, which pays only if the sign or so many bits become known."""


def with_views(kernel: Kernel, log: Log) -> Kernel:
    """The assumptions are gone afterwards."""
    scoping = _Scoping(kernel)
    result = cleaned(replace(kernel, blocks=scoping.blocks(), notes=scoping.notes))
    log += [step for leaf, step in scoping.steps.items() if leaf in result.homes]
    return result


class _Scoping:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._guards = kernel, Guards(kernel)
        self.steps: dict[Expr, Edit] = {}
        self.notes = dict(kernel.notes)
        self._images: dict[Expr, Expr] = {}
        """What each node is, here. One that a dominator has computed stays as it was there."""
        self._replaced: list[tuple[Expr, Expr]] = []

    def blocks(self) -> dict[str, Block]:
        kernel, children = self._kernel, defaultdict[str, list[str]](list)
        for label, parent in kernel.flow.parents.items():
            children[parent].append(label)
        blocks, handed = dict(kernel.blocks), dict[tuple[Expr, str], Phi]()
        waiting = [(kernel.entry, 0, 0)]
        while waiting:
            label, image_count, replaced_count = waiting.pop()
            while len(self._replaced) > replaced_count:
                self._images.update([self._replaced.pop()])
            while len(self._images) > image_count:
                self._images.popitem()
            blocks[label] = self._block(label)
            for phi in (phi for target in blocks[label].exit.targets for phi in kernel.blocks[target].phis):
                handed[phi.leaf, label] = Phi(phi.result, {label: phi.incoming[label]}).mapped(self._image)
            waiting += [(child, len(self._images), len(self._replaced)) for child in children[label]]
        for label, block in blocks.items():
            phis = (Phi(x.result, {k: handed[x.leaf, k].incoming[k] for k in x.incoming}) for x in block.phis)
            blocks[label] = replace(block, phis=tuple(phis))
        return blocks

    def _image(self, value: Expr) -> Expr:
        image = rebuilt([value], self._images)[value]
        if image is not value and value in self._kernel.notes:
            self.notes.setdefault(image, self._kernel.notes[value])
        return image

    def _block(self, label: str) -> Block:
        block, conditions = self._kernel.blocks[label], list(self._guards.at_start[label])
        effects = self._views(self._guards.on_entering(label), conditions)
        for effect in block.effects:
            if effect.kind == "assume":
                conditions += effect.uses
                effects += self._views(effect.uses, conditions)
            else:
                effects.append(replace(effect.mapped(self._image), result=effect.result))
        operand = block.exit.operand
        exit_ = block.exit if operand is None else replace(block.exit, operand=self._image(operand))
        return Block(block.phis, tuple(effects), exit_)

    def _views(self, new: list[Expr], conditions: list[Expr]) -> list[Effect]:
        views, given = [], Given(conditions[-NEAREST:])
        for value in Given(new).bounded:
            if value.bits is not None or not value.type.is_integer:
                continue
            image = self._image(value)
            before, (low, high) = bits_known(image).tightest, given.bits(value).tightest
            gain = (before[1] - before[0]).bit_length() - (high - low).bit_length()
            is_now_natural = bits_known(image).signed_low < 0 <= low <= high <= value.type.signed.max
            if low <= high and (gain >= WORTHWHILE_BITS or (is_now_natural and gain > 0)):
                leaf = self._kernel.names.like(value, (low, high))
                self._replaced.append((value, image))
                self._images[value] = leaf
                views.append(view(leaf, image))
                what = f"{describe(value, 60)} lies in {low}..{high} behind its guard"
                location = self._kernel.notes[value].location if value in self._kernel.notes else ""
                self.steps[leaf] = Edit(
                    "guard", what, [in_range_of(leaf, value, conditions[-NEAREST:])], location
                )
        return views
