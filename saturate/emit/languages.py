"""The way in: a result and a language's name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from saturate.errors import InputError, UnsupportedError, unknown

if TYPE_CHECKING:
    from saturate.api.result import Result

LANGUAGES = ("asm", "hip", "metal", "llvm")


def emit(result: Result, language: str) -> str:
    if (language := str(language).lower()) not in LANGUAGES:
        raise InputError(unknown("language", language, LANGUAGES))
    if language == "asm":
        if result.asm is None:
            raise UnsupportedError(str(result.message))
        return result.asm + "\n" * bool(result.asm)

    from saturate.emit import hip, llvm, metal
    from saturate.emit.function import Function

    write = {"hip": hip.write, "metal": metal.write, "llvm": llvm.write}[language]
    return "\n".join(write(Function(result, language))) + "\n"
