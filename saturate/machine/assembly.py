"""Prices the assembly that LLVM prints for a kernel: each block's issue slots, by how often it runs."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from saturate.ir.kernel.flow import Flow
from saturate.machine.targets.target import Target

SLOW_PATH = 48
"""A division of more slots, in an arm that LLVM has added, is the rare long way of a 64-bit division."""
_BLOCK = re.compile(r"(?:(\.LBB\w+):|; (%bb\.\d+):)\s*(?:; (%\S+))?")
_ENTRY = re.compile(r"^(; %bb\.0|\.LBB\d+_0):", re.MULTILINE)
"""It has a label where arguments are preloaded: the code before it is only for older firmware."""
_ENCODING = re.compile(r"(_e32|_e64|_dpp|_sdwa)+$")

type Weight = Callable[[str], tuple[float, float] | None]
"""For a label of the IR, the share of waves that get there and the trips of the loops around it."""


class Price(NamedTuple):
    """What a kernel costs. It is counted in LLVM's assembly, and not measured on a GPU."""

    slots: float
    """Issue slots that a wave executes."""
    registers: int
    """Vector registers."""
    occupancy: int
    """Waves that a SIMD can hold."""


class AssemblyLine(NamedTuple):
    text: str
    remark: str
    """LLVM's, on the source line that the instruction came from."""
    slots: float


class PricedBlock(NamedTuple):
    """A basic block of the assembly."""

    label: str
    origin: str
    """The block of the input's IR whose work it does; empty for one that LLVM has added."""
    dominator: str
    """The label of its immediate dominator; empty for the entry."""
    lines: list[AssemblyLine]
    slots: float
    runs: float
    """How often a wave runs it."""


@dataclass
class _Block:
    name: str = ""
    """That of the IR block which it came from."""
    lines: list[AssemblyLine] = field(default_factory=list)
    slots: float = 0
    divides: bool = False
    targets: list[str] = field(default_factory=list)
    falls_through: bool = True


def _pricer(target: Target) -> Callable[[str], float]:
    @cache
    def price(mnemonic: str) -> float:
        plain = _ENCODING.sub("", mnemonic)
        return next(
            (cost.usage[0] for pattern, cost in target.prices.items() if re.fullmatch(pattern, plain)), 1
        )

    return price


class Assembly:
    """That of a module's only kernel."""

    def __init__(self, text: str, target: Target) -> None:
        end = text.index(".amdhsa_kernel") if ".amdhsa_kernel" in text else text.rindex(".Lfunc_end")
        *_, start = _ENTRY.finditer(text, 0, end)
        self.text = text[start.start() : end]
        self._blocks = _blocks(self.text, target.derived(_pricer))
        self._flow = Flow({label: block.targets for label, block in self._blocks.items()})

        def figure(name: str) -> int:
            """LLVM gives none if the kernel calls what is not defined."""
            found = re.search(rf"^; {name}: (\d+)$", text[end:], re.MULTILINE)
            return int(found[1]) if found else 0

        machine = target.machine
        self.registers, self.scratch = figure("TotalNumVgprs") or figure("NumVgprs"), figure("ScratchSize")
        taken = math.ceil(max(self.registers, 1) / machine.register_granule) * machine.register_granule
        self.room = min(machine.most_waves, machine.register_file // taken)
        """The waves that its registers allow. Shared memory or a small workgroup may allow fewer."""
        self.occupancy = figure("Occupancy") or self.room

    def price(self, weight: Weight) -> Price:
        slots = sum(self._blocks[label].slots * runs for label, runs in self._runs(weight).items())
        return Price(round(slots, 1), self.registers, self.occupancy)

    def blocks(self, weight: Weight, origins: Mapping[str, str]) -> list[PricedBlock]:
        """In the order of the text. `origins` are by the labels that `weight` takes."""
        runs, parents = self._runs(weight), self._flow.parents
        return [
            PricedBlock(
                label, origins.get(x.name, ""), parents.get(label, ""), x.lines, x.slots, runs.get(label, 0)
            )
            for label, x in self._blocks.items()
        ]

    def _runs(self, weight: Weight) -> dict[str, float]:
        flow, blocks, chances, runs = self._flow, self._blocks, dict[str, float](), dict[str, float]()
        known = {label: found for label in flow.order if (found := weight(blocks[label].name))}
        for label in flow.order:
            above = flow.parents.get(label)
            if above is None or (blocks[above].targets == [label] and flow.predecessors[label] == [above]):
                chances[label] = chances.get(above or "", 1)
            elif label in known:
                chances[label] = known[label][0]
            else:
                is_rare = (
                    flow.predecessors[label] == [above]
                    and blocks[label].divides
                    and blocks[label].slots > SLOW_PATH
                )
                chances[label] = 0 if is_rare else chances[above]
            loop = flow.innermost.get(label)
            repeats = min((known[x][1] for x in loop.blocks if x in known), default=0) if loop else 1
            runs[label] = chances[label] * repeats
        return runs


def _blocks(text: str, price: Callable[[str], float]) -> dict[str, _Block]:
    blocks, block, place = dict[str, _Block](), _Block(), ""
    for line in text.splitlines():
        code, _, remark = line.partition(";")
        if start := _BLOCK.match(line):
            label = start[1] or start[2]
            block.targets += [label] * block.falls_through
            block = blocks[label] = _Block(start[3] or "")
        elif (words := code.split())[:1] == [".loc"]:
            place = remark.strip()
        elif words and words[0][0].isalpha():
            block.lines.append(AssemblyLine(" ".join(words), place, price(words[0])))
            block.slots += block.lines[-1].slots
            block.divides |= "_rcp_" in words[0]
            if words[0].startswith(("s_branch", "s_cbranch")):
                block.targets.append(words[1])
            if words[0] in ("s_branch", "s_endpgm"):
                block.falls_through = False
    return blocks
