"""The text that a user wrote: LLVM's verdict on it, and the lines on which its parts stand."""

import itertools
import re
from functools import cache, cached_property
from typing import Any

import llvmlite.binding as llvm

from saturate.errors import InputError, UnsupportedError
from saturate.formats.llvm.syntax.lexer import NEWLINE, TOO_DEEP, is_too_deep, plain_name, tokenize


@cache
def _configure() -> None:
    # Otherwise LLVM aborts the process on an invalid module that has debug information.
    llvm.set_option("saturate", "-disable-auto-upgrade-debug-info")


class LlvmSource:
    """Text that should be LLVM IR. Errors call it by `name`."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._tokens, self._starts = tokenize(text)

    def verified(self) -> Any:
        """llvmlite's module for the text, or an `InputError` with LLVM's complaint."""
        if is_too_deep(self._tokens):
            raise InputError(f"{self.name}: {TOO_DEEP}")
        if (null := self.text.find("\0")) >= 0:  # llvmlite would stop reading there
            raise InputError(f"{self.name}:{self._line_at(null)}: the text holds a null byte")
        _configure()
        try:
            module = llvm.parse_assembly(self.text, llvm.create_context())
            module.verify()
        except RuntimeError as error:
            if found := re.search(r":(\d+):\d+: error: (.*)", str(error)):
                raise InputError(f"{self.name}:{found[1]}: {found[2]}") from None
            raise InputError(f"{self.name}: invalid LLVM IR: {' '.join(str(error).split())[:200]}") from None
        except UnicodeError:
            raise InputError(f"{self.name}: invalid LLVM IR") from None
        return module

    def printed(self) -> str:
        try:
            return str(self.verified())
        except UnicodeError:
            raise UnsupportedError(f"{self.name}: a name that is not UTF-8 is not supported") from None

    def line_of(self, function: str, instruction: str | None) -> int:
        """The instruction's line if it stands in the function as LLVM prints it, else the function's."""
        if not (body := self._definitions.get(plain_name(function))):
            return 1
        wanted = tokenize(instruction or "")[0]
        found = (k for k in body if self._tokens[k : k + len(wanted)] == wanted)
        return self._line_at(self._starts[next(found, body.start)])

    @cached_property
    def _definitions(self) -> dict[str, range]:
        """The indices of each function's tokens, from its name up to that of the next."""
        marks = (k for k, token in enumerate(self._tokens) if token == "define" or token.startswith("@"))
        names = [k for before, k in itertools.pairwise(marks) if self._tokens[before] == "define"]
        bodies = itertools.starmap(range, itertools.pairwise([*names, len(self._tokens)]))
        return {plain_name(self._tokens[body.start]): body for body in bodies}

    def _line_at(self, offset: int) -> int:
        return self.text.count(NEWLINE, 0, offset) + 1
