"""An interpreter of AMDGPU kernels in LLVM IR, which tracks poison. It shares no code with `saturate`."""

from .compare import assert_same, run
from .values import UndefinedBehaviour, Unsupported

__all__ = ["UndefinedBehaviour", "Unsupported", "assert_same", "run"]
