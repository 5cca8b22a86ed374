"""What the worker does for one kernel: search, prove, and find out what paid."""

import itertools
import re
from functools import partial

from saturate.api.kernel import KernelOptimizer, KernelOptions, target_of
from saturate.api.kernel_result import NO_GAIN, KernelResult
from saturate.errors import SaturateError
from saturate.formats.llvm.kernels.attributes import MULTIPLE
from saturate.formats.llvm.kernels.dialects import writer_of
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.kernels.programs import OLDEST_VERSION
from saturate.formats.llvm.kernels.splicing import alone
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.formats.llvm.syntax.tree import LlvmFunction
from saturate.passes.kernels.pricing import Original
from saturate.system.deadline import TOO_LATE, deadline_of, seconds_until
from saturate.system.garbage import collect_rarely
from saturate.toolchains.request import KernelGain, LaunchFacts, Outcome, Request, Saving, failure

PROOF_SECONDS = 10
"""What has no proof by then is tested."""
NAME = "the module"


def outcome_of(request: Request, symbol: str) -> Outcome:
    """Raises what is not about the kernel, and so must not be cached."""
    collect_rarely()
    (effort, seconds, without), ranges = request.settings, request.facts.ranges
    assume = {str(position): ends for position, ends in ranges.items()}
    options = KernelOptions(None, assume, effort, without=without, back_end=request.back_end)
    deadline, optimizer = deadline_of(seconds), KernelOptimizer(options, NAME)
    try:
        return _outcome(request, symbol, optimizer, deadline)
    except SaturateError as error:
        reason = str(error).removeprefix(f"{NAME}: ").removeprefix(f"{plain_name(symbol)}: ")
        return None, failure(symbol, request.processor, reason)


def _outcome(request: Request, symbol: str, optimizer: KernelOptimizer, deadline: float | None) -> Outcome:
    if not target_of(request.processor):
        return None, failure(symbol, request.processor, f"{request.processor} is not supported")
    if (version := writer_of(request.text) or OLDEST_VERSION) < OLDEST_VERSION:
        return None, failure(symbol, request.processor, f"LLVM {version} is older than {OLDEST_VERSION}")
    parsed = partial(KernelModule, name=NAME, is_print=True, processor=request.processor)
    module = parsed(alone(request.text, symbol))
    head = module.head(function := module.functions[symbol])
    if request.facts != LaunchFacts():
        module = parsed(module.tree.text.replace(head, _informed_head(module, function, request.facts)))
    original = Original(head, request.input_back_end or request.back_end)
    [report] = optimizer.reports(module, [module.functions[symbol]], deadline, original)
    slots, registers = report.baseline_cost, report.baseline_registers
    kept = KernelGain(report.name, request.processor, "failed", "", slots, slots, registers, registers)
    if not seconds_until(deadline):  # the best so far would make builds differ from run to run
        return None, kept._replace(reason=TOO_LATE)
    if report.reason:
        verdict = "unchanged" if report.reason == NO_GAIN else "failed"
        return None, kept._replace(verdict=verdict, reason=report.reason)
    result = KernelResult(module, [report], optimizer.promises, 0)
    found = result.verify(max(min(PROOF_SECONDS, seconds_until(deadline) / 2), 0.1))
    if found.status not in ("proved", "tested"):
        return None, kept._replace(reason=f"its rewrite was {found.status} ({found.method})")
    gain = kept._replace(verdict=found.status, cost=report.cost, registers=report.registers)
    caveats = [found.method] * (found.status == "tested") + list(found.caveats)
    savings = tuple(itertools.starmap(Saving, report._savings()))
    return result._definitions[symbol], gain._replace(reason="; ".join(caveats), savings=savings)


def _informed_head(module: KernelModule, function: LlvmFunction, facts: LaunchFacts) -> str:
    """The facts as attributes, so that the back end knows them too."""
    settings, attachments = {}, ""
    if facts.grid:
        settings["amdgpu-max-num-workgroups"] = ",".join(map(str, facts.grid))
    if facts.group and "!reqd_work_group_size" not in function.attachments:
        x, y, z = facts.group
        settings["amdgpu-flat-work-group-size"] = f"{x * y * z},{x * y * z}"
        attachments = f" !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}"
    before, _, after = module.head_with(function, settings).rpartition(" {")
    for position, factor in facts.multiples.items():
        if "align" not in (parameter := function.parameters[position]).attributes:
            word = f"align {factor}" if parameter.type.kind == "pointer" else f'{MULTIPLE}="{factor}"'
            before = re.sub(rf"(?= {re.escape(parameter.name)}[,)])", f" {word}", before, count=1)
    return f"{before}{attachments} {{{after}"
