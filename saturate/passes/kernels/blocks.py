"""Sets a kernel's assembly before and after side by side, by the blocks of its LLVM IR."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from saturate.formats.llvm.kernels.writing import FALLBACK
from saturate.machine.assembly import PricedBlock


class BlockPair(NamedTuple):
    name: str
    """The label of a block of the input, or `FALLBACK` for the copy of the input that `narrow` keeps."""
    before: list[PricedBlock]
    after: list[PricedBlock]


def slots_of(blocks: Sequence[PricedBlock]) -> float:
    return round(sum(block.slots * block.runs for block in blocks), 1)


def paired_blocks(before: Sequence[PricedBlock], after: Sequence[PricedBlock]) -> list[BlockPair]:
    """A pair for each block that both versions have.

    Any other block joins the nearest such block that dominates it. So a branch that was flattened away stands
    beside the code that replaced it, and a loop beside all copies of that loop.
    """
    shared = ({x.origin for x in before} & {x.origin for x in after}) - {""}
    entry = before[0].origin or "entry"
    old, new = (_grouped(blocks, shared | {FALLBACK}, entry) for blocks in (before, after))
    return [BlockPair(name, old[name], new[name]) for name in [*(old | new)]]


def _grouped(
    blocks: Sequence[PricedBlock], names: Container[str], entry: str
) -> defaultdict[str, list[PricedBlock]]:
    by_label, groups = {block.label: block for block in blocks}, defaultdict[str, list[PricedBlock]](list)
    for block in blocks:
        leader = block
        while leader.origin not in names and leader.dominator:
            leader = by_label[leader.dominator]
        groups[leader.origin if leader.origin in names else entry].append(block)
    return groups
