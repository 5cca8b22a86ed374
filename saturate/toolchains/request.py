"""What a hook asks for, and what it is told. A compile that hits the cache loads little more than this."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from saturate.errors import InputError
from saturate.formats.llvm.kernels.programs import BackEnd
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.passes.kernels.optional import listed

DEFAULT_SECONDS = 60.0


class HookSettings(NamedTuple):
    effort: str
    time_limit: float
    """Seconds for a kernel."""
    without: tuple[str, ...]

    @classmethod
    def of(
        cls, effort: str | None, time_limit: float | None, without: Iterable[str] | None
    ) -> "HookSettings":
        """What is not given comes from the environment."""
        effort = os.environ.get("SATURATE_EFFORT") or "default" if effort is None else effort
        without = os.environ.get("SATURATE_WITHOUT", "") if without is None else without
        if time_limit is None:
            seconds = os.environ.get("SATURATE_TIME_LIMIT") or DEFAULT_SECONDS
            try:
                time_limit = float(seconds)
            except ValueError:
                raise InputError(
                    f"SATURATE_TIME_LIMIT must be a number of seconds, not {seconds!r}"
                ) from None
        return cls(effort, time_limit, listed(without))


def is_switched_off() -> bool:
    return os.environ.get("SATURATE_DISABLE", "0") not in ("", "0")


class LaunchFacts(NamedTuple):
    """What a framework knows about every launch of a kernel. Arguments go by position."""

    group: tuple[int, ...] | None = None
    """The work-items of a workgroup along each axis."""
    grid: tuple[int, ...] | None = None
    """The most workgroups along each axis."""
    ranges: Mapping[int, tuple[int, int]] = {}
    multiples: Mapping[int, int] = {}
    """The power of two that divides an integer or an address."""


class Request(NamedTuple):
    text: str
    """A module between the middle and back ends, as the user's LLVM has printed it."""
    processor: str
    back_end: BackEnd
    settings: HookSettings
    facts: LaunchFacts = LaunchFacts()
    input_back_end: BackEnd | None = None
    """That which would compile the input, if it has other options."""


class Saving(NamedTuple):
    name: str
    """Of a pass, or `rules` for the rules and the choice of instructions."""
    slots: float
    what: str


class KernelGain(NamedTuple):
    """What became of one kernel. Costs are issue slots of a wave, counted in its compiler's assembly."""

    name: str
    processor: str
    verdict: str
    """`proved` or `tested` if it was rewritten, `unchanged` if nothing was cheaper, or else `failed`."""
    reason: str = ""
    """Why it is not rewritten, or what the verdict takes for granted."""
    baseline_cost: float | None = None
    cost: float | None = None
    baseline_registers: int | None = None
    registers: int | None = None
    savings: tuple[Saving, ...] = ()
    """The rewrites that paid most."""
    source: str = ""
    """The file or the framework that it came from."""

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"savings": [saving._asdict() for saving in self.savings]}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "KernelGain":
        gain = cls(**{key: record[key] for key in cls._fields})
        return gain._replace(savings=tuple(Saving(**saving) for saving in record["savings"]))


type Outcome = tuple[str | None, KernelGain]
"""With the kernel's new definition, if it has one."""


def reason_of(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def failure(symbol: str, processor: str, reason: str, source: str = "") -> KernelGain:
    return KernelGain(plain_name(symbol), processor, "failed", reason, source=source)
