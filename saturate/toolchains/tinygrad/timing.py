"""Runs each kernel of a tinygrad program as it is and rewritten, on the same data, and times both."""

import math
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from tinygrad.device import Buffer, Device
from tinygrad.dtype import dtypes
from tinygrad.engine import realize
from tinygrad.helpers import JIT
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

from saturate.formats.tinygrad.reader import TINY_TYPES
from saturate.toolchains.request import KernelGain
from saturate.toolchains.session import HookSession, replaced
from saturate.toolchains.tinygrad.renderers import MARK, Rewriting, rewriting
from saturate.views.grids import Grid

WITHOUT_GRAPHS = 2
"""At this `JIT` each kernel is launched by itself."""
FLOATS = {tiny: own.numpy for own, tiny in TINY_TYPES.items() if own.is_float and own.bits >= 16}
ROUNDINGS = 64
"""Floats count as close within so many roundings of the output's typical size, and within 2%."""
FIGURES = ("before µs", "after µs", "measured", "counted")


class Timing(NamedTuple):
    gain: KernelGain
    seconds: tuple[float, float]
    """The medians before and after. NaN if it is not rewritten."""
    outputs: str
    """`same`, `close` or `DIFFERENT`; empty if it is not rewritten."""
    device: str

    @property
    def measured(self) -> float:
        return self.seconds[1] / self.seconds[0] if min(self.seconds) > 0 else math.nan

    @property
    def counted(self) -> float:
        return (
            self.gain.cost / self.gain.baseline_cost
            if self.gain.cost and self.gain.baseline_cost
            else math.nan
        )

    def to_json(self) -> dict[str, Any]:
        keys = ("baseline_seconds", "seconds", "measured", "counted")
        figures = (None if math.isnan(x) else x for x in (*self.seconds, self.measured, self.counted))
        own = {"name": self.gain.name, "device": self.device, "verdict": self.gain.verdict}
        return own | dict(zip(keys, figures, strict=True)) | {"outputs": self.outputs}


@contextmanager
def timing(session: HookSession, repeats: int) -> Iterator[list[Timing]]:
    """Each kernel is timed at its first launch. The program goes on with the results of its own kernels."""
    found, seen, usual = list[Timing](), set[bytes](), realize.pm_exec

    def execute(call: UOp, ctx: realize.ExecContext) -> Any:
        if (program := call.src[0]).op is Ops.PROGRAM and program.key not in seen:
            seen.add(program.key)
            found.extend(_timed(ctx, call, program, session, repeats))
        return usual.rewrite(call, ctx)

    with (
        replaced(realize, "pm_exec", SimpleNamespace(rewrite=execute)),
        replaced(JIT, "value", JIT.value and WITHOUT_GRAPHS),
    ):
        yield found


def _timed(
    ctx: realize.ExecContext, call: UOp, program: UOp, session: HookSession, repeats: int
) -> list[Timing]:
    given = realize.resolve_params(call, ctx.input_uops)
    buffers, variables = next(realize.unwrap_multi(call, [given[k] for k in program.arg.globals]))
    renderer = rewriting(Device[device := buffers[0].device].renderer, session)
    if not isinstance(renderer, Rewriting) or program.src[1].src[0].op is Ops.INS:
        return []
    source, gains = renderer.rewritten(list(program.src[1].src))
    if not source.startswith(MARK):
        return [Timing(gain, (math.nan, math.nan), "", str(renderer.target)) for gain in gains]
    binary = UOp(Ops.BINARY, arg=renderer.compiler.compile_cached(source))
    versions = program, program.replace(src=(*program.src[:2], UOp(Ops.SOURCE, arg=source), binary))
    runtimes = [realize.get_runtime(device, version, cache=False) for version in versions]
    values = ctx.var_vals | variables
    grid, group = program.arg.launch_dims(values)
    handles = [buffer.ensure_allocated().get_buf(device) for buffer in buffers]
    written = [buffers[program.arg.globals.index(k)] for k in program.arg.outs]
    at_first = [buffer.as_memoryview() for buffer in written]

    def launched(runtime: Any) -> float:
        return float(
            runtime(*handles, global_size=grid, local_size=group, vals=program.arg.vals(values), wait=True)
        )

    def restore() -> None:
        for buffer, contents in zip(written, at_first, strict=True):
            buffer.allocator._copyin(buffer._buf, contents)

    outputs, seconds = [], (list[float](), list[float]())
    for runtime in runtimes:  # this also warms them up
        launched(runtime)
        outputs.append([buffer.as_memoryview() for buffer in written])
        restore()
    for turn in range(repeats):
        for k in (0, 1) if turn % 2 else (1, 0):  # so that neither always finds the other's data in a cache
            seconds[k].append(launched(runtimes[k]))
            if not set(program.arg.ins).isdisjoint(program.arg.outs):
                restore()
    restore()
    medians = statistics.median(seconds[0]), statistics.median(seconds[1])
    return [Timing(gain, medians, likeness(written, *outputs), str(renderer.target)) for gain in gains]


def likeness(buffers: Sequence[Buffer], before: Sequence[memoryview], after: Sequence[memoryview]) -> str:
    """Floats may differ a little, since tinygrad's kernels carry fast-math flags."""
    found = "same"
    for buffer, left, right in zip(buffers, before, after, strict=True):
        if bytes(left) == bytes(right):
            continue
        if (type_ := FLOATS.get(buffer.dtype)) is None:
            return "DIFFERENT"
        with np.errstate(all="ignore"):
            wanted, got = (np.frombuffer(x, type_).astype(np.float64) for x in (left, right))
        finite = np.abs(wanted[np.isfinite(wanted)])
        share = min(ROUNDINGS * 2.0 ** -dtypes.finfo(buffer.dtype)[1], 0.02)
        typical = np.median(finite) if finite.size else 0
        if not np.allclose(got, wanted, share, share * typical, equal_nan=True):
            return "DIFFERENT"
        found = "close"
    return found


def table_of(timings: Sequence[Timing]) -> str:
    def cells(each: Timing) -> list[str]:
        figures = [*(x * 1e6 for x in each.seconds), each.measured, each.counted]
        texts = ["-" if math.isnan(x) else f"{x:.2f}" for x in figures]
        return [each.gain.name, *texts, each.outputs or "-", each.gain.verdict]

    lines = [
        Grid(["kernel", *FIGURES, "outputs", "verdict"], list(map(cells, timings)), FIGURES).as_text(),
        "",
    ]
    if timed := [each for each in timings if each.measured > 0]:
        measured, counted = (statistics.geometric_mean(getattr(x, key) for x in timed) for key in FIGURES[2:])
        lines.append(
            f"Geometric means over the rewritten kernels: measured {measured:.2f}, counted {counted:.2f}."
        )
    for device in dict.fromkeys(each.device for each in timings):
        is_real = not device.startswith(("MOCK", "NULL"))
        lines.append(
            f"Timed on {device}" + ("." if is_real else ", which is no GPU: these times say nothing.")
        )
    return "\n".join(lines)
