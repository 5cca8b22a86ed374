"""`simplify` on tinygrad's kernels."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, overload

from saturate.api.simplify import simplify
from saturate.formats.tinygrad import rewrite_uops

if TYPE_CHECKING:
    from tinygrad.renderer import Renderer
    from tinygrad.tensor import Tensor
    from tinygrad.uop.ops import UOp


@overload
def simplify_uops(source: Tensor, *, renderer: Renderer | None = None, **options: Any) -> list[UOp]: ...
@overload
def simplify_uops(source: UOp, *, renderer: Renderer | None = None, **options: Any) -> UOp: ...
def simplify_uops(
    source: Tensor | UOp, *, renderer: Renderer | None = None, **options: Any
) -> list[UOp] | UOp:
    """A UOp graph with its arithmetic simplified, or a list with each of a tensor's lowered kernels so.

    Loads, stores and loops stay as they are. `options` go to `saturate.simplify`.
    """
    return rewrite_uops(source, partial(simplify, **options), renderer)
