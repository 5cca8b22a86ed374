"""The short ways to compute careful float operations, and the limits within which they are right."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import batched
from typing import NamedTuple

import numpy as np

from saturate.egraph.rulebook import Rulebook
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, postorder, substitute, variables
from saturate.ir.facts.known import facts_of
from saturate.ir.kernel.skeleton import Effect, Kernel
from saturate.ir.signless import build, convert, number, with_ordered_args
from saturate.ir.types import DType, bool_, f32, u32
from saturate.passes.kernels.exponentials import LEAST_NORMAL, VANISHING, is_exponential
from saturate.passes.kernels.rounded import exact_meaning, short_sequence
from saturate.passes.kernels.steps import Claim, holds
from saturate.prove import testing
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import Goal

FEWEST = 3
"""Fewer operations don't pay for a branch."""
PROOF_STEPS = 5000
SMALLEST, LARGEST = 2.0**-48, 2.0**48
"""Between these, a quotient and its remainder stay normal."""
SAMPLES = 64
X, Y = (generated("unknown", name, f32) for name in "xy")


class Limit(NamedTuple):
    """Values that have the same limit are joined by `min`, `max` or `fma`, and then compared once."""

    joiner: str
    type: DType
    value: float

    def holds_for(self, *values: Expr) -> Expr:
        """With `min` and `max` a NaN passes, since the short way gives a NaN too."""
        if self.joiner == "fma":  # it takes in two values at once, and no infinity or NaN is ever lost
            worst, *others = dict.fromkeys(values)
            for pair in batched(others, 2):
                worst = build("fma" if pair[1:] else "add", self.type, *pair, worst)
            return build("lt", self.type, build("abs", self.type, worst), self.type(self.value))
        worst = reduce(lambda a, b: build(self.joiner, self.type, a, b), dict.fromkeys(values))
        limit = self.type(self.value)
        sides = (worst, limit) if self.joiner == "min" else (limit, worst)
        return build("not", bool_, build("lt", self.type, *sides))

    @property
    def claims(self) -> list[Claim]:
        """What holds for the values of one join holds for each, and so for any number."""
        values = [generated("unknown", name, self.type) for name in "abc"]
        joins = [values[:2], *[values] * (self.joiner == "fma")]
        return [holds(self.holds_for(x), [self.holds_for(*joined)]) for joined in joins for x in joined]


class Shortcut(NamedTuple):
    value: Expr
    """The result, if the measures keep their limits."""
    measures: Sequence[tuple[Limit, Expr]]
    claims: Sequence[Claim]
    operations: int = 1
    """How many operations it shortens."""

    @staticmethod
    def of(
        operands: dict[Expr, Expr], value: Expr, measures: Sequence[tuple[Limit, Expr]], claim: Claim
    ) -> "Shortcut":
        """From those of an operation on `X` and `Y`, so that all like ones share a claim."""
        conditions = tuple(limit.holds_for(measure) for limit, measure in measures)
        own = [(limit, substitute([measure], operands)[0]) for limit, measure in measures]
        return Shortcut(substitute([value], operands)[0], own, [claim._replace(conditions=conditions)])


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


def of_effects(kernel: Kernel, rulebook: Rulebook) -> dict[Effect, Shortcut]:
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


FINITE = Limit("fma", f32, math.inf)


class FiniteShortcuts:
    """Leaves out the selects that only an infinity or a NaN needs, as in rounding to bf16."""

    def __init__(self, roots: Sequence[Expr]) -> None:
        self._images, self._tests = dict[Expr, Expr](), dict[Expr, dict[Expr, Claim]]()
        for node in postorder(roots):
            args = [self._images[arg] for arg in node.args]
            self._images[node] = with_ordered_args(node, args) if args else node
            self._tests[node] = {x: claim for arg in node.args for x, claim in self._tests[arg].items()}
            if node.op.name == "select" and (tested := _only_float_in(args[0])) is not None:
                [condition] = substitute([args[0]], {tested: X})
                if claim := _if_finite(condition):
                    self._images[node] = args[1 if claim.left.bits else 2]
                    self._tests[node][tested] = claim

    def of(self, root: Expr) -> Shortcut | None:
        tests = self._tests[root]
        measures = [(FINITE, x) for x in tests]
        return Shortcut(self._images[root], measures, list(tests.values()), len(tests)) if tests else None


def _only_float_in(condition: Expr) -> Expr | None:
    """The f32 from which a few operators compute the condition."""
    inputs, waiting = set[Expr](), [condition]
    for node in waiting:
        if node.type is f32 or node.name:
            inputs.add(node)
        elif len(waiting) > 8:
            return None
        else:
            waiting += (arg for arg in node.args if arg.bits is None)
    return only if len(inputs) == 1 and (only := inputs.pop()).type is f32 else None


@lru_cache(maxsize=256)
def _if_finite(condition: Expr) -> Claim | None:
    """That the condition has one value for every finite `X`, if that is proved."""
    if not variables([condition]):
        return None
    floats = np.array([math.nan, 0, 1, -1, 1e-30, -1e-30, 1e30, -1e30], np.float32)
    for_nan, *others = run([condition], {X: floats})[0].tolist()
    if for_nan in others:
        return None
    claim = Claim(number(not for_nan, bool_), condition, (FINITE.holds_for(X),))
    return claim if decided_in_steps(Goal.of(*claim), PROOF_STEPS)[0] is True else None
