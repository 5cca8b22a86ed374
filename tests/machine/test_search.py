"""The search by behaviour, with no rule to help it."""

import json

import pytest

import saturate as sat
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import Goal

x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)
MIXED = ((x ^ y) & 0xFF0) ^ x


def searched(program, target="rdna3", **options):
    result = sat.optimize(program, target, rules="search", **options)
    assert result.verify().status == "proved"
    return result


def counted_bits(word):
    for step, mask in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0xFFFF)):
        word = (word & mask) + (word >> step & mask)
    return word


@pytest.mark.parametrize(("target", "mnemonic"), [("rdna3", "v_bcnt_u32_b32"), ("agx", "popcount")])
def test_a_count_of_bits_becomes_one_instruction(target, mnemonic):
    result = searched(counted_bits(x), target)
    assert (result.instruction_count, result.asm.split()[0]) == (1, mnemonic)
    assert "recognition" in result.explain().rules


def test_a_constant_that_the_program_lacks_is_solved_for():
    result = searched(((x + 1000) ^ 0x80000000) + 234)
    assert (result.cost, "0x800004d2" in result.asm) == (1, True)


def test_an_instruction_of_a_users_target_is_found():
    gpu = sat.target("rdna3").extended("""
@instruction("v_gray {d}, {a}", FULL)
def gray(a: u32):
    return a ^ (a >> 1)
""")
    assert searched((x | x >> 1) - (x & x >> 1), gpu).asm == "v_gray v0, v0"


def test_a_match_on_all_samples_is_not_enough():
    assert searched(sat.select(x * 0x9E3779B1 + y == 0x12345677, y, x) | 1).cost > 1


def test_the_lowest_effort_does_not_search():
    assert "recognition" not in searched(counted_bits(x), effort="fast").stats.applications


def test_the_highest_effort_remembers_and_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("SATURATE_CACHE_DIR", str(tmp_path))
    first = searched(MIXED, effort="max")
    assert first.cost == 1

    def refuse(*_):
        raise AssertionError("it searched again")

    monkeypatch.setattr("saturate.machine.search.memory.Rounds", refuse)
    assert searched(MIXED, effort="max").asm == first.asm


@pytest.mark.parametrize("entry", [[[1, None, {"atom": 0}]], [[1, None, [9999]]], {"a": 1}, 7])
def test_a_wrong_memory_is_not_believed(tmp_path, monkeypatch, entry):
    monkeypatch.setenv("SATURATE_CACHE_DIR", str(tmp_path))
    first = searched(MIXED, effort="max")
    files = list((tmp_path / "searches").iterdir())
    for file in files:
        file.write_text(json.dumps(entry))
    assert files
    assert searched(MIXED, effort="max").asm == first.asm


def test_counted_proofs_decide_both_ways_and_repeat():
    true, false = Goal.of((x | y) + (x & y), x + y), Goal.of(x | y, x + y)
    assert decided_in_steps(true, 50_000) == decided_in_steps(true, 50_000)
    assert decided_in_steps(true, 50_000)[0] is True
    example, _ = decided_in_steps(false, 50_000)
    assert example[x] & example[y]
