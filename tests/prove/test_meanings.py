"""Each encoding of each operator against its NumPy meaning."""

import itertools
import random

import numpy as np
import pytest

from saturate.errors import TypingError
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import from_bits, make, postorder, substitute, var
from saturate.ir.functions import select
from saturate.ir.numerics import bits_of
from saturate.ir.opcode import opcode
from saturate.ir.operators import OPERATORS, operator
from saturate.ir.sampling import same_values
from saturate.ir.types import FLOATS, INTEGERS, TYPES, bool_, f16, f32, i8, i32, u8, u16, u32, u64
from saturate.prove import cases
from saturate.prove.bitvectors import BitVectorSolver, by_bit_vectors
from saturate.prove.budget import Budget
from saturate.prove.goal import FALSE, TRUE, Goal, is_approximate, normalized
from saturate.prove.integers import by_integers
from saturate.prove.one_bit import of_one_bit
from saturate.prove.reals import by_reals
from saturate.prove.rounding import by_rounding
from saturate.prove.specified import specified, throughout
from saturate.prove.testing import contrary, counterexample, draw, run_all

EVERY_TYPE = tuple(TYPES.values())
ENTRIES = [entry for entry in OPERATORS.values() if entry.arity]


def opcodes(entry, types=EVERY_TYPE):
    for type_, result in itertools.product(types, types if entry.converts else [None]):
        operands = (bool_, type_, type_) if entry.name == "select" else (type_,) * entry.arity
        try:
            op = opcode(entry, operands, result)
        except TypingError:
            continue
        if result is not type_:
            yield op


def applied(op):
    return make(op, *(var(f"x{k}", type_) for k, type_ in enumerate(op.operands)))


def constant(values, lane, type_):
    return from_bits(int(bits_of(values)[lane % len(values)]), type_)


def test_every_operator_has_a_meaning_for_the_solver():
    assert all(entry.smt or entry.definition for entry in ENTRIES)


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry.smt], ids=str)
def test_smt_agrees_with_numpy_and_is_open_where_numpy_is(entry):
    for node in map(applied, opcodes(entry)):
        lanes = 24 if entry.converts else 48
        inputs = draw([*postorder([node]), *_limits(node)], lanes)
        [results] = run([node], inputs)
        is_open = np.broadcast_to(_is_open(node, inputs), lanes)
        terms = [make(node.op, *(constant(inputs[x], k, x.type) for x in node.args)) for k in range(lanes)]
        expected = [constant(results, k, node.type) for k in range(lanes)]
        fixed = [k for k in range(lanes) if not is_open[k]]
        assert not _can_differ([(terms[k], expected[k]) for k in fixed]), node.op
        for k in np.flatnonzero(is_open)[:2]:
            assert is_approximate(node) or _can_differ([(terms[k], expected[k])]), node.op


def _limits(node):
    """The floats at which a conversion to an integer stops being specified."""
    source = node.op.operands[0]
    if source.is_float and node.type.is_integer:
        with np.errstate(over="ignore"):
            yield from (source(float(n)) for n in (node.type.min - 1, node.type.min, node.type.max + 1))


def _is_open(node, inputs):
    with np.errstate(all="ignore"):
        return is_approximate(node) | node.op.unspecified(*(inputs[x] for x in node.args))


def _can_differ(pairs):
    solver = BitVectorSolver([], Budget.of(60), [side for pair in pairs for side in pair])
    terms = solver.script.terms
    differences = " ".join(f"(distinct {terms[a]} {terms[b]})" for a, b in pairs)
    solver.require(f"(or false false {differences})")
    return solver.is_satisfiable()


def random_expressions(seed, types, names, count):
    """Small expressions over a few variables, some with ranges, and awkward constants."""
    rng = random.Random(seed)
    ops = [op for name in names for op in opcodes(operator(name), (bool_, *types))]
    leaves = {bool_: [var("p", bool_)]}
    for type_ in types:
        numbers = (
            [0.0, -0.0, 1.0, -2.0, 0.5, 3.0, 1025.0, 2.0**-20, np.inf]
            if type_.is_float
            else [0, 1, 2, 3, 6, 7, -1, -4, 0x70]
        )
        ranged = var(f"r_{type_}", type_, None if type_.is_float else (max(type_.min, -3), 20))
        constants = [type_(n if type_.is_float else type_.wrap(n)) for n in numbers]
        leaves[type_] = [var(f"x_{type_}", type_), var(f"y_{type_}", type_), ranged] * 3 + constants

    def grow(type_, depth):
        choices = [op for op in ops if op.type is type_]
        if not depth or not choices:
            return rng.choice(leaves[type_])
        name = rng.choice(sorted({op.name for op in choices}))
        op = rng.choice([op for op in choices if op.name == name])
        return make(op, *(grow(operand, rng.randrange(depth // 2, depth)) for operand in op.operands))

    return [(grow(rng.choice(types), 3), [grow(bool_, 2) for _ in range(3)]) for _ in range(count)]


PLAIN = [entry.name for entry in ENTRIES if not entry.definition]
ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "neg",
    "div",
    "rem",
    "floordiv",
    "mod",
    "shl",
    "shr",
    "and",
    "xor",
    "lt",
    "le",
    "eq",
    "ne",
    "cast",
    "add_fits",
    "mul_fits",
]
ROUNDED = [
    "add",
    "sub",
    "mul",
    "fma",
    "neg",
    "abs",
    "lt",
    "le",
    "eq",
    "ne",
    "select",
    "cast",
    "mul_fits",
    "add_fits",
]


def false_goals(seed, types, names, count):
    """Claims that a value never occurs, each with an input at which it does."""
    for number, (root, conditions) in enumerate(random_expressions(seed, types, names, count)):
        inputs = draw(postorder([root, *conditions]), 8, number)
        values = run_all([root, *conditions], inputs, contrary)
        true_there = [test if values[test][0] else ~test for test in conditions]
        pins = [x.view(x.type.unsigned) == constant(inputs[x], 0, x.type.unsigned) for x in inputs]
        pins += [
            x == constant(inputs[x], 0, x.type)
            for x in inputs
            if x.type.is_float and not np.isnan(inputs[x][0])
        ]
        value = constant(values[root], 0, root.type)
        is_value = root != root if root.type.is_float and np.isnan(value.value) else root == value
        # Pinned last, the inputs are unknowns while the expression is encoded.
        yield Goal.of(select(_all(pins), is_value, FALSE), FALSE, true_there)


def _all(conditions):
    result = TRUE
    for condition in conditions:
        result &= condition
    return result


@pytest.mark.parametrize(
    ("method", "types", "names"),
    [
        (by_integers, (u8, i8), ARITHMETIC),
        (by_integers, (u32, i32, u64), ARITHMETIC),
        (by_integers, (*INTEGERS, f32), PLAIN),
        (by_rounding, (f16,), ROUNDED),
        (by_rounding, (*FLOATS, i32, u8), ROUNDED),
        (by_rounding, (f16, f32, u32), PLAIN),
        (by_rounding, (f16, u16), ["add", "sub", "mul", "fma", "bitcast", "lt"]),
    ],
)
@pytest.mark.parametrize(("seed", "count"), [(0, 40), pytest.param(1, 1000, marks=pytest.mark.slow)])
def test_arithmetic_encodings_prove_nothing_false(method, types, names, seed, count):
    for goal in false_goals(seed, types, names, count):
        assert not method(goal, Budget.of(0.05)), goal


def test_the_reals_agree_with_numpy_where_nothing_rounds():
    checked = set()
    for entry, numbers in itertools.product(
        ENTRIES, [(4.0, -0.5, 3.0), (-2.5, 2.0, 2.0), (0.25, 0.25, -1.0)]
    ):
        for node in map(applied, opcodes(entry, (f32,)) if entry.smt and entry.smt.real else ()):
            given = {x: f32(n) for x, n in zip(node.args, numbers, strict=False) if x.type is f32}
            [result] = run(substitute([node], {node.args[0]: TRUE} | given), {})
            if node.type is f32 and result[0] % 0.125 != 0:
                continue
            assumed = [x == given[x] if x in given else x for x in node.args]
            value = node.type(result[0].item())
            assert by_reals(Goal.of(node, value, assumed), Budget.of(5)), node
            assert not by_reals(
                Goal.of(node, ~value if node.type is bool_ else value + 1, assumed), Budget.of(5)
            )
            checked.add(entry)
    assert checked == {entry for entry in ENTRIES if entry.smt and entry.smt.real}


def test_the_normal_form_keeps_values():
    for number, (root, _) in enumerate(random_expressions(2, EVERY_TYPE[1:], PLAIN, 300)):
        inputs = draw(postorder([root]), 32, number)
        [before], [is_specified] = run_specified([root], inputs)
        [after] = run(normalized([root]), inputs)
        assert np.all(same_values(before, after) | ~is_specified), root


def test_the_condition_for_being_specified_agrees_with_the_evaluator():
    for number, (root, _) in enumerate(random_expressions(3, (*FLOATS, i32, u8, u64), PLAIN, 300)):
        inputs = draw(postorder([root]), 256, number)
        _, [expected] = run_specified([root], inputs)
        [condition] = run(normalized(throughout([root], specified)), inputs)
        assert np.all(condition == expected), root


def test_one_bit_decides_as_the_whole_word_does():
    asked = 0
    for root, _ in random_expressions(4, (u8, i8), ["shl", "shr", "and", "xor", "not", "select", "cast"], 60):
        inputs = draw(postorder([root]), 1)
        pins = [x == constant(inputs[x], 0, x.type) for x in inputs]
        value = constant(run([root], inputs)[0], 0, root.type)
        for flipped in (0, 1, 8, 128):
            if goal := of_one_bit(Goal.of(root, value ^ from_bits(flipped, root.type), pins)):
                asked += 1
                assert (by_bit_vectors(goal, Budget.of(5)) is True) == (flipped == 0), root
    assert asked > 120


x, n, real = var("x", i8), var("n", i8), var("real", f16)


@pytest.mark.parametrize(
    ("way", "term", "assumed"),
    [
        (cases.by_value, x * n, [n & n - 1 == 0]),
        (cases.by_amount, x << n, []),
        (cases.by_amount, x >> n + 1, []),
        (cases.by_sign, x // (n | 1), []),
        (cases.by_exponent, i8(real), [abs(real) < 100]),
    ],
)
def test_cases_leave_out_no_input(way, term, assumed):
    inputs = draw(postorder([term, *assumed]), 40)
    checked = 0
    for lane in range(40):
        pins = [v.view(v.type.unsigned) == constant(inputs[v], lane, v.type.unsigned) for v in inputs]
        goal = Goal.of(term, term ^ i8(_all(pins)), assumed)
        if counterexample(goal, inputs):
            assert any(
                isinstance(by_bit_vectors(case, Budget.of(5)), dict) for case in way(goal, Budget.of(5))
            )
            checked += 1
    assert checked >= 8
