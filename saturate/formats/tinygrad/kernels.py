"""Gets lowered kernels out of tinygrad without running anything."""

from collections.abc import Callable

from tinygrad.codegen import do_linearize, full_rewrite_to_sink
from tinygrad.dtype import dtypes
from tinygrad.helpers import Target
from tinygrad.renderer import Renderer
from tinygrad.renderer.cstyle import CStyleLanguage
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.schedule import create_linear_with_vars
from tinygrad.tensor import Tensor, transform_to_call
from tinygrad.uop import Ops
from tinygrad.uop.ops import KernelInfo, UOp

from saturate.errors import InputError


def for_each_graph[T](
    source: Tensor | UOp, renderer: Renderer | None, function: Callable[[UOp], T]
) -> list[T] | T:
    renderer = renderer or CStyleLanguage(Target())
    if isinstance(source, UOp):
        return function(_lowered(source, renderer))
    if not isinstance(source, Tensor):
        raise InputError(f"expected a tinygrad Tensor or UOp, not {type(source).__name__}")
    # Tensor.schedule_linear would point the tensor at buffers that nothing ever fills.
    schedule, _ = create_linear_with_vars(transform_to_call(UOp.sink(source.uop))[0])
    kernels = [call.src[0] for call in schedule.src if call.src[0].op in (Ops.SINK, Ops.PROGRAM)]
    return [function(_lowered(kernel, renderer)) for kernel in kernels]


def _lowered(graph: UOp, renderer: Renderer) -> UOp:
    if graph.op is Ops.PROGRAM:
        return graph.src[0]
    if not is_kernel(graph):
        return graph
    # After lowering, only a literal under its cast has no definite width.
    users = (uop for uop in graph.toposort() if uop.op is not Ops.CAST)
    if any(operand.dtype in dtypes.weaks for uop in users for operand in uop.src):
        return full_rewrite_to_sink(graph, renderer, optimize=graph.tag is None)
    return graph


def is_kernel(graph: UOp) -> bool:
    return isinstance(graph.arg, KernelInfo)


def source_of(kernel: UOp, renderer: Renderer | None) -> str:
    """Without a renderer it is LLVM IR for AMD."""
    # Its `__init__` only adds tensor cores, and would load an LLVM of its own.
    renderer = renderer or AMDLLVMRenderer.__new__(AMDLLVMRenderer)
    linear = do_linearize(renderer, UOp(Ops.PROGRAM, src=(kernel,)), kernel).src[1]
    return renderer.render(list(linear.src))
