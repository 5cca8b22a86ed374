"""From one equality to a rule for all constants for which it holds.

The left side's constants become variables. Each on the right becomes a formula of those, the one under which
the most samples hold. Then the weakest condition is sought that rules out all samples that fail.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations, product
from typing import NamedTuple

import numpy as np

from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, postorder, redeclared, substitute, variables
from saturate.ir.facts.known import facts_of
from saturate.ir.numerics import Array
from saturate.ir.sampling import bounds
from saturate.ir.signless import build, number
from saturate.ir.types import i32, u32
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import Goal
from saturate.prove.testing import Lanes, draw

CONSTANTS = "cde"
CHOICES, LANES = 1200, 96
MOST_FORMULAS, MOST_RIGHT_SIDES, MOST_CLAUSES, ATTEMPTS = 4, 24, 3, 8
PROOF_STEPS = 100_000
BOUNDS = (0x7FFFFFFF, 0xFFFFFF, 0xFFFF, 0xFF, 31, 1)
"""What a rule may ask of a value, the weakest first. Intervals can show these."""


class Find(NamedTuple):
    left: Expr
    right: Expr
    conditions: tuple[Expr, ...] = ()

    def holds(self) -> bool | dict[Expr, int]:
        return decided_in_steps(Goal.of(self.left, self.right, self.conditions), PROOF_STEPS)[0]


def without_ranges(left: Expr, right: Expr) -> Find | None:
    """With conditions in place of the variables' ranges, as weak as they can be. None if it isn't proved."""
    free = {x: redeclared(x, x.type) for x in variables([left])}
    left, right = substitute([left, right], free)
    asked: dict[tuple[Expr, str], list[Expr | None]] = {}
    for ranged, x in ((ranged, x) for ranged, x in free.items() if ranged.range):
        low, high = bounds(ranged)
        asked[x, "high"] = [None, *(build("le", u32, x, bound) for bound in BOUNDS if high <= bound)]
        asked[x, "low"] = [None, *[build("ne", u32, x, 0)] * bool(low)]
    chosen = {key: tests[-1] for key, tests in asked.items()}

    def with_tests(tests: dict[tuple[Expr, str], Expr | None]) -> Find:
        return Find(left, right, tuple(x for x in tests.values() if x is not None))

    if with_tests(chosen).holds() is not True:
        return None
    for key, tests in asked.items():
        weaker = (x for x in tests[:-1] if with_tests(chosen | {key: x}).holds() is True)
        chosen[key] = next(weaker, tests[-1])
    return with_tests(chosen)


def _formulas(symbols: Sequence[Expr]) -> list[Expr]:
    """Simplest first."""
    one = number(1, u32)
    found = [*symbols]
    for c in symbols:
        found += [build(name, u32, c) for name in ("not", "neg", "ctz", "popcount", "clz")]
        found += [build("add", u32, c, 1), build("sub", u32, c, 1), build("sub", u32, 32, c)]
        found += [build("shl", u32, one, c), build("shl", u32, u32.mask, c), build("shr", u32, u32.mask, c)]
    for c, d in permutations(symbols, 2):
        found += [build(name, u32, c, d) for name in ("add", "sub", "and", "or", "xor", "shl", "shr", "mul")]
        found += [build("and", u32, c, build("not", u32, d))]
    return list(dict.fromkeys(found))


def _clauses(symbols: Sequence[Expr], given: Lanes) -> list[Expr]:
    """Conditions on the constants, simplest first."""
    found = [build("eq", u32, c, int(given[c][0])) for c in symbols]
    for c in symbols:
        found += [build("ne", u32, c, 0), build("ne", u32, c, -1), build("lt", u32, c, 32)]
        found += [build("le", i32, 0, c), build("lt", i32, c, 0)]
        for x in (c, build("neg", u32, c), build("not", u32, c), build("add", u32, c, 1)):
            found.append(build("eq", u32, build("popcount", u32, x), 1))
    formulas = _formulas(symbols)
    for c, d in permutations(symbols, 2):
        found += [build(name, view, c, d) for name in ("lt", "le") for view in (u32, i32)]
        found += [build("eq", u32, build("and", u32, c, x), 0) for x in (d, build("not", u32, d))]
        found += [build("lt", u32, build("add", u32, c, d), 32), build("ne", u32, c, d)]
        found += [build("eq", u32, build("shr", u32, build("shl", u32, c, d), d), c)]
        found += [build("eq", u32, build("shl", u32, build("shr", u32, c, d), d), c)]
    found += [build("eq", u32, c, x) for c in symbols for x in formulas if c not in set(variables([x]))]
    return list(dict.fromkeys(found))


class _Samples:
    """Choices of the constants, each run on the same values of the variables. The first is the find's own."""

    def __init__(self, find: Find, given: Lanes) -> None:
        rng, symbols = np.random.default_rng(0), list(given)
        self.choices = draw(symbols, CHOICES)
        for c in symbols:
            related = np.array([np.broadcast_to(x, CHOICES) for x in run(_formulas(symbols), self.choices)])
            ways = [self.choices[c], rng.integers(0, 33, CHOICES), np.full(CHOICES, given[c][0])]
            ways += [related[rng.integers(0, len(related), CHOICES), np.arange(CHOICES)]]
            self.choices[c] = np.choose(rng.integers(0, len(ways), CHOICES), ways).astype(np.uint32)
            self.choices[c][0] = given[c][0]
        self._values = {x: values[None, :] for x, values in draw(postorder([find.left]), LANES).items()}

    def holding(self, find: Find) -> Array:
        inputs = self._values | {c: values[:, None] for c, values in self.choices.items()}
        left, right, *met = run([find.left, find.right, *find.conditions], inputs)
        fails = left.astype(np.uint32) != right.astype(np.uint32)
        for each in met:
            fails = fails & each
        result: Array = np.broadcast_to(~fails.any(axis=-1), len(next(iter(self.choices.values()))))
        return result

    def add(self, counterexample: dict[Expr, int]) -> None:
        for x, values in self._values.items():
            self._values[x] = np.append(values, np.array([[counterexample.get(x, 0)]], values.dtype), axis=1)
        self.choices = {c: np.append(x, np.uint32(counterexample.get(c, 0))) for c, x in self.choices.items()}


def _weakest(clauses: Sequence[Expr], samples: _Samples, holds: Array) -> tuple[int, tuple[Expr, ...]]:
    """How many different choices the best conjunction lets through, and that conjunction."""
    distinct = np.unique(np.array(list(samples.choices.values())), axis=1, return_index=True)[1]
    truths = {
        x: values[distinct]
        for x, values in zip(clauses, run(clauses, samples.choices), strict=True)
        if values[0]
    }
    as_numbers = {x: int.from_bytes(np.packbits(values).tobytes()) for x, values in truths.items()}
    failing, every = (
        int.from_bytes(np.packbits(x).tobytes()) for x in (~holds[distinct], np.ones(len(distinct), bool))
    )
    best: tuple[int, tuple[Expr, ...]] = (0, ())
    for count in range(MOST_CLAUSES + 1):
        for chosen in combinations(as_numbers, count):
            through = every
            for clause in chosen:
                through &= as_numbers[clause]
            if (
                not through & failing and through.bit_count() > 1.2 * best[0]
            ):  # another clause must earn its place
                best = through.bit_count(), chosen
    return best


def _right_sides(find: Find, given: Lanes) -> Iterator[Expr]:
    constants = [x for x in postorder([find.right]) if x.bits is not None and x.type is u32]
    formulas = _formulas(list(given))
    values = [int(x[0]) for x in run(formulas, given)]
    ways = [
        [*[f for f, value in zip(formulas, values, strict=True) if value == x.bits][:MOST_FORMULAS], x]
        for x in constants
    ]
    for chosen in islice(sorted(product(*ways), key=lambda each: len(postorder(each))), MOST_RIGHT_SIDES):
        yield substitute([find.right], dict(zip(constants, chosen, strict=True)))[0]


def generalised(find: Find) -> Find:
    """The most general form of a proved find that is proved too."""
    constants = [x for x in postorder([find.left]) if x.bits is not None and x.type is u32][: len(CONSTANTS)]
    symbols = {x: generated("constant", name, u32) for x, name in zip(constants, CONSTANTS, strict=False)}
    if not symbols:
        return find
    given = {c: np.array([x.bits], np.uint32) for x, c in symbols.items()}
    [left] = substitute([find.left], symbols)
    samples, clauses = _Samples(find._replace(left=left), given), _clauses(list(given), given)
    candidates = [Find(left, right, find.conditions) for right in _right_sides(find, given)]
    for _ in range(ATTEMPTS):
        scored = [(*_weakest(clauses, samples, samples.holding(x)), x) for x in candidates]
        count, chosen, best = max(scored, key=lambda entry: entry[0])
        if count <= 1:
            break
        general = _with_literals(best._replace(conditions=(*best.conditions, *chosen)))
        if (outcome := general.holds()) is True:
            return general
        if outcome is False:
            break
        samples.add({c: int(x[0]) for c, x in given.items()} | outcome)
    return find


def _with_literals(find: Find) -> Find:
    """A constant that a condition fixes is written out."""
    fixing = [
        x for x in find.conditions if x.op.name == "eq" and x.args[0].name and x.args[1].bits is not None
    ]
    kept = [x for x in find.conditions if not any(x is y for y in fixing)]
    roots = substitute([find.left, find.right, *kept], {x.args[0]: x.args[1] for x in fixing})
    folded = {
        x: number(bits, x.type)
        for x in postorder(roots)
        if x.args and not variables([x]) and (bits := facts_of(x).constant) is not None
    }
    left, right, *conditions = substitute(roots, folded)
    return Find(left, right, tuple(x for x in conditions if x.bits is None))
