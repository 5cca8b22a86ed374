"""The listing that stands in when the time limit leaves no room to select instructions."""

import pickle

import pytest
from random_programs import random_program
from support import corpus

import saturate as sat
from saturate.passes import driver, stitched


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(driver, "LEAST_SECONDS", 0)

    def optimize(program, target):
        result = sat.optimize(program, target, time_limit=1e-9)
        assert isinstance(result._best, stitched.Stitched)
        return result

    return optimize


@pytest.mark.parametrize("tailored", [0, 24])
@pytest.mark.parametrize("target", ["agx", "rdna3", "rdna4", "cdna3"])
def test_it_computes_the_program(target, tailored, hurried, assert_right, monkeypatch):
    monkeypatch.setattr(stitched, "TAILORED_PIECES", tailored)
    programs = [random_program(seed, target != "agx", extensions=seed % 2) for seed in range(25)]
    for program in [*programs, *map(sat.from_json, corpus("idioms")[::8])]:
        assert_right(hurried(program, target))


def test_its_result_does_all_that_another_does(hurried):
    x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)
    result = hurried([(x + y) * 5 ^ x, y, sat.u32(7)], "rdna3")
    assert (result.stop_reason, result.lower_bound) == ("time_limit", 0)
    assert result.cost == result.baseline_cost == sum(result.usage.values()) > 0
    assert result.verify().status == "proved"
    assert pickle.loads(pickle.dumps(result)).asm == result.asm
    assert "v_xor_b32" in str(result.explain())
    assert "^" in result.emit("hip")
    assert result.to_json()["asm"] == result.emit("asm").strip()
    assert "v_xor_b32" in result._repr_html_()
