"""Seeded random well-typed programs over all operators and types."""

import json
import math
import random
import sys

from saturate.ir.expr import apply, bitcast, cast, const, var
from saturate.ir.operators import OPERATORS
from saturate.ir.program import Program
from saturate.ir.text.json_format import to_json
from saturate.ir.types import FLOATS, INTEGERS, bool_, f32, f64, i32, u32

INTEGER_OPERATORS = [
    "add",
    "sub",
    "mul",
    "neg",
    "abs",
    "div",
    "rem",
    "floordiv",
    "mod",
    "and",
    "or",
    "xor",
    "not",
    "shl",
    "shr",
    "min",
    "max",
]
FLOAT_OPERATORS = ["add", "sub", "mul", "neg", "abs", "min", "max", "fma", "floor", "trunc"]
APPROXIMATIONS = ["rcp", "approx_sqrt", "exp2", "log2", "sin", "approx_div"]
EXTENSIONS = {
    "integer": ["mulhi", "popcount", "clz", "ctz"],
    "float": ["ceil", "rint", "rsqrt", "div", "sqrt"],
}
COMPARISONS = ["eq", "ne", "lt", "le"]
EDGE_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 4.0, 3.0, 0.1, 255.0, 1e-3, 6e4, math.inf, -math.inf, math.nan]
# Favourite operators of a program, so that rules meet the shapes that they are about.
THEMES = [
    None,
    ["add", "add", "sub", "mul", "mul", "div", "rem", "floordiv", "mod", "shl", "shr", "and"],
    ["and", "and", "or", "or", "xor", "shl", "shr", "add", "not"],
    ["min", "max", "add", "sub", "neg", "abs"],
]


class Generator:
    def __init__(self, seed, doubles, extensions):
        self.rng = rng = random.Random(seed)
        self.extensions = extensions
        everything = [*INTEGERS, *(type_ for type_ in FLOATS if doubles or type_ is not f64)]
        self.types = rng.choices([*everything, *[i32, u32, f32] * 2], k=rng.choice([1, 1, 2, 3, 5]))
        self.theme = rng.choice(THEMES)
        self.inputs = [self.input(k) for k in range(rng.randint(1, 4))]
        self.pool = list(self.inputs)

    def input(self, number):
        rng = self.rng
        type_ = bool_ if number and rng.random() < 0.1 else rng.choice(self.types)
        if not type_.is_integer or rng.random() < 0.35:
            return var(f"x{number}", type_)
        high = min(
            rng.choice([1, 3, 7, 30, 255, 783, 2047, 2048, 65535, 1 << 23, (1 << 24) - 1, 1 << 31, 1 << 40]),
            type_.max,
        )
        low = max(rng.choice([0, 0, 0, 1, -1, -high, -high - 1, high // 2]), type_.min)
        return var(f"x{number}", type_, (low, high))

    def constant(self, type_):
        rng = self.rng
        if type_ is bool_:
            return const(rng.random() < 0.5, type_)
        if type_.is_float:
            return const(rng.choice(EDGE_FLOATS), type_)
        power = 1 << rng.randrange(type_.bits)
        small = rng.choice([0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 28, 31, 32, 56, 255, 256, 3136, 65535, -1])
        choices = [
            small,
            small,
            small,
            rng.randint(-40, 300),
            power,
            power - 1,
            -power,
            rng.getrandbits(type_.bits),
        ]
        return const(type_.wrap(rng.choice([*choices, 0xFF << 8 * rng.randrange(4)])), type_)

    def operand(self, type_):
        alike = [node for node in self.pool if node.type is type_]
        if alike:
            return self.rng.choice(alike[-3:] if self.rng.random() < 0.6 else alike)
        return self.comparison() if type_ is bool_ else cast(self.rng.choice(self.pool), type_)

    def either(self, type_, chance=0.5):
        return self.constant(type_) if self.rng.random() < chance else self.operand(type_)

    def comparison(self):
        type_ = (
            bool_
            if self.rng.random() < 0.05 and any(x.type is bool_ for x in self.pool)
            else self.rng.choice(self.types)
        )
        sides = [self.operand(type_), self.either(type_)]
        self.rng.shuffle(sides)
        return apply(self.rng.choice(COMPARISONS), *sides)

    def node(self):
        rng, type_, kind = self.rng, self.rng.choice(self.types), self.rng.random()
        if kind < 0.08:
            return self.comparison()
        if kind < 0.13:
            name = rng.choice(["and", "and", "or", "xor", "not"])
            return apply(name, *[self.comparison(), self.either(bool_, 0.1)][: OPERATORS[name].arity])
        if kind < 0.23:
            type_ = bool_ if rng.random() < 0.05 else type_
            return apply("select", self.operand(bool_), self.either(type_, 0.3), self.either(type_, 0.4))
        if kind < 0.33:
            return cast(rng.choice(self.pool), bool_ if rng.random() < 0.1 else type_)
        if kind < 0.36:
            return bitcast(
                self.operand(type_), rng.choice([t for t in (*INTEGERS, *self.types) if t.bits == type_.bits])
            )
        if type_.is_float:
            # A checker that compares bits wants f64 exp2 and log2 correctly rounded, which no series is.
            rough = [name for name in APPROXIMATIONS if type_ is not f64 or name not in ("exp2", "log2")]
            names = rough if rng.random() < 0.12 else FLOAT_OPERATORS + EXTENSIONS["float"] * self.extensions
        else:
            names = self.theme or INTEGER_OPERATORS + EXTENSIONS["integer"] * self.extensions
        name = rng.choice(names)
        args = [self.operand(type_), self.either(type_, 0.6), self.either(type_)][: OPERATORS[name].arity]
        return apply(name, *(args[::-1] if rng.random() < 0.12 else args))

    def program(self, name):
        for _ in range(self.rng.choice([1, 2, 3, 5, 8, 12, 20])):
            self.pool.append(self.node())
        outputs = [self.pool[-1], *self.rng.choices(self.pool, k=self.rng.choice([0, 0, 1, 3]))]
        return Program(outputs, self.inputs, name)


def random_program(seed, doubles=True, extensions=False):
    """`doubles` allows f64, which AGX lacks; `extensions` the operators beyond the core format."""
    return Generator(seed, doubles, extensions).program(f"random_{seed}")


if __name__ == "__main__":
    # As JSON Lines, for a checker that compares bits. A sine is left out: its tolerance grows with the angle,
    # until no range of results is right once something such as floor() is applied to it.
    programs = (random_program(seed) for seed in range(int(sys.argv[1])))
    for program in programs:
        if all(node.op.name != "sin" for node in program.nodes):
            print(json.dumps(to_json(program)))
