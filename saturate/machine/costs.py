"""The one cost model: what an instruction costs where a value is computed."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from saturate.ir.types import DType
from saturate.machine.targets.model import Bank, Definition
from saturate.machine.targets.target import Target

type Usage = tuple[float, ...]
"""The use of each of a target's resources. A program costs as much as its busiest one."""


@dataclass(frozen=True, eq=False)
class CostModel:
    """A target's costs, and what is known of the e-classes of one program.

    In a straight-line program every value is computed once and may differ between lanes: the defaults.
    """

    target: Target
    frequencies: Mapping[int, float] = field(default_factory=dict)
    """By class, how often it is computed, if that is not once."""
    uniform: Container[int] = ()
    """The classes that are the same in all lanes. An input among them arrives in a scalar register."""
    ready: Mapping[int, int] = field(default_factory=dict)
    """By class, the first place in the skeleton at which it can be computed. No operand may come later."""
    move: Usage | None = None
    """The cost of a copy from a scalar to a vector register, if that is not free."""
    is_scalar_forced: bool = False
    """Whether uniform integer arithmetic runs in the scalar unit whatever is chosen, as it does after llc."""

    def usage(self, definition: Definition, eclass: int) -> Usage:
        return self._weighted(self.target.cost_of(definition).usage, eclass)

    def moving(self, eclass: int) -> Usage:
        return self._weighted(self.move or (0,) * len(self.target.machine.resources), eclass)

    def reading(self, eclass: int) -> Usage:
        """The cost of a copy from a vector to a scalar register."""
        return self._weighted((1,) * len(self.target.machine.resources), eclass)

    def _weighted(self, usage: Usage, eclass: int) -> Usage:
        frequency = self.frequencies.get(eclass)
        return usage if frequency is None else tuple([frequency * use for use in usage])

    def bank_of(self, definition: Definition) -> Bank:
        """Where an instruction leaves its result."""
        return Bank.SCALAR if definition.is_scalar else self.per_lane_bank(definition.type)

    def per_lane_bank(self, type_: DType) -> Bank:
        return Bank.MASK if self.target.machine.in_mask(type_) else Bank.VECTOR
