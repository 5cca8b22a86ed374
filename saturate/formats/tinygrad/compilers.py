"""tinygrad's two compilers for AMD, each cut in two between LLVM's middle and back ends.

They are back ends for the search too, whose process has no use for tinygrad. So that is imported late.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.programs import OLDEST_VERSION, TRIPLE

if TYPE_CHECKING:
    from tinygrad.device import Compiler

HIP_OPTIONS = (
    "-O3 -mcumode --hip-version=6.0.32830 -DHIP_VERSION_MAJOR=6 -DHIP_VERSION_MINOR=0 "
    "-DHIP_VERSION_PATCH=32830 -D__HIPCC_RTC__ -std=c++14 -nogpuinc -w "
    "-Xclang -aux-triple -Xclang x86_64-unknown-linux-gnu"
)
CODE_OPTIONS = "-O3 -mllvm -amdgpu-internalize-symbols"
"""Both are as tinygrad calls comgr."""
NO_PASSES = "-Xclang -disable-llvm-passes"

type Halves = LlvmHalves | ComgrHalves


def halves_of(compiler: Compiler) -> Halves:
    from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler

    if isinstance(compiler, AMDLLVMCompiler):
        from tinygrad.runtime.autogen import llvm

        major = ctypes.c_uint32()
        if hasattr(llvm.dll, "LLVMGetVersion"):
            llvm.LLVMGetVersion(ctypes.pointer(major), *(ctypes.pointer(ctypes.c_uint32()) for _ in range(2)))
        if major.value < OLDEST_VERSION:
            raise UnsupportedError(f"{llvm.dll._name} is older than LLVM {OLDEST_VERSION}; set LLVM_PATH")
        return LlvmHalves(compiler.arch, _build_of(llvm.dll), compiler.passes.decode())
    from tinygrad.runtime.support import compiler_amd

    if isinstance(compiler, compiler_amd.HIPCompiler):
        return ComgrHalves(compiler.arch, _build_of(vars(compiler_amd)["comgr"].dll))
    raise UnsupportedError(f"{type(compiler).__name__} is not supported; set DEV=AMD:LLVM or DEV=AMD:HIP")


def _build_of(library: ctypes.CDLL) -> str:
    file = os.stat(library._name)
    return f"{library._name} {file.st_size} {file.st_mtime_ns}"


class LlvmHalves(NamedTuple):
    arch: str
    build: str
    passes: str

    def load(self) -> None:
        _llvm_compiler(self.arch)

    def middle_end(self, source: str) -> str:
        with _parsed(source, self.arch) as (llvm, compiler, module):
            if llvm.LLVMRunPasses(module, self.passes.encode(), compiler.target_machine, compiler.pbo):
                raise UnsupportedError("LLVM's passes failed")
            layout = llvm.LLVMCreateTargetDataLayout(compiler.target_machine)
            llvm.LLVMSetModuleDataLayout(module, layout)  # tinygrad leaves both to the back end
            llvm.LLVMDisposeTargetData(layout)
            llvm.LLVMSetTarget(module, TRIPLE.encode())
            printed = llvm.LLVMPrintModuleToString(module)
            text = ctypes.string_at(printed).decode()
            llvm.LLVMDisposeMessage(printed)
        return text

    def compile(self, module: str, processor: str) -> str:
        return self._emitted(module, "LLVMAssemblyFile").decode()

    def binary(self, module: str) -> bytes:
        return self._emitted(module, "LLVMObjectFile")

    def _emitted(self, text: str, kind: str) -> bytes:
        cerr, expect = _error_helpers()
        with _parsed(text, self.arch) as (llvm, compiler, module):
            machine, buffer, error = compiler.target_machine, llvm.LLVMMemoryBufferRef(), cerr()
            llvm.LLVMSetTargetMachineAsmVerbosity(machine, True)
            expect(
                llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, module, getattr(llvm, kind), error, buffer),
                error,
            )
            data = ctypes.string_at(llvm.LLVMGetBufferStart(buffer), llvm.LLVMGetBufferSize(buffer))
            llvm.LLVMDisposeMemoryBuffer(buffer)
        return data


@cache
def _llvm_compiler(arch: str) -> Any:
    from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler

    return AMDLLVMCompiler(arch)


def _error_helpers() -> tuple[Any, Any]:
    """tinygrad's own: room for LLVM's message, and a check that raises it as a RuntimeError."""
    from tinygrad.runtime.support.compiler_llvm import cerr, expect

    return cerr, expect


@contextmanager
def _parsed(text: str, arch: str) -> Iterator[tuple[Any, Any, Any]]:
    from tinygrad.runtime.autogen import llvm as bindings

    llvm: Any = bindings
    cerr, expect = _error_helpers()
    compiler, data, module, error = _llvm_compiler(arch), text.encode(), llvm.LLVMModuleRef(), cerr()
    compiler.diag_msgs.clear()
    buffer = llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(ctypes.create_string_buffer(data), len(data), b"")
    expect(llvm.LLVMParseIRInContext(compiler.context, buffer, ctypes.pointer(module), error), error)
    try:
        expect(llvm.LLVMVerifyModule(module, llvm.LLVMReturnStatusAction, error), error)
        yield llvm, compiler, module
    finally:
        llvm.LLVMDisposeModule(module)
    if compiler.diag_msgs:
        raise UnsupportedError(compiler.diag_msgs[0])


class ComgrHalves(NamedTuple):
    """Through ROCm's library comgr, which holds a clang."""

    arch: str
    build: str

    def load(self) -> None:
        """The library loads with the first compile."""

    def middle_end(self, source: str) -> str:
        options = f"{HIP_OPTIONS} --offload-arch={self.arch} {NO_PASSES}"
        action = "COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC"
        bitcode = self._do(action, options, source.encode(), "<null>", "SOURCE", "BC")
        return self._generated(bitcode, "kernel.bc", "-emit-llvm")

    def compile(self, module: str, processor: str) -> str:
        return self._generated(module.encode(), "kernel.ll", f"{NO_PASSES} -fno-discard-value-names")

    def binary(self, module: str) -> bytes:
        from tinygrad.runtime.support.compiler_amd import compile_hip

        return compile_hip(self.compile(module, self.arch), self.arch, asm=True)

    def _generated(self, module: bytes, name: str, options: str) -> str:
        return self._do(
            "CODEGEN_BC_TO_ASSEMBLY", f"{CODE_OPTIONS} {options}", module, name, "BC", "SOURCE"
        ).decode()

    def _do(self, action: str, options: str, data: bytes, name: str, given: str, wanted: str) -> bytes:
        from tinygrad.runtime.support import compiler_amd

        amd: Any = compiler_amd
        comgr, check = amd.comgr, amd.check
        with ExitStack() as stack:

            def new(kind: str, *arguments: object) -> Any:
                handle = getattr(comgr, f"amd_comgr_{kind}_t")()
                check(getattr(comgr, f"amd_comgr_create_{kind}")(*arguments, ctypes.byref(handle)))
                stack.callback(
                    getattr(comgr, f"amd_comgr_{'release' if arguments else 'destroy'}_{kind}"), handle
                )
                return handle

            info, inputs, outputs = new("action_info"), new("data_set"), new("data_set")
            file = new("data", getattr(comgr, f"AMD_COMGR_DATA_KIND_{given}"))
            check(comgr.amd_comgr_action_info_set_language(info, comgr.AMD_COMGR_LANGUAGE_HIP))
            check(comgr.amd_comgr_action_info_set_isa_name(info, f"amdgcn-amd-amdhsa--{self.arch}".encode()))
            check(comgr.amd_comgr_action_info_set_logging(info, True))
            check(amd.set_options(info, options.encode()))
            check(comgr.amd_comgr_set_data(file, len(data), data))
            check(comgr.amd_comgr_set_data_name(file, name.encode()))
            check(comgr.amd_comgr_data_set_add(inputs, file))
            if comgr.amd_comgr_do_action(getattr(comgr, f"AMD_COMGR_ACTION_{action}"), info, inputs, outputs):
                log = amd._get_comgr_data(outputs, comgr.AMD_COMGR_DATA_KIND_LOG)
                raise UnsupportedError(log.decode(errors="replace"))
            return bytes(amd._get_comgr_data(outputs, getattr(comgr, f"AMD_COMGR_DATA_KIND_{wanted}")))
