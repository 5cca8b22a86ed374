"""What `rules=` names is all that runs, and computed rewrites are members of rulesets like any rule."""

import json

import pytest

import rulesets
import saturate as sat
from saturate.algebra.rewrites import COMPUTED
from saturate.algebra.tables import ValueTable
from saturate.cli import main
from saturate.rules.shipped import shipped_lowerings, shipped_rulesets

i = sat.var("i", sat.u32, (0, 200703))
SPLIT = [i % 56, i // 56 % 56, i // 3136]
RECOMBINED = i // 28 * 28 + i % 28


def test_each_computed_rewrite_is_in_one_shipped_ruleset():
    families = [*shipped_rulesets(), *shipped_lowerings()]
    assert sorted(rule.name for each in families for rule in each.rules if rule.is_computed) == sorted(
        COMPUTED
    )


def test_a_ruleset_s_name_means_nothing(tmp_path):
    (copy := tmp_path / "renamed.rules").write_text(rulesets.RULESETS["algebraic"].read_text())
    shipped = sat.ruleset("algebraic")
    for rules in (shipped, copy, sat.Ruleset("other", shipped.rules)):
        assert sat.optimize(SPLIT, rules=rules).cost == 5
        assert sat.simplify(RECOMBINED, rules=rules).outputs[0] is i
    impostor = sat.Ruleset("algebraic", ())
    assert sat.optimize(SPLIT, rules=impostor).cost == sat.optimize(SPLIT, rules=[]).cost > 5
    assert sat.simplify(RECOMBINED, rules=impostor).outputs[0] is RECOMBINED


@pytest.mark.parametrize("name", sorted(COMPUTED.keys() - {"lower_constant_divisor", "rearrangement"}))
def test_a_computed_rewrite_runs_alone_and_only_if_named(name):
    program, target = sat.parse(COMPUTED[name].example), "agx" if "subnormal" in name else "rdna3"
    own = tuple(rule for each in shipped_rulesets() for rule in each.rules if rule.name == name)
    alone = sat.optimize(program, target, rules=sat.Ruleset("alone", own))
    assert set(alone.stats.applications) & set(COMPUTED) - {"lower_constant_divisor"} == {name}
    assert alone.verify().status == "proved"
    others = [rule for each in shipped_rulesets() for rule in each.rules if rule.name != name]
    assert (
        name
        not in sat.optimize(program, target, rules=sat.Ruleset("others", tuple(others))).stats.applications
    )


def test_vectors_get_only_the_named_rules():
    v, w = sat.var("v", "u16x2"), sat.var("w", "u16x2")
    assert [sat.optimize(v + w - w, rules=rules).cost for rules in ([], "algebraic")] == [2, 0]


def test_an_unknown_computed_rewrite_is_refused():
    with pytest.raises(sat.RuleError, match=r"mine:2: unknown computed rewrite 'linear_sun'; did you mean"):
        sat.rules_from_text("\nlinear_sun: computed", "mine")


def test_explain_marks_computed_rewrites():
    lines = str(sat.optimize((i + 0) // 28).explain()).splitlines()
    assert [line.endswith("(computed)") for line in lines[1:3]] == [False, True]


@pytest.mark.parametrize("name", COMPUTED)
def test_what_a_computed_rewrite_makes_of_its_example_is_proved(name):
    [verdict] = sat.prove_rules(sat.rules_from_text(f"{name}: computed").rules)
    assert (verdict.status, verdict.method.split()[-1]) == ("tested", "proved")


def test_prove_refutes_a_wrong_computed_rewrite(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(ValueTable, "equalities", lambda _, roots: [(roots[0], roots[0].args[1])])
    (path := tmp_path / "mine.rules").write_text("value_table: computed")
    assert main(["prove", str(path), "--json"]) == 1
    record = json.loads(capsys.readouterr().out)
    assert (record["kind"], record["status"]) == ("computed", "refuted")
