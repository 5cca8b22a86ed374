"""Intrinsics that pass values between the lanes of a wave."""

import numpy as np

from .values import I32, Unsupported, Value, choose, make


class Waves:
    """The rows of a value, as waves of `size` lanes of which only the `active` ones run."""

    def __init__(self, size, active):
        self.size, self.active = size, active
        self.rows = np.arange(len(active))[:, None]
        self.lane = self.rows % size

    def fetch(self, value, lane, otherwise, exists=True):
        """`value` in that lane of the same wave, or `otherwise` if the lane does not run."""
        row = (self.rows - self.lane + lane % self.size)[:, 0]
        fetched = Value(value.type, value.bits[row], value.poison[row])
        return choose(self.active[row, None] & exists, fetched, otherwise)

    def readfirstlane(self, _, value):
        first = self.active.reshape(-1, self.size).argmax(axis=1).repeat(self.size)
        return self.fetch(value, first[:, None], value)

    def readlane(self, type_, value, lane):
        lane = self.readfirstlane(type_, lane)
        return self.fetch(value, lane.signed, value.poisoned(True)).poisoned(lane.poison)

    def ballot(self, type_, condition):
        votes = (condition.bits * self.active[:, None] << self.lane.astype(np.uint64)).reshape(-1, self.size)
        poison = (condition.poison[:, 0] & self.active).reshape(-1, self.size).any(axis=1)
        return make(type_, votes.sum(axis=1).repeat(self.size)[:, None], poison.repeat(self.size)[:, None])

    def count_below(self, mask, start, first_lane):
        below = (1 << np.clip(self.lane - first_lane, 0, 32)) - 1
        return make(I32, np.bitwise_count(mask.signed & below) + start.bits, mask.poison | start.poison)

    def mbcnt_lo(self, _, mask, start):
        return self.count_below(mask, start, 0)

    def mbcnt_hi(self, _, mask, start):
        return self.count_below(mask, start, 32)

    def wavefrontsize(self, type_):
        return make(type_, np.full_like(self.lane, self.size))

    def ds_bpermute(self, _, address, value):
        return self.fetch(value, address.signed >> 2, zero_like(value)).poisoned(address.poison)

    def ds_swizzle(self, _, value, pattern):
        pattern, lane = immediate(pattern), self.lane
        if pattern >= 0xC000:
            raise Unsupported("a swizzle that rotates or is for an FFT")
        if pattern & 0x8000:
            source = within_quad(lane, pattern)
        else:
            source = lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31
        return self.fetch(value, source, zero_like(value))

    def update_dpp(self, _, old, value, control, row_mask, bank_mask, zero_if_missing):
        source, exists = dpp_source(immediate(control), self.lane)
        moved = self.fetch(value, source, zero_like(old) if immediate(zero_if_missing) else old, exists)
        is_enabled = immediate(row_mask) >> self.lane // 16 & immediate(bank_mask) >> self.lane // 4 % 4 & 1
        return choose(is_enabled != 0, moved, old)

    def mov_dpp(self, type_, value, *controls):
        return self.update_dpp(type_, value.poisoned(True), value, *controls)

    def permlane16(self, type_, old, value, low, high, fetch_inactive, zero_if_missing, other_row=0):
        low, high = self.readfirstlane(type_, low), self.readfirstlane(type_, high)
        column = (high.bits << 32 | low.bits).view(np.int64) >> self.lane % 16 * 4 & 15
        missing = zero_like(old) if immediate(zero_if_missing) else old
        # The IR does not say what an idle lane's register holds.
        missing = missing.poisoned(bool(immediate(fetch_inactive)))
        return self.fetch(value, (self.lane & ~15 ^ other_row) | column, missing)

    def permlanex16(self, *operands):
        return self.permlane16(*operands, other_row=16)


def immediate(value):
    return int(value.bits[0, 0])


def zero_like(value):
    return make(value.type, np.zeros_like(value.bits))


def within_quad(lane, pattern):
    return lane & ~3 | pattern >> lane % 4 * 2 & 3


def dpp_source(control, lane):
    """The lane that each one reads, and whether there is one."""
    row, column, count = lane & ~15, lane & 15, control & 15
    if control < 0x100:
        return within_quad(lane, control), True
    by_kind = {
        0x100: (lane + count, column + count < 16),  # row_shl
        0x110: (lane - count, column >= count),  # row_shr
        0x120: (row | column - count & 15, True),  # row_ror
        0x150: (row | count, True),  # row_share
        0x160: (lane ^ count, True),  # row_xmask
    }
    by_control = {
        0x140: (lane ^ 15, True),  # row_mirror
        0x141: (lane ^ 7, True),  # row_half_mirror
        0x142: (row - 1, lane >= 16),  # row_bcast:15
        0x143: (np.full_like(lane, 31), lane >= 32),  # row_bcast:31
    }
    if found := by_control.get(control) or by_kind.get(control - count):
        return found
    raise Unsupported(f"DPP control {control:#x}")
