"""What `simplify` can do, by example."""

from pathlib import Path

import pytest

import saturate as sat
from saturate.ir.evaluate import run
from saturate.ir.expr import const
from saturate.ir.sampling import sample
from saturate.ir.text.interpreter import builtins

LINES = Path(__file__).with_name("cases.txt").read_text().splitlines()
CASES = [[side.strip() for side in line.split("=>")] for line in LINES if not line.startswith("#")]
INPUTS = {name: sat.var(name, sat.i32, range=(-5000, 5000)) for name in "abcd"}
INPUTS |= {name: sat.var(name, "bool") for name in "pq"}


def program_of(text):
    value = eval(text, {**builtins(), **INPUTS})
    if not isinstance(value, sat.Expr):
        value = const(value, "bool" if isinstance(value, bool) else "i32")
    return sat.Program(value, INPUTS.values())


@pytest.mark.parametrize(("given", "short"), CASES, ids=[given for given, _ in CASES])
def test_case(given, short):
    program, expected = program_of(given), program_of(short)
    result = sat.simplify(program, effort="fast")  # enough for most, which keeps the suite quick
    if len(result.nodes) > len(expected.nodes):
        result = sat.simplify(program)
    assert len(result.nodes) <= len(expected.nodes), result
    inputs = sample(program.inputs, 4096)
    values = run([*program.outputs, *expected.outputs, *result.outputs], inputs)
    assert (values[0] == values[1]).all()
    assert (values[0] == values[2]).all()
