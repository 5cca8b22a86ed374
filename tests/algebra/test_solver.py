"""The solver and its elimination, against trying every input."""

import itertools
import random

import pytest
from passes.simplify.test_random import piecewise_linear

from saturate.algebra.guessing.inequalities import are_contradictory
from saturate.algebra.guessing.solver import LinearSolver
from saturate.algebra.sums.forms import form
from saturate.algebra.sums.terms import Terms
from saturate.ir.evaluate import run
from saturate.ir.expr import const, make, postorder, substitute
from saturate.ir.opcode import opcode
from saturate.ir.signless import signless
from saturate.ir.types import u32


def test_contradictions_have_no_solution():
    rng, outcomes = random.Random(0), []
    box = [form([(unknown, sign)], 3) for unknown in range(3) for sign in (1, -1)]

    def rows(count):
        return [form([(k, rng.randint(-6, 6)) for k in range(3)], rng.randint(-9, 9)) for _ in range(count)]

    def value(row, point):
        return row.constant + sum(k * point[unknown] for unknown, k in row.terms)

    for _ in range(300):
        zeros, naturals = rows(rng.randint(0, 2)), rows(rng.randint(1, 4))
        is_solvable = any(
            all(value(row, point) == 0 for row in zeros) and all(value(row, point) >= 0 for row in naturals)
            for point in itertools.product(range(-3, 4), repeat=3)
        )
        outcomes.append((are_contradictory(zeros, naturals + box), is_solvable))
    assert (True, True) not in outcomes
    assert outcomes.count((True, False)) > 10 * outcomes.count((False, False))


@pytest.mark.parametrize("first_seed", range(0, 80, 20))
def test_only_equal_expressions_are_proved_equal(first_seed):
    outcomes = set()
    for seed in range(first_seed, first_seed + 20):
        program, inputs = piecewise_linear(seed)
        [root] = signless(program.outputs)
        solver = LinearSolver(Terms(), 10_000)
        for node in postorder([root]):
            for operand in node.args:
                if operand.type.signless is node.type.signless:
                    [mutant] = substitute([root], {node: operand})
                    if mutant.bits is None:
                        a, b = run([root, mutant], inputs)
                        outcomes.add((solver.are_equal(root, mutant), bool((a == b.view(a.dtype)).all())))
    assert (True, False) not in outcomes
    assert {(True, True), (False, False)} <= outcomes


def test_a_product_of_constants_is_read_as_its_value():
    terms = Terms()
    for a, b in ((144, 0), (0, 144), (3, 5)):
        terms.focus(product := make(opcode("mul", (u32, u32)), const(a, u32), const(b, u32)))
        assert terms.of[product] == form([], a * b)
