"""The rows of a comparison for whole kernels."""

from saturate.api.kernel import KernelOptions, retargeted
from saturate.errors import InputError, SaturateError
from saturate.formats.llvm.kernels.module import KernelModule, text_of
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.machine.targets.target import Target
from saturate.system.deadline import deadline_of, seconds_until
from saturate.views.rows import Compared, Row


def compared_kernels(
    targets: dict[str, Target], effort: str, math: str, time_limit: float | None, name: str, ir: bytes
) -> list[Compared]:
    """One for each kernel of a module. Errors call the module `name`."""
    text = text_of(ir, name)
    kernels = {plain_name(kernel.name): Compared([]) for kernel in KernelModule(text, name).kernels}
    if not kernels:
        raise InputError(f"{name}: there is no AMDGPU kernel")
    deadline = deadline_of(time_limit)
    for done, (label, target) in enumerate(targets.items()):
        seconds = None if deadline is None else max(seconds_until(deadline) / (len(targets) - done), 1e-6)
        try:
            result = retargeted(
                text, name, KernelOptions(effort=effort, math=math, time_limit=seconds), target
            )
        except SaturateError as error:
            for kernel, compared in kernels.items():
                compared.rows.append(Row(kernel, label, error=str(error)))
            continue
        for report in result.kernels:
            row = Row(report.name, label, None, target.machine.unit, report.baseline_cost, report.cost)
            row = row._replace(registers=report.registers, asm=report.asm, seconds=round(result.seconds, 4))
            kernels[report.name].rows.append(
                row._replace(message=f"kept: {report.reason}" if report.reason else None)
            )
            kernels[report.name].blocks[label] = report._blocks
    return list(kernels.values())
