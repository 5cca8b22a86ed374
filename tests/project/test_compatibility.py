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
    assert result.cost == 3
    assert "v_xor_mul" in result.asm


def test_egraphs():
    assert extract.extract_file(STORED / "egraph.v1.json")["cost"] == 3
