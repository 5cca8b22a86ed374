"""The passes over a skeleton that can be left out, by the names of their edits."""

from collections.abc import Iterable

from saturate.errors import InputError, unknown

OPTIONAL_PASSES = (
    *("narrow", "region", "unroll", "fast_loop", "small_floats", "small_quotient", "unsigned_division"),
    *("rounded", "usual", "tables", "flatten", "buffers", "merge", "addresses", "pairs", "butterfly"),
    "multiples",
)


def listed(names: Iterable[str]) -> tuple[str, ...]:
    """In order. One string may have several, between commas."""
    strings = [names] if isinstance(names, str) else names
    return tuple(sorted({name for each in strings for name in str(each).replace(",", " ").split()}))


def left_out(names: Iterable[str]) -> frozenset[str]:
    for name in (found := listed(names)):
        if name not in OPTIONAL_PASSES:
            raise InputError(unknown("pass", name, OPTIONAL_PASSES))
    return frozenset(found)
