"""Loop-free functions of LLVM IR as programs, so that C and HIP come in through clang."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from saturate.errors import SaturateError

if TYPE_CHECKING:  # a compile that finds its kernels in the cache has no time to load these
    from saturate.ir.program import Program
    from saturate.ir.text.entries import Entry


def from_llvm(text: str, name: str | None = None, *, vectors: bool = False) -> Program:
    """A loop-free function in the text of an LLVM IR module. `name` chooses among several.

    With `vectors`, a vector argument or result is one input or output; without, it is one a lane.
    """
    from saturate.ir.text.entries import one_program

    return one_program(read_functions(text, "<llvm>", vectors), "<llvm>", name)


def read_functions(text: str, source: str, vectors: bool = False) -> list[Entry]:
    from saturate.formats.llvm.execution import InstructionError
    from saturate.formats.llvm.interface import translate
    from saturate.formats.llvm.module import VerifiedModule
    from saturate.formats.llvm.source_text import LlvmSource
    from saturate.formats.llvm.syntax.lexer import plain_name
    from saturate.ir.text.entries import Entry, Failure

    written = LlvmSource(text, source)
    module, entries = VerifiedModule(written), list[Entry]()
    functions = module.entry_points()
    symbols = [plain_name(function.name) for function in functions]
    short_names = Counter(map(_short_name, symbols))
    for function, symbol in zip(functions, symbols, strict=True):
        name = short if short_names[short := _short_name(symbol)] == 1 else symbol
        try:
            entries.append(translate(module, function, name, vectors))
        except SaturateError as error:
            line = written.line_of(function.name, error.text if isinstance(error, InstructionError) else None)
            entries.append(Failure(name, f"{source}:{line}: {name}: {error}"))
    return entries


def _short_name(symbol: str) -> str:
    """The name in the source of a C++ function outside any namespace; any other symbol as it is."""
    mangled = re.match(r"_ZL?([1-9]\d{0,3})(.+)", symbol)
    return mangled[2][: int(mangled[1])] if mangled else symbol
