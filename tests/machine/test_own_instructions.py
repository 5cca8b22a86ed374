"""No operator comes out dearer than the instruction that computes it."""

import pytest

import rulesets
import saturate as sat
from saturate.ir.expr import substitute, variables
from saturate.ir.operators import OPERATORS
from saturate.ir.text.vocabulary import vocabulary
from saturate.rules.rule import is_lone_operator


def takes_any_value(parameter, target):
    forms = [x for x in target.definitions if x.role == "form" and not (x.requirements or x.meaning.args)]
    free = [x.kind for x in forms if not x.parameters[0].is_constant and not x.parameters[0].kind]
    return parameter.kind is None or any(kind in free for kind in parameter.kind.closure)


def lone_operators(target):
    """Each operator on plain variables that an instruction computes, and that instruction's least cost."""
    found = {}
    for each in target.selections:
        is_plain = is_lone_operator(each.left) and not (each.conditions or each.constants)
        is_plain &= all(takes_any_value(x, target) for x in each.definition.parameters)
        if is_plain and each.definition.role == "instruction" and each.left.op.name in vocabulary():
            cost = max(target.cost_of(each.definition).usage)
            fresh = {x: sat.var(f"x{k}", x.type) for k, x in enumerate(variables([each.left]))}
            [output] = substitute([each.left], fresh)
            found[output] = min(cost, found.get(output, cost))
    return found


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("name", rulesets.TARGETS)
def test_an_operator_costs_at_most_its_instruction(name, effort):
    target = sat.target(name)
    # A bool that lives in a lane mask costs an instruction on its way in or out.
    costs = {
        output: cost
        for output, cost in lone_operators(target).items()
        if sat.bool_ not in (output.type, *output.op.operands)
    }
    assert len(costs) > 50
    assert {
        str(x): got
        for x, cost in costs.items()
        if (got := sat.optimize(x, target, effort=effort).cost) > cost
    } == {}


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize(
    ("output", "cost"),
    [
        ("signed_dot4(a & 0x0F0F0F0F, b, c)", 2),
        ("permute(a, b, c)", 1),
        ("permute(a, b, c & 0x07070707)", 2),
        ("dot4(a >> 4, b | 0x01010101, 0)", 3),
        ("byte_distance(a & 0xFF00FF, b, c) + 1", 3),
        ("reverse_bits(a & 0xFFFF)", 2),
        ("signed_add_sat(a, 1000)", 1),
    ],
)
def test_an_operator_is_found_again_whatever_its_operands(output, cost, effort, assert_right):
    result = sat.optimize(
        sat.parse(f"def f(a: u32, b: u32, c: u32):\n    return {output}"), "rdna3", effort=effort
    )
    assert result.cost == cost
    assert_right(result)


def test_every_operator_of_the_text_syntax_is_in_python():
    has_symbol = {
        "add",
        "sub",
        "mul",
        "neg",
        "abs",
        "floordiv",
        "mod",
        "and_",
        "or_",
        "xor",
        "not_",
        "shl",
        "shr",
    }
    has_symbol |= {"eq", "ne", "lt", "le", "and", "or", "not"}
    python_names = {"min": "minimum", "max": "maximum", "load": "load_memory"}
    operators = (OPERATORS.keys() & vocabulary().keys()) - has_symbol
    assert len(operators) > 30
    assert {python_names.get(name, name) for name in operators} <= set(sat.__all__)


@pytest.mark.parametrize("target", ["rdna3", "rdna4", "cdna3"])
@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("def f(a: u32, b: u32, c: u32): return a + b, c + u32(a + b < a)", 2),
        ("def f(a: u64, b: u64, c: u32): return a + b, c + u32(a + b < b)", 3),
        ("def f(a: u64, b: u64, c: u64, d: u64): return a + b, c + d + u64(a + b < a)", 4),
    ],
)
def test_a_sum_and_its_carry_are_one_instruction(target, text, cost):
    result = sat.optimize(sat.parse(text), target)
    assert result.cost == result.instruction_count <= cost
    assert result.verify().status == "proved"


def test_a_twin_must_have_the_same_text():
    with pytest.raises(sat.InputError, match="the other way round"):
        sat.target("rdna3").extended("""
@instruction("v_sub_co_u32 {d}, {t0}, {a}, {b}", FULL, temporaries=(bool,), twin=carry_out)
def wrong(a: source, b: source):
    return a - b
""")
