"""The arithmetic of tinygrad's kernels as programs, and simplified programs as UOps again."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, overload

from saturate.formats.extras import require

if TYPE_CHECKING:
    from tinygrad.renderer import Renderer
    from tinygrad.tensor import Tensor
    from tinygrad.uop.ops import UOp

    from saturate.ir.program import Program


@overload
def from_tinygrad(source: Tensor, *, renderer: Renderer | None = None) -> list[Program]: ...
@overload
def from_tinygrad(source: UOp, *, renderer: Renderer | None = None) -> Program: ...
def from_tinygrad(source: Tensor | UOp, *, renderer: Renderer | None = None) -> list[Program] | Program:
    """The arithmetic of a UOp graph, or a list with that of each kernel that a tensor would run.

    Indices and variables become inputs with their ranges, and loaded values inputs without. Addresses,
    gates and stored values are the outputs. `renderer` is tinygrad's, and decides how kernels are lowered;
    the default stands for a GPU that is programmed in C. Nothing is run, and the tensor stays as it is.
    """
    require("tinygrad", "tinygrad")
    from saturate.formats.tinygrad.kernels import for_each_graph
    from saturate.formats.tinygrad.reader import Arithmetic

    return for_each_graph(source, renderer, lambda graph: Arithmetic(graph).program)


def rewrite_uops(
    source: Tensor | UOp,
    rewrite: Callable[[Program], Program],
    renderer: Renderer | None = None,
    is_better: Callable[[UOp, UOp], bool] = lambda after, before: True,
) -> list[UOp] | UOp:
    require("tinygrad", "tinygrad")
    from saturate.formats.tinygrad.kernels import for_each_graph
    from saturate.formats.tinygrad.reader import Arithmetic
    from saturate.formats.tinygrad.writer import with_outputs

    def rewritten(graph: UOp) -> UOp:
        arithmetic = Arithmetic(graph)
        result = with_outputs(arithmetic, rewrite(arithmetic.program).outputs)
        return result if result is graph or is_better(result, graph) else graph

    return for_each_graph(source, renderer, rewritten)
