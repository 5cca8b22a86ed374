"""How often a wave runs each block, as far as the kernel's text tells."""

import math

import numpy as np

from saturate.ir.evaluate import value_of
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import END, USUALLY, Kernel
from saturate.ir.numerics import Array
from saturate.ir.sampling import bounds

USUAL_TRIPS = 4
"""Taken for a loop whose number of trips arrives at run time."""
WAVES = 64
LARGEST_GRID = 1 << 20
"""A workgroup id with a larger range is unknown, and not a hint at the launch."""


def repeats(kernel: Kernel, usual_trips: int = USUAL_TRIPS) -> dict[str, int]:
    """By block, the trips of the loops around it."""
    around, trips = kernel.flow.loops_around, dict(kernel.trips)
    for header, (fast, at_once) in kernel.fast_loops.items():
        trips[fast], trips[header] = (usual_trips - 1) // at_once, (usual_trips - 1) % at_once + 1
    return {k: math.prod(trips.get(x.header, usual_trips) for x in around(k)) for k in kernel.flow.order}


def chances(kernel: Kernel) -> dict[str, float]:
    """By block, the share of waves in which some lane gets there.

    Guards that depend only on ids are run on a sample of waves. Others let all through, but for the careful
    way of a branch that is marked `USUALLY`.
    """
    flow, conditions = kernel.flow, [x.exit.condition for x in kernel.blocks.values()]
    values = _sampled_ids(kernel)
    with np.errstate(all="ignore"):
        for node in postorder([x for x in conditions if x is not None], values):
            if node.name is None and all(arg in values for arg in node.args):
                values[node] = value_of(node, values)
    active = {label: np.full(WAVES * kernel.launch.wave, label == flow.entry) for label in flow.order}
    for label in flow.order:
        exit_ = kernel.blocks[label].exit
        is_known = exit_.condition in values and all(flow.rank[x] > flow.rank[label] for x in exit_.targets)
        has_ended = any(effect.name == END for effect in kernel.blocks[label].effects)
        targets = exit_.targets[:1] if exit_.attachments == USUALLY else exit_.targets
        for position, target in enumerate(() if has_ended else targets):
            taken = values[exit_.condition] != position if is_known and exit_.condition is not None else True
            active[target] = active[target] | active[label] & taken
    return {
        label: max(float(lanes.reshape(WAVES, -1).any(1).mean()), 1 / WAVES)
        for label, lanes in active.items()
    }


def _sampled_ids(kernel: Kernel) -> dict[Expr, Array]:
    group, wave = kernel.launch.group, kernel.launch.wave
    if not group:
        return {}
    random, size, ids = np.random.default_rng(0), math.prod(group), dict[Expr, Array]()
    first_items = np.arange(WAVES) % math.ceil(size / wave) * wave
    items = np.unravel_index(np.minimum(first_items[:, None] + np.arange(wave), size - 1).ravel(), group, "F")
    for _, effect in kernel.effects():
        kind, _, axis = effect.name.rpartition(".id.")
        if effect.kind == "view" and effect.uses[0] in ids:
            ids[effect.results[0]] = ids[effect.uses[0]]
        elif kind == "amdgcn.workitem":
            ids[effect.results[0]] = items["xyz".index(axis)].astype(np.uint32)
        elif kind == "amdgcn.workgroup" and (count := bounds(effect.results[0])[1] + 1) <= LARGEST_GRID:
            evenly = (random.permutation(WAVES) + random.random(WAVES)) * count // WAVES
            ids[effect.results[0]] = np.repeat(evenly.astype(np.uint32), wave)
    return ids
