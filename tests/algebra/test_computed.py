"""The computed rewrites, each against plain arithmetic."""

import random

import numpy as np
import pytest

import saturate as sat
from saturate.algebra import multipliers as division
from saturate.algebra.check import Checker
from saturate.algebra.sums import chains, subnormal
from saturate.algebra.sums.forms import Form, Forms
from saturate.ir.evaluate import run
from saturate.ir.expr import postorder
from saturate.prove.programs import equivalent


def test_a_multiplier_is_taken_exactly_when_it_is_right():
    for c in (3, 5, 7, 10, 28, 49):
        for bound in (c, 100, 255, 1000):
            x = np.arange(bound + 1)
            for shift in range(1, 18):
                for find, (multiplier, addend) in (
                    (division.rounded_up, (-(-(1 << shift) // c), 0)),
                    (division.rounded_down, ((1 << shift) // c, (1 << shift) // c)),
                ):
                    is_right = np.array_equal(x * multiplier + addend >> shift, x // c)
                    assert (find(c, bound, shift) is not None) == is_right


@pytest.mark.parametrize("bound", [200, 70_000, (1 << 24) - 1, (1 << 31) - 1, (1 << 32) - 1])
def test_every_way_to_divide_is_right_at_the_steps(bound):
    x, rng = sat.var("x", sat.u32, (0, bound)), random.Random(bound)
    for c in [3, 7, 14, 56, 100, 641, 3136, 65535, 0x80000001, *(rng.randrange(3, bound) for _ in range(20))]:
        steps = [
            k * c + d for k in (0, 1, bound // c - 1, bound // c, rng.randint(0, bound // c)) for d in (-1, 0)
        ]
        points = np.array([*steps, bound]).clip(0, bound).astype(np.uint32)
        ways = list(division.word_quotients(x, bound, c))
        assert ways
        for values in run(ways, {x: points}):
            assert (values == points // c).all()


def test_instances_are_proved():
    x = sat.var("x", sat.u32, (0, 200703))
    ways = [*division.word_quotients(x, 200703, 3136), *subnormal.quotients(x, 1, 0, 3136)]
    assert len(ways) > 1
    assert equivalent([x // 3136] * len(ways), ways).status == "proved"


def test_chains_compute_what_they_claim():
    x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)
    found = {
        (a, b): chain
        for a in range(-20, 70)
        for b in (0, 1, 9, -56)
        if (chain := chains.shortest((a, b), 4, 4))
    }
    assert len(found[45, 0]) == 2
    for (a, b), chain in found.items():
        assert sat.evaluate(chains.follow(chain, x, y), x=1000, y=7) == (1000 * a + 7 * b) % 2**32


def test_a_product_of_constants_with_zero_is_zero():
    forms = Forms()
    *_, form = map(forms.read, postorder([sat.u32(144) * sat.u32(0)]))
    assert form == Form()


def test_a_wrong_computed_rewrite_is_caught():
    x = sat.var("x", sat.u32)
    Checker().check("doubling", [(x * 2, x + x)])
    with pytest.raises(sat.EngineError, match="halving"):
        Checker().check("halving", [(x * 2 >> 1, x)])
