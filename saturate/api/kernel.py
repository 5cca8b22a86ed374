"""Whole kernels: LLVM IR in, cheaper LLVM IR out."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from saturate.api.kernel_result import KernelReport, KernelResult
from saturate.api.optimize import Optimizer
from saturate.errors import InputError, UnsupportedError, unknown
from saturate.formats.llvm.kernels import back_end as back_ends
from saturate.formats.llvm.kernels.dialects import writer_of
from saturate.formats.llvm.kernels.module import KernelModule, text_of
from saturate.formats.llvm.kernels.programs import (
    BUNDLED_VERSION,
    OLDEST_VERSION,
    BackEnd,
    back_end_named,
    installed,
)
from saturate.formats.llvm.kernels.reading import read_kernel
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.formats.llvm.syntax.tree import LlvmFunction
from saturate.ir.kernel.skeleton import FreshNames, Kernel
from saturate.machine.targets.target import Target, TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.passes.effort import effort_named
from saturate.passes.kernels.floats import common_licences
from saturate.passes.kernels.optional import left_out
from saturate.passes.kernels.pricing import Original, Priced, Pricing
from saturate.passes.kernels.promises import checked, inputs_of
from saturate.passes.kernels.search import KernelSearch
from saturate.rules.rule import licences_of
from saturate.system.deadline import deadline_of, share_of
from saturate.system.files import PathLike

FOR_KERNELS = ("rdna3", "rdna4", "cdna3")
"""The shipped targets that a module's processor is looked up in, the most common first."""


class KernelOptions(NamedTuple):
    """The arguments of `optimize_kernel`."""

    target: TargetLike | None = None
    assume: Mapping[str, tuple[int, int]] | None = None
    effort: str = "default"
    math: str = "strict"
    time_limit: float | None = None
    without: Iterable[str] = ()
    back_end: BackEnd | PathLike | None = None


def optimize_kernel(
    ir: str | bytes,
    target: TargetLike | None = None,
    *,
    assume: Mapping[str, tuple[int, int]] | None = None,
    effort: str = "default",
    math: str = "strict",
    time_limit: float | None = None,
    without: Iterable[str] = (),
    back_end: PathLike | None = None,
) -> KernelResult:
    """A module of AMDGPU LLVM IR, as text or bitcode, with each kernel rewritten if that makes it cheaper.

    `assume` promises inclusive ranges of integer arguments, by name or position, and of ids such as
    `workgroup_id_x`. The target defaults to the module's own. `math` grants `contract` or `fast` to all
    floats, beyond their own flags. With a `time_limit` in seconds the best so far is returned. `without`
    names passes to leave out. `back_end` is the llc or clang that judges what is cheaper: by default that of
    the LLVM which wrote the module if it is on PATH, or else the bundled one.
    """
    options = KernelOptions(target, assume, effort, math, time_limit, without, back_end)
    return optimized_module(ir, "<llvm>", options)


def optimized_module(ir: str | bytes, source: str, options: KernelOptions) -> KernelResult:
    """As `optimize_kernel`. Errors call the module `source`."""
    start, deadline = time.monotonic(), deadline_of(options.time_limit)
    if not isinstance(ir, str | bytes):
        raise InputError(f"a module is its text or its bitcode, not {type(ir).__name__}")
    text = text_of(ir, source) if isinstance(ir, bytes) else ir
    if not options.back_end and (own := _own_back_end(text)):
        with suppress(UnsupportedError):  # a later LLVM, or a person, has written in it since
            return optimized_module(text, source, options._replace(back_end=own))
    optimizer = KernelOptimizer(options, source)
    module = KernelModule(text, source)
    reports = optimizer.reports(module, module.kernels, deadline)
    for report in reports:
        report._made_for = partial(retargeted, text, source, options)
    return KernelResult(module, reports, optimizer.promises, time.monotonic() - start)


def retargeted(text: str, source: str, options: KernelOptions, target: Target) -> KernelResult:
    """As `optimized_module`, but a kernel for a processor of another target is first given this one's.

    Such a result is only good for its costs: a front end may have built the size of a wave into the kernel.
    """
    module, machine = KernelModule(text, source), target.machine
    settings = {"target-cpu": machine.processor, "target-features": ""}
    foreign = [x for x in module.kernels if not module.processor_of(x).startswith(machine.siblings)]
    if foreign and machine.kernels:
        text = module.with_definitions(
            {x.name: f"{module.head_with(x, settings)}{module.body(x)}\n}}" for x in foreign}
        )
    return optimized_module(text, source, options._replace(target=target))


def _own_back_end(text: str) -> str | None:
    version = writer_of(text) or BUNDLED_VERSION
    return installed(version, "llc", "clang") if OLDEST_VERSION <= version != BUNDLED_VERSION else None


class KernelOptimizer:
    """Checks the options, and searches kernels with them."""

    def __init__(self, options: KernelOptions, source: str) -> None:
        self._options, self._source, self.promises = options, source, checked(options.assume or {})
        self._effort, self._granted = effort_named(options.effort), licences_of(options.math)
        self._without, given = left_out(options.without), options.back_end or back_ends.BUNDLED
        self._back_end = back_end_named(given) if isinstance(given, str | os.PathLike) else given
        back_ends.start(self._back_end)

    def reports(
        self,
        module: KernelModule,
        functions: Sequence[LlvmFunction],
        deadline: float | None,
        original: Original | None = None,
    ) -> list[KernelReport]:
        source, reports = self._source, []
        targets = [_target_for(module, x, self._options.target, source) for x in functions]
        kernels = [_read(module, *pair) for pair in zip(functions, targets, strict=True)]
        known = {name for kernel in kernels if isinstance(kernel, Kernel) for name in inputs_of(kernel)}
        for name in self.promises.keys() - known:
            raise InputError(f"{source}: {unknown('integer argument or id', name, known)}")
        for done, (function, own, kernel) in enumerate(zip(functions, targets, kernels, strict=True)):
            optimizer = Optimizer(own.for_kernels, self._options.effort, self._options.math, None)
            processor = module.processor_of(function) or own.machine.processor
            pricing = Pricing(module, function, optimizer.target, processor, self._back_end, original)
            try:
                if isinstance(kernel, str):
                    reports.append(KernelReport(own, pricing, pricing.of_input(None)(), reason=kernel))
                    continue
                baseline, licences = pricing.of_input(kernel), self._granted | common_licences(kernel)
                means = optimizer.target.under(licences), optimizer.rulebook(licences), self.promises
                share = share_of(1 / (len(functions) - done), deadline)
                search = KernelSearch(pricing, kernel, *means, self._effort, share, baseline, self._without)
                best = search.best()
                reports.append(KernelReport(own, pricing, baseline(), search, best))
            except (InputError, UnsupportedError) as error:
                raise type(error)(f"{source}: {plain_name(function.name)}: {error}") from None
        return reports


def priced(printed: str, processor: str, back_end: BackEnd) -> Priced:
    """The only kernel of a module, as it is."""
    module = KernelModule(printed, "<llvm>", is_print=True, processor=processor)
    [function] = module.kernels
    target = _target_for(module, function, None, "<llvm>")
    if isinstance(kernel := _read(module, function, target), str):
        raise UnsupportedError(kernel)
    return Pricing(module, function, target.for_kernels, processor, back_end).of_input(kernel)()


def _read(module: KernelModule, function: LlvmFunction, target: Target) -> Kernel | str:
    """The kernel, or why it is left as it is."""
    try:
        return read_kernel(
            module, function, FreshNames(module.prefix), module.wave_of(function) or target.machine.wave
        )
    except UnsupportedError as error:
        return str(error)


def target_of(processor: str) -> Target | None:
    return next((x for x in map(find_target, FOR_KERNELS) if processor.startswith(x.machine.siblings)), None)


def _target_for(
    module: KernelModule, function: LlvmFunction, given: TargetLike | None, source: str
) -> Target:
    processor, name = module.processor_of(function), f"{source}: {plain_name(function.name)}"
    if given is None and not processor:
        raise InputError(f"{name} has no target-cpu; name a target")
    if not (target := target_of(processor) if given is None else find_target(given)):
        raise UnsupportedError(f"{name} is for {processor}, which is not supported")
    if not target.machine.kernels:
        raise UnsupportedError(
            f"{target.name} is no target for whole kernels; choose from {', '.join(FOR_KERNELS)}"
        )
    if processor and not processor.startswith(target.machine.siblings):
        raise UnsupportedError(f"{name} is for {processor}, which is not {target.name}")
    return target
