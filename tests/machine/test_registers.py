"""Register allocation, by running the listings of a target whose assembly is easy to run."""

import random
from operator import add, lshift, or_, rshift, xor

import pytest

import saturate as sat

TOY = """
machine(registers={registers}, word="r{{n}}", low="r{{n}}", high="r{{n}}",
        pair="r{{n}}:r{{m}}", copy="copy {{d}} {{s}}")
include("words")

@instruction("load {{d}} {{k:hex}}", cost(0))
def load_constant(k: const(u32)):
    return k

for name, op in (("add", add), ("xor", xor), ("or", or_), ("shl", shl), ("shr", shr)):
    @instruction("{{name}} {{d}} {{a}} {{b}}", cost(1))
    def arithmetic(a: u32, b: u32):
        return op(a, b)

@instruction("add {{d}} {{a}} {{b}}", cost(1))
def add_long(a: u64, b: u64):
    return a + b

@instruction("xor {{t0}} {{a}} {{b}}\\nadd {{d}} {{t0}} {{a}}\\nadd {{d}} {{d}} {{b}}",
             cost(1), temporaries=(u32,))
def several_lines(a: u32, b: u32):
    return (a ^ b) + a + b
"""
OPERATIONS = {"copy": int, "add": add, "xor": xor, "or": or_, "shl": lshift, "shr": rshift}


def execute(listing, registers):
    def read(operand):
        return sum(registers[name] << 32 * k for k, name in enumerate(operand.split(":")))

    for line in listing.splitlines():
        name, to, *sources = line.split()
        value = int(sources[0], 16) if name == "load" else OPERATIONS[name](*map(read, sources))
        for k, register in enumerate(to.split(":")):
            registers[register] = value >> 32 * k & 0xFFFFFFFF


def tangle(rng):
    inputs = [sat.var(f"x{k}", sat.u32) for k in range(rng.randint(1, 5))]
    pool = list(inputs)
    for _ in range(rng.randint(0, 12)):
        a, b, c, d = rng.choices(pool, k=4)
        long = (sat.u64(a) << 32 | sat.u64(b)) + (sat.u64(c) << 32 | sat.u64(d))
        pool.append(
            rng.choice([a + b, a ^ rng.randrange(3), (a ^ b) + a + b, sat.u32(long), sat.u32(long >> 32)])
        )
    return sat.Program(rng.choices([*pool, sat.u32(7)], k=rng.randint(1, 6)), inputs)


@pytest.mark.parametrize(("registers", "least_fitting"), [(8, 75), (32, 150)])
def test_listings_put_the_right_values_in_the_right_registers(registers, least_fitting, tmp_path):
    (path := tmp_path / "toy.target").write_text(TOY.format(registers=registers))
    target, rng, fitting = sat.target(path), random.Random(registers), 0
    for _ in range(150):
        program = tangle(rng)
        result = sat.optimize(program, target, effort="fast", rules=[])
        values = {x.name: rng.getrandbits(32) for x in program.inputs}
        state = {f"r{k}": value for k, value in enumerate(values.values())}
        execute("\n".join(result.instructions), state)
        assert [state[f"r{k}"] for k in range(len(program.outputs))] == [
            int(x) for x in program.evaluate(values)
        ]
        assert max(int(name[1:]) for name in state) < result.registers
        assert (result.asm is not None) == (result.registers <= registers)
        fitting += result.asm is not None
    assert fitting >= least_fitting


def test_chains_that_feed_each_other_advance_together():
    state, total = sat.var("state", sat.u32), sat.var("total", sat.f32)
    for step in range(300):
        weight = sat.f32(
            sat.var("index", sat.u32) ^ step
        )  # shared with nothing, so no last use pulls it forward
        total = total + sat.f32(state >> 8) * weight
        state = (state << 5 | state >> 27) ^ state * 33 + step
    assert sat.optimize([total, state], "agx", effort="fast").asm is not None
