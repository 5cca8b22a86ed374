"""Reads a file for a command that takes both programs and whole kernels."""

from contextlib import suppress

from saturate.api.compare import ModuleFile
from saturate.errors import SaturateError
from saturate.formats.files import programs_in
from saturate.ir.text.entries import Entry, Failure
from saturate.system.files import decoded, read_bytes, source_name


def programs_or_module(path: str, is_kernel: bool) -> list[Entry] | ModuleFile:
    """LLVM IR counts as programs if each of its kernels is one, or if it has another function that is."""
    from saturate.formats.llvm.kernels.module import KernelModule, has_kernels
    from saturate.formats.llvm.syntax.lexer import plain_name

    data, source = read_bytes(path), source_name(path)
    if is_kernel:
        return ModuleFile(source, data)
    if not has_kernels(data, source):
        return programs_in(decoded(data, source), source)
    entries, kernels = list[Entry](), set[str]()
    with suppress(SaturateError):  # it is bitcode, or no LLVM IR at all
        entries = programs_in(text := decoded(data, source), source)
        kernels = {plain_name(x.name) for x in KernelModule(text, source).kernels}
    read = {entry.name for entry in entries if not isinstance(entry, Failure)}
    return entries if read - kernels or (kernels and kernels <= read) else ModuleFile(source, data)
