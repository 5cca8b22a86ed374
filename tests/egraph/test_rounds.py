"""Rules and computed rewrites build on each other's results, round after round."""

from functools import reduce

import pytest

import saturate as sat
from saturate.api.optimize import Optimizer
from saturate.egraph.graph import seeded
from saturate.egraph.terms import REACH, Speller
from saturate.ir.expr import postorder
from saturate.ir.signless import build
from saturate.rules.automaton import Automaton
from saturate.rules.rule import licences_of

a, b, c = (sat.var(name, sat.u32) for name in "abc")
OR_PLUS_AND = "x, y = var(u32)\nwith explore:\n    split_or: x | y = x + y - (x & y)"


def without_rounds(program, rules=None):
    optimizer = Optimizer("rdna3", "default", "strict", rules)
    optimizer.effort = optimizer.effort._replace(iterations=0, searching=None)
    return optimizer.attempt(sat.Program(program), licences_of("strict"), None)


def test_a_computed_rewrite_sees_a_longer_form_that_a_rule_made():
    program, rules = (a | b) + (a & b), ["algebraic", sat.rules_from_text(OR_PLUS_AND)]
    result = sat.optimize(program, rules=rules)
    assert (without_rounds(program, rules).cost, result.cost) == (3, 1)
    assert result.explain().rules[:2] == ["split_or", "linear_sum"]
    assert result.verify().status == "proved"


def test_a_computed_rewrite_sees_what_another_made():
    x = sat.var("x", sat.u32)
    small = sat.var("small", sat.u32, (0, 999))
    program = (sat.select(x < 8, x // 8 + small * 6, small * 6) + 5) // 6
    result = sat.optimize(program)
    assert (without_rounds(program).cost > 3, result.cost) == (True, 0)
    assert {"guarded_arm", "linear_form"} <= set(result.stats.applications)
    assert result.verify().status == "proved"


def test_terms_of_one_class_are_one_atom():
    program = sat.select(a < b, c ^ a, c ^ b) * 3 + a - (c ^ sat.minimum(a, b)) * 3
    result = sat.optimize(program)
    assert (without_rounds(program).cost > 5, result.cost) == (True, 0)
    assert result.verify().status == "proved"


def test_only_what_lies_near_a_change_is_spelled_again():
    value = bottom = build("xor", sat.u32, build("xor", sat.u32, a, b), b)
    for k in range(1, 40):
        value = build("mul" if k % 2 else "xor", sat.u32, value, c)
    graph, roots = seeded([value])
    speller = Speller(graph, roots, [value])
    assert speller.changes(1) == []
    graph.equate(bottom, a, "cancelling", 1)
    graph.refresh()
    [term] = speller.changes(1)
    assert sum(bool(node.args) for node in postorder([term])) == REACH
    assert b not in set(postorder([term]))
    assert speller.changes(2) == []


@pytest.mark.parametrize("is_opaque", [False, True])
def test_the_index_sees_a_node_that_came_after_its_user(is_opaque):
    automaton = Automaton([("multiply-add", build("add", sat.u32, build("mul", sat.u32, a, b), c), ())])
    shifted = build("shl", sat.u32, a, 3)
    graph, [root] = seeded([build("add", sat.u32, shifted, c)])
    graph.equate(shifted, build("mul", sat.u32, a, 8), "as a product")
    graph.refresh()
    states = graph.states(automaton, [graph.class_of(shifted)] * is_opaque)
    assert automaton.candidates(states[root]) == ["multiply-add"] * (not is_opaque)


def test_an_explanation_runs_from_the_program_to_its_result():
    program = sat.select(a < b, c ^ a, c ^ b) * 3 + a - (c ^ sat.minimum(a, b)) * 2
    steps = {step.rule: step for step in sat.optimize(program).explain().rewrites}
    assert steps["add_sub_cancel"].after == "a"


@pytest.mark.parametrize("arm", [lambda x: x * 8, lambda x: x * 9, lambda x: x >> 3, lambda x: c - x])
def test_what_both_arms_do_moves_out_of_a_select(arm):
    assert sat.optimize(sat.select(a < b, arm(a), arm(b))).cost == 2


def test_a_condition_that_is_asked_twice_is_asked_once():
    d = sat.var("d", sat.u32)
    result = sat.optimize(sat.select((a == b) | (a == c), sat.select(a != c, b + d, d), c))
    assert (result.cost, "case_split" in result.explain().rules) == (5, True)
    assert result.verify().status == "proved"


def test_an_operator_moves_through_a_chain_of_constant_arms():
    ranks = [sat.select(sat.var(f"x{k}", sat.u32) == a, sat.u32(k), 0) for k in range(9, 0, -1)]
    result = sat.optimize(
        reduce(sat.maximum, ranks), rules=sat.rules_from_text("with explore:\n constant_arm: computed")
    )
    assert (result.cost, result.stats.applications["constant_arm"]) == (2 * len(ranks), 1)
    assert result.verify().status == "proved"


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_an_operator_on_a_tree_of_constants_is_free(effort):
    tree = sat.select(a < b, sat.select(b < c, sat.u32(700), 1), sat.select(a < c, sat.u32(5000), 9))
    result = sat.optimize(tree // 7, "rdna3", effort=effort)
    assert (result.cost, result.verify().status) == (6, "proved")
