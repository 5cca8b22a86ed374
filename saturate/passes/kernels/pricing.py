"""Compiles versions of one kernel with LLVM's back end, and compares their assembly."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from extract.interruptible import awaited
from saturate.formats.llvm.kernels.back_end import BUNDLED, later
from saturate.formats.llvm.kernels.dialects import for_bundled
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.kernels.programs import BackEnd
from saturate.formats.llvm.kernels.writing import FALLBACK, label_of
from saturate.formats.llvm.syntax.tree import LlvmFunction
from saturate.ir.kernel.frequencies import USUAL_TRIPS, chances, repeats
from saturate.ir.kernel.skeleton import Kernel
from saturate.machine.assembly import Assembly, Price, PricedBlock
from saturate.machine.targets.target import Target
from saturate.passes.kernels.loops import with_counters

LONG_TRIPS = 64


class Priced(NamedTuple):
    assembly: Assembly
    price: Price
    extremes: tuple[float, float]
    """Its slots if loops of unknown length make one trip, as those over a grid mostly do, and if many."""
    blocks: Callable[[], list[PricedBlock]]
    """Worked out on demand, since only views need them."""
    doubt: float = 1
    """Its slots count so many times, if they rest on guesses that the input's don't."""

    def beats(self, other: Priced) -> bool:
        """Cheaper, and not dearer however long its loops are, at no lower occupancy."""
        mine, theirs = self.assembly, other.assembly
        is_as_roomy = mine.occupancy >= theirs.occupancy and mine.room >= theirs.room
        is_never_dearer = all(a <= b for a, b in zip(self.extremes, other.extremes, strict=True))
        return (
            self.price.slots * self.doubt < other.price.slots
            and is_never_dearer
            and is_as_roomy
            and mine.scratch <= theirs.scratch
        )

    @property
    def rank(self) -> float:
        return self.price.slots * self.extremes[0] * self.extremes[1] * self.doubt**3


type Pending = Callable[[], Priced]
"""Waits for LLVM, which works in the meantime. Raises UnsupportedError if it can't compile the code."""


class Original(NamedTuple):
    """How the user's compiler would take the input, where a hook has added facts or changed options."""

    head: str
    back_end: BackEnd


@dataclass(frozen=True, eq=False)
class Pricing:
    module: KernelModule
    function: LlvmFunction
    target: Target
    processor: str
    back_end: BackEnd = BUNDLED
    original: Original | None = None

    def of_input(self, kernel: Kernel | None) -> Pending:
        """`kernel` is the function as it was read. Without it, each block counts once."""
        head, back_end = self.original or Original(self.module.head(self.function), self.back_end)
        if kernel is None:
            return self._of(back_end, f"{head}{self.module.body(self.function)}\n}}", None)
        body = self.module.body(self.function, lambda x: label_of(kernel, x) if x in kernel.flow.rank else x)
        return self._of(back_end, f"{head}{body}\n}}", with_counters(kernel, []))

    def of(self, body: str, kernel: Kernel, deadline: float | None) -> Pending:
        """`kernel` has the same blocks as the body."""
        return self._of(self.back_end, self.module.definition(self.function, body), kernel, deadline)

    def _of(
        self, back_end: BackEnd, definition: str, kernel: Kernel | None, deadline: float | None = None
    ) -> Pending:
        alone = self.module.for_pricing(self.function, definition)
        is_translated = back_end is BUNDLED and self.module.is_own_text
        text = later(back_end, for_bundled(alone) if is_translated else alone, self.processor, deadline)

        @cache
        def compiled() -> Priced:
            weights = _Weights(kernel) if kernel else None
            assembly = Assembly(awaited(text), self.target)
            usual, once, long = (
                weights.at(x).get if weights else lambda _: (1, 1) for x in (USUAL_TRIPS, 1, LONG_TRIPS)
            )
            extremes = assembly.price(once).slots, assembly.price(long).slots

            def blocks() -> list[PricedBlock]:
                return assembly.blocks(usual, _origins(kernel) if kernel else {})

            return Priced(assembly, assembly.price(usual), extremes, blocks)

        return compiled


def _origins(kernel: Kernel) -> dict[str, str]:
    """By what a block is called in the text, the block of the input whose work it does."""
    fallbacks = {label: FALLBACK for label, effect in kernel.effects() if effect.name == FALLBACK}
    return {label_of(kernel, x): fallbacks.get(x) or kernel.names.origin(x) for x in kernel.flow.order}


class _Weights:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._chances = chances(kernel) | {label: 0 for label, x in kernel.effects() if x.name == FALLBACK}

    def at(self, trips: int) -> dict[str, tuple[float, float]]:
        counts = repeats(self._kernel, trips).items()
        return {label_of(self._kernel, label): (self._chances[label], count) for label, count in counts}
