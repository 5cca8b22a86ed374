"""A simplified or rewritten program never traps on a division where the given one doesn't."""

import itertools
import random

import numpy as np
import pytest

import saturate as sat
from saturate import i8, i32, select, u8, u32, var
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import apply, postorder
from saturate.ir.lanes import lane_variables, scalarized

DIVISIONS = ["div", "rem", "floordiv", "mod"]
PASSES = {"simplify": sat.simplify, "fast": lambda p: sat.simplify(p, effort="fast"), "rewrite": sat.rewrite}


def traps(root, inputs, is_lazy):
    """The inputs on which computing a scalar expression divides by zero, or MIN by -1."""
    nodes = postorder([root])
    values, found = dict(zip(nodes, run(nodes, inputs), strict=True)), {}
    for node in nodes:
        below = [found[arg] for arg in node.args]
        if is_lazy and node.op.name == "select":
            below[1:] = [np.where(values[node.args[0]], *below[1:])]
        if node.op.name in DIVISIONS:
            a, b = (values[arg].astype(np.int64) for arg in node.args)
            below.append((b == 0) | (a == node.type.min) & (b == -1))
        found[node] = np.any(np.broadcast_arrays(False, *below), axis=0)
    return found[root]


def assert_safe(program, result):
    lanes = {x: lane_variables(x) for x in program.inputs}
    scalars = list(itertools.chain(*lanes.values()))
    edges = [[x.type.wrap(k) for k in (0, 1, -1, 2, 7, x.type.min, x.type.max)] for x in scalars]
    columns = zip(*itertools.product(*edges), strict=True)
    inputs = {x: np.array(column, x.type.numpy) for x, column in zip(scalars, columns, strict=True)}
    lanes = scalarized([*program.outputs, *result.outputs], lanes)
    for outputs in zip(program.outputs, result.outputs, strict=True):
        for old, new in zip(*map(lanes.get, outputs), strict=True):
            for is_lazy in (True, False):
                added = traps(new, inputs, is_lazy) & ~traps(old, inputs, is_lazy)
                assert not added.any(), f"{program}\n{result}"
            (expected, actual), (specified, _) = run_specified([old, new], inputs)
            assert np.all((expected == actual) | ~specified), f"{program}\n{result}"


GUARDED = [
    "select(y != 0, min(x // y, y), 0)",
    "select(y > 0, x % y * y, 0)",
    "select(y == 0, 0, x // y * y)",
    "select(y != 0, x // y > 3, False)",
    "select(y == 0, True, rem(x, y) == 0)",
    "select(y != 0, select(z != 0, x // y // z, 0), 0)",
    "select(y != 0, select(x // y > 2, z, 1), 1)",
    "select(z != 0, x // z + y, y)",
    "select(y != 0, x >> z // y, x)",
    "select(y < z, x + x // y, x + x // z)",
    "x // select(y == 0, 1, y)",
    "x // max(y, 1)",
    "select(y == ALL_ONES, -x, x // (y | 1))",
    "x // y, select(y != 0, min(x // y, y), 0)",
]


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("type_", [u32, i32])
@pytest.mark.parametrize("text", GUARDED)
def test_guards_stay(text, type_, name):
    text = text.replace("ALL_ONES", str(type_.wrap(-1)))
    program = sat.parse(f"def f(x: {type_}, y: {type_}, z: {type_}): return {text}")
    assert_safe(program, PASSES[name](program))


@pytest.mark.parametrize(
    "text",
    [
        "select(y != 0, min(x // y, y), 0)",
        "select(y[0] != 0, min(x[1] // y[0], y[0]), 0)",
        "x // select(y == 0, 1, y) + 0",
    ],
)
@pytest.mark.parametrize("name", PASSES)
def test_guards_stay_in_each_lane(text, name):
    program = sat.parse(f"def f(x: u32x2, y: u32x2): return {text}")
    assert_safe(program, PASSES[name](program))


def test_a_users_rule_adds_no_trap_either():
    rules = sat.rules_from_text("x = var(i32)\nby_division: -x = div(x, -1)")
    program = sat.Program(-var("x", i32))
    assert sat.rewrite(program, rules) == program
    assert sat.rewrite(-var("x", i32, (-5, 5)), rules).outputs[0].op.name == "div"


@pytest.mark.parametrize(
    ("given", "short"),
    [
        ("select(y + 0 != 0, min((x + z - z) // y, y), 0) + z - z", "select(y != 0, min(x // y, y), 0)"),
        ("select(y != 0, select(y != 0, x // y, z), 0)", "select(y != 0, x // y, 0)"),
        ("select(z < x, x // y, x // y) + x // (y + z - z) * 0", "x // y"),
    ],
)
def test_guarded_programs_still_shrink(given, short):
    program, expected = (
        sat.parse(f"def f(x: u32, y: u32, z: u32): return {text}") for text in (given, short)
    )
    assert len(sat.simplify(program).nodes) == len(expected.nodes)


def guarded_program(seed):
    rng = random.Random(seed)
    type_ = rng.choice([u8, i8, u32, i32])
    inputs = [var(name, type_) for name in "xyz"]

    def number(depth):
        if depth == 0:
            return rng.choice([*inputs, *inputs, type_(0), type_(1), type_(type_.wrap(-1))])
        a, b, kind = number(depth - 1), number(rng.randrange(depth)), rng.random()
        if kind < 0.35:
            return apply(rng.choice(["add", "sub", "mul", "min", "max", "and", "shr"]), a, b)
        if kind < 0.5:
            return apply(
                rng.choice(DIVISIONS), a, rng.choice([sat.maximum(b, 1), select(b == 0, 1, b), b | 1])
            )
        value = apply(rng.choice(DIVISIONS), a, b)
        value = rng.choice([value, value * b, sat.minimum(value, b), value & b, value + a, a >> value])
        other = rng.choice([type_(0), a, b, number(depth - 1)])
        if kind < 0.6:
            return type_(select(b != 0, value < a, False))
        return rng.choice(
            [select(b != 0, value, other), select(b > 0, value, other), select(b == 0, other, value)]
        )

    return sat.Program([number(rng.randint(1, 3)) for _ in range(rng.randint(1, 2))], inputs)


@pytest.mark.parametrize("seed", range(45))
def test_random_guarded_programs(seed):
    program, name = guarded_program(seed), list(PASSES)[seed % 3]
    result = PASSES[name](program)
    assert_safe(program, result)
    assert name == "rewrite" or len(result.nodes) <= len(program.nodes)
