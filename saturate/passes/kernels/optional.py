"""The passes over a skeleton that can be left out, by the names of their edits."""

from collections.abc import Iterable

from saturate.errors import InputError, unknown

OPTIONAL_PASSES = (
    *("narrow", "region", "unroll", "fast_loop", "small_floats", "small_quotient", "unsigned_division"),
    *("rounded", "usual", "tables", "flatten", "buffers", "merge", "addresses", "pairs", "butterfly"),
    "multiples",
)


def left_out(names: Iterable[str]) -> frozenset[str]:
    """One string may list several, between commas."""
    listed = [names] if isinstance(names, str) else names
    found = frozenset(name for each in listed for name in str(each).replace(",", " ").split())
    for name in sorted(found.difference(OPTIONAL_PASSES)):
        raise InputError(unknown("pass", name, OPTIONAL_PASSES))
    return found
