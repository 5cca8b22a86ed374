import pytest

import saturate as sat
from saturate.rules.parser import parse_rules

RULES = """\"\"\"Mine.\"\"\"
for T in uints:
    x, y = var(T)
    c = const(T)
    # größer: comments are text
    undo_mask: (x & c) + (x & ~c) = x
    spread: (x | y) + (x & y) = x + y, when(x < 0x80)
"""
X, Y = sat.var("x", sat.u32, (0, 99)), sat.var("y", sat.u32)


def test_a_rule_is_generic_over_its_loops():
    family = parse_rules(RULES, "mine")
    assert (family.description, [rule.name for rule in family.rules]) == ("Mine.", ["undo_mask", "spread"])
    assert [instance.left.type.bits for instance in family.rules[0].instances] == [8, 16, 32, 64]


@pytest.mark.parametrize(
    "content",
    [
        RULES.encode(),
        RULES.encode("utf-8-sig"),
        RULES.replace("\n", "\r\n\r\n").encode(),
        ("version = 1\n" + RULES).encode(),
    ],
    ids=["clean", "byte-order mark", "CRLF and blank lines", "version"],
)
def test_a_users_file_joins_the_shipped_rules(content, tmp_path):
    (path := tmp_path / "MINE.RULES").write_bytes(content)
    result = sat.optimize((X | Y) + (X & Y), "agx", rules=["default", path])
    assert result.cost == 1
    assert "spread" in result.explain().rules


def test_a_condition_that_the_facts_do_not_prove_blocks_the_rule():
    wide = sat.var("wide", sat.u32)
    assert sat.optimize((wide | Y) + (wide & Y), "agx", rules=sat.rules_from_text(RULES)).cost == 3


def test_rulesets_are_picked_by_name():
    program = sat.select(X < Y, X, Y) * 1
    used = {
        name: sat.optimize(program, "rdna3", rules=name).explain().rules for name in ("select", "algebraic")
    }
    assert used == {"select": ["select_is_min"], "algebraic": ["mul_one", "linear_proof"]}


def test_a_licence_keeps_a_rule_out_of_strict_math():
    x = sat.var("x", sat.f32)
    assert [sat.optimize(x + 0.0, math=mode).cost for mode in ("strict", "contract", "fast")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r: x + f = x", "rules:4: add needs operands of one type, not u32 and f32"),
        ("r: x + 0 = f", "the left side is u32 but the right side is f32"),
        ("r: x + 0 = y", "y does not occur on the left side"),
        ("r: x % (c * 2) = x & c", "c does not occur as an operand of its own"),
        ("r: x + 0 = x, when(x)", "a condition must be bool"),
        ("r: x = x + 0", "the left side must be an operator"),
        ("r: mni(x, x) = x", "did you mean 'min'"),
        ("r: f + 0.0 = f, needs(nzs)", "did you mean 'nsz'"),
        ("r: x + 0 = x\nr: x * 1 = x", "rules:5: the name 'r' is taken"),
        ("r: x + 0 = x, when(u32.bits == 8)", "holds at no type"),
        ("r: x & 1 << 40 = x", "outside u32"),
        ("with explor:\n    r: x + 0 = x", "did you mean 'explore'"),
        ("r: x + y + x + y + x + y + x + y + x + y = x", "operators that commute"),
        ("version = 3", "version 3"),
        ("import os", "not allowed here"),
        ("r: x + 0 = open('marker', 'w')", "unknown name 'open'"),
        ("r: x + 0 = x.__class__", "not allowed here"),
        ("r: x + (", "rules:4"),
    ],
)
def test_a_malformed_rule_is_refused_with_its_place(text, message):
    with pytest.raises(sat.InputError, match=r"^rules:") as refusal:
        parse_rules("x, y = var(u32)\nf = var(f32)\nc = const(u32)\n" + text)
    assert message in str(refusal.value)
