"""The user's own targets."""

import pickle
import re

import pytest

import saturate as sat
from saturate.errors import InputError
from saturate.machine.targets.target import target

TINY = """version = 1
machine(registers=8, word="r{n}", copy="mov {d}, {s}")
@instruction("add {d}, {a}, {b}", cost(3))
def add_words(a: u32, b: u32):
    return a + b
"""
X, Y = sat.var("x", sat.u32), sat.var("y", sat.u32)


def defined(header, operands="a: u32", meaning="a + 1"):
    return f"{header}\ndef f({operands}):\n    return {meaning}"


def test_a_whole_target_from_a_file(tmp_path):
    (path := tmp_path / "tiny.target").write_text(TINY)
    result = sat.optimize(X + Y, path)
    assert result.asm in ("add r0, r0, r1", "add r0, r1, r0") and result.cost == 3
    assert pickle.loads(pickle.dumps(result)).asm == result.asm
    with pytest.raises(sat.UnsupportedError, match="tiny has no instruction for mul"):
        sat.optimize(X * Y, path)


def test_a_cost_and_an_instruction_change_only_the_copy():
    rdna3 = target("rdna3")
    assert sat.optimize(X * Y, rdna3.with_cost("v_mul_lo_u32", 2)).cost == 2
    wider = rdna3.extended(
        defined('@instruction("v_nand {d}, {a}, {b}", FULL)', "a: u32, b: u32", "~(a & b)")
    )
    assert sat.optimize(~(X & Y), wider).asm.startswith("v_nand")
    assert (sat.optimize(X * Y, rdna3).cost, sat.optimize(~(X & Y), rdna3).cost) == (4, 2)
    for usage in [(), ("1",), (-1,), (float("nan"),), (1, 2)]:
        with pytest.raises(InputError, match="a cost is one number"):
            rdna3.with_cost("v_mul_lo_u32", *usage)
    with pytest.raises(InputError, match="is wrong"):
        rdna3.extended("x, y = var(u32)\nwrong: x + y = v_sub_nc_u32(x, y)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 3\nfuture()", "upgrade saturate-gpu"),
        ("version = '1'", "whole number"),
        ("import os", "not allowed"),
        ("open('made', 'w')", "unknown name 'open'"),
        ("include('rdna33')", "did you mean 'rdna3'"),
        ("machine(pair_alignment=0)", "from 1 to 2"),
        ("machine(copy='mov {x}')", "{d} and {s}"),
        ("machine(resources=())", "one or more"),
        ("machine(resources=('a', 'b'))", "can't change"),
        ("set_cost('add', 'dear')", "a cost is one number"),
        ("remove('ad')", "did you mean 'add'"),
        ("hazard(('add',), slots=1)", "machine(nop=...)"),
        ("spell(add=1)", "must be a string"),
        (defined("@instruction(7, cost(1))"), "must be a string"),
        (defined("@instruction('inc {a}', cost(1))"), "destination"),
        (defined("@instruction('inc {d}, {b}', cost(1))"), "unknown operand 'b'"),
        (defined("@instruction('inc {d}, {a:1}', cost(1))"), "word of a pair"),
        (defined("@instruction('inc {d}, {a}', cost(1))", "a: u64"), "machine(pair=...)"),
        (defined("@instruction('inc {d}', cost(1))", "d: u32", "d + 1"), "name its operand otherwise"),
        (defined("@alias(1)"), "position below 1"),
        (defined("@modifier()", "a: const(u32)"), "result and registers"),
        ("x, y = var(u32)\nwrong: x | y = add_words(x, y)", "is wrong"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(tmp_path, text, cause):
    (path := tmp_path / "bad.target").write_text(TINY + text)
    with pytest.raises(InputError, match=rf"bad\.target:[67]: .*{re.escape(cause)}"):
        target(path)
