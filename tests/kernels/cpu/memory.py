"""Buffers, LDS and private memory in one flat address space, with a record of every access."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .values import LDS, PRIVATE, UndefinedBehaviour, Value, integer

APERTURES = {LDS: 1 << 46, PRIVATE: 1 << 47}  # where the 32-bit address spaces lie in the flat one


class Region(NamedTuple):
    low: int  # from here to `high`, a pointer is in bounds
    high: int
    address: int  # of the bytes that may be accessed
    size: int
    position: int  # in the array of all bytes
    group_stride: int
    row_stride: int


class Memory:
    """Add every region, then `seal`. `group_of_row` gives each work-item's workgroup, counted from 0."""

    def __init__(self, group_of_row):
        self.group_of_row = group_of_row
        self.barriers_passed = np.zeros(group_of_row[-1] + 1, np.int64)
        self.regions, self.contents, self.counts = [], [], Counter()
        self.has_race = False

    def add(self, contents, space=1, window=0):
        """Places bytes, with a copy for each workgroup in LDS or work-item in private memory.

        They may be a window into a far larger buffer, whose pointer is `window` bytes before them.
        """
        number, size = self.counts[space if space in APERTURES else 1], len(contents)
        self.counts[space if space in APERTURES else 1] += 1
        # A global buffer crosses a multiple of 2^32 early on, which an address in 32 bits gets wrong.
        address = APERTURES[space] + (number << 20) if space in APERTURES else (number + 1 << 38) - 512
        copies = {LDS: len(self.barriers_passed), PRIVATE: len(self.group_of_row)}.get(space, 1)
        position = sum(map(len, self.contents))
        bounds = min(address, address - window), max(address + size, address - window)
        strides = size * (space == LDS), size * (space == PRIVATE)
        self.regions.append(Region(*bounds, address, size, position, *strides))
        self.contents.append(np.tile(contents, copies) if copies > 1 else contents)
        return self.regions[-1]

    def seal(self):
        self.table = Region(*np.array(sorted(self.regions)).T)
        self.bytes = np.concatenate(self.contents)
        self.poison, self.read, self.written = np.zeros((3, len(self.bytes)), bool)
        self.last_reader, self.last_writer = np.zeros((2, len(self.bytes)), np.int64)

    def region_numbers(self, addresses):
        return np.maximum(np.searchsorted(self.table.low, addresses, "right") - 1, 0)

    def share_a_region(self, first, second):
        """Whether both addresses are in one region or just past its end."""
        numbers = self.region_numbers(first)
        start, end = self.table.low[numbers], self.table.high[numbers]
        return (start <= first) & (first <= end) & (start <= second) & (second <= end)

    def positions(self, rows, addresses, size):
        table, numbers = self.table, self.region_numbers(addresses)
        offsets = addresses - table.address[numbers]
        outside = (offsets < 0) | (offsets > table.size[numbers] - size)
        if outside.any():
            raise UndefinedBehaviour(f"an access at {addresses[outside][0]:#x}, outside every buffer")
        copies = self.group_of_row[rows] * table.group_stride[numbers] + rows * table.row_stride[numbers]
        return (table.position[numbers] + copies + offsets)[:, None] + np.arange(size)

    def stamps(self, rows):
        """Who makes an access, and after how many barriers. 0 stands for nobody."""
        return ((self.barriers_passed[self.group_of_row[rows]] + 1) << 32 | rows)[:, None]

    def look_for_race(self, earlier, now, matters=True):
        if self.has_race or not earlier.any():
            return
        rows, earlier_rows = now & 0xFFFFFFFF, earlier & 0xFFFFFFFF
        is_ordered = (self.group_of_row[rows] == self.group_of_row[earlier_rows]) & (
            earlier >> 32 < now >> 32
        )
        self.has_race = bool(((earlier != 0) & (rows != earlier_rows) & ~is_ordered & matters).any())

    def load(self, rows, addresses, size, is_atomic=False):
        """Bytes for every work-item, which are 0 for those not in `rows`."""
        positions = self.positions(rows, addresses[rows], size)
        self.read[positions] = True
        if not is_atomic:
            stamps = self.stamps(rows)
            self.look_for_race(self.last_writer[positions], stamps)
            self.last_reader[positions] = stamps
        shape = len(addresses), size
        result = Value(integer(8, size), np.zeros(shape, np.uint64), np.zeros(shape, bool))
        result.bits[rows], result.poison[rows] = self.bytes[positions], self.poison[positions]
        return result

    def store(self, rows, addresses, value, is_atomic=False):
        positions, new = self.positions(rows, addresses[rows], value.type.count), value.bits[rows]
        changes = self.bytes[positions] != new
        self.bytes[positions], self.poison[positions], self.written[positions] = new, value.poison[rows], True
        if not is_atomic:
            # Several work-items may write the same value, as Triton's do.
            stamps = self.stamps(rows)
            self.has_race |= bool((self.bytes[positions] != new).any())
            self.look_for_race(self.last_writer[positions], stamps, changes)
            self.look_for_race(self.last_reader[positions], stamps)
            self.last_writer[positions] = stamps
