"""A renderer for AMD whose source is the optimized LLVM IR, where that is cheaper."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from tinygrad.device import Compiler
from tinygrad.dtype import AddrSpace, dtypes
from tinygrad.helpers import Target
from tinygrad.renderer import Renderer
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

from saturate.formats.tinygrad.compilers import Halves, halves_of
from saturate.passes.kernels.optional import listed
from saturate.system.disk_cache import digest
from saturate.toolchains.optimizing import optimized
from saturate.toolchains.request import KernelGain, LaunchFacts, Request, failure, reason_of
from saturate.toolchains.session import HookSession

SOURCE = "tinygrad"
MARK = "; Rewritten by saturate. Only the back end runs on this.\n"
TRIAL = "test"
"""What BEAM calls its candidates. Only the winner, which has a name, is worth our time."""
NOT_EMULATED = ("buffers",)
"""tinygrad's emulator lacks instructions that these passes lead to."""


def rewriting(renderer: Renderer, session: HookSession) -> Renderer:
    """Any renderer for another GPU stays as it is."""
    if not isinstance(renderer, AMDLLVMRenderer | HIPRenderer):
        return renderer
    kind: Any = getattr(renderer, "plain_kind", type(renderer))
    return _made(kind, renderer.target, session)


@cache
def _made(kind: type[Renderer], target: Target, session: HookSession) -> Renderer:
    own: type[Renderer] = type(kind.__name__, (Rewriting, kind), {"plain_kind": kind, "session": session})
    return own(target)


class Rewriting(Renderer):
    plain_kind: type[Renderer]
    session: HookSession

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.plain = self.plain_kind(target)
        self.compiler = _Finishing(self.plain.compiler)

    def __reduce__(self) -> Any:
        return _made, (self.plain_kind, self.target, self.session)

    def render(self, uops: list[UOp]) -> str:
        return self.rewritten(uops)[0]

    def rewritten(self, uops: list[UOp]) -> tuple[str, list[KernelGain]]:
        source = super().render(uops)
        name = next((x.arg.function_name for x in uops if x.op is Ops.SINK and x.arg), TRIAL)
        if name == TRIAL:
            return source, []
        try:
            request = self._request(source, uops)
            result, gains = optimized(request, SOURCE)
            if result != request.text:
                self.compiler.compile_cached(MARK + result)  # while we can still go back
                source = MARK + result
        except Exception as error:
            gains = [failure(f"@{name}", self.target.arch, reason_of(error), SOURCE)]
        self.session.record(gains)
        return source, gains

    def _request(self, source: str, uops: Sequence[UOp]) -> Request:
        halves, settings = halves_of(self.plain.compiler), self.session.settings
        if self.target.interface.startswith("MOCK"):
            settings = settings._replace(without=listed([*settings.without, *NOT_EMULATED]))
        text = _Beginning(halves).compile_cached(source).decode()
        return Request(text, self.target.arch.partition(":")[0], halves, settings, launch_facts(uops))


def launch_facts(uops: Sequence[UOp]) -> LaunchFacts:
    sizes = {x.arg: x.src[0] for x in uops if x.op is Ops.SPECIAL}
    arguments = enumerate(x for x in uops if x.op is Ops.PARAM)
    numbers = ((k, x) for k, x in arguments if x.addrspace is AddrSpace.ALU and dtypes.is_int(x.dtype))
    ranges = {k: (int(x.vmin), int(x.vmax)) for k, x in numbers}
    if not all(name.startswith(("gidx", "lidx")) for name in sizes):  # its workgroup is chosen by timing
        return LaunchFacts(ranges=ranges)

    def most(stem: str) -> tuple[int, ...]:
        return tuple(int(sizes[f"{stem}{k}"].vmax) if f"{stem}{k}" in sizes else 1 for k in range(3))

    is_fixed = all(size.vmin == size.vmax for name, size in sizes.items() if name.startswith("lidx"))
    return LaunchFacts(most("lidx") if is_fixed else None, most("gidx"), ranges)


class _Beginning(Compiler):
    """The middle end, with tinygrad's cache."""

    def __init__(self, halves: Halves) -> None:
        super().__init__(f"saturate_middle_end_{digest(repr(halves))[:16]}")
        self._halves = halves

    def compile(self, src: str) -> bytes:
        return self._halves.middle_end(src).encode()


class _Finishing(Compiler):
    def __init__(self, plain: Compiler) -> None:
        super().__init__(f"saturate_{plain.cachekey}" if plain.cachekey else None)
        self._plain = plain

    def compile_cached(self, src: str) -> bytes:
        return super().compile_cached(src) if src.startswith(MARK) else self._plain.compile_cached(src)

    def compile(self, src: str) -> bytes:
        return halves_of(self._plain).binary(src) if src.startswith(MARK) else self._plain.compile(src)

    def disassemble(self, lib: bytes) -> None:
        self._plain.disassemble(lib)
