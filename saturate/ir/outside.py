"""The memory and the functions that a user gives to `evaluate`."""

from collections.abc import Buffer, Callable, Mapping
from typing import Any

import numpy as np

from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr
from saturate.ir.numerics import Array
from saturate.ir.opaque import byte_addresses
from saturate.ir.types import SPELLINGS, u64

type Memory = Buffer | Array | Mapping[int, Buffer | Array]
"""Arrays or bytes by their addresses. One alone lies at address 0."""
type Functions = Mapping[str, Callable[..., Any]]


class Outside:
    def __init__(self, memory: Memory | None, functions: Functions | None) -> None:
        given = memory if isinstance(memory, Mapping) else {} if memory is None else {0: memory}
        self._regions = [(u64.encode(start), _bytes(content)) for start, content in given.items()]
        self._functions = functions or {}

    def loaded(self, node: Expr, address: Array) -> tuple[Array, Array]:
        """The values, and the lanes whose address is misaligned or outside the memory."""
        if not self._regions:
            raise InputError(f"{node!r} needs memory; pass memory=array, or memory={{address: array}}")
        result = node.type.numpy
        values, is_read = np.zeros(len(address), result), np.zeros(len(address), bool)
        for start, content in self._regions:
            offsets = address - np.uint64(start)
            inside = (offsets <= len(content) - result.itemsize) & (address % result.itemsize == 0)
            values[inside] = content[byte_addresses(result, offsets[inside])].view(result)[:, 0]
            is_read |= inside
        return values, ~is_read

    def called(self, node: Expr, args: list[Array]) -> Array:
        name = str(node.op.function)
        if name not in self._functions:
            raise InputError(f"the function {name!r} was not given; pass functions={{{name!r}: ...}}")
        args = [arg.copy() for arg in np.broadcast_arrays(*args)]
        result = np.asarray(self._functions[name](*args))
        are_numbers = result.dtype.kind in "biuf" or result.dtype.name in SPELLINGS
        if result.shape not in ((), args[0].shape) or not are_numbers:
            raise TypingError(f"the function {name!r} must give one number for each element of its arguments")
        return np.broadcast_to(result, args[0].shape).astype(node.type.numpy)


def _bytes(content: object) -> Array:
    if not isinstance(content, Buffer):
        raise TypingError(f"memory must be bytes or a NumPy array, not {type(content).__name__}")
    # The types of ml_dtypes don't lend their arrays' buffers.
    return np.frombuffer(content.tobytes() if isinstance(content, np.ndarray) else bytes(content), np.uint8)
