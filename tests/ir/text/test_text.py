import re

import pytest

from saturate.errors import InputError
from saturate.ir.expr import const, var
from saturate.ir.functions import div, select
from saturate.ir.signless import signless
from saturate.ir.text.parser import parse, read_definitions
from saturate.ir.text.printer import describe, to_text
from saturate.ir.types import f32, i32, u32


def test_helpers_loops_and_constants_unroll():
    program = parse('''
        WIDTH = 4

        def _nibble(word, k):
            return word >> WIDTH * k & 0xF

        def total(word: u32, min: u32) -> tuple[u32, f32]:
            """The sum of the nibbles."""
            result: u32 = 0
            for k in range(8):
                result += _nibble(word, k)
            return result + min, 0.5
    ''')
    assert program.name == "total"
    assert program.evaluate(word=0x12345678, min=100) == [136, 0.5]


def test_a_program_may_call_an_earlier_one():
    text = "def square(x: f32): return x * x\ndef fourth(x: f32): return square(square(x))"
    assert parse(text, "fourth").evaluate(x=3) == [81]


def test_a_bad_def_costs_only_itself():
    bad, good = read_definitions("def bad(x: u8):\n  return x + 256\ndef good(x: u8): return x", "p.sat")
    assert bad == ("bad", "p.sat:2: 256 is outside u8, which holds 0 to 255")
    assert good.name == "good"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(x: u32):\n return selct(x < 1, x, 1)", ":2: unknown name 'selct'; did you mean 'select'?"),
        ("def f(x: u33): return x", ":1: unknown type 'u33'; did you mean 'u32'?"),
        ("def f(x: u32,\n y: u8[3, 1]): return x", ":2: the range of 'y' is empty"),
        ("def f(x: u32, x: u32): return x", "two inputs are named 'x'"),
        ("def f(x: u32, y: i32):\n return x + y", ":2: add needs operands of one type, not u32 and i32"),
        (
            "def f(x: u32):\n if x < 1:\n  return x\n return x",
            ":2: an expression has no truth value; use select",
        ),
        ("def f(x: u32):\n y = x", ":2: the last line of a def must return a value"),
        ("def f(x: u32): return x / 2", "/ is for floats"),
        ("def f(x: u32): return x ** 2", "** is for plain numbers"),
        ("def f(x: u32): return 1", "output 0 is a plain number; give it a type"),
        ("def f(x: u32) -> f32: return x", "output 0 is u32, but the annotation says f32"),
        ("def f(x: u32 = 1): return x", "no default"),
        ("def _h(x): return _h(x)\ndef f(x: u32): return _h(x)", "nested more than 32 deep"),
        ("def f(x: u32):\n return (x +", ":2: '(' was never closed"),
        ("def f(x: u32): return " + "(" * 1000 + "x" + ")" * 1000, "too many nested parentheses"),
        ("def f(x: u32): return " + "-" * 100_000 + "x", "nested too deeply"),
        ("def f(x: u32): return x + 9 ** 9 ** 9", "too large"),
        ("def f(x: u32):\n for k in range(10 ** 30): pass\n return x", "a range may hold at most"),
        ("def f(x: u32):\n t = ()\n for k in range(99): t = t, t\n return t == t", "expands to more than"),
        ("i // 28", "this kind of statement"),
        ("", "there is no program"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_text_names_its_place_and_cause(monkeypatch, text, message):
    monkeypatch.setattr("saturate.ir.text.interpreter.MAX_STEPS", 10_000)
    with pytest.raises(InputError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    "line",
    ["import os", "y = open('made', 'w')", "y = x.__class__", "y = u32.numpy", "y = [x for x in (1,)]"],
)
def test_nothing_of_python_is_within_reach(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="<text>:2: "):
        parse(f"def f(x: u32):\n {line}\n return x")
    assert not list(tmp_path.iterdir())


def test_a_program_prints_as_one_would_write_it():
    text = "def f(i: u32[0, 783], x: f32):\n    t0 = i // 28\n"
    text += "    return (t0 << 2) | (t0 & 0xFF), f32(i) * x + 0.1"
    assert to_text(parse(text)) == text


def test_describe():
    x, c = var("x", i32), var("c", i32)
    assert describe(x - (x - c) * -3) == "x - (x - c) * -3"
    assert describe(select(x < 0, f32(x), -0.0)) == "select(x < 0, f32(x), -0.0)"
    assert describe(const(7, u32)) == "u32(7)"
    assert describe(var("#c", i32) - c + var("*c", i32)) == "'#c' - c + '*c'"
    assert describe(var("a\nb", u32) + 1) == "'a\\nb' + 1"
    assert describe((((x + 1) * 2 + 3) * 4 + 5) * 6, limit=20) == "(... * 4 + 5) * 6"
    assert describe(signless([div(x + -1, 3) < 5])[0]) == "div(x + -1, 3) < 5"
