"""Tests the operands of several careful float operations at once, and is careful only where that fails.

llc scales the operands of each `exp2` and `fdiv`, for the sake of values that hardly ever occur.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from saturate.egraph.rulebook import Rulebook
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, postorder, substitute, variables
from saturate.ir.facts.known import facts_of
from saturate.ir.kernel.skeleton import USUALLY, Block, Effect, Exit, Kernel, Phi, jump, numbers
from saturate.ir.signless import build, convert
from saturate.ir.text.printer import counted
from saturate.ir.types import DType, bool_, f32, u32
from saturate.passes.kernels.exponentials import LEAST_NORMAL, VANISHING, is_exponential
from saturate.passes.kernels.rounded import exact_meaning, short_sequence
from saturate.passes.kernels.steps import Claim, Edit, Log, holds
from saturate.prove import testing

FEWEST, MOST = 3, 16
"""The operations behind one test. Fewer don't pay for the branch, and more hold too many registers."""
SMALLEST, LARGEST = 2.0**-48, 2.0**48
"""Between these, a quotient and its remainder stay normal."""
SAMPLES = 64
X, Y = (generated("unknown", name, f32) for name in "xy")


class Limit(NamedTuple):
    """Values that have the same limit are joined by `min` or `max`, and then compared once."""

    joiner: str
    type: DType
    value: float

    def holds_for(self, *values: Expr) -> Expr:
        """A NaN passes, since the short way gives a NaN too."""
        worst = reduce(lambda a, b: build(self.joiner, self.type, a, b), dict.fromkeys(values))
        limit = self.type(self.value)
        sides = (worst, limit) if self.joiner == "min" else (limit, worst)
        return build("not", bool_, build("lt", self.type, *sides))

    @property
    def claim(self) -> Claim:
        """What holds for two joined values holds for each, and so for any number."""
        a, b = (generated("unknown", name, self.type) for name in "ab")
        return holds(build("and", bool_, self.holds_for(a), self.holds_for(b)), [self.holds_for(a, b)])


class Shortcut(NamedTuple):
    value: Expr
    """The result, if the measures keep their limits."""
    measures: Sequence[tuple[Limit, Expr]]
    claim: Claim

    @staticmethod
    def of(
        operands: dict[Expr, Expr], value: Expr, measures: Sequence[tuple[Limit, Expr]], claim: Claim
    ) -> "Shortcut":
        """From those of an operation on `X` and `Y`, so that all like ones share a claim."""
        conditions = tuple(limit.holds_for(measure) for limit, measure in measures)
        own = [(limit, substitute([measure], operands)[0]) for limit, measure in measures]
        return Shortcut(substitute([value], operands)[0], own, claim._replace(conditions=conditions))


def _of_exponential(x: Expr) -> Shortcut | None:
    """Only a subnormal result needs the scaling. So a mask of -inf takes the short way too."""
    if facts_of(build("lt", f32, x, f32(LEAST_NORMAL))).constant is not None:
        return None
    middle, reach = (LEAST_NORMAL + VANISHING) / 2, (LEAST_NORMAL - VANISHING) / 2
    distance = build("abs", f32, build("add", f32, X, f32(-middle)))
    ends = build("le", f32, f32(VANISHING), X), build("lt", f32, X, f32(LEAST_NORMAL))
    claim = holds(build("not", bool_, build("and", bool_, *ends)))
    return Shortcut.of({X: x}, build("exp2", f32, X), [(Limit("min", f32, reach + 1), distance)], claim)


def _of_quotient(x: Expr, y: Expr, rulebook: Rulebook) -> Shortcut | None:
    """For a positive divisor."""
    least, most = Limit("min", f32, SMALLEST), Limit("max", f32, LARGEST)
    measures, dividend = [(least, Y), (most, Y)], X if x.bits is None else x
    if x.bits is None:  # without its sign and less one, a zero is the largest of all
        size = build("sub", u32, build("shl", u32, convert(X, f32, u32, "bitcast"), 1), 1)
        measures += [(Limit("min", u32, 2 * f32.encode(SMALLEST) - 1), size), (most, build("abs", f32, X))]
    exact, moderate = build("div", f32, dividend, Y), {v: _moderate(str(v.name)) for v in (X, Y)}
    if (found := short_sequence(substitute([exact], moderate)[0], rulebook)) is None:
        return None
    [value] = substitute([found[0]], {stand_in: v for v, stand_in in moderate.items()})
    return Shortcut.of({X: x, Y: y}, value, measures, Claim(exact, value))


def _moderate(name: str) -> Expr:
    bits = generated("unknown", f"bits of {name}", u32, (f32.encode(SMALLEST), f32.encode(LARGEST)))
    return convert(bits, u32, f32, "bitcast")


def _shortcuts(kernel: Kernel, rulebook: Rulebook) -> dict[Effect, Shortcut]:
    """A divisor is likely to be positive if it is a common scale, or if samples never make it negative."""
    found = {x: _of_exponential(x.uses[1]) for _, x in kernel.effects() if is_exponential(x)}
    meanings = {x: exact_meaning(x) for _, x in kernel.effects() if x.name == "fdiv"}
    quotients = {x: exact.args for x, exact in meanings.items() if exact is not None}
    uses = Counter(y for _, y in quotients.values())
    samples = run(list(uses), testing.draw(postorder(uses), SAMPLES)) if len(quotients) >= FEWEST else ()
    positive = {
        y for y, values in zip(uses, samples, strict=False) if uses[y] >= FEWEST or not np.any(values < 0)
    }
    found |= {effect: _of_quotient(x, y, rulebook) for effect, (x, y) in quotients.items() if y in positive}
    return {effect: shortcut for effect, shortcut in found.items() if shortcut}


def with_usual_cases(kernel: Kernel, rulebook: Rulebook, log: Log) -> Kernel:
    if not (shortcuts := _shortcuts(kernel, rulebook)):
        return kernel
    blocks, lasts, claims, count = dict(kernel.blocks), dict[str, str](), list[Claim](), 0
    for first, block in kernel.blocks.items():
        label, phis, before = first, block.phis, list[Effect]()
        for early, group in _groups(block.effects, shortcuts):
            before += early
            if len(group) >= FEWEST:
                careful, join = kernel.names.new("careful"), kernel.names.new("join")
                test = _test([shortcuts[x] for x in group])
                blocks[label] = Block(phis, tuple(before), Exit("br", (join, careful), test, (), USUALLY))
                own = {x.results[0]: kernel.names.like(x.results[0]) for x in group}
                copies = (replace(x, result=numbers(own[x.results[0]])) for x in group)
                blocks[careful] = Block((), tuple(copies), jump(join))
                phis = tuple(
                    Phi(numbers(leaf), {label: numbers(shortcuts[x].value), careful: numbers(own[leaf])})
                    for x in group
                    for leaf in x.results
                )
                claims += (shortcuts[x].claim for x in group)
                claims += (limit.claim for x in group for limit, _ in shortcuts[x].measures)
                count += len(group)
                label, before = join, []
            else:
                before += group
        blocks[label], lasts[first] = Block(phis, tuple(before), block.exit), label
    if count:
        what = f"no scaling for the usual operands of {counted(count, 'operation')}"
        log.append(Edit("usual", what, list({(*x[:2], *x.conditions): x for x in claims}.values())))
    return replace(kernel, blocks=blocks | {x: blocks[x].entered_from(lasts) for x in kernel.blocks})


def _test(shortcuts: Iterable[Shortcut]) -> Expr:
    by_limit = defaultdict[Limit, list[Expr]](list)
    for limit, measure in (x for shortcut in shortcuts for x in shortcut.measures):
        by_limit[limit] += [measure] * (facts_of(limit.holds_for(measure)).constant != 1)
    tests = [limit.holds_for(*measures) for limit, measures in by_limit.items() if measures]
    return reduce(lambda a, b: build("and", bool_, a, b), tests, bool_(True))


def _groups(
    effects: Sequence[Effect], shortcuts: dict[Effect, Shortcut]
) -> Iterator[tuple[list[Effect], list[Effect]]]:
    """The effects in a new order: by turns some others, and some with shortcuts that need not each other."""
    waiting = list(effects)
    while waiting:
        early, group, late, unknown = list[Effect](), list[Effect](), list[Effect](), set[Expr]()
        for position, effect in enumerate(waiting):
            is_ready = not unknown or unknown.isdisjoint(variables(effect.uses))
            if is_ready and effect not in shortcuts:
                early.append(effect)
                continue
            if len(group) == MOST or not (effect.is_pure or effect.kind == "assume"):
                late += waiting[position:]
                break
            (group if is_ready else late).append(effect)
            unknown.update(effect.results)
        yield early, group
        waiting = late
