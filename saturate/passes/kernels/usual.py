"""Tests the operands of several careful float operations at once, and is careful only where that fails.

Each `exp2`, `fdiv` and rounding to bf16 spends half of its instructions on values that hardly ever occur.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from saturate.egraph.rulebook import Rulebook
from saturate.ir.expr import Expr, variables
from saturate.ir.facts.known import facts_of
from saturate.ir.kernel.skeleton import USUALLY, Block, Effect, Exit, Kernel, Phi, jump, numbers, view
from saturate.ir.signless import build
from saturate.ir.text.printer import counted
from saturate.ir.types import bool_
from saturate.passes.kernels.shortcuts import FEWEST, FiniteShortcuts, Limit, Shortcut, of_effects
from saturate.passes.kernels.steps import TRUE, Edit, Log

MOST = 16
"""More operations behind one test hold too many registers."""

type Shortcuts = dict[Effect, Shortcut]


def with_usual_cases(kernel: Kernel, rulebook: Rulebook, log: Log) -> Kernel:
    kernel = _branched(kernel, of_effects(kernel, rulebook), log)
    viewing, shortcuts = _with_stored_views(kernel)
    if (branched := _branched(viewing, shortcuts, log)) is viewing:
        return kernel
    left = {x.results[0]: x.uses[0] for _, x in branched.effects() if x in shortcuts}
    return branched.with_effects(lambda _, x: [] if x in shortcuts else [x]).substituted(left)


def _with_stored_views(kernel: Kernel) -> tuple[Kernel, Shortcuts]:
    """Each written word that has a shortcut becomes an effect's result, as early in its block as it can."""
    written = [x for _, effect in kernel.effects() if effect.writes for x in effect.uses if x.args]
    finite, shortcuts, blocks = FiniteShortcuts(written), dict[Effect, Shortcut](), dict[str, Block]()
    leaves: dict[Expr, Expr] = {}
    for label, block in kernel.blocks.items():
        effects = list[Effect]()
        leaves.clear()
        for effect in block.effects:
            for word in (x for x in effect.uses if effect.writes and x.args and x.type.is_integer):
                if word not in leaves and (shortcut := finite.of(word)):
                    leaves[word], needs = kernel.names.like(word), set(variables([word]))
                    after = (k for k, x in enumerate(effects, 1) if x in shortcuts or needs & {*x.results})
                    effects.insert(
                        max(after, default=0), own := replace(view(leaves[word], word), is_pure=True)
                    )
                    shortcuts[own] = shortcut
            effects.append(effect.mapped(lambda x: leaves.get(x, x)) if effect.writes else effect)
        blocks[label] = replace(block, effects=tuple(effects))
    return kernel.with_blocks(blocks), shortcuts


def _branched(kernel: Kernel, shortcuts: Shortcuts, log: Log) -> Kernel:
    blocks, lasts, taken = dict(kernel.blocks), dict[str, str](), list[Shortcut]()
    for first, block in kernel.blocks.items() if shortcuts else ():
        label, phis, before = first, block.phis, list[Effect]()
        for early, group in _groups(block.effects, shortcuts):
            before += early
            if sum(shortcuts[x].operations for x in group) < FEWEST:
                before += group
                continue
            careful, join = (kernel.names.label_from(first, stem) for stem in ("careful", "join"))
            taken += (short := [shortcuts[x] for x in group])
            blocks[label] = Block(phis, tuple(before), Exit("br", (join, careful), _test(short), (), USUALLY))
            copies = tuple(replace(x, result=numbers(kernel.names.like(x.results[0]))) for x in group)
            blocks[careful] = Block((), copies, jump(join))
            phis = tuple(
                Phi(effect.data, {label: numbers(shortcut.value), careful: copy.data})
                for effect, shortcut, copy in zip(group, short, copies, strict=True)
            )
            label, before = join, []
        blocks[label], lasts[first] = Block(phis, tuple(before), block.exit), label
    if not taken:
        return kernel
    limits = dict.fromkeys(limit for shortcut in taken for limit, _ in shortcut.measures)
    needed = [x for each in taken for x in each.claims] + [x for limit in limits for x in limit.claims]
    claims = {(*x[:2], *x.conditions): x for x in needed}
    what = f"a short way for the usual operands of {counted(sum(x.operations for x in taken), 'operation')}"
    log.append(Edit("usual", what, list(claims.values())))
    return replace(kernel, blocks=blocks | {x: blocks[x].entered_from(lasts) for x in kernel.blocks})


def _test(shortcuts: Iterable[Shortcut]) -> Expr:
    by_limit = defaultdict[Limit, list[Expr]](list)
    for limit, measure in (x for shortcut in shortcuts for x in shortcut.measures):
        by_limit[limit] += [measure] * (facts_of(limit.holds_for(measure)).constant != 1)
    tests = [limit.holds_for(*measures) for limit, measures in by_limit.items() if measures]
    return reduce(lambda a, b: build("and", bool_, a, b), tests, TRUE)


def _groups(effects: Sequence[Effect], shortcuts: Shortcuts) -> Iterator[tuple[list[Effect], list[Effect]]]:
    """The effects in a new order: by turns some without shortcuts, and some with that need no other."""
    waiting = list(effects)
    while waiting:
        early, group, late, unknown = list[Effect](), list[Effect](), list[Effect](), set[Expr]()
        for position, effect in enumerate(waiting):
            is_ready = not unknown or unknown.isdisjoint(variables(effect.uses))
            if is_ready and effect not in shortcuts:
                early.append(effect)
                continue
            if sum(shortcuts[x].operations for x in group) >= MOST or not (
                effect.is_pure or effect.kind == "assume"
            ):
                late += waiting[position:]
                break
            (group if is_ready else late).append(effect)
            unknown.update(effect.results)
        yield early, group
        waiting = late
