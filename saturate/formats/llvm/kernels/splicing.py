"""Finds and exchanges kernels in LLVM's print of a module, without parsing it."""

import re
from collections.abc import Mapping

_SYMBOL = r'@"[^"\n]*"|@[-\w.$]+'
_REST = rf"[^@\n]*({_SYMBOL})\(.*\n(?:(?!\}}).*\n)*+\}}"
_KERNEL = re.compile(rf"^define [^@\n]*\bamdgpu_kernel\b{_REST}", re.MULTILINE)
_FUNCTION_OR_NODE = re.compile(rf"^(?:define {_REST}|(!\d+) = .*)", re.MULTILINE)
_MENTION = re.compile(rf"{_SYMBOL}|!\d+")


def kernel_symbols(text: str) -> list[str]:
    return [found[1] for found in _KERNEL.finditer(text)]


def spliced(text: str, definitions: Mapping[str, str]) -> str:
    """The module with other definitions, from `define` to the last brace, for the kernels so named."""
    return _KERNEL.sub(lambda found: definitions.get(found[1], found[0]), text)


def alone(text: str, symbol: str) -> str:
    """Without the other kernels, and the functions and metadata that only they need.

    So the work on one doesn't grow with their number. LLVM 19 would also crash on a dead function.
    """
    others = {x: f"declare amdgpu_kernel void {x}()" for x in kernel_symbols(text) if x != symbol}
    text = spliced(text, others)
    unused = {found[1] or found[2]: found[0] for found in _FUNCTION_OR_NODE.finditer(text)}
    waiting = [symbol, *_MENTION.findall(_FUNCTION_OR_NODE.sub("", text))]
    while waiting:
        waiting += _MENTION.findall(unused.pop(waiting.pop(), ""))
    return _FUNCTION_OR_NODE.sub(lambda found: found[0] * ((found[1] or found[2]) not in unused), text)
