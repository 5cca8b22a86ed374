"""Proves the integer analysis by running its very functions on symbolic facts.

Each function is proved against the contracts of those it calls: transfers against `within`, and that against
`_tightened`. The concrete result comes from the operator's SMT meaning.
"""

import itertools

import pytest

from saturate.errors import TypingError
from saturate.ir.expr import make, var
from saturate.ir.facts import integers
from saturate.ir.facts.integers import Bits
from saturate.ir.opcode import opcode
from saturate.ir.operators import operator
from saturate.ir.types import INTEGERS, bool_, i8, i32, u8, u32
from saturate.prove.bitvectors import Script
from saturate.prove.goal import COSTLY

slow = pytest.mark.slow
QUOTIENTS = {
    "floordiv": lambda x, y: x // y,
    "div": lambda x, y: x // y if (x < 0) == (y < 0) else -(x // -y),
}
WIDTHS = [1, 8, *(pytest.param(width, marks=slow) for width in (16, 32, 64))]


def admits(facts, value, width):
    """That the facts are well formed and true of the value."""
    mask, half = (1 << width) - 1, 1 << width - 1
    signed = (value ^ half) - half
    chains = (
        [0, facts.low, value, facts.high, mask],
        [-half, facts.signed_low, signed, facts.signed_high, half - 1],
    )
    holds = (facts.zeros & ~(mask & ~value) == 0) & (facts.ones & ~value == 0)
    for chain in chains:
        for a, b in itertools.pairwise(chain):
            holds &= a <= b
    return holds


def any_facts_of(path, value, width):
    mask, half = (1 << width) - 1, 1 << width - 1
    facts = Bits(
        *(path.integer(*ends) for ends in [(0, mask)] * 2 + [(-half, half - 1)] * 2 + [(0, mask)] * 2)
    )
    path.assume(admits(facts, value, width))
    return facts


def reach(width):
    """How far the intervals that `within` is proved for may lie from zero."""
    return 1 << 2 * width + 2


def promises(value, width, intervals, zeros, ones):
    """The precondition of `within`."""
    mask = (1 << width) - 1
    holds = (value & zeros == 0) & (~value & ones & mask == 0)
    for start, end in intervals:
        holds &= (-reach(width) <= start) & (start + (value - start & mask) <= end) & (end <= reach(width))
    return holds


@pytest.fixture
def is_sound(holds_on_every_path, monkeypatch):
    """Whether `compute(path)`, which gives a value and a function that gives its facts, is always right."""

    def check(width, compute, max_shift):
        def scenario(path):
            value, analyse = compute(path)

            def within(stated_width, *intervals, zeros=0, ones=0):
                assert stated_width == width and len(intervals) <= 3
                path.claim(promises(value, width, intervals, zeros, ones))
                return any_facts_of(path, value, width)

            monkeypatch.setattr(integers, "within", within)
            path.claim(admits(analyse(), value, width))

        return holds_on_every_path(scenario, integers, max_shift)

    return check


def product_by_contract(path, op, a, b):
    """Stands for `_product`: its bounds hold for any reading of the operands that lies in its intervals."""
    width = op.operands[0].bits
    size, half = 1 << width, 1 << width - 1
    firsts = [a, (a ^ half) - half]
    seconds = [1 << (b & width - 1)] if op.name == "shl" else [b, (b ^ half) - half]

    def product(first, second):
        for end in (*first, *second):
            path.claim((-size <= end) & (end <= size))
        low, high = (path.integer(-size * size, size * size) for _ in range(2))
        for x, y in itertools.product(firsts, seconds):
            is_covered = (first[0] <= x) & (x <= first[1]) & (second[0] <= y) & (y <= second[1])
            path.assume(~is_covered | (low <= x * y) & (x * y <= high))
        return low, high

    return product


def transfer_is_sound(is_sound, monkeypatch, op, transfer):
    def compute(path):
        node = make(op, *(var(f"x{k}", type_) for k, type_ in enumerate(op.operands)))
        script = Script([node])
        path.lines += script.lines[1:]
        value, *args = (path.unsigned(script.terms[x], x.type.bits) for x in (node, *node.args))
        facts = [any_facts_of(path, arg, type_.bits) for arg, type_ in zip(args, op.operands, strict=True)]
        if op.name in ("mul", "mulhi", "mul_fits", "shl"):
            monkeypatch.setattr(integers, "_product", product_by_contract(path, op, *args))
        return value, lambda: transfer(op, *facts)

    return is_sound(op.type.bits, compute, 2 * max(op.type.bits, op.operands[0].bits))


def opcodes(name, types):
    for type_, result in itertools.product(types, [bool_, *INTEGERS] if operator(name).converts else [None]):
        try:
            op = opcode(name, (type_,) * operator(name).arity, result)
        except TypingError:
            continue
        # From 32 bits to 8, an interval lies beyond the reach for which `within` is proved.
        if result is not type_ and not (name == "cast" and (type_.bits, result.bits) == (32, 8)):
            yield op


def transfer_cases():
    for name in integers.TRANSFERS:
        if name in QUOTIENTS or operator(name).definition:  # a derived one only chains the others
            continue
        for op in opcodes(name, [bool_, u8, i8]):
            yield pytest.param(op, id=op.label, marks=[slow] if name in ("mod", "rem", "sub") else [])
        if name not in (*COSTLY, "shl"):
            for op in opcodes(name, [u32, i32]):
                yield pytest.param(op, id=op.label, marks=slow)


@pytest.mark.parametrize("op", list(transfer_cases()))
def test_transfer(is_sound, monkeypatch, op):
    assert transfer_is_sound(is_sound, monkeypatch, op, integers.TRANSFERS[op.name])


def any_interval_of(path, value):
    low, high = path.whole(), path.whole()
    path.assume((low <= value) & (value <= high))
    return low, high


def test_product_at_any_width(holds_on_every_path):
    def scenario(path):
        x, y = path.whole(), path.whole()
        low, high = integers._product(any_interval_of(path, x), any_interval_of(path, y))
        path.claim((low <= x * y) & (x * y <= high))

    assert holds_on_every_path(scenario, integers, 0)


@pytest.mark.parametrize("name", QUOTIENTS)
@pytest.mark.parametrize("type_", [u8, i8])
def test_quotient_at_any_width(holds_on_every_path, monkeypatch, name, type_):
    def facts_of(path, value):
        ends, unread = any_interval_of(path, value), (None, None)
        return Bits(*(unread + ends if type_.is_signed else ends + unread), *unread)

    def scenario(path):
        x, y = path.whole(), path.whole()
        monkeypatch.setattr(integers, "within", lambda _, interval: interval)
        result = integers.TRANSFERS[name](opcode(name, (type_, type_)), facts_of(path, x), facts_of(path, y))
        if result is not integers.anything(8):
            quotient = QUOTIENTS[name](x, y)
            path.claim((result[0] <= quotient) & (quotient <= result[1]))

    assert holds_on_every_path(scenario, integers, 0)


@pytest.mark.parametrize(
    ("name", "mistaken_for"), [("sub", "add"), ("shr", "shl"), ("le", "lt"), ("min", "max")]
)
def test_a_wrong_transfer_is_caught(is_sound, monkeypatch, name, mistaken_for):
    assert not transfer_is_sound(
        is_sound, monkeypatch, opcode(name, (i8, i8)), integers.TRANSFERS[mistaken_for]
    )


@pytest.mark.parametrize("width", WIDTHS)
def test_meet(is_sound, width):
    def compute(path):
        value = path.integer(0, (1 << width) - 1)
        a, b = (any_facts_of(path, value, width) for _ in range(2))
        return value, lambda: integers.meet(a, b, width)

    assert is_sound(width, compute, width)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("side", [0, 1])
def test_join(is_sound, width, side):
    def compute(path):
        values = [path.integer(0, (1 << width) - 1) for _ in range(2)]
        a, b = (any_facts_of(path, value, width) for value in values)
        return values[side], lambda: integers.join(a, b, width)

    assert is_sound(width, compute, width)


@pytest.mark.parametrize("width", WIDTHS)
def test_tightened(holds_on_every_path, width):
    def scenario(path):
        value = path.integer(0, (1 << width) - 1)
        path.claim(admits(integers._tightened(width, *any_facts_of(path, value, width)), value, width))

    assert holds_on_every_path(scenario, integers, width + 1)


@pytest.mark.parametrize(
    ("width", "count"),
    [(1, 1), (8, 0), (8, 1), (8, 2)]
    + [pytest.param(*case, marks=slow) for case in [(1, 3), (8, 3), (16, 2), (32, 2), (64, 2)]],
)
def test_within(holds_on_every_path, monkeypatch, width, count):
    def scenario(path):
        value = path.integer(0, (1 << width) - 1)
        zeros, ones, *ends = (path.integer(-reach(width), reach(width)) for _ in range(2 + 2 * count))
        intervals = list(itertools.batched(ends, 2))
        path.assume(promises(value, width, intervals, zeros, ones))
        monkeypatch.setattr(integers, "_tightened", lambda _, *facts: Bits(*facts))
        path.claim(admits(integers.within(width, *intervals, zeros=zeros, ones=ones), value, width))

    assert holds_on_every_path(scenario, integers, width)
