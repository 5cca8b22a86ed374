"""The ordered greedy rewriter and its tree automaton."""

import random
import sys

import numpy as np
import pytest

import saturate as sat
from saturate.api.rewrite import rewrite
from saturate.ir.expr import postorder
from saturate.ir.signless import signless
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.library import licensed
from saturate.rules.parser import parse_rules
from saturate.rules.pattern import bits_of, operands_of
from saturate.rules.rewrite import compile_rules, index_of
from saturate.rules.rule import licences_of
from saturate.rules.shipped import shipped_rulesets
from saturate.rules.uses import Uses

x, y, z = (sat.var(name, sat.u32) for name in "xyz")


def rules(*lines):
    return parse_rules("\n".join(["x, y, z = var(u32)", "c = const(u32)", *lines]))


def rewritten(expr, *lines):
    return rewrite(expr, rules(*lines)).outputs[0]


def random_expressions(seed, count):
    rng, nodes = random.Random(seed), [x, y, z]
    operators = [
        getattr(sat.Expr, f"__{name}__") for name in ("add", "sub", "mul", "and", "or", "xor", "lshift")
    ]
    for _ in range(count):
        left, right = rng.choice(nodes[-6:] + nodes[:3]), rng.choice([*nodes[-4:], x, 0, 1, 2, 255])
        nodes.append(rng.choice([rng.choice(operators)(left, right)] * 4 + [~left, -left]))
    return nodes[3:]


def test_keeps_the_name_the_inputs_and_the_types():
    i = sat.var("i", sat.i32)
    result = rewrite(sat.Program([i * 1 + 0, sat.i32(x) - sat.i32(x)], [y, i, x], "kernel"))
    assert result == sat.Program([i, sat.const(0, sat.i32)], [y, i, x], "kernel")


def test_the_first_rule_wins():
    doubling = "as_sum: x * 2 = x + x", "as_shift: x * 2 = x << 1"
    assert rewritten(x * 2, *doubling) is x + x
    assert rewritten(x * 2, *reversed(doubling)) is x << 1


def test_operands_match_in_either_order():
    for expr in ((x & y) | x, (y & x) | x, x | (x & y), x | (y & x)):
        assert rewritten(expr, "absorb: x | x & y = x") is x
    assert rewritten(1 - x, "wrong_way: x - 1 = x + -1") is 1 - x


def test_a_repeated_variable_needs_one_value_and_a_constant_needs_a_constant():
    assert rewritten((x ^ y) - y, "no_match: (x ^ y) - z = (x ^ y) + -z, when(z == 3)").op.name == "sub"
    assert rewritten(x + y - z, "cancel: x + y - y = x").op.name == "sub"
    assert rewritten(x - y, "negate: x - c = x + -c") is x - y
    assert rewritten(x - 1, "negate: x - c = x + -c") is x + 0xFFFFFFFF


def test_conditions_are_proved_from_ranges():
    small, mask = sat.var("small", sat.u32, (0, 200)), "mask: x & 255 = x, when(x < 256)"
    assert rewritten(small & 255, mask) is small
    assert rewritten(x & 255, mask) is x & 255


def test_what_a_rule_makes_is_rewritten_too():
    assert (
        rewritten(x - ~y, "sub: x - y = x + -y", "neg: -~x = x + 1", "order: x + (y + c) = x + y + c")
        .args[1]
        .value
        == 1
    )


def test_float_rules_wait_for_their_licence():
    f = sat.var("f", sat.f32)
    assert rewrite(f + 0.0).outputs[0] is f + 0.0
    assert rewrite(f + 0.0, math="fast").outputs[0] is f
    with pytest.raises(sat.InputError, match="math mode"):
        rewrite(f, math="quick")


def test_exploring_rules_do_not_run():
    assert rewritten(x * 2, "with explore:", "    as_sum: x * 2 = x + x") is x * 2


def test_rules_that_undo_each_other_stop():
    result = rewritten(x * 2, "there: x * 2 = x << 1", "back: x << 1 = x * 2")
    assert result is x * 2


def test_a_rule_that_never_stops_is_set_aside_and_the_others_still_run():
    assert rewritten((x ^ y * 1) * 1, "grow: x ^ y = ~x ^ ~y", "one: x * 1 = x") in {x ^ y, y ^ x}


def test_a_deep_program_needs_no_recursion():
    expr = x
    for _ in range(3000):
        expr = ~~expr
    assert rewritten(expr, "twice: ~~x = x") is x


@pytest.mark.parametrize("seed", range(5))
def test_the_shipped_rules_keep_every_value(seed):
    program = sat.Program(random_expressions(seed, 60), [x, y, z])
    inputs = dict(zip("xyz", np.random.default_rng(seed).integers(0, 2**32, (3, 64), np.uint32), strict=True))
    result = rewrite(program)
    assert len(result.nodes) < len(program.nodes)
    assert np.array_equal(result.evaluate(inputs), program.evaluate(inputs))


def test_the_automaton_offers_every_rule_that_matches_in_order():
    rewrites = compile_rules(licensed(shipped_rulesets(), licences_of("fast")))
    automaton, states, matched = index_of(rewrites), {}, 0
    for node in postorder(signless(random_expressions(9, 150))):
        states[node] = (
            automaton.state(node.op, *map(states.get, node.args))
            if node.args
            else automaton.of_leaf(node.type, node.bits)
        )

        def matching(candidates, node=node):
            return [each for each in candidates if any(each.pattern.match(node, operands_of, bits_of))]

        expected = matching(each for each in rewrites if each.left.op is node.op)
        assert matching(automaton.candidates(states[node])) == expected
        matched += len(expected)
    assert matched > 100


def lines_run(action):
    count = 0

    def tracer(_frame, event, _argument):
        nonlocal count
        count += event == "line"
        return tracer

    earlier = sys.gettrace()
    sys.settrace(tracer)
    try:
        action()
    finally:
        sys.settrace(earlier)
    return count


def test_work_does_not_grow_with_the_number_of_rules():
    """The extra rules use the opcodes of the program, and the table of states starts empty."""
    roots = signless(random_expressions(0, 200))

    def work(extra):
        shapes = ("(x + {0}) - {0}", "(x ^ {0}) ^ {0}", "(x | {0} & y) & x", "(x - {0}) + {0}")
        lines = [f"r{k}: {shapes[k % 4].format(1000 + k)} = x" for k in range(extra)]
        rewrites = compile_rules(rules(*lines, "one: x * 1 = x", "zero: x + 0 = x").rules)
        results = GreedyRewriter(rewrites).run(roots)  # so that facts and patterns are cached for both counts
        rewriter = GreedyRewriter(rewrites)
        return lines_run(lambda: rewriter.run(roots)), results

    (few, first), (many, second) = work(8), work(2000)
    assert all(a is b for a, b in zip(first, second, strict=True))
    assert 0 < many <= 1.02 * few


def test_uses_follow_replacements():
    product = x * y
    first, second = product + z, product - z
    uses = Uses([first, second, second])
    assert (uses[product], uses[second], uses[z]) == (2, 2, 2)
    uses.replace(first, x)
    assert (uses[product], uses[x], uses[z]) == (1, 2, 1)
    uses.replace(product, z)
    assert (uses[z], uses[x], uses[y]) == (2, 1, 0)
