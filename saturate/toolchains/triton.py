"""Rewrites Triton's kernels for AMD at the end of its `llir` stage."""

import dataclasses
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from saturate.errors import UnsupportedError
from saturate.formats.extras import require
from saturate.formats.llvm.kernels.splicing import kernel_symbols
from saturate.system.disk_cache import digest
from saturate.toolchains.optimizing import optimized, version
from saturate.toolchains.request import KernelGain, LaunchFacts, Request, failure, reason_of
from saturate.toolchains.session import HookSession, replaced

FIRST_WITH_HOOK, FIRST_WITH_KEY = (3, 6), (3, 7)
SOURCE = "triton"
_FUSABLE = re.compile(r"^(  %\S+ = f(?:add|sub|mul)) (?![a-z ]*\b(?:contract|fast) )", re.MULTILINE)
_ARGUMENT = re.compile(r"%[-\w.$]+: (?:!tt\.ptr<[^>]*>|[a-z]+\d\w*)(?: \{([^}]*)\})?(?=[ ,)])")

type Stage = Callable[[Any, dict[str, Any]], Any]


@dataclass(frozen=True)
class TritonBackEnd:
    build: str
    options: bytes = field(repr=False)
    """Pickled, so that only the process that compiles has to load Triton."""

    def load(self) -> None:
        from triton._C.libtriton import llvm

        llvm.init_targets()

    def compile(self, module: str, processor: str) -> str:
        from triton.backends.amd.compiler import HIPBackend

        return str(HIPBackend.make_amdgcn(module, {}, pickle.loads(self.options)))


@contextmanager
def hooked(session: HookSession) -> Iterator[None]:
    require("triton", "triton")
    import triton
    from triton import knobs

    release = tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))
    if release < FIRST_WITH_HOOK:
        raise UnsupportedError(
            f"Triton {triton.__version__} has no hook for its stages; this needs 3.6 or later"
        )
    hook = _Hook(session, knobs.runtime.add_stages_inspection_hook, knobs.compilation.listener)
    with ExitStack() as stack:
        stack.callback(setattr, hook, "is_on", False)
        stack.enter_context(replaced(knobs.runtime, "add_stages_inspection_hook", hook))
        stack.enter_context(replaced(knobs.compilation, "listener", hook.listen))
        if release < FIRST_WITH_KEY:
            from triton.compiler import compiler
            from triton.runtime import jit

            for owner, name in ((compiler, "get_cache_key"), (jit, "compute_cache_key")):
                stack.enter_context(replaced(owner, name, _with_suffix(getattr(owner, name), hook.key)))
        yield


def _with_suffix(key_of: Callable[..., str], suffix: str) -> Callable[..., str]:
    return lambda *args, **keywords: key_of(*args, **keywords) + suffix


class _Hook:
    """The hooks that were there before still run."""

    def __init__(self, session: HookSession, earlier: Any, earlier_listener: Any) -> None:
        self._session, self._earlier, self._earlier_listener = session, earlier, earlier_listener
        self.key = digest(f"saturate {version()} {session.settings!r}")
        self.is_on = True
        """A hook that was set after this one may go on calling it."""

    def __call__(self, backend: Any = None, stages: Any = None, options: Any = None, *rest: Any) -> Any:
        """Without arguments, what Triton adds to the key of its cache on disk and to that in memory."""
        if backend is None:
            keys = self._earlier() if self._earlier else ("", "")
            return tuple(f"{key}{self.key * self.is_on}" for key in keys)
        if self._earlier:
            self._earlier(backend, stages, options, *rest)
        if self.is_on and "amdgcn" in stages:
            compiling = _Compiling(self._session, backend, options, stages["llir"], stages["amdgcn"])
            stages["llir"], stages["amdgcn"] = compiling.llir, compiling.amdgcn
        return None

    def listen(self, *, metadata: dict[str, Any], **rest: Any) -> None:
        """Triton keeps the gains with the kernel, so they are reported from its cache too."""
        if self.is_on:
            self._session.record(map(KernelGain.from_json, metadata.get("saturate", ())))
        if self._earlier_listener:
            self._earlier_listener(metadata=metadata, **rest)


class _Compiling:
    """One kernel's way through the two stages.

    With `enable_fp_fusion` the back end fuses any product and sum, which would spoil our exact sequences. So
    the kernel's own get the flag `contract`, and the result is compiled without that option.
    """

    def __init__(self, session: HookSession, backend: Any, options: Any, llir: Stage, amdgcn: Stage) -> None:
        self._session, self._backend, self._options = session, backend, options
        self._llir, self._amdgcn = llir, amdgcn
        self._original, self._rewritten = "", ""

    def llir(self, module: Any, metadata: dict[str, Any]) -> str:
        signature = next((line for line in str(module).splitlines() if "tt.func public" in line), "")
        text = self._original = self._llir(module, metadata)
        try:
            request = self._request(text, signature, metadata["num_warps"])
            result, gains = optimized(request, SOURCE)
            self._rewritten = result if result != request.text else ""
        except Exception as error:
            gains = self._failed(error)
        metadata["saturate"] = [gain.to_json() for gain in gains]
        return self._rewritten or text

    def amdgcn(self, text: str, metadata: dict[str, Any]) -> Any:
        if text == self._rewritten:
            try:
                return self._backend.make_amdgcn(text, metadata, self._exact_options())
            except Exception as error:
                text, metadata["saturate"] = self._original, [x.to_json() for x in self._failed(error)]
        return self._amdgcn(text, metadata)

    def _exact_options(self) -> Any:
        return dataclasses.replace(self._options, enable_fp_fusion=False)

    def _failed(self, error: Exception) -> list[KernelGain]:
        symbols = kernel_symbols(self._original)
        return [failure(symbol, self._options.arch, reason_of(error), SOURCE) for symbol in symbols]

    def _request(self, text: str, signature: str, warps: int) -> Request:
        import triton
        from triton._C.libtriton import get_cache_invalidating_env_vars

        def back_end(options: Any) -> TritonBackEnd:
            variables = sorted(get_cache_invalidating_env_vars().items())
            build = f"{triton.__version__} {self._backend.hash()} {options.hash()} {variables}"
            return TritonBackEnd(build, pickle.dumps(options))

        options, settings = self._options, self._session.settings
        facts = LaunchFacts(group=(warps * options.warp_size, 1, 1), multiples=_multiples(signature))
        text = _FUSABLE.sub(r"\1 contract ", text) if options.enable_fp_fusion else text
        return Request(
            text, options.arch, back_end(self._exact_options()), settings, facts, back_end(options)
        )


def _multiples(signature: str) -> dict[int, int]:
    """From the kernel's first line in Triton's IR. Its other specialisations are in the module already."""
    bare = re.sub(r'"(?:[^"\\]|\\.)*"', "", signature)
    notes = _ARGUMENT.findall(bare)
    if len(notes) != len(re.findall(r"%[-\w.$]+: ", bare)):  # one of another type may have become several
        return {}
    found = {k: int(n) for k, note in enumerate(notes) for n in re.findall(r"tt\.divisibility = (\d+)", note)}
    return {position: factor for position, factor in found.items() if factor > 1 and factor.bit_count() == 1}
