import gc
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from saturate.errors import InputError, TypingError
from saturate.ir.expr import bitcast, const, postorder, var
from saturate.ir.functions import select, sqrt
from saturate.ir.program import Program, evaluate
from saturate.ir.sampling import sample
from saturate.ir.types import dtype, f16, f32, i8, i32, u8, u32, u64

x, n = var("x", f32), var("n", i32)


def test_the_same_structure_is_the_same_object():
    assert n * 2 + 1 is var("n", "int32") * 2 + 1
    assert const(math.nan, f32) is const(-math.nan, f32)
    assert const(0.0, f32) is not const(-0.0, f32)
    assert const(1, u32) is not const(1, i32)
    assert var("n", i32, (0, 9)) is not n
    assert pickle.loads(pickle.dumps(n + 1)) is n + 1


def test_threads_share_nodes():
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda _: sum(range(2000), var("t", u32)), range(4)))
    assert len(set(sums)) == 1


def test_expressions_are_immutable():
    with pytest.raises(AttributeError):
        n.name = "m"


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a // 7,
        lambda a: a % -7,
        lambda a: -100 // (a | 1),
        lambda a: 3 - a * 5,
        lambda a: ~a >> 2 ^ 1 << (a & 3),
        lambda a: abs(-a),
        lambda a: (a > 3) | (a >= -3) & (a != 0),
        lambda a: np.int8(3) * a,
        lambda a: a.astype("float32") / 3 + 0.1,
        lambda a: a.view("uint8") // 2,
    ],
)
def test_python_operators_behave_as_in_numpy(function):
    values = np.arange(-128, 128, dtype=np.int8)
    found, expected = evaluate(function(var("a", i8)), a=values), function(values)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bool(n < 1), "select"),
        (lambda: n + x, "one type, not i32 and f32"),
        (lambda: n + 0.5, "not an integer"),
        (lambda: n / 2, "/ is for floats"),
        (lambda: x & x, "not defined on f32"),
        (lambda: sqrt(n), "not defined on i32"),
        (lambda: select(n, x, x), "bool condition"),
        (lambda: bitcast(x, f16), "one width"),
        (lambda: const(256, u8), "outside u8"),
        (lambda: var("a", u8, (0, 256)), "leaves u8"),
        (lambda: var("a", f32, (0, 1)), "only integers"),
        (lambda: Program([n, 1]), "output 1 is int"),
        (lambda: evaluate(var("a", u8, (0, 9)), a=10), "from 0 to 9"),
        (lambda: evaluate(n, n=1.5), "whole numbers"),
        (lambda: evaluate(n, n="one"), "the values of 'n'"),
        (lambda: evaluate(x, x="one"), "the values of 'x'"),
    ],
)
def test_type_errors_say_why(build, message):
    with pytest.raises(TypingError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: dtype("flaot32"), "did you mean 'float32'"),
        (lambda: var("a", u8, (2, 1)), "is empty"),
        (lambda: var("", u8), "needs a name"),
        (lambda: Program([]), "at least one output"),
        (lambda: Program([n, var("n", u8)]), "two inputs are named 'n'"),
        (lambda: Program(n + 1, [x]), "'n' is used but is not among the inputs"),
        (lambda: evaluate(n + 1), "no value was given for the input 'n'"),
        (lambda: evaluate([n, x], n=[1, 2], x=[1, 2, 3]), "don't broadcast"),
    ],
)
def test_input_errors_say_why(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_evaluation_broadcasts_and_keeps_64_bits():
    total, seven = evaluate([f32(n) + x, const(7, u8)], n=[[1], [2]], x=[0.5, 1.5, 2.5])
    assert total.tolist() == [[1.5, 2.5, 3.5], [2.5, 3.5, 4.5]]
    assert seven.shape == (2, 3)
    assert evaluate(var("w", u64) - 1, w=[1, 2**64 - 1]).tolist() == [0, 2**64 - 2]


def test_a_deep_chain_is_walked_and_freed_without_recursion():
    start = chain = var("start", u32)
    for _ in range(100_000):
        chain += start
    assert len(postorder([chain])) == 100_001
    assert evaluate(chain, start=2) == 200_002
    watched = weakref.ref(start + start)
    del chain
    gc.collect()
    assert watched() is None


def test_samples_are_seeded_and_reach_both_ends_of_a_range():
    i = var("i", i32, (-1000, 100_000))
    values = sample([i], 500, seed=3)[i]
    assert (values.min(), values.max()) == (-1000, 100_000)
    np.testing.assert_array_equal(values, sample([i], 500, seed=3)[i])
