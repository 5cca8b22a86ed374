"""A float format is one entry. These tests use the storage floats in every part."""

import bisect
import itertools
import math
import operator
import pickle
from contextlib import suppress
from fractions import Fraction
from functools import cache, reduce

import ml_dtypes
import numpy as np
import pytest

import saturate as sat
from saturate.errors import TypingError
from saturate.ir.derived import inline_derived
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import apply, bitcast, cast, const, make, var, variables
from saturate.ir.facts import floats, known
from saturate.ir.facts.integers import Bits
from saturate.ir.numerics import bits_of
from saturate.ir.opcode import fold, opcode
from saturate.ir.operators import OPERATORS
from saturate.ir.promotion import common_type
from saturate.ir.sampling import same_values, sample
from saturate.ir.storage import in_bits
from saturate.ir.types import (
    FLOATS,
    SPELLINGS,
    STORAGE_FLOATS,
    bf16,
    f4e2m1,
    f8e4m3,
    f8e5m2,
    f16,
    f32,
    f64,
    i32,
    i64,
    u8,
    u16,
)
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal, normalized
from saturate.prove.programs import equivalent
from saturate.prove.rounding import by_rounding

e5m2, NEW = f8e5m2, (bf16, f8e5m2)
each_new_type = pytest.mark.parametrize("type_", NEW, ids=str)
"""Those in IEEE 754's layout."""
each_storage_float = pytest.mark.parametrize("type_", STORAGE_FLOATS, ids=str)


@pytest.fixture(autouse=True)
def silent_numpy():
    with np.errstate(all="ignore"):
        yield


def every_value(type_):
    return np.arange(1 << type_.bits, dtype=type_.unsigned.numpy).view(type_.numpy)


@cache
def magnitudes(type_):
    """The exact value of each bit pattern from +0 to +inf, which stands for 2**ceiling."""
    format_ = type_.format
    fields = (divmod(bits, 1 << format_.mantissa_bits) for bits in range(format_.exponent_mask + 1))
    return [
        (mantissa + (1 << format_.mantissa_bits if exponent else 0))
        * Fraction(2) ** (format_.grain + max(exponent - 1, 0))
        for exponent, mantissa in fields
    ]


def rounded(exact, type_):
    """The nearest value of the type, ties to even, found without NumPy."""
    values, size = magnitudes(type_), abs(Fraction(exact))
    above = min(bisect.bisect_left(values, size), len(values) - 1)
    bits = min(above, max(above - 1, 0), key=lambda k: (abs(values[k] - size), k % 2))
    return math.copysign(math.inf if bits == len(values) - 1 else values[bits], exact)


@pytest.mark.parametrize("type_", [*FLOATS, *STORAGE_FLOATS], ids=str)
def test_limits_follow_from_exponent_and_mantissa(type_):
    ours, theirs = type_.format, ml_dtypes.finfo(type_.numpy)
    assert (type_.bits, ours.digits, ours.ceiling) == (theirs.bits, theirs.nmant + 1, theirs.maxexp)
    limits = theirs.max, theirs.tiny, theirs.eps, theirs.smallest_subnormal
    assert (ours.largest, ours.tiny, ours.epsilon, ours.smallest_subnormal) == tuple(map(float, limits))


@pytest.mark.parametrize(
    ("type_", "results"),
    [
        (bf16, [464, 464, math.inf, -math.inf, math.nan]),
        (f8e5m2, [448, 448, math.inf, -math.inf, math.nan]),
        (f8e4m3, [448, math.nan, math.nan, math.nan, math.nan]),
        (f4e2m1, [6, 6, 6, -6, 0]),
    ],
    ids=str,
)
def test_overflow_and_nan(type_, results):
    got = sat.evaluate(type_(var("x", f32)), x=[464, 465, f32.format.largest, -math.inf, math.nan])
    np.testing.assert_array_equal(got.astype(float), results)


def spelled(node, values):
    """The node's bits as targets and solvers compute them, from the values of its operands."""
    bits = {x: var(x.name, x.type.unsigned) if x.type.is_storage else x for x in values}
    inputs = {bits[x]: column.view(bits[x].type.numpy) for x, column in values.items()}
    return run(inline_derived(in_bits([node], bits)), inputs)[0].view(node.type.numpy)


@each_storage_float
def test_the_definitions_of_the_casts_are_those_of_ml_dtypes(type_):
    stored, single, values = var("x", type_), var("x", f32), every_value(type_)
    assert same_values(spelled(f32(stored), {stored: values}), values.astype(np.float32)).all()
    # Each bit that a format keeps or rounds by is in the upper half, and the lower half only breaks ties.
    upper = np.arange(1 << 16, dtype=np.uint32)[:, None] << 16
    singles = (upper | np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)).ravel().view(np.float32)
    wanted = (singles if type_.format.has_nan else np.where(singles != singles, 0, singles)).astype(
        type_.numpy
    )
    assert same_values(spelled(type_(single), {single: singles}), wanted).all()
    half, halves = var("x", f16), every_value(f16)
    assert same_values(spelled(type_(half), {half: halves}), run([type_(half)], {half: halves})[0]).all()


@each_storage_float
def test_every_operator_means_in_bits_what_it_evaluates_to(type_):
    nodes = [cast(var("a", source), type_) for source in SPELLINGS.values() if source is not type_]
    nodes += [cast(var("a", type_), result) for result in SPELLINGS.values() if result is not type_]
    nodes += [sat.ldexp(var("a", type_), var("n", i32)), var("a", type_.unsigned).view(type_)]
    for entry in OPERATORS.values():
        with suppress(TypingError):
            nodes += (
                [apply(entry.name, *(var(x, type_) for x in "abc"[: entry.arity]))] if entry.arity else []
            )
    assert len(set(nodes)) > 60
    for node in dict.fromkeys(nodes):
        inputs = sample(variables([node]), 400)
        [wanted], [is_specified] = run_specified([node], inputs)
        assert (same_values(spelled(node, inputs), wanted) | ~is_specified).all(), node


@pytest.mark.parametrize("source", [sat.u32, i32, sat.u64, i64, f64], ids=str)
def test_a_wide_number_just_past_a_tie_rounds_once(source):
    x, shifts = var("x", source), range(2, (53 if source is f64 else source.bits) - 10)
    numbers = [((257 + odd) << shift) + nudge for shift in shifts for odd in (0, 2) for nudge in (-1, 0, 1)]
    numbers += [-number for number in numbers if source.kind != "uint"]
    got = spelled(bf16(x), {x: np.array(numbers, source.numpy)})
    assert got.tolist() == [rounded(number, bf16) for number in numbers]


def test_nibbles():
    word, byte = var("word", sat.u32), var("byte", u8)
    assert sat.evaluate(f32(word.view("f4e2m1x8")), word=0xF7654321).tolist() == [0.5, 1, 1.5, 2, 3, 4, 6, -6]
    assert sat.evaluate(byte.view(f4e2m1).view(u8), byte=0xAB) == 0xB
    assert equivalent([byte.view(f4e2m1).view(u8)], [byte]).status == "refuted"
    assert sat.simplify(byte.view(f4e2m1).view(u8)).evaluate(byte=0xAB) == [0xB]
    with pytest.raises(TypingError, match="f4e2m1 has no NaN"):
        const(math.nan, f4e2m1)
    with pytest.raises(TypingError, match="can't address a single f4e2m1"):
        sat.load_memory(var("p", sat.u64), f4e2m1)


def test_other_ways_in():
    assert sat.evaluate(sat.load_memory(2, bf16), memory=np.array([1, 2.5], bf16.numpy)) == 2.5

    def scale(v, k):
        return f32(v) * f32(k)

    scale.__annotations__ = {"v": "f8e4m3x4", "k": bf16}
    program = sat.trace(scale)
    assert program == sat.parse("def scale(v: f8e4m3x4, k: bf16): return f32(v) * f32(k)")
    assert sat.from_networkx(sat.to_networkx(program)) == program
    node = {"id": "y", "op": "to_bf16", "args": ["x"]}
    with pytest.raises(sat.InputError, match="unknown operator 'to_bf16'"):
        sat.from_json({"inputs": [{"name": "x", "type": "f32"}], "nodes": [node], "outputs": ["y"]})


def test_a_users_rule_on_a_storage_float_is_decided_in_bits():
    [rule] = sat.rules_from_text("x, y = var(bf16)\nsame: -x * -y = x * y").rules
    assert not rule.is_unproved
    with pytest.raises(sat.RuleError, match="with x: f8e4m3 = "):
        sat.rules_from_text("x = var(f8e4m3)\nback: x * 2.0 * 0.5 = x")


@each_new_type
def test_constants_are_encoded_by_the_format(type_):
    finite = magnitudes(type_)[:-1]
    assert [type_.decode(bits) for bits in range(len(finite))] == finite
    assert [type_.encode(float(value)) for value in finite] == list(range(len(finite)))
    just_past_a_tie = 1 + type_.format.epsilon / 2 + 2**-40
    for number in (0.1, -3.3, 1e30, 1e300, 1e-6, just_past_a_tie):
        assert const(number, type_).value == rounded(number, type_)


@each_new_type
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("add", operator.add),
        ("sub", operator.sub),
        ("mul", operator.mul),
        ("div", operator.truediv),
        ("min", min),
        ("max", max),
    ],
)
def test_evaluation_and_folding_round_the_exact_result_once(type_, name, exact):
    node = apply(name, *(var(letter, type_) for letter in "abc"[: OPERATORS[name].arity]))
    inputs = sample(node.args, 600)
    is_ordinary = np.all([np.isfinite(column) & (column != 0) for column in inputs.values()], axis=0)
    columns = {x.name: column[is_ordinary] for x, column in inputs.items()}
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    expected = [rounded(exact(*map(Fraction, row)), type_) for row in rows]
    assert len(expected) > 100
    assert sat.evaluate(node, columns).tolist() == expected
    assert [type_.decode(fold(node.op, *map(type_.encode, row))) for row in rows] == expected


@each_new_type
@pytest.mark.parametrize("source", [f16, f32, f64, i32, i64, *NEW], ids=str)
def test_a_cast_rounds_once(source, type_):
    x = var("x", source)
    values = sample([x], 500)[x]
    values = values[np.isfinite(values)]
    assert sat.evaluate(cast(x, type_), x=values).tolist() == [rounded(v, type_) for v in values.tolist()]


def test_what_is_unspecified_follows_the_entry():
    for type_, is_flushed in ((bf16, True), (e5m2, False)):
        x = var("x", type_)
        inputs = {x: np.array([type_.format.smallest_subnormal, 1, -0.0, np.nan], type_.numpy)}
        _, masks = run_specified([x + 1.0, sat.minimum(x + 0.0, -0.0), i32(x)], inputs)
        assert [np.broadcast_to(mask, 4).tolist() for mask in masks] == [
            [not is_flushed, True, True, True],
            [not is_flushed, True, False, True],
            [not is_flushed, True, True, False],
        ]


@each_storage_float
def test_programs_print_and_read_back(type_):
    x = var("x", type_)
    assert repr(f32(x * 1.5 + 2)) == "f32(x * 1.5 + 2.0)"
    patterns = range(0, 1 << type_.bits, max(type_.mask // 500, 1))
    constants = [sat.from_bits(bits, type_) for bits in patterns]
    program = sat.Program([x + 0.1, sat.broadcast(x, 2)[1], *constants])
    assert sat.parse(sat.to_text(program)) == program
    assert sat.from_json(sat.to_json(program)) == program
    assert pickle.loads(pickle.dumps(program)) == program


@each_new_type
def test_samples_reach_the_edges(type_):
    x, format_ = var("x", type_), type_.format
    values = sample([x], 4000)[x]
    edges = {0, format_.smallest_subnormal, format_.tiny, format_.largest, math.inf}
    assert values.dtype == type_.numpy and np.isnan(values).any()
    assert {type_.encode(sign * float(edge)) for edge in edges for sign in (1, -1)} <= set(bits_of(values))


def admits(facts, bits, type_):
    return facts.admits(bits, type_.bits if isinstance(facts, Bits) else type_)


def some_facts(type_, rng, most):
    """The joined facts of a few near values, and up to `most` of their neighbours that those admit."""
    start, spread = rng.integers(1 << type_.bits), 1 << rng.integers(1, type_.bits)
    members = ((start + rng.integers(0, spread, 3)) & type_.mask).tolist()
    facts = reduce(lambda a, b: known.join(a, b, type_), (known.exactly(bits, type_) for bits in members))
    others = ((start + rng.permutation(spread)[:most]) & type_.mask).tolist()
    admitted = [*members, *(bits for bits in others if admits(facts, bits, type_))]
    return facts, np.array(admitted, type_.unsigned.numpy).view(type_.numpy)


def opcodes_with_facts():
    for type_, name in itertools.product(STORAGE_FLOATS, sorted(floats.TRANSFERS)):
        if not (OPERATORS[name].converts or OPERATORS[name].definition):
            yield opcode(name, (type_,) * OPERATORS[name].arity)
    for source, result in itertools.permutations([*STORAGE_FLOATS, f16, u8, u16], 2):
        if source.is_storage or result.is_storage:
            yield opcode("cast", (source,), result)
    for type_ in STORAGE_FLOATS:
        yield opcode("bitcast", (type_,), type_.unsigned)
        yield opcode("bitcast", (type_.unsigned,), type_)


@pytest.mark.parametrize("op", list(opcodes_with_facts()), ids=str)
def test_facts_admit_every_result(op):
    rng = np.random.default_rng(op.digest)
    node = make(op, *(var(f"x{k}", type_) for k, type_ in enumerate(op.operands)))
    for _ in range(12):
        most = 256 if len(op.operands) == 1 else 16
        operands, values = zip(*(some_facts(type_, rng, most) for type_ in op.operands), strict=True)
        inputs = dict(zip(node.args, (grid.ravel() for grid in np.meshgrid(*values)), strict=True))
        facts = known.transfer(op, *operands)
        results = np.unique(bits_of(run([node], inputs)[0])).tolist()
        assert [bits for bits in results if not admits(facts, bits, op.type)] == [], (operands, facts)


@pytest.mark.parametrize(
    ("source", "result"), list(itertools.permutations([*STORAGE_FLOATS, f16], 2)), ids=str
)
def test_facts_hold_for_every_value_of_a_chain_of_casts(source, result):
    """An f16 just below 2**16 rounds up to it as a bf16, though the two are equally wide."""
    x = var("x", source)
    there = cast(x, result)
    nodes = [there, cast(there, source), sat.floor(there) * 0.5, abs(there) + 1.0]
    for node, values in zip(nodes, run(nodes, {x: every_value(source)}), strict=True):
        facts = known.facts_of(node)
        assert all(facts.admits(bits, node.type) for bits in np.unique(bits_of(values)).tolist()), node


def test_facts_know_the_precision():
    a, b = var("a", f8e4m3), var("b", f8e5m2)
    assert known.facts_of(apply("mul_fits", f32(a), f32(b))).constant == 1


def test_two_formats_of_one_width_are_not_one_type():
    assert common_type([f16, bf16]) is f32
    assert common_type([e5m2, bf16, i64]) is bf16
    half, word = var("half", f16), var("word", u16)
    assert bitcast(half, bf16) is bitcast(bitcast(half, u16), bf16)
    assert [x.type for x in normalized([half.view(bf16), half.view(u16).view(f16)])] == [bf16, f16]
    with pytest.raises(TypingError, match="bitcast from f16 to bf16 must go through u16"):
        opcode("bitcast", (f16,), bf16)
    assert equivalent([f32(half.view(bf16))], [f32(half)]).status == "refuted"
    assert equivalent([f32(word.view(bf16))], [(sat.u32(word) << 16).view(f32)]).status == "proved"


@each_new_type
def test_a_true_equality_is_proved(type_):
    x, y = var("x", type_), var("y", type_)
    assert equivalent([x * 2.0 - y], [-y + (x + x)]).status == "proved"


@pytest.mark.parametrize(
    ("type_", "status"), [(f16, "proved"), (bf16, "refuted"), (e5m2, "refuted")], ids=str
)
def test_what_needs_the_digits_of_f16_is_refuted_for_the_others(type_, status):
    n = var("n", u16, (0, 2048))
    there_and_back = f32(type_(n))
    assert equivalent([there_and_back], [f32(n)]).status == status
    assert by_rounding(Goal.of(there_and_back, f32(n)), Budget.of(2)) == (status == "proved")


@pytest.mark.parametrize(("type_", "status"), [(f16, "refuted"), (bf16, "proved")], ids=str)
def test_what_needs_the_range_of_bf16_is_refuted_for_f16(type_, status):
    x = type_(var("n", u16))
    assert equivalent([x * 4.0 * 0.25], [x]).status == status


@each_new_type
def test_reassociation_needs_its_licence(type_):
    x, y, z = (var(name, type_) for name in "xyz")
    fast = frozenset({"reassoc"})
    assert equivalent([(x + y) + z], [x + (y + z)], licences=fast).status == "proved"
    assert equivalent([(x + y) + z], [x + (y + z)]).status == "refuted"
