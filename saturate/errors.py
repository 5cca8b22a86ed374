"""The errors that saturate raises on purpose. Each message names a cause and, where it has one, a place."""

import difflib
from collections.abc import Iterable


class SaturateError(Exception):
    """The base of every error that is about the input rather than a fault in saturate."""


class TypingError(SaturateError, TypeError):
    """Operands or constants whose types don't fit."""


class InputError(SaturateError, ValueError):
    """A program, file or option that can't be understood."""


class RuleError(InputError):
    """A rule or target definition that is malformed or false."""


class UnsupportedError(SaturateError):
    """A valid program that the chosen target or output format can't express."""


class EngineError(SaturateError):
    """egglog, a solver or a worker process failed."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that isn't known, with the nearest known one or a short list of them."""
    names = sorted(known)
    if near := difflib.get_close_matches(str(name), names, n=1):
        return f"unknown {what} {name!r}; did you mean {near[0]!r}?"
    listed = ", ".join(each if each.isprintable() else repr(each) for each in names)
    return f"unknown {what} {name!r}" + (f"; choose from {listed}" if 0 < len(names) <= 12 else "")
