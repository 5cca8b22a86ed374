"""A fact from a condition holds inside its scope, and reaches nothing outside."""

import itertools
import operator

import numpy as np
import pytest

import saturate as sat
from saturate.ir.evaluate import run
from saturate.ir.facts.known import bits_known
from saturate.ir.facts.scopes import Scope
from saturate.ir.signless import signless

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


@pytest.mark.parametrize("type_", [sat.u8, sat.i8])
def test_what_a_scope_knows_is_true_in_it(type_):
    x, y = sat.var("x", type_), sat.var("y", type_, (3, 9))
    xs, ys = np.meshgrid(np.arange(256).astype(type_.numpy), np.arange(3, 10).astype(type_.numpy))
    inputs, narrowed = {x: xs.ravel(), y: ys.ravel()}, 0
    tests = [compare(x, other) for compare in COMPARISONS for other in (y, 0, 100, type_.max)]
    joined = [
        join(a, ~b)
        for a, b in itertools.product(tests[::3], tests[::5])
        for join in (operator.and_, operator.or_)
    ]
    for condition, truth in itertools.product(signless(tests + joined), (True, False)):
        inside = run([condition], inputs)[0] == truth
        for value, stand_in in Scope(condition, truth).stand_ins.items():
            bits = np.broadcast_to(run([value], inputs)[0], inside.shape)[inside].view(np.uint8)
            assert all(bits_known(stand_in).admits(int(k), value.type.bits) for k in set(bits)), condition
            narrowed += value is x
    assert narrowed > 60


def test_a_value_enters_with_its_narrower_range_and_leaves_as_itself():
    x = sat.var("x", sat.u32)
    [condition, value] = signless([(x < 100) & (x >= 40), x // 20])
    inside = (scope := Scope(condition)).entered(value, depth=1)
    assert bits_known(inside)[:2] == (2, 4)
    assert scope.left(inside) is value
    assert bits_known(value).high == sat.u32.max // 20


@pytest.mark.parametrize("target", ["rdna3", "agx"])
def test_a_guarded_fact_does_not_reach_another_use(target, computes):
    x = sat.var("x", sat.u32)
    result = sat.optimize([sat.select(x < 8, x // 8 + 1, 5), x // 8 + 1], target)
    assert "guarded_arm" in result.stats.applications
    assert computes(result, x=[7, 80]) == [[1, 5], [1, 11]]
