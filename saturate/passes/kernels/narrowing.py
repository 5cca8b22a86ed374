"""Keeps a copy of a kernel for small sizes, behind one test that a whole workgroup passes or fails."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from itertools import groupby

from saturate.formats.llvm.kernels.writing import FALLBACK
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Block, Effect, Exit, Kernel, jump, rebuilt, view
from saturate.ir.signless import build, convert
from saturate.ir.types import u32, u64
from saturate.passes.kernels.steps import Log, Step, in_range_of

type Widths = Mapping[Expr, int]
"""By uniform value, the bits that it must fit."""


def _passes(widths: Widths) -> Expr:
    """Values of one width are joined by `or`, and then all that must be zero is."""
    excess = []
    for bits, group in groupby(sorted(widths, key=widths.__getitem__), widths.__getitem__):
        values = list(group)
        words = [x for x in values if x.type.bits == 32]
        if longs := [x for x in values if x.type.bits == 64]:
            both = reduce(lambda a, b: build("or", u64, a, b), longs)
            words.append(convert(both, u64, u32))
            excess.append(convert(build("shr", u64, both, 32), u64, u32))
        excess.append(build("shr", u32, reduce(lambda a, b: build("or", u32, a, b), words), bits))
    return build("eq", u32, reduce(lambda a, b: build("or", u32, a, b), excess), 0)


def _needed_by(kernel: Kernel, values: list[Expr]) -> list[Effect]:
    """The effects that these values come from, in order."""
    needed, found = set(postorder(values)), []
    for _, effect in reversed(list(kernel.effects())):
        if not needed.isdisjoint(effect.results) or (effect.is_pure and not effect.operands):
            found.append(effect)
            needed.update(postorder(effect.uses, needed))
    return found[::-1]


def narrowed(kernel: Kernel, widths: Widths, fallback: str | None, log: Log) -> Kernel:
    """With no `fallback` there is no test either: the sizes are taken as promised."""
    names, entry, first = kernel.names, kernel.entry, _needed_by(kernel, list(widths))
    leaves = {value: names.leaf(value.type, (0, (1 << bits) - 1)) for value, bits in widths.items()}
    kernel = kernel.with_effects(lambda _, effect: [] if effect in first else [effect])
    blocks = dict(kernel.mapped(rebuilt(kernel.roots, dict(leaves))).blocks)
    views = [replace(view(leaf, value), name="hidden") for value, leaf in leaves.items()]
    blocks[entry] = replace(blocks[entry], effects=(*views, *blocks[entry].effects))
    notes, exit_ = kernel.substituted(leaves).notes, jump(entry)
    if fallback is not None:
        other, test = names.new(FALLBACK), _passes(widths)
        blocks[other] = Block(
            (), (Effect("other", None, (), FALLBACK, (fallback,), writes=True),), jump(entry)
        )
        exit_ = Exit("br", (entry, other), test)
        log.append(Step("narrow", "", [in_range_of(leaf, value, [test]) for value, leaf in leaves.items()]))
    return replace(kernel, blocks={names.new("test"): Block((), tuple(first), exit_), **blocks}, notes=notes)
