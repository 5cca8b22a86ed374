"""Tells llc what it would otherwise decide the dearer way."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.kernel.frequencies import chances
from saturate.ir.kernel.placing import placed
from saturate.ir.kernel.skeleton import Effect, Kernel, numbers, view
from saturate.ir.kernel.uniformity import Uniformity

SHORT_ARM, LIKELY = 8, 0.9
ALWAYS = ', !prof !{!"branch_weights", i32 1, i32 0}'


def with_ids_per_lane(kernel: Kernel) -> Kernel:
    """A row's number arrives in a vector register, even where all lanes agree on it.

    llc would move some of its uses to the scalar unit, where nothing fuses and compares cost more.
    """

    def spread(_: str, effect: Effect) -> Iterator[Effect]:
        if effect.name.startswith("amdgcn.workitem.id") and effect.lanes == "same":
            [leaf] = effect.results
            yield replace(effect, result=numbers(own := kernel.names.like(leaf)))
            yield replace(view(leaf, own), name="per lane", lanes="differ")
        else:
            yield effect

    return kernel.with_effects(spread)


def with_likely_guards(kernel: Kernel) -> Kernel:
    """Marks the short guards that nearly every wave passes. llc then spends no instruction on skipping."""
    often, uniform, changed = chances(kernel), Uniformity(kernel), {}
    for label, items in placed(kernel).items():
        sources, targets = kernel.flow.predecessors[label], kernel.blocks[label].exit.targets
        if len(sources) != 1 or len(targets) != 1 or len(items) > SHORT_ARM:
            continue
        before = kernel.blocks[sources[0]]
        if (
            before.exit.targets != (label, *targets)
            or before.exit.condition is None
            or "!prof" in before.exit.attachments
        ):
            continue
        if often[label] >= LIKELY * often[sources[0]] and before.exit.condition not in uniform:
            changed[sources[0]] = replace(
                before, exit=replace(before.exit, attachments=before.exit.attachments + ALWAYS)
            )
    return kernel.with_blocks(changed)
