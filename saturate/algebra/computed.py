"""What a computed rewrite is: code that works out equalities, where a rule would match a pattern.

Associativity and distributivity as rules blow an e-graph up. A computed rewrite reads a normal form instead,
and offers the few shapes of it that promise to be cheap. A ruleset switches it on by naming it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from saturate.algebra.prices import Prices
from saturate.ir.expr import Expr, postorder

type Equality = tuple[Expr, Expr]
"""A signless expression, and another with the same value."""
type Tidy = Callable[[Sequence[Expr]], list[Expr]]
"""Rewrites expressions greedily, by the rules of the run."""


@dataclass(eq=False)
class Context:
    """What the computed rewrites of one run work with."""

    prices: Prices
    breadth: int = 0
    """How many ways of sharing partial sums to offer for each sum."""
    spare_work: int = 0
    """The work that a search may do beyond one visit to each node."""
    tidy: Tidy = list
    class_of: Callable[[Expr], int | None] = lambda _: None
    """A number that expressions share if the e-graph has shown them to have the same bits."""
    level: Callable[[Expr], float] = lambda _: 0
    """How often a value is computed, plus a half if each lane computes its own."""
    demands: Sequence[int] | None = None
    """For each root, the bits that its user reads. None stands for all of them."""
    _shared: dict[object, Any] = field(default_factory=dict)

    def clear(self) -> None:
        self._shared.clear()

    def shared[T](self, kind: Callable[[Context], T]) -> T:
        """The run's one object of that kind, so that rewrites can build on each other's work."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        found: T = self._shared[kind]
        return found


class Computed:
    """One object serves one run, and is called in each of its rounds. Its docstring is its manual."""

    name: ClassVar[str]
    example: ClassVar[str]
    """A program in the text syntax that it rewrites. `saturate prove` proves what it does there."""
    needs_machine: ClassVar[bool] = False
    """Whether its forms are only cheaper as instructions, and never shorter."""
    is_final: ClassVar[bool] = False
    """Whether its forms are too near the machine for another computed rewrite to gain from them."""
    refines: ClassVar[bool] = False
    """Whether its forms may settle what was unspecified, such as a division by 0 or the bits of a NaN."""
    reads_offers: bool = True
    """Whether it looks at all that the others offer, and not only at what turns out to be shortest."""

    def __init__(self, context: Context) -> None:
        self.context, self._seen = context, set[Expr]()

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        """Roots that are so plainly better that they replace these before the e-graph is built."""
        return roots

    def equalities(self, roots: Sequence[Expr]) -> Iterable[Equality]:
        """Other forms of nodes below the roots. What an earlier call gave need not come again."""
        return ()

    def unseen(self, roots: Iterable[Expr]) -> list[Expr]:
        """The nodes below the roots that no earlier call has given, operands first."""
        nodes = postorder(roots, self._seen)
        self._seen.update(nodes)
        return nodes
