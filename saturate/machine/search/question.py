"""What the search is asked, the sample values that stand for it, and the constants that are worth trying."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.numerics import Array
from saturate.ir.signless import build, number
from saturate.ir.types import bool_, u32
from saturate.machine.search.vocabulary import Operation
from saturate.prove import testing
from saturate.prove.bitvectors import Assignment

POOL, LANES, MORE_LANES = 1024, 24, 4


class Puzzle(NamedTuple):
    """Which instructions give this value more cheaply?"""

    value: Expr
    """A word or bool, over variables."""
    atoms: tuple[Expr, ...]
    """What is to be had for nothing: those variables, and values of them that the program needs anyway."""
    assumptions: tuple[Expr, ...]
    demanded: int
    """The low bits of the value that count."""
    limit: tuple[float, ...]
    """The most that an answer may use of each resource."""


class Applied(NamedTuple):
    """An instruction on atoms, constants and other terms."""

    operation: Operation
    operands: tuple[Answer, ...]


type Answer = Applied | Expr


def meaning(answer: Answer, limits: list[Expr]) -> Expr:
    """What it computes. `limits` receives what its instructions require of their operands."""
    if isinstance(answer, Expr):
        return answer
    arguments = answer.operation.arguments([meaning(x, limits) for x in answer.operands])
    value, *required = answer.operation.definition.instantiate(arguments)
    limits += required
    return value


def terms_of(answer: Answer) -> list[Applied]:
    """Operands first."""
    return [] if isinstance(answer, Expr) else [*(y for x in answer.operands for y in terms_of(x)), answer]


def _as_words(values: Array, lanes: int) -> Array:
    return np.broadcast_to(values, lanes).astype(np.uint32)


class Samples:
    """Many inputs on which an answer is tried, and the few `lanes` of them on which the search runs."""

    def __init__(self, question: Puzzle) -> None:
        self._question = question
        self._nodes = postorder([question.value, *question.atoms, *question.assumptions])
        self._inputs = self._admitted(testing.draw(self._nodes, POOL))
        self._run()
        self.lanes = self._telling()

    def _admitted(self, inputs: testing.Lanes) -> testing.Lanes:
        for assumption in self._question.assumptions:  # each says that `variable & mask` is a constant
            (x, mask), bits = assumption.args[0].args, assumption.args[1].bits
            kept = inputs[x].view(np.uint32) & ((mask.bits or 0) ^ u32.mask)
            forced = (kept | (bits or 0)).view(x.type.numpy)
            low, high = x.range or (x.type.min, x.type.max)
            inputs[x] = np.where((low <= forced) & (forced <= high), forced, inputs[x])
        met = reduce(np.logical_and, run(self._question.assumptions, inputs), np.ones(POOL, bool))
        return {x: values[met] for x, values in inputs.items()}

    def _run(self) -> None:
        self.count = testing.count(self._inputs)
        self._values = testing.run_all(self._nodes, self._inputs)
        self.wanted = self.of(self._question.value) & self._question.demanded

    def of(self, answer: Answer) -> Array:
        if isinstance(answer, Applied):
            return answer.operation(*map(self.of, answer.operands))
        values = np.array([answer.bits]) if answer.bits is not None else self._values[answer]
        return _as_words(values, self.count)

    def _telling(self) -> list[int]:
        """Lanes that differ in which way the comparisons go, and in their results."""
        kinds = (self.wanted == 0).astype(np.int64)
        for node in self._nodes:
            if node.args and (node.type is bool_ or node.op.name in ("min", "max")):
                outcome = self.of(node) if node.type is bool_ else self.of(node) == self.of(node.args[0])
                kinds = kinds * 3 + outcome
        order = np.argsort(kinds, kind="stable")
        turns = np.arange(self.count) - np.searchsorted(kinds[order], kinds[order])
        return [int(lane) for lane in order[np.argsort(turns, kind="stable")][:LANES]]

    def faults(self, answer: Answer) -> list[int]:
        """Some lanes on which the answer is wrong."""
        wrong = np.flatnonzero((self.of(answer) & self._question.demanded) != self.wanted)
        return [int(lane) for lane in wrong[:MORE_LANES]]

    def add(self, counterexample: Assignment) -> None:
        """With the inputs next to it, since a solver tends to find the edge of a range."""
        names = variables(self._nodes)
        found = testing.as_lanes(counterexample, names)
        self.lanes.append(self.count)
        self._inputs = {x: np.append(self._inputs[x], found[x]) for x in names}
        self._run()

    def constants(self, most: int) -> list[Expr]:
        """The likeliest first: the program's own, those that its results show, and their neighbours."""
        own = [x.bits & u32.mask for x in reversed(postorder([self._question.value])) if x.bits is not None]
        own = [bits for bits in dict.fromkeys(own) if bits not in (0, 1)]
        shown = [x for x in dict.fromkeys(self._shown()) if x & u32.mask not in (0, 1, u32.mask, *own[:2])]
        near = [x for row in zip_longest(*map(_neighbours, own)) for x in row]
        above = [32 - self._question.demanded.bit_length()]  # the shift that brings the top lane down
        ranked = [
            0,
            1,
            *above,
            *own[:2],
            u32.mask,
            *shown[:2],
            *own[2:4],
            31,
            1 << 31,
            *shown[2:],
            *near,
            *own,
        ]
        ranked += [*range(33), *(x for k in range(32) for x in (1 << k, (1 << k) - 1, -(1 << k)))]
        return [number(x, u32) for x in islice(dict.fromkeys(x & u32.mask for x in ranked), most)]

    def _shown(self) -> Iterator[int]:
        """The bounds of the results, the bits that they can have, and the step between two of them."""
        wanted, signed = self.wanted, self.wanted.view(np.int32)
        low, high = int(wanted.min()), int(wanted.max())
        ends = [
            x for x in (low, high, signed.min(), signed.max()) if (wanted == (int(x) & u32.mask)).mean() > 0.1
        ]
        yield from map(int, ends)
        yield from (int(np.bitwise_or.reduce(wanted)), int(np.bitwise_and.reduce(wanted)))
        for x in variables([self._question.value]):
            yield from self._influence(x) if x.type is not bool_ else ()
        if len(distinct := np.unique(wanted)) <= 4:
            step = int(distinct[-1]) - int(distinct[0])
            yield from (step, -step, low ^ high, abs(u32.signed.wrap(step)).bit_length() - 1)

    def _influence(self, variable: Expr) -> Iterator[int]:
        """The bits of a variable that matter, and those of the result that they reach, unless that is all."""
        flips = np.uint32(1) << np.arange(32, dtype=np.uint32)[:, None]
        inputs = {x: values[self.lanes] for x, values in self._inputs.items()}
        inputs[variable] = inputs[variable].view(np.uint32) ^ flips
        [values] = run([self._question.value], inputs)
        changed = (values.astype(np.uint32) & self._question.demanded) ^ self.wanted[self.lanes]
        reach = np.bitwise_or.reduce(np.broadcast_to(changed, (32, len(self.lanes))), axis=1)
        found = int(flips[reach != 0].sum()), int(np.bitwise_or.reduce(reach))
        yield from (bits for bits in found if bits != u32.mask)


def _neighbours(bits: int) -> list[int]:
    lowest = max((bits & -bits).bit_length() - 1, 0)
    return [~bits, -bits, bits - 1, bits + 1, lowest, 1 << bits % 32, 32 - bits % 32, bits.bit_length()]


def demanded_part(value: Expr, demanded: int) -> Expr:
    return value if value.type is bool_ or demanded == u32.mask else build("and", u32, value, demanded)


def usage_of(answer: Answer, resources: int) -> Sequence[float]:
    return list(map(sum, zip([0] * resources, *(x.operation.usage for x in terms_of(answer)), strict=True)))
