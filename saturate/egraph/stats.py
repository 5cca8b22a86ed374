"""How an e-graph grew."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

type StopReason = Literal["saturated", "iteration_limit", "node_limit", "time_limit"]


class Iteration(NamedTuple):
    """The e-graph after one iteration; the first entry is the e-graph before any."""

    nodes: int
    classes: int
    matches: int
    seconds: float


@dataclass
class Stats:
    """How the e-graph grew, and which rules grew it."""

    stop_reason: StopReason = "iteration_limit"
    iterations: list[Iteration] = field(default_factory=list)
    matches: Counter[str] = field(default_factory=Counter)
    """By rule: how often its left side matched."""
    applications: Counter[str] = field(default_factory=Counter)
    """By rule: how often it changed the program or the e-graph."""
    nodes_added: Counter[str] = field(default_factory=Counter)
    bans: Counter[str] = field(default_factory=Counter)
    """By rule: how often it was held back for matching too much."""

    def __str__(self) -> str:
        lines = [f"{'iteration':>9} {'nodes':>8} {'classes':>8} {'matches':>8} {'seconds':>8}"]
        for k, row in enumerate(self.iterations):
            lines.append(f"{k:>9} {row.nodes:>8} {row.classes:>8} {row.matches:>8} {row.seconds:>8.3f}")
        lines += [
            f"stopped: {self.stop_reason}",
            "",
            f"{'matches':>9} {'applied':>8} {'nodes':>8} {'bans':>8}  rule",
        ]
        for name in sorted(self.applications, key=lambda name: (-self.nodes_added[name], name)):
            counts = self.matches[name], self.applications[name], self.nodes_added[name], self.bans[name]
            lines.append("{:>9} {:>8} {:>8} {:>8}  ".format(*counts) + name)
        return "\n".join(lines)

    __repr__ = __str__
