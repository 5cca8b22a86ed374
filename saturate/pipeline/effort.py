"""How hard to try. Every budget here is counted, not timed, so that results repeat."""

from typing import NamedTuple

from saturate.errors import InputError, unknown


class Effort(NamedTuple):
    iterations: int
    growth: float
    """The e-graph may reach this many times its first size, ..."""
    spare_nodes: int
    """... plus this many nodes."""
    breadth: int
    """Ways of sharing partial sums that are offered for each sum."""
    extractor: str
    work: float
    """The extractor's budget, in about CPU seconds, for a small program."""
    builds_on: str | None = None
    """An effort whose result is kept unless this one finds better."""


EFFORTS = {
    "fast": Effort(0, 1, 1, 0, "greedy", 0.002),
    "default": Effort(5, 3, 400, 3, "exact", 0.2),
    "max": Effort(8, 5, 3000, 6, "exact", 4.0, builds_on="default"),
}


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise InputError(unknown("effort", name, EFFORTS))
    return EFFORTS[name]
