"""Finds and exchanges kernels in LLVM's print of a module, without parsing it."""

import re
from collections.abc import Mapping

_KERNEL = re.compile(
    r'^define [^@\n]*\bamdgpu_kernel\b[^@\n]*(@"[^"]*"|@[-\w.$]+)\(.*\n(?:(?!\}).*\n)*+\}', re.MULTILINE
)


def kernel_symbols(text: str) -> list[str]:
    return [found[1] for found in _KERNEL.finditer(text)]


def spliced(text: str, definitions: Mapping[str, str]) -> str:
    """The module with other definitions, from `define` to the last brace, for the kernels so named."""
    return _KERNEL.sub(lambda found: definitions.get(found[1], found[0]), text)
