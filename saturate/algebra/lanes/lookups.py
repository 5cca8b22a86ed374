"""Words that hold a small table's entry in each lane: by a multiply, a permute, or a float's exponent."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from saturate.algebra.words import masked, packed, repeated, shifted
from saturate.ir.expr import Expr
from saturate.ir.numerics import Array
from saturate.ir.signless import build
from saturate.ir.types import f16, u32

type Has = Callable[[str], bool]
type Gather = Callable[[Sequence[int]], Expr]
"""The word with each lane's field at that place in the lane, and zeros around it."""

MOST_MULTIPLIER = 1 << 24


def _flips(table: Array) -> Iterator[tuple[int, Array]]:
    """The table as it is, and with its index's top bit inverted, which puts signed fields in order."""
    for flip in dict.fromkeys([0, len(table) // 2 * (len(table) > 2)]):
        yield flip, table[np.arange(len(table)) ^ flip]


def _xored(word: Expr, bits: int) -> Expr:
    return build("xor", u32, word, bits) if bits else word


def looked_up(table: Array, indices: Expr, width: int, has: Has) -> Iterator[Expr]:
    """Each lane of `indices` has its index in its low bits, and anything above them."""
    clean = masked(indices, repeated(len(table) - 1, width))
    for (flip, values), sign in product(_flips(table), (0, 1 << (width - 1))):
        steps = np.diff((values ^ sign).astype(int))
        if (steps == steps[0]).all():  # every result fits its lane, so what the lanes borrow they give back
            word, slope, start = (
                _xored(clean, repeated(flip, width)),
                int(steps[0]),
                repeated(int(values[0]) ^ sign, width),
            )
            word = (
                shifted(word, abs(slope).bit_length() - 1)
                if abs(slope).bit_count() == 1
                else build("mul", u32, word, abs(slope))
            )
            word = (
                build("sub", u32, start, word)
                if slope < 0
                else build("add", u32, word, start)
                if start
                else word
            )
            yield _xored(word, repeated(sign, width))
            break
    if width == 8 and len(table) <= 16 and has("permute"):
        yield _permuted(table, indices)


def _permuted(table: Array, indices: Expr) -> Expr:
    if len(table) <= 8:
        return _picked(table, masked(indices, repeated(len(table) - 1)))
    difference, *others = set((table[:8] ^ table[8:]).tolist())
    if not others and difference.bit_count() == 1:  # as for a sign
        bit = masked(shifted(indices, difference.bit_length() - 4), repeated(difference))
        return build(
            "xor" if (table[:8] & difference).any() else "or", u32, bit, _permuted(table[:8], indices)
        )
    # The other half's selectors give signs, 0 or 0xFF, which the entries make up for. No sign needs itself.
    halves = table.reshape(2, 8).astype(np.uint8)
    for _ in range(4):
        strays = np.hstack([(halves[::-1, 1::2] >> 7) * 0xFF, [[0, 0xFF, 0xFF, 0xFF]] * 2])
        halves = (table.reshape(2, 8) ^ strays).astype(np.uint8)
    clean = masked(indices, repeated(15))
    return build("xor", u32, _picked(halves[0], clean), _picked(halves[1], _xored(clean, repeated(8))))


def _picked(table: Array, selectors: Expr) -> Expr:
    entries = int.from_bytes(table.astype(np.uint8).tobytes(), "little")
    return build("permute", u32, entries >> 32, entries, selectors)


def scaled_byte(table: Array, field: Expr, start: int) -> tuple[Expr, int] | None:
    """A product in which one byte is the table's entry, and which byte. `field` is in place, from `start` on.

    That is how 5 bits of colour become 8.
    """
    indices, entries = np.arange(len(table)), table.astype(int)
    for byte in (1, 2, 3):
        if (spare := 8 * byte - start) >= 0 and entries[-1] > entries[0]:
            slope = ((entries[-1] - entries[0]) << spare) // indices[-1]
            factors = slope + np.arange(-32, 33)[:, None] * max(((1 << spare) // len(table)) >> 4, 1)
            rests = (entries << spare) - factors * indices
            least, most = rests.max(axis=1), rests.min(axis=1) + (1 << spare) - 1
            fits = (least <= most) & (most >= 0) & (factors[:, 0] > 0) & (factors[:, 0] < MOST_MULTIPLIER)
            for k in sorted(np.flatnonzero(fits), key=lambda k: least[k] > 0)[:1]:
                product_ = build("mul", u32, field, int(factors[k, 0]))
                return build("add", u32, product_, int(least[k]) << start) if least[k] > 0 else product_, byte
    return None


def _both(halves: Sequence[int]) -> int:
    return halves[0] | halves[1] << 16


def _line(table: Array, place: int) -> tuple[int, int, int, int] | None:
    """A flip, a float, a factor and an addend: `fma(float | (index ^ flip) << place, factor, addend)`."""
    for flip, entries in _flips(table):
        values = entries.astype(np.uint16).view(np.float16).astype(float)
        slope = values[1] - values[0]
        if (
            not abs(slope) >= f16.format.tiny
            or not np.isfinite(values).all()
            or len(table) << place > 1 << f16.format.mantissa_bits
        ):
            continue
        # Where the float's last place is worth 2**-place steps, an add alone is enough.
        first = math.ldexp(
            abs(slope) if math.frexp(abs(slope))[0] == 0.5 else 1, f16.format.mantissa_bits - place
        )
        factor = slope * (1 << (f16.format.mantissa_bits - place)) / first
        base, scale, addend = (f16.encode(x) for x in (first, factor, values[0] - first * factor))
        floats = (base | np.arange(len(table)) << place).astype(np.uint16).view(np.float16).astype(float)
        if np.array_equal(
            (floats * f16.decode(scale) + f16.decode(addend)).astype(np.float16).view(np.uint16), entries
        ):
            return flip << place, base, scale, addend
    return None


def as_subnormal(table: Array) -> tuple[int, float, float] | None:
    """A flip, a slope and a start such that the table of f16 is `(index ^ flip) * slope + start`."""
    for flip, entries in _flips(table):
        values = entries.astype(np.uint16).view(np.float16).astype(float)
        slope, start = float(values[1] - values[0]), float(values[0])
        if slope and np.array_equal(
            (np.arange(len(table)) * slope + start).view(np.uint64), values.view(np.uint64)
        ):
            return flip, slope, start
    return None


def as_halves(tables: Sequence[Array], places: Sequence[int], gather: Gather, has: Has) -> Iterator[Expr]:
    """Two f16 from two fields. `places` are where in their lanes those are to be had most cheaply."""
    is_native = has("packed_add_f16")
    with np.errstate(all="ignore"):
        lines = [_line(table, place) for table, place in zip(tables, places, strict=True)]
        small = _small_float(tables[0]) if np.array_equal(tables[0], tables[1]) else None
    if lines[0] and lines[1]:
        flips, bases, scales, addends = map(_both, zip(lines[0], lines[1], strict=True))
        floats = build("xor" if flips else "or", u32, gather(places), bases | flips)
        if scales == repeated(f16.encode(1), 16):
            yield packed("add_f16", floats, addends, is_native=is_native)
        else:
            yield packed("fma_f16", floats, scales, addends, is_native=is_native)
    elif small:
        yield from _from_small_floats(tables[0], gather, *small, is_native)


def _small_float(table: Array) -> tuple[int, int, bool] | None:
    """If the index is itself a float: how far up its magnitude goes, the factor that mends the bias, and
    whether its last magnitude stands for one other value, as for a NaN."""
    half = len(table) // 2
    for place in range(16 - half.bit_length() + 1) if half > 1 else ():
        magnitudes = np.arange(half) << place
        floats = np.append(magnitudes, magnitudes | 0x8000).astype(np.uint16).view(np.float16)
        scale = table[1:2].astype(np.uint16).view(np.float16) / floats[1]
        wrong = np.flatnonzero((floats * scale).view(np.uint16) != table).tolist()
        has_exception = wrong == [half - 1, 2 * half - 1] and table[half - 1] == table[-1]
        if np.isfinite(floats * scale).all() and (has_exception or not wrong):
            return place, int(scale.view(np.uint16)[0]), has_exception
    return None


def _from_small_floats(
    table: Array, gather: Gather, place: int, scale: int, has_exception: bool, is_native: bool
) -> Iterator[Expr]:
    top, sign = len(table).bit_length() - 2, repeated(0x8000, 16)
    low, high, magnitude = gather([0, 0]), gather([15 - top] * 2), repeated((1 << top) - 1, 16)
    ways = [build("or", u32, masked(shifted(low, 15 - top), sign), shifted(masked(low, magnitude), place))]
    if is_native:  # a signed shift leaves the sign where it is, and the mask clears its copies
        moved = packed("shr_i16", high, repeated(15 - top - place, 16))
        ways.append(build("and", u32, moved, magnitude << place | sign))
    # Only the last magnitude carries into the sign.
    carried = build("add", u32, build("and", u32, high, u32.mask ^ sign), repeated(1 << (15 - top), 16))
    is_last = packed("shr_i16", carried, repeated(15, 16), is_native=is_native)
    exception = build("and", u32, is_last, repeated(int(table[-1]), 16))
    for floats in ways:
        result = packed("mul_f16", floats, repeated(scale, 16), is_native=is_native)
        others = build("and", u32, build("not", u32, is_last), result)
        yield build("or", u32, exception, others) if has_exception else result
