"""A user's rule is proved once, and not at every load."""

import pytest

import saturate as sat
from saturate.rules import checking
from saturate.rules.parser import parse_rules

RULES = """
def both(x, y):
    return x & y
x, y = var(u32)
f = var(f32)
or_plus_and: (x | y) + both(x, y) = x + y
drop_zero: f + 0.0 = f, needs(nsz)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Checks a text as a new process would, and gives the names of the rules that went to the prover."""
    monkeypatch.setenv("SATURATE_CACHE_DIR", str(tmp_path / "cache"))
    asked, prove = [], checking.prove_rule
    monkeypatch.setattr(
        checking, "prove_rule", lambda rule, *rest: asked.append(rule.name) or prove(rule, *rest)
    )

    def loaded(text):
        asked.clear()
        checking.check_user_rules(parse_rules(text))
        return asked.copy()

    return loaded


def test_only_new_claims_are_proved(load):
    assert load(RULES) == ["or_plus_and", "drop_zero"]
    assert load(RULES) == []
    assert load("# moved and renamed\n" + RULES.replace("drop_zero", "other")) == []
    assert load(RULES.replace("u32", "u16")) == ["or_plus_and"]


@pytest.mark.parametrize(
    ("old", "new"), [("return x & y", "return x ^ y"), ("nsz", "nnan"), ("= x + y", "= y + y")]
)
def test_a_change_that_makes_a_rule_wrong_is_seen_every_time(load, old, new):
    load(RULES)
    for _ in range(2):
        with pytest.raises(sat.RuleError, match="is wrong"):
            load(RULES.replace(old, new))


def test_another_prover_starts_afresh(load, monkeypatch):
    load(RULES)
    monkeypatch.setattr(checking, "_prover_version", lambda: "next")
    assert len(load(RULES)) == 2


def test_an_undecided_rule_is_warned_of_again(load, monkeypatch):
    monkeypatch.setattr(checking, "USER_RULE_SECONDS", 1e-6)
    for asked in (["magic"], []):
        with pytest.warns(UserWarning, match="magic is not proved"):
            assert load("x = var(u32)\nmagic: x // 641 = u32((u64(x) * 6700417) >> 32)") == asked


@pytest.mark.parametrize("content", [b"", b"\xff", b"{}", b'["refuted", "", 0]'])
def test_a_damaged_entry_is_proved_again(load, tmp_path, content):
    load(RULES)
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(content)
    assert [len(load(RULES)), len(load(RULES))] == [2, 0]


def test_a_cache_that_cannot_be_written_does_no_harm(load, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert [len(load(RULES)), len(load(RULES))] == [2, 2]
