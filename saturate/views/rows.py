"""The rows of a comparison."""

from typing import NamedTuple


class Row(NamedTuple):
    """One program on one target. The figures are those of a `Result`, and None if there is an `error`."""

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
