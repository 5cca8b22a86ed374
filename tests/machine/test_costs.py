"""The cost model: banks, frequencies, and the prices that computed rewrites ask for."""

import pytest

import extract
import saturate as sat
from saturate.algebra.prices import OperatorCount
from saturate.egraph.graph import seeded
from saturate.egraph.rulebook import rulebook_of
from saturate.ir.signless import build
from saturate.machine.costs import CostModel
from saturate.machine.targets.model import Bank
from saturate.machine.tiling import Tiling
from saturate.machine.unfused import TargetPrices

SCALAR_MULTIPLY = """
@instruction("s_mul_i32 {d}, {a}, {b}", cost(1), scalar=True)
def s_mul_i32(a: u32, b: u32):
    return a * b
"""
a, b, c = (sat.var(name, sat.u32, (0, 999)) for name in "abc")
x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)


def chosen(target, root, uniform=(), frequencies=None, move=None):
    graph, roots = seeded([root])
    graph.refresh()
    often = {graph.class_of(value): count for value, count in (frequencies or {}).items()}
    costs = CostModel(target, often, set(map(graph.class_of, uniform)), move=move)
    tiling = Tiling(graph, costs, [a, b, c, x, y], roots)
    found = extract.exact(tiling.problem)
    tiles = filter(None, (tiling.tiles[node] for node in found.choices.values()))
    return found.cost, [(tile[0].definition.mnemonic, costs.bank_of(tile[0].definition)) for tile in tiles]


def test_what_is_computed_less_often_is_not_fused_into_what_is_computed_more():
    target, product = (
        sat.target("rdna3").with_cost("v_mad_u32_u24", 1.5).with_cost("v_mad_i32_i24", 1.5),
        a * b,
    )
    target = target.extended('remove("v_mad_u32_u16", "v_mad_i32_i16")')
    total = product + c
    assert chosen(target, total) == (1.5, [("v_mad_u32_u24", Bank.VECTOR)])
    cost, instructions = chosen(target, total, frequencies={total: 100})
    assert (cost, len(instructions)) == (101, 2)


def test_a_uniform_value_may_be_computed_in_the_scalar_bank():
    target, product = sat.target("rdna3").extended(SCALAR_MULTIPLY), x * y
    per_lane = 4, [("v_mul_lo_u32", Bank.VECTOR)]
    assert chosen(target, product, [x, y, product]) == (1, [("s_mul_i32", Bank.SCALAR)])
    assert chosen(target, product, [x, y, product], move=(1,))[0] == 2
    assert chosen(target, product, [x]) == chosen(target, product) == per_lane
    assert "s_mul" not in sat.optimize(product, target).asm


def test_a_comparison_leaves_a_lane_mask():
    assert chosen(sat.target("rdna3"), x < y)[1][0][1] is Bank.MASK


def prices_of(target):
    return TargetPrices(target, rulebook_of((target.ruleset,), target.licences, target.opcodes))


@pytest.mark.parametrize(("target", "terms"), [("rdna3", [1, 1, 1, 1]), ("agx", [1, 1, 2.5, 2.5])])
def test_the_price_of_a_term_comes_from_the_instructions(target, terms):
    assert list(map(prices_of(sat.target(target)).of_term, [1, -8, 256, 45])) == terms
    assert list(map(OperatorCount().of_term, [1, -8, 256, 45])) == [1, 2, 2, 2]


def test_a_changed_cost_changes_the_prices():
    agx, product = sat.target("agx"), build("mul", sat.u32, x, y)
    dearer = prices_of(agx.with_cost("imadd", 1, 9))
    assert (prices_of(agx).multiplies, dearer.multiplies) == ((1, 2.5, 4), (1, 5, 9))
    assert dearer.of_operator(product) == 5
