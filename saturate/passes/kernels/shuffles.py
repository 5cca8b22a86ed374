"""Butterfly exchanges between lanes, without the address that `ds_bpermute` needs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from saturate.formats.llvm.kernels.calls import call_effect
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, variables
from saturate.ir.kernel.skeleton import Effect, Kernel, KernelValue, handle, numbers, rebuilt
from saturate.ir.signless import build, number
from saturate.ir.types import bool_, u32
from saturate.machine.targets.model import Machine
from saturate.passes.kernels.steps import Claim, Edit, Log

LARGEST_GROUP = 1024
ROW_XMASK, ALL_ROWS, SWIZZLE_KEEPS = 0x160, 0xF, 0x1F


def with_butterflies(kernel: Kernel, machine: Machine, log: Log) -> Kernel:
    """A DPP operand costs nothing, and a swizzle one slot. Like a permute, both read 0 from an idle lane."""
    wave, item = kernel.launch.wave, kernel.names.leaf("item", u32, (0, LARGEST_GROUP - 1))
    lane, images = build("and", u32, item, wave - 1), dict[Expr, Expr]()

    def exchanged(_: str, effect: Effect) -> Iterator[Effect]:
        if (
            effect.name == "amdgcn.workitem.id.x"
            and kernel.launch.group
            and not kernel.launch.group[0] % wave
        ):
            images[effect.results[0]] = item
        elif effect.name.startswith("amdgcn.mbcnt.") and effect.uses[1].bits == u32.max:
            in_low = build("min", u32, lane, 32)
            below = in_low if effect.name.endswith("lo") else build("sub", u32, lane, in_low)
            images[effect.results[0]] = build("add", u32, below, _image(effect.uses[2], images))
        elif effect.name == "amdgcn.ds.bpermute" and effect.result:
            source = build("and", u32, build("shr", u32, _image(effect.uses[1], images), 2), wave - 1)
            distance = _distance(build("xor", u32, source, lane), item)
            if distance and (cheaper := _exchange(effect.result, effect.operands[2], distance, machine)):
                claim = Claim(source, build("xor", u32, lane, distance))
                log.append(
                    Edit("butterfly", f"lanes swap at a distance of {distance}", [claim], effect.location)
                )
                effect = replace(cheaper, lanes="differ", location=effect.location)
        yield effect

    return kernel.with_effects(exchanged)


def _image(value: Expr, images: dict[Expr, Expr]) -> Expr:
    return rebuilt([value], dict(images))[value]


def _distance(difference: Expr, item: Expr) -> int | None:
    """Its value, if that is the same for every work-item."""
    if set(variables([difference])) != {item}:
        return None
    values = np.unique(run([difference], {item: np.arange(LARGEST_GROUP, dtype=np.uint32)})[0])
    return int(values[0]) if len(values) == 1 else None


def _exchange(result: KernelValue, operand: KernelValue, distance: int, machine: Machine) -> Effect | None:
    in_quads = sum((k ^ distance) << 2 * k for k in range(4))
    if distance < (16 if machine.has_row_swaps else 4):
        control = [in_quads if distance < 4 else ROW_XMASK + distance, ALL_ROWS, ALL_ROWS]
        settings = [*(number(x, u32) for x in control), number(True, bool_)]
        return call_effect(
            "amdgcn.update.dpp",
            result,
            [KernelValue("i32", (handle("poison"),)), operand, *map(numbers, settings)],
        )
    if distance in (4, 8, 16):
        return call_effect(
            "amdgcn.ds.swizzle", result, [operand, numbers(number(SWIZZLE_KEEPS | distance << 10, u32))]
        )
    return None
