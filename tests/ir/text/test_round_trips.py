import json
import pickle

import pytest
from formats.awkward_programs import awkward_program
from support import corpus

from saturate.formats.files import load_all, save
from saturate.formats.graphs import from_networkx, to_networkx
from saturate.ir.expr import from_bits, var
from saturate.ir.program import Program
from saturate.ir.text.json_format import from_json, to_json
from saturate.ir.text.parser import parse
from saturate.ir.text.printer import describe, to_text
from saturate.ir.types import f32, u32

TRIPS = {
    "json": lambda program: from_json(json.dumps(to_json(program), allow_nan=False)),
    "text": lambda program: parse(to_text(program)),
    "networkx": lambda program: from_networkx(to_networkx(program)),
    "pickle": lambda program: pickle.loads(pickle.dumps(program)),
}
AWKWARD = [awkward_program(seed) for seed in range(200)]


@pytest.mark.parametrize("trip", TRIPS)
def test_awkward_programs_come_back_the_same(trip):
    for program in [*AWKWARD, Program(from_bits(0xFFC00123, f32))]:
        assert TRIPS[trip](program) == program


@pytest.mark.parametrize("trip", TRIPS)
def test_real_programs_come_back_the_same(trip):
    for program in map(from_json, corpus("idioms") + corpus("kernels")[::4]):
        assert TRIPS[trip](program) == program


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".sat", ".JSON"])
def test_a_saved_batch_loads_the_same(tmp_path, suffix):
    save(AWKWARD[:60], path := tmp_path / f"batch{suffix}")
    assert load_all(path) == AWKWARD[:60]


def test_a_chain_far_deeper_than_pythons_stack_comes_back_the_same():
    x = chain = var("x", u32)
    for _ in range(5_000):
        chain = (chain + x) ^ x
    program = Program(chain)
    assert from_json(to_json(program)) == program
    assert parse(to_text(program)) == program
    assert 140 < len(describe(chain)) <= 160


def test_sharing_is_never_expanded():
    x = var("x", u32)
    for _ in range(500):
        x = x * x
    assert all(trip(Program(x)) == Program(x) for trip in TRIPS.values())
    assert len(to_text(x).splitlines()) == 501
    assert len(repr(x)) <= 160
