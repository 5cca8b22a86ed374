"""The languages that optimized code can be written in."""

from importlib import import_module
from typing import TYPE_CHECKING

from saturate.errors import InputError, unknown

if TYPE_CHECKING:
    from saturate.formats.emit.function import Optimized

ASSEMBLY = "asm"
LANGUAGES = (ASSEMBLY, "hip", "metal", "llvm")
"""Each of the others is a module here, with a function `write`."""


def language_named(name: object) -> str:
    if (language := str(name).lower()) not in LANGUAGES:
        raise InputError(unknown("language", language, LANGUAGES))
    return language


def as_function(optimized: "Optimized", language: str) -> str:
    from saturate.formats.emit.function import Function

    return "\n".join(import_module(f"{__package__}.{language}").write(Function(optimized, language))) + "\n"
