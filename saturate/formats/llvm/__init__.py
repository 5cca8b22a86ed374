"""Loop-free functions of LLVM IR as programs, so that C and HIP come in through clang."""

import re
from collections import Counter

from saturate.errors import SaturateError, UnsupportedError
from saturate.formats.extras import require
from saturate.ir.program import Program
from saturate.ir.text.entries import Entry, Failure, one_program


def from_llvm(text: str, name: str | None = None) -> Program:
    """A loop-free function in the text of an LLVM IR module. `name` chooses among several."""
    return one_program(read_functions(text, "<llvm>"), "<llvm>", name)


def read_functions(text: str, source: str) -> list[Entry]:
    try:
        require("llvmlite", "llvm")
    except UnsupportedError as error:
        raise UnsupportedError(f"{source}: {error}") from None
    from saturate.formats.llvm.execution import InstructionError
    from saturate.formats.llvm.interface import translate
    from saturate.formats.llvm.module import Module

    module, entries = Module(text, source), list[Entry]()
    functions = module.entry_points()
    short_names = Counter(_short_name(function.name) for function in functions)
    for function in functions:
        name = short if short_names[short := _short_name(function.name)] == 1 else function.name
        try:
            entries.append(translate(module, function, name))
        except SaturateError as error:
            line = module.line_of(function, error.text if isinstance(error, InstructionError) else None)
            entries.append(Failure(name, f"{source}:{line}: {name}: {error}"))
    return entries


def _short_name(symbol: str) -> str:
    """The name in the source of a C++ function outside any namespace; any other symbol as it is."""
    mangled = re.match(r"_ZL?([1-9]\d{0,3})(.+)", symbol)
    return mangled[2][: int(mangled[1])] if mangled else symbol
