"""Keeps a copy of a kernel for small sizes, behind one test that a whole workgroup passes or fails."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from itertools import groupby

from saturate.formats.llvm.kernels.writing import FALLBACK
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Block, Effect, Exit, Kernel, is_handle, jump, view
from saturate.ir.signless import build, convert
from saturate.ir.text.printer import describe
from saturate.ir.types import u32, u64
from saturate.passes.kernels.steps import Edit, Log, in_range_of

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


def before_the_test(kernel: Kernel, values: list[Expr]) -> list[Effect]:
    """The effects that these values come from, and the pure ones that need only arguments, in order."""
    needed, found = set(postorder(values)), set[Effect]()
    for _, effect in reversed(list(kernel.effects())):
        if not needed.isdisjoint(effect.results):
            found.add(effect)
            needed.update(postorder(effect.uses, needed))
    bases = {x for value in kernel.arguments.values() for x in value.parts if is_handle(x)}
    for _, effect in kernel.effects():
        is_early = all(x in bases or not (x.args or x in kernel.homes) for x in effect.uses)
        if is_early and (effect.is_pure or effect.kind == "view") and not effect.is_access:
            found.add(effect)
            bases.update(x for x in effect.results if is_handle(x) or effect.lanes == "same")
    return [effect for _, effect in kernel.effects() if effect in found]


def narrowed(kernel: Kernel, widths: Widths, fallback: str, log: Log) -> Kernel:
    names, entry, first = kernel.names, kernel.entry, before_the_test(kernel, list(widths))
    leaves = {value: names.like(value, (0, (1 << bits) - 1)) for value, bits in widths.items()}
    # All inputs are hidden, or else llc shares work between the copies, at the price of more branches.
    inputs = (
        x for value in (*kernel.arguments.values(), *(x.result for x in first)) if value for x in value.parts
    )
    others = {
        x: names.like(x) for x in inputs if x.type.is_integer and x.type.bits >= 32 and not is_handle(x)
    }
    tested, leaves = leaves, others | leaves
    kernel = kernel.with_effects(lambda _, effect: [] if effect in first else [effect])
    inside = replace(kernel, arguments={}).substituted(leaves)
    blocks = dict(inside.blocks)
    views = [replace(view(leaf, value), name="hidden") for value, leaf in leaves.items()]
    blocks[entry] = replace(blocks[entry], effects=(*views, *blocks[entry].effects))
    other, test = names.new(FALLBACK), _passes(widths)
    blocks[other] = Block((), (Effect("other", None, (), FALLBACK, (fallback,), writes=True),), jump(entry))
    what = ", ".join(f"{describe(value, 40)} < 2**{bits}" for value, bits in widths.items())
    claims = [in_range_of(leaf, value, [test]) for value, leaf in tested.items()]
    log.append(Edit("narrow", f"a copy for {what}; the original runs otherwise", claims))
    testing = Block((), tuple(first), Exit("br", (entry, other), test))
    return replace(kernel, blocks={names.new("test"): testing, **blocks}, notes=inside.notes)
