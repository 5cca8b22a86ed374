"""Whole kernels: LLVM IR in, cheaper LLVM IR out."""

import time
from collections.abc import Mapping

from saturate.api.kernel_result import KernelReport, KernelResult
from saturate.api.optimize import Optimizer
from saturate.errors import InputError, UnsupportedError, unknown
from saturate.formats.llvm.kernels import back_end
from saturate.formats.llvm.kernels.module import KernelModule, text_of
from saturate.formats.llvm.kernels.reading import read_kernel
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.formats.llvm.syntax.tree import LlvmFunction
from saturate.ir.kernel.skeleton import FreshNames, Kernel
from saturate.machine.targets.target import Target, TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.passes.effort import effort_named
from saturate.passes.kernels.floats import common_licences
from saturate.passes.kernels.pricing import Pricing
from saturate.passes.kernels.promises import checked, inputs_of
from saturate.passes.kernels.search import KernelSearch
from saturate.rules.rule import licences_of
from saturate.system.deadline import deadline_of, share_of

FOR_KERNELS = ("rdna3", "rdna4", "cdna3")
"""The shipped targets that a module's processor is looked up in, the most common first."""


def optimize_kernel(
    ir: str | bytes,
    target: TargetLike | None = None,
    *,
    assume: Mapping[str, tuple[int, int]] | None = None,
    effort: str = "default",
    math: str = "strict",
    time_limit: float | None = None,
) -> KernelResult:
    """A module of AMDGPU LLVM IR, as text or bitcode, with each kernel rewritten if that makes it cheaper.

    `assume` promises inclusive ranges of integer arguments, by name or position, and of ids such as
    `workgroup_id_x`. The target defaults to the module's own. `math` grants `contract` or `fast` to all
    floats, beyond their own flags. With a `time_limit` in seconds the best so far is returned.
    """
    return optimized_module(ir, "<llvm>", target, assume, effort, math, time_limit)


def optimized_module(
    ir: str | bytes,
    source: str,
    target: TargetLike | None,
    assume: Mapping[str, tuple[int, int]] | None,
    effort: str,
    math: str,
    time_limit: float | None,
) -> KernelResult:
    """As `optimize_kernel`. Errors call the module `source`."""
    start, deadline = time.monotonic(), deadline_of(time_limit)
    if not isinstance(ir, str | bytes):
        raise InputError(f"a module is its text or its bitcode, not {type(ir).__name__}")
    how_hard, granted, promises = effort_named(effort), licences_of(math), checked(assume or {})
    back_end.start()
    module = KernelModule(text_of(ir, source) if isinstance(ir, bytes) else ir, source)
    targets = {x.name: _target_for(module, x, target, source) for x in module.kernels}
    kernels = {x.name: _read(module, x, targets[x.name]) for x in module.kernels}
    known = {name for kernel in kernels.values() if isinstance(kernel, Kernel) for name in inputs_of(kernel)}
    for name in promises.keys() - known:
        raise InputError(f"{source}: {unknown('integer argument or id', name, known)}")

    reports = []
    for done, function in enumerate(module.kernels):
        own, kernel = targets[function.name], kernels[function.name]
        optimizer = Optimizer(own.for_kernels, effort, math, None)
        pricing = Pricing(
            module, function, optimizer.target, module.processor_of(function) or own.machine.processor
        )
        try:
            if isinstance(kernel, str):
                reports.append(KernelReport(own, pricing, pricing.of_input(None)(), reason=kernel))
                continue
            baseline, licences = pricing.of_input(kernel), granted | common_licences(kernel)
            means = optimizer.target.under(licences), optimizer.rulebook(licences)
            share = share_of(1 / (len(module.kernels) - done), deadline)
            search = KernelSearch(pricing, kernel, *means, promises, how_hard, share, baseline)
            best = search.best()
            reports.append(KernelReport(own, pricing, baseline(), search, best))
        except (InputError, UnsupportedError) as error:
            raise type(error)(f"{source}: {plain_name(function.name)}: {error}") from None
    return KernelResult(module, reports, promises, time.monotonic() - start)


def _read(module: KernelModule, function: LlvmFunction, target: Target) -> Kernel | str:
    """The kernel, or why it is left as it is."""
    try:
        return read_kernel(
            module, function, FreshNames(module.prefix), module.wave_of(function) or target.machine.wave
        )
    except UnsupportedError as error:
        return str(error)


def _target_for(
    module: KernelModule, function: LlvmFunction, given: TargetLike | None, source: str
) -> Target:
    processor = module.processor_of(function)
    if given is None and not processor:
        raise InputError(f"{source}: {plain_name(function.name)} has no target-cpu; name a target")
    for target in map(find_target, FOR_KERNELS if given is None else [given]):
        if not target.machine.kernels:
            raise UnsupportedError(
                f"{target.name} is no target for whole kernels; choose from {', '.join(FOR_KERNELS)}"
            )
        if not processor or processor.startswith(target.machine.siblings):
            return target
    wanted = "which is not supported" if given is None else f"which is not {target.name}"
    raise UnsupportedError(f"{source}: {plain_name(function.name)} is for {processor}, {wanted}")
