"""Tells llc what it would otherwise decide the dearer way."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.kernel.frequencies import chances
from saturate.ir.kernel.placing import placed
from saturate.ir.kernel.skeleton import Effect, Kernel, view
from saturate.ir.kernel.uniformity import Uniformity
from saturate.ir.types import u32

SHORT_ARM, LIKELY, MANY_ROTATIONS = 8, 0.9, 8
ALWAYS = ', !prof !{!"branch_weights", i32 1, i32 0}'


def with_ids_per_lane(kernel: Kernel) -> Kernel:
    """A row's number arrives in a vector register, even where all lanes agree on it."""
    ids = (x for _, x in kernel.effects() if x.name.startswith("amdgcn.workitem.id") and x.lanes == "same")
    return per_lane(kernel, {effect.results[0] for effect in ids})


def rotated_scalars(kernel: Kernel) -> set[Expr]:
    """The uniform loads that feed many rotations, each of which takes the scalar unit two instructions."""
    uniform = Uniformity(kernel)
    joins = (x for x in postorder(kernel.roots) if x.op.name == "or" and x.type is u32)
    rotations = [x for x in joins if {arg.op.name for arg in x.args} == {"shl", "shr"} and x in uniform]
    loaded = {x for _, effect in kernel.effects() if effect.kind == "load" for x in effect.results}
    return loaded.intersection(variables(rotations)) if len(rotations) >= MANY_ROTATIONS else set()


def per_lane(kernel: Kernel, leaves: set[Expr]) -> Kernel:
    """Keeps llc from moving the uses of those results to the scalar unit, where nothing fuses."""

    def spread(_: str, effect: Effect) -> Iterator[Effect]:
        own = {leaf: kernel.names.like(leaf) for leaf in effect.results if leaf in leaves}
        yield effect.mapped(lambda x: own.get(x, x)) if own else effect
        yield from (replace(view(*pair), name="per lane", lanes="differ") for pair in own.items())

    return kernel.with_effects(spread) if leaves else kernel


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
