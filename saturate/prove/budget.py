"""How long an attempt may take."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """Counts this thread's processor time, so that a busy machine proves the same things as an idle one."""

    processor_end: float
    clock_end: float

    @staticmethod
    def of(seconds: float, clock_seconds: float = math.inf) -> Budget:
        return Budget(time.thread_time() + seconds, time.monotonic() + clock_seconds)

    @property
    def left(self) -> float:
        return min(self.processor_end - time.thread_time(), self.clock_end - time.monotonic())

    @property
    def patience(self) -> int:
        """Milliseconds on the clock for a solver that can't count processor time."""
        return max(int(1000 * min(2 * self.left, self.clock_end - time.monotonic(), 1e6)), 1)

    def is_spent(self) -> bool:
        return self.left <= 0

    def part(self, seconds: float) -> Budget:
        return Budget(min(self.processor_end, time.thread_time() + seconds), self.clock_end)
