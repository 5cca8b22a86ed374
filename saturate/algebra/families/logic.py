"""Bitwise functions of up to four values, from their truth tables."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import prod

import numpy as np

from saturate.algebra.computed import Computed, Context, Equality
from saturate.algebra.families.cones import Cone, Cones
from saturate.algebra.prices import LOGIC, Gate, OperatorCount
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, substitute, variables
from saturate.ir.numerics import Array
from saturate.ir.signless import build, number
from saturate.ir.types import DType, bool_, u32

COLUMNS = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
"""The truth table of each value: bit r is the value in row r."""
MOST_COMBINATIONS = 1 << 21
"""Of operands for one gate at one cost. Functions that only more would give get a dearer form."""
UNKNOWN, MOST_PLAIN = -1, 3
_PLAIN = Context(OperatorCount())


class Formulas:
    """The cheapest formula for each function of so many values. Dearer ones are worked out when asked for."""

    def __init__(self, gates: Sequence[Gate], count: int) -> None:
        self._gates, self._mask = gates, (1 << (1 << count)) - 1
        self._given = [*(column & self._mask for column in COLUMNS[:count]), 0, self._mask]
        self._by_cost = [np.array(self._given, np.uint32)]
        self._costs = np.full(self._mask + 1, UNKNOWN)
        self._costs[self._given] = 0
        self._recipes = np.zeros((self._mask + 1, 4), int)
        """The gate's position, and the tables of its operands."""

    def cost(self, table: int, most: int) -> int | None:
        """None if it is more than `most`."""
        while self._costs[table] == UNKNOWN and len(self._by_cost) <= most:
            self._grow()
        return int(self._costs[table]) if 0 <= self._costs[table] <= most else None

    def _grow(self) -> None:
        cost = len(self._by_cost)
        for position, gate in enumerate(self._gates):
            for costs in product(range(cost), repeat=len(gate.operands)):
                choices = [self._by_cost[each] for each in costs]
                if sum(costs) + gate.cost != cost or not 0 < prod(map(len, choices)) <= MOST_COMBINATIONS:
                    continue
                [tables] = run(
                    [gate.on_words], dict(zip(variables([gate.on_words]), np.ix_(*choices), strict=True))
                )
                tables = tables.ravel() & self._mask
                places = np.flatnonzero(self._costs[tables] == UNKNOWN)
                new, firsts = np.unique(tables[places], return_index=True)
                operands = np.unravel_index(places[firsts], list(map(len, choices)))
                self._costs[new], self._recipes[new, 0] = cost, position
                for k, (choice, chosen) in enumerate(zip(choices, operands, strict=True), 1):
                    self._recipes[new, k] = choice[chosen]
        self._by_cost.append(np.flatnonzero(self._costs == cost).astype(np.uint32))

    def written(self, table: int, values: Sequence[Expr], type_: DType) -> Expr:
        if table in self._given:
            return [*values, number(0, type_), number(-1, type_)][self._given.index(table)]
        position, *tables = self._recipes[table].tolist()
        gate = self._gates[position]
        given = dict(zip(gate.operands, tables, strict=False))
        operands = {x: self.written(each, values, type_) for x, each in given.items()}
        formula, free = gate.formula, tuple(x for x in given if given[x] not in (0, self._mask))
        if 0 < len(free) < len(given):  # with a constant operand, a gate is selected from its plain spelling
            [fixed] = substitute([formula], {x: operands[x] for x in given.keys() - set(free)})
            plain = cheapest_formula(_PLAIN, _table(Cone(fixed, free, frozenset())), free, MOST_PLAIN)
            formula = formula if plain is None else plain
        return substitute([formula], operands)[0]


_formulas = lru_cache(maxsize=32)(Formulas)


def cheapest_formula(context: Context, table: int, values: Sequence[Expr], most: int) -> Expr | None:
    """For a truth table over those values, if one costs at most `most` plain gates."""
    type_ = values[0].type.signless
    formulas = _formulas(context.prices.gates(type_), len(values))
    return None if formulas.cost(table, most) is None else formulas.written(table, values, type_)


def is_logic(node: Expr) -> bool:
    return node.op.name in LOGIC and node.type in (u32, bool_)


def rows(count: int) -> list[Array]:
    """For each of so many values, whether it is set in each row of a truth table."""
    return [(np.arange(1 << count) >> k) & 1 == 1 for k in range(count)]


def table_of(truths: Array) -> int:
    return sum(1 << int(row) for row in np.flatnonzero(truths))


class TruthTable(Computed):
    """Any bitwise function of up to four words or conditions, in the target's cheapest instructions."""

    name = "truth_table"
    example = "def f(x: u32, y: u32, z: u32): return (x & ~y) | (~x & y), (x | z) ^ (y | z)"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._cones = Cones(is_logic, len(COLUMNS))

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for whole in self._cones.among(self.unseen(roots)):
            cone = _without_opposites(whole) if whole.root.type is bool_ else whole
            # If each value occurs once and none is inverted, only fusing gains, and tiling does that.
            if len(cone.operators) >= len(cone.leaves):
                formula = cheapest_formula(self.context, _table(cone), cone.leaves, len(cone.operators) - 1)
                yield from [] if formula is None else [(whole.root, formula)]


def _without_opposites(cone: Cone) -> Cone:
    """Of `x == y` and `x != y`, or of `x < y` and `y <= x`, one is enough."""
    opposites: dict[Expr, Expr] = {}
    for leaf in (x for x in cone.leaves if x.op.name in ("eq", "lt")):
        type_ = leaf.op.operands[0]
        if leaf.op.name == "eq" or type_.is_integer:
            other = (
                build("ne", type_, *leaf.args)
                if leaf.op.name == "eq"
                else build("le", type_, *leaf.args[::-1])
            )
            opposites |= {other: build("not", bool_, leaf)} if other in set(cone.leaves) else {}
    if not opposites:
        return cone
    leaves = tuple(x for x in cone.leaves if x not in opposites)
    return Cone(substitute([cone.root], opposites)[0], leaves, cone.operators.union(opposites))


def _table(cone: Cone) -> int:
    truths = rows(len(cone.leaves))
    return table_of(cone.on(truths if cone.root.type is bool_ else [x.astype(np.uint32) for x in truths]) & 1)
