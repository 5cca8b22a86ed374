"""Which classes of an e-graph hold the values of the program that it was built from."""

from collections.abc import Iterator, Sequence
from itertools import islice

from saturate.egraph.graph import Graph
from saturate.egraph.rulebook import rulebook_of
from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.signless import signless
from saturate.machine.convention import leaving_types
from saturate.machine.targets.target import Target
from saturate.passes.driver import Search
from saturate.passes.layout import over_registers
from saturate.rules.library import chosen_rulesets

WRAPPERS = ("cast", "bitcast", "pair")
"""A byte or a 64-bit value has no class of its own, but is one of these around the words that hold it."""


def classes_of(values: Sequence[Expr], program: Program, target: Target, search: Search) -> list[list[int]]:
    """For each of the program's values, the classes that hold it: one for each word, or none if it is gone.

    Greedy rewriting has changed the program before the e-graph saw it. So the values and those changes are
    put into a copy of the e-graph, where congruence joins each value to what it became.
    """
    _, scalars = over_registers(
        program.with_outputs(values), target, lambda: rulebook_of(chosen_rulesets(None), frozenset()).simplify
    )
    copy, count = search.graph.as_of(search.graph.mark(())), len(search.graph.types)
    inserted = iter([copy.insert(scalar) for scalar in signless(scalars)])
    for change in search.trace:
        copy.equate(change.before, change.after, change.reason)
    merges = -1
    while merges < (merges := len(copy.merges)):
        copy.refresh()
    held = (islice(inserted, len(leaving_types(value.type))) for value in values)
    return [list(dict.fromkeys(k for x in each for k in _unwrapped(copy, x, count, set()))) for each in held]


def _unwrapped(graph: Graph, eclass: int, count: int, seen: set[int]) -> Iterator[int]:
    """Of the first `count` classes, this one and its two words, or else those that it only wraps."""
    if (eclass := graph.find(eclass)) not in seen:
        seen.add(eclass)
        yield from [eclass] * (eclass < count)
        wrappers = ("pair",) if eclass < count else WRAPPERS
        rows = (rows for op, rows in graph.tables.get(eclass, {}).items() if op.name in wrappers)
        for arg in (arg for each in rows for args in each for arg in args):
            yield from _unwrapped(graph, arg, count, seen)
