"""The terms that the search has built, as their values on the sample lanes."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saturate.ir.expr import Expr
from saturate.ir.numerics import Array
from saturate.ir.types import bool_
from saturate.machine.search.question import Answer, Applied
from saturate.machine.search.vocabulary import Operation

CALL_WORK = 2500
_FACTORS = np.random.default_rng(0).integers(0, 1 << 63, 256, np.uint64) * 2 + 1


def hashes(values: Array) -> Array:
    """One number for each column."""
    result: Array = np.einsum("i,ij->j", _FACTORS[: len(values)], values.astype(np.uint64))
    return result


class Batch(NamedTuple):
    """One operation on many choices of operands."""

    operation: Operation
    rows: Array
    """For each operand, the bank's row of it in each choice."""
    values: Array


class TermBank:
    """A row is an atom, a constant or a term. No two have the same values, unless the later is cheaper."""

    def __init__(self, atoms: Sequence[Expr], values: Array, weights: Array, resources: int) -> None:
        self.values, self.weights = values, weights
        """`values` has a line for each lane. A term of little weight is likely to be of use."""
        self.usage = np.zeros((len(atoms), resources))
        self.is_bool = np.array([x.type is bool_ for x in atoms])
        self._atoms, self._batches, self._starts = atoms, list[Batch](), list[int]()
        self._origins = np.zeros(len(atoms), int)
        """Each row's place among all the choices of all the batches."""
        self._count = 0
        self.work = 0
        """What has been done with it, in about nanoseconds."""

    def spend(self, operation: Operation, values: int, calls: int = 1) -> None:
        self.work += (operation.size + 2) * (values // 2 + calls * CALL_WORK)

    def __len__(self) -> int:
        return len(self.weights)

    def add(self, batches: Sequence[Batch]) -> range:
        """Gives the new rows, which are in order of weight."""
        first, sizes = len(self), [batch.rows.shape[1] for batch in batches]
        values = np.concatenate([self.values, *(batch.values for batch in batches)], axis=1)
        usage = np.concatenate(
            [self.usage, *(self.usage[x.rows].sum(0) + np.array(x.operation.usage) for x in batches)]
        )
        weights = [self.weights[x.rows].sum(0) + weight_of(x.operation) for x in batches]
        weight = np.concatenate([self.weights, *weights])
        is_bool = np.append(self.is_bool, np.repeat([x.operation.is_bool for x in batches], sizes)) != 0
        order = np.lexsort((weight, usage.sum(1)))
        kept = order[np.unique((hashes(values) + is_bool)[order], return_index=True)[1]]
        kept = kept[(kept >= first) & (values[:, kept] != values[0, kept]).any(axis=0)]
        kept = kept[np.lexsort((kept, weight[kept]))]
        rows = np.append(np.arange(first), kept)
        self.values, self.usage = values.take(rows, axis=1), usage[rows]
        self.weights, self.is_bool = weight[rows], is_bool[rows]
        self._origins = np.append(self._origins, kept - first + self._count)
        for batch, size in zip(batches, sizes, strict=True):
            self._batches.append(batch._replace(values=batch.values[:0]))
            self._starts.append(self._count)
            self._count += size
        self.work += 10 * values.size
        return range(first, len(self))

    def answer(self, row: int) -> Answer:
        if row < len(self._atoms):
            return self._atoms[row]
        k = bisect_right(self._starts, self._origins[row]) - 1
        operation, rows, _ = self._batches[k]
        return Applied(operation, tuple(map(self.answer, rows[:, self._origins[row] - self._starts[k]])))


def weight_of(operation: Operation) -> float:
    return 0.5 * len(operation.holes) + 0.1 * operation.size
