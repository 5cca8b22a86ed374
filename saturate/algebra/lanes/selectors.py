"""Bits that a run-time value picks: by selects on it, or by shifts whose amount it decides.

With that value fixed, the word only moves bits about, and provenance says from where. Over all its values
those origins may be one permute whose selectors are computed, or one field at a computed place.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from saturate.algebra.lanes.fields import Dependences, Field
from saturate.algebra.provenance import ONE, ZERO, BitProvenance, Origins
from saturate.algebra.shifts import plain_sum
from saturate.algebra.words import masked, shifted
from saturate.ir.derived import FULL_BYTE, ZERO_BYTE
from saturate.ir.expr import AllBut, Expr, postorder, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.signless import build, number
from saturate.ir.types import u32

MOST_INDEX_BITS, DEPTH = 3, 10


class Cases(NamedTuple):
    chooser: Expr
    """A small number, as a word."""
    origins: dict[int, Origins]
    """For each value that it can have."""


def _controls(root: Expr, steered: set[Expr], depth: int = DEPTH) -> dict[Expr, None]:
    """The conditions and varying amounts that move the root's bits. `steered` gets what is above them."""
    name, args = root.op.name, root.args
    if not depth or not args or root.type.signless is not u32:
        return {}
    if name == "select":
        own, below = args[:1], args[1:]
    elif name in ("shl", "shr"):
        own, below = args[1:] if args[1].bits is None else (), args[:1]
    else:
        own, below = (), args if name in ("and", "or", "permute") else ()
    found = dict.fromkeys([*own, *(x for arg in below for x in _controls(arg, steered, depth - 1))])
    steered.update([root] if found else [])
    return found


def cases_of(word: Expr, dependences: Dependences, provenance: BitProvenance) -> Cases | None:
    steered = set[Expr]()
    controls = list(_controls(word, steered))
    if not controls or not (found := dependences.table_of_all(controls, MOST_INDEX_BITS)):
        return None
    field, columns = found
    index, origins = _index(field), dict[int, Origins]()
    facts = bits_known(index)
    for value in (x for x in range(1 << field.width) if facts.admits(x, 32)):
        done = {x: number(int(column[value]), x.type) for x, column in zip(controls, columns, strict=True)}
        for node in postorder([word], AllBut(steered - done.keys())):
            args = [done.get(arg, arg) for arg in node.args]
            is_settled = node.op.name == "select" and args[0].bits is not None
            done[node] = args[2 - (args[0].bits or 0)] if is_settled else with_args(node, args)
        origins[value] = provenance.origins(done.get(word, word))
    return Cases(index, origins) if len(origins) > 1 else None


def _index(field: Field) -> Expr:
    return masked(shifted(field.word, -field.start), (1 << field.width) - 1)


def _line(index: Expr, values: dict[int, int]) -> Expr | None:
    """The values as a multiple of the index plus a constant."""
    (first, start), (second, after), *_ = values.items()
    slope = (after - start) // (second - first)
    if any(value != start + slope * (k - first) for k, value in values.items()):
        return None
    return plain_sum([(index, slope)] * bool(slope), (start - slope * first) & u32.mask)


def source_numbers(all_cases: Sequence[Cases]) -> list[int]:
    every = (bit for cases in all_cases for bits in cases.origins.values() for bit in bits)
    return list(dict.fromkeys(bit // 32 for bit in every if bit >= 0))


def selectors(cases: Cases, sources: Sequence[int], count: int = 4) -> Expr | None:
    """For a permute of those one or two sources, the first lowest, that gives the low `count` bytes."""
    known: dict[Origins, int] = {(ZERO,) * 8: ZERO_BYTE, (ONE,) * 8: FULL_BYTE}
    for k in range(4 * len(sources)):
        start = 32 * sources[k // 4] + 8 * (k % 4)
        known[tuple(range(start, start + 8))] = k
    picks = {k: [known.get(x[8 * j : 8 * j + 8]) for j in range(count)] for k, x in cases.origins.items()}
    if len(sources) > 2 or any(None in each for each in picks.values()):
        return None
    return _line(
        cases.chooser, {k: sum((x or 0) << (8 * j) for j, x in enumerate(row)) for k, row in picks.items()}
    )


def shapes(cases: Cases, source: Callable[[int], Expr], has_permute: bool) -> Iterator[Expr]:
    numbers = source_numbers([cases])
    if has_permute and numbers and (chosen := selectors(cases, numbers)) is not None:
        yield build("permute", u32, source(numbers[-1]), source(numbers[0]), chosen)
    # One source that is shifted down by a varying amount, under a fixed mask.
    masks = {tuple(bit if bit < 0 else 0 for bit in bits) for bits in cases.origins.values()}
    distances = {k: {bit % 32 - j for j, bit in enumerate(x) if bit >= 0} for k, x in cases.origins.items()}
    if len(numbers) == len(masks) == 1 and ONE not in (mask := masks.pop()):
        amounts = {k: min(each) for k, each in distances.items() if len(each) == 1 and min(each) >= 0}
        if len(amounts) == len(distances) and (amount := _line(cases.chooser, amounts)) is not None:
            kept = sum(1 << j for j, bit in enumerate(mask) if bit != ZERO)
            yield masked(build("shr", u32, source(numbers[0]), amount), kept)
