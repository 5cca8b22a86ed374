"""Whatever the program, the result is equal to it and no longer."""

import itertools
import random

import numpy as np
import pytest

import saturate as sat
from saturate.ir.evaluate import run_specified
from saturate.ir.expr import apply, const
from saturate.ir.sampling import same_values, sample
from tests.random_programs import random_program

RANGES = [(-9, 9), (0, 15), (-3, 20), (1, 12), (100, 127), (-128, -110)]


def assert_simplifies_soundly(program, inputs, **options):
    simpler = sat.simplify(program, **options)
    assert len(simpler.nodes) <= len(program.nodes)
    assert [x.type for x in simpler.outputs] == [x.type for x in program.outputs]
    expected, specified = run_specified(program.outputs, inputs)
    actual, _ = run_specified(simpler.outputs, inputs)
    for a, b, lanes in zip(actual, expected, specified, strict=True):
        assert (same_values(a, b) | ~lanes).all(), f"{program}\n{simpler}"
    return simpler


def piecewise_linear(seed):
    """A program that the computed rewrites work on, and all its inputs. Bytes make it wrap often."""
    rng = random.Random(seed)
    type_ = rng.choice([sat.i8, sat.i8, sat.u8, sat.i32, sat.i32, sat.u32, sat.i64])
    ranges = rng.choices([r for r in RANGES if r[0] >= type_.min], k=3)
    inputs = [sat.var(name, type_, range=r) for name, r in zip("xyz", ranges, strict=True)]
    numbers, conditions = list(inputs), []

    def number(constant=0.0):
        if rng.random() < constant:
            return const(type_.wrap(rng.choice([-8, -3, -1, 0, 1, 2, 3, 4, 6, 8, 12, 127])), type_)
        return rng.choice(numbers[-4:] if rng.random() < 0.5 else numbers)

    def condition():
        conditions.append(apply(rng.choice(["lt", "lt", "le", "eq", "ne"]), number(), number(0.4)))
        if rng.random() < 0.4:
            conditions.append(apply(rng.choice(["and", "or"]), conditions[-1], rng.choice(conditions)))
        return conditions[-1]

    for _ in range(rng.randint(2, 9)):
        name = rng.choice(
            ["add", "add", "sub", "sub", "mul", "floordiv", "mod", "min", "max", "select", "abs"]
        )
        operands = [number(), number(0.9 if name in ("mul", "floordiv", "mod") else 0.3)]
        numbers.append(
            apply(name, *{"select": [condition(), *operands], "abs": operands[:1]}.get(name, operands))
        )
    grid = np.array(list(itertools.product(*[range(low, high + 1) for low, high in ranges])), type_.numpy)
    program = sat.Program(condition() if rng.random() < 0.4 else numbers[-1], inputs)
    return program, {x: grid[:, k].copy() for k, x in enumerate(inputs)}


@pytest.mark.parametrize("seed", range(40))
def test_programs_of_all_types(seed):
    program = random_program(seed, extensions=seed % 4 == 0)
    effort = "fast" if seed % 2 else "default"
    assert_simplifies_soundly(program, sample(program.inputs, 2048, seed + 1000), effort=effort)


@pytest.mark.parametrize("seed", range(30))
def test_piecewise_linear_programs_on_all_inputs(seed):
    assert_simplifies_soundly(*piecewise_linear(seed), effort="fast" if seed % 2 else "default")
