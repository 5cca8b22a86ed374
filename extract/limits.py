"""How long an extractor may run."""

import math
import time
from dataclasses import dataclass

from extract.graph import ExtractionError

STEPS_PER_WORK = 1_700_000  # a step is about one look at one node


@dataclass(frozen=True)
class Limits:
    """`work` is counted, so results repeat; a unit is about a CPU second. `seconds` is wall-clock time."""

    work: float = 1.0
    seconds: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.work < math.inf:
            raise ExtractionError(f"work must be finite and at least 0, not {self.work}")
        if self.seconds is not None and not self.seconds >= 0:
            raise ExtractionError(f"seconds must be at least 0, not {self.seconds}")


DEFAULT_LIMITS = Limits()


class Budget:
    """What one call has left of its limits."""

    def __init__(self, work: float, seconds: float | None) -> None:
        self.steps = work * STEPS_PER_WORK
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)

    @property
    def work(self) -> float:
        return self.steps / STEPS_PER_WORK

    @property
    def seconds(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def late(self) -> bool:
        return time.monotonic() >= self._deadline

    def above(self, reserve: float) -> bool:
        """Whether there is time left, and more than `reserve` steps."""
        return self.steps > reserve and time.monotonic() < self._deadline
