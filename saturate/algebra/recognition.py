"""The name under which a ruleset asks for the search of `machine/search/`."""

from saturate.algebra.computed import Computed


class Recognition(Computed):
    """Runs parts of the cheapest code on samples, and proves shorter sequences that give the same results."""

    name, needs_machine, reads_offers = "recognition", True, False
    example = "def f(x: u32, y: u32): return (x >> 1) + (y >> 1) + (x & y & 1), (x << 1) <= x"
