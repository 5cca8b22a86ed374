"""Each operator against a scalar model in Python's unbounded integers and fractions."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from formats.awkward_programs import awkward_program

from saturate.ir.derived import inline_derived
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import apply, bitcast, cast, const, var
from saturate.ir.functions import div, fma, maximum, minimum, select
from saturate.ir.opcode import fold
from saturate.ir.program import evaluate
from saturate.ir.sampling import same_values, sample
from saturate.ir.signless import signless, typed
from saturate.ir.types import FLOATS, INTEGERS, bool_, f16, f32, f64, i8, i32, i64, u8, u32, u64


def models(type_):
    bits, mask = type_.bits, type_.mask
    unary = {
        "neg": operator.neg,
        "abs": abs,
        "not": operator.invert,
        "popcount": lambda a: (a & mask).bit_count(),
        "clz": lambda a: bits - (a & mask).bit_length(),
        "ctz": lambda a: (a & -a).bit_length() - 1 if a else bits,
    }
    plain = ("add", "sub", "mul", "floordiv", "mod", "xor", "eq", "ne", "lt", "le")
    binary = {name: getattr(operator, name) for name in plain} | {
        "and": operator.and_,
        "or": operator.or_,
        "min": min,
        "max": max,
        "div": lambda a, b: math.trunc(Fraction(a, b)),
        "rem": lambda a, b: a - b * math.trunc(Fraction(a, b)),
        "shl": lambda a, b: a << b % bits,
        "shr": lambda a, b: a >> b % bits,
        "mulhi": lambda a, b: a * b >> bits,
    }
    return [
        (name, arity, model)
        for arity, table in enumerate((unary, binary), 1)
        for name, model in table.items()
    ]


def edges(type_):
    values = [
        0,
        1,
        2,
        3,
        7,
        type_.bits,
        type_.bits + 1,
        type_.max // 3,
        type_.max // 2,
        type_.max - 1,
        type_.max,
    ]
    return sorted({type_.wrap(x) for value in values for x in (value, -value, ~value)})


@pytest.mark.parametrize("type_", INTEGERS, ids=str)
def test_integer_operators_at_the_edges(type_):
    for name, arity, model in models(type_):
        variables = [var(letter, type_) for letter in "ab"[:arity]]
        node, rows = apply(name, *variables), list(itertools.product(edges(type_), repeat=arity))
        [found], [is_specified] = run_specified(
            [node], dict(zip(variables, np.array(rows, type_.numpy).T, strict=True))
        )
        assert found.dtype == node.type.numpy
        for row, value, specified in zip(
            rows, found.tolist(), np.broadcast_to(is_specified, len(rows)), strict=True
        ):
            assert specified == (row[-1] != 0 or name not in ("div", "rem", "floordiv", "mod"))
            assert not specified or value == node.type.wrap(model(*row)), (name, row)


def test_integer_casts_extend_by_the_sources_sign_or_truncate():
    for source, result in itertools.product(INTEGERS, (*INTEGERS, bool_)):
        expected = [x != 0 if result is bool_ else result.wrap(x) for x in edges(source)]
        assert evaluate(cast(var("x", source), result), x=edges(source)).tolist() == expected


def nearest(exact, type_):
    """A fraction rounded to the type, ties to even."""
    info = np.finfo(type_.numpy)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    ulp = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / ulp) * ulp
    return float(rounded) if abs(rounded) <= float(info.max) else math.inf if exact > 0 else -math.inf


@pytest.mark.parametrize("type_", FLOATS, ids=str)
def test_float_arithmetic_rounds_once(type_):
    a, b, c = variables = [var(letter, type_) for letter in "abc"]
    inputs = sample(variables, 600)
    results = run([a + b, a * b, fma(a, b, c), fma(a, b, -(a * b))], inputs)
    for x, y, z, *found in zip(*(array.tolist() for array in (*inputs.values(), *results)), strict=True):
        if all(map(math.isfinite, (x, y, z, found[1]))):
            x, y, z = map(Fraction, (x, y, z))
            exact = x + y, x * y, x * y + z, x * y - Fraction(found[1])
            assert found == [nearest(value, type_) for value in exact]


def test_cases_that_rounding_twice_gets_wrong():
    a, b, c = (var(letter, f32) for letter in "abc")
    assert evaluate(fma(a, b, c), a=1 + 2**-12, b=1 + 2**-12, c=2**-80) == 1 + 2**-11 + 2**-23
    assert evaluate(f32(var("n", u64)), n=2**63 + 2**39 + 1) == 2.0**63 + 2.0**40
    assert evaluate(f16(var("x", f64)), x=1 + 2**-11 + 2**-40) == 1 + 2**-10


def test_nan_and_signed_zero():
    a, b = var("a", f32), var("b", f32)
    results = evaluate([a == b, a != b, a < b, a <= b, minimum(a, b), maximum(b, a)], a=math.nan, b=1)
    assert results == [False, True, False, False, 1, 1]
    assert np.signbit(evaluate([-a, a * -1, 0 - a, fma(a, -1, -0.0)], a=0)).tolist() == [
        True,
        True,
        False,
        True,
    ]


def test_which_lanes_are_unspecified():
    x, n = var("x", f32), var("n", i32)
    inputs = {
        x: np.array([0, -0.5, 255.9, 256, math.nan, 1e-40], np.float32),
        n: np.arange(6, dtype=np.int32),
    }
    roots = [u8(x), minimum(x, -0.0), bitcast(x + 1, u32), div(7, n) + 1, select(n == 0, 0, div(7, n))]
    masks = [np.broadcast_to(mask, 6).astype(int).tolist() for mask in run_specified(roots, inputs)[1]]
    assert masks == [[1, 1, 1, 0, 0, 0], [0, 1, 1, 1, 1, 0], [1, 1, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1], [1] * 6]


def test_folding_works_on_bits():
    x = var("x", i8)
    assert fold(div(x, x).op, 0x80, 0xFF) == 0x80
    assert fold(div(x, x).op, 1, 0) is None
    assert fold(i64(x).op, 0xFE) == 2**64 - 2


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("permute", (0x77665544, 0x33221100, 0x00040703), 0x00447733),
        ("permute", (0x00008000, 0x80000000, 0x0D0C0908), 0xFF00FF00),
        ("dot4", (0xFF020304, 0xFF010101, 10), 255 * 255 + 19),
        ("signed_dot4", (0xFF020304, 0x02010101, 10), 17),
        ("average_bytes", (0xFF000101, 0xFF010202, 0x00000100), 0xFF000201),
    ],
)
def test_derived_operators(name, operands, expected):
    node = apply(name, *(const(x, u32) for x in operands))
    assert evaluate([node, *inline_derived([node])]) == [expected, expected]


def test_the_signless_form_and_the_way_back_keep_the_bits():
    for seed in range(150):
        program = awkward_program(seed)
        inputs, bare = sample(program.inputs, 32), signless(program.outputs)
        back = typed(bare, [output.type for output in program.outputs])
        assert all(
            arg.type is t
            for n in program.with_outputs(back).nodes
            for arg, t in zip(n.args, n.op.operands, strict=True)
        )
        for expected, *others in zip(
            *(run(roots, inputs) for roots in (program.outputs, bare, back)), strict=True
        ):
            assert all(np.all(same_values(expected, other.view(expected.dtype))) for other in others)
