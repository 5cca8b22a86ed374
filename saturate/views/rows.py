"""The rows of a comparison."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from saturate.passes.kernels.blocks import BlockPair


class Row(NamedTuple):
    """One program or kernel on one target. The figures are its result's, and None if there is an `error`."""

    name: str
    target: str | None = None
    """None if the program could not be read."""
    extractor: str | None = None
    unit: str | None = None
    baseline_cost: float | None = None
    cost: float | None = None
    lower_bound: float | None = None
    instruction_count: int | None = None
    depth: int | None = None
    registers: int | None = None
    usage: dict[str, float] | None = None
    stop_reason: str | None = None
    seconds: float | None = None
    asm: str | None = None
    message: str | None = None
    error: str | None = None

    @property
    def setting(self) -> str:
        """The target, with the extractor if those are compared."""
        return ", ".join(filter(None, [self.target, self.extractor]))

    @property
    def gain(self) -> float | None:
        """The share of the baseline's cost that is saved."""
        if self.cost is None or self.baseline_cost is None:
            return None
        return 1 - self.cost / self.baseline_cost if self.baseline_cost else 0


@dataclass
class Compared:
    """The rows of one program or kernel, and what is shown beside them."""

    rows: list[Row]
    source: str = ""
    usages: dict[str, str] = field(default_factory=dict)
    """By setting, the use of the target's resources in words."""
    blocks: dict[str, list[BlockPair]] = field(default_factory=dict)
    """By setting, a kernel's assembly."""

    @property
    def name(self) -> str:
        return self.rows[0].name

    def usage_of(self, row: Row) -> str:
        return self.usages.get(row.setting, "")


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
