"""Checks facts against values: every f16 value for one operand, and seeded samples otherwise."""

import itertools
import random
from functools import cache, reduce

import numpy as np
import pytest

from saturate.errors import TypingError
from saturate.ir.expr import cast, from_bits, make, var
from saturate.ir.facts import floats
from saturate.ir.facts import known as facts
from saturate.ir.facts.integers import Bits
from saturate.ir.functions import select
from saturate.ir.numerics import bits_of
from saturate.ir.opcode import opcode
from saturate.ir.operators import OPERATORS, operator
from saturate.ir.sampling import sample
from saturate.ir.types import FLOATS, TYPES, f16, f32, f64, i8, i32, i64, u8, u16, u32
from saturate.prove.testing import contrary, draw, run_all

EVERY_HALF = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def measured(values):
    """Ranks, digits, grains and ceilings, computed apart from the analysis."""
    pattern = bits_of(values).view(f"i{values.itemsize}").astype(np.int64)
    ranks = np.where(pattern < 0, ~(pattern & (1 << 8 * values.itemsize - 1) - 1), pattern)
    with np.errstate(invalid="ignore"):
        fraction, ceilings = np.frexp(np.where(np.isfinite(values), values, 0).astype(float))
    whole = (np.abs(fraction) * 2.0**53).astype(np.int64)
    digits = np.where(whole == 0, 0, 53 - np.bitwise_count(~whole & whole - 1).astype(int))
    return ranks, digits, ceilings - digits, ceilings


HALVES_MEASURED = measured(EVERY_HALF)


def admitted(known, values):
    if isinstance(known, Bits):
        bits = bits_of(values)
        signed = -bits.astype(int) if values.dtype == bool else bits.view(f"i{values.itemsize}")
        holds = (
            (known.low <= bits)
            & (bits <= known.high)
            & (known.signed_low <= signed)
            & (signed <= known.signed_high)
        )
        return holds & (bits & known.zeros == 0) & (bits & known.ones == known.ones)
    ranks, digits, grains, ceilings = HALVES_MEASURED if values is EVERY_HALF else measured(values)
    is_precise = (digits <= known.digits) & (grains >= known.grain) & (ceilings <= known.ceiling)
    holds = (known.low <= ranks) & (ranks <= known.high) & (is_precise | (digits == 0))
    if known.constant is not None:
        holds &= bits_of(values) == known.constant
    return np.where(np.isnan(values), known.may_be_nan, holds)


@cache
def pool(type_):
    return sample([x := var("x", type_)], 2000, type_.bits)[x]


def some_facts(type_, rng, most):
    """The facts of a few values, and as many as `most` of the values that those facts admit."""
    members = pool(type_)[rng.integers(0, 2000, rng.integers(2, 5))]
    known = reduce(
        lambda a, b: facts.join(a, b, type_), (facts.exactly(int(bits), type_) for bits in bits_of(members))
    )
    assert admitted(known, members).all()
    everything = EVERY_HALF if type_ is f16 else pool(type_)
    others = everything[admitted(known, everything)]
    return known, np.concatenate([members, others if len(others) <= most else rng.choice(others, most)])


def float_opcodes():
    for name, source in itertools.product(floats.TRANSFERS, TYPES.values()):
        for result in TYPES.values() if operator(name).converts else [None]:
            try:
                op = opcode(name, (source,) * operator(name).arity, result)
            except TypingError:
                continue
            if (source.is_float or op.type.is_float) and result is not source:
                yield op


def check_transfer(op, rounds):
    rng = np.random.default_rng(op.digest)
    most = 1 << 16 if len(op.operands) == 1 else 6 if op.name == "mul_fits" else 40
    for _ in range(rounds):
        known, values = zip(*(some_facts(type_, rng, most) for type_ in op.operands), strict=True)
        if all(operand.constant is not None for operand in known):
            continue
        node = make(op, *(var(f"x{k}", type_) for k, type_ in enumerate(op.operands)))
        inputs = dict(zip(node.args, (grid.ravel() for grid in np.meshgrid(*values)), strict=True))
        result = facts.transfer(op, *known)
        assert admitted(result, run_all([node], inputs)[node]).all(), (known, result)
        assert admitted(result, run_all([node], inputs, contrary)[node]).all(), (known, result)


@pytest.mark.parametrize("op", list(float_opcodes()), ids=str)
@pytest.mark.parametrize("rounds", [12, pytest.param(100, marks=pytest.mark.slow)])
def test_float_transfer(op, rounds):
    check_transfer(op, rounds)


@pytest.mark.parametrize("type_", FLOATS)
def test_float_meet_and_join(type_):
    rng = np.random.default_rng(0)
    for _ in range(100):
        (a, of_a), (b, of_b) = (some_facts(type_, rng, 1 << 16) for _ in range(2))
        assert admitted(facts.join(a, b, type_), np.concatenate([of_a, of_b])).all()
        assert admitted(facts.meet(a, b, type_), of_a[admitted(b, of_a)]).all()


def test_admits_agrees_with_the_measure_above():
    rng = np.random.default_rng(1)
    for type_ in FLOATS * 5:
        known, values = some_facts(type_, rng, 1)[0], pool(type_)[:200]
        assert [known.admits(int(bits), type_) for bits in bits_of(values)] == admitted(
            known, values
        ).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_facts_hold_throughout_random_programs(seed):
    rng, types = random.Random(seed), list(TYPES.values())
    nodes = {type_: [var(type_.name, type_)] for type_ in types}
    for type_, k in itertools.product(types, range(4)):
        nodes[type_].append(from_bits(int(rng.choice(bits_of(pool(type_)))), type_))
        if type_.is_integer:
            nodes[type_].append(
                var(f"{type_}{k}", type_, tuple(sorted(rng.choices(pool(type_).tolist(), k=2))))
            )
    entries = [entry for entry in OPERATORS.values() if entry.arity and entry.name != "fma"]
    for entry in rng.choices([*entries, *[operator("cast")] * 8], k=1500):
        type_ = rng.choice(types)
        operands = (TYPES["bool"], type_, type_) if entry.name == "select" else (type_,) * entry.arity
        try:
            op = opcode(
                entry, operands, rng.choice([t for t in types if t is not type_]) if entry.converts else None
            )
        except TypingError:
            continue
        nodes[op.type].append(make(op, *(rng.choice(nodes[operand]) for operand in operands)))
    everything = list(itertools.chain(*nodes.values()))
    for node, values in run_all(everything, draw(everything, 64, seed), contrary).items():
        assert admitted(facts.facts_of(node), values).all(), node


byte, signed = var("byte", i32, (0, 255)), var("signed", i32, (-7, 7))


@pytest.mark.parametrize(
    ("expr", "interval"),
    [
        (cast(byte, i8), (-128, 127)),
        (cast(byte + 256, u8), (0, 255)),
        (cast(var("n", u32, (250, 260)), u8), (0, 255)),
        (cast(signed, u16), (0, 65535)),
        (cast(cast(signed, u8), i8), (-7, 7)),
        (var("n", u8, (200, 210)) + 100, (44, 54)),
        (signed // 2, (-4, 3)),
        (make(opcode("div", (i32, i32)), signed, i32(2)), (-3, 3)),
        (signed % 4, (0, 3)),
        (make(opcode("rem", (i32, i32)), signed, i32(4)), (-3, 3)),
        (byte * -3, (-765, 0)),
        (byte << 33, (0, 510)),
        (abs(var("n", i8)), (-128, 127)),
        ((f32(np.inf) * 0.0).view(u32), (0, u32.max)),
        (byte // signed, (i32.min, i32.max)),
        (cast(cast(byte, f32) * 0.5, i64), (0, 127)),
        (cast(select(byte < 3, f64(np.nan), 1.0), u8), (0, 255)),
    ],
    ids=repr,
)
def test_range_where_others_went_wrong(expr, interval):
    assert facts.bits_known(expr).interval(expr.type) == interval
