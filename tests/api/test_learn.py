"""Learning rules ahead of time, and writing rules for Mesa."""

import ast
import subprocess
import sys

import pytest
from support import ROOT

import saturate as sat
from saturate.cli import main

x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)
TEXT = "def f(x: u32): return max(x, x ^ 64)"
KNOWN = ["algebraic", "bits", "search"]


@pytest.fixture(scope="module")
def learned():
    return sat.learn([sat.parse(TEXT)], rules=KNOWN, jobs=1)


def test_a_find_is_generalised_over_constants_and_widths(learned):
    [rule] = learned.ruleset.rules
    assert "popcount(c) == 1" in rule.text
    assert [verdict.status for verdict in sat.prove_rules([rule])] == ["proved"]
    for word, bit in ((x, 1 << 20), (sat.var("long", sat.u64), 1 << 40), (sat.var("byte", sat.u8), 2)):
        assert sat.simplify(sat.maximum(word, word ^ bit), rules=learned.ruleset).outputs[0] is word | bit
    assert sat.optimize(sat.maximum(x, x ^ 65), rules=learned.ruleset).cost == 2


def test_what_the_rules_reach_is_dropped(learned):
    again = sat.learn([sat.parse(TEXT)], rules=[*KNOWN, learned.ruleset], jobs=1)
    assert again.ruleset.rules == ()


def test_a_range_becomes_the_weakest_condition():
    small = sat.var("small", sat.u32, (0, 99))
    program = sat.select(sat.i32(small ^ y) < 0, small, x)
    texts = [rule.text for rule in sat.learn([program], rules="search", jobs=1).ruleset.rules]
    assert any("when(" in text and "0x7FFFFFFF" in text for text in texts), texts


@pytest.mark.slow
def test_enumerated_rules_are_the_same_on_any_number_of_jobs():
    one, two = (sat.learn(enumerate_up_to=2, rules=KNOWN, jobs=jobs) for jobs in (1, 2))
    assert one.text == two.text
    assert len(one.ruleset.rules) > 10


def test_a_name_stays_a_comment():
    program = sat.Program(sat.maximum(x, x ^ 64), name="a\nevil: x = 0")
    assert [x.name for x in sat.learn([program], rules=KNOWN, jobs=1).ruleset.rules] == ["max_of_xor"]


@pytest.mark.parametrize(
    ("options", "message"), [({"enumerate_up_to": 9}, "up to 4"), ({"effort": "fast"}, "searches")]
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sat.InputError, match=message):
        sat.learn([x + y], **options)


def test_the_command_reads_programs_and_kernels(tmp_path, learned):
    (source := tmp_path / "f.sat").write_text(TEXT)
    out, nir = tmp_path / "new.rules", tmp_path / "new.py"
    files = [source, ROOT / "examples" / "nhwc.ll", "-o", out, "--nir", nir, "--most-terms", "20"]
    command = [sys.executable, "-m", "saturate", "learn", *files, *(f"--rules={name}" for name in KNOWN)]
    subprocess.run(command, check=True, capture_output=True)
    assert learned.ruleset.rules[0].text in [rule.text for rule in sat.ruleset(out).rules]
    assert nir.read_text() == sat.rules_to_nir(out)


def test_the_command_wants_something_to_learn_from(capsys):
    assert main(["learn"]) == 2
    assert "--enumerate" in capsys.readouterr().err


def tuples(rules):
    return ast.literal_eval(sat.rules_to_nir(rules).partition("=")[2].strip())


def test_a_rule_as_mesa_writes_it():
    rules = sat.rules_from_text("x, y = var(u32)\nr: (x | y) + (x & y) = x + y")
    assert tuples(rules) == [(("iadd", ("ior", "a@32", "b@32"), ("iand", "a", "b")), ("iadd", "a", "b"))]


def test_what_mesa_cannot_say_is_named():
    rules = sat.rules_from_text("x = var(u32)\nlow: x & 255 = x, when(x <= 255)")
    assert "# low is left out: Mesa can test only" in sat.rules_to_nir(rules)


def test_exported_rules_are_true_when_read_as_mesas():
    some = tuples("learned")[::12]
    imported = sat.rules_from_nir(some)
    assert len(some) > 15
    assert {outcome.status for outcome in imported.outcomes} == {"proved"}
