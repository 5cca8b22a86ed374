"""`simplify` on tinygrad's kernels."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, overload

from saturate.api.simplify import simplify
from saturate.errors import SaturateError
from saturate.formats.tinygrad import rewrite_uops

if TYPE_CHECKING:
    from tinygrad.renderer import Renderer
    from tinygrad.tensor import Tensor
    from tinygrad.uop.ops import UOp

    from saturate.passes.kernels.pricing import Priced

STAND_IN, DOUBT = "gfx1100", 1.03
"""Without a renderer the compiler is unknown. The gain on this processor must then outweigh their whims."""


@overload
def simplify_uops(source: Tensor, *, renderer: Renderer | None = None, **options: Any) -> list[UOp]: ...
@overload
def simplify_uops(source: UOp, *, renderer: Renderer | None = None, **options: Any) -> UOp: ...
def simplify_uops(
    source: Tensor | UOp, *, renderer: Renderer | None = None, **options: Any
) -> list[UOp] | UOp:
    """A UOp graph with its arithmetic simplified, or a list with each of a tensor's lowered kernels so.

    Loads, stores and loops stay as they are. A kernel changes only if it then compiles to fewer issue slots.
    `options` go to `saturate.simplify`.
    """
    renderer = getattr(renderer, "plain", renderer)  # that of `enable` would optimize each version
    return rewrite_uops(source, partial(simplify, **options), renderer, partial(_is_cheaper, renderer))


def _is_cheaper(renderer: Renderer | None, after: UOp, before: UOp) -> bool:
    from saturate.formats.tinygrad.kernels import is_kernel

    if not is_kernel(before):
        return True
    try:
        mine, theirs = (_compiled(kernel, renderer) for kernel in (after, before))
    except (SaturateError, RuntimeError, KeyError):  # tinygrad raises the last two for what it can't render
        return False
    return mine._replace(doubt=1 if renderer else DOUBT).beats(theirs)


def _compiled(kernel: UOp, renderer: Renderer | None) -> Priced:
    from saturate.api.kernel import priced
    from saturate.formats.llvm.kernels.back_end import BUNDLED, bundled_middle_end
    from saturate.formats.tinygrad.compilers import halves_of
    from saturate.formats.tinygrad.kernels import source_of

    if not renderer:
        return priced(bundled_middle_end(source_of(kernel, None), STAND_IN), STAND_IN, BUNDLED)
    halves = halves_of(renderer.compiler)
    return priced(halves.middle_end(source_of(kernel, renderer)), halves.arch.partition(":")[0], halves)
