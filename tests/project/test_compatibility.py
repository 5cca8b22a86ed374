"""What users wrote against a release, or stored with one, keeps working. Add to `stored/`; never edit it."""

import inspect
import json
import math
from pathlib import Path

import pytest

import extract
import saturate as sat

STORED = Path(__file__).parent / "stored"


def parameters_of(value):
    return list(inspect.signature(value).parameters) if inspect.isfunction(value) else []


def test_public_names_and_their_parameters_stay():
    for package in (sat, extract):
        for name, parameters in json.loads((STORED / "names.json").read_text())[package.__name__].items():
            assert name in package.__all__
            assert parameters_of(getattr(package, name))[: len(parameters)] == parameters, name


@pytest.mark.parametrize("name", ["program.v1.json", "program.v1.sat"])
def test_programs(name):
    row, rest, product = sat.load(STORED / name).evaluate(i=-4, x=[2.0, math.inf], h=1.5, flag=True)
    assert (row[0], rest[0], product[0]) == (-1, 255, 3.0)
    assert math.isnan(product[1])


def test_rules():
    a, b = sat.var("a", sat.u32), sat.var("b", sat.u32)
    rules = sat.ruleset(STORED / "rules.v1.rules")
    assert [rule.name for rule in rules.rules] == ["or_plus_and", "halve", "shift_by_variable", "drop_zero"]
    assert sat.optimize((a | b) + (a & b), rules=rules).cost == 1


def test_targets():
    a, b = sat.var("a", sat.u32), sat.var("b", sat.u32)
    result = sat.optimize([~a * b, a * b], STORED / "target.v1.target")
    assert (result.cost, result.asm.count("v_xor_mul")) == (2, 2)
    assert sat.optimize(a * b, STORED / "target.v1.target", rules=[]).cost == 2


def test_egraphs():
    assert extract.extract_file(STORED / "egraph.v1.json")["cost"] == 3


def test_a_copy_of_a_released_target_still_finds_what_its_parts_need():
    program = sat.parse("def f(a: u32, x: f32, y: f64): return signed_dot4(a, a, 1), x / (x + 1), 3 / y")
    assert sat.optimize(program, STORED / "changed_copy.v1.target").cost == sat.optimize(program).cost


@pytest.mark.parametrize(
    ("header", "operators"), [("", "approx_div approx_sqrt"), ("version = 2", "div sqrt")]
)
def test_quotients_and_roots_are_approximations_in_version_1(header, operators):
    text = f"{header}\nx, y = var(f32)\nr: sqrt(-(-x)) / y = sqrt(x) / y"
    [rule] = sat.rules_from_text(text).rules
    right = rule.instances[0].right
    assert [right.op.name, right.args[0].op.name] == operators.split()


def test_version_2():
    x, y = sat.var("x", sat.f32), sat.var("y", sat.f32)
    assert [rule.licences for rule in sat.ruleset(STORED / "rules.v2.rules").rules] == [set(), {"afn"}]
    target = sat.target(STORED / "target.v2.target")
    assert sat.optimize(sat.sqrt(x), target).cost == 6
    assert [sat.optimize(sat.fma(x, x, y), target, math=math).cost for math in ("strict", "contract")] == [
        1,
        0.5,
    ]
