"""Merges neighbouring accesses. No other byte is touched, and no access passes one that it may depend on.

llc merges them too, but only after extraction, which then can't take the bytes straight from their word.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import (
    CONSTANT,
    GLOBAL,
    SHARED,
    Effect,
    Kernel,
    KernelValue,
    debug_attachment,
    numbers,
)
from saturate.ir.signless import build, convert
from saturate.ir.text.printer import counted
from saturate.ir.types import u16, u32
from saturate.passes.kernels.addressing import Offsets
from saturate.passes.kernels.steps import Claim, Edit, Log

SIZES = (16, 12, 8, 4, 2)


class _Member(NamedTuple):
    start: int
    """Its offset in bytes from what the addresses of its group share."""
    effect: Effect

    @property
    def end(self) -> int:
        return self.start + self.effect.data.size


def merged(kernel: Kernel, log: Log) -> Kernel:
    merging, offsets = _Merging(kernel), Offsets()
    for block in kernel.blocks.values():
        for group in _groups(kernel, block.effects, offsets):
            for run in _runs(group):
                merging.merge(run, group)
    if not merging.changed:
        return kernel
    log.append(Edit("merge", f"merged {counted(len(merging.changed), 'access')}", merging.claims))
    return kernel.with_effects(lambda _, effect: merging.changed.get(effect, [effect])).substituted(
        merging.images
    )


def _conflict(kernel: Kernel, access: Effect, later: Effect) -> bool:
    if later.is_pure or (later.is_access and kernel.are_apart(access.pointer, later.pointer)):
        return False
    return later.writes or access.writes


def _groups(kernel: Kernel, effects: tuple[Effect, ...], offsets: Offsets) -> Iterator[list[_Member]]:
    """Like accesses with no conflicting one among them, in program order."""
    groups = defaultdict[tuple[object, ...], list[_Member]](list)
    for effect in effects:
        key, sum_ = None, offsets.read_all(effect.pointer.parts[1]) if effect.is_access else None
        if (
            sum_
            and effect.pointer.space in (GLOBAL, SHARED, CONSTANT)
            and "!nontemporal" not in effect.text[0]
        ):
            key = (
                effect.kind,
                effect.pointer.parts[0].serial,
                sum_.terms,
                effect.guard is None or -effect.guard.serial,
            )
        for other in [k for k, x in groups.items() if k != key and _conflict(kernel, x[0].effect, effect)]:
            yield groups.pop(other)
        if key and sum_ and not any(leaf.range for leaf in effect.results):
            groups[key].append(_Member(sum_.constant, effect))
    yield from groups.values()


def _runs(group: list[_Member]) -> Iterator[list[_Member]]:
    """Accesses of less than a word, with their neighbours, that fill one larger access exactly."""
    members = sorted(group, key=lambda member: member.start)
    overlap = any(a.end > b.start for a, b in pairwise(members))
    while members and not (overlap and members[0].effect.kind == "store"):
        run, best = members[:1], 1
        for member in members[1:]:
            start, bits = member.start - run[0].start, member.effect.data.parts[0].type.bits
            if member.start != run[-1].end or start % (bits // 8) or start >= SIZES[0]:
                break
            run.append(member)
            best = len(run) if member.end - run[0].start in SIZES else best
        run, members = members[:best], members[best:]
        widths = {part.type.bits for member in run for part in member.effect.data.parts}
        if best > 1 and min(widths) < 32 and max(widths) <= 32:
            yield run


class _Merging:
    def __init__(self, kernel: Kernel) -> None:
        self._names = kernel.names
        self.changed: dict[Effect, list[Effect]] = {}
        self.images: dict[Expr, Expr] = {}
        self.claims: list[Claim] = []

    def merge(self, run: list[_Member], group: list[_Member]) -> None:
        """A load stands where its first member did, and a store where its last did."""
        start, is_load = run[0].start, run[0].effect.kind == "load"
        kept = [x for x in group if x.effect in {member.effect for member in run}][0 if is_load else -1]
        base, own = kept.effect.pointer.parts
        offset = build("add", own.type, own, start - kept.start)
        type_, count = (u32, (run[-1].end - start) // 4) if run[-1].end - start > 2 else (u16, 1)
        words = [self._names.leaf("load", type_) for _ in range(count)] if is_load else []
        pieces = defaultdict[int, list[Expr]](list)
        for member in run:
            self.claims.append(
                Claim(member.effect.pointer.parts[1], build("add", own.type, offset, member.start - start))
            )
            self.changed[member.effect] = []
            for k, part in enumerate(member.effect.data.parts):
                word, shift = divmod((member.start - start) * 8 + k * part.type.bits, 32)
                if is_load:
                    self.images[part] = _field(convert(words[word], type_, u32), shift, part)
                else:
                    bits = convert(part, part.type.signless, part.type.unsigned, "bitcast")
                    pieces[word].append(build("shl", u32, convert(bits, part.type.unsigned, u32), shift))
        words += [
            convert(reduce(lambda a, b: build("or", u32, a, b), x), u32, type_) for x in pieces.values()
        ]
        pointer, location = KernelValue(kept.effect.pointer.type, (base, offset)), kept.effect.location
        self.changed[kept.effect] = [
            replace(
                kept.effect,
                result=numbers(*words) if is_load else None,
                operands=(pointer,) if is_load else (numbers(*words), pointer),
                alignment=run[0].effect.alignment,
                text=(debug_attachment(location),),
            )
        ]


def _field(word: Expr, shift: int, like: Expr) -> Expr:
    bits = convert(build("shr", u32, word, shift) if shift else word, u32, like.type.unsigned)
    return convert(bits, like.type.unsigned, like.type.signless, "bitcast")
