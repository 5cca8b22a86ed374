"""Runs a kernel on a launch, and compares what two kernels do."""

import re
from dataclasses import dataclass

import numpy as np

from ..launches import ELEMENTS, contents_of, some_groups, variants
from .machine import Machine
from .syntax import read_kernel
from .values import UndefinedBehaviour

OTHER_ROUNDINGS = re.compile(r" = .* (fast|reassoc|contract|arcp|afn|nsz) |@llvm\.fmuladd")
RELATIVE_ERRORS = {"f64": 1e-12, "f32": 3e-5, "f16": 2**-9, "bf16": 2**-6}


@dataclass
class Buffer:
    values: np.ndarray  # the final elements
    read: np.ndarray  # these three have a flag for each byte
    written: np.ndarray
    poison: np.ndarray


@dataclass
class Outcome:
    buffers: dict[int, Buffer]  # by the argument's position
    has_race: bool  # between work-items, with no barrier in between; some are missed
    steps: int  # instructions that were run for any work-item
    visits: list[float]  # for each block, how often a wave ran it on average


def run(text, launch, *, seed=0, groups=3, edges=False, target=None, rcp_lean=0, step_limit=500_000):
    """What the kernel does to its buffers. Raises UndefinedBehaviour or Unsupported.

    `groups` is how many workgroups to run, or a list of their numbers. `edges` puts NaNs, infinities and the
    like into float buffers. `target` is needed only if the module names none and is not for gfx1100.
    `rcp_lean` of -1 or 1 rounds `llvm.amdgcn.rcp` towards or away from zero.
    """
    kernel = read_kernel(text, launch.get("name"))
    machine = Machine(
        kernel,
        launch,
        some_groups(launch, groups, seed) if isinstance(groups, int) else groups,
        target=target or kernel.attributes.get("target-cpu", "gfx1100"),
        seed=seed,
        rcp_lean=rcp_lean,
        step_limit=step_limit,
    )
    memory, contents = machine.memory, contents_of(launch, seed, edges)
    windows = [argument.get("window", 0) for argument in launch["args"]]
    regions = {at: memory.add(values.view(np.uint8), window=windows[at]) for at, values in contents.items()}
    machine.run(
        regions[argument.get("same_as", position)].address - windows[position]
        if "buffer" in argument
        else int.from_bytes(np.array(argument["value"], ELEMENTS[argument["scalar"]]).tobytes(), "little")
        for position, argument in enumerate(launch["args"])
    )
    buffers = {}
    for position, region in regions.items():
        span = slice(region.position, region.position + region.size)
        values = memory.bytes[span].view(contents[position].dtype)
        buffers[position] = Buffer(values, memory.read[span], memory.written[span], memory.poison[span])
    return Outcome(buffers, memory.has_race, machine.steps, machine.visits)


def assert_same(before, after, launch, *, loose=None, read_line=1, **options):
    """Checks that `after` may stand for `before`, in the launch and in those under its `also`.

    It must write the same bytes with the same values, read no others, and add no undefined behaviour,
    poison or race. Floats may differ a little if `loose`, as by default if `before` has fast-math flags.
    Reads are compared in aligned lines of `read_line` bytes. The other options are those of `run`.
    Raises ValueError if `before` itself is undefined.
    """
    loose = bool(OTHER_ROUNDINGS.search(before)) if loose is None else loose
    for number, variant in enumerate(variants(launch)):
        try:
            expected = run(before, variant, **options)
        except UndefinedBehaviour as error:
            raise ValueError(f"the original is undefined in launch {number}: {error}") from None
        try:
            actual = run(after, variant, **{"step_limit": 20 * expected.steps + 20_000} | options)
            if actual.has_race and not expected.has_race:
                raise AssertionError("work-items race")
            for position, buffer in expected.buffers.items():
                element = variant["args"][position]["buffer"]
                if fault := difference(buffer, actual.buffers[position], element, loose, read_line):
                    raise AssertionError(f"argument {position}: {fault}")
        except AssertionError as error:
            scalars = [argument["value"] for argument in variant["args"] if "scalar" in argument]
            raise type(error)(
                f"{error} (launch {number}, grid {variant['grid']}, scalars {scalars})"
            ) from None


def difference(expected, actual, element, loose, read_line):
    """What is wrong with the actual buffer, if anything."""
    if (extra := np.flatnonzero(actual.written & ~expected.written)).size:
        return f"byte {extra[0]} is also written"
    # A store of what was just loaded from the same place may go.
    if (missing := np.flatnonzero(expected.written & ~actual.written & ~expected.read)).size:
        return f"byte {missing[0]} is not written"
    extra = np.flatnonzero(actual.read & ~expected.read)
    if (extra := extra[~np.isin(extra // read_line, np.flatnonzero(expected.read) // read_line)]).size:
        return f"byte {extra[0]} is read, which the original leaves alone"
    if (poison := np.flatnonzero(actual.poison & ~expected.poison)).size:
        return f"byte {poison[0]} is poison"

    differs = (expected.values.view(np.uint8) != actual.values.view(np.uint8)) & ~expected.poison
    size = expected.values.itemsize
    places = np.unique(np.flatnonzero(differs) // size)
    if not places.size:
        return None
    with np.errstate(all="ignore"):
        want, got = (buffer.values[places].astype(np.float64) for buffer in (expected, actual))
        is_allowed = np.isnan(want) & np.isnan(got)
        written = abs(expected.values[expected.written[::size]].astype(np.float64))
        if loose and element in RELATIVE_ERRORS:
            # A sum that cancels has the error of its terms, for which a typical result stands in.
            sizes = written[np.isfinite(written) & (written > 0)]
            typical = np.quantile(sizes, 0.75) if sizes.size else 0
            is_near = abs(want - got) <= RELATIVE_ERRORS[element] * (abs(want) + typical)
            is_allowed |= is_near & np.isfinite(want)
        elif loose and len(places) <= len(written) / 500:
            # Now and then another rounding tips a float over to the next integer.
            is_allowed |= (abs(want - got) == 1) & (size <= 4)
    if (wrong := places[~is_allowed]).size:
        first = wrong[0]
        return (
            f"element {first} is {actual.values[first]}, not {expected.values[first]}; {len(wrong)} are wrong"
        )
    return None
