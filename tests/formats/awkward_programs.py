"""Seeded programs over every operator and type, with the names and constants that formats get wrong."""

import math
import random
from contextlib import suppress

from saturate.errors import TypingError
from saturate.ir.expr import apply, const, from_bits, var
from saturate.ir.operators import OPERATORS
from saturate.ir.program import Program
from saturate.ir.types import FLOATS, INTEGERS, STORAGE_FLOATS, bool_

NAMES = ["x", "t0", "t1", "c0", "c0_", "min", "min_", "u32", "inf", "if", "None", "__debug__", "_", "named"]
NAMES += ["a b", "a_b", "a.b", "1", "größe", "行", "ﬁ", "fi", "#c", "'\"\\", "a\nb", "\0", "\ud800", "range"]
TYPES = [bool_, *INTEGERS, *FLOATS, *STORAGE_FLOATS]


def constant(rng, type_):
    if type_.is_float and type_.format.has_nan and rng.random() < 0.6:
        return const(
            rng.choice([0.0, -0.0, 1, -2.5, 0.1, 1e-40, 7.038531e-26, math.inf, -math.inf, math.nan]), type_
        )
    return from_bits(rng.choice([0, 1, type_.mask, 1 << type_.bits - 1, rng.getrandbits(type_.bits)]), type_)


def awkward_program(seed, size=25):
    rng = random.Random(seed)
    types = [bool_, *rng.sample(TYPES, 3)]
    inputs = []
    for name in rng.sample(NAMES, rng.randrange(6)):
        type_ = rng.choice(types)
        is_ranged = type_.is_integer and rng.random() < 0.5
        inputs.append(
            var(name, type_, sorted(constant(rng, type_).value for _ in "lh") if is_ranged else None)
        )
    values = [*inputs, constant(rng, types[1])]

    def operand(type_):
        alike = [x for x in values if x.type is type_][-4:]
        return rng.choice(alike) if alike and rng.random() < 0.75 else constant(rng, type_)

    operators = [op for op in OPERATORS.values() if op.arity and op.scope in ("core", "extension")]
    while len(values) < size:
        op, type_ = rng.choice(operators), rng.choice(types)
        args = [operand(bool_ if op.name == "select" and k == 0 else type_) for k in range(op.arity)]
        result = rng.choice([t for t in TYPES if t is not type_]) if op.converts else None
        with suppress(TypingError):
            values.append(apply(op.name, *args, type=result))
    return Program([*values[-3:], *rng.choices(values, k=3)], inputs, rng.choice(["", "f", *NAMES]))
